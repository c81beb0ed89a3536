// A private page's rows, as cells with their means. Nothing here can be followed.

import { chart } from "./chart.js";
import { bold, counted, figure, legend, note, number, signClass, svg } from "./dom.js";
import { largestResidual, rampKey, scaleOf, shadeOf, trainingNote, valueScale } from "./fit.js";
import { WORDS, classText } from "./model.js";
import { shareOf } from "./scale.js";

/** A cell's two ends in pixels, once for its values and once if it has missing ones. @param {Axis} axis @param {number} cell @param {(value: number | null) => number} pixelOf */
function piecesOf({ spans = [] }, cell, pixelOf) {
  const [low, high, hasMissing] = spans[cell];
  const pieces = low === null ? [] : [[pixelOf(low), pixelOf(high)]];
  return hasMissing ? [...pieces, [pixelOf(null) - 11, pixelOf(null) + 11]] : pieces;
}

/**
 * A rectangle for each cell, which tells its rows and its mean to a pointer that rests on it.
 * @param {import("./chart.js").Chart} axes @param {Fit} fit @param {number[]} means
 * @param {(cell: number) => number[][]} heightsOf its lower and upper ends, in pixels
 * @param {(mean: number) => {class: string, style?: string}} lookOf
 */
function drawMeans(axes, { axes: [across], counts = [] }, means, heightsOf, lookOf) {
  means.forEach((mean, cell) => {
    const outlines = piecesOf(across, cell, axes.x).flatMap(([x0, x1]) => {
      return heightsOf(cell).map(([y0, y1]) => `M${x0},${y0} H${x1} V${y1} H${x0} Z`);
    });
    const title = svg("title", {}, `${counted(counts[cell], "row")}: mean ${number(mean)}`);
    const shape = { d: outlines.join(" "), "data-cell": cell };
    axes.root.append(svg("path", { ...shape, ...lookOf(mean) }, title));
  });
}

/** On one feature a mean is a bar from 0, and on two it is a shade. @param {HTMLElement} plot @param {Model} model @param {number[]} means @param {Scale} scale */
export function drawCellMeans(plot, model, means, scale) {
  const [across, up] = model.fit.axes;
  const axes = chart(plot, scaleOf(model, across), up ? scaleOf(model, up) : scale);
  if (!up) {
    const heightsOf = (/** @type {number} */ cell) => [[axes.y(0), axes.y(means[cell])]];
    drawMeans(axes, model.fit, means, heightsOf, (mean) => ({ class: `cell ${signClass(mean)}` }));
    return;
  }
  const heightsOf = (/** @type {number} */ cell) => piecesOf(up, cell, axes.y);
  drawMeans(axes, model.fit, means, heightsOf, (mean) => {
    return { class: "cell", style: `fill: ${shadeOf(shareOf(scale, mean))}` };
  });
  plot.append(rampKey(scale));
}

/** How many rows the cells have, and whether any shares its missing values. @param {Fit} fit */
function cellNote({ counts = [], axes }) {
  const sizes = [...new Set([Math.min(...counts), Math.max(...counts)])];
  const isShared = axes.some(({ spans }) => spans?.some(([low, , gap]) => gap && low !== null));
  return note(
    `${counted(counts.length, "cell")} of ${sizes.map((n) => number(n, 15)).join(" to ")} rows.`,
    axes.some(({ range }) => range) ? " Those at the ends take in any rows beyond the axis." : "",
    isShared ? " Where the missing values have no cell, they share the last." : "",
  );
}

/** @param {Model} model */
function afterStep({ kind, rounds }) {
  const calibrated = rounds[0].calibration ? ", calibrated" : "";
  return kind === "tree" ? "" : ` after this ${WORDS[kind].step}${calibrated}`;
}

/** The mean predictions as steps, over a band at each mean target. @param {HTMLElement} plot @param {View} view */
function drawCellSteps(plot, { model, round }) {
  const { axes: both, targets } = model.fit;
  const axes = chart(plot, scaleOf(model, both[0]), valueScale(model));
  const keys = [["series0 dash", "the fit"]];
  if (targets) {
    const band = (/** @type {number} */ cell) => [[-3, 3].map((by) => axes.y(targets[cell]) + by)];
    drawMeans(axes, model.fit, targets, band, () => ({ class: "cell row" }));
    keys.push([
      "row",
      model.classes ? `a cell's share of ${classText(model.classes[1])}` : "a cell's mean target",
    ]);
  }
  /** @param {Round} drawn @param {string} kind */
  function drawLine({ predictions }, kind) {
    let reached = NaN;
    const steps = predictions.flatMap((mean, cell) => {
      return piecesOf(both[0], cell, axes.x).map(([start, end]) => {
        const isJoined = start === reached && !both[0].labels;
        reached = end;
        return `${isJoined ? "L" : "M"}${start},${axes.y(mean)} L${end},${axes.y(mean)}`;
      });
    });
    axes.root.append(svg("path", { class: `line ${kind}`, d: steps.join(" ") }));
  }
  const before = model.rounds[model.rounds.indexOf(round()) - 1];
  if (before) {
    drawLine(before, "before");
    keys.push(["before dash", `after ${WORDS[model.kind].step} ${before.index}`]);
  }
  drawLine(round(), "series0 steps");
  plot.append(legend(keys));
}

/** @param {View} view @returns {Panel[]} */
export function cellPanels(view) {
  const { model, round } = view;
  const { axes, targets, range, stretch } = model.fit;
  const values = { range, stretch, title: model.title };

  const fit = figure("fit");
  fit.caption.append(bold("The fit"), ` each cell's mean ${model.title}${afterStep(model)}`);
  fit.below.append(cellNote(model.fit));
  function drawFit() {
    if (axes.length === 1) drawCellSteps(fit.plot, view);
    else drawCellMeans(fit.plot, model, round().predictions, values);
  }

  const left = figure("residuals");
  const largest = largestResidual(model);
  const residuals = { range: [-largest, largest], title: "mean residual" };
  const isGradient = model.kind === "gradient";
  const what = isGradient
    ? "what was still wrong before this round. Its tree is fitted to that"
    : `the target less the prediction${afterStep(model)}`;
  left.caption.append(bold("The residuals"), ` each cell's mean of ${what}`);
  left.below.append(isGradient ? trainingNote(model) : "");
  const drawResiduals = () => drawCellMeans(left.plot, model, round().residuals, residuals);

  const panels = [
    { root: fit.root, update: drawFit },
    { root: left.root, update: drawResiduals },
  ];
  if (axes.length === 2 && targets) {
    const { root, caption, plot } = figure("targets");
    caption.append(
      bold("The targets"),
      model.classes ? ` each cell's share of ${classText(model.classes[1])}` : " each cell's mean",
    );
    panels.push({ root, update: () => drawCellMeans(plot, model, targets, values) });
  }
  return panels;
}
