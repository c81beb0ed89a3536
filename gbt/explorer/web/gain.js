// The page's only arithmetic. It follows gbt/kernels/search/gain.py, and a test holds it to that.

const ROUNDING = 1e-7; // The file's sums have eight digits, so a smaller share of a score is noise.

/** Equation 5, with α and the node's bounds. @param {Sums} sums @param {Rules} rules @param {TreeNode} node */
export function leafWeight({ G, H }, { alpha, lambda }, node) {
  const shrunk = G - Math.max(-alpha, Math.min(alpha, G));
  return Math.max(node.lower, Math.min(node.upper, -shrunk / (H + lambda)));
}

/**
 * Twice what a leaf's best weight saves: G² / (H + λ), where nothing bounds it.
 * @param {Sums} sums @param {Rules} rules @param {TreeNode} node
 */
export function leafScore(sums, rules, node) {
  const w = leafWeight(sums, rules, node);
  return -2 * (sums.G * w + 0.5 * (sums.H + rules.lambda) * w * w + rules.alpha * Math.abs(w));
}

/**
 * Equation 7, for the split of a node whose left side has these sums. Any other criterion than
 * Newton's keeps the engine's gain, and only γ moves it.
 * @param {Sums} sums @param {number} engineGain @param {TreeNode} node @param {Rules} trained
 * @param {Penalties} penalties @returns {Judged}
 */
export function judgeSplit(sums, engineGain, node, trained, penalties) {
  const rules = { ...trained, ...penalties };
  const rest = { G: node.G - sums.G, H: node.H - sums.H, n: node.n - sums.n };
  const [left, right] = [sums, rest].map((side) => {
    return { G: side.G, H: side.H, n: side.n, weight: leafWeight(side, rules, node) };
  });
  const children = leafScore(left, rules, node) + leafScore(right, rules, node);
  const saved = children - leafScore(node, rules, node);
  const newtonGain = Math.abs(saved) > ROUNDING * children ? saved / 2 : 0;
  const beforeGamma = trained.newton ? newtonGain : engineGain + trained.gamma;
  return { left, right, gain: beforeGamma - rules.gamma, barred: "" };
}

/** @param {Judged} found @param {number} feature @param {Rules} rules */
export function breaksMonotone(found, feature, rules) {
  return (rules.monotone[feature] ?? 0) * (found.right.weight - found.left.weight) < 0;
}

const BARS = ["interaction constraint", "column not drawn", "too few rows", "too little hessian"];

/**
 * Every candidate of a curve, under the visitor's λ and γ.
 * @param {Curve} curve @param {string[]} reasons why each lost @param {number} feature
 * @param {TreeNode} node @param {Rules} trained @param {Penalties} penalties
 */
export function judgeCurve(curve, reasons, feature, node, trained, penalties) {
  return reasons.map((reason, k) => {
    const sums = { G: curve.G?.[k] ?? 0, H: curve.H[k], n: curve.n[k] };
    const found = judgeSplit(sums, curve.gain?.[k] ?? -Infinity, node, trained, penalties);
    const isAgainst = trained.newton
      ? breaksMonotone(found, feature, trained)
      : reason === "monotone constraint";
    if (isAgainst) found.barred = "monotone constraint";
    if (BARS.includes(reason)) found.barred = reason;
    return found;
  });
}

/** The place of the best candidate that is allowed, or else of the best. @param {Judged[]} judged */
export function bestOf(judged) {
  const isBetter = (/** @type {Judged} */ a, /** @type {Judged} */ b) =>
    !a.barred === !b.barred ? a.gain > b.gain : !a.barred;
  return judged.reduce((best, found, k) => (isBetter(found, judged[best]) ? k : best), 0);
}
