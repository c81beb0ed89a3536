// One node: its features, a threshold to drag, and the derivation that follows it.

import { dateText, draggable, figure, nearest } from "./chart.js";
import { drawCurve, methodTable } from "./curve.js";
import { html, number, setSlider, signClass, slider, stepTable } from "./dom.js";
import { bestOf, judgeCurve, judgeSums, leafScore, leafWeight } from "./gain.js";

/** @type {Record<string, string>} */
const REASONS = {
  "lower gain": "It lost: another candidate gains more.",
  tie: "It lost a tie: the earlier feature and the lower threshold come first.",
  "below γ": "It lost: it gains no more than γ.",
  "too few rows": "It is barred: one side has too few rows (min_samples_leaf).",
  "too little hessian": "It is barred: one side has too little H (min_child_weight).",
  "monotone constraint": "It is barred: it breaks a monotone constraint.",
  "column not drawn": "It is barred: this node did not draw the feature.",
  "interaction constraint": "It is barred by an interaction constraint.",
  max_depth: "It was never tried: the node is at max_depth.",
  max_leaves: "It lost: the tree reached max_leaves first.",
  "level's split": "It lost: a whole level shares one split.",
  noise: "It lost through gain_noise.",
};

/** A slider that is fine near 0, and a box for the exact number. */
function penalty(/** @type {string} */ name, /** @type {(value: number) => void} */ moved) {
  let most = 1;
  const range = slider(name, (step) => moved(Number((most * (step / 100) ** 3).toPrecision(3))));
  const box = html("input", {
    type: "number",
    min: 0,
    step: "any",
    "aria-label": `${name}, as a number`,
  });
  box.addEventListener("input", () => box.valueAsNumber >= 0 && moved(box.valueAsNumber));
  const show = (/** @type {number} */ value, /** @type {number} */ limit) => {
    most = limit;
    setSlider(range, Math.round(100 * Math.cbrt(value / most)), 100, number(value));
    if (box.valueAsNumber !== value) box.value = String(value);
  };
  return { root: html("div", { class: "control" }, html("span", {}, name), range, box), show };
}

/** @param {Judged} found @param {TreeNode} node @param {Rules} rules */
function working(found, node, rules) {
  const sides = {
    left: found.left,
    right: found.right,
    node: { ...node, weight: leafWeight(node, rules, node) },
  };
  const zero = 1e-8 * (Math.abs(found.left.G) + Math.abs(found.right.G));
  const cell = (/** @type {string} */ name, /** @type {number} */ value, kind = "") =>
    html("td", { class: kind, "data-name": name, "data-value": value }, number(value, 5));
  const row = (/** @type {string} */ title, /** @type {"n" | "G" | "H" | "weight"} */ key) =>
    html(
      "tr",
      {},
      html("th", {}, title),
      ...Object.entries(sides).map(([side, sums]) => {
        const value = (key === "G" || key === "weight") && Math.abs(sums.G) <= zero ? 0 : sums[key];
        return cell(`${key}_${side}`, value, key === "weight" ? signClass(value) : "");
      }),
    );
  const head = html(
    "tr",
    {},
    ...["", "left (yes)", "right (no)", "node"].map((text) => html("th", {}, text)),
  );
  const gain = html(
    "b",
    { class: signClass(found.gain), "data-name": "gain", "data-value": found.gain },
    number(found.gain, 5),
  );
  if (!rules.newton) {
    return [
      html("table", { class: "sums" }, head, row("rows", "n"), row("weight", "H")),
      html("p", { class: "formula" }, "gain = criterion − γ = ", gain),
    ];
  }
  const scores = Object.values(sides).map((sums) =>
    Math.abs(sums.G) <= zero ? 0 : leafScore(sums, rules, node),
  );
  const [left, right, whole] = scores.map((score) => number(score, 5));
  const plain = !rules.alpha && node.lower === null && node.upper === null;
  return [
    html(
      "table",
      { class: "sums" },
      head,
      row("rows", "n"),
      row("G = Σ g", "G"),
      row("H = Σ h", "H"),
      row("weight −G / (H + λ)", "weight"),
      html(
        "tr",
        {},
        html("th", {}, "score G² / (H + λ)"),
        ...scores.map((score) => cell("score", score)),
      ),
    ),
    html(
      "p",
      { class: "formula" },
      `gain = ½ [${left} + ${right} − ${whole}] − ${number(rules.gamma)} = `,
      gain,
    ),
    html(
      "p",
      { class: "note" },
      `Weights are before the learning rate${plain ? "" : "; they and the scores allow for α and any monotone bounds"}.`,
    ),
  ];
}

/** @param {Model} model @param {FeatureCurve} curve @param {number} k */
function testOf(model, curve, k) {
  const [name, x] = [model.features[curve.feature], curve.x[k]];
  if (curve.added) {
    const named = [...new Set(curve.added.slice(0, k + 1))];
    const isAll = named.length === x && x <= 5;
    return `${name} ∈ {${isAll ? named.join(", ") : `the first ${x}, up to ${curve.added[k]}`}}`;
  }
  return x === null
    ? `${name} is present`
    : `${name} ≤ ${model.dates.includes(curve.feature) ? dateText(x) : number(x, 5)}`;
}

/** @param {Model} model @param {() => Round} current @param {State} state @param {Change} change @returns {Panel} */
export function nodePanel(model, current, state, change) {
  /** @type {Partial<Penalties>} */
  let moved = {};
  /** @type {{curve?: FeatureCurve, k: number, pixels: number[]}} */
  const pick = { k: 0, pixels: [] };
  const hidden = new Set();
  const act = (/** @type {() => unknown} */ action) => (action(), update());
  const places = () => [...new Set(pick.curve?.x)];
  const twinOf = (/** @type {number} */ k, /** @type {number} */ side) =>
    pick.curve?.x.findIndex(
      (x, j) => x === pick.curve?.x[k] && pick.curve.missingLeft[j] === side,
    ) ?? -1;
  const side = () => pick.curve?.missingLeft[pick.k] ?? -1;
  const moveTo = (/** @type {number} */ k) =>
    act(() => (pick.k = twinOf(k, side()) < 0 ? k : twinOf(k, side())));

  const [features, curves] = [figure(), figure()];
  const [heading, verdict, sums, steps, methods] = [
    html("p", { class: "heading" }),
    html("p", { class: "verdict", "aria-live": "polite" }),
    html("div"),
    html("div"),
    html("div"),
  ];
  const threshold = slider("threshold", (place) =>
    moveTo(pick.curve?.x.indexOf(places()[place]) ?? 0),
  );
  const flip = html("button", { click: () => act(() => (pick.k = twinOf(pick.k, 1 - side()))) });
  const reset = html(
    "button",
    { click: () => act(() => ((moved = {}), (pick.curve = undefined), change({ feature: null }))) },
    "Back to the model's own",
  );
  const lambda = penalty("λ", (value) => act(() => (moved.lambda = value)));
  const gamma = penalty("γ", (value) => act(() => (moved.gamma = value)));
  const note = html(
    "p",
    { class: "note" },
    "Only these numbers follow: the tree itself is not refitted.",
  );
  draggable(curves.plot, (x) => moveTo(nearest(pick.pixels, x)));
  features.plot.className = "features";
  features.caption.append(html("b", {}, "Each feature's best gain"));
  curves.caption.append(
    html("b", {}, "The gain of every threshold"),
    " drag across it; ★ was chosen",
  );
  curves.below.append(
    html("div", { class: "control" }, html("span", {}, "threshold"), threshold, flip),
    methods,
  );
  const maths = html(
    "div",
    { class: "maths" },
    verdict,
    sums,
    lambda.root,
    gamma.root,
    html("div", { class: "control" }, reset),
    note,
  );
  const root = html(
    "div",
    {},
    heading,
    html("div", { class: "question" }, features.root, curves.root, maths),
    steps,
  );

  /** @param {Round} round @param {TreeNode} node @param {FeatureCurve[]} all @param {Penalties} penalties */
  function showCandidates(round, node, all, penalties) {
    const judged = all.map((curve) =>
      judgeCurve(curve, curve.feature, node, round.rules, penalties),
    );
    const bests = judged.map((found) => found[bestOf(found)]);
    const at = Math.max(
      0,
      all.findIndex(({ feature }) => feature === state.feature),
    );
    const [curve, top] = [all[at], bests[bestOf(bests)].gain];
    if (pick.curve !== curve)
      Object.assign(pick, {
        curve,
        k: curve.why.includes("") ? curve.why.indexOf("") : bestOf(judged[at]),
      });
    const widest = Math.max(...bests.map(({ gain }) => gain));
    features.plot.replaceChildren(
      ...all.map(({ feature }, k) =>
        html(
          "button",
          {
            class: bests[k].barred ? "barred" : "",
            title: `${model.features[feature]}\n${bests[k].barred}`,
            "aria-pressed": String(k === at),
            "data-key": feature,
            style: `--share: ${Math.max(0, bests[k].gain / widest)}`,
            click: () => change({ feature }),
          },
          html("span", {}, model.features[feature]),
          html("span", {}, number(bests[k].gain, 3)),
        ),
      ),
    );
    const drawn = drawCurve(curves.plot, model, round, node, curve, penalties, pick.k, hidden);
    pick.pixels = drawn.pixels;
    methods.replaceChildren(
      methodTable(drawn.methods, round.rules.method, hidden, (name) =>
        act(() => hidden.delete(name) || hidden.add(name)),
      ),
    );
    setSlider(
      threshold,
      places().indexOf(curve.x[pick.k]),
      places().length - 1,
      testOf(model, curve, pick.k),
    );
    Object.assign(flip, {
      hidden: side() < 0,
      disabled: twinOf(pick.k, 1 - side()) < 0,
      textContent: `missing go ${side() ? "left" : "right"} ⇄`,
    });
    const [found, why] = [judged[at][pick.k], curve.why[pick.k]];
    let said = why ? (REASONS[why] ?? `It lost: ${why}.`) : "It won.";
    if (penalties.lambda !== round.rules.lambda || penalties.gamma !== round.rules.gamma) {
      said =
        REASONS[found.barred] ??
        `With these λ and γ it would ${found.gain <= 0 ? "not be worth its price" : found.gain < top ? "lose to a higher gain" : "have the highest gain shown"}.`;
    }
    verdict.replaceChildren(html("b", {}, testOf(model, curve, pick.k)), html("br"), said);
    return found;
  }

  function update() {
    const round = current();
    const index = state.node < round.nodes.length ? state.node : 0;
    const [node, penalties] = [
      round.nodes[index],
      { lambda: round.rules.lambda, gamma: round.rules.gamma, ...moved },
    ];
    const [rules, all] = [{ ...round.rules, ...penalties }, node.curves ?? []];
    const focused = root.querySelector("[data-key]:focus")?.getAttribute("data-key");
    const leaf = `is a leaf of ${number(node.n)} rows that says ${node.value}${node.stopped ? `: ${node.stopped}` : ""}.`;
    heading.replaceChildren(
      html("b", {}, `Tree ${round.tree}, node ${index} `),
      node.test ? `splits its ${number(node.n)} rows on ${node.test}.` : leaf,
      node.curves
        ? ""
        : html(
            "span",
            { class: "note" },
            " Its candidates were left out of this page. The nodes with a dark rim have theirs.",
          ),
    );
    features.root.hidden = curves.root.hidden = verdict.hidden = !all.length;
    let found = all.length ? showCandidates(round, node, all, penalties) : undefined;
    if (!found && node.left >= 0) {
      found = judgeSums(round.nodes[node.left], node, rules);
      if (!rules.newton) found.gain = node.gain + round.rules.gamma - rules.gamma;
    }
    const alone = `weight = −G / (H + λ) = ${number(-node.G, 5)} / (${number(node.H, 5)} + ${number(rules.lambda)}) → ${number(leafWeight(node, rules, node), 5)}`;
    sums.replaceChildren(
      ...(found ? working(found, node, rules) : [html("p", { class: "formula" }, alone)]),
    );
    Object.assign(maths, { hidden: !found && !rules.newton });
    lambda.root.hidden = !rules.newton;
    lambda.show(penalties.lambda, Math.max(10, node.H, 2 * round.rules.lambda));
    gamma.show(penalties.gamma, 1.5 * ((node.gain ?? 0) + round.rules.gamma) || 1);
    steps.replaceChildren(
      ...(node.steps
        ? [
            html("p", { class: "heading" }, html("b", {}, "The trained node, by hand")),
            stepTable(node.steps),
          ]
        : []),
    );
    if (focused)
      /** @type {HTMLElement | null} */ (root.querySelector(`[data-key="${focused}"]`))?.focus();
  }
  return { root, update };
}
