// Read a model's rounds and trees, and put its splits into words.

import { counted, whole } from "./dom.js";

/** What a step is called, and what it does, in each kind of model. */
export const WORDS = {
  gradient: {
    play: "Boost",
    step: "round",
    title: "Round by round",
    lead: "Each round adds a tree that corrects the rounds before it.",
  },
  samme: {
    play: "Boost",
    step: "round",
    title: "Round by round",
    lead: "Each round adds a tree's vote, and raises the weights of the rows that it gets wrong.",
  },
  r2: {
    play: "Boost",
    step: "round",
    title: "Round by round",
    lead: "Each round draws rows by their weights for a new tree. The model takes a weighted median.",
  },
  forest: {
    play: "Add trees",
    step: "tree",
    title: "Tree by tree",
    lead: "Each tree grows apart from the others, and the forest takes their mean.",
  },
  tree: { play: "", step: "tree", title: "The fit", lead: "One tree makes the whole prediction." },
};

/** A model's last round on the page, up to the chosen one. @param {Page} page @param {Model} model @param {State} state */
export function roundOf(page, model, state) {
  return model.rounds.findLast(({ index }) => index <= page.rounds[state.place]) ?? model.rounds[0];
}

/** What a split does, for a private page to fold it into its node. */
const WITHHELD = {
  few: "sets fewer than 5 rows apart",
  near: "is fewer than 5 rows from another split",
};

/** @type {WeakMap<Tree, TreeNode[]>} */
const NODES = new WeakMap();

/** A tree's columns as a record for each node. @param {Tree} tree */
export function nodesOf(tree) {
  const known = NODES.get(tree);
  if (known) return known;
  const outputs = tree.values.length / tree.left.length;
  /** @type {TreeNode[]} */
  const nodes = tree.left.map((left, index) => ({
    index,
    number: tree.numbers[index],
    withheld: WITHHELD[tree.folded[index]] ?? "",
    left,
    parent: -1,
    depth: 0,
    leaves: tree.cut[index]?.leaves ?? 1,
    feature: tree.feature[index],
    test: tree.test[index],
    missingLeft: Boolean(tree.missingLeft[index]),
    n: tree.n[index],
    G: tree.G?.[index] ?? 0,
    H: tree.H[index],
    gain: tree.gain[index],
    lower: tree.bounds?.[2 * index] ?? -Infinity,
    upper: tree.bounds?.[2 * index + 1] ?? Infinity,
    values: tree.values.slice(outputs * index, outputs * (index + 1)),
    slopes: tree.slopes?.[index] ?? [],
    leftSums: tree.cut[index] ?? null,
  }));
  const splits = nodes.filter(({ left }) => left >= 0);
  for (const node of splits) {
    node.leftSums = nodes[node.left];
    for (const child of [nodes[node.left], nodes[node.left + 1]]) {
      child.parent = node.index;
      child.depth = node.depth + 1;
    }
  }
  for (const node of splits.reverse()) {
    node.leaves = nodes[node.left].leaves + nodes[node.left + 1].leaves;
  }
  NODES.set(tree, nodes);
  return nodes;
}

/** The nodes from the root down to this one. @param {TreeNode[]} nodes @param {number} index */
export function pathTo(nodes, index) {
  const path = [];
  for (let at = index; at >= 0; at = nodes[at].parent) path.push(nodes[at]);
  return path.reverse();
}

/** @param {Model} model @param {number} feature @param {CategorySet} set */
function membersOf(model, feature, { named, unnamed }) {
  const bytes = atob(named);
  const isMember = (/** @type {number} */ k) => (bytes.charCodeAt(k >> 3) >> (k & 7)) & 1;
  return { names: model.categories[feature].names.filter((_, k) => isMember(k)), unnamed };
}

/** The categories on either side of a split. @param {Model} model @param {number} feature @param {CategorySplit} split */
export function sidesOf(model, feature, { left, right }) {
  return { left: membersOf(model, feature, left), right: membersOf(model, feature, right) };
}

/** A class whose label is a number must not read as an amount. @param {string} label */
export function classText(label) {
  return Number.isNaN(Number(label)) ? label : `class ${label}`;
}

/** A value as the user holds it: a model reads True and False as 1 and 0. @param {Model} model @param {number} feature @param {string} text */
export function valueText({ kinds }, feature, text) {
  return kinds[feature] === "boolean" ? (["False", "True"][Number(text)] ?? text) : text;
}

/** A set with as many whole names as fit in so many letters, and at least one. @param {{names: string[], unnamed: number}} side */
export function setText({ names, unnamed }, letters = Infinity) {
  let used = 0;
  const fitting = names.filter((name, k) => (used += name.length + 2) <= letters || !k);
  const parts = fitting.length === names.length - 1 && used <= letters + 10 ? [...names] : fitting;
  if (parts.length < names.length)
    parts.push(`and ${whole(names.length - parts.length + unnamed)} more`);
  else if (unnamed) parts.push(counted(unnamed, "rare category", "rare categories"));
  return `{${parts.join(", ")}}`;
}

/** What follows the feature's name in a split's test. @param {Model} model @param {TreeNode} node */
export function ruleOf(model, { test, feature }, letters = 50) {
  const hasThreshold = typeof test === "string" && test.startsWith("≤");
  if (hasThreshold && model.kinds[feature] === "boolean") return "is False";
  if (test === null || typeof test === "string") return test?.replace("≤ -", "≤ −") ?? "";
  return `∈\u00a0${setText(sidesOf(model, feature, test).left, letters)}`;
}

/** @param {Model} model @param {TreeNode} node */
export function testOf(model, node) {
  return `${model.features[node.feature]} ${ruleOf(model, node)}`;
}
