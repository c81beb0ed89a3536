"""The sums from which each leaf's linear model is solved, in two passes over the rows.

A leaf has n terms, and a row's *deviation* in term j is dⱼ = xⱼ - centreⱼ, or 0 if xⱼ is missing.
Each pass fills a matrix of n + 1 by n for each leaf. With three terms:

    the first pass, for the centres             the second, for the normal equations
    Σ h d₀       Σ h d₁       Σ h d₂            Σ h d₀d₀   .          .
    .            .            .                 Σ h d₁d₀   Σ h d₁d₁   .
    .            .            .                 Σ h d₂d₀   Σ h d₂d₁   Σ h d₂d₂
    Σ h, over the rows where xⱼ is there        Σ g d₀     Σ g d₁     Σ g d₂

The terms are padded to whole *blocks* of four, which one vector instruction adds. These are sums of
floats. So the rows are added in a fixed number of chunks, which keeps the bits the same on any
number of threads.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.runtime.arrays import kept, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import add_four, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Ints

BLOCK = 4


class LeafRows(NamedTuple):
    x: Floats  # [column, row]
    terms: Ints  # [node, term] the column of x, or -1 where a leaf has fewer terms
    leaves: Ints  # [row]
    g: Floats  # [row]
    h: Floats
    weights: Floats


@inline
def _read(rows: LeafRows, centres: Floats, row: int, place: int) -> tuple[float, float]:
    """A row's deviation in the term `terms.flat[place]`, and 1 if its x is there or else 0."""
    column = rows.terms.flat[u(place)]
    difference = rows.x[u(max(column, 0)), u(row)] - centres.flat[u(place)]
    is_present = (column >= 0) & (abs(difference) < np.inf)
    return kept(difference, is_present), kept(1.0, is_present)


@inline
def _add_rows(
    start: int,
    stop: int,
    rows: LeafRows,
    centres: Floats,
    deviations: Floats,
    sums: Floats,
    n_terms: int,
    is_second_pass: bool,
) -> None:
    for row in range(start, stop):
        g = rows.g[u(row)] * rows.weights[u(row)]
        h = rows.h[u(row)] * rows.weights[u(row)]
        if h == 0:  # The row was not drawn.
            continue
        leaf = rows.leaves[u(row)]
        first_line = leaf * (n_terms + 1) * n_terms  # of its matrix, in `sums.flat`
        last_line = first_line + n_terms * n_terms

        # The last block comes first, since a block is multiplied by all the terms from it on.
        for block in range(n_terms - BLOCK, -1, -BLOCK):
            place = leaf * n_terms + block
            d0, has0 = _read(rows, centres, row, place)
            d1, has1 = _read(rows, centres, row, place + 1)
            d2, has2 = _read(rows, centres, row, place + 2)
            d3, has3 = _read(rows, centres, row, place + 3)
            four = d0, d1, d2, d3
            if not is_second_pass:
                add_four(sums, first_line + block, h, four)
                add_four(sums, last_line + block, h, (has0, has1, has2, has3))
                continue
            for k in range(BLOCK):
                deviations[u(block + k)] = four[k]
            for j in range(block, n_terms):
                add_four(sums, first_line + j * n_terms + block, h * deviations[u(j)], four)
            add_four(sums, last_line + block, g, four)


@loop
def _add_chunk(
    chunk: int, rows: LeafRows, centres: Floats, is_second_pass: bool, scratch: Floats, sums: Floats
) -> None:
    start, stop = share(len(rows.leaves), chunk, len(sums))
    n_terms = rows.terms.shape[1]
    deviations = scratch[chunk]
    if n_terms == BLOCK:  # With a constant, no loop over the terms is left.
        _add_rows(start, stop, rows, centres, deviations, sums[chunk], BLOCK, is_second_pass)
    else:
        _add_rows(start, stop, rows, centres, deviations, sums[chunk], n_terms, is_second_pass)


@kernel
def leaf_moments(
    rows: LeafRows, centres: Floats, is_second_pass: bool, scratch: Floats, sums: Floats
) -> None:
    """Add each row to its leaf's matrix, `sums[chunk, node]`. `scratch` is [chunk, term]."""
    arguments = pack(rows, centres, is_second_pass, scratch, sums)
    for chunk in prange(len(sums)):
        _add_chunk(signed(chunk), *unpack(arguments))
