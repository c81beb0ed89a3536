"""What "auto" does for the losses that small leaves ruin.

Under a log link, a leaf that holds no event lowers its rows' scores in every round, without end.
So totals on new rows come out far too low, and survival curves far too sure. There λ and γ follow
the noise. With many classes, a class's tree cuts out its few rows one by one. There a leaf must
hold more rows. All this holds only while λ is "auto".
"""

import math

from gbt.boosters import units
from gbt.boosters.config import Config
from gbt.data.checked import Data
from gbt.kernels.types import Floats
from gbt.objectives.outliers import capped_mean

# These two are in units of the dispersion φ. A gain over φ is a log-likelihood ratio, which is 0.5
# on average for one split on noise. An H over φ is the number of events that a leaf expects.
GAMMA = 1.5
LAMBDA = 100.0
LAMBDA_SHARE = 0.25  # λ is at most this share of the root's H, so that a tiny table can be fitted.
LEAST_DISPERSION = 2.0**-30  # as a share of the first one

ROWS_A_CLASS = 3  # A leaf needs so many more rows for each class after the third,
MOST_LEAF_ROWS = 30  # up to this many,
FEWEST_LEAVES = 6  # if the table has room for so many such leaves.


def leaf_rows_for_classes(data: Data) -> int:
    """What `min_samples_leaf="auto"` is where each class has its own trees."""
    wanted = min(ROWS_A_CLASS * (data.n_classes - 3), MOST_LEAF_ROWS)
    return max(1, min(wanted, data.n_active // FEWEST_LEAVES))


class NoisePenalties:
    """λ and γ for one target under a log link. It is made from the first score's g and h.

    The dispersion φ = Σg² / Σh is the noise in the units of a gain. At first it includes all that
    X can explain, so it is measured again in every round, and the penalties fall as the fit gets
    better.
    """

    def __init__(self, config: Config, data: Data, g: Floats, h: Floats) -> None:
        self.data = data
        # Another criterion's gain has another unit.
        self.sets_gamma = "min_split_gain" in config.guards and isinstance(config.criterion, str)
        # If the first score is exact, there is nothing to fit and any unit will do.
        self.first_dispersion = self._measure(g, h)[0] or 1.0

    def _measure(self, g: Floats, h: Floats) -> tuple[float, float]:
        """The dispersion, and the root's H."""
        data = self.data
        mean_h = data.mean(h)
        dispersion = capped_mean(data, g * (g / mean_h)) if mean_h else 0.0
        return dispersion * units.weight_unit(data), mean_h * data.n_active * data.mean_weight

    def _rounded(self, amount: float) -> float:
        """The first dispersion times a power of √2, so that the settings seldom change."""
        share = max(amount / self.first_dispersion, LEAST_DISPERSION)
        return self.first_dispersion * math.sqrt(2.0 ** round(2 * math.log2(share)))

    def at(self, g: Floats, h: Floats) -> dict[str, float]:
        """The settings for a round with this g and h."""
        dispersion, root_h = self._measure(g, h)
        for_lambda = min(dispersion, LAMBDA_SHARE * root_h / LAMBDA)
        penalties = {"reg_lambda": LAMBDA * self._rounded(for_lambda)}
        if self.sets_gamma:
            # The more X has been seen to explain, the likelier a weak split is to be real.
            noise = self._rounded(dispersion)
            unexplained = min(noise / self.first_dispersion, 1.0)
            penalties["min_split_gain"] = GAMMA * noise * math.sqrt(unexplained)
        return penalties
