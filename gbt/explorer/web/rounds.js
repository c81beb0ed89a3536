// What changes from round to round: the loss, the fit, the residuals and the rows' weights.

import { chart, draggable, extent, figure, nearest } from "./chart.js";
import { html, legend, number, signClass, stepTable, svg } from "./dom.js";

/** A model's last round on the page, up to the chosen one. @param {Page} page @param {Model} model @param {State} state */
export function roundOf(page, model, state) {
  return model.rounds.findLast(({ index }) => index <= page.rounds[state.place]) ?? model.rounds[0];
}

/** @param {Page} page @param {State} state @param {Change} change @returns {Panel} */
export function lossPanel(page, state, change) {
  const { root, caption, plot, below } = figure();
  const curves = page.models.flatMap((model) => Object.entries(model.losses));
  let places = [0];
  draggable(plot, (x) => change({ place: nearest(places, x) }));
  caption.append(html("b", {}, "The loss"), ` ${page.metric.replaceAll("_", " ")}`);
  const update = () => {
    const now = page.rounds[state.place];
    const across = { range: extent(curves.flatMap(([, { x }]) => x)), title: "round", whole: true };
    const axes = chart(plot, across, {
      range: extent(curves.flatMap(([, { y }]) => y)),
      title: page.metric,
    });
    places = page.rounds.map(axes.x);
    axes.root.append(
      svg("line", {
        class: "cursor",
        x1: axes.x(now),
        x2: axes.x(now),
        y1: axes.top,
        y2: axes.bottom,
      }),
    );
    below.replaceChildren(
      legend(
        curves.map(([name, { x, y }], k) => {
          const [kind, at] = [`series${k % 5}`, nearest(x, now)];
          axes.line(x, y, kind);
          for (const index of page.rounds) axes.dot(index, y[x.indexOf(index)], 2, kind);
          axes.dot(x[at], y[at], 5, kind);
          return [kind, `${name} ${number(y[at] ?? NaN)}`];
        }),
      ),
    );
  };
  return { root, update };
}

/** @param {Model} model @param {Axis} axis */
function scaleOf(model, { feature, grid, labels }, margin = 0.03) {
  const range = labels ? [-0.5, labels.length - 0.5] : extent(grid, margin);
  return { range, labels, title: model.features[feature], date: model.dates.includes(feature) };
}

/** Rows of one category are set apart a little. @param {Axis} axis @param {number} row */
function positionOf({ rows, labels }, row) {
  return rows[row] === null ? NaN : rows[row] + (labels ? 0.6 * (((row * 0.618) % 1) - 0.5) : 0);
}

/** A dot's area follows its AdaBoost weight. @param {Round} round @param {number} row */
function radiusOf({ boost, residuals }, row) {
  const usual = residuals.length > 60 ? 2.4 : 4.5;
  if (!boost) return usual;
  const mean = boost.weights.reduce((a, b) => a + b) / boost.weights.length;
  return Math.min(16, 0.8 + usual * Math.sqrt(boost.weights[row] / mean));
}

/** @param {HTMLElement} plot @param {Model} model @param {Round} round */
function drawFit(plot, model, round) {
  const {
    axes: [across, up],
    y,
    title,
  } = model.fit;
  const range = extent([...y, ...model.rounds.flatMap(({ fit }) => fit)]);
  if (!up) {
    const axes = chart(plot, scaleOf(model, across), { range, title });
    y.forEach((value, row) =>
      axes.dot(positionOf(across, row), value, radiusOf(round, row), "row"),
    );
    const before = model.rounds[model.rounds.indexOf(round) - 1];
    if (across.labels) return round.fit.forEach((value, k) => axes.dot(k, value, 5, "series0"));
    if (before) axes.line(across.grid, before.fit, "before");
    return axes.line(across.grid, round.fit, "series0");
  }
  const axes = chart(plot, scaleOf(model, across, 0.017), scaleOf(model, up, 0.017));
  const middle = range[0] < 0 && range[0] < -0.05 * range[1] ? 0 : (range[0] + range[1]) / 2;
  const reach = Math.max(middle - range[0], range[1] - middle);
  const [width, height] = [
    (axes.right - axes.left) / across.grid.length,
    (axes.bottom - axes.top) / up.grid.length,
  ];
  round.fit.forEach((value, k) => {
    const [x, top] = [
      axes.left + width * (k % across.grid.length),
      axes.bottom - height * (1 + Math.floor(k / across.grid.length)),
    ];
    const opacity = (0.65 * Math.abs(value - middle)) / reach;
    axes.root.append(
      svg("rect", {
        class: `cell ${signClass(value - middle)}`,
        x,
        y: top,
        width,
        height,
        opacity,
      }),
    );
  });
  y.forEach((value, row) =>
    axes.dot(
      positionOf(across, row),
      positionOf(up, row),
      radiusOf(round, row),
      signClass(value - middle),
    ),
  );
}

/** On one scale for all the rounds, so that they are seen to shrink. */
function drawResiduals(
  /** @type {HTMLElement} */ plot,
  /** @type {Model} */ model,
  /** @type {Round} */ round,
) {
  const [across, up] = model.fit.axes;
  const reach = extent(model.rounds.flatMap(({ residuals }) => residuals.map(Math.abs)))[1];
  const scale = up ? scaleOf(model, up) : { range: [-reach, reach], title: "residual" };
  const axes = chart(plot, scaleOf(model, across), scale);
  round.residuals.forEach((value, row) => {
    const radius = up
      ? 0.6 + 6 * Math.sqrt(Math.abs(value) / reach)
      : radiusOf({ ...round, boost: undefined }, row);
    axes.dot(positionOf(across, row), up ? positionOf(up, row) : value, radius, signClass(value));
  });
}

/** A bar for each row, the tallest first. */
function drawRows(
  /** @type {HTMLElement} */ plot,
  /** @type {number[]} */ heights,
  /** @type {string[]} */ kinds,
  title = "",
) {
  const order = heights.map((_, row) => row);
  if (heights.length > 30) order.sort((a, b) => heights[b] - heights[a]);
  const across = {
    range: [-0.6, order.length - 0.4],
    title: heights.length > 30 ? `rows, by ${title}` : "row",
    whole: true,
  };
  const axes = chart(plot, across, { range: [0, extent([0, ...heights])[1]], title });
  const width = (axes.x(1) - axes.x(0)) * (heights.length > 60 ? 1 : 0.8);
  order.forEach((row, k) => {
    const y = axes.y(heights[row]);
    axes.root.append(
      svg("rect", {
        class: `bar ${kinds[row]}`,
        x: axes.x(k) - width / 2,
        y,
        width,
        height: axes.bottom - y,
      }),
    );
  });
}

/** @param {Model} model @param {() => Round} current @returns {Panel[]} */
export function roundPanels(model, current) {
  const [fit, residuals, rows] = [figure(), figure(), figure()];
  const { axes, title, averaged } = model.fit;
  const upright = axes[1] ? `; upwards, ${model.features[axes[1].feature]}` : "";
  fit.caption.append(
    html("b", {}, "The fit"),
    ` ${title} after this round${averaged ? ", averaged over the other features" : ""}${upright}`,
  );
  residuals.caption.append(
    html("b", {}, "The residuals"),
    model.gradient ? " −g, which this round's tree is fitted to" : " y less the fit",
  );
  if (axes[1])
    fit.below.append(
      legend([
        ["negative", "low"],
        ["positive", "high"],
      ]),
    );
  residuals.below.append(
    legend([
      ["negative", "fit too high"],
      ["positive", "fit too low"],
    ]),
  );
  const updateRows = () => {
    const { boost, sample } = current();
    if (boost) {
      rows.caption.replaceChildren(
        html("b", {}, "The rows' weights"),
        " as this tree saw them; all of them sum to 1",
      );
      drawRows(
        rows.plot,
        boost.weights,
        boost.losses.map((loss) => (loss > 0.5 ? "series2" : "row")),
        "weight",
      );
      rows.below.replaceChildren(
        legend([
          ["series2", "it gets wrong"],
          ["row", "it gets right"],
        ]),
        stepTable(boost.steps),
      );
    } else if (sample) {
      const [kinds, names] = [
        ["faint", "series0", "series1"],
        ["left out", "kept", "drawn, and weighted up"],
      ];
      rows.caption.replaceChildren(html("b", {}, "The rows"), " that this round's tree saw");
      drawRows(
        rows.plot,
        sample.sizes ?? sample.factors,
        sample.kinds.map((kind) => kinds[kind]),
        sample.sizes ? "|g|" : "times drawn",
      );
      rows.below.replaceChildren(
        legend(
          [1, 2, 0]
            .filter((k) => sample.counts[k])
            .map((k) => [kinds[k], `${names[k]}: ${number(sample.counts[k])}`]),
        ),
      );
    } else {
      rows.caption.replaceChildren(html("b", {}, "The rows"), " all take part in this round");
      rows.plot.replaceChildren();
      rows.below.replaceChildren();
    }
  };
  const panels = [
    { root: fit.root, update: () => drawFit(fit.plot, model, current()) },
    { root: residuals.root, update: () => drawResiduals(residuals.plot, model, current()) },
  ];
  return model.rounds.some(({ boost, sample }) => boost || sample)
    ? [...panels, { root: rows.root, update: updateRows }]
    : panels;
}
