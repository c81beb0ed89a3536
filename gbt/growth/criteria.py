"""Turn the `criterion` parameter into a `Scoring`, which tells the scan what to call.

Equation 7 is compiled into the scan. Every other criterion is a C function that the scan calls by
its address, so a new one never makes the scan compile again.
"""

from collections.abc import Callable
from functools import cache

from numpy.typing import ArrayLike

from gbt.core.part import Part, check_choice
from gbt.growth.settings import Scoring
from gbt.growth.user_criteria import callback_for
from gbt.kernels.records import STATISTICS
from gbt.kernels.runtime.callbacks import BuiltInCallback, Callback
from gbt.kernels.search import impurity, vector

FOR_CLASSES = {
    "gini": impurity.gini,
    "entropy": impurity.information_gain,
    "gain_ratio": impurity.gain_ratio,
    "error": impurity.error,
}
# With h = 1 and λ = 0, equation 7 is half the drop in squared error, so these name one formula.
FOR_GRADIENTS = ("newton", "variance", "squared_error")
GINI_CEILING = 4.0  # with two classes; see `gbt.kernels.search.shortcuts.bounds`


class Criterion(Part):
    """A split criterion over statistics of your own, compiled into the scan.

    Parameters
    ----------
    gain : function of (left, right)
        Returns a candidate's gain from two arrays: each side's summed statistics. Numba must be
        able to compile it. Return `-np.inf` to rule a candidate out.
    statistics : function, optional
        Returns an array of shape (rows, k), once for each tree. It may name `g`, `h`, `y`,
        `score`, `round`, `random` and side columns. gbt multiplies each row by its weight.
        By default the statistics are g and h.
    """

    def __init__(
        self, gain: Callable[..., float], statistics: Callable[..., ArrayLike] | None = None
    ) -> None:
        self.gain = gain
        self.statistics = statistics

    def check(self) -> None:
        if not callable(self.gain) or not (self.statistics is None or callable(self.statistics)):
            raise ValueError("a Criterion's gain and statistics must be functions")


@cache
def _built_in(name: str) -> Callback:
    if name == "vector":
        return BuiltInCallback(vector.vector_gain, vector.N_SETTINGS)
    return BuiltInCallback(FOR_CLASSES[name])


def read_criterion(criterion: str | Callable[..., float] | Criterion, n_classes: int) -> Scoring:
    """`n_classes` is 0 unless one tree predicts all the classes at once."""
    if n_classes:
        unbounded = Scoring(None, STATISTICS, n_classes, reads_classes=True, ceiling=0.0)
    else:
        unbounded = Scoring(ceiling=0.0)

    if isinstance(criterion, Criterion):
        criterion.check()
        return unbounded  # `score_statistics` replaces it, once the statistics have been counted.
    if callable(criterion):
        return unbounded._replace(criterion=callback_for(criterion, n_classes, tries_first=True))

    check_choice("criterion", criterion, FOR_CLASSES if n_classes else FOR_GRADIENTS)
    if not n_classes:
        return Scoring()
    is_gini = criterion == "gini"
    ceiling = GINI_CEILING if is_gini and n_classes == 2 else 0.0
    return unbounded._replace(criterion=_built_in(criterion), ceiling=ceiling, is_gini=is_gini)


def score_statistics(custom: Criterion | None, first_lane: int, n_lanes: int) -> Scoring:
    """A user's `Criterion` on these lanes, or else the gain of vector leaves."""
    if custom is None:
        callback = _built_in("vector")
    else:  # Made-up sums could break rules that the user's statistics keep, so none are tried.
        callback = callback_for(custom.gain, n_lanes, tries_first=False)
    return Scoring(callback, first_lane, n_lanes, ceiling=0.0)
