"""The tools with which a split method sorts a table, or cuts it into bins."""

from typing import NamedTuple

import numpy as np

from gbt.core.cached import cached_property
from gbt.data.bins import Binned, Binner
from gbt.data.checked import Data
from gbt.data.edges import Edges, Propose, category_thresholds, choose_edges
from gbt.data.layout import Layout
from gbt.data.presort import Presorted, coarsened, presort
from gbt.data.ranked import Ranked
from gbt.data.table import ColumnReader
from gbt.kernels.data.proposals import weigh_column
from gbt.kernels.types import Floats, Ints


class ForDrawing(NamedTuple):
    """Columns in which each node draws so many thresholds of its own."""

    form: Presorted | Ranked
    n_thresholds: int

    @property
    def layout(self) -> Layout:
        return self.form.layout

    @property
    def has_sets(self) -> bool:
        return self.form.has_sets


Columns = Binned | Presorted | Ranked | ForDrawing

MANY_CELLS = 2**20  # A histogram of more cells may be mostly empty.


class Cutter:
    """Serves one table. It sorts that, or finds its bundles, only when first asked to."""

    def __init__(self, data: Data, bundling: bool, conflict_rate: float) -> None:
        self.data = data
        self.bundling = bundling
        self.conflict_rate = conflict_rate
        self.reader = ColumnReader(data.table)
        self.numeric = [f for f in range(data.n_features) if f not in data.schema.categories]
        self.bundles: list[Ints] = []

    @cached_property
    def presorted(self) -> Presorted:
        return presort(self.data, self.reader)

    @cached_property
    def binner(self) -> Binner:
        binner = Binner(self.data, self.reader, self.bundling, self.conflict_rate)
        self.bundles = binner.bundles
        return binner

    def cut(self, edges: Edges) -> Columns:
        """Put the table into bins that have these edges."""
        data = self.data
        n_cells = len(edges.values)
        if data.comm.size == 1 and n_cells > MANY_CELLS and 8 * n_cells > data.n_stored.sum():
            # Most cells of a histogram would be empty, so it is quicker to scan sorted entries.
            return coarsened(data, self.presorted, edges)
        return self.binner.bin(edges, vars(self).get("presorted"))  # if they were sorted anyway

    def cut_at(self, of_numeric: list[Floats]) -> Columns:
        """The same, from the thresholds of each numeric feature. A category has its own bin."""
        data = self.data
        thresholds = dict(zip(self.numeric, of_numeric))
        thresholds |= {f: category_thresholds(data, f) for f in data.schema.categories}
        return self.cut(Edges.join([thresholds[f] for f in range(data.n_features)]))

    def cut_once(
        self, few_values: int, propose: Propose, known: dict[int, Floats] | None = None
    ) -> Columns:
        """The same, where `propose(values, sample weights, feature)` gives the thresholds.

        It is not asked about the features whose thresholds are `known`.
        """
        return self.cut(choose_edges(self.data, self.reader, few_values, propose, known or {}))

    def weighted_values(self, f: int, h: Ints, total_h: int) -> tuple[Floats, Ints]:
        """A numeric feature's distinct values among the drawn rows, and the summed h of each."""
        layout, entries, starts, _ = self.presorted
        values = layout.values_of(f)
        weights = np.empty(len(values) + 1, np.int64)  # The last is for the missing values.
        weigh_column(entries[starts[f] : starts[f + 1]], layout.features, f, h, total_h, weights)
        is_drawn = weights[:-1] > 0
        return values[is_drawn], weights[:-1][is_drawn]
