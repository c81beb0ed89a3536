"""Write the round loop yourself: grow single trees, and make a model of them."""

import math
import uuid
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gbt.boosters import units
from gbt.boosters.checks import draw_seed
from gbt.boosters.recipe import Recipe
from gbt.boosters.rehearsal import seconds_as_python
from gbt.boosters.searched import SearchedTable
from gbt.core.part import Part, check_number
from gbt.data import columns, targets
from gbt.data.category_means import columns_for_means
from gbt.data.dataset import Dataset, Given
from gbt.estimators.boosting import FOR_TREES, BoostingClassifier, BoostingRegressor
from gbt.estimators.peer_names import refuse_unknown
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.ensemble import SUM, Ensemble, Round
from gbt.model.tree import Tree
from gbt.objectives import links, losses

OF_A_TREE = {*FOR_TREES, *"reg_lambda reg_alpha colsample_bytree subsample sampler".split()}
OF_A_TREE = OF_A_TREE - {"dropout", "outputs"} | {"missing", "categorical_features", "n_jobs"}
RARE_PENALTY = 1.5  # the `category_penalty` where some categories are rare
TINY_H = 1e-3


def _numbers_of(y: np.ndarray, n_rows: int) -> np.ndarray:
    """y as plug-ins get it from `fit`: numbers as they are, and labels as their classes' places."""
    if targets.is_table(y) or columns.kind_of(pd.Series(y.ravel()), "y") != columns.CATEGORY:
        return y
    labels = targets.read_vector(y, "y", n_rows)
    return targets.encode_labels(labels, np.unique(labels))


def _prepare(data: Dataset, params: dict[str, Any], h_unit: float) -> tuple[Recipe, JobThreads]:
    refuse_unknown("grow_tree", params, OF_A_TREE, TypeError)
    config = BoostingRegressor(**params, outputs="shared", n_estimators=1)._config()
    if config.auto:
        raise ValueError("grow_tree cannot tune max_depth='auto'")
    if config.category_search == "means":
        raise ValueError("grow_tree cannot be combined with category_search='means'")
    schema, recent = config.reader.reading(data)
    with JobThreads(config.n_jobs, len(data)).at_work():
        y = np.zeros(len(data)) if data.y is None else _numbers_of(data.y, len(data))
        given = data._given._replace(y=y, qid=None)
        rows = config.reader.read_share(given, data._table(schema, "grow_tree", True), schema, None)
        rows.note_gaps()
        rows.recent, rows.has_targets = recent, data.y is not None
        # The caller scores its rows by `predict`, so they cannot have means of their own.
        if columns_for_means(rows, config.category_search) and "category_penalty" not in params:
            config = replace(config, category_penalty=RARE_PENALTY)
        recipe = Recipe(config, SearchedTable(rows, rows), 0)
        recipe.settings = units.in_unit(recipe.settings, config, units.weight_unit(rows) * h_unit)
    return recipe, JobThreads(config.n_jobs, rows.n_values, seconds_as_python(config, rows))


def _hessian_unit(h: np.ndarray) -> float:
    """1, unless even the largest h is tiny. A power of two, so that few calls differ in it."""
    if not 0 < h.max() < TINY_H:
        return 1.0
    return 2.0 ** round(math.log2(h.mean()))


def _as_scores(values: Any, name: str, n_rows: int) -> np.ndarray:
    if type(values) is np.ndarray and values.shape == (n_rows,) and values.dtype == np.float64:
        return np.require(values, requirements=["C", "W"])[None]  # a kernel finds NaN for free
    return targets.read_columns(values, name, n_rows)


def grow_tree(
    data: Any, g: Any, h: Any = 1.0, *, round: int = 0, random_state: Any = None, **params: Any
) -> Tree:
    """Grow one tree on gradients of your own. Its leaves hold -G / (H + λ), with no shrinkage.

    Parameters
    ----------
    data : Dataset
        It keeps its bins from call to call. A plain table is read and binned every time.
    g, h : array-like
        Of shape (rows,), or (rows, scores) for vector leaves. h may be one number.
    round : int, default 0
    random_state : int, optional
        With the same two, rows and columns are drawn as in that round of `fit`.
    **params
        Any of `BoostingRegressor`'s parameters about one tree, with its defaults.

    Returns
    -------
    Tree
    """
    data = data if isinstance(data, Dataset) else Dataset(data)
    check_number("round", round, 0, whole=True)
    g = _as_scores(g, "g", len(data))
    h = np.full(g.shape, float(h)) if np.ndim(h) == 0 else _as_scores(h, "h", len(data))
    if len(h) not in (1, len(g)) or h.min() < 0:
        raise ValueError("h must have the shape of g, and must not be negative")
    h = h if len(h) == len(g) else np.repeat(h, len(g), axis=0)
    # A user's code may have been edited since the last call, so only plain settings are kept.
    plain = all(isinstance(value, str | int | float | None) for value in params.values())
    h_unit = _hessian_unit(h)
    make, key = partial(_prepare, data, params, h_unit), repr((sorted(params.items()), h_unit))
    recipe, job_threads = data._growers.fetch(key, make) if plain else make()
    recipe.seed, data._newest = draw_seed(random_state), None
    with job_threads.at_work():
        now = recipe.now(round, g, h, np.broadcast_to(np.nan, g.shape))
        (problem,) = recipe.make_problems(recipe.draw_rows(now, 1.0), now, "tree {}")
        tree = replace(recipe.fitter.fit(recipe.grower, problem, 1.0, 0), _mark=uuid.uuid4().int)

    def add(tree: Tree, score: np.ndarray) -> bool:
        with job_threads.at_work():
            return recipe.grower.splitter.add_scores(tree, problem.sample, score)

    data._newest = tree._mark, add
    return tree


def _rounds_of(trees: Any, weights: Any) -> list[Round]:
    groups = [[each] if isinstance(each, Tree) else list(each) for each in trees]
    flat = [tree for group in groups for tree in group]
    if not flat or not all(isinstance(tree, Tree) for tree in flat):
        raise ValueError("trees must be a list of Trees, or of lists with a Tree for each score")
    if not all(tree.schema.reads_like(flat[0].schema) for tree in flat):
        raise ValueError("the trees were grown on different columns or categories")
    shapes = {tuple(tree.values.shape[1] for tree in group) for group in groups}
    if len(shapes) > 1 or min(len(groups[0]), max(*shapes)) > 1:
        raise ValueError("every round needs one tree of all the scores, or a tree for each")
    if np.shape(weights) not in ((), (len(groups),)) or not np.isfinite(weights).all():
        raise ValueError(f"weights must be one finite number, or {len(groups)}")
    return [
        Round(
            [
                replace(tree, output=k, vector=tree.votes is not None)
                for k, tree in enumerate(group)
            ],
            weight,
        )
        for group, weight in zip(groups, np.full(len(groups), weights, float).tolist())
    ]


def from_trees(
    trees: Any, data: Any, weights: Any = 1.0, base_score: Any = 0.0, objective: Any = "squared"
) -> Any:
    """A fitted model whose raw score is `base_score` plus the weighted trees.

    Parameters
    ----------
    trees : list of Tree
        With several scores: trees of vector leaves, or for each round a list of trees.
    data : Dataset
        What they were grown on. Its y gives the classes, and the loss in `history_`.
    weights : float or list of float, default 1.0
        One for all the rounds, or one for each.
    base_score : float or list of float, default 0.0
    objective : str or Objective, default "squared"
        Its link turns raw scores into predictions.

    Returns
    -------
    BoostingRegressor, or BoostingClassifier for a loss of classes
        It predicts, plots, saves and gives SHAP values, but cannot be replayed.
    """
    data, rounds = data if isinstance(data, Dataset) else Dataset(data), _rounds_of(trees, weights)
    schema, count = rounds[0].trees[0].schema, sum(t.values.shape[1] for t in rounds[0].trees)
    link = objective.link if isinstance(objective, Part) else None  # type: ignore[attr-defined]
    of_classes = link in links.LINKS.keys() - links.FOR_NUMBERS or objective in (
        "log_loss",
        *losses.FOR_CLASSES,
    )
    kind: Any = BoostingClassifier if of_classes else BoostingRegressor
    model = kind(objective=objective, n_estimators=len(rounds), missing=schema.missing)
    if np.shape(base_score) not in ((), (count,)) or not np.isfinite(base_score).all():
        raise ValueError(f"base_score must be one finite raw score, or {count}")
    ensemble = Ensemble(schema, np.full(count, base_score, float), SUM, "identity", rounds=rounds)
    ensemble.has_offset, given = data.offset is not None, Given(data)
    if data.y is None:  # any targets that have as many scores will do
        stand_in = np.arange(len(data)) % max(count, 2) if of_classes else np.ones(len(data))
        given = given._replace(y=stand_in)
    if of_classes:
        ensemble.classes = targets.classes_of(given.opened().y, len(data))
    with JobThreads(None, len(data) * len(rounds)).at_work():
        rows = model._reader.read(given, ensemble)
        chosen = losses.read_objective(objective, rows, kind.__name__)
        ensemble.link, loss = chosen._link(rows), chosen._evaluation(rows)
        if loss.n_outputs != count and (data.y is not None or of_classes):
            raise ValueError(
                f"the trees have {count} score(s), but the objective has {loss.n_outputs}"
            )
        for done, score in zip(rounds, ensemble.staged(rows.table, rows.offset)):
            if loss.has_loss and data.y is not None:
                done.metrics[f"train_{loss.metric}"] = loss.of_predictions(score, ensemble.link)
    model._ensemble = ensemble
    return model
