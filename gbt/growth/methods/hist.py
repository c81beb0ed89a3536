"""Histogram search (LightGBM paper, Algorithm 1)."""

from gbt.core.limits import MAX_BINS
from gbt.core.part import check_number
from gbt.data.edges import flag_thresholds, quantile_thresholds
from gbt.growth.cutter import Columns, Cutter
from gbt.growth.methods.base import SplitMethod


class Hist(SplitMethod):
    """Histogram search: each column is cut into bins once, before the first tree.

    Parameters
    ----------
    max_bins : int, default 255
        The most bins of a numeric column. Missing values have one more, and each category
        has its own.
    """

    def __init__(self, max_bins: int = 255) -> None:
        self.max_bins = max_bins

    def check(self) -> None:
        check_number("max_bins", self.max_bins, 2, MAX_BINS, whole=True)

    def _columns(self, cutter: Cutter) -> Columns:
        n_bins = self.max_bins
        return cutter.cut_once(
            n_bins,
            lambda values, weights, _: quantile_thresholds(values, weights, n_bins),
            known=flag_thresholds(cutter.data, cutter.reader),
        )

    @property
    def _summary(self) -> str:
        return f"{self.max_bins:,} bins"
