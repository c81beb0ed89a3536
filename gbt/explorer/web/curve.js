// One feature's gain against its threshold, with each split method's candidates on it.

import { chart, extent } from "./chart.js";
import { html, number, svg } from "./dom.js";
import { bestOf, judgeCurve } from "./gain.js";

/** @type {Record<string, string>} */
const KINDS = { exact: "exact", approximate: "series2", histogram: "series1", proposed: "series0" };

const ORDER = ["exact", "histogram", "approximate", "proposed"];

/** Where candidates are drawn. "Present against missing" has no threshold, and goes at the right. */
function placesOf(/** @type {Curve} */ curve, /** @type {number[]} */ [low, high]) {
  return curve.x.map((x) => x ?? high + 0.05 * (high - low));
}

/**
 * @param {HTMLElement} plot @param {Model} model @param {Round} round @param {TreeNode} node
 * @param {FeatureCurve} curve @param {Penalties} penalties @param {number} picked
 * @param {Set<string>} hidden the methods that are switched off
 */
export function drawCurve(plot, model, round, node, curve, penalties, picked, hidden) {
  const { feature, missingLeft } = curve;
  const methods = Object.entries({ ...curve.rivals, [round.rules.method]: curve })
    .map(([name, found]) => ({
      name,
      found,
      judged: judgeCurve(found, feature, node, round.rules, penalties),
    }))
    .sort((a, b) => ORDER.indexOf(a.name) - ORDER.indexOf(b.name));
  const span = extent(
    methods.flatMap(({ found }) => found.x),
    0,
  );
  const gains = methods.flatMap(({ judged }) => judged.map(({ gain }) => gain + penalties.gamma));
  const title = `${model.features[feature]}: ${curve.added ? "categories on the left, in order of G/H" : "threshold"}`;
  const across = {
    range: extent(methods.flatMap(({ found }) => placesOf(found, span))),
    title,
    date: model.dates.includes(feature),
    whole: Boolean(curve.added),
  };
  const axes = chart(
    plot,
    across,
    { range: extent([0, penalties.gamma, ...gains], 0.07), title: "gain" },
    270,
  );
  for (const { name, found, judged } of methods.filter(({ name }) => !hidden.has(name))) {
    const [xs, isOwn] = [placesOf(found, span), found === curve];
    const shown = xs
      .map((_, k) => k)
      .filter(
        (k) =>
          found.missingLeft[k] < 0 ||
          found.missingLeft[k] === missingLeft[picked] ||
          found.x[k] === null,
      );
    const heights = judged.map(({ gain }) => gain + penalties.gamma);
    if (name === "exact" || methods.length === 1) {
      for (const side of new Set(found.missingLeft)) {
        const some = xs
          .map((_, k) => k)
          .filter((k) => found.missingLeft[k] === side && found.x[k] !== null);
        axes.line(
          some.map((k) => xs[k]),
          some.map((k) => heights[k]),
          side < 0 || side === missingLeft[picked] ? "exact" : "before",
        );
      }
    }
    if (name === "exact" && !isOwn && shown.length > 40) continue;
    const radius =
      name === "approximate" ? 4.5 : shown.length > 80 ? 2 : name === "exact" ? 2.5 : 3.5;
    for (const k of shown) {
      const kind = judged[k].barred
        ? "barred"
        : `${KINDS[name]} ${name === "approximate" && methods.length > 1 ? "hollow" : ""}`;
      axes.dot(xs[k], heights[k], radius, kind, isOwn ? found.why[k] || "chosen" : name);
    }
  }
  const xs = placesOf(curve, span);
  const own = methods.find(({ found }) => found === curve)?.judged ?? [];
  const [x, level, chosen] = [axes.x(xs[picked]), axes.y(penalties.gamma), curve.why.indexOf("")];
  if (penalties.gamma) {
    axes.root.append(
      svg("line", { class: "gamma", x1: axes.left, x2: axes.right, y1: level, y2: level }),
      svg("text", { x: axes.right, y: level - 5, "text-anchor": "end" }, "γ, the price of a split"),
    );
  }
  if (chosen >= 0) {
    axes.root.append(
      svg(
        "text",
        {
          class: "star",
          x: axes.x(xs[chosen]),
          y: axes.y(own[chosen].gain + penalties.gamma) - 8,
          "text-anchor": "middle",
        },
        "★",
      ),
    );
  }
  axes.root.append(
    svg("line", { class: "cursor", x1: x, x2: x, y1: axes.top, y2: axes.bottom }),
    svg("rect", { class: "handle", x: x - 11, y: axes.bottom - 9, width: 22, height: 12, rx: 6 }),
  );
  axes.dot(xs[picked], own[picked].gain + penalties.gamma, 6, "picked");
  return { pixels: xs.map(axes.x), methods };
}

/**
 * What each method's best candidate gains, and gives up against exact search.
 * @param {ReturnType<typeof drawCurve>["methods"]} methods @param {string} trained
 * @param {Set<string>} hidden @param {(name: string) => void} toggle
 */
export function methodTable(methods, trained, hidden, toggle) {
  const best = methods.map(({ judged }) => judged[bestOf(judged)].gain);
  const exact = best[methods.findIndex(({ name }) => name === "exact")];
  const rows = methods.map(({ name, found }, k) => {
    const box = html("input", {
      type: "checkbox",
      checked: !hidden.has(name),
      "data-key": name,
      change: () => toggle(name),
    });
    const lost = Math.max(0, exact - best[k]);
    const share =
      exact > 0 && lost > 1e-7 * exact
        ? `${number(lost, 3)} (${number((100 * lost) / exact, 2)}%)`
        : "nothing";
    return html(
      "tr",
      { "data-method": name },
      html(
        "th",
        {},
        html(
          "label",
          {},
          box,
          html("i", { class: KINDS[name] }),
          name,
          name === trained ? html("small", {}, " trained") : "",
        ),
      ),
      ...[number(found.count), number(best[k], 5), exact === undefined ? "" : share].map((text) =>
        html("td", {}, text),
      ),
    );
  });
  const head = ["method", "candidates", "best gain", exact === undefined ? "" : "gives up"];
  return html(
    "table",
    { class: "methods" },
    html("tr", {}, ...head.map((text) => html("th", {}, text))),
    ...rows,
  );
}
