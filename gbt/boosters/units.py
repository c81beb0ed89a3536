"""λ, `min_child_weight` and `category_smoothing` are amounts of H, so they have its unit.

Their usual values suit rows that weigh about 1 and whose h is about 1. Where they are left at
"auto", they shrink with smaller weights and a smaller h. They never grow, so that a weight of 3
stays the same as three copies of the row.
"""

from dataclasses import replace

from gbt.boosters.config import Config
from gbt.core.notices import warn
from gbt.data.checked import Data
from gbt.growth.settings import Settings
from gbt.kernels.types import Floats

SMALL_H = 0.1  # An h of at least this is ordinary.
SMALL_UNIT = 0.02  # Only a row's H below this is blamed for a swamped fit.
SWAMPED = 0.02  # the share of the root's H from which a penalty decides the fit


def weight_unit(data: Data) -> float:
    """The mean weight, or 1 if it is not less. Weights scaled to a mean of 1 may just miss it."""
    return data.mean_weight if data.mean_weight < 1 - 1e-9 else 1.0


def hessian_unit(data: Data, g: Floats, h: Floats, is_log: bool) -> float:
    """The size of an ordinary row's h, or 1 if that is not small. g and h are [score, row].

    Where the score is a log or log-odds, rare events make h small too, and then λ is as needed as
    ever. The dispersion Σg² / Σh tells the two apart: it stays near 1 for rare events, and it
    shrinks with the unit of y or of the loss.
    """
    mean_h = data.mean(h.mean(axis=0))
    if not 0 < mean_h < SMALL_H:
        return 1.0
    unit = mean_h
    if is_log:
        unit = max(unit, data.mean((g * (g / mean_h)).mean(axis=0)))
    return unit if unit < SMALL_H else 1.0


def in_unit(settings: Settings, config: Config, unit: float) -> Settings:
    """The settings, with each amount of H that was left at "auto" in this unit."""
    if unit == 1:
        return settings
    return replace(settings, **{name: getattr(config, name) * unit for name in config.scaled})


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
