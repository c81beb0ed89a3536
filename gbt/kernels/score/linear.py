"""One sweep of coordinate descent on the second-order objective of a linear model."""

from gbt.kernels.runtime.jit import kernel
from gbt.kernels.types import Bools, Floats, Int32s, Ints


@kernel
def sweep(
    starts: Ints,
    rows: Int32s,
    values: Floats,
    is_drawn: Bools,
    g: Floats,
    h: Floats,
    coefficients: Floats,
    reg_lambda: float,
    reg_alpha: float,
    steps: Floats,
) -> None:
    """Minimise Σ (g δ + ½ h δ²) + ½ λ |w|² + α |w|₁ along each drawn column in turn.

    δ is the change in a row's score, and w are the coefficients. Column f has the `rows` and
    `values` in `starts[f] : starts[f + 1]`, and is 0 elsewhere. `steps` gets the change of each
    coefficient, and last that of the intercept. `g` is updated in place as the scores move.

    The intercept moves with each coefficient, just enough to centre the column on its h-weighted
    mean. So a column far from 0 converges as quickly as a centred one, and no zero is ever read.
    """
    total_g = 0.0
    total_h = 0.0
    for row in range(len(g)):
        total_g += g[row]
        total_h += h[row]
    # From here on, a row's gradient is g + h × intercept, and those gradients sum to 0.
    intercept = -total_g / total_h

    for f in range(len(coefficients)):
        if not is_drawn[f]:
            continue
        slope = 0.0  # Σ x × gradient, the objective's derivative along this column
        weighted_sum = 0.0
        stored_h = 0.0
        for entry in range(starts[f], starts[f + 1]):
            row = rows[entry]
            slope += values[entry] * (g[row] + h[row] * intercept)
            weighted_sum += h[row] * values[entry]
            stored_h += h[row]
        mean = weighted_sum / total_h

        # The second derivative is Σ h (x - mean)². It starts with the rows whose x is 0.
        curvature = max(total_h - stored_h, 0.0) * mean * mean
        for entry in range(starts[f], starts[f + 1]):
            centred = values[entry] - mean
            curvature += h[rows[entry]] * (centred * centred)
        if curvature <= 1e-24 * total_h * mean * mean:  # The column is constant.
            continue

        # The L1 penalty takes up to α off the numerator of Newton's step (soft thresholding).
        numerator = curvature * coefficients[f] - slope
        numerator -= max(-reg_alpha, min(reg_alpha, numerator))
        steps[f] = numerator / (curvature + reg_lambda) - coefficients[f]
        intercept -= steps[f] * mean
        for entry in range(starts[f], starts[f + 1]):
            g[rows[entry]] += h[rows[entry]] * values[entry] * steps[f]
    steps[len(coefficients)] = intercept
