"""Turn gradients into integers, whose sums do not depend on the order of adding."""

from gbt.kernels.records import G, H
from gbt.kernels.runtime.arrays import Array, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits
from gbt.kernels.runtime.jit import inline, kernel, loop

PEAK, MASS, TOTAL, LEAST, REPORT = 0, 2, 4, 6, 8  # a task's report; the first three are for G and H


@inline
def to_integer(value: float, weight: float, scale: float) -> int:
    """A small whole weight multiplies after rounding, so that it equals repeating the row."""
    if weight <= 1024 and weight == int(weight):
        return int(value * scale) * int(weight)
    return int(value * weight * scale)


@inline
def _quantise_rows(
    g: Array, h: Array, weights: Array, rows: Array, scales: Array, stats: Array, out: Array,
    is_plain: bool,
) -> None:  # fmt: skip
    first, lanes = rows[0] if is_plain else 0, 2 if is_plain else stats.shape[1]
    g_peak = h_peak = g_mass = h_mass = g_total = h_total = 0
    h_least = 2**62
    g_rough, h_rough, g_scale, h_scale = scales[G, 0], scales[H, 0], scales[G, 1], scales[H, 1]
    for k in range(len(rows)):
        row = u(first + k if is_plain else rows[k])
        own_g, own_h = g[row], h[row]
        if len(weights) and not is_plain:
            whole_g = to_integer(own_g, weights[row], g_scale)
            whole_h = to_integer(own_h, weights[row], h_scale)
            own_g, own_h = own_g * weights[row], own_h * weights[row]
        else:
            whole_g, whole_h = int(own_g * g_scale), int(own_h * h_scale)
        whole_h = max(whole_h, 1)
        stats.flat[row * u(lanes) + u(G)], stats.flat[row * u(lanes) + u(H)] = whole_g, whole_h
        g_total, h_total, h_least = g_total + whole_g, h_total + whole_h, min(h_least, whole_h)
        # Compared as bits, a NaN is larger than any number, so it cannot go unnoticed.
        g_peak, h_peak = max(g_peak, float_bits(abs(own_g))), max(h_peak, float_bits(abs(own_h)))
        g_mass, h_mass = g_mass + int(abs(own_g) * g_rough), h_mass + int(abs(own_h) * h_rough)
    out[PEAK + G], out[MASS + G], out[TOTAL + G] = g_peak, g_mass + len(rows), g_total
    out[PEAK + H], out[MASS + H], out[TOTAL + H] = h_peak, h_mass + len(rows), h_total
    out[LEAST] = h_least


@loop
def _quantise(
    g: Array, h: Array, weights: Array, rows: Array, scales: Array, stats: Array, out: Array
) -> None:
    """Unweighted neighbours with two lanes are compiled apart, since they vectorise."""
    if len(rows) and rows[-1] - rows[0] < len(rows) and not len(weights) and stats.shape[1] == 2:
        _quantise_rows(g, h, weights, rows, scales, stats, out, True)
    else:
        _quantise_rows(g, h, weights, rows, scales, stats, out, False)


@kernel
def quantise(
    g: Array, h: Array, weights: Array, rows: Array, scales: Array, stats: Array, out: Array
) -> None:
    """Write the rows' lanes at `scales[:, 1]`, and measure in the same pass whether it was right.

    Each task reports its largest |g| and h, an upper bound on Σ|g| and Σh at the rough
    `scales[:, 0]`, and the sums and the least h of what it wrote.
    """
    for task in prange(len(out)):
        start, stop = share(len(rows), signed(task), len(out))
        _quantise(g, h, weights, rows[start:stop], scales, stats, out[task])


@kernel
def copy_rows(source: Array, target: Array) -> None:
    for k in prange(len(source)):
        target[k] = source[k]
