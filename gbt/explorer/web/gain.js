// The page's only arithmetic. It follows gbt/kernels/search/gain.py, and a test holds it to that.

/** Equation 5, with α and the node's bounds. @param {Sums} sums @param {Rules} rules @param {TreeNode} node */
export function leafWeight({ G, H }, { alpha, lambda }, node) {
  const shrunk = G - Math.max(-alpha, Math.min(alpha, G));
  return Math.max(
    node.lower ?? -Infinity,
    Math.min(node.upper ?? Infinity, -shrunk / (H + lambda)),
  );
}

/** Twice what a leaf's best weight saves: G² / (H + λ), where nothing bounds it. */
export function leafScore(
  /** @type {Sums} */ sums,
  /** @type {Rules} */ rules,
  /** @type {TreeNode} */ node,
) {
  const w = leafWeight(sums, rules, node);
  return -2 * (sums.G * w + 0.5 * (sums.H + rules.lambda) * w * w + rules.alpha * Math.abs(w));
}

/**
 * Equation 7, for the split of a node whose left side has these sums.
 * @param {Sums} sums @param {TreeNode} node @param {Rules} rules @returns {Judged}
 */
export function judgeSums(sums, node, rules) {
  const rest = { G: node.G - sums.G, H: node.H - sums.H, n: node.n - sums.n };
  const [left, right] = [sums, rest].map(({ G, H, n }) => ({
    G,
    H,
    n,
    weight: leafWeight({ G, H, n }, rules, node),
  }));
  const scores =
    leafScore(left, rules, node) + leafScore(right, rules, node) - leafScore(node, rules, node);
  return { left, right, gain: scores / 2 - rules.gamma, barred: "" };
}

const BARS = ["interaction constraint", "column not drawn", "too few rows", "too little hessian"];

/**
 * Every candidate of a curve, under the visitor's λ and γ. Any other criterion than Newton's
 * keeps the engine's gain.
 * @param {Curve} curve @param {number} feature @param {TreeNode} node @param {Rules} trained
 * @param {Penalties} penalties
 */
export function judgeCurve(curve, feature, node, trained, penalties) {
  const rules = { ...trained, ...penalties };
  return curve.why.map((why, k) => {
    const found = judgeSums({ G: curve.G[k], H: curve.H[k], n: curve.n[k] }, node, rules);
    const against = curve.gain
      ? why === "monotone constraint"
      : (rules.monotone[feature] ?? 0) * (found.right.weight - found.left.weight) < 0;
    if (curve.gain) found.gain = (curve.gain[k] ?? -Infinity) + trained.gamma - rules.gamma;
    found.barred = BARS.includes(why) ? why : against ? "monotone constraint" : "";
    return found;
  });
}

/** The place of the best candidate that is allowed, or else of the best. @param {Judged[]} judged */
export function bestOf(judged) {
  const better = (/** @type {Judged} */ a, /** @type {Judged} */ b) =>
    !a.barred === !b.barred ? a.gain > b.gain : !a.barred;
  return judged.reduce((best, found, k) => (better(found, judged[best]) ? k : best), 0);
}
