"""The splitter for random thresholds. It is that of sorted columns, with room for the draws."""

import numpy as np

from gbt.data.ranked import Ranked
from gbt.growth.buffers import PAD
from gbt.growth.cutter import ForDrawing
from gbt.growth.sorted import SortedSplitter
from gbt.kernels.search.random_thresholds import RandomScratch
from gbt.kernels.types import Floats, Records


class RandomSplitter(SortedSplitter):
    """Searches `ForDrawing` columns."""

    def load(self, columns: ForDrawing) -> None:  # type: ignore[override]
        super().load(columns.form)
        self.columns = columns  # type: ignore[assignment]
        n_tasks = self.n_tasks
        n_features = self.data.n_features
        n_thresholds = columns.n_thresholds
        n_buckets = n_thresholds + 2
        # A sorted column is searched by itself. By rows, a task searches all of its own at once.
        n_slots = PAD + (n_features // n_tasks if isinstance(columns.form, Ranked) else 0)
        self.random = RandomScratch(
            values=self.layout.values,
            thresholds=np.empty((n_tasks, n_slots, n_thresholds)),
            buckets=np.empty((n_tasks, n_slots, n_buckets, self.settings.lanes), np.int64),
            bins=np.empty((n_tasks, n_buckets + PAD), np.int64),
            traced=np.empty((n_features, n_thresholds)),
            table=self.data.table,
            features=np.empty((n_tasks, n_slots), np.int64),
            extremes=np.empty((n_tasks, 2, n_slots)),
            places=np.empty((n_tasks, n_slots), np.int64),
            left_over=np.zeros((n_tasks, n_features + 8 * PAD), bool),
        )
        # Gini's screen would serve no numeric column, and is not worth compiling.
        self.workspace = self.workspace._replace(random=self.random, gini=None)
        self.variant = "random", type(columns.form)

    def thresholds_of(self, trace: Records) -> Floats:
        """A numeric candidate's `cut` says which of the node's draws it is."""
        is_numeric = self.layout.features["categorical"][trace["feature"]] == 0
        thresholds = np.where(is_numeric, np.inf, np.nan)
        is_drawn = is_numeric & (trace["above"] >= 0)
        thresholds[is_drawn] = self.random.traced[
            trace["feature"][is_drawn], trace["cut"][is_drawn]
        ]
        return thresholds
