"""Keep the sets of rows that a private page sums over, so that no few rows are left between them.

A set is held as one long integer, with a bit for each row.
"""

import copy
import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gbt.explorer.privacy import FEW, FEWEST_ROWS
from gbt.kernels.types import Bools, Ints

WHOLE_ROWS = 2048  # A larger group has bits for only a random sample of so many rows.


class RowSet(NamedTuple):
    size: int
    bits: int


def _first_rows(bits: int) -> list[int]:
    """Number a set's first `FEWEST_ROWS` rows from 1. Where it has fewer, 0 stands for the rest."""
    rows = []
    for _ in range(FEWEST_ROWS):
        lowest = bits & -bits
        rows.append(lowest.bit_length())
        bits ^= lowest
    return rows


class Ledger:
    """Sets of rows, of which none is another with only a few rows more.

    If it were, the first row of the smaller would be among the first few of the larger. So the
    sets are filed by their sizes and by those rows, and only a few need to be compared.
    """

    def __init__(self) -> None:
        # Tuples of plain numbers spare the garbage collector a walk over every set.
        self.sets: set[tuple[int, int]] = set()
        self.by_first_row: dict[tuple[int, int], tuple[int, ...]] = {}
        self.by_early_row: dict[tuple[int, int], tuple[int, ...]] = {}

    def allows(self, rows: RowSet) -> bool:
        """Tell whether the page may hold a sum over these rows."""
        if rows in self.sets:
            return True
        size, bits = rows
        early = _first_rows(bits)
        for difference in FEW:
            for larger in self.by_early_row.get((size + difference, early[0]), ()):
                if larger & bits == bits:
                    return False
            for row in early[: difference + 1]:
                for smaller in self.by_first_row.get((size - difference, row), ()):
                    if smaller & bits == smaller:
                        return False
        return size not in FEW

    def add(self, rows: RowSet) -> None:
        if rows in self.sets:
            return
        size, bits = rows
        self.sets.add((size, bits))
        early = _first_rows(bits)
        self.by_first_row[size, early[0]] = (*self.by_first_row.get((size, early[0]), ()), bits)
        for row in set(early):
            self.by_early_row[size, row] = (*self.by_early_row.get((size, row), ()), bits)


class Group:
    """The rows of a table, a node or a cell, in a random order, with the ledger of their subsets.

    A group of up to `WHOLE_ROWS` rows shares its bits and its ledger with all its parts, so a small
    table has one ledger for the whole page. A larger group has its own. A set that lies within
    another does so on a sample too, so the sample misses none.
    """

    def __init__(self, rows: Ints, ledgers: dict[bytes, Ledger]) -> None:
        """Groups of the same rows find the same one of `ledgers`, in any round of any model."""
        self.rows = rows
        self.ledgers = ledgers
        self.places = np.arange(min(len(rows), WHOLE_ROWS))  # The first rows have these bits.
        self.n_bits = len(self.places)
        key = hashlib.blake2b(np.append(rows[:WHOLE_ROWS], len(rows)).tobytes()).digest()
        self.ledger = ledgers.setdefault(key, Ledger())

    @property
    def is_whole(self) -> bool:
        return len(self.rows) <= WHOLE_ROWS

    def part(self, is_inside: Bools) -> "Group":
        """Make the group of some of these rows."""
        if not self.is_whole:
            return Group(self.rows[is_inside], self.ledgers)
        part = copy.copy(self)
        part.rows = self.rows[is_inside]
        part.places = self.places[is_inside]
        return part

    def bits(self, flags: Bools) -> list[int]:
        """Turn flags, as [set, row that has a bit], into each set's bits."""
        placed = flags
        if len(self.places) < self.n_bits:
            placed = np.zeros((len(flags), self.n_bits), bool)
            placed[:, self.places] = flags
        packed = np.packbits(placed, axis=1, bitorder="little")
        return [int.from_bytes(row.tobytes(), "little") for row in packed]

    @property
    def all_bits(self) -> int:
        return self.bits(np.ones((1, len(self.places)), bool))[0]

    def sides(self, goes_left: Bools) -> list[RowSet]:
        """Give the two sides of a split of these rows."""
        n_left = int(np.count_nonzero(goes_left))
        sampled = goes_left[:WHOLE_ROWS]
        left, right = self.bits(np.array([sampled, ~sampled]))
        return [RowSet(n_left, left), RowSet(len(self.rows) - n_left, right)]


def admit(splits: list[tuple[Group, Bools]]) -> bool:
    """Enter both sides of each group's split if all of them are allowed, and otherwise none."""
    entries = [(group.ledger, side) for group, left in splits for side in group.sides(left)]
    if not all(ledger.allows(side) for ledger, side in entries):
        return False
    for ledger, side in entries:
        ledger.add(side)
    return True


class Equations:
    """The sums along one feature of one tree, solved as a patient reader would solve them.

    A parent's sum less one from each of its children can leave a single row, although no two of
    the three are near each other. So the sets are kept in reduced echelon form, by Gaussian
    elimination modulo 2, in which adding and subtracting are both XOR. Each equation has a
    *pivot*, a row that is in no other. If one row can be solved for, it is an equation alone.
    """

    def __init__(self, ledger: Ledger, groups: Iterable[Group]) -> None:
        """The reader starts from the sums over those of the groups that share this ledger."""
        self.by_pivot: dict[int, int] = {}
        self.pivots = 0
        for group in groups:
            if group.ledger is ledger:
                self.admit(group.all_bits)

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
