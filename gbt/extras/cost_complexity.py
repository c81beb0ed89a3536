"""The sequence of a single tree's pruned subtrees, and the choice among them.

This is chapter 3 of Breiman, Friedman, Olshen and Stone (1984). `gbt.growth.pruning` finds the α
at which each split goes.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.boosters.start import training_rows
from gbt.data.checked import Data
from gbt.data.folds import Fold, count_units, tuning_folds
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.inner_fits import inner_loop
from gbt.growth.pruning import Link, weakest_links
from gbt.kernels.types import Floats
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree

FOLDS = 10


class Unpruned(NamedTuple):
    tree: Tree
    strengths: Floats  # [node] the α from which it is a leaf
    links: list[Link]


def _begin_unpruned(config: Config, data: Data, seed: int) -> RoundLoop:
    rows, _ = training_rows(config, data, seed)
    return inner_loop(config.changed(ccp_alpha=0.0), rows, seed)


def _with_links(loop: RoundLoop) -> list[Unpruned]:
    settings = loop.recipe.settings
    return [Unpruned(tree, *weakest_links(tree, settings)) for tree in loop.ensemble.trees]


def grow_unpruned(config: Config, data: Data, seed: int) -> list[Unpruned]:
    """The model's one tree, or its tree for each target."""
    loop = _begin_unpruned(config, data, seed)
    loop.step(1)
    return _with_links(loop)


def pruning_path(config: Config, data: Data, grown: list[Unpruned]) -> tuple[Floats, Floats]:
    """Each α at which a branch goes, from 0 on, and the mean impurity of the leaves after that."""
    if len(grown) > 1:
        raise ValueError("a pruning path is of one tree, so several targets need outputs='shared'")
    ((tree, _, links),) = grown
    alphas = np.array([0.0, *(-link.minus_alpha for link in links)])
    drops_to_go = np.cumsum([0.0, *(link.drop for link in reversed(links))])[::-1]
    return alphas, (_root_impurity(config, data, tree) - drops_to_go).clip(0)


def _root_impurity(config: Config, data: Data, tree: Tree) -> float:
    if not data.n_classes:
        by_target = data.by_target.values()
        squares = [t.total_weight * t.mean((t.y[0] - t.mean(t.y[0])) ** 2) for t in by_target]
        return float(np.mean(squares)) / data.total_weight
    shares = tree.values[0]
    if config.criterion == "gini":
        return 1 - shares @ shares
    return 1 - shares.max() if config.criterion == "error" else entropy(shares, base=2)


def _errors_as_leaves(tree: Tree, held: Data) -> Floats:
    """[node] the summed error of the held-out rows that reach it, if it were their leaf.

    The error is the squared one for numbers, and for classes it is 1 in a row that is wrong.
    """
    errors = np.zeros(len(tree.nodes))
    parents = tree.parents
    rows = held.rows
    nodes = find_leaves(held.table, [tree])[0, rows]
    while len(rows):  # All the rows climb to the root together.
        values = tree.values[nodes]
        if held.n_classes:
            by_row = values.argmax(axis=1) != held.y[0, rows]
        else:
            targets = held.y[tree.output : tree.output + values.shape[1], rows]
            by_row = np.nansum((values - targets.T) ** 2, axis=1)
        np.add.at(errors, nodes, by_row * held.weights[rows] if len(held.weights) else 1.0 * by_row)
        rows = rows[nodes > 0]
        nodes = parents[nodes[nodes > 0]]
    return errors


def _errors_by_alpha(grown: Unpruned, held: Data, alphas: Floats) -> Floats:
    """The held-out error of the subtree of each of the ascending `alphas`.

    A node is a leaf from its own strength up to its parent's. So its error is added at the first
    α and taken off at the second, and a running sum gives every subtree's.
    """
    tree, strengths, _ = grown
    errors = _errors_as_leaves(tree, held)
    starts = np.searchsorted(alphas, strengths)
    stops = np.append(starts, len(alphas))[tree.parents]  # The root's parent, -1, finds the last.
    steps = np.bincount(starts, errors, len(alphas) + 1)
    steps = steps - np.bincount(stops, errors, len(alphas) + 1)
    return steps.cumsum()[:-1]


def choose_alpha(config: Config, data: Data, seed: int) -> float:
    """The α of the lowest cross-validated error. A tie goes to the smaller tree."""
    given = data.as_given
    links = [link for grown in grow_unpruned(config, given, seed) for link in grown.links]
    ends = np.unique([0.0, *(-link.minus_alpha for link in links)])

    # Each subtree is best for a range of α, and stands for the geometric mean of its ends.
    alphas = np.append(np.sqrt(ends[:-1]) * np.sqrt(ends[1:]), 2 * ends[-1])

    def begin(number: int, fold: Fold) -> FoldModel:
        train, _ = fold
        return FoldModel(_begin_unpruned(config, given.subset(train), seed), fold)

    folds = tuning_folds(given, min(FOLDS, count_units(given)), seed)
    cross_fit = CrossFit(config, given, folds, begin)
    cross_fit.step_to(1)
    errors = np.zeros(len(alphas))
    for model in cross_fit.models:
        # The errors are weighed as training weighs them, so that `class_weight` has its say.
        held = data.subset(model.fold[1]).read_as(model.loop.data.schema)
        for grown in _with_links(model.loop):
            errors += _errors_by_alpha(grown, held, alphas)
    is_best = errors <= errors.min() + 1e-9 * errors.max()
    return float(alphas[is_best][-1])
