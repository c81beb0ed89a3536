"""Trees as ONNX's `TreeEnsemble`, and the graph's way from them to the raw scores.

The operator lists splits and leaves apart, and each leaf adds one number to one *target*. So a tree
of vector leaves is written once for each score. Where a sum of constants will not do, each tree
gets a target of its own, and its leaves hold their nodes' numbers.
"""

from collections import defaultdict

import numpy as np

from gbt.io.onnx_export.graph import INT64, IR_VERSION_FOR_SETS, Graph
from gbt.kernels.types import Floats
from gbt.model.ensemble import MEDIAN, Ensemble
from gbt.model.tree import Tree

AT_MOST, MEMBER = 0, 6  # the operator's numbers for x ≤ threshold, and for x in a set
SUM = 1
NO_CATEGORY = -1  # The operator takes no empty set, so this stands in one.


class TreeWriter:
    """Collects trees as the operator's lists."""

    def __init__(self, graph: Graph, table: str, n_features: int) -> None:
        self.graph = graph
        self.table = table
        self.n_features = n_features
        self.lists: dict[str, list[float]] = defaultdict(list)
        self.added_columns: dict[int, str] = {}  # by feature. They follow those of the table.

    def _member_column(self, feature: int) -> int:
        """The place of a column that has each row's code plus 1, or 0 if the category is missing.

        To test a set, onnxruntime casts the value to an integer. What that makes of NaN depends on
        the processor, and its quick test of small sets has no bit for 0.
        """
        if feature not in self.added_columns:
            graph = self.graph
            codes = graph("Gather", self.table, [feature], axis=1)
            from_one = graph("Add", codes, 1.0)
            self.added_columns[feature] = graph("Where", graph("IsNaN", codes), 0.0, from_one)
        return self.n_features + list(self.added_columns).index(feature)

    def add(self, tree: Tree, values: Floats, target: int) -> None:
        """Add a tree whose leaves add `values[node]` to this target."""
        lists = self.lists
        nodes = tree.nodes.copy()
        if len(nodes) == 1:  # The operator needs a split, so both its sides get the root's value.
            nodes = np.repeat(nodes, 3)
            nodes[["feature", "left", "threshold"]][0] = 0, 1, 0.0
            values = np.repeat(values, 3)

        for node in np.flatnonzero(nodes["categories"] >= 0):
            nodes["feature"][node] = self._member_column(int(nodes["feature"][node]))
            members = (tree.set_codes(node) + 1).tolist() or [NO_CATEGORY]
            lists["membership_values"] += [*members, np.nan]  # NaN ends a set.
            self.graph.ir_version = IR_VERSION_FOR_SETS

        is_leaf = nodes["left"] < 0
        first_split = len(lists["nodes_featureids"])
        # Up to 1.23, onnxruntime takes a root for a leaf if its children have the same place, even
        # where one is among the splits and one among the leaves. An unused leaf moves them apart.
        if len(lists["leaf_weights"]) == first_split + 1:
            lists["leaf_weights"].append(0.0)
            lists["leaf_targetids"].append(target)
        places = (
            np.where(
                is_leaf,
                len(lists["leaf_weights"]) + is_leaf.cumsum(),
                first_split + (~is_leaf).cumsum(),
            )
            - 1
        )
        splits = nodes[~is_leaf]
        has_set = splits["categories"] >= 0

        # A test on a set is true for the categories that go against the missing values.
        true_is_right = has_set & (splits["missing_left"] == 1)
        for side, children in (
            ("true", splits["left"] + true_is_right),
            ("false", splits["left"] + ~true_is_right),
        ):
            lists[f"nodes_{side}nodeids"] += places[children].tolist()
            lists[f"nodes_{side}leafs"] += is_leaf[children].astype(int).tolist()
        lists["tree_roots"].append(first_split)
        lists["nodes_featureids"] += splits["feature"].tolist()
        lists["nodes_modes"] += np.where(has_set, MEMBER, AT_MOST).tolist()
        lists["nodes_splits"] += np.where(has_set, 0.0, splits["threshold"]).tolist()
        lists["nodes_missing_value_tracks_true"] += (splits["missing_left"] * ~has_set).tolist()
        lists["leaf_weights"] += values[is_leaf].tolist()
        lists["leaf_targetids"] += [target] * int(is_leaf.sum())

    def sums(self, n_targets: int) -> str:
        """The tensor [row, target]."""
        tensors = {
            "nodes_modes": np.uint8,
            "nodes_splits": float,
            "membership_values": float,
            "leaf_weights": float,
        }
        attributes = {
            name: np.array(values, tensors[name]) if name in tensors else values
            for name, values in self.lists.items()
        }
        table = self.graph("Concat", self.table, *self.added_columns.values(), axis=1)
        return self.graph(
            "TreeEnsemble", table, n_targets=n_targets, aggregate_function=SUM, **attributes
        )


def _nodes_reached(graph: Graph, ensemble: Ensemble, table: str) -> str:
    """[row, tree] each leaf's number among the nodes of all the trees."""
    writer = TreeWriter(graph, table, len(ensemble.schema.kinds))
    for index, (tree, root) in enumerate(zip(ensemble.trees, ensemble.predictor.forest.roots)):
        writer.add(tree, root + np.arange(len(tree.nodes), dtype=float), index)
    return graph("Cast", writer.sums(len(ensemble.trees)), to=INT64)


def _weighted_median(graph: Graph, ensemble: Ensemble, table: str) -> str:
    """As `gbt.model.ensemble.weighted_median`."""
    predictor = ensemble.predictor
    values = graph("Gather", predictor.forest.values[:, 0], _nodes_reached(graph, ensemble, table))
    ascending, order = graph.call("TopK", values, [len(predictor.weights)], n_outputs=2, largest=0)
    cumulative = graph("CumSum", graph("Gather", predictor.weights, order), 1)
    half = graph("Mul", graph("Gather", cumulative, [-1], axis=1), 0.5)
    middle = graph("ReduceSum", graph("Cast", graph("Less", cumulative, half), to=INT64), [1])
    return graph("GatherElements", ascending, middle, axis=1)


def _with_linear_leaves(graph: Graph, ensemble: Ensemble, table: str) -> str:
    """Each leaf's value, and slope × (x - centre) for each of its terms whose x is finite."""
    forest = ensemble.predictor.forest
    terms = ensemble.predictor.terms
    assert terms is not None
    leaves = _nodes_reached(graph, ensemble, table)
    by_tree = graph("Gather", forest.values[:, 0], leaves)
    for features, centres, slopes in zip(*(array.T for array in terms)):
        x = graph("GatherElements", table, graph("Gather", features.clip(0), leaves), axis=1)
        deviations = graph("Sub", x, graph("Gather", centres, leaves))
        is_finite = graph("Less", graph("Abs", deviations), np.inf)
        of_leaves = graph("Gather", slopes * (features >= 0), leaves)
        by_tree = graph(
            "Add", by_tree, graph("Mul", of_leaves, graph("Where", is_finite, deviations, 0.0))
        )
    to_scores = np.eye(len(ensemble.base))[forest.outputs] * ensemble.tree_weights[:, None]
    return graph("MatMul", by_tree, to_scores)


def sum_of_rounds(graph: Graph, ensemble: Ensemble, table: str) -> str:
    """[row, score] what the rounds add to the first score."""
    linear = ensemble.linear
    if linear is not None:
        return graph("Add", graph("MatMul", table, linear[:, :-1].T.copy()), linear[:, -1])
    if ensemble.combine == MEDIAN:
        return _weighted_median(graph, ensemble, table)
    if ensemble.predictor.terms is not None:
        return _with_linear_leaves(graph, ensemble, table)

    writer = TreeWriter(graph, table, len(ensemble.schema.kinds))
    for tree, weight in zip(ensemble.trees, ensemble.tree_weights):
        for output, values in enumerate(tree.values.T, start=tree.output):
            writer.add(tree, weight * values, output)
    return writer.sums(len(ensemble.base))
