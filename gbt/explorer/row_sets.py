"""Bar the candidates whose sums, together with others on the page, would single out a few rows.

Each set of rows is held as one long integer, with a bit for each row.
"""

from collections import defaultdict

import numpy as np

from gbt.explain.replay import GrownTree
from gbt.explorer.privacy import FEW, FEWEST_ROWS, WHOLE_ROWS
from gbt.kernels.types import Bools, Ints

Side = tuple[int, int]  # One side of a split has a number of rows, and their bits.


def _as_bits(flags: Bools) -> list[int]:
    """Turn each row of flags into one long integer, in which flag k is bit k."""
    packed = np.packbits(flags, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


class NestingGuard:
    """Finds a side that is a published side with a few rows more or less.

    That happens between features that rise together, such as a radius and an area.
    """

    def __init__(self) -> None:
        self.sides: dict[int, set[int]] = defaultdict(set)  # They are filed by their sizes.

    def inherit(self, parent: "NestingGuard", node_bits: int) -> None:
        """Take over those of the parent's sides that lie nearly within this node."""
        outside = ~node_bits
        for size, sides in parent.sides.items():
            near = {bits for bits in sides if (bits & outside).bit_count() < FEWEST_ROWS}
            if near:
                self.sides[size] = near

    def is_nested(self, side: Side) -> bool:
        size, bits = side
        for difference in FEW:
            for smaller in self.sides.get(size - difference, ()):
                if smaller & bits == smaller:
                    return True
            for larger in self.sides.get(size + difference, ()):
                if larger & bits == bits:
                    return True
        return False

    def add(self, side: Side) -> None:
        size, bits = side
        self.sides[size].add(bits)


class SolvingGuard:
    """Does what a patient reader would: solves the sums along one feature of a tree as equations.

    A parent's sum less one from each of its children can leave a single row, although no two of
    the three are near each other. So the guard keeps all the sets in reduced echelon form, by
    Gaussian elimination modulo 2, in which adding and subtracting are both XOR. Each equation has
    a *pivot*, a row that is in no other. If one row can be solved for, it is an equation alone.
    """

    def __init__(self, leaves: list[int]) -> None:
        """The reader starts from the sums of the model's leaves."""
        # The row of a leaf of one is known already, and would only slow the elimination.
        leaves = [bits for bits in leaves if bits.bit_count() > 1]
        self.unknown = sum(leaves)
        self.equations = {bits.bit_length() - 1: bits for bits in leaves}
        self.pivots = sum(1 << pivot for pivot in self.equations)

    def admit(self, bits: int) -> bool:
        """Add the sum over these rows, unless that leaves an equation of only a few rows."""
        bits &= self.unknown
        while shared := bits & self.pivots:
            bits ^= self.equations[shared.bit_length() - 1]
        if not bits:
            return True  # The reader can work this sum out from the others.
        new_pivot = bits.bit_length() - 1
        flag = 1 << new_pivot
        changed = {pivot: rows ^ bits for pivot, rows in self.equations.items() if rows & flag}
        changed[new_pivot] = bits
        if min(map(int.bit_count, changed.values())) < FEWEST_ROWS:
            return False
        self.equations |= changed
        self.pivots |= flag
        return True


class NodeGuard:
    """Puts the candidates of one node before both guards.

    A large node has bits for only a random sample of its rows. A side that lies within another
    does so on the sample too, so `NestingGuard` misses none. `SolvingGuard` needs every row, so it
    starts at the first node that is small enough, and serves all the nodes below that one.
    """

    def __init__(
        self, grown: GrownTree, node: int, ranks: Ints, parent: "NodeGuard | None"
    ) -> None:
        """`ranks` gives each row of the table its place in a random order."""
        rows = grown.rows(node).astype(np.int64)
        self.n_rows = len(rows)
        self.is_whole = len(rows) <= WHOLE_ROWS
        self.parent = parent if parent is not None and parent.is_whole else None
        self.sample: Ints
        self.leaves: list[int]
        self.solving: dict[int, SolvingGuard]  # Each feature has one.
        if self.parent is None:
            self.sample = rows[np.argsort(ranks[rows])[:WHOLE_ROWS]]
            self.leaves = self._leaves_below(grown, node) if self.is_whole else []
            self.solving = {}
        else:
            self.sample = self.parent.sample
            self.leaves = self.parent.leaves
            self.solving = self.parent.solving

        # These are the places of the sample's rows among the node's, for those that it has.
        self.places = np.searchsorted(rows, self.sample).clip(max=len(rows) - 1)
        self.is_inside = rows[self.places] == self.sample
        (self.node_bits,) = _as_bits(self.is_inside[None])
        self.nesting = NestingGuard()
        if self.parent is not None:
            self.nesting.inherit(self.parent.nesting, self.node_bits)

    def _leaves_below(self, grown: GrownTree, top: int) -> list[int]:
        bit_of_row = {row: bit for bit, row in enumerate(self.sample.tolist())}
        lefts = grown.tree.nodes["left"]
        leaves, waiting = [], [top]
        while waiting:
            node = waiting.pop()
            if lefts[node] >= 0:
                waiting += [lefts[node], lefts[node] + 1]
            else:
                leaves.append(sum(1 << bit_of_row[row] for row in grown.rows(node).tolist()))
        return leaves

    def admit(self, feature: int, goes_left: Bools, sizes: Ints, is_chosen: Bools) -> Bools:
        """Take those of one feature's candidates that are safe, and the model's split in any case.

        `goes_left` is [candidate, row at one of `places`], and `sizes` counts all that go left.
        """
        if self.is_whole and feature not in self.solving:
            self.solving[feature] = SolvingGuard(self.leaves)
        is_admitted = is_chosen.copy()
        for k, left in enumerate(zip(sizes.tolist(), _as_bits(goes_left & self.is_inside))):
            size, bits = left
            right = self.n_rows - size, self.node_bits ^ bits
            if not is_chosen[k]:
                if self.nesting.is_nested(left):
                    continue
                # This node's sides come in pairs, so only those from above need a second look.
                if self.parent is not None and self.nesting.is_nested(right):
                    continue
                if self.is_whole and not self.solving[feature].admit(bits):
                    continue
            is_admitted[k] = True
            self.nesting.add(left)
            self.nesting.add(right)
        return is_admitted
