"""The three passes of quantised training (Shi and others, 2022).

`find_peaks` finds the largest |g| and h, from which the size of a step follows. `round_at_random`
rounds each row to a few such steps, and the tree is grown on those. `sum_leaves` then adds up the
true g and h of each leaf, for its value.
"""

from gbt.kernels.random import mix
from gbt.kernels.records import G, H
from gbt.kernels.runtime.arrays import bisect, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Ints, UInt32s

LOW_HALF = 2**32 - 1


@inline
def _weighted(g: Floats, h: Floats, weights: Floats, row: int) -> tuple[float, float]:
    weight = weights[u(row)] if len(weights) else 1.0
    return g[u(row)] * weight, h[u(row)] * weight


@loop
def _find_peaks_task(
    task: int, g: Floats, h: Floats, weights: Floats, rows: UInt32s, peaks: Ints
) -> None:
    start, stop = share(len(rows), task, len(peaks))
    largest_g = largest_h = 0
    for k in range(start, stop):
        row = k if len(rows) == len(g) else rows[u(k)]
        row_g, row_h = _weighted(g, h, weights, row)
        largest_g = max(largest_g, float_bits(abs(row_g)))
        largest_h = max(largest_h, float_bits(abs(row_h)))
    peaks[task, G] = largest_g
    peaks[task, H] = largest_h


@kernel
def find_peaks(g: Floats, h: Floats, weights: Floats, rows: UInt32s, peaks: Ints) -> None:
    """Write the bits of the largest weighted |g| and h to `peaks[task, G or H]`.

    Compared as bits, a NaN is larger than any number, so it cannot go unnoticed.
    """
    arguments = pack(g, h, weights, rows, peaks)
    for task in prange(len(peaks)):
        _find_peaks_task(signed(task), *unpack(arguments))


@inline
def _round_rows(
    task: int,
    g: Floats,
    h: Floats,
    weights: Floats,
    rows: UInt32s,
    g_scale: float,
    h_scale: float,
    key: int,
    first_row: int,
    stats: Ints,
    totals: Ints,
    is_simple: bool,
) -> None:
    start, stop = share(len(rows), task, len(totals))
    n_lanes = 2 if is_simple else stats.shape[1]
    weights = weights[: 0 if is_simple else len(weights)]  # This lets the compiler drop them.
    sum_g = sum_h = 0
    for k in range(start, stop):
        row = k if is_simple else signed(rows[u(k)])
        row_g, row_h = _weighted(g, h, weights, row)
        # If r is uniform in [0, 1), then ⌊x + r⌋ has the mean x. Here x and r are both counted in
        # units of 2⁻³², so r is half of a 64-bit draw, and the shift takes the floor.
        draw = mix(key, first_row + row)
        rounded_g = (int(row_g * g_scale) + (draw & LOW_HALF)) >> 32
        rounded_h = (int(row_h * h_scale) + ((draw >> 32) & LOW_HALF)) >> 32
        rounded_h = max(1, rounded_h)  # Then a sum of h is 0 only if it has no row.
        stats.flat[u(row * n_lanes + G)] = rounded_g
        stats.flat[u(row * n_lanes + H)] = rounded_h
        sum_g += rounded_g
        sum_h += rounded_h
    totals[task, G] = sum_g
    totals[task, H] = sum_h


@loop
def _round_task(
    task: int,
    g: Floats,
    h: Floats,
    weights: Floats,
    rows: UInt32s,
    g_scale: float,
    h_scale: float,
    key: int,
    first_row: int,
    stats: Ints,
    totals: Ints,
) -> None:
    """Compile the loop twice, by passing a constant.

    In the usual case all the rows take part, unweighted and with two lanes. Once the compiler
    knows that, it can handle several rows with one instruction.
    """
    if len(rows) == len(g) and not len(weights) and stats.shape[1] == 2:
        _round_rows(
            task, g, h, weights, rows, g_scale, h_scale, key, first_row, stats, totals, True
        )
    else:
        _round_rows(
            task, g, h, weights, rows, g_scale, h_scale, key, first_row, stats, totals, False
        )


@kernel
def round_at_random(
    g: Floats,
    h: Floats,
    weights: Floats,
    rows: UInt32s,
    g_scale: float,
    h_scale: float,
    key: int,
    first_row: int,
    stats: Ints,
    totals: Ints,
) -> None:
    """Round the weighted g and h of `rows` to whole steps, up or down at random, without bias.

    It fills `stats[row, G or H]` and `totals[task, G or H]`. A scale is 2³² over the step.
    """
    arguments = pack(g, h, weights, rows, g_scale, h_scale, key, first_row, stats, totals)
    for task in prange(len(totals)):
        _round_task(signed(task), *unpack(arguments))


@loop
def _sum_block(
    block: int,
    g: Floats,
    h: Floats,
    weights: Floats,
    g_scale: float,
    h_scale: float,
    spans: Ints,
    order: UInt32s,
    sums: Ints,
) -> None:
    start_row, stop_row = share(len(g), block, len(sums))
    for leaf in range(len(spans)):
        k = bisect(order, spans[leaf, 0], spans[leaf, 1], start_row)
        sum_g = sum_h = 0
        while k < spans[leaf, 1] and order[u(k)] < stop_row:
            row_g, row_h = _weighted(g, h, weights, order[u(k)])
            sum_g += int(row_g * g_scale)
            sum_h += int(row_h * h_scale)
            k += 1
        sums[block, leaf, G] = sum_g
        sums[block, leaf, H] = sum_h


@kernel
def sum_leaves(
    g: Floats,
    h: Floats,
    weights: Floats,
    g_scale: float,
    h_scale: float,
    spans: Ints,
    order: UInt32s,
    sums: Ints,
) -> None:
    """Add up each leaf's weighted g and h, as integers at these scales, in `sums[block, leaf, :]`.

    A leaf has the ascending rows `order[spans[leaf, 0] : spans[leaf, 1]]`, which lie all over the
    table. So the table is taken in blocks of rows that stay in the cache from one leaf to the next.
    """
    arguments = pack(g, h, weights, g_scale, h_scale, spans, order, sums)
    for block in prange(len(sums)):
        _sum_block(signed(block), *unpack(arguments))
