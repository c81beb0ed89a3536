"""Keep the sets of rows that a private page sums over, so that no few rows are left between them.

All the table's rows are put in one random order, and a set is known by two samples of it:

    the table's rows   ─x─·─x─·─·─│─·─x─·─·─·─x─·─x─·─·─x─      x: in the set
    its `bits`          1 0 1 0 0 │                             the table's first rows
    its `first` rows    x   x         x       x                 the set's own first rows

The bits tell large sets apart, and the first rows small ones. A set that lies within another does
so on both samples, so none is missed. In a small table the bits are the whole set.
"""

import struct
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gbt.explorer.privacy import FEW, FEWEST_ROWS
from gbt.kernels.types import Bools, Ints

N_BITS = 2048
N_FIRST = 64
ROW = np.dtype(np.uint32)  # A set's first rows are the bytes of an array of these.
EARLY_ROWS = struct.Struct(f"{FEWEST_ROWS}I")  # This reads the first few of them.

# [size][row] has the bits and first rows of some sets. Tuples of plain numbers and bytes spare the
# garbage collector a walk over every set.
Filed = defaultdict[int, dict[int, tuple[tuple[int, bytes], ...]]]


class RowSet(NamedTuple):
    size: int
    bits: int
    first: bytes


def as_bits(flags: Bools, places: Ints) -> list[int]:
    """Turn flags, as [set, row], into a long integer for each set. Each row has a bit's place."""
    # Gathering columns is quicker than scattering them. Other places read a last column of False.
    columns = np.full(places.max(initial=0) + 1, len(places))
    columns[places] = np.arange(len(places))
    padded = np.concatenate([flags, np.zeros((len(flags), 1), bool)], axis=1)
    packed = np.packbits(padded.take(columns, axis=1), axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def bits_at(places: Ints) -> int:
    """Make the long integer that has these bits."""
    flags = np.zeros(places.max(initial=0) + 1, bool)
    flags[places] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _starts_within(smaller: bytes, larger: bytes, difference: int) -> bool:
    """Tell whether two sets start as they would if one had just so many rows more."""
    inner = np.frombuffer(smaller, ROW)[: N_FIRST - difference]
    return set(np.frombuffer(larger, ROW).tolist()).issuperset(inner.tolist())


class Ledger:
    """Sets of rows, of which none is another with only a few rows more.

    If it were, the first row of the smaller would be among the first few of the larger. So the
    sets are filed by their sizes and by those rows, and only a few need to be compared.
    """

    def __init__(self, order: Ints) -> None:
        """`order` has every row of the table once."""
        self.order = order
        self.places = np.empty(len(order), np.int64)  # [row] its place in that order
        self.places[order] = np.arange(len(order))
        self.sets: set[tuple[int, int, bytes]] = set()
        self.by_first_row: Filed = defaultdict(dict)
        self.by_early_row: Filed = defaultdict(dict)

    def allows(self, rows: RowSet) -> bool:
        """Tell whether the page may hold a sum over these rows."""
        size, bits, first = rows
        if size < FEWEST_ROWS or rows in self.sets:
            return size not in FEW
        early = EARLY_ROWS.unpack_from(first)
        for difference in FEW:
            for larger, its_first in self.by_early_row[size + difference].get(early[0], ()):
                if larger & bits == bits and _starts_within(first, its_first, difference):
                    return False
            smaller_sets = self.by_first_row[size - difference]
            for row in early[: difference + 1]:
                for smaller, its_first in smaller_sets.get(row, ()):
                    if smaller & bits == smaller and _starts_within(its_first, first, difference):
                        return False
        return True

    def add(self, rows: RowSet) -> None:
        size, bits, first = rows
        if not size or rows in self.sets:
            return
        self.sets.add((size, bits, first))
        early, entry = EARLY_ROWS.unpack_from(first), ((bits, first),)
        by_first_row, by_early_row = self.by_first_row[size], self.by_early_row[size]
        by_first_row[early[0]] = by_first_row.get(early[0], ()) + entry
        for row in early:
            by_early_row[row] = by_early_row.get(row, ()) + entry

    def admit(self, groups: list["Group"]) -> bool:
        """Enter these groups if all of them are allowed, and otherwise none."""
        sets = [group.as_set() for group in groups]
        if not all(map(self.allows, sets)):
            return False
        for rows in sets:
            self.add(rows)
        return True


@dataclass
class Group:
    """The rows of a table, a node or a cell, in the order of the page's ledger."""

    rows: Ints
    ledger: Ledger

    def part(self, is_inside: Bools) -> "Group":
        """Make the group of some of these rows."""
        return Group(self.rows.compress(is_inside), self.ledger)

    def sides(self, goes_left: Bools) -> list["Group"]:
        return [self.part(goes_left), self.part(~goes_left)]

    def _bit_places(self) -> Ints:
        """List the places of the rows that have bits. They are the group's first."""
        places = self.ledger.places[self.rows[:N_BITS]]
        return places[: places.searchsorted(N_BITS)]

    def as_set(self) -> RowSet:
        first = self.rows[:N_FIRST].astype(ROW).tobytes()
        return RowSet(len(self.rows), bits_at(self._bit_places()), first)

    def subsets(self, sizes: Ints, members: Callable[[Ints, int], Bools]) -> list[RowSet]:
        """Give what `as_set` would for many parts, but read only as many rows as that takes.

        `members(parts, n)` flags, as [part, row], which of the first n rows are in those parts.
        """
        pending, places = np.arange(len(sizes)), self._bit_places()
        bits = as_bits(members(pending, len(places)), places)
        firsts = [b""] * len(sizes)
        n_read = 4 * N_FIRST
        while len(pending):
            flags = members(pending, n_read)
            rows = self.rows[:n_read].astype(ROW)
            members_at = np.flatnonzero(flags)
            found = np.tile(rows, len(flags))[members_at].tobytes()  # one part's after another's
            bounds = members_at.searchsorted(len(rows) * np.arange(len(flags) + 1))
            n_wanted = np.minimum(sizes[pending], N_FIRST)
            is_done = (np.diff(bounds) >= n_wanted) | (n_read >= len(self.rows))
            starts = ROW.itemsize * bounds[:-1]
            stops = starts + ROW.itemsize * n_wanted
            for part, start, stop in np.column_stack([pending, starts, stops])[is_done].tolist():
                firsts[part] = found[start:stop]
            pending = pending[~is_done]
            n_read *= 6
        return list(map(RowSet, sizes.tolist(), bits, firsts))
