"""Each feature's share of a raw score."""

from typing import Any

import numpy as np

from gbt.data.table import dense_rows
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score.predict import TILE
from gbt.kernels.score.shap import tree_shap
from gbt.model.ensemble import MEDIAN, SCALE, SHIFT, Ensemble, check_linear_input
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree


def _quadrature(most: int) -> np.ndarray:
    """[n, point] the Gauss-Legendre rule of n points on [0, 1]: each point and its weight."""
    rules = np.zeros((most + 1, max(most, 1), 2))
    for n in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(n)
        rules[n, :n] = np.column_stack([points + 1, weights]) / 2
    return rules


def _shares(predictor: Predictor, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's parent, its share of the parent's cover, and its share of the root's."""
    inner = np.flatnonzero(predictor.nodes["left"] >= 0)
    left = predictor.forest.lefts[inner].astype(np.int64)
    parents, shares = np.arange(len(cover)), np.ones(len(cover))
    parents[left] = parents[left + 1] = inner
    both = cover[left] + cover[left + 1]
    for child in left, left + 1:
        shares[child] = np.divide(cover[child], both, out=np.full(len(both), 0.5), where=both > 0)
    reach, above = shares, parents
    for _ in range(int(predictor.forest.depths.max()).bit_length()):  # doubling up the paths
        reach, above = reach * reach[above], above[above]
    return parents, shares, reach


def _cover(tree: Tree, by_hessian: bool) -> np.ndarray:
    """What weighs each node. A tree from XGBoost has no count of rows."""
    if by_hessian or not tree.nodes["n"][0]:
        return tree.nodes["H"]
    return tree.nodes["n"] if tree._shares is None else tree._shares


def tree_shap_values(ensemble: Ensemble, table: Table, by_hessian: bool) -> np.ndarray:
    """[row, output, feature + 1]; the last column is the expected score."""
    found = _of_the_rounds(ensemble, table, by_hessian)
    if ensemble.calibration is not None:
        found *= ensemble.calibration[SCALE, :, None]
        found[:, :, -1] += ensemble.calibration[SHIFT]
    return found


def _of_the_rounds(ensemble: Ensemble, table: Table, by_hessian: bool) -> np.ndarray:
    if ensemble.combine == MEDIAN:
        raise ValueError(
            "AdaBoost.R2 predicts a median, not a sum of trees, so TreeSHAP does not apply"
        )
    n_outputs, n_features, linear = len(ensemble.base), len(table.absent), ensemble.linear
    out = np.zeros((table.n_rows, n_outputs, n_features + 1))
    out[:, :, -1] = ensemble.base
    if linear is not None:
        check_linear_input(table, ensemble.schema)
        matrix = dense_rows(table, np.arange(table.n_rows))
        means = ensemble.extras.get("column_means")
        if by_hessian or means is None:  # XGBoost measures from a row of zeros.
            means = np.zeros(n_features)
        out[:, :, :-1] = (matrix - means)[:, None] * linear[:, :-1]
        out[:, :, -1] += linear[:, -1] + linear[:, :-1] @ means
        return out
    if not ensemble.rounds:
        return out
    predictor, tasks = ensemble.predictor, this_thread.n_tasks
    forest, nodes = predictor.forest, predictor.nodes
    if predictor.terms is not None:
        raise ValueError("TreeSHAP needs constant leaves, so it does not apply to LinearLeaves")
    sizes, weights = np.diff(forest.roots), ensemble.tree_weights
    values = forest.values * np.repeat(weights, sizes)[:, None]
    cover = np.concatenate([_cover(tree, by_hessian) for tree in ensemble.trees], dtype=float)
    parents, shares, reach = _shares(predictor, cover)
    means = np.add.reduceat(values * (reach * (nodes["left"] < 0))[:, None], forest.roots[:-1])
    for j, own in enumerate(means.T):
        out[:, :, -1] += np.bincount(forest.outputs + j, own, n_outputs)
    longest = min(int(forest.depths.max()), n_features)
    tree_shap(
        table, forest, values, parents, shares, _quadrature((longest + 1) // 2), predictor.tiles(),
        np.empty((tasks, sizes.max(), TILE), np.uint8),
        np.empty((tasks, longest + 16), np.int64),
        np.empty((tasks, longest + 16)),
        np.empty((tasks, longest + 2, TILE), np.uint8),
        np.empty((tasks, 2 * TILE)),
        np.zeros((tasks, n_outputs, n_features, TILE)),
        out,
    )  # fmt: skip
    return out


def as_explanation(ensemble: Ensemble, table: Table, found: np.ndarray) -> Any:
    """What `contributions` found, laid out as shap has it: [row, feature] and then any output."""
    import shap

    schema, data = ensemble.schema, dense_rows(table, np.arange(table.n_rows))
    shown = data.astype(object)
    for f, kind in enumerate(schema.kinds):
        if kind != "number":
            shown[:, f] = [schema.words(f, value) for value in data[:, f]]
    outputs = range(len(ensemble.base)) if ensemble.classes is None else ensemble.classes
    return shap.Explanation(
        np.moveaxis(found[..., :-1], -1, 1), base_values=found[..., -1], data=data,
        display_data=shown if set(schema.kinds) != {"number"} else None,
        feature_names=[schema.title(f) for f in range(data.shape[1])],
        output_names=list(map(str, outputs)) if found.ndim == 3 else None,
    )  # fmt: skip
