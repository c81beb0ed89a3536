"""The sums from which each leaf's linear model is solved, in two passes over the rows.

A leaf has n terms, and a row's *deviation* in term j is dⱼ = xⱼ - centreⱼ, or 0 if xⱼ is missing.
Each pass fills a matrix of n by n + 1 for each leaf. With three terms:

    the first pass, for the centres          the second, for the normal equations
    Σ h d₀   .   .   Σ h where x₀ is there   Σ h d₀d₀   .          .          Σ g d₀
    Σ h d₁   .   .   Σ h where x₁ is there   Σ h d₁d₀   Σ h d₁d₁   .          Σ g d₁
    Σ h d₂   .   .   Σ h where x₂ is there   Σ h d₂d₀   Σ h d₂d₁   Σ h d₂d₂   Σ g d₂

These are sums of floats. So the rows are added in a fixed number of chunks, which keeps the bits
the same on any number of threads.
"""

import numpy as np

from gbt.kernels.runtime.arrays import kept, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.types import Floats, Ints


@loop
def _add_chunk(
    chunk: int,
    x: Floats,
    leaf_of_row: Ints,
    terms: Ints,
    centres: Floats,
    g: Floats,
    h: Floats,
    is_second_pass: bool,
    scratch: Floats,
    sums: Floats,
) -> None:
    n_terms = terms.shape[1]
    deviations = scratch[chunk]
    start, stop = share(len(leaf_of_row), chunk, len(sums))
    for row in range(start, stop):
        row_g = g[row]
        row_h = h[row]
        if row_h == 0:  # The row was not drawn.
            continue
        leaf = u(leaf_of_row[row])
        matrix = sums[chunk, leaf]
        for j in range(n_terms):
            column = terms[leaf, j]
            difference = x[u(max(column, 0)), u(row)] - centres[leaf, j]
            is_present = (column >= 0) & (abs(difference) < np.inf)
            deviation = kept(difference, is_present)
            deviations[j] = deviation
            if is_second_pass:
                matrix[j, u(n_terms)] += row_g * deviation
                for k in range(j + 1):
                    matrix[j, k] += row_h * deviation * deviations[k]
            else:
                matrix[j, 0] += row_h * deviation
                matrix[j, u(n_terms)] += kept(row_h, is_present)


@kernel
def leaf_moments(
    x: Floats,  # [column, row]
    leaf_of_row: Ints,
    terms: Ints,  # [node, term] the column of x, or -1 where a leaf has fewer terms
    centres: Floats,  # [node, term]
    g: Floats,
    h: Floats,
    is_second_pass: bool,
    scratch: Floats,  # [chunk, term]
    sums: Floats,
) -> None:
    """Add each row to its leaf's matrix, `sums[chunk, node]`."""
    arguments = pack(x, leaf_of_row, terms, centres, g, h, is_second_pass, scratch, sums)
    for chunk in prange(len(sums)):
        _add_chunk(signed(chunk), *unpack(arguments))
