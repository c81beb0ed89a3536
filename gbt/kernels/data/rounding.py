"""Round g and h at random to a few bits (Shi and others, 2022), and sum the true ones by leaf."""

from gbt.kernels.random import mix
from gbt.kernels.records import G, H
from gbt.kernels.runtime.arrays import Array, bisect, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop


@inline
def _weighted(g: Array, h: Array, weights: Array, row: int) -> tuple[float, float]:
    weight = weights[u(row)] if len(weights) else 1.0
    return g[u(row)] * weight, h[u(row)] * weight


@loop
def _peaks(task: int, g: Array, h: Array, weights: Array, rows: Array, out: Array) -> None:
    (start, stop), g_peak, h_peak = share(len(rows), task, len(out)), 0, 0
    for k in range(start, stop):
        row_g, row_h = _weighted(g, h, weights, k if len(rows) == len(g) else rows[u(k)])
        g_peak, h_peak = max(g_peak, float_bits(abs(row_g))), max(h_peak, float_bits(abs(row_h)))
    out[task, G], out[task, H] = g_peak, h_peak


@kernel
def find_peaks(g: Array, h: Array, weights: Array, rows: Array, out: Array) -> None:
    """Each task's largest |g| and h, as bits: then a NaN is larger than any number."""
    shared = pack(g, h, weights, rows, out)
    for task in prange(len(out)):
        _peaks(signed(task), *unpack(shared))


@inline
def _round_rows(
    task: int, g: Array, h: Array, weights: Array, rows: Array, g_scale: float, h_scale: float,
    key: int, first_row: int, stats: Array, out: Array, is_plain: bool,
) -> None:  # fmt: skip
    (start, stop), g_total, h_total = share(len(rows), task, len(out)), 0, 0
    lanes, weights = 2 if is_plain else stats.shape[1], weights[: 0 if is_plain else len(weights)]
    for k in range(start, stop):
        row = k if is_plain else signed(rows[u(k)])
        (row_g, row_h), bits = _weighted(g, h, weights, row), mix(key, first_row + row)
        # ⌊x + u⌋, for a uniform u, has the mean x. Both are taken in units of 2⁻³².
        whole_g = (int(row_g * g_scale) + (bits & 0xFFFFFFFF)) >> 32
        whole_h = max(1, (int(row_h * h_scale) + ((bits >> 32) & 0xFFFFFFFF)) >> 32)
        stats.flat[u(row * lanes + G)], stats.flat[u(row * lanes + H)] = whole_g, whole_h
        g_total, h_total = g_total + whole_g, h_total + whole_h
    out[task, G], out[task, H] = g_total, h_total


@loop
def _round(
    task: int, g: Array, h: Array, weights: Array, rows: Array, g_scale: float, h_scale: float,
    key: int, first_row: int, stats: Array, out: Array,
) -> None:  # fmt: skip
    """All the rows, unweighted and with two lanes, are compiled apart, since they vectorise."""
    if len(rows) == len(g) and not len(weights) and stats.shape[1] == 2:
        _round_rows(task, g, h, weights, rows, g_scale, h_scale, key, first_row, stats, out, True)
    else:
        _round_rows(task, g, h, weights, rows, g_scale, h_scale, key, first_row, stats, out, False)


@kernel
def round_at_random(
    g: Array, h: Array, weights: Array, rows: Array, g_scale: float, h_scale: float,
    key: int, first_row: int, stats: Array, out: Array,
) -> None:  # fmt: skip
    """Fill the rows' lanes, and each task's totals. h is at least 1, which marks a drawn row."""
    shared = pack(g, h, weights, rows, g_scale, h_scale, key, first_row, stats, out)
    for task in prange(len(out)):
        _round(signed(task), *unpack(shared))


@loop
def _sum_leaves(
    task: int, g: Array, h: Array, weights: Array, g_scale: float, h_scale: float,
    spans: Array, order: Array, out: Array,
) -> None:  # fmt: skip
    low, high = share(len(g), task, len(out))
    for leaf in range(len(spans)):
        k, g_total, h_total = bisect(order, spans[leaf, 0], spans[leaf, 1], low), 0, 0
        while k < spans[leaf, 1] and order[u(k)] < high:
            row_g, row_h = _weighted(g, h, weights, order[u(k)])
            g_total, h_total = g_total + int(row_g * g_scale), h_total + int(row_h * h_scale)
            k += 1
        out[task, leaf, G], out[task, leaf, H] = g_total, h_total


@kernel
def sum_leaves(
    g: Array, h: Array, weights: Array, g_scale: float, h_scale: float,
    spans: Array, order: Array, out: Array,
) -> None:  # fmt: skip
    """`out[task, leaf]` is the leaf's G and H in one range of rows, as integers at these scales."""
    shared = pack(g, h, weights, g_scale, h_scale, spans, order, out)
    for task in prange(len(out)):
        _sum_leaves(signed(task), *unpack(shared))
