"""What one leaf gives each feature of its path, for a tile of rows at once.

Take one leaf and one row. Each distinct feature j on the path to the leaf has two numbers:

    oⱼ   the paper's "one fraction": 1 if the row follows the path at all of j's splits, or else 0
    zⱼ   its "zero fraction": how likely the path is followed there when j's value is not known

Shapley's weights are Beta integrals, so the leaf gives feature i, and the pair of i and k,

    value · (oᵢ - zᵢ) · ∫₀¹ Πⱼ≠ᵢ (zⱼ + (oⱼ - zⱼ) t) dt
    value · (oᵢ - zᵢ) (oₖ - zₖ) · ½ ∫₀¹ Πⱼ≠ᵢ,ₖ (zⱼ + (oⱼ - zⱼ) t) dt

A tile has up to 64 rows, so a *mask* of one int64 holds oⱼ for them all, with bit i for row i. In
each scratch array the last index is i too, so the loops over the rows become vector instructions.
"""

from typing import NamedTuple

from gbt.kernels.runtime.arrays import fill, kept, u
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.types import Floats, Ints

POINT, WEIGHT = range(2)  # the columns of a quadrature rule


class Path(NamedTuple):
    """The distinct features j on the way to one leaf."""

    features: Ints  # [j]
    cover_shares: Floats  # [j] the share of the training rows that follows the path at its splits
    masks: Ints  # [j] which rows of the tile do
    background_masks: Ints  # [j] and which rows of the background


@inline
def has_row(mask: int, i: int) -> bool:
    return (mask >> i) & 1 != 0


@loop
def credit_by_cover(
    path: Path,
    rule: Floats,
    value: float,
    products: Floats,
    ratios: Floats,
    contributions: Floats,
    pairs: Floats,
) -> None:
    """Add the integrals to `contributions[feature, i]`, and to any `pairs[feature, feature, i]`.

    Here z is a share of the cover. With d features the integrand is a polynomial of degree d - 1,
    so Gauss-Legendre quadrature with ⌈d / 2⌉ points is exact. At each point t it takes the product
    over all the features once, and then divides the credited features' own factors out of it. Such
    a factor is z(1 - t) + t if o is 1, and z(1 - t) if o is 0.
    """
    n_features = len(path.features)
    for point in range((n_features + 1) // 2):
        t = rule[point, POINT]
        fill(products, value * rule[point, WEIGHT])
        for j in range(n_features):
            factor_if_off = path.cover_shares[j] * (1 - t)
            mask = path.masks[j]
            for i in range(len(products)):
                products[i] *= factor_if_off + t if has_row(mask, i) else factor_if_off

        for j in range(n_features):
            # These are (o - z) over the feature's own factor. If o is 0, z cancels.
            z = path.cover_shares[j]
            ratio_if_on = (1 - z) / (z * (1 - t) + t)
            ratio_if_off = -1 / (1 - t)
            mask = path.masks[j]
            ratio = ratios[j]
            of_feature = contributions[path.features[j]]
            for i in range(len(products)):
                ratio[i] = ratio_if_on if has_row(mask, i) else ratio_if_off
                of_feature[i] += products[i] * ratio[i]

            for k in range(j if len(pairs) else 0):
                other_ratio = ratios[k]
                of_pair = pairs[path.features[j], path.features[k]]
                for i in range(len(products)):
                    of_pair[i] += 0.5 * products[i] * ratio[i] * other_ratio[i]


@inline
def _weigh_alike(alike: int, first: int, weights: Floats, start: int, totals: Floats) -> None:
    """`totals[i]` becomes the summed weight, for row i, of the background rows in a mask."""
    if not weights.size:
        count = 0
        while alike:
            alike &= alike - 1  # This clears the lowest bit.
            count += 1
        fill(totals, count)
        return
    fill(totals, 0.0)
    for b in range(first, len(weights)):
        if has_row(alike, b):
            of_background_row = weights[b, start:]
            for i in range(len(totals)):
                totals[i] += of_background_row[i]


@loop
def credit_by_background(
    path: Path,
    all_rows: int,
    all_background: int,
    weights: Floats,
    start: int,
    binomials: Floats,
    value: float,
    shares: Floats,
    losses: Floats,
    misses: Ints,
    needed: Ints,
    contributions: Floats,
) -> None:
    """Add the leaf's Shapley values against each background row to `contributions[feature, i]`.

    Here z is 0 or 1, as the background row leaves the path or follows it. A mixture of the two rows
    reaches the leaf only if it takes from the explained row the a features at which the background
    row leaves, and from the background row the c features at which the explained row leaves. The
    integral is then 1 / C(a + c, a). The a features gain it in equal parts, and the c lose it so.

    Background rows that leave at the same features are *alike*, and are done together.
    `weights[b, start + i]` weighs a pair of rows, unless it is empty. `binomials` holds 1 / C.
    """
    n_features = len(path.features)
    fill(losses, 0.0)
    fill(misses, 0)  # c, for each row
    for j in range(n_features):
        mask = path.masks[j]
        for i in range(len(misses)):
            misses[i] += 1 - has_row(mask, i)

    remaining = all_background
    b = -1
    while remaining:
        b += 1
        if not has_row(remaining, b):
            continue
        alike = remaining
        rows = all_rows  # those that follow the path wherever b leaves it
        n_needed = 0  # a
        for j in range(n_features):
            leaves = has_row(path.background_masks[j], b) - 1  # Every bit is set if it leaves.
            alike &= path.background_masks[j] ^ leaves
            rows &= path.masks[j] | ~leaves
            needed[n_needed] = path.features[j]
            n_needed -= leaves
            if not rows:  # The same goes for all the rows that are alike so far.
                break
        remaining &= ~alike
        if not rows:
            continue

        _weigh_alike(alike, b, weights, start, shares)
        integrals = binomials[n_needed]
        for i in range(len(shares)):
            shares[i] = kept(shares[i] * integrals[u(misses[i])], has_row(rows, i))
            losses[i] += shares[i]
        for k in range(n_needed):
            part = value / n_needed
            of_feature = contributions[needed[k]]
            for i in range(len(shares)):
                of_feature[i] += part * shares[i]

    for i in range(len(losses)):
        losses[i] *= value / max(misses[i], 1)
    for j in range(n_features):
        mask = path.masks[j]
        of_feature = contributions[path.features[j]]
        for i in range(len(losses)):
            of_feature[i] -= kept(losses[i], not has_row(mask, i))
