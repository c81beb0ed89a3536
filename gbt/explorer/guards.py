"""Keep the candidates of a private page apart along each feature.

A candidate split carries the sum of g over the rows on its left. Two sums whose rows differ by
one give that row's g, and so its target. The guards here need only counts of rows, so they are
quick on any table. They see to it that two cuts in one node are never near each other, and that
a node's cuts cannot be subtracted from those of a node above it. Whatever they admit goes on to
`gbt.explorer.row_sets`, which looks at the rows themselves.

A *cut* is the number of rows that a candidate sends left, not counting the missing values.
"""

import hashlib
from bisect import bisect_left, insort
from dataclasses import dataclass, field

import numpy as np

from gbt.explorer.privacy import FEW, FEWEST_ROWS, WHOLE_ROWS
from gbt.kernels.types import Bools, Floats, Ints

NEARBY = np.arange(1 - FEWEST_ROWS, FEWEST_ROWS)


def is_few(rows: Ints | int) -> Bools:
    """Tell whether a difference is of some rows, but of too few."""
    size = np.abs(rows)
    return (size > 0) & (size < FEWEST_ROWS)


def _is_near(ascending: list[int], count: int) -> bool:
    """Tell whether one of the counts is only a few rows from this one."""
    place = bisect_left(ascending, count - FEWEST_ROWS + 1)
    while place < len(ascending) and ascending[place] < count + FEWEST_ROWS:
        if ascending[place] != count:
            return True
        place += 1
    return False


@dataclass
class FeatureCuts:
    """The cuts that the page holds along one feature, for one set of rows."""

    n_present: int
    n_missing: int
    # A numeric feature has, for each cut, the greatest value that goes left.
    last_values: dict[int, float] = field(default_factory=dict)
    # A categorical one has the rows of each category, and the cuts in each order of them.
    sizes: Ints | None = None
    cuts_by_order: dict[bytes, list[int]] = field(default_factory=dict)


class PublishedCuts:
    """All the cuts that a page holds so far. Nodes with the same rows share theirs.

    So the roots of all the rounds, and of all the models in a comparison, keep their distance
    from each other's cuts too.
    """

    def __init__(self) -> None:
        self._by_rows: dict[bytes, dict[int, FeatureCuts]] = {}

    def of_node(self, rows: Ints) -> dict[int, FeatureCuts]:
        """Give the cuts of the node with these rows, by feature. The caller adds to them."""
        return self._by_rows.setdefault(hashlib.blake2b(rows.tobytes()).digest(), {})


class CutGuard:
    """Keeps one feature's cuts apart from each other, from both ends, and from the model's."""

    def __init__(
        self, published: FeatureCuts, above: list[FeatureCuts], splits: list[int], cuts: list[int]
    ) -> None:
        """`above` is of the node's ancestors, and `splits` are the cuts that the model made."""
        self.published = published
        self.above = above
        self.cuts = cuts  # These ascend, and are both ends and whatever was published before.
        self.allowed = np.ones(published.n_present + 1, bool)
        self.keep_away_from(np.array(self.cuts))
        for split in splits:
            self.keep_away_from(np.array([split]))

    def keep_away_from(self, cuts: Ints) -> None:
        """Bar whatever is near these cuts without being one of them."""
        were_allowed = self.allowed[cuts]
        self.allowed[(cuts[:, None] + NEARBY).clip(0, self.published.n_present)] = False
        self.allowed[cuts] = were_allowed

    @property
    def hides_missing(self) -> bool:
        """Tell whether the missing values are so few that they must stay on one side.

        A cut with them on each side in turn would give their sum.
        """
        n_missing = self.published.n_missing
        elsewhere = [ancestor.n_missing - n_missing for ancestor in self.above]
        return any(count in FEW for count in (n_missing, *elsewhere))

    def admit(self, cut: int) -> bool:
        """Take the cut if it is safe beside those that were taken before."""
        if not self.allowed[cut] or _is_near(self.cuts, cut) or not self._suits_ancestors(cut):
            return False
        insort(self.cuts, cut)
        return True

    def _suits_ancestors(self, cut: int) -> bool:
        raise NotImplementedError


class NumberGuard(CutGuard):
    """Also keeps a node's sums from being subtracted from those of the nodes above it.

        an ancestor's rows   ─a─b─a─│─a─a─b─a─a─│─b─      a: in this node;  b: elsewhere
        this node's rows     ─a───a─│─a─a───a─a─│───

    With both cuts published in both nodes, the difference would be the one row b. So where cuts
    coincide, the rows that are elsewhere must be spaced too. Where they do not, they must be
    far apart.
    """

    def __init__(
        self, published: FeatureCuts, above: list[FeatureCuts], splits: list[int], values: Floats
    ) -> None:
        """`values` are the feature's in the node's rows, ascending."""
        cuts = sorted({0, published.n_present, *published.last_values})
        super().__init__(published, above, splits, cuts)
        self.values = values
        # For each ancestor: how many rows b lie left of each shared cut, and the counts in use.
        self.elsewhere: list[tuple[dict[int, list[int]], list[int]]] = []
        for ancestor in above:
            cuts_here = np.searchsorted(values, list(ancestor.last_values.values()), "right")
            self.keep_away_from(cuts_here)
            if ancestor.n_present + ancestor.n_missing > WHOLE_ROWS:
                self._bar_crowded(cuts_here, np.array(list(ancestor.last_values), int))
            counts_by_cut: dict[int, list[int]] = {}
            for cut, cut_above in zip(cuts_here.tolist(), ancestor.last_values):
                counts_by_cut.setdefault(cut, []).append(cut_above - cut)
            ends = [0, ancestor.n_present - published.n_present]
            if ancestor.n_missing - published.n_missing in FEW:
                # With no other row beyond it, a shared cut would part those few missing rows.
                for cut, counts in counts_by_cut.items():
                    self.allowed[cut] &= set(counts).isdisjoint(ends)
            in_use = [
                count for cut in published.last_values for count in counts_by_cut.get(cut, ())
            ]
            self.elsewhere.append((counts_by_cut, sorted(ends + in_use)))

    def _bar_crowded(self, cuts_here: Ints, cuts_above: Ints) -> None:
        """Bar an ancestor's cuts that are near each other in this node, or in the rest of it.

        Its sum less those of its other parts is one of this node's, even if the page lacks that.
        In a smaller ancestor, `SolvingGuard` finds out whether it matters.
        """
        for counts in cuts_here, cuts_above - cuts_here:
            is_crowded = is_few(counts[:, None] - counts).any(axis=1)
            self.allowed[cuts_here[is_crowded]] = False

    def admit(self, cut: int) -> bool:
        is_admitted = super().admit(cut)
        if is_admitted:
            self.published.last_values[cut] = float(self.values[cut - 1])
        return is_admitted

    def _suits_ancestors(self, cut: int) -> bool:
        shared = []
        for counts_by_cut, in_use in self.elsewhere:
            for count in counts_by_cut.get(cut, ()):
                if _is_near(in_use, count):
                    return False
                shared.append((in_use, count))
        for in_use, count in shared:
            insort(in_use, count)
        return True


class CategoryGuard(CutGuard):
    """Categories come in another order in each node, so their groups can be subtracted too.

    A category is *exposed* if it has few rows in this node, or few in the rest of an ancestor.
    Below the root, the exposed rows between two cuts must be none or many.
    """

    def __init__(
        self, published: FeatureCuts, above: list[FeatureCuts], splits: list[int], order: Ints
    ) -> None:
        """`order` holds the codes of the node's categories, in the order of the scan."""
        cuts = published.cuts_by_order.setdefault(order.tobytes(), [0, published.n_present])
        super().__init__(published, above, splits, cuts)
        assert published.sizes is not None
        sizes = published.sizes[order]
        exposed = np.zeros(len(order), np.int64)
        for ancestor in above:
            assert ancestor.sizes is not None
            rest = ancestor.sizes[order] - sizes
            exposed = np.where(is_few(sizes), sizes, np.where(is_few(rest), rest, exposed))
        self.exposed_by_cut = dict(zip(sizes.cumsum().tolist(), exposed.cumsum().tolist()))
        self.in_use = [0, int(exposed.sum())]

    def _suits_ancestors(self, cut: int) -> bool:
        exposed = self.exposed_by_cut.get(cut, 0)
        if _is_near(self.in_use, exposed):
            return False
        insort(self.in_use, exposed)
        return True
