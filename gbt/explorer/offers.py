"""One feature's candidates in one node, and the choice of those that a page keeps.

A *cut* is the number of rows that a candidate sends left, not counting the missing values. Its
*key* is twice that, and one more if the missing values go left. Candidates of any split methods
that have the same key part the rows alike, and a page keeps all of them or none. A set of
categories that a chooser made up is no cut of the scan, so its key is that of the cut -1.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbt.core.cached import cached_property
from gbt.explorer.equations import Equations
from gbt.explorer.ledger import Group, RowSet, as_bits
from gbt.explorer.privacy import FEW, is_few
from gbt.growth.candidates import NO_CUT
from gbt.kernels.records import VALID
from gbt.kernels.types import Bools, Floats, Ints, Records


@dataclass
class Offer:
    """One split method's candidates on one feature of one node."""

    trace: Records  # These are CANDIDATE records.
    thresholds: Floats
    is_chosen: Bools
    n_present: int
    n_missing: int

    @cached_property
    def cuts(self) -> Ints:
        missing_left = self.n_missing * (self.trace["missing_left"] == 1)
        return (self.trace["count"].astype(np.int64) - missing_left).clip(0, self.n_present)

    @cached_property
    def is_own_set(self) -> Bools:
        """Mark a chooser's set of categories, if the scan did not offer it."""
        return (self.trace["cut"] == NO_CUT) & np.isnan(self.thresholds)

    @cached_property
    def keys(self) -> Ints:
        cuts = np.where(self.is_own_set, -1, self.cuts)
        return 2 * cuts + ((self.trace["missing_left"] == 1) & (self.n_missing > 0))

    @cached_property
    def best(self) -> int:
        """Find the candidate of the most gain. One that a rule bars is taken only if all are."""
        is_valid = self.trace["verdict"] == VALID
        is_eligible = is_valid if is_valid.any() else ~np.isnan(self.trace["gain"])
        return int(np.where(is_eligible, self.trace["gain"], -np.inf).argmax())

    def category_order(self, sizes: Ints) -> Ints:
        """List the node's categories in the order of the scan. The last may have no candidate."""
        scanned = self.trace["cut"][np.argsort(self.cuts, kind="stable")]
        scanned = scanned[scanned != NO_CUT]
        return pd.unique(np.concatenate([scanned, np.flatnonzero(sizes)])).astype(np.int64)


def leading_keys(offers: list[Offer]) -> list[int]:
    """List the model's split and each method's best. The first offer is the trained method's."""
    chosen = offers[0].keys[offers[0].is_chosen].tolist()
    return chosen + [int(offer.keys[offer.best]) for offer in offers]


def other_keys(offers: list[Offer], points: int | None) -> list[int]:
    """List an even spread of each method's cuts, with the missing values on either side.

    The first in the list are the likeliest to stay on a private page. So the method with the fewest
    candidates comes first, and steps of the golden ratio scatter its cuts over the whole curve.
    """
    cuts = [key // 2 for key in leading_keys(offers)]
    for offer in sorted(offers, key=lambda offer: len(offer.cuts)):
        spread = np.flatnonzero(np.bincount(offer.cuts))
        if points is not None and len(spread) > points:
            spread = spread[np.linspace(0, len(spread) - 1, points).round().astype(int)]
        cuts += spread[np.argsort(np.arange(len(spread)) * 0.618 % 1)].tolist()
    ways = (0, 1) if offers[0].n_missing else (0,)
    return [2 * cut + way for cut in dict.fromkeys(cuts) for way in ways]


def _present_in_order(values: Floats) -> Floats:
    ascending = np.sort(values)
    return ascending[: ascending.searchsorted(np.nan)]  # Missing values sort last.


def _goes_left(values: Floats, last_values: Floats, missing_left: Bools) -> Bools:
    """Apply candidates to rows, as [candidate, row]. Each has a last value on the left."""
    goes_left = values <= last_values[:, None]
    goes_left[missing_left] |= np.isnan(values)
    return goes_left


class Admission:
    """Puts one feature's candidates in one node of a private page before the ledger."""

    def __init__(
        self, values: Floats, counted: Ints, group: Group, equations: Equations | None
    ) -> None:
        """`values` has one for each row of the node, and `counted` finds the group's among them.

        A category's value is its place in the order of the scan.
        """
        self.group = group
        self.equations = equations
        self.ascending = _present_in_order(values)
        self.n_missing = len(values) - len(self.ascending)
        self.values = values[counted]
        is_all = len(counted) == len(values)
        self.counted = self.ascending if is_all else _present_in_order(self.values)
        self.is_allowed = np.ones(len(self.ascending) + 1, bool)  # [cut]
        self.kept: list[int] = []
        # By its key, a candidate's two sides, and its left side's bits in the equations.
        self.waiting: dict[int, tuple[RowSet, RowSet, int]] = {}

    def keep_clear_of(self, above: "Admission") -> None:
        """Bar the cuts that would leave a few rows if they were taken from an ancestor's.

            the ancestor's rows   ─a─b─a─│─a─a─b─a─a─│─b─      a: in this node;  b: elsewhere
            this node's rows      ─a───a─│─a─a───a─a─│───

        With both cuts in both nodes, the difference is the one row b. `Equations` finds that, but
        it needs a bit for every row. This needs only counts, and serves below a large ancestor.
        """
        n_present = len(self.ascending)
        there = np.array([key // 2 for key in above.kept if key > 1], int)
        here = np.searchsorted(self.ascending, above.ascending[there - 1], "right")
        there = np.append(there, [0, len(above.ascending)])
        here = np.append(here, [0, n_present])
        near = here[:, None] + np.concatenate([FEW, np.negative(FEW)])
        self.is_allowed[near[(near > 0) & (near < n_present)]] = False
        elsewhere = there - here
        self.is_allowed[here[is_few(elsewhere[:, None] - elsewhere).any(axis=1)]] = False

    def _sides(self, last_values: Floats, missing_left: Bools) -> list[RowSet]:
        """List the left sides of some candidates, and then their right sides."""
        n_left = np.searchsorted(self.counted, last_values, "right") * ~np.isnan(last_values)
        n_left += missing_left * (len(self.values) - len(self.counted))

        def members(sides: Ints, n_rows: int) -> Bools:
            is_right, which = np.divmod(sides, max(len(last_values), 1))
            flags = _goes_left(self.values[:n_rows], last_values[which], missing_left[which])
            return flags ^ (is_right == 1)[:, None]

        return self.group.subsets(np.concatenate([n_left, len(self.values) - n_left]), members)

    def prepare(self, keys: list[int]) -> None:
        """Find the rows of all the candidates that will be asked about, but for any barred."""
        asked = np.setdiff1d(keys, self.kept).astype(np.int64)
        asked = asked[(asked >= 0) & self.is_allowed[asked // 2]]
        cuts, missing_left = asked // 2, asked % 2 == 1
        last_values = np.full(len(cuts), np.nan)  # No value is at most NaN.
        last_values[cuts > 0] = self.ascending[cuts[cuts > 0] - 1]
        sides = self._sides(last_values, missing_left)
        sums = [0] * len(asked)
        if self.equations is not None:
            places = self.equations.places_of(self.group)
            flags = _goes_left(self.values[places >= 0], last_values, missing_left)
            sums = as_bits(flags, places[places >= 0])
        self.waiting = dict(zip(asked.tolist(), zip(sides, sides[len(asked) :], sums)))

    def admit(self, keys: list[int]) -> None:
        """Keep those of the candidates that the rule allows, in the order of asking."""
        ledger = self.group.ledger
        for key in keys:
            if key not in self.waiting:
                continue
            left, right, bits = self.waiting.pop(key)
            # A few missing values stay on the side of the first candidate that is kept.
            if self.n_missing in FEW and self.kept and (key - self.kept[0]) % 2:
                continue
            if not (ledger.allows(left) and ledger.allows(right)):
                continue
            if self.equations is None or self.equations.admit(bits):
                ledger.add(left)
                ledger.add(right)
                self.kept.append(key)
