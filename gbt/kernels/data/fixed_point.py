"""Turn g and h into integers, whose sums do not depend on the order of adding.

`gbt.core.sums` chooses the scales. It needs to know how large the values are, and the same pass
that converts them measures that too. Each task writes a *report* of eight integers:

    | largest |g|, largest h | Σ|g|, Σh at the rough scale | Σg, Σh as written | least h | unused |
      LARGEST                  ROUGH_SUM                     SUM                 LEAST_H
"""

import numpy as np

from gbt.kernels.records import G, H
from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Ints, UInt32s

LARGEST = 0
ROUGH_SUM = 2
SUM = 4
LEAST_H = 6
REPORT = 8  # A report fills a cache line, so that no two tasks write to the same one.
ROUGH, FINAL = range(2)  # the columns of `scales[G or H, :]`
MOST_REPEATS = 1024


@inline
def to_integer(value: float, weight: float, scale: float) -> int:
    """Return value × weight × scale, rounded towards zero.

    A small whole weight multiplies after the rounding, so that it equals repeating the row.
    """
    if weight <= MOST_REPEATS and weight == int(weight):
        return int(value * scale) * int(weight)
    return int(value * weight * scale)


@inline
def _quantise_rows(
    g: Floats,
    h: Floats,
    weights: Floats,
    rows: UInt32s,
    scales: Floats,
    stats: Ints,
    report: Ints,
    is_simple: bool,
) -> None:
    first_row = rows[0] if is_simple else 0
    n_lanes = 2 if is_simple else stats.shape[1]
    g_rough_scale = scales[G, ROUGH]
    h_rough_scale = scales[H, ROUGH]
    g_scale = scales[G, FINAL]
    h_scale = scales[H, FINAL]
    largest_g = largest_h = 0
    rough_sum_g = rough_sum_h = 0
    sum_g = sum_h = 0
    least_h = 2**62
    for k in range(len(rows)):
        row = u(first_row + k if is_simple else rows[k])
        row_g = g[row]
        row_h = h[row]
        if len(weights) and not is_simple:
            integer_g = to_integer(row_g, weights[row], g_scale)
            integer_h = to_integer(row_h, weights[row], h_scale)
            row_g = row_g * weights[row]
            row_h = row_h * weights[row]
        else:
            integer_g = int(row_g * g_scale)
            integer_h = int(row_h * h_scale)
        integer_h = max(integer_h, 1)  # Then a sum of h is 0 only if it has no row.
        stats.flat[row * u(n_lanes) + u(G)] = integer_g
        stats.flat[row * u(n_lanes) + u(H)] = integer_h

        sum_g += integer_g
        sum_h += integer_h
        least_h = min(least_h, integer_h)
        # Compared as bits, a NaN is larger than any number, so it cannot go unnoticed.
        largest_g = max(largest_g, float_bits(abs(row_g)))
        largest_h = max(largest_h, float_bits(abs(row_h)))
        rough_sum_g += int(abs(row_g) * g_rough_scale)
        rough_sum_h += int(abs(row_h) * h_rough_scale)
    report[LARGEST + G] = largest_g
    report[LARGEST + H] = largest_h
    # Rounding took less than 1 from each row, so these two are upper bounds.
    report[ROUGH_SUM + G] = rough_sum_g + len(rows)
    report[ROUGH_SUM + H] = rough_sum_h + len(rows)
    report[SUM + G] = sum_g
    report[SUM + H] = sum_h
    report[LEAST_H] = least_h


@loop
def _quantise_task(
    g: Floats, h: Floats, weights: Floats, rows: UInt32s, scales: Floats, stats: Ints, report: Ints
) -> None:
    """Compile the loop twice, by passing a constant.

    In the usual case the rows are consecutive and unweighted, and have two lanes. Once the compiler
    knows that, it can handle several rows with one instruction.
    """
    are_consecutive = len(rows) > 0 and rows[-1] - rows[0] < len(rows)
    if are_consecutive and not len(weights) and stats.shape[1] == 2:
        _quantise_rows(g, h, weights, rows, scales, stats, report, True)
    else:
        _quantise_rows(g, h, weights, rows, scales, stats, report, False)


@kernel
def quantise(
    g: Floats, h: Floats, weights: Floats, rows: UInt32s, scales: Floats, stats: Ints, reports: Ints
) -> None:
    """Write the weighted g and h of the ascending `rows` to `stats[row, G or H]`, as integers."""
    for task in prange(len(reports)):
        start, stop = share(len(rows), signed(task), len(reports))
        _quantise_task(g, h, weights, rows[start:stop], scales, stats, reports[task])


@kernel
def copy_rows(source: np.ndarray, target: np.ndarray) -> None:
    """Do `target[: len(source)] = source` on all threads."""
    for k in prange(len(source)):
        target[k] = source[k]


@kernel
def copy_to_lanes(pairs: Ints, side: int, rows: UInt32s, stats: Ints, first_lane: int) -> None:
    """Set `stats[row, first_lane + k] = pairs[k, row, side]`, for each of the `rows`."""
    for place in prange(len(rows)):
        row = rows[place]
        for k in range(len(pairs)):
            stats[row, u(first_lane + k)] = pairs[k, row, u(side)]
