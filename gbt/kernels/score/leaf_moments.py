"""The sums from which each leaf's linear model is solved.

Rows are added in a fixed number of chunks, so the sums are the same on any number of threads.
"""

import numpy as np

from gbt.kernels.runtime.arrays import Array, kept, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import kernel, loop


@loop
def _add_rows(
    chunk: int, x: Array, leaf: Array, terms: Array, centres: Array, g: Array, h: Array,
    products: bool, gaps: Array, sums: Array,
) -> None:  # fmt: skip
    size, gap = terms.shape[1], gaps[chunk]
    start, stop = share(len(leaf), chunk, len(sums))
    for row in range(start, stop):
        node, weight, pull = u(leaf[row]), h[row], g[row]
        total = sums[chunk, node]
        for j in range(size if weight else 0):
            column = terms[node, j]
            value = x[u(max(column, 0)), u(row)] - centres[node, j]
            present = (column >= 0) & (abs(value) < np.inf)
            gap[j] = value = kept(value, present)
            if products:
                total[j, u(size)] += pull * value
                for k in range(j + 1):
                    total[j, k] += weight * value * gap[k]
            else:
                total[j, 0] += weight * value
                total[j, u(size)] += kept(weight, present)


@kernel
def leaf_moments(
    x: Array, leaf: Array, terms: Array, centres: Array, g: Array, h: Array,
    products: bool, gaps: Array, sums: Array,
) -> None:  # fmt: skip
    """With d = x - centre, or 0 where x is missing, fill `sums[chunk, node, term]`.

    With `products` that is Σ h·d·dᵀ up to the diagonal and then Σ g·d; otherwise Σ h·d, and last
    the Σ h of the rows that have x.
    """
    shared = pack(x, leaf, terms, centres, g, h, products, gaps, sums)
    for chunk in prange(len(sums)):
        _add_rows(signed(chunk), *unpack(shared))
