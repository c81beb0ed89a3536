"""Exact path-dependent TreeSHAP (Lundberg, Erion and Lee, 2018), as an integral.

For one leaf, each distinct feature j on its path has zⱼ, the share of the cover that follows
the path at j's splits, and oⱼ, which is 1 if the row does. Shapley's weights are Beta
integrals, so the leaf gives feature i

    value · (oᵢ - zᵢ) · ∫₀¹ Πⱼ≠ᵢ (zⱼ + (oⱼ - zⱼ) t) dt.

The integrand is a polynomial, so Gauss-Legendre quadrature with half as many points is exact.
"""

from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import Array, fill, prange, share, signed
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.score.predict import TILE, Forest, goes_right, load_tile


@inline
def _trace_path(
    forest: Forest, parents: Array, shares: Array, followed: Array, leaf: int, root: int,
    size: int, features: Array, zeros: Array, ones: Array,
) -> int:  # fmt: skip
    """Climb from a leaf, merging the splits on each feature. Returns how many features."""
    count, node = 0, leaf
    while node != root:
        f, j = forest.slot_features[forest.slots[parents[node]] // TILE], 0
        while j < count and features[j] != f:
            j += 1
        if j == count:
            features[j], zeros[j], count = f, 1.0, count + 1
            fill(ones[j], 1)
        zeros[j] *= shares[node]
        own, taken = ones[j], followed[node - root]
        for i in range(size):
            own[i] &= taken[i]
        node = parents[node]
    return count


@loop
def _credit_leaf(
    features: Array, zeros: Array, ones: Array, points: Array, value: float,
    product: Array, out: Array,
) -> None:  # fmt: skip
    for q in range((len(features) + 1) // 2):
        t = points[q, 0]
        fill(product, value * points[q, 1])
        for j in range(len(features)):
            off, own = zeros[j] * (1 - t), ones[j]
            for i in range(len(product)):
                product[i] *= off + t if own[i] else off
        for j in range(len(features)):  # (o - z) over this feature's own factor
            on, off = (1 - zeros[j]) / (zeros[j] * (1 - t) + t), -1 / (1 - t)
            own, credit = ones[j], out[features[j]]
            for i in range(len(product)):
                credit[i] += product[i] * (on if own[i] else off)


@loop
def _explain(
    table: Table, forest: Forest, values: Array, parents: Array, shares: Array, rules: Array,
    low: int, high: int, tile: Array, followed: Array, features: Array, zeros: Array,
    ones: Array, product: Array, credit: Array, out: Array,
) -> None:  # fmt: skip
    for start in range(low, high, TILE):
        size = min(TILE, high - start)
        load_tile(table, forest, None, start, size, start - TILE if start > low else -1, tile)
        for tree in range(len(forest.depths)):
            root = forest.roots[tree]
            for node in range(root, forest.roots[tree + 1]):  # parents come before children
                left = forest.lefts[node] - root
                if forest.lefts[node] != node:
                    for i in range(size):
                        right = goes_right(forest, node, tile, i, True)
                        followed[left, i], followed[left + 1, i] = 1 - right, right
                    continue
                count = _trace_path(
                    forest, parents, shares, followed, node, root, size, features, zeros, ones
                )
                for j in range(values.shape[1]):
                    _credit_leaf(
                        features[:count], zeros, ones, rules[(count + 1) // 2], values[node, j],
                        product[:size], credit[forest.outputs[tree] + j],
                    )  # fmt: skip
        for output in range(len(credit)):
            for f in range(credit.shape[1]):
                for i in range(size):
                    out[start + i, output, f], credit[output, f, i] = credit[output, f, i], 0.0


@slow_kernel(2)
def tree_shap(
    table: Table, forest: Forest, values: Array, parents: Array, shares: Array, rules: Array,
    tiles: Array, followed: Array, features: Array, zeros: Array, ones: Array, product: Array,
    credit: Array, out: Array,
) -> None:  # fmt: skip
    """Fill `out[row, output, feature]`. `rules[n]` holds the n-point rule's points and weights."""
    for task in prange(len(tiles)):
        low, high = share(table.n_rows, signed(task), len(tiles))
        _explain(
            table, forest, values, parents, shares, rules, low, high, tiles[task], followed[task],
            features[task], zeros[task], ones[task], product[task], credit[task], out,
        )  # fmt: skip
