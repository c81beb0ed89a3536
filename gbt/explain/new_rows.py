"""How two models may differ on new rows, although they part the training rows alike.

    training values      20                22
    a's threshold                21                  A new row of 20.8 goes left in a,
    b's threshold           20.5                     and right in b.

Missing values and categories that a node did not see may go other ways too.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gbt.data.table import dense_rows
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints
from gbt.model.tree import Tree
from gbt.objectives.links import LINKS

if TYPE_CHECKING:
    from gbt.estimators.fitted import FittedModel

ROUNDING = 1e-9  # Values that differ by less than this share of the largest are the same.
ROWS_A_SPLIT = 16  # So many rows are made up for each split,
MOST_VALUES = 2**22  # until they hold so many values in all.


class Unlike(NamedTuple):
    """Two splits that part a node's rows alike, and that would part some other row differently."""

    tree: int
    node: int
    feature: int
    threshold_a: float
    threshold_b: float
    rows: Ints  # a few of the node's


def compare_splits(
    index: int, a: Tree, b: Tree, nodes: tuple[int, int], rows: Ints, is_mirrored: bool
) -> Unlike | None:
    """`is_mirrored` says that one's left child is the other's right one."""
    of_a, of_b = a.nodes[nodes[0]], b.nodes[nodes[1]]
    feature = a.column_of(nodes[0])
    few_rows = rows[:: len(rows) // ROWS_A_SPLIT + 1].copy()
    left_in_a, left_in_b = a.goes_left(nodes[0]), b.goes_left(nodes[1])
    if left_in_a is not None and left_in_b is not None:
        is_same = np.array_equal(left_in_a, left_in_b != is_mirrored)
        return None if is_same else Unlike(index, nodes[0], feature, np.nan, np.nan, few_rows)
    thresholds = float(of_a["threshold"]), float(of_b["threshold"])
    is_same = np.array_equal(*thresholds, equal_nan=True)
    if is_same and of_a["missing_left"] == of_b["missing_left"]:
        return None
    return Unlike(index, nodes[0], feature, *thresholds, few_rows)


def as_frame(splits: Sequence[Unlike], labels: Sequence[object]) -> pd.DataFrame:
    rows = [(own.tree, own.node, labels[own.feature], *own[3:5]) for own in splits]
    return pd.DataFrame(rows, columns=Unlike._fields[:5])


def gaps_between(
    models: Sequence["FittedModel"], tables: Sequence[Table], offsets: Sequence[Floats | None]
) -> Floats:
    """[row] the largest gap between the two models' predictions, each on its own reading of X."""
    first, second = (
        LINKS[model._fitted.link](model._fitted.raw(table, offset))
        for model, table, offset in zip(models, tables, offsets)
    )
    gaps = np.abs(first - second).max(axis=0)
    return np.where(gaps > ROUNDING * np.abs(first).max(initial=0.0), gaps, 0.0)


def gap_on_made_up_rows(
    splits: Sequence[Unlike],
    models: Sequence["FittedModel"],
    tables: Sequence[Table],
    offsets: Sequence[Floats | None],
) -> float:
    """The largest gap on training rows that are moved in between two thresholds, or NaN."""
    n_inputs = models[0]._fitted.schema.n_inputs
    movable = [
        own
        for own in splits
        if own.feature < n_inputs and abs(own.threshold_a - own.threshold_b) > 0
    ]
    movable = movable[: max(1, MOST_VALUES // (ROWS_A_SPLIT * n_inputs))]
    if not movable:
        return np.nan
    counts = [len(own.rows) for own in movable]
    rows = np.concatenate([own.rows for own in movable])
    features = np.repeat([own.feature for own in movable], counts)
    lows, highs = np.sort([(own.threshold_a, own.threshold_b) for own in movable]).T
    between = np.where(np.isfinite(highs), lows / 2 + highs / 2, np.nextafter(lows, np.inf))

    made_up = []
    for model, table in zip(models, tables):
        values = dense_rows(table, rows)
        values[np.arange(len(rows)), features] = np.repeat(between, counts)
        made_up.append(model._fitted.schema.made_up(values))
    moved_offsets = [None if offset is None else offset.take(rows, axis=1) for offset in offsets]
    return float(gaps_between(models, made_up, moved_offsets).max(initial=0.0))
