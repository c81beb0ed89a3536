// A node's sums, worked out into a gain or into a leaf's value.

import { slopeText } from "./cards.js";
import { html, note, number, signClass, stepTable, tableHead, tableRow, whole } from "./dom.js";
import { leafScore, leafWeight } from "./gain.js";
import { nodesOf } from "./model.js";

/** A number that carries its exact value. @param {"td" | "b"} tag @param {string} name @param {number} value */
function figureOf(tag, name, value, kind = "") {
  const text = name.startsWith("n_") ? whole(value) : number(value, 5);
  return html(tag, { class: kind, "data-name": name, "data-value": value }, text);
}

/** @param {Child[]} parts @typedef {import("./dom.js").Child} Child */
function formula(...parts) {
  return html("p", { class: "formula" }, ...parts);
}

/** Equation 7 with a candidate's numbers. @param {Judged} found @param {TreeNode} node @param {Rules} rules */
export function splitWorking(found, node, rules) {
  const noise = 1e-7 * (Math.abs(found.left.G) + Math.abs(found.right.G));
  const total = Math.abs(node.G) <= noise ? { ...node, G: 0 } : node;
  const sides = {
    left: found.left,
    right: found.right,
    node: { ...total, weight: leafWeight(total, rules, node) },
  };
  /** @param {string} title @param {"n" | "G" | "H" | "weight"} key */
  function row(title, key) {
    const cells = Object.entries(sides).map(([side, sums]) => {
      const kind = key === "weight" ? signClass(sums[key]) : "";
      return figureOf("td", `${key}_${side}`, sums[key], kind);
    });
    return tableRow(title, ...cells);
  }
  const table = html(
    "table",
    { class: "sums" },
    tableHead("", "yes", "no", "node"),
    row("rows", "n"),
  );
  const gain = figureOf("b", "gain", found.gain, signClass(found.gain));
  if (!rules.newton) {
    table.append(row("H", "H"));
    const criterion = number(found.gain + rules.gamma, 5);
    return [
      table,
      formula(`gain = criterion − γ = ${criterion} − ${number(rules.gamma)} = `, gain),
    ];
  }
  const scores = Object.values(sides).map((sums) => leafScore(sums, rules, node));
  table.append(
    row("G = Σ g", "G"),
    row("H = Σ h", "H"),
    row("weight −G/(H+λ)", "weight"),
    tableRow("score G²/(H+λ)", ...scores.map((score) => figureOf("td", "score", score))),
  );
  const [left, right, parent] = scores.map((score) => number(score, 5));
  return [
    table,
    formula(`gain = ½ [${left} + ${right} − ${parent}] − ${number(rules.gamma)} = `, gain),
    limitsNote(node, rules),
  ];
}

/** @param {TreeNode} node @param {Rules} rules */
function limitsNote({ lower, upper }, { alpha }) {
  const limits = [];
  if (alpha) limits.push(`G is first moved towards 0 by α = ${number(alpha)}.`);
  if (lower > -Infinity) limits.push(`A weight here is at least ${number(lower)}.`);
  if (upper < Infinity) limits.push(`A weight here is at most ${number(upper)}.`);
  return limits.length ? note(limits.join(" ")) : "";
}

/** What multiplies a weight in boosting. DART scales a new tree by η / (k + η). @param {Round} round */
function stepOf({ rate, dropped }) {
  if (!dropped) return { factor: rate, name: "learning rate" };
  return { factor: rate / (dropped + rate), name: `η / (${dropped} dropped + η)` };
}

/** From a leaf's sums to the value that it adds. @param {Model} model @param {Round} round @param {TreeNode} node @param {Rules} rules */
function newtonLeaf(model, round, node, rules) {
  const weight = leafWeight(node, rules, node);
  const sums = `${number(-node.G, 5)} / (${number(node.H, 5)} + ${number(rules.lambda)})`;
  const isPlain = weight === -node.G / (node.H + rules.lambda);
  const parts = [
    formula(
      `weight = −G / (H + λ) = ${sums} ${isPlain ? "=" : "→"} `,
      figureOf("b", "weight", weight),
    ),
    limitsNote(node, rules),
  ];
  const [value] = node.values;
  const trained = leafWeight(node, round.tree.rules, node);
  if (model.kind !== "gradient") {
    const [root] = nodesOf(round.tree);
    const centre = root.values[0] - leafWeight(root, round.tree.rules, root);
    const isCentred =
      Math.abs(centre + trained - value) <= 2e-5 * (Math.abs(centre) + Math.abs(value));
    const shown = figureOf("b", "value", isCentred ? value + weight - trained : value);
    const how = isCentred
      ? "the median of y, from which g is measured, + weight"
      : "its refitted leaf";
    return [...parts, formula(`value = ${how} = `, shown)];
  }
  const { factor, name } = stepOf(round);
  const isNewtonStep = Math.abs(factor * trained - value) <= 2e-5 * Math.abs(value) + 1e-300;
  const used = isNewtonStep ? weight : value / factor;
  if (!isNewtonStep) {
    parts.push(
      note(`The leaves were fitted again after growing, to a weight of ${number(used, 5)}.`),
    );
  }
  const product = `${name} × weight = ${number(factor)} × ${number(used, 5)}`;
  const shown = used === trained ? value : factor * used;
  return [
    ...parts,
    formula(`value = ${product} = `, figureOf("b", "value", shown, signClass(shown))),
  ];
}

/** Each of a leaf's outputs. @param {Model} model @param {Round} round @param {TreeNode} node */
function outputTable(model, round, { values }) {
  const nameOf = (/** @type {number} */ k) => model.scores[round.output + k];
  const cell = (/** @type {number} */ value) => figureOf("td", "value", value);
  if (model.kind === "gradient") {
    const { factor, name } = stepOf(round);
    const rows = values.map((value, k) =>
      tableRow(nameOf(k), number(value / factor, 5), cell(value)),
    );
    const head = tableHead("", "weight", `value: × ${name}, ${number(factor)}`);
    return html("table", {}, head, ...rows);
  }
  const what = model.kind === "samme" ? "vote" : model.votes ? "share" : "value";
  const rows = values.map((value, k) => tableRow(nameOf(k), cell(value)));
  return html("table", {}, tableHead("", what), ...rows);
}

/** @param {Model} model @param {Round} round @param {TreeNode} node @param {Rules} rules */
export function leafWorking(model, round, node, rules) {
  /** @type {Child[]} */
  const parts = rules.newton
    ? newtonLeaf(model, round, node, rules)
    : [outputTable(model, round, node)];
  if (node.slopes.length) {
    const terms = node.slopes.map((term) => slopeText(model, term, 5));
    parts.push(stepTable(terms.map((text, k) => [k ? "" : "and its slopes", text])));
  }
  if (model.kind === "gradient") {
    const score = model.scores[round.output];
    const isClass = model.scores.length > 1 && model.title.startsWith("P(");
    const added = `It is added to ${isClass ? `the score of class ${score}` : score}.`;
    const shrunk = `Later rounds of DART scale this tree by ${number(round.weight)}.`;
    parts.push(node.values.length === 1 ? note(added) : "", round.weight === 1 ? "" : note(shrunk));
    if (round.calibration && node.values.length === 1) {
      const [shift, scale] = round.calibration[round.output];
      const scaled = scale === 1 ? "" : `multiplies the score by ${number(scale)} and `;
      parts.push(note(`To predict, the calibration then ${scaled}adds ${number(shift)}.`));
    }
  } else if (round.boost) {
    parts.push(note(`This tree's say in the model is α = ${number(round.weight, 5)}.`));
  }
  return parts;
}
