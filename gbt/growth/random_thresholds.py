"""The splitter for random thresholds. It is that of sorted columns, with room for the draws."""

import numpy as np

from gbt.core.limits import MAX_DEPTH
from gbt.data.ranked import Ranked
from gbt.growth.buffers import PAD
from gbt.growth.cutter import ForDrawing
from gbt.growth.sorted import SortedSplitter
from gbt.kernels.search.random_thresholds import RandomScratch
from gbt.kernels.types import Floats, Records

# A whole level of a large tree would read all the table at random. So it grows by branches of so
# many rows, whose values stay in the cache.
BRANCH_ROWS = 4096


class RandomSplitter(SortedSplitter):
    """Searches `ForDrawing` columns."""

    def load(self, columns: ForDrawing) -> None:  # type: ignore[override]
        super().load(columns.form)
        self.columns = columns  # type: ignore[assignment]
        has_no_limit = self.settings.max_depth == self.settings.max_leaves == MAX_DEPTH
        if has_no_limit and self.settings.growth == "depthwise":
            self.queue.state["branch_rows"] = BRANCH_ROWS
        n_tasks = self.n_tasks
        n_lanes = self.settings.lanes
        n_thresholds = columns.n_thresholds
        n_rows = self.data.n_rows if isinstance(columns.form, Ranked) else 0
        n_slots = (self.data.n_features // n_tasks if n_rows else 0) + PAD
        self.random = RandomScratch(
            n_thresholds=n_thresholds,
            values=self.layout.values,
            thresholds=np.empty((n_tasks, n_slots, n_thresholds)),
            buckets=np.empty((n_tasks, n_slots, n_thresholds + 2, n_lanes), np.int64),
            bins=np.empty((n_tasks, n_thresholds + PAD), np.int64),
            traced=np.empty((self.data.n_features, n_thresholds)),
            table=self.data.table,
            features=np.empty((n_tasks, n_slots), np.int64),
            scores=np.empty((n_tasks, n_slots)),
            column=np.empty((n_tasks, n_rows + PAD)),
            lanes=np.empty((n_tasks, n_lanes, n_rows + PAD), np.int64),
            lane_numbers=np.empty((n_tasks, n_lanes + PAD), np.int64),
        )
        # Gini's screen would serve no numeric column, and is not worth compiling.
        self.workspace = self.workspace._replace(random=self.random, gini=None)
        self.variant = "random", isinstance(columns.form, Ranked)

    def thresholds_of(self, trace: Records) -> Floats:
        """A numeric candidate's `cut` says which of the node's draws it is."""
        is_numeric = self.layout.features["categorical"][trace["feature"]] == 0
        thresholds = np.where(is_numeric, np.inf, np.nan)
        is_drawn = is_numeric & (trace["above"] >= 0)
        thresholds[is_drawn] = self.random.traced[
            trace["feature"][is_drawn], trace["cut"][is_drawn]
        ]
        return thresholds
