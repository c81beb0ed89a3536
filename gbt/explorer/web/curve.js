// One feature's gain against its threshold, with each split method's candidates on it.

import { chart } from "./chart.js";
import { html, note, number, svg, tableHead, tableRow, whole } from "./dom.js";
import { bentExtent, extent } from "./scale.js";

/** In the order in which they are drawn. @type {Record<string, string>} */
const METHOD_COLOURS = {
  exact: "exact",
  histogram: "series2",
  approximate: "series3",
  random: "series0",
  proposed: "series0",
};

/** @typedef {{name: string, curve: Curve, judged: Judged[]}} Method */

/** A line through the candidates, one for each way that the missing values can go. @param {import("./chart.js").Chart} axes @param {Curve} curve @param {number[]} heights @param {number} side */
function drawLines(axes, curve, heights, side) {
  for (const way of new Set(curve.missingLeft)) {
    const isOn = (/** @type {unknown} */ _, /** @type {number} */ k) =>
      curve.missingLeft[k] === way && curve.x[k] !== null;
    axes.line(
      curve.x.filter(isOn),
      heights.filter(isOn),
      way < 0 || way === side ? "exact" : "before",
    );
  }
}

/**
 * Returns the pixel of each of the trained method's candidates.
 * @param {HTMLElement} plot @param {Model} model @param {FeatureCurve} column
 * @param {Method[]} methods the trained one first @param {number} gamma
 * @param {{picked: number, chosen: number, hidden: Set<string>}} marks
 */
export function drawCurve(plot, model, column, methods, gamma, { picked, chosen, hidden }) {
  const { feature, ranked, stretch } = column;
  const [trained] = methods;
  const heightsOf = (/** @type {Method} */ { judged }) => judged.map(({ gain }) => gain + gamma);
  const thresholds = methods.flatMap(({ curve }) => curve.x);
  const isSet = Boolean(trained.curve.order);
  const isBoolean = model.kinds[feature] === "boolean";
  const counts = isSet ? "categories" : ranked ? "rows" : "";
  const across = {
    range: isBoolean ? [-0.5, 1.5] : bentExtent(thresholds, stretch),
    labels: isBoolean ? ["False", "True"] : undefined,
    title: `${column.name}: ${counts ? `how many ${counts} answer yes` : "threshold"}`,
    date: model.kinds[feature] === "datetime",
    duration: model.kinds[feature] === "duration",
    zone: model.zones[feature],
    isCount: Boolean(counts),
    stretch,
    aside: thresholds.includes(null) ? "present" : undefined,
  };
  const up = {
    range: extent([0, gamma].concat(methods.flatMap(heightsOf)), 0.08),
    title: "gain before γ",
  };
  const axes = chart(plot, across, up, 240);

  const side = trained.curve.missingLeft[picked];
  for (const name of Object.keys(METHOD_COLOURS)) {
    const method = methods.find((found) => found.name === name);
    if (!method || hidden.has(name)) continue;
    const { curve, judged } = method;
    const heights = heightsOf(method);
    if (name === "exact" || methods.length === 1) drawLines(axes, curve, heights, side);
    const places = [...curve.x.keys()].filter((k) => {
      return curve.missingLeft[k] < 0 || curve.missingLeft[k] === side || curve.x[k] === null;
    });
    if (name === "exact" && places.length > (method === trained ? 600 : 40)) continue;
    const isHollow = name === "approximate" && methods.length > 1;
    const radius = isHollow ? 4.5 : places.length > 80 ? 2 : 3;
    for (const k of places) {
      const kind = judged[k].barred ? "barred" : METHOD_COLOURS[name] + (isHollow ? " hollow" : "");
      axes.dot(curve.x[k], heights[k], radius, kind);
    }
  }

  const [xs, heights] = [trained.curve.x, heightsOf(trained)];
  if (gamma) axes.level(gamma, "target");
  axes.upright(xs[picked], "cursor");
  const handle = { x: axes.x(xs[picked]) - 11, y: axes.bottom - 9, width: 22, height: 12, rx: 6 };
  axes.root.append(svg("rect", { class: "handle", ...handle }));
  axes.dot(xs[picked], heights[picked], 6, "picked");
  if (chosen >= 0) {
    const transform = `translate(${axes.x(xs[chosen])} ${axes.y(heights[chosen]) - 15})`;
    const points =
      "0,-7 1.8,-2.4 6.7,-2.2 2.9,0.9 4.1,5.7 0,3 -4.1,5.7 -2.9,0.9 -6.7,-2.2 -1.8,-2.4";
    axes.root.append(svg("polygon", { class: "star", points, transform }));
  }
  return xs.map(axes.x);
}

/**
 * A switch for each method's candidates on this feature.
 * @param {Method[]} methods @param {Set<string>} hidden @param {(name: string) => void} toggle
 */
export function methodSwitches(methods, hidden, toggle) {
  const switches = methods.map(({ name, curve }) => {
    const checked = !hidden.has(name);
    const change = () => toggle(name);
    const held = curve.x.length < curve.count ? `, ${whole(curve.x.length)} shown` : "";
    return html(
      "label",
      { "data-switch": name },
      html("input", { type: "checkbox", checked, "data-key": name, change }),
      html("i", { class: METHOD_COLOURS[name] }),
      `${name}: ${whole(curve.count)} tried${held}`,
    );
  });
  return html("div", { class: "legend switches" }, ...switches);
}

/** @param {MethodResult} result */
function regretText({ gain, regret, atLeast }) {
  if (gain === null || regret === null) return "withheld";
  const exact = gain + regret;
  if (regret <= 1e-9 * exact) return atLeast ? "withheld" : "nothing";
  if (atLeast) return `at least ${number(regret)}`;
  return `${number(regret)} (${number((100 * regret) / exact, 2)}%)`;
}

/** Why a method with few candidates can miss a threshold. @type {Record<string, string>} */
const MISSED = {
  histogram:
    "Histograms put a feature's values into bins before any tree grows, and try only the edges " +
    "between bins. The better threshold lies inside a bin, so they never tried it.",
  approximate:
    "The approximate method tries only a few quantiles of a feature. The better threshold lies " +
    "between two of them, so it never tried it.",
  random: "The node tried only thresholds that it drew at random, and did not draw the better one.",
  proposed:
    "The trained method was offered only some thresholds, and the better one was not among them.",
};

/** Say why each method that gave up some gain did so. @param {Model} model @param {MethodResult[]} results */
function whyMissed(model, results) {
  const exact = results.find(({ name }) => name === "exact");
  const missed = results.filter(({ name, gain, regret, greedy, atLeast }) => {
    // Exact search's gain is withheld only if it is more than any that the page has.
    return name in MISSED && greedy && gain !== null && (atLeast || (regret ?? 0) > 1e-9 * gain);
  });
  if (!exact || !missed.length) return "";
  const on = exact.feature === null ? "" : `, on ${model.features[exact.feature]}`;
  const found = `Exact search tries every threshold, and found a better one${on}.`;
  return html(
    "p",
    { class: "missed" },
    [found, ...missed.map(({ name }) => MISSED[name])].join(" "),
  );
}

/**
 * What each method's best split of the whole node gains, and its regret against exact search.
 * @param {Model} model @param {Round} round @param {MethodResult[]} results
 * @param {string} [overruled] who took the node's split, if no method did
 */
export function regretTable(model, round, results, overruled) {
  const trained = overruled ? "taken" : round.method;
  const rows = results.map((result) => {
    const { name, settings, feature, gain } = result;
    const facts = [name === "taken" ? overruled : settings, name === trained ? "trained" : ""]
      .filter(Boolean)
      .join("; ");
    const method = html("span", {}, name, facts && html("small", {}, ` ${facts}`));
    const on = feature === null ? "" : html("small", {}, `${model.features[feature]} `);
    const gained = gain === null ? "withheld" : number(gain, 5);
    const row = tableRow(method, html("span", {}, on, gained), regretText(result));
    row.dataset.method = name;
    return row;
  });
  const { lambda, gamma, newton } = round.tree.rules;
  const penalties = `${newton ? `λ = ${number(lambda)} and ` : ""}γ = ${number(gamma)}`;
  return [
    html(
      "table",
      { class: "methods" },
      tableHead("method", "its split's gain", "gives up"),
      ...rows,
    ),
    whyMissed(model, results),
    note(
      "What a method gives up is its regret: the gain lost against exact search of all the " +
        `features that this node could use, with ${penalties}.`,
      results.some(({ gain, atLeast }) => gain === null || atLeast)
        ? " A gain is withheld if its split is fewer than 5 rows from another on this page: together they would tell of those rows."
        : "",
    ),
  ];
}
