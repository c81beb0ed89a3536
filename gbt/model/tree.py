"""The one tree format."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gbt.core.display import as_html
from gbt.data.category_means import CategoryOrders
from gbt.data.dataset import table_of
from gbt.data.targets import by_row, read_only
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.outline import as_lines
from gbt.model.predictor import Predictor

NO_SETS = np.zeros((0, 0), np.int64)


class Slopes(NamedTuple):
    """Linear leaves: each adds Σ slope · (x - centre), over its terms whose x is finite."""

    features: np.ndarray  # [node, term], with -1 for none
    centres: np.ndarray
    slopes: np.ndarray


class MeanSplits(NamedTuple):
    """The splits of a tree that were found as thresholds on the means of rare categories."""

    orders: CategoryOrders
    nodes: np.ndarray  # the nodes that have such a split,
    columns: np.ndarray  # the order that each one cuts,
    thresholds: np.ndarray  # and the greatest mean that it sends left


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
        For a tree that predicts all classes or scores at once, each node's value for each.
    vector : bool
        Whether `votes` holds steps of raw scores, and not shares or votes of classes.
    linear : (features, centres, slopes) or None
        For linear leaves, three arrays of shape (nodes, terms): see `with_values`.
    output : int
        The raw score that the tree adds to: its class, in multiclass boosting.
    """

    nodes: np.ndarray
    sets: np.ndarray = field(default_factory=lambda: NO_SETS)
    votes: np.ndarray | None = None
    output: int = 0
    schema: Any = None  # names the features and categories
    vector: bool = False
    linear: Slopes | None = None
    _mark: int = 0  # tells a `Dataset` that it still knows which leaf each of its rows is in
    _gaps: np.ndarray | None = None  # [node, 2] the training values on either side of a threshold
    _shares: np.ndarray | None = None  # [node] its share of the training weight, if not that of n
    _by_means: MeanSplits | None = None

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, nodes=read_only(state["nodes"]), sets=read_only(state["sets"]))
        if self.votes is not None:
            vars(self)["votes"] = read_only(self.votes)
        if self.linear is not None:
            vars(self)["linear"] = Slopes(*map(read_only, self.linear))

    def _with_node_values(self, values: np.ndarray) -> "Tree":
        """A copy with another value, or row of values, in each node."""
        if values.ndim == 2 and (values.shape[1] > 1 or self.votes is not None):
            return replace(self, votes=values, vector=self.vector or self.votes is None)
        nodes = self.nodes.copy()
        nodes["value"] = values.ravel()
        return replace(self, nodes=nodes, votes=None, vector=False)

    def with_values(self, values: Any, linear: Any = None) -> "Tree":
        """A copy with other leaves. Each inner node gets the H-weighted mean of its children.

        Parameters
        ----------
        values : array-like
            A value, or a row of them, for each node or for each leaf, in the order of `nodes`.
        linear : (features, centres, slopes), optional
            Three arrays of shape (nodes, terms). For each term whose feature is not -1 and whose
            x is finite, a leaf adds slope × (x - centre) to its value.

        Returns
        -------
        Tree
        """
        left, cover = self.nodes["left"], self.nodes["H"].tolist()
        given, leaves = np.asarray(values, float), left < 0
        if given.ndim not in (1, 2) or len(given) not in (len(left), self.n_leaves):
            raise ValueError(
                f"values must have a row for each of the {len(left)} nodes, or of the "
                f"{self.n_leaves} leaves; got shape {given.shape}"
            )
        found = np.zeros((len(left), *given.shape[1:]))
        found[leaves] = given[leaves] if len(given) == len(left) else given
        if not np.isfinite(found).all():
            raise ValueError(
                f"the value of leaf {np.argwhere(~np.isfinite(found))[0, 0]} is not finite"
            )
        value = found.tolist() if found.ndim == 1 else list(found)
        for node, a in reversed(list(enumerate(left.tolist()))):
            if a >= 0:
                value[node] = (value[a] * cover[a] + value[a + 1] * cover[a + 1]) / (
                    cover[node] or 1
                )
        tree = self._with_node_values(np.array(value))
        return replace(tree, linear=None if linear is None else tree._read_slopes(*linear))

    def _read_slopes(self, features: Any, centres: Any, slopes: Any) -> Slopes:
        found = Slopes(
            np.array(features, np.int64), np.array(centres, float), np.array(slopes, float)
        )
        shape = len(self.nodes), *found.features.shape[-1:]
        if self.votes is not None:
            raise ValueError("linear leaves cannot be combined with vector leaves")
        if len(shape) != 2 or any(part.shape != shape for part in found):
            raise ValueError(f"linear must be three arrays of shape ({len(self.nodes)}, terms)")
        known = (found.features >= -1) & (found.features < len(self.schema.kinds))
        if not (known.all() and np.isfinite(found[1:]).all()):
            raise ValueError("a linear leaf needs columns of X, and finite centres and slopes")
        return found

    def _scaled(self, factor: float, limit: Any = np.inf) -> "Tree":
        tree = self._with_node_values((factor * self.values).clip(-limit, limit))
        linear = self.linear and self.linear._replace(slopes=factor * self.linear.slopes)
        return replace(tree, linear=linear)

    def _knows_leaves(self, X: Any) -> Any:
        """For the rows that it was just grown on, a function that adds a value for each node."""
        mark, add = getattr(X, "_newest", None) or (None, None)
        return add if mark == self._mark else None

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row of a table or `Dataset` reaches, as a place in `nodes`."""
        numbered = self._with_node_values(np.arange(len(self.nodes), dtype=float))
        return replace(numbered, linear=None).predict(X).astype(np.int64)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's leaf value, of shape (rows,) or (rows, scores)."""
        add = self._knows_leaves(X) if self.votes is None and self.linear is None else None
        if add is not None and add(self, score := np.zeros(len(X))):
            return score
        table = table_of(X, self.schema, "this tree")
        with JobThreads(None, table.n_rows * len(table.absent)).at_work():
            predictor = Predictor([replace(self, output=0)], [1.0], len(table.absent))
            return by_row(
                predictor.add(table, np.zeros((self.values.shape[1], table.n_rows)))
            ).copy()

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
        name = self.schema.title(f)
        if left is not None:
            more = [f"+{len(left) - most}"] * (len(left) > most)
            return f"{name} ∈ {{{', '.join([*map(str, left[:most]), *more])}}}"
        if not threshold < np.inf:
            return f"{name} is {'present' if threshold > 0 else 'missing'}"
        return f"{name} ≤ {self.threshold_text(node)}"

    def threshold_text(self, node: int) -> str:
        """The shortest number that parts the training rows as the node's threshold does.

        A tree that does not know its training values gives the threshold itself.
        """
        f, threshold = int(self.nodes["feature"][node]), float(self.nodes["threshold"][node])
        if not np.isfinite(threshold):
            return "" if np.isnan(threshold) else str(threshold)
        if self._gaps is not None:
            low, high = self._gaps[node].tolist()
        elif self.schema.origin == "xgboost":  # It reads every value as a float32.
            single = np.float32(threshold)
            single = single if float(single) <= threshold else np.nextafter(single, -np.inf)
            low, high = float(single), float(np.nextafter(single, np.inf))
        else:
            low, high = threshold, math.nextafter(threshold, math.inf)
        return self.schema.threshold_words(f, threshold, low, high)

    @property
    def _weight_unit(self) -> float:
        """What text and pictures multiply H and gains by: AdaBoost's weights are to sum to 1."""
        is_samme = self.votes is not None and not self.vector and self.votes.min() < 0
        return 1 / float(self.nodes["H"][0]) if is_samme else 1.0

    def to_frame(self) -> pd.DataFrame:
        """A row per node.

        Returns
        -------
        DataFrame
            `feature`, `threshold`, `missing_goes`, `left`, `right` (-1 in a leaf), `gain` (net
            of γ), `G`, `H`, `n` (rows drawn), `value` (after shrinkage), `depth`, and
            `categories` (those that go left) if the tree splits on any. Linear leaves add `slopes`.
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
        if self.linear is not None:
            terms = zip(self.linear.features.tolist(), self.linear.slopes.tolist())
            columns["slopes"] = [{labels[f]: b for f, b in zip(*row) if f >= 0} for row in terms]
        if len(self.sets):
            columns["categories"] = [self.categories_left(node) for node in index]
        return pd.DataFrame(columns, index)

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves, depth {self.depths.max()}>"

    def __str__(self) -> str:
        return as_lines(self)

    def _repr_html_(self) -> str:
        heading = f"<p><b>Tree</b> of {self.n_leaves} leaves, depth {self.depths.max()}</p>"
        thresholds = [self.threshold_text(node) for node in range(len(self.nodes))]
        return heading + as_html(self.to_frame().assign(threshold=thresholds))
