"""Exact greedy search (XGBoost paper, section 3.1)."""

from gbt.growth.cutter import Columns, Cutter
from gbt.growth.methods.base import SplitMethod


class Exact(SplitMethod):
    """Exact greedy search: every boundary between two distinct values is a candidate."""

    def _columns(self, cutter: Cutter) -> Columns:
        return cutter.presorted

    @property
    def _has_no_bins(self) -> str:
        return "exact splits"

    @property
    def _summary(self) -> str:
        return ""
