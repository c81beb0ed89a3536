// One node: its features, a threshold to drag, and the derivation that follows it.

import { draggable, setSlider, slider } from "./controls.js";
import { drawCurve, methodSwitches, regretTable } from "./curve.js";
import { bold, counted, figure, html, note, number, stepTable, whole } from "./dom.js";
import { bestOf, breaksMonotone, judgeCurve, judgeSplit } from "./gain.js";
import { WORDS, nodesOf, pathTo, setText, sidesOf, testOf } from "./model.js";
import { nearest } from "./scale.js";
import { leafWorking, splitWorking } from "./working.js";

/** @type {Record<string, string>} */
const REASONS = {
  "": "It won.",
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
  pruning: "It lost: the node's branch was pruned.",
  "level's split": "It lost: a whole level shares one split.",
  chooser: "It lost: the search was overruled here, by hand or by a chooser.",
  noise: "It lost through gain_noise.",
  "category penalty": "It lost: a set of categories must gain more than chance would.",
  "noise or category penalty": "It lost through gain_noise or category_penalty.",
};

/** A slider that is fine near 0, and a box for the exact number. @param {string} name @param {(value: number) => void} moved */
function penaltyControl(name, moved) {
  let most = 1;
  const range = slider(name, (step) => moved(Number((most * (step / 100) ** 3).toPrecision(3))));
  const label = `${name}, as a number`;
  const box = html("input", { type: "number", min: 0, step: "any", "aria-label": label });
  box.addEventListener("input", () => box.valueAsNumber >= 0 && moved(box.valueAsNumber));
  /** @param {number} value @param {number} limit */
  function show(value, limit) {
    most = limit;
    setSlider(range, Math.round(100 * Math.cbrt(value / most)), 100, number(value));
    if (box.valueAsNumber !== value) box.value = String(Number(value.toPrecision(6)));
  }
  return { root: html("div", { class: "control" }, html("span", {}, name), range, box), show };
}

/** The categories that a candidate sends left. @param {Model} model @param {FeatureCurve} curve @param {number} k */
function candidateSet(model, { feature, order = [], named = [], x }, k) {
  const places = order.slice(0, named[k]).sort((a, b) => a - b);
  const names = places.map((place) => model.categories[feature].names[place]);
  return { names, unnamed: (x[k] ?? 0) - names.length };
}

/** @param {Model} model @param {FeatureCurve} curve @param {number} k */
function candidateTest(model, curve, k) {
  const [name, x] = [curve.name, curve.x[k]];
  if (curve.order) return `${name} ∈ ${setText(candidateSet(model, curve, k), 50)}`;
  if (x === null) return `${name} is present`;
  if (model.kinds[curve.feature] === "boolean") return `${name} is False`;
  if (curve.ranked) return `${name}, its lowest ${counted(x, "row")}`;
  return `${name} ≤ ${curve.texts?.[k] ?? String(x).replace("-", "−")}`;
}

/** @param {string} summary @param {Step[]} lines */
function listing(summary, lines) {
  return html("details", { class: "sets" }, html("summary", {}, summary), stepTable(lines));
}

/** @param {Round} round @param {TreeNode} node @returns {Search | undefined} */
function searchOf(round, node) {
  return round.searches[node.index] ?? round.asked?.[node.index];
}

/** What the node is, how rows reach it, and where missing values go. @param {Model} model @param {Round} round @param {TreeNode} node */
function introduce(model, round, node) {
  const stopped = searchOf(round, node)?.stopped;
  const rows = counted(node.n, "row");
  const way = node.missingLeft ? "“yes”" : "“no”";
  const unseen = model.gaps.includes(node.feature) ? "" : " (training had none)";
  let what = `is a leaf of ${rows}${stopped ? `: ${stopped}` : ""}.`;
  if (node.test) {
    what = `splits its ${rows} on ${testOf(model, node)}. A missing value goes to ${way}${unseen}.`;
  } else if (node.withheld) {
    what = `has ${rows}, and is not a leaf. Its split ${node.withheld}, so that split and all below it are folded into this node.`;
  }
  const title = bold(`Tree ${round.treeIndex}, node ${node.number} `);
  /** @type {HTMLElement[]} */
  const parts = [html("p", { class: "heading" }, title, what)];
  const path = pathTo(nodesOf(round.tree), node.index);
  const answers = path.slice(0, -1).map((above, k) => {
    return `${testOf(model, above)}: ${path[k + 1].index === above.left ? "yes" : "no"}`;
  });
  const overruled = searchOf(round, node)?.overruled;
  if (overruled) parts.push(note(`This split was taken ${overruled}, and not by the search.`));
  if (answers.length) parts.push(note(`Its rows came by ${answers.join(" → ")}`));
  if (node.test && typeof node.test !== "string") {
    const { left, right } = sidesOf(model, node.feature, node.test);
    parts.push(
      listing("All the categories of this split", [
        ["yes", setText(left)],
        ["no", setText(right)],
      ]),
    );
  }
  if (round.tree.byMeans.includes(node.index)) {
    parts.push(
      note(
        "These categories are rare, so the set was found as a threshold on their mean residuals. " +
          "A training row's mean came from other rows, and the counts follow those means.",
      ),
    );
  }
  return parts;
}

/** Why a node has no curves, and where to find some. @param {View} view @param {TreeNode} node @param {Search | undefined} search */
function absence({ page, model, round, change }, node, search) {
  if (node.withheld)
    return note(
      "A model with min_samples_leaf=5 has fewer such splits. For public data, private=False " +
        "shows this one and its candidates.",
    );
  if (search?.withheld) {
    const features = counted(search.withheld, "feature has", "features have");
    return note(
      `${features} no candidate that is 5 rows from the page's other sums (private=False).`,
    );
  }
  if (search) return "";
  const searched = model.rounds.filter(({ searches }) => searches.length).map(({ index }) => index);
  const { index } = round();
  const how = `This page lacks its candidates: rounds=[${index}] with nodes= adds them. `;
  if (!searched.length) return note(how);
  if (searched.includes(index)) return note(how, "The nodes with a dark rim have theirs.");
  const other = searched[nearest(searched, index)];
  const click = () => change({ place: page.rounds.indexOf(other) });
  return note(
    how,
    html("button", { click }, `Go to ${WORDS[model.kind].step} ${other}, which has some`),
  );
}

/** Why the missing values cannot go the other way at a candidate. @param {Page} page @param {FeatureCurve} curve @param {number} k */
function whyNoFlip(page, { x }, k) {
  if (x[k] === null) return "This candidate sets the missing values apart, so they cannot flip.";
  const untried = "the search has no such candidate";
  const withheld = `either ${untried}, or it is within 5 rows of the page's other sums`;
  return `The missing values cannot flip here: ${page.private ? withheld : untried}.`;
}

/** Whether the split that was made still pays. @param {Judged} made @param {TreeNode} node @param {Rules} rules */
function verdictOnSplit(made, node, rules) {
  const gain = number(made.gain, 5);
  if (rules.newton && breaksMonotone(made, node.feature, rules)) {
    return "The model's split would now break a monotone constraint.";
  }
  if (made.gain > 0) return `The model's split gains ${gain} after γ, so it is worth making.`;
  if (!made.gain && !rules.gamma && rules.splitsAtNoGain) {
    return "The model's split gains nothing. Its rows still differ in y, so the tree goes on.";
  }
  let though = rules.prune ? ", though it stays if a split below it is" : "";
  if (rules.oblivious) though = ", though its level may still take it";
  return `The model's split gains ${gain} after γ, so it is not worth making${though}.`;
}

/** The fewest digits that tell the leading gains apart, unless they tie. @param {number[]} descending */
function digitsToPart(descending) {
  const leading = descending.slice(0, 5);
  const distinct = (/** @type {number} */ digits) =>
    new Set(leading.map((gain) => number(gain, digits))).size;
  return [3, 4, 5].find((digits) => distinct(digits) === distinct(6)) ?? 6;
}

/** @param {View} view @returns {Panel} */
export function nodePanel(view) {
  const { model, state } = view;
  /** All that the visitor has set. It belongs to one node, and starts afresh at the next. @param {TreeNode | null} node */
  const freshTrial = (node) => ({
    node,
    /** @type {Partial<Penalties>} */
    penalties: {},
    feature: 0, // a place among the node's curves
    /** @type {number | null} */
    candidate: null,
    /** @type {Set<string>} */
    hidden: new Set(),
  });
  let trial = freshTrial(null);
  /** What is on the screen. @type {{curve?: FeatureCurve, picked: number, pixels: number[]}} */
  let shown = { picked: 0, pixels: [] };
  let widest = 0; // The size of the greatest gain before γ among the node's candidates.

  /** @param {Partial<typeof trial>} changes */
  function set(changes) {
    Object.assign(trial, changes);
    update();
  }
  const side = () => shown.curve?.missingLeft[shown.picked] ?? -1;
  /** The candidates that a drag can reach: those that send the missing values as this one does. */
  function reachable() {
    const { missingLeft = [] } = shown.curve ?? {};
    return [...missingLeft.keys()].filter((k) => missingLeft[k] === side());
  }
  /** The candidate at the same threshold that sends the missing values the other way, or -1. */
  function twin() {
    const { x = [], missingLeft = [] } = shown.curve ?? {};
    return x.findIndex((at, k) => at === x[shown.picked] && missingLeft[k] === 1 - side());
  }
  /** @param {number} place among those that a drag can reach */
  const moveTo = (place) => set({ candidate: reachable()[place] });

  const [features, curves] = [figure("ranking"), figure("gains")];
  const [heading, missing, sums, steps] = [html("div"), html("div"), html("div"), html("div")];
  const [switches, regrets, members] = [html("div"), html("div"), html("div")];
  const verdict = html("p", { class: "verdict", "aria-live": "polite" });
  const readout = html("div", { class: "readout", "aria-hidden": "true" });
  const outcome = html("p", { class: "outcome" });
  const threshold = slider("threshold", moveTo);
  const overruler = view.live?.overruler(view);
  const flip = html("button", { click: () => set({ candidate: twin() }) });
  const stuck = html("p", { class: "note stuck" });
  const reset = html(
    "button",
    { click: () => set(freshTrial(trial.node)) },
    "Back to the model's choice",
  );
  const lambda = penaltyControl("λ", (value) =>
    set({ penalties: { ...trial.penalties, lambda: value } }),
  );
  const gamma = penaltyControl("γ", (value) =>
    set({ penalties: { ...trial.penalties, gamma: value } }),
  );
  const settings = html(
    "div",
    {},
    lambda.root,
    gamma.root,
    outcome,
    html("div", { class: "control" }, reset),
    note("Only this node's numbers follow λ and γ here: the tree is not refitted."),
  );
  draggable(curves.plot, (x) =>
    moveTo(
      nearest(
        reachable().map((k) => shown.pixels[k]),
        x,
      ),
    ),
  );
  features.plot.className = "features";
  features.caption.append(bold("Each feature's best gain"));
  curves.plot.before(readout);
  curves.below.append(
    html("div", { class: "control" }, html("span", {}, "threshold"), threshold, flip),
    stuck,
    overruler?.root ?? "",
    switches,
    members,
  );
  const middle = html("div", { class: "middle" }, curves.root, regrets);
  const maths = html("div", { class: "maths" }, verdict, sums, settings);
  const question = html("div", { class: "question" }, features.root, middle, maths);
  const root = html("div", {}, heading, missing, question, steps);

  /** @param {FeatureCurve[]} all @param {Judged[]} bests @param {boolean} hasOtherLambda */
  function listFeatures(all, bests, hasOtherLambda) {
    const most = Math.max(...bests.map(({ gain }) => gain), 1e-300);
    // A tie must not be broken by the rounding of the sums, or the winner could come second.
    const rounded = (/** @type {number} */ k) => Number(bests[k].gain.toPrecision(6));
    const order = [...all.keys()].sort((a, b) => {
      return Number(!bests[b].barred) - Number(!bests[a].barred) || rounded(b) - rounded(a);
    });
    const digits = digitsToPart(order.map((k) => bests[k].gain));
    const buttons = order.map((k) => {
      const { gain, barred } = bests[k];
      const attributes = {
        class: barred && "barred",
        title: barred,
        "aria-pressed": String(k === trial.feature),
        "data-key": all[k].feature,
        style: `--share: ${Math.max(0, gain / most)}`,
        click: () => set({ feature: k, candidate: null }),
      };
      const name = html("span", {}, all[k].name);
      // Under another λ, the best may be any of the candidates that the page lacks.
      const isLeast = all[k].lacksBest || (hasOtherLambda && all[k].x.length < all[k].count);
      const least = isLeast ? html("small", {}, "at least ") : "";
      return html("button", attributes, name, html("span", {}, least, number(gain, digits)));
    });
    features.plot.replaceChildren(...buttons);
  }

  /** Returns the picked candidate. @param {Round} round @param {TreeNode} node @param {Search} search @param {Penalties} penalties */
  function showCandidates(round, node, search, penalties) {
    const { rules } = round.tree;
    const reasonsOf = (/** @type {FeatureCurve} */ { why }) =>
      why.map((code) => search.reasons[code]);
    const judged = search.curves.map((curve) => {
      return judgeCurve(curve, reasonsOf(curve), curve.feature, node, rules, penalties);
    });
    const bests = judged.map((found) => found[bestOf(found)]);
    // In a leaf λ can leave every gain below 0. Their size still tells what a price should be.
    const gains = bests.map(({ gain }) => gain + penalties.gamma);
    widest = Math.max(0, ...gains) || -Math.min(...gains);
    listFeatures(search.curves, bests, penalties.lambda !== rules.lambda);

    const curve = search.curves[trial.feature];
    const reasons = reasonsOf(curve);
    const chosen = reasons.indexOf("");
    if (trial.candidate !== null && shown.curve !== curve) {
      // A live page has got more of this curve, so the same candidate has another place.
      const [rows, way] = [shown.curve?.n[trial.candidate], side()];
      trial.candidate = curve.n.findIndex((n, k) => n === rows && curve.missingLeft[k] === way);
    }
    const picked = trial.candidate ?? (chosen >= 0 ? chosen : bestOf(judged[trial.feature]));
    const methods = [
      { name: round.method, curve: /** @type {Curve} */ (curve), judged: judged[trial.feature] },
    ];
    for (const [name, rival] of Object.entries(curve.rivals)) {
      const found = judgeCurve(rival, rival.bars ?? [], curve.feature, node, rules, penalties);
      if (found.length) methods.push({ name, curve: rival, judged: found });
    }
    const { hidden } = trial;
    const pixels = drawCurve(curves.plot, model, curve, methods, penalties.gamma, {
      picked,
      chosen,
      hidden,
    });
    shown = { curve, picked, pixels };
    curves.caption.replaceChildren(
      bold("The gain along one feature"),
      ` drag across it${chosen >= 0 ? "; ★ was chosen" : ""}${penalties.gamma ? "; the dashes are γ" : ""}`,
    );
    const toggle = (/** @type {string} */ name) => {
      if (!hidden.delete(name)) hidden.add(name);
      update();
    };
    switches.replaceChildren(methodSwitches(methods, hidden, toggle));

    // The model's set of categories also places those that the node did not see.
    const test = picked === chosen ? testOf(model, node) : candidateTest(model, curve, picked);
    setSlider(threshold, reachable().indexOf(picked), reachable().length - 1, test);
    flip.hidden = side() < 0;
    flip.disabled = twin() < 0;
    stuck.hidden = flip.hidden || !flip.disabled;
    stuck.textContent = whyNoFlip(view.page, curve, picked);
    flip.textContent = `missing go to ${side() ? "“yes”" : "“no”"} ⇄`;
    const set = candidateSet(model, curve, picked);
    const list = listing("All that this candidate sends to “yes”", [["yes", setText(set)]]);
    list.open = Boolean(members.querySelector("[open]"));
    members.replaceChildren(picked !== chosen && setText(set) !== setText(set, 50) ? list : "");

    const found = judged[trial.feature][picked];
    let said = REASONS[reasons[picked]] ?? `It lost: ${reasons[picked]}.`;
    if (search.overruled && picked === chosen)
      said = `It was taken in place of the search's own, ${search.overruled}.`;
    if (penalties.lambda !== rules.lambda || penalties.gamma !== rules.gamma) {
      const rank =
        found.gain < bests[bestOf(bests)].gain
          ? "lose to a higher gain"
          : "have the highest gain shown";
      said = `With these λ and γ it would ${found.gain > 0 ? rank : "not be worth its price"}.`;
      if (found.barred) said = REASONS[found.barred];
    }
    verdict.replaceChildren(bold(test), html("br"), said);
    const sizes = `rows: ${whole(found.left.n)} yes, ${whole(found.right.n)} no`;
    const gained = html("span", {}, `gain ${number(found.gain, 5)}; ${sizes}`);
    readout.replaceChildren(bold(test), gained, html("span", {}, said));
    return found;
  }

  function update() {
    const round = view.round();
    const nodes = nodesOf(round.tree);
    const node = nodes[state.node] ?? nodes[0];
    const search = searchOf(round, node);
    root.inert = Boolean(overruler && !search);
    if (overruler && !search) return overruler.ask(round, node, update);
    const trained = round.tree.rules;
    if (node !== trial.node) {
      trial = freshTrial(node);
      heading.replaceChildren(...introduce(model, round, node));
      missing.replaceChildren(absence(view, node, search));
      regrets.replaceChildren(
        ...(search?.methods ? regretTable(model, round, search.methods, search.overruled) : []),
      );
      const byHand = html("p", { class: "heading" }, bold("The trained node, by hand"));
      steps.replaceChildren(...(search?.steps ? [byHand, stepTable(search.steps)] : []));
    }
    const penalties = { lambda: trained.lambda, gamma: trained.gamma, ...trial.penalties };
    const rules = { ...trained, ...penalties };
    const focused = root.querySelector("[data-key]:focus")?.getAttribute("data-key");

    const hasCurves = Boolean(search?.curves.length);
    features.root.hidden = curves.root.hidden = verdict.hidden = !hasCurves;
    middle.hidden = !hasCurves && !search?.methods;
    question.classList.toggle("alone", !hasCurves);
    const made = node.leftSums && judgeSplit(node.leftSums, node.gain, node, trained, penalties);
    widest = 0;
    const found = search && hasCurves ? showCandidates(round, node, search, penalties) : made;
    overruler?.show(round, node, hasCurves ? shown : { picked: 0 }, update);
    sums.replaceChildren(
      ...(found ? splitWorking(found, node, rules) : []),
      ...(made
        ? []
        : [
            html("p", {}, bold(node.withheld ? "If it were a leaf" : "As a leaf")),
            ...leafWorking(model, round, node, rules),
          ]),
    );
    outcome.textContent = made ? verdictOnSplit(made, node, rules) : "";
    settings.hidden = !found && !rules.newton;
    lambda.root.hidden = !rules.newton;
    gamma.root.hidden = !found;
    lambda.show(penalties.lambda, Math.max(2 * node.H, 10 * trained.lambda) || 1);
    const dearest = Math.max(node.gain ?? 0, widest) || nodes[node.parent]?.gain || 0;
    gamma.show(penalties.gamma, 1.5 * (dearest + trained.gamma) || 1);
    const again = focused ? root.querySelector(`[data-key="${focused}"]`) : null;
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }
  return { root, update };
}
