"""Two of Breiman's tools for a forest: permutation importance out of bag, and proximities."""

import numpy as np
import pandas as pd
from scipy import sparse

from gbt.boosters.bagging import Bagging
from gbt.boosters.progress import progress_bar
from gbt.core import keys
from gbt.core.limits import MAX_PROXIMITY_ROWS
from gbt.data.checked import Data
from gbt.data.table import count_values, take_rows, with_values_of_others
from gbt.explain.replay import Replay
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Indices, Ints
from gbt.model.ensemble import Ensemble
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree

VALUES_AT_ONCE = 2**22  # Larger tables and matrices are worked out in blocks of this size.


def _features_read(tree: Tree, leaves: Indices, n_features: int) -> tuple[Ints, Ints]:
    """Each pair of a row's place in `leaves`, and a column that its path splits on."""
    columns = tree.shown_nodes["feature"]
    parents = tree.parents
    places = np.flatnonzero(leaves > 0)
    nodes = leaves[places]
    pairs = [np.empty(0, np.int64)]
    while len(places):  # All the rows climb to the root together.
        nodes = parents[nodes]
        pairs.append(places * n_features + columns[nodes])
        places = places[nodes > 0]
        nodes = nodes[nodes > 0]
    return np.divmod(np.unique(np.concatenate(pairs)), n_features)


def _rises_in_error(tree: Tree, data: Data, rows: Indices, others: Indices) -> Floats:
    """[feature] the rise in one tree's mean error, if `rows` get that feature from `others`.

    A row can only go another way if its path reads the feature, so only such rows are predicted.
    The means of a column's categories move with it. They are the cross-fitted ones, since a mean of
    all the rows would hold the row's own target.
    """
    predictor = Predictor([tree], [1.0], data.n_features)
    outputs = slice(tree.output, tree.output + tree.values.shape[1])
    weights = data.weights[rows] if len(data.weights) else np.ones(len(rows))

    def errors(table: Table, of_rows: Indices) -> Floats:
        score = predictor.add(table, np.zeros((outputs.stop, table.n_rows)))
        if data.n_classes:
            return 1.0 * (score.argmax(axis=0) != data.y[0, of_rows])
        return np.nansum((score[outputs] - data.y[outputs, of_rows]) ** 2, axis=0) / len(data.y)

    origins = data.schema.origins
    unshuffled = take_rows(data.table, rows)
    before = errors(unshuffled, rows)
    places, features = _features_read(tree, predictor.leaves(unshuffled)[:, 0], data.n_features)

    rises = np.zeros(data.schema.n_columns)
    block_size = max(1, VALUES_AT_ONCE * data.n_rows // count_values(data.table))
    for start in range(0, len(places), block_size):
        block = places[start : start + block_size]
        shuffled = features[start : start + block_size]
        table = with_values_of_others(data.table, rows[block], others[block], shuffled, origins)
        by_pair = weights[block] * (errors(table, rows[block]) - before[block])
        rises += np.bincount(shuffled, by_pair, len(rises))
    return rises / weights.sum()


def oob_importance(replay: Replay, verbose: bool | None) -> pd.Series:
    """The shuffles are keyed by the seed and the round, so they are the same every time."""
    ensemble = replay.ensemble
    rises = np.zeros(ensemble.schema.n_columns)
    n_judged = 0
    with replay.threads(ensemble.n_kept), progress_bar(ensemble.n_kept, verbose) as bar:
        for index, recipe in replay.recipes():
            assert isinstance(recipe, Bagging)
            if not recipe.config.bootstrap:
                raise ValueError("oob_importance needs bootstrap=True: each tree drew every row")
            data = recipe.data.as_given
            rows = np.intersect1d(recipe.sample(index).idle, data.rows, assume_unique=True)
            if len(rows):
                others = rows[np.argsort(keys.uniform(recipe.key("shuffle", index), len(rows)))]
                for tree in ensemble.rounds[index].trees:
                    rises += _rises_in_error(tree, data, rows, others)
                n_judged += 1
            bar.update()

    if not n_judged:
        raise ValueError("oob_importance needs rows that some tree did not draw")
    columns = pd.Index(ensemble.schema.labels, name="feature", tupleize_cols=False)
    return pd.Series(rises / n_judged, columns, name="importance")


def proximities(ensemble: Ensemble, table: Table, verbose: bool | None) -> Floats:
    """With Z[row, leaf] = 1 where the row reaches the leaf, they are Z Zᵀ over the trees' count."""
    n_rows = table.n_rows
    if n_rows > MAX_PROXIMITY_ROWS:
        raise ValueError(
            f"proximities are rows × rows, so the limit is {MAX_PROXIMITY_ROWS:,} rows, and X has "
            f"{n_rows:,}: pass a sample of them"
        )
    roots = ensemble.predictor.forest.roots
    leaves = ensemble.predictor.leaves(table) + roots[:-1]
    n_trees = leaves.shape[1]
    entries = np.ones(leaves.size), leaves.ravel(), n_trees * np.arange(n_rows + 1)
    reaches = sparse.csr_array(entries, (n_rows, roots[-1]))
    by_leaf = sparse.csr_array(reaches.T)

    shares = np.empty((n_rows, n_rows))
    block_size = VALUES_AT_ONCE // max(n_rows, 1)
    with progress_bar(n_rows, verbose, "row") as bar:
        for start in range(0, n_rows, block_size):
            block = slice(start, start + block_size)
            shares[block] = (reaches[block] @ by_leaf).toarray() / n_trees
            bar.update(len(shares[block]))
    return shares
