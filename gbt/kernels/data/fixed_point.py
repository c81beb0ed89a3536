"""Turn g and h into integers, whose sums do not depend on the order of adding.

`review_scales` chooses the scales. It needs to know how large the values are, and the same pass
that converts them measures that too. Each task writes a *report* of eight integers:

    | largest |g|, largest h | Σ|g|, Σh at the rough scale | Σg, Σh as written | least h | unused |
      LARGEST                  ROUGH_SUM                     SUM                 LEAST_H
"""

import numpy as np

from gbt.kernels.records import STATISTICS, G, H
from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.intrinsics import bits_float, float_bits
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Indices, Ints, UInt32s

LARGEST = 0
ROUGH_SUM = 2
SUM = 4
LEAST_H = 6
REPORT = 8  # A report fills a cache line, so that no two tasks write to the same one.
ROUGH, FINAL = range(2)  # the columns of `scales[G or H, :]`
MOST_REPEATS = 1024
INFINITY_BITS = 0x7FF << 52  # Read as an integer, every finite float >= 0 is below this.
LARGEST_EXPONENT = 900  # A scale within 2^±900 can be inverted and multiplied without overflow.
RIGHT, CHANGED, NOT_FINITE = range(3)  # the verdicts on the scales that were tried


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


@inline
def _scale_to_fit(size: float, n_bits: int) -> float:
    """The power of two that brings `size` to just below 2^n_bits."""
    exponent = n_bits - ((float_bits(abs(size)) >> 52) - 1022)
    exponent = max(-LARGEST_EXPONENT, min(LARGEST_EXPONENT, exponent))
    scale: float = bits_float((exponent + 1023) << 52)
    return scale


@kernel
def review_scales(reports: Ints, scales: Floats) -> tuple[int, int, int, int]:
    """Correct the scales from all the reports. Returns the verdict, Σg, Σh and the least h.

    The final scale follows from the sum of the absolute values, and that sum needs a scale too.
    So a rough scale is taken first, which brings the largest value just below 2³¹. The rough sum
    means nothing unless that scale was right already.
    """
    total = reports[0]
    for task in range(1, len(reports)):
        for lane in range(2):
            total[LARGEST + lane] = max(total[LARGEST + lane], reports[task, LARGEST + lane])
            total[ROUGH_SUM + lane] += reports[task, ROUGH_SUM + lane]
            total[SUM + lane] += reports[task, SUM + lane]
        total[LEAST_H] = min(total[LEAST_H], reports[task, LEAST_H])

    verdict = RIGHT
    for lane in range(2):
        if total[LARGEST + lane] >= INFINITY_BITS:
            verdict = NOT_FINITE
            break
        rough = _scale_to_fit(bits_float(total[LARGEST + lane]), 31)
        final = rough
        if rough == scales[lane, ROUGH]:
            final = _scale_to_fit(total[ROUGH_SUM + lane] / rough, 62)
        if rough != scales[lane, ROUGH] or final != scales[lane, FINAL]:
            verdict = CHANGED
        scales[lane, ROUGH] = rough
        scales[lane, FINAL] = final
    return verdict, total[SUM + G], total[SUM + H], total[LEAST_H]


@kernel
def sum_by_group(stats: Ints, groups: Indices, sums: Ints) -> None:
    """Add each row's g and h to `sums[G or H, its group]`."""
    for row in range(len(groups)):
        sums[G, u(groups[row])] += stats[row, G]
        sums[H, u(groups[row])] += stats[row, H]


@kernel
def fill_classes(y: Floats, rows: UInt32s, stats: Ints, totals: Ints, fills_g: bool) -> None:
    """Put each row's h into the lane of its class as well, and add it to that lane of `totals`.

    With `fills_g`, lane G becomes minus the lane of the second class.
    """
    for k in range(len(rows)):
        row = rows[k]
        lane = STATISTICS + int(y[row])
        stats[row, lane] = stats[row, H]
        totals[lane] += stats[row, H]
        if fills_g:
            stats[row, G] = -stats[row, STATISTICS + 1]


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
