"""One sweep of coordinate descent on the second-order objective of a linear model."""

from gbt.kernels.runtime.arrays import Array
from gbt.kernels.runtime.jit import kernel


@kernel
def sweep(
    starts: Array, rows: Array, values: Array, drawn: Array, g: Array, h: Array,
    coef: Array, reg_lambda: float, reg_alpha: float, step: Array,
) -> None:  # fmt: skip
    """Minimise Σ (g·δ + ½hδ²) + ½λ|coef|² + α|coef|₁ along each column in turn.

    The intercept, `step[-1]`, moves with each coefficient. That centres the column on its
    h-weighted mean without touching its zeros, so an offset does not slow convergence.
    """
    total_g = total_h = 0.0
    for i in range(len(g)):
        total_g, total_h = total_g + g[i], total_h + h[i]
    intercept = -total_g / total_h  # from here on the gradient is g + h·intercept, and sums to 0
    for f in range(len(coef)):
        if not drawn[f]:
            continue
        slope = moment = stored_h = 0.0
        for at in range(starts[f], starts[f + 1]):
            i = rows[at]
            slope += values[at] * (g[i] + h[i] * intercept)
            moment, stored_h = moment + h[i] * values[at], stored_h + h[i]
        mean = moment / total_h
        curvature = max(total_h - stored_h, 0.0) * mean * mean
        for at in range(starts[f], starts[f + 1]):
            centred = values[at] - mean
            curvature += h[rows[at]] * (centred * centred)
        if curvature <= 1e-24 * total_h * mean * mean:  # a constant column
            continue
        pull = curvature * coef[f] - slope
        best = (pull - max(-reg_alpha, min(reg_alpha, pull))) / (curvature + reg_lambda)
        step[f] = best - coef[f]
        intercept -= step[f] * mean
        for at in range(starts[f], starts[f + 1]):
            g[rows[at]] += h[rows[at]] * values[at] * step[f]
    step[len(coef)] = intercept
