"""What the rest of gbt asks of a split method."""

from collections.abc import Callable

from gbt.core.part import Part
from gbt.growth.cutter import Columns, Cutter
from gbt.growth.settings import Problem
from gbt.kernels.types import Ints

# Makes one tree's columns from each row's integer h, which is 0 if the row is not drawn. Several
# threads may call it at once.
ForEachTree = Callable[[Ints, Problem], Columns]


class SplitMethod(Part):
    """Decides which thresholds are candidates.

    A trait that rules other choices out is the words by which a refusal names it, or else "".
    """

    def _columns(self, cutter: Cutter) -> Columns | ForEachTree:
        """The columns that all trees search, or the function that makes each tree's own."""
        raise NotImplementedError

    @property
    def _has_no_bins(self) -> str:
        """Whether it searches sorted values, which cannot be bundled."""
        return ""

    @property
    def _differs_by_node(self) -> str:
        """Whether each node has candidates of its own, so that a level cannot share a split."""
        return ""

    @property
    def _needs_all_rows(self) -> str:
        """Whether sums over each machine's rows are not enough for it."""
        return self._has_no_bins

    @property
    def _summary(self) -> str:
        """Its settings in a few words, for a caption."""
        return type(self).__name__
