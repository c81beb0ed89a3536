"""Solve the sums along one feature of one tree, as a patient reader of a private page would.

A parent's sum less one from each of its children can leave a single row, although no two of the
three are near each other. So the sets are kept in reduced echelon form, by Gaussian elimination
modulo 2, in which adding and subtracting are both XOR. A set is a long integer with a bit for each
row. Each equation has a *pivot*, a row that is in no other. If one row can be solved for, it is an
equation alone.
"""

import copy
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gbt.explorer.ledger import Group, bits_at
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.kernels.types import Floats, Ints

MOST_ROWS = 2048  # Along a numeric feature, a branch of up to so many rows has equations.


class Equations:
    """What a reader knows of the sums over some rows."""

    def __init__(self, rows: Ints) -> None:
        self.rows = pd.Index(rows)
        self.by_pivot: dict[int, int] = {}
        self.pivots = 0

    def places_of(self, group: Group) -> Ints:
        """Find the bit of each of a group's rows, or -1 if it has none."""
        return self.rows.get_indexer(group.rows)

    def bits_of(self, group: Group) -> int:
        places = self.places_of(group)
        return bits_at(places[places >= 0])

    def covers(self, group: Group) -> bool:
        return len(group.rows) <= len(self.rows) and bool((self.places_of(group) >= 0).all())

    def knowing(self, groups: Iterable[Group]) -> "Equations":
        """Return a copy that also has the sums over these groups."""
        known = copy.copy(self)
        known.by_pivot = dict(self.by_pivot)
        for group in groups:
            known.admit(self.bits_of(group))
        return known

    def admit(self, bits: int) -> bool:
        """Add the sum over these rows, unless that leaves an equation of too few."""
        while shared := bits & self.pivots:
            bits ^= self.by_pivot[shared.bit_length() - 1]
        if not bits:
            return True  # The reader can work this sum out from the others.
        new_pivot = bits.bit_length() - 1
        flag = 1 << new_pivot
        changed = {pivot: rows ^ bits for pivot, rows in self.by_pivot.items() if rows & flag}
        changed[new_pivot] = bits
        if min(map(int.bit_count, changed.values())) < FEWEST_ROWS:
            return False
        self.by_pivot |= changed
        self.pivots |= flag
        return True


def stand_ins(nodes: list[Group], codes: Floats) -> Ints:
    """Choose the rows that can stand for a whole tree's, along a categorical feature.

    No sum parts the rows of one category in one leaf. So `FEWEST_ROWS` of them make an equation
    large enough whenever all of them would. `nodes` has parents first, and `codes` is by row.
    """
    leaves = np.zeros(len(codes), np.int64)
    for place, node in enumerate(nodes):
        leaves[node.rows] = place
    rows = nodes[0].rows
    alike = pd.Series(rows).groupby([leaves[rows], np.nan_to_num(codes[rows], nan=-1)])
    return alike.head(FEWEST_ROWS).to_numpy()
