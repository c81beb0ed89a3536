// The rows' weights and sampling in one round, and one row followed through all the rounds.

import { drawCellMeans } from "./cells.js";
import { chart } from "./chart.js";
import { draggable } from "./controls.js";
import { bold, figure, html, legend, note, number, signed, stepTable, svg } from "./dom.js";
import { tableHead, tableRow, whole } from "./dom.js";
import { valueScale } from "./fit.js";
import { WORDS, nodesOf, pathTo, testOf, valueText } from "./model.js";
import { extent, nearest } from "./scale.js";

const SAMPLE_COLOURS = ["faint", "series0", "series2"];

/** What a sampler may do with a row. @param {Model} model */
function sampleWords({ kind }) {
  return kind === "gradient"
    ? ["left out", "kept", "drawn, and weighted up"]
    : ["out of the bag", "drawn once", "drawn more often"];
}

/**
 * A bar for each dot, the tallest first. A click follows its row.
 * @param {HTMLElement} plot @param {View} view @param {number[]} heights @param {string[]} kinds
 * @param {string} title
 */
function drawBars(plot, { state, change }, heights, kinds, title) {
  if (!heights.length) return plot.replaceChildren();
  const order = heights.map((_, row) => row);
  const isSorted = heights.length > 30;
  if (isSorted) order.sort((a, b) => heights[b] - heights[a]);
  const range = [-0.6, order.length - 0.4];
  const across = { range, title: isSorted ? "the dots, tallest first" : "dot", isCount: true };
  const axes = chart(plot, across, { range: [0, extent([0, ...heights])[1]], title });
  const width = (axes.x(1) - axes.x(0)) * (heights.length > 60 ? 1 : 0.8);
  order.forEach((row, k) => {
    const y = axes.y(heights[row]);
    const bar = { x: axes.x(k) - width / 2, y, width, height: axes.bottom - y };
    axes.root.append(svg("rect", { class: `bar ${kinds[row]}`, ...bar }));
  });
  if (state.row !== null) axes.dot(order.indexOf(state.row), heights[state.row], 6, "followed");
  axes.root.classList.add("pickable");
  axes.root.addEventListener("click", (event) => {
    const pixels = order.map((_, k) => axes.x(k));
    change({ row: order[nearest(pixels, event.clientX - axes.root.getBoundingClientRect().left)] });
  });
}

/** AdaBoost's weights, or the rows that a sampler drew. @param {View} view @returns {Panel} */
export function weightPanel(view) {
  const { root, caption, plot, below } = figure("weights");
  const working = html("div", { class: "wide" });
  const words = sampleWords(view.model);

  /** @param {NonNullable<Round["boost"]>} boost */
  function showWeights({ weights, wrong, steps }) {
    caption.replaceChildren(bold("The weights"), " before this round; those of all rows sum to 1");
    const kinds = weights.map((_, row) => (wrong?.[row] ? "series3" : "row"));
    const scale = { range: [0, extent([0, ...weights])[1]], title: "a cell's mean weight" };
    if (view.page.private) drawCellMeans(plot, view.model, weights, scale);
    else drawBars(plot, view, weights, kinds, "weight");
    const keys = [
      ["series3", "this tree gets it wrong"],
      ["row", "right"],
    ];
    below.replaceChildren(wrong?.length ? legend(keys) : "");
    working.replaceChildren(stepTable(steps));
  }

  /** @param {NonNullable<Round["sample"]>} sample @param {number[]} residuals */
  function showSample({ counts, kinds = [], sizes, factors = [] }, residuals) {
    caption.replaceChildren(bold("The rows"), " that this tree was grown on");
    const isGradient = view.model.kind === "gradient";
    const heights = isGradient ? (sizes ?? residuals.map(Math.abs)) : factors;
    const colours = kinds.map((kind) => SAMPLE_COLOURS[kind]);
    drawBars(plot, view, kinds.length ? heights : [], colours, isGradient ? "|g|" : "times drawn");
    const present = [1, 2, 0].filter((kind) => counts[kind]);
    const shares = present.map((kind) => {
      return html("span", { class: SAMPLE_COLOURS[kind], style: `flex: ${counts[kind]}` });
    });
    const keys = present.map((kind) => {
      return [SAMPLE_COLOURS[kind], `${words[kind]}: ${whole(counts[kind])}`];
    });
    below.replaceChildren(html("div", { class: "shares" }, ...shares), legend(keys));
  }

  function update() {
    const { boost, sample, residuals } = view.round();
    if (boost) return showWeights(boost);
    if (sample) return showSample(sample, residuals);
    caption.replaceChildren(bold("The rows"), " all take part in this round");
    plot.replaceChildren();
    below.replaceChildren();
  }
  const isBoosted = Boolean(view.model.rounds[0].boost);
  return { root: isBoosted ? html("div", { class: "parts" }, root, working) : root, update };
}

/** @param {View} view @param {number} row */
function factsOf(view, row) {
  const { model } = view;
  const { axes, targets } = model.fit;
  const { predictions, residuals, boost, sample } = view.round();
  const about = (/** @type {number} */ value) => number(value, 5);
  /** @type {Step[]} */
  const facts = axes.map(({ feature }) => [
    model.features[feature],
    valueText(model, feature, model.rows?.values[feature][row] ?? "missing"),
  ]);
  const label = model.rows?.classes?.[row];
  if (label) facts.push(["class", label]);
  else if (targets) facts.push(["target", about(targets[row])]);
  const weight = model.rows?.weights?.[row];
  if (weight !== undefined) facts.push(["its weight", about(weight)]);
  const after = model.kind === "tree" ? "" : ` after this ${WORDS[model.kind].step}`;
  facts.push([model.title + after, about(predictions[row])]);
  facts.push([
    model.kind === "gradient" ? "residual before it" : "residual",
    about(residuals[row]),
  ]);
  if (boost) facts.push(["weight before it", about(boost.weights[row])]);
  if (boost?.wrong) facts.push(["this tree gets it", boost.wrong[row] ? "wrong" : "right"]);
  if (sample?.kinds) {
    const factor = sample.kinds[row] === 2 ? ` (×\u00a0${number(sample.factors?.[row] ?? 1)})` : "";
    facts.push(["in this round", sampleWords(model)[sample.kinds[row]] + factor]);
  }
  return facts;
}

/** The row's way down this round's tree. @param {View} view @param {number} row */
function pathTable({ model, round }, row) {
  const { leaves = [], tree } = round();
  const path = pathTo(nodesOf(tree), leaves[row]);
  const lines = path.slice(0, -1).map((node, k) => {
    const held = model.rows?.values[node.feature]?.[row];
    const value = held === undefined ? "" : valueText(model, node.feature, held);
    return tableRow(testOf(model, node), value, path[k + 1].index === node.left ? "yes" : "no");
  });
  const { index, test, values } = path[path.length - 1];
  const value = values.length === 1 ? `, whose value is ${signed(values[0], 4)}` : "";
  const end = test
    ? `It goes on below node ${index}, where the tree was cut.`
    : `It ends in leaf ${index}${value}.`;
  const head = lines.length ? tableHead("its path down this tree", "it has", "") : "";
  return html("div", {}, html("table", { class: "path" }, head, ...lines), note(end));
}

/** One row through all the rounds. @param {View} view @returns {Panel} */
export function followPanel(view) {
  const { page, model, state, change } = view;
  const [facts, predicted, weighed] = [html("div"), figure("history"), figure("weight-history")];
  const path = html("div");
  const root = html("div", { class: "figures follow" }, facts, predicted.root, weighed.root, path);
  const { step } = WORDS[model.kind];
  const indices = model.rounds.map(({ index }) => index);
  const across = { range: extent(indices), title: step, isCount: true };
  let pixels = [0];
  draggable(predicted.plot, (x) => change({ place: nearest(pixels, x) }));
  predicted.caption.append(bold("Its prediction"), ` after each ${step}`);
  weighed.caption.append(bold("Its weight"), " before each round");
  predicted.root.hidden = model.kind === "tree";
  weighed.root.hidden = !model.rounds[0].boost;

  /** @param {ReturnType<typeof figure>} into @param {Scale} up @param {number[]} values */
  function drawHistory({ plot }, up, values) {
    const axes = chart(plot, across, up, 150);
    const place = model.rounds.indexOf(view.round());
    axes.upright(indices[place], "cursor");
    axes.line(indices, values, "series2");
    axes.dot(indices[place], values[place], 4.5, "series2");
    return axes;
  }

  /** @param {number} row */
  function drawPredictions(row) {
    const values = model.rounds.map(({ predictions }) => predictions[row]);
    const axes = drawHistory(predicted, valueScale(model), values);
    pixels = page.rounds.map(axes.x);
    const keys = [];
    if (model.fit.targets) {
      axes.level(model.fit.targets[row], "target");
      keys.push(["ink dash", "its target"]);
    }
    // A strip above the chart shows what the sampler did with the row in each round.
    const kinds = model.rounds.map(({ sample }) => sample?.kinds?.[row]);
    const width = Math.min(12, (axes.right - axes.left) / (1.08 * indices.length));
    kinds.forEach((kind, k) => {
      if (kind === undefined) return;
      const mark = { x: axes.x(indices[k]) - width / 2, y: 0, width, height: 8 };
      axes.root.append(svg("rect", { class: `bar ${SAMPLE_COLOURS[kind]}`, ...mark }));
    });
    sampleWords(model).forEach((text, kind) => {
      if (kinds.includes(kind)) keys.push([SAMPLE_COLOURS[kind], text]);
    });
    predicted.below.replaceChildren(legend(keys));
  }

  function update() {
    const { row } = state;
    root.hidden = row === null;
    if (row === null) return;
    const name = `Row ${model.rows?.labels[row]}`;
    facts.replaceChildren(bold(name), stepTable(factsOf(view, row)));
    path.replaceChildren(pathTable(view, row));
    if (!predicted.root.hidden) drawPredictions(row);
    if (!weighed.root.hidden) {
      const weights = model.rounds.map(({ boost }) => boost?.weights[row] ?? 0);
      drawHistory(weighed, { range: [0, extent([0, ...weights])[1]], title: "weight" }, weights);
    }
  }
  return { root, update };
}
