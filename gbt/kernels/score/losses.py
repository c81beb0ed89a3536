"""g, h and the summed loss in one pass, for the three objectives that most fits use.

The loss is summed in fixed chunks of rows, so it is the same for any number of threads.
"""

from typing import Any

import numpy as np

from gbt.kernels.runtime.arrays import Array, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import bits_float, float_bits, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop

KERNELS = "squared", "logistic", "softmax"  # in the order of `evaluate`'s arguments
CHUNK = 1024
MIN_HESSIAN = 1e-16  # keeps a leaf's step finite once its rows are classified with certainty

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2**52  # adding this leaves a float's nearest integer in its low bits


@inline
def exp(x: float) -> float:
    """eˣ for x <= 0, to 2e-16. Unlike a call to the C library, this one vectorises."""
    x = max(x, -700.0)
    shifted = x * 1.4426950408889634 + _ROUNDER
    k = shifted - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW  # x = k ln 2 + r, and Taylor's series gives eʳ
    r2 = r * r
    r4 = r2 * r2
    low = 1 / 2 + r * (1 / 6) + r2 * (1 / 24 + r * (1 / 120))
    middle = 1 / 720 + r * (1 / 5040) + r2 * (1 / 40320 + r * (1 / 362880))
    high = 1 / 3628800 + r * (1 / 39916800) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return series * bits_float((float_bits(shifted) + 1023) << 52)


@inline
def log(x: float) -> float:
    """ln x for x >= 1: x = 2ᵏm with m near 1, and ln m = 2 artanh((m - 1) / (m + 1))."""
    k = (float_bits(x) - 0x3FE6A09E667F3BCD) >> 52
    m = bits_float(float_bits(x) - (k << 52))
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    low = 1 + s2 * (1 / 3) + s4 * (1 / 5 + s2 * (1 / 7))
    high = 1 / 9 + s2 * (1 / 11) + s4 * (1 / 13 + s2 * (1 / 15) + s4 * (1 / 17))
    return np.int32(k) * 0.6931471805599453 + 2 * s * (low + s4 * s4 * high)


@loop
def _weighted_sum(losses: Array, weights: Array) -> float:
    """In four fixed lanes, which run side by side and always give the same bits."""
    for i in range(len(weights)):
        losses[i] = losses[i] * weights[i] if weights[i] else 0.0
    a = b = c = d = 0.0
    for i in range(0, len(losses) - 3, 4):
        a, b, c, d = (
            a + losses[u(i)],
            b + losses[u(i + 1)],
            c + losses[u(i + 2)],
            d + losses[u(i + 3)],
        )
    for i in range(len(losses) & ~3, len(losses)):
        a += losses[i]
    return (a + b) + (c + d)


@loop
def _squared(y: Array, score: Array, g: Array, h: Array, losses: Array) -> None:
    for i in range(len(y)):
        residual = score[i] - y[i]
        g[i], h[i], losses[i] = residual, 1.0, 0.5 * residual * residual


@loop
def _logistic(y: Array, score: Array, g: Array, h: Array, losses: Array) -> None:
    """p = 1 / (1 + e⁻ˢ), g = p - y, h = p(1 - p), written so that nothing overflows."""
    for i in range(len(y)):
        losses[i] = exp(-abs(score[i]))
    for i in range(len(y)):
        larger = 1 / (1 + losses[i])
        smaller = losses[i] * larger
        g[i] = (1 - y[i]) - smaller if score[i] >= 0 else smaller - y[i]
        h[i] = max(larger * smaller, MIN_HESSIAN)
    for i in range(len(y)):
        losses[i] = log(1 + losses[i]) + (max(score[i], 0.0) - y[i] * score[i])


@loop
def _softmax(
    y: Array, score: Array, g: Array, h: Array, start: int, stop: int, scratch: Array
) -> None:
    """pₖ = exp(sₖ) / Σ exp(s), gₖ = pₖ - yₖ, hₖ = pₖ(1 - pₖ).

    `y` has one row of class numbers, or a row of probabilities for each class.
    """
    size, hard = stop - start, len(y) == 1
    losses, top, total = scratch[0, :size], scratch[1, :size], scratch[2, :size]
    for i in range(size):
        losses[i], top[i], total[i] = 0.0, -np.inf, 0.0
    for k in range(len(score)):
        own = score[k, start:stop]
        for i in range(size):
            top[i] = max(top[i], own[i])
    for k in range(len(score)):
        own, raised = score[k, start:stop], g[k, start:stop]
        for i in range(size):
            raised[i] = exp(own[i] - top[i])
            total[i] += raised[i]
    for k in range(len(score)):
        own, own_g, own_h = score[k, start:stop], g[k, start:stop], h[k, start:stop]
        target = y[0 if hard else k, start:stop]
        for i in range(size):
            p, wanted = own_g[i] / total[i], (1.0 if target[i] == k else 0.0) if hard else target[i]
            own_g[i], own_h[i] = p - wanted, max(p * (1 - p), MIN_HESSIAN)
            losses[i] += wanted * (top[i] - own[i])
    for i in range(size):
        losses[i] += log(total[i])


@loop
def evaluate_chunks(
    task: int, squared: Any, logistic: Any, softmax: Any, score: Array, weights: Array,
    g: Array, h: Array, scratch: Array, sums: Array,
) -> None:  # fmt: skip
    first, last = share(len(sums), task, len(scratch))
    for chunk in range(first, last):
        a, b = chunk * CHUNK, min(chunk * CHUNK + CHUNK, score.shape[1])
        losses = scratch[task, 0, : b - a]
        if squared is not None:
            _squared(squared[0, a:b], score[0, a:b], g[0, a:b], h[0, a:b], losses)
        if logistic is not None:
            _logistic(logistic[0, a:b], score[0, a:b], g[0, a:b], h[0, a:b], losses)
        if softmax is not None:
            _softmax(softmax, score, g, h, a, b, scratch[task])
        sums[chunk] = _weighted_sum(losses, weights[a:b])


@kernel
def evaluate(
    squared: Any, logistic: Any, softmax: Any, score: Array, weights: Array,
    g: Array, h: Array, scratch: Array, sums: Array,
) -> None:  # fmt: skip
    """Fill g and h, all [output, row] like `score`, and each chunk's weighted loss in `sums`.

    y is given under the name of its loss. The other two are None, and are not compiled.
    """
    shared = pack(squared, logistic, softmax, score, weights, g, h, scratch, sums)
    for task in prange(len(scratch)):
        evaluate_chunks(signed(task), *unpack(shared))
