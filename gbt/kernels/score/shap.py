"""Exact path-dependent TreeSHAP (Lundberg, Erion and Lee, 2018), as an integral.

Take one leaf and one row. Each distinct feature j on the path to the leaf has two numbers:

    zⱼ   the paper's "zero fraction": the share of the cover that follows the path at j's splits
    oⱼ   its "one fraction": 1 if the row follows the path at all of j's splits, and otherwise 0

Shapley's weights are Beta integrals, so the leaf gives feature i

    value · (oᵢ - zᵢ) · ∫₀¹ Πⱼ≠ᵢ (zⱼ + (oⱼ - zⱼ) t) dt.

With d features the integrand is a polynomial of degree d - 1, so Gauss-Legendre quadrature with
⌈d / 2⌉ points is exact. The paper's algorithm recurses for each row. This form has only products,
in which the rows differ by their oⱼ alone, so it is worked out for a tile of rows at once, by
vector instructions. In each scratch array, the last index i is the row of the tile.
"""

from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import fill, prange, share, signed
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.score.forest import TILE, Forest
from gbt.kernels.score.tiles import load_tile
from gbt.kernels.score.walk import goes_right
from gbt.kernels.types import Bytes, Floats, Ints

POINT, WEIGHT = range(2)  # the columns of a quadrature rule


@inline
def _trace_path(
    forest: Forest,
    parents: Ints,
    cover_shares: Floats,
    takes_branch: Bytes,
    leaf: int,
    root: int,
    n_rows: int,
    path_features: Ints,
    zero_fractions: Floats,
    one_fractions: Bytes,
) -> int:
    """Climb from a leaf to the root, and find z and o for each feature. Count the features."""
    n_features = 0
    node = leaf
    while node != root:
        f = forest.slot_features[forest.slot_starts[parents[node]] // TILE]
        j = 0
        while j < n_features and path_features[j] != f:
            j += 1
        if j == n_features:  # The feature is new to the path.
            path_features[j] = f
            zero_fractions[j] = 1.0
            fill(one_fractions[j], 1)
            n_features += 1
        zero_fractions[j] *= cover_shares[node]
        follows = one_fractions[j]
        takes = takes_branch[node - root]
        for i in range(n_rows):
            follows[i] &= takes[i]
        node = parents[node]
    return n_features


@loop
def _credit_leaf(
    path_features: Ints,
    zero_fractions: Floats,
    one_fractions: Bytes,
    rule: Floats,
    value: float,
    products: Floats,
    contributions: Floats,
) -> None:
    """Add one leaf's integrals to `contributions[feature, i]`.

    At each point t it takes the product over all the features once, and then divides each
    feature's own factor out of it. That factor is z(1 - t) + t if o is 1, and z(1 - t) if o is 0.
    """
    for point in range((len(path_features) + 1) // 2):
        t = rule[point, POINT]
        fill(products, value * rule[point, WEIGHT])
        for j in range(len(path_features)):
            factor_if_off = zero_fractions[j] * (1 - t)
            follows = one_fractions[j]
            for i in range(len(products)):
                products[i] *= factor_if_off + t if follows[i] else factor_if_off
        for j in range(len(path_features)):
            # These are (o - z) over the feature's own factor. If o is 0, z cancels.
            z = zero_fractions[j]
            ratio_if_on = (1 - z) / (z * (1 - t) + t)
            ratio_if_off = -1 / (1 - t)
            follows = one_fractions[j]
            of_feature = contributions[path_features[j]]
            for i in range(len(products)):
                of_feature[i] += products[i] * (ratio_if_on if follows[i] else ratio_if_off)


@loop
def _explain_rows(
    table: Table,
    forest: Forest,
    values: Floats,
    parents: Ints,
    cover_shares: Floats,
    rules: Floats,
    first_row: int,
    end_row: int,
    tile: Ints,
    takes_branch: Bytes,
    path_features: Ints,
    zero_fractions: Floats,
    one_fractions: Bytes,
    products: Floats,
    tile_contributions: Floats,
    contributions: Floats,
) -> None:
    for start in range(first_row, end_row, TILE):
        n_rows = min(TILE, end_row - start)
        load_tile(table, forest, None, start, n_rows, start == first_row, tile)
        for tree in range(len(forest.depths)):
            root = forest.roots[tree]
            # A parent comes before its children, so a leaf finds its whole path in `takes_branch`.
            for node in range(root, forest.roots[tree + 1]):
                if forest.lefts[node] != node:
                    left = forest.lefts[node] - root
                    for i in range(n_rows):
                        is_right = goes_right(forest, node, tile, i, True)
                        takes_branch[left, i] = 1 - is_right
                        takes_branch[left + 1, i] = is_right
                    continue
                n_features = _trace_path(
                    forest,
                    parents,
                    cover_shares,
                    takes_branch,
                    node,
                    root,
                    n_rows,
                    path_features,
                    zero_fractions,
                    one_fractions,
                )
                for j in range(values.shape[1]):
                    _credit_leaf(
                        path_features[:n_features],
                        zero_fractions,
                        one_fractions,
                        rules[(n_features + 1) // 2],
                        values[node, j],
                        products[:n_rows],
                        tile_contributions[forest.outputs[tree] + j],
                    )
        for output in range(len(tile_contributions)):
            for f in range(tile_contributions.shape[1]):
                for i in range(n_rows):
                    contributions[start + i, output, f] = tile_contributions[output, f, i]
                    tile_contributions[output, f, i] = 0.0


@slow_kernel(2)
def tree_shap(
    table: Table,
    forest: Forest,
    values: Floats,  # [node, score] with the trees' weights multiplied in
    parents: Ints,  # [node]
    cover_shares: Floats,  # [node] its share of its parent's cover
    rules: Floats,  # [n, point, POINT or WEIGHT] the quadrature rule of n points on [0, 1]
    tiles: Ints,  # [task, :] This and the next six are scratch space.
    takes_branch: Bytes,  # [task, node of a tree, i] 1 if its parent would send row i to it
    path_features: Ints,  # [task, j]
    zero_fractions: Floats,  # [task, j]
    one_fractions: Bytes,  # [task, j, i]
    products: Floats,  # [task, i]
    tile_contributions: Floats,  # [task, output, feature, i] all 0
    contributions: Floats,
) -> None:
    """Fill `contributions[row, output, feature]` with the SHAP values of the forest."""
    for task in prange(len(tiles)):
        first_row, end_row = share(table.n_rows, signed(task), len(tiles))
        _explain_rows(
            table,
            forest,
            values,
            parents,
            cover_shares,
            rules,
            first_row,
            end_row,
            tiles[task],
            takes_branch[task],
            path_features[task],
            zero_fractions[task],
            one_fractions[task],
            products[task],
            tile_contributions[task],
            contributions,
        )
