r"""The one tree format: an array of node records, and what can be read off it.

Nodes are numbered in the order in which they were made. The two children of a node are made
together, so a node records only `left`, and its right child is `left + 1`:

             0            node    0    1    2    3    4
           /   \          left    1   -1    3   -1   -1
          1     2
               / \        A leaf has left = -1.
              3   4       A child always comes after its parent.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gbt.data.schema import Schema
from gbt.data.targets import read_only
from gbt.data.types import Category
from gbt.kernels.records import TREE_NODE
from gbt.kernels.types import Bools, Floats, Ints, Records

NO_SETS = read_only(np.zeros((0, 0), np.int64))
NO_SCHEMA = Schema(None, [])  # for a tree that travels between machines without its schema


class Slopes(NamedTuple):
    """Linear leaves. Each adds Σ slope · (x - centre) over those of its terms whose x is finite."""

    features: Ints  # [node, term], with -1 where a node has fewer terms
    centres: Floats  # [node, term]
    slopes: Floats  # [node, term]


def _frozen(array: np.ndarray) -> np.ndarray:
    """Read-only and C-ordered, so that every tree's arrays have the same types for a kernel."""
    flags = array.flags
    if flags.c_contiguous and not flags.writeable:
        return array
    return read_only(np.ascontiguousarray(array))


@dataclass(eq=False, repr=False, frozen=True)
class TreeStructure:
    """A tree's arrays. `gbt.Tree` describes them, and adds what needs the predictor or pandas."""

    nodes: Records  # TREE_NODE [node]
    sets: Ints = field(default_factory=lambda: NO_SETS)  # [categorical split, word of 64 bits]
    votes: Floats | None = None  # [node, class or score]
    output: int = 0
    schema: Schema = NO_SCHEMA  # the names of the features and of their categories
    vector: bool = False
    linear: Slopes | None = None
    _neighbours: Floats | None = None  # [node, 2] the training values around its threshold

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, object]) -> None:
        """Make the arrays read-only, in a new tree and in an unpickled one alike."""
        fields = vars(self)  # The class is frozen, so its attributes cannot be assigned.
        fields.update(state)
        if "_gaps" in fields:  # A pickle by release 0.2 has this name for them.
            fields["_neighbours"] = fields.pop("_gaps")
        fields["nodes"] = _frozen(self.nodes)
        fields["sets"] = _frozen(self.sets)
        if self.votes is not None:
            fields["votes"] = read_only(self.votes)
        if self.linear is not None:
            fields["linear"] = Slopes(*map(_frozen, self.linear))

    @property
    def n_leaves(self) -> int:
        """How many leaves it has."""
        return (len(self.nodes) + 1) // 2

    @property
    def values(self) -> Floats:
        """What each node would add to the raw scores, as [node, score]."""
        return self.nodes["value"][:, None] if self.votes is None else self.votes

    @property
    def parents(self) -> Ints:
        """Each node's parent. The root has -1."""
        inner = np.flatnonzero(self.nodes["left"] >= 0)
        left_children = self.nodes["left"][inner]
        parents = np.full(len(self.nodes), -1)
        parents[left_children] = inner
        parents[left_children + 1] = inner
        return parents

    @property
    def depths(self) -> Ints:
        """Each node's depth. The root has 0."""
        depths = [0]
        for parent in self.parents[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    def path_to(self, node: int) -> list[int]:
        """Return the nodes from the root down to `node`."""
        parents = self.parents
        path = [int(node)]
        while path[-1] != 0:
            path.append(int(parents[path[-1]]))
        return path[::-1]

    def set_codes(self, node: int | np.integer) -> Ints:
        """Return the codes of the categories that go the other way than missing values."""
        if self.nodes["categories"][node] < 0 or self.nodes["left"][node] < 0:  # It has no set.
            return np.zeros(0, np.int64)
        words = self.sets[self.nodes["categories"][node]].astype("<i8")
        return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))

    @property
    def shown_nodes(self) -> Records:
        """`nodes` in the user's columns, where a split on means is one of its column's categories.

        Such a split has no threshold, and no row in `sets`: `goes_left` gives its categories.
        """
        schema = self.schema
        if not schema.orders:
            return self.nodes
        nodes = self.nodes.copy()
        for feature in np.intersect1d(nodes["feature"], schema.looked_up).tolist():
            splits = self.nodes["feature"] == feature
            (if_missing,) = schema.values_of_codes(feature, np.array([np.nan]))
            if not np.isnan(if_missing):
                nodes["missing_left"][splits] = if_missing <= nodes["threshold"][splits]
            nodes["feature"][splits] = schema.origins[feature]
            nodes["threshold"][splits] = np.nan
        return nodes

    def column_of(self, node: int | np.integer) -> int:
        """Return the column that users see a split as being on. A leaf has -1."""
        if self.nodes["left"][node] < 0:
            return -1
        return int(self.schema.origins[self.nodes["feature"][node]])

    def goes_left(self, node: int | np.integer) -> Bools | None:
        """Return whether each category goes left, by its code, and then whether the missing do.

        It is None unless the node splits a column of categories.
        """
        record = self.nodes[node]
        if record["left"] < 0 or self.column_of(node) not in self.schema.categories:
            return None
        codes = np.arange(len(self.schema.categories[self.column_of(node)]))
        values = self.schema.values_of_codes(int(record["feature"]), np.append(codes, np.nan))
        missing_left = bool(record["missing_left"])
        if record["categories"] >= 0:
            return np.isin(values, self.set_codes(node)) != missing_left
        return np.where(np.isnan(values), missing_left, values <= record["threshold"])

    def categories_left(self, node: int) -> list[Category] | None:
        """Return the training categories that go left, or None if the split is not categorical."""
        goes_left = self.goes_left(node)
        if goes_left is None:
            return None
        return self.schema.categories[self.column_of(node)][goes_left[:-1]].tolist()

    @property
    def _has_adaboost_votes(self) -> bool:
        """Of the kinds of `votes` that are not steps, only AdaBoost's can be negative."""
        return self.votes is not None and not self.vector and bool(self.votes.min() < 0)

    @property
    def _weight_unit(self) -> float:
        """What text and pictures multiply H and gains by, so that AdaBoost's weights sum to 1."""
        return 1 / float(self.nodes["H"][0]) if self._has_adaboost_votes else 1.0


def joined_nodes(trees: Iterable[TreeStructure]) -> Records:
    """The nodes of all the trees, end to end. `np.concatenate` would copy them field by field."""
    return np.frombuffer(bytearray().join([tree.nodes.tobytes() for tree in trees]), TREE_NODE)
