"""λ, `min_child_weight` and `category_smoothing` are amounts of H, so they have its unit.

Their usual values suit rows that weigh about 1 and whose h is about 1. Where they are left at
"auto", they shrink with smaller weights and a smaller h. They never grow, so that a weight of 3
stays the same as three copies of the row.
"""

from gbt.boosters.config import Config
from gbt.core.notices import warn
from gbt.data.checked import Data
from gbt.kernels.types import Floats

SMALL_H = 0.1  # An h of at least this is ordinary at the first score,
SMALL_LATER_H = 1e-3  # and this at any score, since h may shrink as the fit gets better.
SMALL_UNIT = 0.02  # Only a row's H below this is blamed for a swamped fit.
SWAMPED = 0.02  # the share of the root's H from which a penalty decides the fit


def weight_unit(data: Data) -> float:
    """The mean weight, or 1 if it is not less. Weights scaled to a mean of 1 may just miss it."""
    return data.mean_weight if data.mean_weight < 1 - 1e-9 else 1.0


def hessian_unit(data: Data, g: Floats, h: Floats, is_log: bool, small: float = SMALL_H) -> float:
    """The mean h if even the largest is `small`, and otherwise 1. g and h are [score, row].

    Where the score may be a log or log-odds, rare events make h small too, and then λ is as needed
    as ever. The dispersion Σg² / Σh tells the two apart: it stays near 1 for rare events, and it
    shrinks with the unit of y or of the loss.
    """
    largest = max(data.comm.gather(float(data.active(h).max(initial=0))))
    if not 0 < largest < small:
        return 1.0
    mean_h = data.mean(h.mean(axis=0))
    has_rare_events = is_log and data.mean((g * (g / mean_h)).mean(axis=0)) >= SMALL_H
    return 1.0 if has_rare_events else mean_h


def amounts(config: Config, data: Data, h_unit: float) -> dict[str, float]:
    """Each amount of H that was left at "auto", in the unit of these weights and this h."""
    unit = weight_unit(data) * h_unit
    return {name: getattr(config, name) * unit for name in config.scaled}


def review_amounts(data: Data, config: Config, h_unit: float) -> None:
    """A number that the user gives keeps the papers' meaning, even where it swamps the fit."""
    total = data.total_weight * h_unit
    given = [name for name in ("reg_lambda", "min_child_weight") if name not in config.scaled]
    large = [name for name in given if getattr(config, name) > SWAMPED * total]
    if not large or data.mean_weight * h_unit >= SMALL_UNIT:
        return
    cause = "the loss's h is" if h_unit < data.mean_weight else "sample_weight and class_weight are"
    amounts = " and ".join(f"{name}={getattr(config, name):g}" for name in large)
    warn(
        f"{amounts} will swamp this fit: {cause} so small that all the rows have an H of only "
        f"about {total:.3g}. Use 'auto', or multiply by {data.mean_weight * h_unit:.1g}"
    )
