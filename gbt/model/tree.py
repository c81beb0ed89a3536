"""One fitted tree, as users and plug-ins see it. `gbt.model.structure` draws its arrays."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gbt.core.display import as_html
from gbt.data.dataset import Dataset, TableOrDataset, table_of
from gbt.data.targets import by_row
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.score.node_weights import average_upwards, sum_upwards
from gbt.kernels.types import Bools, Floats, Ints
from gbt.model import few_trees, text
from gbt.model.structure import NO_SETS, Slopes, TreeStructure

__all__ = ["NO_SETS", "Slopes", "Tree"]


@dataclass(eq=False, repr=False, frozen=True)
class Tree(TreeStructure):
    """One fitted tree. Nodes are numbered in order of creation, and the root is 0.

    A row goes left when its value is at most the threshold. A missing value, or a category that
    the node did not see, goes the way of `missing_goes`. A tree is read-only.

    Attributes
    ----------
    nodes : structured ndarray
        A record per node. The right child is `left + 1`. In a tree with `votes`, G is 0, or with
        two classes and Gini's criterion, minus the weight of the second class. A `feature` past
        the columns of X is a cross, or is looked up by a rare category. `shown_nodes` has the same
        records with the categorical column in its place.
    sets : ndarray
        For each categorical split, a bit for each category. It is set if the category goes the
        other way than missing values do.
    votes : ndarray or None
        None if each node has a single value, which is `nodes["value"]`. Otherwise each node has
        several, and this holds them as (nodes, classes or scores). In a decision tree or a forest
        they are the shares of the classes. In AdaBoost they are the tree's vote: positive for the
        class that it chooses, and negative for the others. If `vector` is true, they are a step
        for each raw score. `values` gives the numbers of any tree in this shape.
    vector : bool
        Whether `votes` holds steps of raw scores, and not shares or votes of classes.
    linear : (features, centres, slopes) or None
        For linear leaves, three arrays of shape (nodes, terms): see `with_values`.
    output : int
        The raw score that the tree adds to: its class, in multiclass boosting.
    """

    _mark: int = 0  # a random number, by which a `Dataset` knows the tree last grown on it
    _shares: Floats | None = None  # [node] its share of the training weight, if rows had weights

    # Predicting.

    def predict(self, X: TableOrDataset) -> Floats:
        """Return each row's leaf value, in shape (rows,) or (rows, scores)."""
        has_plain_leaves = self.votes is None and self.linear is None
        if has_plain_leaves and isinstance(X, Dataset) and X._newest_leaves is not None:
            # If this tree was just grown on these rows, the leaf of each is still known.
            mark, leaf_of_row = X._newest_leaves
            if mark == self._mark:
                return self.nodes["value"].take(leaf_of_row)
        table = table_of(X, self.schema, "this tree")
        score = np.zeros((self.values.shape[1], table.n_rows))
        with JobThreads(None, table.n_rows * len(table.absent)).at_work():
            few_trees.add_trees(table, [replace(self, output=0)], [1.0], score)
        return by_row(score).copy()

    def apply(self, X: TableOrDataset) -> Ints:
        """Return the leaf that each row of a table or `Dataset` reaches, as an index of `nodes`."""
        numbered = self._with_node_values(np.arange(len(self.nodes), dtype=float))
        return replace(numbered, linear=None).predict(X).astype(np.int64)

    # Copies with other leaves.

    def with_values(
        self, values: ArrayLike, linear: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None
    ) -> "Tree":
        """Return a copy with other leaves. An inner node gets the H-weighted mean of its children.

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
        given = np.asarray(values, float)
        n_nodes = len(self.nodes)
        if given.ndim not in (1, 2) or len(given) not in (n_nodes, self.n_leaves):
            raise ValueError(
                f"values must have a row for each of the {n_nodes} nodes, or of the "
                f"{self.n_leaves} leaves; got shape {given.shape}"
            )
        is_leaf = self.nodes["left"] < 0
        by_node = np.zeros((n_nodes, *given.shape[1:]))
        by_node[is_leaf] = given[is_leaf] if len(given) == n_nodes else given
        if not np.isfinite(by_node).all():
            leaf = np.argwhere(~np.isfinite(by_node))[0, 0]
            raise ValueError(f"the value of leaf {leaf} is not finite")
        average_upwards.unchecked(self.nodes, by_node.reshape(n_nodes, -1))
        tree = self._with_node_values(by_node)
        if linear is None and tree.linear is None:
            return tree
        return replace(tree, linear=None if linear is None else tree._read_slopes(*linear))

    def _read_slopes(self, features: ArrayLike, centres: ArrayLike, slopes: ArrayLike) -> Slopes:
        linear = Slopes(
            np.array(features, np.int64), np.array(centres, float), np.array(slopes, float)
        )
        if self.votes is not None:
            raise ValueError("linear leaves cannot be combined with vector leaves")
        shape = len(self.nodes), *linear.features.shape[-1:]
        if len(shape) != 2 or any(array.shape != shape for array in linear):
            raise ValueError(f"linear must be three arrays of shape ({len(self.nodes)}, terms)")
        is_column = (linear.features >= -1) & (linear.features < len(self.schema.kinds))
        if not (is_column.all() and np.isfinite([linear.centres, linear.slopes]).all()):
            raise ValueError("a linear leaf needs columns of X, and finite centres and slopes")
        return linear

    def _with_node_values(self, values: Floats) -> "Tree":
        """Return a copy with another value, or row of values, in every node."""
        if values.ndim == 2 and (values.shape[1] > 1 or self.votes is not None):
            return replace(self, votes=values, vector=self.vector or self.votes is None)
        as_bytes = self.nodes.view(f"V{self.nodes.itemsize}")  # Records are copied field by field.
        nodes = as_bytes.copy().view(self.nodes.dtype)
        nodes["value"] = values.ravel()
        return replace(self, nodes=nodes, votes=None, vector=False)

    def _inheriting(self, is_known: Bools) -> "Tree":
        """Return a copy in which a value comes from the parent, if no leaf below it `is_known`."""
        n_known = is_known.astype(np.int64)
        for of_score in n_known.T:
            sum_upwards(self.nodes, of_score)
        # Each pass halves the way from a node to its nearest ancestor that is known.
        own = np.arange(len(self.nodes))[:, None]
        sources = np.where(n_known > 0, own, self.parents.clip(0)[:, None])
        for _ in range(len(self.nodes).bit_length()):
            sources = np.take_along_axis(sources, sources, axis=0)
        return self._with_node_values(np.take_along_axis(self.values, sources, axis=0))

    def _scaled(self, factor: float, limit: float | Floats = np.inf) -> "Tree":
        """Return a copy with values and slopes times `factor`, and values clipped to ±`limit`."""
        tree = self._with_node_values((factor * self.values).clip(-limit, limit))
        if self.linear is None:
            return tree
        return replace(tree, linear=self.linear._replace(slopes=factor * self.linear.slopes))

    # Text and tables.

    def describe(self, node: int, most: int = 4) -> str:
        """Return a split's test in words, naming up to `most` categories. True goes left.

        A leaf has no test, so it says that it is a leaf, and gives its value.
        """
        return text.describe_split(self, node, most)

    def threshold_text(self, node: int) -> str:
        """Return the node's threshold as text: a number, a duration, or a date in its own zone.

        It is rounded by at most a hundredth of the gap between the training values on either side,
        and a number keeps five digits or more. A tree that lacks those values does not round it.
        A leaf has "".
        """
        return text.threshold_text(self, node)

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a row for each node.

        Returns
        -------
        DataFrame
            `feature`, `threshold`, `missing_goes`, `left`, `right` (-1 in a leaf), `gain` (net
            of γ), `G`, `H`, `n` (rows drawn), `value` (after shrinkage), `depth`, and
            `categories` (those that go left) if the tree splits on any. Linear leaves add `slopes`.
        """
        nodes = self.shown_nodes
        labels = self.schema.labels
        index = pd.RangeIndex(len(nodes), name="node")
        is_inner = nodes["left"] >= 0
        features = [labels[f] if f >= 0 else None for f in nodes["feature"].tolist()]
        missing_goes = np.where(nodes["missing_left"] != 0, "left", "right").astype(object)
        missing_goes[~is_inner] = None
        columns = {
            "feature": pd.Series(features, index, object),
            "threshold": nodes["threshold"],
            "missing_goes": pd.Series(missing_goes, index, object),
            "left": nodes["left"],
            "right": np.where(is_inner, nodes["left"] + 1, -1),
            "gain": nodes["gain"],
            "G": nodes["G"],
            "H": nodes["H"],
            "n": nodes["n"],
            "value": nodes["value"] if self.votes is None else list(self.votes),
            "depth": self.depths,
        }
        if self.linear is not None:
            by_node = zip(self.linear.features.tolist(), self.linear.slopes.tolist())
            columns["slopes"] = [
                {self.schema.label(f): slope for f, slope in zip(terms, slopes) if f >= 0}
                for terms, slopes in by_node
            ]
        if np.isin(nodes["feature"], list(self.schema.categories)).any():
            columns["categories"] = [self.categories_left(node) for node in index]
        return pd.DataFrame(columns, index)

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves, depth {self.depths.max()}>"

    def __str__(self) -> str:
        return text.as_lines(self)

    def _repr_html_(self) -> str:
        heading = f"<p><b>Tree</b> of {self.n_leaves} leaves, depth {self.depths.max()}</p>"
        thresholds = [self.threshold_text(node) for node in range(len(self.nodes))]
        return heading + as_html(self.to_frame().assign(threshold=thresholds))
