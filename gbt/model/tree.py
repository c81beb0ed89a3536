"""The one tree format."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gbt.core.display import as_html

NO_SETS = np.zeros((0, 0), np.int64)


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(eq=False, repr=False, frozen=True)
class Tree:
    """One fitted tree. Nodes are numbered in order of creation, and the root is 0.

    A row goes left when its value is at most the threshold. A missing value, or a category that
    the node did not see, goes the way of `missing_goes`. A tree is read-only.

    Attributes
    ----------
    nodes : structured ndarray
        A record per node. The right child is `left + 1`. In a tree with `votes`, G is 0, or with
        two classes and Gini's criterion, minus the weight of the second class.
    sets : ndarray
        For each categorical split, the bits of the categories that go against the default.
    votes : ndarray or None
        For a tree that predicts all classes at once, each node's value for each class.
    output : int
        The raw score that the tree adds to: its class, in multiclass boosting.
    """

    nodes: np.ndarray
    sets: np.ndarray = field(default_factory=lambda: NO_SETS)
    votes: np.ndarray | None = None
    output: int = 0
    schema: Any = None  # names the features and categories

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, own in state.items():
            vars(self)[name] = read_only(own) if isinstance(own, np.ndarray) else own

    def with_node_values(self, values: np.ndarray) -> "Tree":
        """A copy with another value in each node."""
        nodes = self.nodes.copy()
        nodes["value"] = values
        return replace(self, nodes=nodes)

    @property
    def n_leaves(self) -> int:
        """How many leaves it has."""
        return (len(self.nodes) + 1) // 2

    @property
    def values(self) -> np.ndarray:
        """What each node would add to the raw scores, as [node, score]."""
        return self.nodes["value"][:, None] if self.votes is None else self.votes

    @property
    def parents(self) -> np.ndarray:
        """Each node's parent; -1 for the root."""
        parents, inner = np.full(len(self.nodes), -1), np.flatnonzero(self.nodes["left"] >= 0)
        parents[self.nodes["left"][inner]] = parents[self.nodes["left"][inner] + 1] = inner
        return parents

    @property
    def depths(self) -> np.ndarray:
        """Each node's depth; 0 for the root."""
        depths = [0]
        for parent in self.parents[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    def path_to(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        parents, path = self.parents, [int(node)]
        while path[-1]:
            path.append(int(parents[path[-1]]))
        return path[::-1]

    def set_codes(self, node: int | np.integer) -> np.ndarray:
        """The codes of the categories that go against the default at a categorical split."""
        words = self.sets[self.nodes["categories"][node]].astype("<i8")
        return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))

    def categories_left(self, node: int) -> list[Any] | None:
        """The training categories that go left at a node, or None if it is not such a split."""
        record = self.nodes[node]
        if record["categories"] < 0:
            return None
        known = self.schema.categories[record["feature"]]
        member = np.isin(np.arange(len(known)), self.set_codes(node))
        return known[member != bool(record["missing_left"])].tolist()

    def describe(self, node: int, most: int = 4) -> str:
        """A split's test in words, naming at `most` so many categories. True goes left."""
        record, left = self.nodes[node], self.categories_left(node)
        f, threshold = int(record["feature"]), float(record["threshold"])
        name, kind = self.schema.title(f), self.schema.kinds[f]
        if left is not None:
            more = [f"+{len(left) - most}"] * (len(left) > most)
            return f"{name} ∈ {{{', '.join([*map(str, left[:most]), *more])}}}"
        if not threshold < np.inf:
            return f"{name} is {'present' if threshold > 0 else 'missing'}"
        if kind in ("datetime", "duration") and abs(threshold) < 9e9:
            convert = pd.Timestamp if kind == "datetime" else pd.Timedelta
            return f"{name} ≤ {convert(int(threshold), unit='s')}"
        digits = 4 if abs(threshold) < 1e3 else 6 if abs(threshold) < 1e5 else 10
        return f"{name} ≤ {threshold:.{digits}g}"

    def to_frame(self) -> pd.DataFrame:
        """A row per node.

        Returns
        -------
        DataFrame
            `feature`, `threshold`, `missing_goes`, `left`, `right` (-1 in a leaf), `gain` (net
            of γ), `G`, `H`, `n` (rows drawn), `value` (after shrinkage), `depth`, and
            `categories` (those that go left) if the tree splits on any.
        """
        nodes, labels = self.nodes, self.schema.labels
        inner, index = nodes["left"] >= 0, pd.RangeIndex(len(nodes), name="node")
        sides = np.where(nodes["missing_left"] != 0, "left", "right").astype(object)
        sides[~inner] = None
        features = [labels[f] if f >= 0 else None for f in nodes["feature"].tolist()]
        columns: dict[str, Any] = {
            "feature": pd.Series(features, index, object),
            "threshold": nodes["threshold"],
            "missing_goes": pd.Series(sides, index, object),
            "left": nodes["left"],
            "right": np.where(inner, nodes["left"] + 1, -1),
            **{name: nodes[name] for name in ("gain", "G", "H", "n")},
            "value": nodes["value"] if self.votes is None else list(self.votes),
            "depth": self.depths,
        }
        if len(self.sets):
            columns["categories"] = [self.categories_left(node) for node in index]
        return pd.DataFrame(columns, index)

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves, depth {self.depths.max()}>"

    def _repr_html_(self) -> str:
        heading = f"<p><b>Tree</b> of {self.n_leaves} leaves, depth {self.depths.max()}</p>"
        return heading + as_html(self.to_frame())
