"""What `model.path` returns: the way of one row through one tree."""

import numpy as np
import pandas as pd

from gbt.data.schema import Schema
from gbt.data.table import dense_rows, take_rows
from gbt.data.types import Category
from gbt.explain.indices import read_index
from gbt.kernels.records import Table
from gbt.model.ensemble import Ensemble
from gbt.model.few_trees import find_leaves


def path(ensemble: Ensemble, table: Table, row: int, tree_index: int) -> pd.DataFrame:
    """The rows of `tree.to_frame()` from the root to the row's leaf, with `x` and `goes` added."""
    if not ensemble.trees:
        raise ValueError("this model has no trees")
    schema = ensemble.schema
    tree = ensemble.trees[read_index("tree", tree_index, len(ensemble.trees))]
    one_row = take_rows(table, np.array([read_index("row", row, table.n_rows)]))

    # The leaf is found as in scoring, so the path cannot disagree with a prediction.
    leaf = find_leaves(one_row, [tree])[0, 0]
    nodes = tree.path_to(leaf)
    frame = tree.to_frame().loc[nodes]

    values = dense_rows(one_row, [0])[0]
    features = tree.shown_nodes["feature"][nodes[:-1]]
    tested = [_as_given(schema, feature, values[feature]) for feature in features]
    sides = ["left" if child == left else "right" for left, child in zip(frame["left"], nodes[1:])]
    frame.insert(1, "x", [*tested, None])  # The leaf tests nothing.
    frame.insert(3, "goes", [*sides, None])
    return frame


def _as_given(schema: Schema, feature: int, value: float) -> Category | None:
    """A number, or the category that a code stands for. A missing or unseen category is None."""
    categories = schema.categories.get(feature)
    if categories is None:
        return float(value)
    return categories[int(value)] if value < len(categories) else None
