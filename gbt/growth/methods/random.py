"""Random thresholds (Geurts, Ernst and Wehenkel, "Extremely randomized trees", 2006)."""

from gbt.core.part import check_number
from gbt.data import ranked
from gbt.data.table import is_sparse
from gbt.growth.cutter import Columns, Cutter, ForDrawing
from gbt.growth.methods.base import SplitMethod

MOST_THRESHOLDS = 256  # Each row is compared with them all. Beyond this, exact search is quicker.


class Random(SplitMethod):
    """Random thresholds: each node draws them between its own least and greatest values.

    They are uniform over that range. A categorical column is searched for its best set, as usual.

    Parameters
    ----------
    n_thresholds : int, default 1
        How many a node draws for each numeric column. Extra-Trees draw one.
    """

    def __init__(self, n_thresholds: int = 1) -> None:
        self.n_thresholds = n_thresholds

    def check(self) -> None:
        check_number("n_thresholds", self.n_thresholds, 1, MOST_THRESHOLDS, whole=True)

    def _columns(self, cutter: Cutter) -> Columns:
        data = cutter.data
        unsorted = None  # for `gbt.kernels.search.shortcuts.row_sums`
        if not is_sparse(data.table):
            unsorted = ranked.from_sorted(cutter.presorted, data.n_rows)
        return ForDrawing(unsorted or cutter.presorted, int(self.n_thresholds))

    @property
    def _has_no_bins(self) -> str:
        return "random thresholds"

    @property
    def _differs_by_node(self) -> str:
        return "random thresholds"

    @property
    def _summary(self) -> str:
        return f"{self.n_thresholds} random threshold{'s' * (self.n_thresholds != 1)}"
