// How a node and a branch look. A card is HTML, so the browser wraps its text and measures it.

import { counted, html, number, signClass, signed, svg, whole } from "./dom.js";
import { classText, ruleOf } from "./model.js";

const MOST_LINES = 4; // of a leaf's outputs or slopes; the node's panel has them all
const CLASS_COLOURS = ["negative", "positive", "series2", "series4", "series3", "series5"];

/** @param {number[]} values */
export function largestAt(values) {
  return values.indexOf(Math.max(...values));
}

/**
 * Gives each node a colour and a strength from 0 to 1. A step of boosting is coloured by its
 * sign, a mean by its side of the root's, and a vote by its class.
 * @param {Model} model @param {TreeNode[]} nodes
 */
export function colouring(model, nodes) {
  const centre = model.kind === "gradient" ? 0 : nodes[0].values[0];
  const reach = nodes.reduce((most, { values }) => Math.max(most, Math.abs(values[0] - centre)), 0);
  return (/** @type {TreeNode} */ { values }) => {
    if (model.votes) {
      const top = largestAt(values);
      const strength = (values[top] * values.length - 1) / (values.length - 1 || 1);
      return { kind: CLASS_COLOURS[top % CLASS_COLOURS.length], strength };
    }
    if (values.length > 1) return { kind: "neutral", strength: 0.2 };
    const step = values[0] - centre;
    return { kind: signClass(step), strength: Math.abs(step) / (reach || 1) };
  };
}

/** What the colours mean. @param {Model} model @param {TreeNode[]} nodes */
export function colourKeys(model, nodes) {
  if (model.votes) {
    const isFew = model.scores.length <= CLASS_COLOURS.length;
    return isFew ? model.scores.map((name, k) => [CLASS_COLOURS[k], name]) : [];
  }
  if (nodes[0].values.length > 1) return [];
  let words = ["below the root's mean", "above it"];
  if (model.kind === "gradient") words = ["lowers the score", "raises it"];
  if (model.kind === "gradient" && model.classes) {
    // Two classes share one score, which is that of the second, whichever the page follows.
    const isTurned = model.scores.length === 1 && !model.scores[0].endsWith(` ${model.classes[1]}`);
    words = (isTurned ? model.classes.toReversed() : model.classes).map(
      (name) => `towards ${classText(name)}`,
    );
  }
  return [
    ["negative", words[0]],
    ["positive", words[1]],
  ];
}

/** "+0.02 × (age − 41)". @param {Model} model @param {TreeNode["slopes"][0]} term */
export function slopeText(model, [feature, centre, slope], digits = 3) {
  const shift = `${centre < 0 ? "+" : "−"} ${number(Math.abs(centre), digits + 1)}`;
  return `${signed(slope, digits)} × (${model.features[feature]} ${shift})`;
}

/** Enough digits to tell a tree's means apart. @param {TreeNode[]} nodes */
export function digitsOf(nodes) {
  const spread = nodes.reduce((most, { values }) => {
    return Math.max(most, Math.abs(values[0] - nodes[0].values[0]));
  }, 0);
  const ratio = Math.abs(nodes[0].values[0]) / (spread || Infinity);
  return Math.min(6, 3 + Math.max(0, Math.ceil(Math.log10(ratio))));
}

/** What a node predicts, line by line. @param {Model} model @param {TreeNode} node @param {number} digits */
function valueLines(model, { values, slopes }, digits) {
  const text = (/** @type {number} */ value) =>
    model.kind === "gradient" ? signed(value) : number(value, digits);
  if (model.votes) {
    const top = largestAt(values);
    const share = model.kind === "samme" ? "" : ` ${number(100 * values[top], 3)}%`;
    return [model.scores[top] + share];
  }
  const lines =
    values.length > 1
      ? values.map((value, k) => `${model.scores[k]}: ${text(value)}`)
      : [text(values[0]), ...slopes.map((term) => slopeText(model, term))];
  if (lines.length <= MOST_LINES + 1) return lines;
  return [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more`];
}

/** A long name may break after an underscore. @param {string} text */
function breakable(text) {
  return text.split(/(?<=_)/).flatMap((part, k) => (k ? [html("wbr"), part] : [part]));
}

/**
 * A split has two faces: its test, and the leaf that it is until the tree has grown that far.
 * @param {Model} model @param {TreeNode} node @param {{kind: string, strength: number}} colour
 * @param {number} digits
 */
export function nodeCard(model, node, { kind, strength }, digits) {
  const rows = () => html("span", { class: "rows" }, counted(node.n, "row"));
  const lines = valueLines(model, node, digits);
  const shownLines = node.test && lines.length > 1 ? ["a leaf so far"] : lines;
  const values = shownLines.map((text) => html("span", { class: "value" }, text));
  const leafClass = `face leaf ${shownLines.length > 1 ? "lines" : ""}`;
  const card = html(
    "div",
    { class: `node ${kind}`, style: `--strength: ${strength}`, "data-node": node.number },
    html("div", { class: leafClass }, ...values, rows()),
  );
  card.style.setProperty("--depth", String(node.depth));
  card.role = "treeitem";
  card.ariaLevel = String(node.depth + 1);
  if (node.withheld) {
    card.classList.add("withheld");
    card.title = `Its split ${node.withheld}, and so is folded into it.`;
    card.firstElementChild?.append(html("span", { class: "why" }, "split folded"));
  }
  if (!node.test) return card;

  const missing = `missing: ${node.missingLeft ? "yes" : "no"}`;
  card.title = `Node ${node.number}, gain ${number(node.gain)}, ${missing}`;
  const ruleClass = typeof node.test === "string" ? "rule" : "rule set";
  const face = html(
    "div",
    { class: "face test" },
    html("span", { class: "name" }, ...breakable(model.features[node.feature])),
    " ",
    html("span", { class: ruleClass }, ...breakable(ruleOf(model, node, 30))),
    rows(),
    model.gaps.includes(node.feature) ? html("span", { class: "rows" }, missing) : "",
  );
  card.append(face);
  if (node.left < 0) {
    card.classList.add("cut");
    face.append(html("span", { class: "below" }, `✂ ${whole(node.leaves)} leaves cut off`));
  }
  return card;
}

/** A branch's path, the place of its "yes" or "no", and that of its ring. @typedef {{d: string, label: number[], ring: number[]}} Route */

/** A branch runs straight until it is clear of its parent's level, and then bends. @param {Box} from @param {Box} to @param {number} clear @param {boolean} isDown @returns {Route} */
function curveBetween(from, to, clear, isDown) {
  // Each end is [along, across].
  const start = isDown
    ? [from.y + from.height, from.x + from.width / 2]
    : [from.x + from.width, from.y + from.height / 2];
  const end = isDown ? [to.y, to.x + to.width / 2] : [to.x, to.y + to.height / 2];
  const point = (/** @type {number} */ along, /** @type {number} */ across) =>
    isDown ? [across, along] : [along, across];
  const middle = clear + (end[0] - clear) * (isDown ? 0.5 : 0.4);
  const curve = [point(middle, start[1]), point(middle, end[1]), point(end[0], end[1])];
  return {
    d: `M${point(start[0], start[1])} L${point(clear, start[1])} C${curve.join(" ")}`,
    label: isDown ? [end[1], end[0] - 11] : [end[0] - 18, end[1] + 3.5],
    ring: point(end[0] - 3, end[1]),
  };
}

/** In a list, a branch drops from under its parent and turns to the child. @param {Box} from @param {Box} to @returns {Route} */
function elbowBetween(from, to) {
  const [x, y] = [from.x + 4, to.y + to.height / 2];
  return {
    d: `M${x},${from.y + from.height - 2} V${y - 6} Q${x},${y} ${x + 6},${y} H${to.x}`,
    label: [to.x - 18, y + 3.5],
    ring: [to.x - 3, y],
  };
}

/**
 * The branch into a node, as wide as its share of the rows. A ring marks where missing values go.
 * @param {import("./layout.js").Layout} layout @param {TreeNode[]} nodes @param {TreeNode} node
 * @param {string} kind
 */
export function branch({ boxes, direction, levelEnds }, nodes, node, kind) {
  const parent = nodes[node.parent];
  const [from, to] = [boxes.get(parent.index), boxes.get(node.index)];
  const group = svg("g", { class: `edge ${kind}` });
  if (!from || !to) return group;
  const { d, label, ring } =
    direction === "list"
      ? elbowBetween(from, to)
      : curveBetween(from, to, levelEnds[parent.depth], direction === "down");
  const width = 1.2 + ((direction === "list" ? 6 : 15) * node.n) / nodes[0].n;
  const isLeft = node.index === parent.left;
  group.append(
    svg("path", { d, pathLength: 1, "stroke-width": width }),
    svg("text", { x: label[0], y: label[1], "text-anchor": "middle" }, isLeft ? "yes" : "no"),
  );
  if (isLeft === parent.missingLeft) {
    group.append(svg("circle", { class: "missing", cx: ring[0], cy: ring[1], r: 2.6 }));
  }
  return group;
}
