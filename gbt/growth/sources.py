"""Hold the columns that a split method has made of a table.

Where another form of them finds the same splits more quickly, it takes their place.
"""

import copy
import hashlib
from collections.abc import Callable

from gbt.data import ranked
from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.data.edges import Edges
from gbt.data.neighbours import Neighbours, narrowest
from gbt.data.presort import Presorted, coarsened, presort
from gbt.data.table import ColumnReader
from gbt.growth.cutter import Columns, Cutter
from gbt.growth.methods import BUILT_IN, SplitMethod
from gbt.growth.settings import Settings
from gbt.kernels.types import Floats, Records

# When another form of the columns is quicker. `bench/shortcuts.py` races each of them.
FEW_COLUMNS = 1 / 8  # If a node draws no larger a share, sorting those beats handing all down.
LARGE_LEAVES = 750  # With so many rows in a leaf, the bin screen beats handing entries down.
MANY_LANES = 16  # A histogram of so many lanes may be mostly empty,
FEW_ROWS_A_BIN = 16  # if the root has no more rows for each bin.


class Source:
    """The columns that trees search. Several threads may share one source."""

    def __init__(
        self, data: Data, method: SplitMethod, bundling: bool, conflict_rate: float
    ) -> None:
        self.data = data
        self.method = method
        cutter = Cutter(data, bundling, conflict_rate)
        made = method._columns(cutter)
        self.bundles = cutter.bundles
        # One of these two is None.
        self.fixed = None if callable(made) else made
        self.for_each_tree = made if callable(made) else None
        # Other forms of `fixed`, by name. A `Dataset`'s copies of this source share the dict.
        self.other_forms: dict[str, Columns | None] = {}

        # Bins know the values next to their edges over all machines. Sorted columns know their own.
        neighbours = self.fixed.neighbours if isinstance(self.fixed, Binned) else None
        self.knows_all_machines = neighbours is not None or data.comm.size == 1
        if neighbours is None:
            neighbours = Neighbours.of_sorted(cutter.presorted.layout)
        self.neighbours = neighbours

    def values_around(self, nodes: Records) -> Floats:
        """For each node of a tree, the training values on either side of its threshold."""
        mine = self.neighbours.around(nodes)
        return mine if self.knows_all_machines else narrowest(self.data.comm.gather(mine))

    def fixed_for(self, settings: Settings) -> Columns | None:
        """`fixed`, or the same columns in a form that is quicker for trees of these settings."""
        fixed = self.fixed
        n_rows = self.data.n_rows
        if isinstance(fixed, Binned):
            if settings.redraw:  # A forest's nodes draw few columns, and soon have few rows.
                return self._other_form("ranked", lambda: ranked.from_bins(fixed))
            if self._has_empty_histograms(fixed, settings):
                return self._other_form("sorted bins", lambda: self._sorted_bins(fixed))
        if isinstance(fixed, Presorted):
            if settings.redraw and settings.colsample_bynode <= FEW_COLUMNS:
                return self._other_form("ranked", lambda: ranked.from_sorted(fixed, n_rows))
            if settings.leaf_rows >= LARGE_LEAVES and settings.suits_bin_screen:
                return self._other_form("coded", lambda: self._coded(fixed))
        return fixed

    def _other_form(self, name: str, make: Callable[[], Columns | None]) -> Columns | None:
        """Make a form only once. `make` returns None if the table does not suit it."""
        if name not in self.other_forms:
            self.other_forms[name] = make()
        return self.other_forms[name] or self.fixed

    def _has_empty_histograms(self, binned: Binned, settings: Settings) -> bool:
        """Whether vector leaves on few rows would mostly clear and subtract wide, empty cells."""
        data = self.data
        if binned.lossy or data.comm.size > 1:  # Sorted bins could not give the same trees.
            return False
        is_wide = settings.n_scores > 0 and settings.lanes >= MANY_LANES
        return is_wide and data.n_rows <= FEW_ROWS_A_BIN * binned.layout.features["size"].mean()

    def _sorted_bins(self, binned: Binned) -> Presorted:
        """Presorted entries, with a cell for each bin and not for each value."""
        data = self.data
        edges = Edges.join([binned.layout.values_of(f)[:-1] for f in range(data.n_features)])
        return coarsened(data, presort(data, ColumnReader(data.table)), edges)

    def _coded(self, presorted: Presorted) -> ranked.Ranked | None:
        """Unsorted columns, with the codes that the bin screen reads."""
        if not ranked.suits_codes(presorted, self.data.n_rows):
            return None
        unsorted = ranked.from_sorted(presorted, self.data.n_rows)
        return None if unsorted is None else ranked.with_codes(unsorted)


def source_for(data: Data, method: SplitMethod, bundling: bool, conflict_rate: float) -> Source:
    """A source for this table. A `Dataset` keeps those of built-in methods for later fits."""
    if data.recent is None or type(method) not in BUILT_IN:
        return Source(data, method, bundling, conflict_rate)
    # The weights shape the bins. The targets do not, so the copy may get other ones.
    weights_hash = hashlib.blake2b(data.weights.data).digest()
    key = repr(vars(method)), bundling, conflict_rate, weights_hash
    kept = data.recent.fetch(key, lambda: Source(data, method, bundling, conflict_rate))
    source = copy.copy(kept)
    source.data = data
    return source
