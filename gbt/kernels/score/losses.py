"""g, h and the summed loss in one pass, for the three losses that most fits use.

This is a shortcut. `gbt.objectives.losses` defines these losses in NumPy, and
`gbt.objectives.compiled` uses the copies here only while the two agree.

The rows are taken in chunks that stay in the cache, where NumPy would write a temporary array for
each operation. Their size is fixed, so the loss has the same bits on any number of threads.
"""

import numpy as np

from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.score.elementary import exp, log
from gbt.kernels.types import Floats

KERNELS = "squared", "logistic", "softmax"  # in the order of `evaluate`'s arguments
CHUNK = 1024  # rows
MIN_HESSIAN = 1e-16  # This keeps a leaf's step finite once its rows are classified with certainty.
LOSSES, LARGEST, TOTALS = range(3)  # the rows of a task's scratch space


@loop
def _squared(y: Floats, score: Floats, g: Floats, h: Floats, losses: Floats) -> None:
    """The loss is ½ (s - y)², so g = s - y and h = 1."""
    for i in range(len(y)):
        residual = score[i] - y[i]
        g[i] = residual
        h[i] = 1.0
        losses[i] = 0.5 * residual * residual


@loop
def _logistic(y: Floats, score: Floats, g: Floats, h: Floats, losses: Floats) -> None:
    """With p = 1 / (1 + e⁻ˢ), the loss is ln(1 + eˢ) - y s, g = p - y, and h = p (1 - p).

    All of it is worked out from exp(-|s|), which cannot overflow. Three short loops run more
    quickly than one long one would, and `losses` holds exp(-|s|) until the last of them.
    """
    for i in range(len(y)):
        losses[i] = exp(-abs(score[i]))
    for i in range(len(y)):
        larger = 1 / (1 + losses[i])  # of p and 1 - p
        smaller = losses[i] * larger
        g[i] = (1 - y[i]) - smaller if score[i] >= 0 else smaller - y[i]
        h[i] = max(larger * smaller, MIN_HESSIAN)
    for i in range(len(y)):
        losses[i] = log(1 + losses[i]) + (max(score[i], 0.0) - y[i] * score[i])


@loop
def _softmax(
    y: Floats, score: Floats, g: Floats, h: Floats, start: int, stop: int, scratch: Floats
) -> None:
    """With pₖ = exp(sₖ) / Σ exp(s), the loss is -Σ yₖ ln pₖ, gₖ = pₖ - yₖ, and hₖ = pₖ (1 - pₖ).

    The arrays are [class, row], but `y` may be a single row of class codes. A row's largest score
    is taken off its others, so that exp cannot overflow. The inner loops run over the rows, which
    lie side by side in memory.
    """
    n_rows = stop - start
    has_codes = len(y) == 1
    losses = scratch[LOSSES, :n_rows]
    largest = scratch[LARGEST, :n_rows]
    totals = scratch[TOTALS, :n_rows]
    for i in range(n_rows):
        losses[i] = 0.0
        largest[i] = -np.inf
        totals[i] = 0.0
    for k in range(len(score)):
        class_scores = score[k, start:stop]
        for i in range(n_rows):
            largest[i] = max(largest[i], class_scores[i])
    for k in range(len(score)):
        class_scores = score[k, start:stop]
        exponentials = g[k, start:stop]  # g holds them until the next loop.
        for i in range(n_rows):
            exponentials[i] = exp(class_scores[i] - largest[i])
            totals[i] += exponentials[i]
    for k in range(len(score)):
        class_scores = score[k, start:stop]
        class_g = g[k, start:stop]
        class_h = h[k, start:stop]
        targets = y[0 if has_codes else k, start:stop]
        for i in range(n_rows):
            p = class_g[i] / totals[i]
            is_this_class = 1.0 if targets[i] == k else 0.0
            true_p = is_this_class if has_codes else targets[i]
            class_g[i] = p - true_p
            class_h[i] = max(p * (1 - p), MIN_HESSIAN)
            losses[i] += true_p * (largest[i] - class_scores[i])
    for i in range(n_rows):
        losses[i] += log(totals[i])


@loop
def _weighted_sum(losses: Floats, weights: Floats) -> float:
    """Add up the losses in four running sums, which the processor works on side by side.

    The compiler may not do that by itself, because it would change the rounding.
    """
    for i in range(len(weights)):
        losses[i] = losses[i] * weights[i] if weights[i] else 0.0  # 0 × inf would be NaN.
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for i in range(0, len(losses) - 3, 4):
        sum_0 += losses[u(i)]
        sum_1 += losses[u(i + 1)]
        sum_2 += losses[u(i + 2)]
        sum_3 += losses[u(i + 3)]
    for i in range(len(losses) // 4 * 4, len(losses)):
        sum_0 += losses[i]
    return (sum_0 + sum_1) + (sum_2 + sum_3)


@loop
def _evaluate_task(
    task: int,
    squared_y: Floats | None,
    logistic_y: Floats | None,
    softmax_y: Floats | None,
    score: Floats,
    weights: Floats,
    g: Floats,
    h: Floats,
    scratch: Floats,
    chunk_losses: Floats,
) -> None:
    first_chunk, end_chunk = share(len(chunk_losses), task, len(scratch))
    for chunk in range(first_chunk, end_chunk):
        start = chunk * CHUNK
        stop = min(start + CHUNK, score.shape[1])
        losses = scratch[task, LOSSES, : stop - start]
        first_score = score[0, start:stop]
        first_g = g[0, start:stop]
        first_h = h[0, start:stop]
        if squared_y is not None:
            _squared(squared_y[0, start:stop], first_score, first_g, first_h, losses)
        if logistic_y is not None:
            _logistic(logistic_y[0, start:stop], first_score, first_g, first_h, losses)
        if softmax_y is not None:
            _softmax(softmax_y, score, g, h, start, stop, scratch[task])
        chunk_losses[chunk] = _weighted_sum(losses, weights[start:stop])


@kernel
def evaluate(
    squared_y: Floats | None,
    logistic_y: Floats | None,
    softmax_y: Floats | None,
    score: Floats,
    weights: Floats,
    g: Floats,
    h: Floats,
    scratch: Floats,
    chunk_losses: Floats,
) -> None:
    """Fill g and h, which are [output, row] like `score`, and each chunk's weighted loss.

    y is passed under the name of its loss. The other two are None, so their code is not compiled.
    `scratch` is [task, LOSSES or LARGEST or TOTALS, row of the chunk].
    """
    arguments = pack(squared_y, logistic_y, softmax_y, score, weights, g, h, scratch, chunk_losses)
    for task in prange(len(scratch)):
        _evaluate_task(signed(task), *unpack(arguments))
