// A public page's fit and residuals, on one or two features. A click on a dot follows its row.

import { chart } from "./chart.js";
import { bold, counted, figure, html, legend, note, number, signClass, svg } from "./dom.js";
import { WORDS, valueText } from "./model.js";
import { bendWords, bentExtent, extent, nearest, shareOf } from "./scale.js";

/** @typedef {import("./chart.js").Chart} Chart */

const REACH = 24; // pixels from a dot within which a click picks it

/** @param {Model} model @param {Axis} axis @returns {Scale} */
export function scaleOf(model, axis) {
  const kind = model.kinds[axis.feature];
  const title = model.features[axis.feature];
  const aside = axis.missing ? "missing" : undefined;
  if (!axis.labels) {
    const range = axis.range ?? [0, 1];
    const zone = model.zones[axis.feature];
    const times = { date: kind === "datetime", duration: kind === "duration", zone };
    return { title, aside, range, stretch: axis.stretch, ...times };
  }
  const names = axis.labels.map((text) => valueText(model, axis.feature, text));
  const labels = [...names, ...(axis.others ? [counted(axis.others, "other")] : [])];
  return { title, aside, labels, range: [-0.5, Math.max(labels.length, 1) - 0.5] };
}

/** The range of the predictions, with room for a dot at either end. @param {Model} model */
export function valueScale({ fit, title }) {
  return { range: bentExtent(fit.range, fit.stretch, 0.03), stretch: fit.stretch, title };
}

/** The key to the shades of a fit on two features. @param {Scale} scale */
export function rampKey(scale) {
  const [low, high] = scale.range.map((end) => number(end));
  const ramp = html("span", {}, low, html("i", { class: "ramp" }), high + bendWords(scale));
  return html("div", { class: "legend" }, ramp);
}

/** A dot's pixel. The rows of one category, and the missing, are set apart a little. @param {Axis} axis @param {number} row @param {Chart["x"]} pixelOf */
function placeDot({ rows, labels }, row, pixelOf) {
  const jitter = ((row * 0.618) % 1) - 0.5;
  const value = rows[row];
  if (value === null) return pixelOf(null) + 16 * jitter;
  return pixelOf(labels ? value + 0.6 * jitter : value);
}

/** The two ends of each cell, in pixels. @param {Axis} axis @param {Chart["x"]} pixelOf */
function cellsOf({ labels, range = [], edges = [], missing }, pixelOf) {
  const ends = [range[0], ...edges, range[1]];
  const cells = labels
    ? labels.map((_, k) => [pixelOf(k - 0.45), pixelOf(k + 0.45)])
    : ends.slice(1).map((end, k) => [pixelOf(ends[k]), pixelOf(end)]);
  return missing ? [...cells, [pixelOf(null) - 11, pixelOf(null) + 11]] : cells;
}

/** The fit on one feature, step by step. @param {Chart} axes @param {Fit} fit @param {number[]} values @param {string} kind */
function drawSteps(axes, { axes: [axis], sloped }, values, kind) {
  const cells = cellsOf(axis, axes.x);
  const pieces = cells.map(([start, end], k) => {
    const [first, last] = sloped ? values.slice(2 * k, 2 * k + 2) : [values[k], values[k]];
    const isJoined = k > 0 && !axis.labels && !(axis.missing && k === cells.length - 1);
    return `${isJoined ? "L" : "M"}${start},${axes.y(first)} L${end},${axes.y(last)}`;
  });
  axes.root.append(svg("path", { class: `line ${kind}`, d: pieces.join(" ") }));
}

/** From orange at 0, through the paper, to blue at 1. @param {number} share */
export function shadeOf(share, strength = 1) {
  const colour = share < 0.5 ? "negative" : "positive";
  const amount = 200 * strength * Math.abs(share - 0.5);
  return `color-mix(in srgb, var(--${colour}) ${amount.toFixed(1)}%, var(--paper))`;
}

/** The fit on two features, as one path for each shade. @param {Chart} axes @param {Fit} fit @param {number[]} shades */
function drawCells(axes, fit, shades) {
  const [columns, rows] = [cellsOf(fit.axes[0], axes.x), cellsOf(fit.axes[1], axes.y)];
  const paths = Array.from({ length: fit.shades + 1 }, () => "");
  shades.forEach((shade, k) => {
    const [x0, x1] = columns[k % columns.length];
    const [y0, y1] = rows[Math.floor(k / columns.length)];
    paths[shade] += `M${x0},${y0} H${x1} V${y1} H${x0} Z`;
  });
  paths.forEach((d, shade) => {
    const style = `fill: ${shadeOf(shade / fit.shades, 0.55)}`;
    if (d) axes.root.append(svg("path", { class: "cells", d, style, "data-shade": shade }));
  });
}

/**
 * A dot for each row, and a ring round the one that is followed.
 * @param {Chart} axes @param {View} view
 * @param {(row: number) => {x: number, y: number, r: number, kind: string, style?: string}} dotOf
 */
function drawDots(axes, { model, state, change }, dotOf) {
  const dots = model.fit.axes[0].rows.map((_, row) => dotOf(row));
  if (!dots.length) return;
  dots.forEach(({ x, y, r, kind, style }, row) => {
    const look = { class: `dot ${kind}`, style: style ?? false };
    axes.root.append(svg("circle", { cx: x, cy: y, r, ...look, "data-row": row }));
  });
  if (state.row !== null) {
    const { x, y, r } = dots[state.row];
    axes.root.append(svg("circle", { class: "followed", cx: x, cy: y, r: r + 4 }));
  }
  axes.root.classList.add("pickable");
  axes.root.addEventListener("click", (event) => {
    const corner = axes.root.getBoundingClientRect();
    const [atX, atY] = [event.clientX - corner.left, event.clientY - corner.top];
    const distances = dots.map(({ x, y }) => Math.hypot(x - atX, y - atY));
    const row = nearest(distances, 0);
    if (distances[row] <= REACH) change({ row });
  });
}

/** A dot's area follows its AdaBoost weight. @param {Round} round */
function radiiOf({ boost, residuals }) {
  const usual = residuals.length > 60 ? 2.5 : 4.5;
  if (!boost) return residuals.map(() => usual);
  const mean = boost.weights.reduce((a, b) => a + b, 0) / boost.weights.length;
  return boost.weights.map((weight) => Math.min(16, 0.8 + usual * Math.sqrt(weight / mean)));
}

/** @param {View} view @returns {Panel} */
function fitOnOne(view) {
  const { model, state } = view;
  const { root, caption, plot, below } = figure("fit");
  const {
    axes: [axis],
    targets,
    offset,
  } = model.fit;
  const { step } = WORDS[model.kind];
  caption.append(bold("The fit"), captionOfFit(model));

  function update() {
    const round = view.round();
    const axes = chart(plot, scaleOf(model, axis), valueScale(model));
    const radii = radiiOf(round);
    const keys = [["series0 dash", "the fit"]];
    const heights = targets ?? round.predictions;
    drawDots(axes, view, (row) => {
      return {
        x: placeDot(axis, row, axes.x),
        y: axes.y(heights[row]),
        r: radii[row],
        kind: "row",
      };
    });
    const [no, yes] = model.classes ?? [];
    const target = model.classes ? `class: ${yes} at the top, ${no} at the bottom` : "target";
    if (heights.length) keys.push(["row", `a row's ${targets ? target : model.title}`]);
    // With an offset, each row's prediction can lie far from the mean line.
    const predicted = axis.rows.map((_, row) => row).filter((row) => offset || row === state.row);
    if (targets && predicted.length) {
      for (const row of predicted) {
        const centre = { cx: placeDot(axis, row, axes.x), cy: axes.y(round.predictions[row]) };
        const r = row === state.row ? 3.5 : 1.6;
        axes.root.append(svg("circle", { class: "dot series2 predicted", ...centre, r }));
      }
      keys.push(["series2", offset ? "its prediction, with its offset" : "its prediction"]);
    }
    const before = model.rounds[model.rounds.indexOf(round) - 1];
    if (before) {
      drawSteps(axes, model.fit, before.fit, "before");
      keys.push(["before dash", `after ${step} ${before.index}`]);
    }
    drawSteps(axes, model.fit, round.fit, "series0 steps");
    below.replaceChildren(legend(keys));
  }
  return { root, update };
}

/** @param {View} view @returns {Panel} */
function fitOnTwo(view) {
  const { model } = view;
  const { root, caption, plot, below } = figure("fit");
  const {
    axes: [across, up],
    targets,
    range,
    stretch,
  } = model.fit;
  const shades = { range, stretch, title: model.title };
  caption.append(bold("The fit"), captionOfFit(model));
  const colours = `; a dot's colour is its ${model.classes ? "class" : targets ? "target" : model.title}`;
  const classKeys = (model.classes ?? []).map((name, k) => [k ? "positive" : "negative", name]);
  below.append(
    rampKey(shades),
    html("div", { class: "legend" }, model.title + (across.rows.length ? colours : "")),
    across.rows.length ? legend(classKeys) : "",
  );

  function update() {
    const round = view.round();
    const axes = chart(plot, scaleOf(model, across), scaleOf(model, up));
    const radii = radiiOf(round);
    drawCells(axes, model.fit, round.fit);
    drawDots(axes, view, (row) => ({
      x: placeDot(across, row, axes.x),
      y: placeDot(up, row, axes.y),
      r: radii[row],
      kind: "shaded",
      style: `fill: ${shadeOf(shareOf(shades, (targets ?? round.predictions)[row]))}`,
    }));
  }
  return { root, update };
}

/** @param {Model} model */
function captionOfFit({ kind, fit, rounds }) {
  const calibrated = rounds[0].calibration ? ", calibrated" : "";
  const when = kind === "tree" ? " of the tree" : ` after this ${WORDS[kind].step}${calibrated}`;
  if (!fit.averaged) return when;
  const rest = fit.others ? ["other features"] : [];
  if (fit.offset) rest.push("offsets");
  return `${when}, averaged over the ${rest.join(" and ")} of ${counted(fit.averaged, "row")}`;
}

/** On two features a target is only a colour, so this gives each a place. @param {View} view @param {number[]} targets @returns {Panel} */
function targetsPanel(view, targets) {
  const { root, caption, plot } = figure("targets");
  const across = valueScale(view.model);
  caption.append(bold("The targets"), " against the predictions");
  function update() {
    const { predictions } = view.round();
    const axes = chart(plot, across, { ...across, title: "target" });
    axes.line(across.range, across.range, "before");
    drawDots(axes, view, (row) => {
      return { x: axes.x(predictions[row]), y: axes.y(targets[row]), r: 2.5, kind: "row" };
    });
  }
  return { root, update };
}

/** Training can see other scores than `predict` gives. @param {Model} model */
export function trainingNote({ rounds, rare, features }) {
  const causes = [];
  if (rounds[0].calibration) causes.push("come before the calibration");
  if (rounds.some(({ dropped }) => dropped)) causes.push("lack the trees that DART dropped");
  if (rare.length) causes.push(`are cross-fitted on ${rare.map((k) => features[k]).join(", ")}`);
  return causes.length
    ? note(`They are of the training scores, which ${causes.join(", and ")}.`)
    : "";
}

/** The residuals have one scale for all the rounds, so that they are seen to shrink. @param {Model} model */
export function largestResidual({ rounds }) {
  const largest = (/** @type {Round} */ { residuals }) =>
    residuals.reduce((most, residual) => Math.max(most, Math.abs(residual)), 0);
  return extent([0, ...rounds.map(largest)])[1];
}

/** @param {View} view @returns {Panel} */
function residualPanel(view) {
  const { model } = view;
  const { root, caption, plot, below } = figure("residuals");
  const [across, up] = model.fit.axes;
  const isGradient = model.kind === "gradient";
  const after = model.kind === "tree" ? "" : ` after this ${WORDS[model.kind].step}`;
  caption.append(
    bold("The residuals"),
    isGradient
      ? " what was still wrong before this round. Its tree is fitted to them"
      : ` the target less the prediction${after}`,
  );
  below.append(
    legend([
      ["negative", isGradient ? "it pulls the fit down" : "the fit is too high"],
      ["positive", isGradient ? "up" : "too low"],
    ]),
    up ? html("div", { class: "legend" }, "a dot's area is its residual's size") : "",
    isGradient ? trainingNote(model) : "",
  );
  function update() {
    const { residuals } = view.round();
    const largest = largestResidual(model);
    const scale = up ? scaleOf(model, up) : { range: [-largest, largest], title: "residual" };
    const axes = chart(plot, scaleOf(model, across), scale);
    const usual = residuals.length > 60 ? 2.5 : 4.5;
    drawDots(axes, view, (row) => ({
      x: placeDot(across, row, axes.x),
      y: up ? placeDot(up, row, axes.y) : axes.y(residuals[row]),
      r: up ? 0.6 + 6 * Math.sqrt(Math.abs(residuals[row]) / largest) : usual,
      kind: signClass(residuals[row]),
    }));
  }
  return { root, update };
}

/** @param {View} view */
export function fitPanels(view) {
  const { axes, targets } = view.model.fit;
  const panels = [axes.length === 1 ? fitOnOne(view) : fitOnTwo(view)];
  if (!axes[0].rows.length) return panels;
  panels.push(residualPanel(view));
  if (axes.length === 2 && targets?.some((target) => target !== 0 && target !== 1)) {
    panels.push(targetsPanel(view, targets));
  }
  return panels;
}
