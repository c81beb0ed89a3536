// The live part of a node's panel: it fetches the candidates, and lets the reader take one.

import { counted, html, whole } from "./dom.js";

const AT_ONCE = 20_000; // A curve of more candidates is fetched whole only if the reader asks.
const SETTLE = 200; // milliseconds without another round, before a round's first node is searched

/** @param {View} view @param {Actions} actions @param {HTMLElement} status @returns {Overruler} */
export function overrulerOf({ page, model }, actions, status) {
  const place = page.models.indexOf(model);
  const [take, fetchAll, more] = [
    html("button", { class: "take" }),
    html("button"),
    html("button"),
  ];
  const buttons = html("div", { class: "control" }, take, fetchAll, more);
  const root = html("div", { class: "overruler" }, buttons, status);
  /** @type {Round | null} */
  let lastRound = null;
  let timer = 0;
  buttons.hidden = true;

  /** @param {Round} round @param {TreeNode} node */
  const about = (round, node) => ({ model: place, round: round.index, node: node.number });

  /** @param {Round} round @param {TreeNode} node @param {() => void} redraw */
  function search(round, node, redraw, listed = 0) {
    const question = { ask: "search", ...about(round, node), listed };
    actions.ask(`search ${place}`, question, (reply) => {
      // The curves that the page has already may be fuller than these.
      const known = round.asked?.[node.index]?.curves ?? [];
      reply.search.curves.splice(0, known.length, ...known);
      round.asked = { ...round.asked, [node.index]: reply.search };
      redraw();
    });
  }

  /** @type {Overruler["ask"]} */
  function ask(round, node, redraw) {
    clearTimeout(timer);
    const isScrubbed = lastRound !== null && round !== lastRound;
    lastRound = round;
    timer = window.setTimeout(() => search(round, node, redraw), isScrubbed ? SETTLE : 0);
  }

  /** @type {Overruler["show"]} */
  function show(round, node, { curve, picked }, redraw) {
    clearTimeout(timer);
    lastRound = round;
    const found = round.asked?.[node.index];
    buttons.hidden = !curve || !found;
    if (!curve || !found) return;
    const { column } = curve;

    /** @param {boolean} whole */
    const fetchCurve = (whole) => {
      const question = { ask: "curve", ...about(round, node), column, whole };
      actions.ask(`search ${place}`, question, (reply) => {
        found.curves = found.curves.map((own) => (own.column === column ? reply.curve : own));
        redraw();
      });
    };
    const methods = [curve, ...Object.values(curve.rivals)];
    const isThinned = methods.some(({ x, count }) => x.length < count) && !curve.isWhole;
    const most = Math.max(...methods.map(({ count }) => count));
    if (curve.lacksRivals) fetchCurve(node.n <= AT_ONCE);
    else if (isThinned && most <= AT_ONCE) fetchCurve(true);
    fetchAll.hidden = !isThinned || most <= AT_ONCE;
    fetchAll.textContent = `Fetch all ${whole(most)} candidates`;
    fetchAll.onclick = () => fetchCurve(true);
    more.hidden = !found.more;
    more.textContent = `List more of the other ${counted(found.more ?? 0, "feature")}`;
    more.onclick = () => search(round, node, redraw, found.curves.length);

    const reason = found.reasons[curve.why[picked]];
    const isBarred = CANNOT_BE_TAKEN.includes(reason) || found.isAtMaxDepth;
    take.hidden = place < page.models.length - 1;
    take.disabled = !reason || Boolean(isBarred);
    take.textContent = reason ? "Take this split, and regrow" : "Drag to another split to take it";
    if (isBarred) take.textContent = "This split cannot be taken";
    const candidate = { column, n: curve.n[picked], missing: curve.missingLeft[picked] };
    take.onclick = () => actions.overrule({ round: round.index, node: node.number, ...candidate });
  }
  return { root, ask, show };
}

const CANNOT_BE_TAKEN = [
  "too few rows",
  "too little hessian",
  "monotone constraint",
  "interaction constraint",
];
