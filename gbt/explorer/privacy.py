"""What a page may tell about single rows. docs/explorer.md gives the promise and its limits.

A candidate split carries the sum of g over the rows on its left. Two sums whose rows differ by
one give that row's g, and so its target. The guards here decide which candidates may be
published, so that no two sums along a feature differ by only a few rows.
"""

import hashlib
from bisect import bisect_left, insort
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gbt.data.checked import Data
from gbt.data.table import dense_columns
from gbt.explorer.encoding import Flags, Floats, Integers

FEWEST_ROWS = 5
TOO_NEAR = np.arange(1 - FEWEST_ROWS, FEWEST_ROWS)


def is_few(rows: Integers | int) -> Flags:
    """Whether a difference is of some rows, but of too few to hide one among."""
    size = np.abs(rows)
    return (size > 0) & (size < FEWEST_ROWS)


def shuffled_rows(data: Data, features: list[int], scores: Floats) -> Integers:
    """The training rows in a random order that is blind to their places in the table.

    A row's key is a hash of what a page can draw of it. Equal rows are numbered, so that they
    are not all chosen together. The sum of all the hashes is mixed in as a secret: without the
    whole table, nobody can test a guess at a row against its having been chosen.
    """
    rows = data.rows.astype(np.int64)
    contents = np.column_stack([dense_columns(data.table, features), data.y.T, scores.T])[rows]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(contents), index=False)
    repeats = hashes.groupby(hashes).cumcount()
    keyed = pd.DataFrame({"row": hashes, "repeat": repeats, "secret": hashes.to_numpy().sum()})
    keys = pd.util.hash_pandas_object(keyed, index=False).to_numpy()
    return rows[np.argsort(pd.util.hash_array(keys), kind="stable")]


def named_categories(data: Data, private: bool) -> dict[int, Integers]:
    """For each categorical column, the codes of the categories that the page may name."""
    named = {}
    for feature, known in data.schema.categories.items():
        codes = dense_columns(data.table, [feature])[data.rows, 0]
        sizes = np.bincount(codes[codes < len(known)].astype(np.int64), minlength=len(known))
        named[feature] = np.flatnonzero(sizes >= (FEWEST_ROWS if private else 0))
    return named


@dataclass
class Published:
    """The sums that the page holds along one feature, for one set of rows."""

    n_present: int
    n_missing: int
    # Of a numeric feature: for each cut, the rows on its left and a threshold that gives them.
    thresholds: dict[int, float] = field(default_factory=dict)
    # Of a categorical feature: the rows of each category, and the cuts in each order of them.
    sizes: Integers | None = None
    cuts_by_order: dict[bytes, list[int]] = field(default_factory=dict)


class Ledger:
    """All that a page has published. Nodes with the same rows share their entries.

    So the roots of all the rounds, and of all the models in a comparison, keep their distance
    from each other's sums as well as from their own.
    """

    def __init__(self) -> None:
        self._entries: dict[bytes, dict[int, Published]] = {}

    def of_rows(self, rows: Integers) -> dict[int, Published]:
        """The entries of a node, by feature."""
        return self._entries.setdefault(hashlib.blake2b(rows.tobytes()).digest(), {})


class Guard:
    """Admits the cuts of one feature in one node. A cut is named by the present rows on its left.

    This one keeps cuts apart from each other, from both ends, and from the model's own splits.
    """

    def __init__(
        self, entry: Published, ancestors: list[Published], splits: list[int], cuts: list[int]
    ) -> None:
        self.entry = entry
        self.ancestors = ancestors
        self.cuts = cuts  # ascending: both ends, and those that were published before
        self.allowed = np.ones(entry.n_present + 1, bool)
        self.keep_away_from(np.array(self.cuts))
        for split in splits:
            self.keep_away_from(np.array([split]))

    def keep_away_from(self, cuts: Integers) -> None:
        """Bar whatever is near these cuts without being one of them."""
        were_allowed = self.allowed[cuts]
        self.allowed[(cuts[:, None] + TOO_NEAR).clip(0, self.entry.n_present)] = False
        self.allowed[cuts] = were_allowed

    @property
    def hides_missing(self) -> bool:
        """A cut with the missing values on each side in turn would give their sum."""
        missing = self.entry.n_missing
        elsewhere = [ancestor.n_missing - missing for ancestor in self.ancestors]
        return bool(is_few(np.array([missing, *elsewhere])).any())

    def admit(self, cut: int) -> bool:
        """Take the cut if it is safe beside those that were taken before."""
        if not self.allowed[cut] or _is_near(self.cuts, cut) or not self._suits_ancestors(cut):
            return False
        insort(self.cuts, cut)
        return True

    def _suits_ancestors(self, cut: int) -> bool:
        raise NotImplementedError


def _is_near(ascending: list[int], count: int) -> bool:
    """Whether one of the counts is only a few rows from this one."""
    place = bisect_left(ascending, count - FEWEST_ROWS + 1)
    while place < len(ascending) and ascending[place] < count + FEWEST_ROWS:
        if ascending[place] != count:
            return True
        place += 1
    return False


class NumberGuard(Guard):
    """Also keeps a node's sums from being subtracted from those of the nodes above it.

        an ancestor's rows   ─a─b─a─│─a─a─b─a─a─│─b─      a: in this node;  b: elsewhere
        this node's rows     ─a───a─│─a─a───a─a─│───

    With both cuts published in both nodes, the difference would be the one row b. So where cuts
    coincide, the rows that are elsewhere must be spaced too. Where they do not, they must be
    far apart.
    """

    def __init__(
        self, entry: Published, ancestors: list[Published], splits: list[int], values: Floats
    ) -> None:
        super().__init__(entry, ancestors, splits, sorted({0, entry.n_present, *entry.thresholds}))
        self.elsewhere: list[tuple[dict[int, list[int]], list[int]]] = []
        for ancestor in ancestors:
            inside = np.searchsorted(values, list(ancestor.thresholds.values()), "right")
            self.keep_away_from(inside)
            by_cut: dict[int, list[int]] = {}
            for cut, count in zip(inside.tolist(), ancestor.thresholds):
                by_cut.setdefault(cut, []).append(count - cut)
            ends = [0, ancestor.n_present - entry.n_present]
            if is_few(ancestor.n_missing - entry.n_missing):
                # With no other row beyond it, a shared cut would part those few missing rows.
                for cut, counts in by_cut.items():
                    self.allowed[cut] &= set(counts).isdisjoint(ends)
            taken = [count for cut in entry.thresholds for count in by_cut.get(cut, ())]
            self.elsewhere.append((by_cut, sorted(ends + taken)))

    def _suits_ancestors(self, cut: int) -> bool:
        shared = [
            (taken, count) for by_cut, taken in self.elsewhere for count in by_cut.get(cut, ())
        ]
        if any(_is_near(taken, count) for taken, count in shared):
            return False
        for taken, count in shared:
            insort(taken, count)
        return True


class CategoryGuard(Guard):
    """Categories come in another order in each node, so their groups can be subtracted too.

    A category is *exposed* if it has few rows in this node, or few in the rest of an ancestor.
    Below the root, the exposed rows between two cuts must be none or many.
    """

    def __init__(
        self, entry: Published, ancestors: list[Published], splits: list[int], order: Integers
    ) -> None:
        cuts = entry.cuts_by_order.setdefault(order.tobytes(), [0, entry.n_present])
        super().__init__(entry, ancestors, splits, cuts)
        assert entry.sizes is not None
        sizes = entry.sizes[order]
        exposed = np.zeros(len(order), np.int64)
        for ancestor in ancestors:
            assert ancestor.sizes is not None
            rest = ancestor.sizes[order] - sizes
            exposed = np.where(is_few(sizes), sizes, np.where(is_few(rest), rest, exposed))
        self.exposed_at = dict(zip(sizes.cumsum().tolist(), exposed.cumsum().tolist()))
        self.taken = [0, int(exposed.sum())]

    def _suits_ancestors(self, cut: int) -> bool:
        exposed = self.exposed_at.get(cut, 0)
        if _is_near(self.taken, exposed):
            return False
        insort(self.taken, exposed)
        return True
