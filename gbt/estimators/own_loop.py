"""Write the round loop yourself: grow single trees, and make a model of them."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from gbt.boosters import parameters, units
from gbt.boosters.checks import RandomState, draw_seed
from gbt.boosters.parameters import Params
from gbt.boosters.recipe import Recipe
from gbt.core.part import check_number
from gbt.data import targets
from gbt.data.columns import CATEGORY, kind_of
from gbt.data.dataset import Dataset, Given, TableOrDataset
from gbt.data.reading import Learnt
from gbt.data.schema import Schema
from gbt.data.types import ColumnKey
from gbt.estimators.boosting import FOR_TREES, Boosting, BoostingClassifier, BoostingRegressor
from gbt.estimators.peer_names import refuse_unknown
from gbt.extras.category_means import without_rare_categories
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Bools, Floats
from gbt.model.ensemble import SUM, Ensemble, Round
from gbt.model.tree import Tree
from gbt.objectives import links, losses
from gbt.objectives.base import Objective
from gbt.objectives.missing_targets import evaluation_of

# The parameters that `grow_tree` takes.
OF_A_TREE = set(FOR_TREES) - {"dropout", "outputs", "crosses"}
OF_A_TREE |= {"reg_lambda", "reg_alpha", "colsample_bytree", "subsample", "sampler"}
OF_A_TREE |= {"missing", "categorical_features", "n_jobs"}


def _numbers_of(y: NDArray[np.generic], n_rows: int) -> NDArray[np.generic]:
    """y as plug-ins get it from `fit`: numbers as they are, and labels as their classes' places."""
    if targets.is_table(y) or kind_of(pd.Series(y.ravel()), "y") != CATEGORY:
        return y
    labels = targets.read_vector(y, "y", n_rows)
    return targets.encode_labels(labels, np.unique(labels))


def _prepare(data: Dataset, params: Params) -> tuple[Recipe, JobThreads]:
    """Read and bin the table as `fit` would. A bare `Recipe` can grow trees, and has no loss."""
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
        table = data._table(schema, "grow_tree", True)
        rows = config.reader.read_share(given, table, Learnt(schema, None, None))
        rows.note_gaps()
        rows.recent = recent
        rows.has_targets = data.y is not None
        # The caller scores its rows by `predict`, so they cannot have means of their own.
        if config.prices_sets:
            rows = without_rare_categories(config, rows)
        recipe = Recipe(config, rows, 0)
    return recipe, JobThreads(config.n_jobs, rows.n_values, config.seconds_as_python(rows))


def _as_scores(values: ArrayLike, name: str, n_rows: int) -> Floats:
    """As [score, row]. A plain vector is not searched for NaN, which a kernel finds for free."""
    if type(values) is np.ndarray and values.shape == (n_rows,) and values.dtype == np.float64:
        return np.require(values, requirements=["C", "W"])[None]
    return targets.read_columns(values, name, n_rows)


def _read_gradients(given_g: ArrayLike, given_h: ArrayLike, n_rows: int) -> tuple[Floats, Floats]:
    g = _as_scores(given_g, "g", n_rows)
    if np.ndim(given_h) == 0:
        h = np.full(g.shape, given_h, float)
    else:
        h = _as_scores(given_h, "h", n_rows)
    if len(h) not in (1, len(g)) or h.min() < 0:
        raise ValueError("h must have the shape of g, and must not be negative")
    return g, h if len(h) == len(g) else np.repeat(h, len(g), axis=0)


def _read_columns(given: Sequence[ColumnKey] | None, schema: Schema) -> Bools | None:
    """[feature] whether it is among the `columns` that were given."""
    if given is None:
        return None
    if isinstance(given, str) or not np.iterable(given):
        raise ValueError(f"columns must be a list of names or positions; got {given!r}")
    keys = list(given)
    if len(keys) == schema.n_columns and all(isinstance(key, bool | np.bool_) for key in keys):
        is_given = np.array(keys)
    else:
        positions = [schema.position(key, "columns") for key in keys]
        is_given = np.isin(np.arange(schema.n_columns), positions)
    if not is_given.any():
        raise ValueError("columns must hold at least one column to split on; None means all")
    return is_given


def _recipe_for(data: Dataset, params: Params) -> tuple[Recipe, JobThreads]:
    """The `Dataset` keeps it for the next call, unless a plug-in might be edited meanwhile."""
    prepare = partial(_prepare, data, params)
    if not all(isinstance(value, str | int | float | None) for value in params.values()):
        return prepare()
    return data._growers.fetch(repr(sorted(params.items())), prepare)


def grow_tree(
    data: TableOrDataset,
    g: ArrayLike,
    h: ArrayLike = 1.0,
    *,
    columns: Sequence[ColumnKey] | None = None,
    round: int = 0,
    random_state: RandomState = None,
    **params: object,
) -> Tree:
    """Grow one tree on gradients of your own. Its leaves hold -G / (H + λ), with no shrinkage.

    Parameters
    ----------
    data : Dataset
        It keeps its bins from call to call. A plain table is read and binned every time.
    g, h : array-like
        Of shape (rows,), or (rows, scores) for vector leaves. h may be one number.
    columns : list of names or positions, optional
        The only columns that it may split on. Any sampling of columns draws from these.
    round : int, default 0
    random_state : int, optional
        With the same two, rows and columns are drawn as in that round of `fit`.
    **params
        Any of `BoostingRegressor`'s parameters about one tree, such as `chooser`, with its
        defaults.

    Returns
    -------
    Tree
    """
    data = data if isinstance(data, Dataset) else Dataset(data)
    check_number("round", round, 0, whole=True)
    g, h = _read_gradients(g, h, len(data))
    recipe, threads = _recipe_for(data, params)
    recipe.seed = draw_seed(random_state)
    with threads.at_work():
        # Neither the loss nor the round is known, so the score may be log-odds that fit well.
        h_unit = units.hessian_unit(recipe.data, g, h, is_log=True, small=units.SMALL_LATER_H)
        recipe.change_settings(units.amounts(recipe.config, recipe.data, h_unit))
        unknown_score = np.broadcast_to(np.nan, g.shape)
        offers = recipe.round_values(round, g, h, unknown_score)
        (problem,) = recipe.make_problems(recipe.draw_rows(offers, 1.0), offers, "tree {}")
        problem = problem._replace(columns=_read_columns(columns, recipe.data.schema))
        tree = recipe.fitter.fit(recipe.grower, problem, 1.0, 0)
        if tree.votes is not None or tree.linear is not None:
            return tree
        # The splitter still knows each row's leaf, which spares `tree.predict(data)` the walk.
        leaf_of_row = recipe.fitter.leaf_of_rows(recipe.grower, tree)
    mark = uuid.uuid4().int
    data._newest_leaves = mark, leaf_of_row
    return replace(tree, _mark=mark)


def _rounds_of(trees: Sequence[Tree | Sequence[Tree]], weights: ArrayLike) -> list[Round]:
    groups = [[entry] if isinstance(entry, Tree) else list(entry) for entry in trees]
    flat = [tree for group in groups for tree in group]
    if not flat or not all(isinstance(tree, Tree) for tree in flat):
        raise ValueError("trees must be a list of Trees, or of lists with a Tree for each score")
    if not all(tree.schema.reads_like(flat[0].schema) for tree in flat):
        raise ValueError("the trees were grown on different columns or categories")
    # A round's shape is the number of scores in each of its trees.
    shapes = {tuple(tree.values.shape[1] for tree in group) for group in groups}
    if len(shapes) > 1 or min(len(groups[0]), max(*shapes)) > 1:
        raise ValueError("every round needs one tree of all the scores, or a tree for each")
    if np.shape(weights) not in ((), (len(groups),)) or not np.isfinite(weights).all():
        raise ValueError(f"weights must be one finite number, or {len(groups)}")
    rounds = []
    for group, weight in zip(groups, np.full(len(groups), weights, float).tolist()):
        placed = [
            replace(tree, output=output, vector=tree.votes is not None)
            for output, tree in enumerate(group)
        ]
        rounds.append(Round(placed, weight))
    return rounds


def _is_for_classes(objective: parameters.ObjectiveLike) -> bool:
    if isinstance(objective, Objective):
        return objective.link in links.LINKS.keys() - links.FOR_NUMBERS
    return objective in ("log_loss", *losses.FOR_CLASSES)


def from_trees(
    trees: Sequence[Tree | Sequence[Tree]],
    data: TableOrDataset,
    weights: ArrayLike = 1.0,
    base_score: ArrayLike = 0.0,
    objective: parameters.ObjectiveLike = "squared",
) -> Boosting:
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
    data = data if isinstance(data, Dataset) else Dataset(data)
    rounds = _rounds_of(trees, weights)
    schema = rounds[0].trees[0].schema
    n_scores = sum(tree.values.shape[1] for tree in rounds[0].trees)
    if np.shape(base_score) not in ((), (n_scores,)) or not np.isfinite(base_score).all():
        raise ValueError(f"base_score must be one finite raw score, or {n_scores}")
    is_classifier = _is_for_classes(objective)
    kind = BoostingClassifier if is_classifier else BoostingRegressor
    model = kind(objective=objective, n_estimators=len(rounds), missing=schema.missing)
    base = np.full(n_scores, base_score, float)
    ensemble = Ensemble(schema, base, SUM, "identity", rounds=rounds)
    ensemble.has_offset = data.offset is not None

    given = Given(data)
    if data.y is None:
        # The objective is only asked for its link, so any targets of as many scores will do.
        labels = np.arange(len(data)) % max(n_scores, 2)
        given = given._replace(y=labels if is_classifier else np.ones(len(data)))
    if is_classifier and targets.has_several_labels(given.opened().y):
        ensemble.labels = targets.classes_of(given.opened().y, len(data))
    elif is_classifier:
        ensemble.classes = targets.classes_of(given.opened().y, len(data))
    with JobThreads(None, len(data) * len(rounds)).at_work():
        rows = model._reader.read(given, ensemble)
        chosen = losses.read_objective(objective, rows, kind.__name__)
        ensemble.link = chosen._link(rows)
        loss = evaluation_of(chosen, rows)
        if loss.n_outputs != n_scores and (data.y is not None or is_classifier):
            raise ValueError(
                f"the trees have {n_scores} score(s), but the objective has {loss.n_outputs}"
            )
        if loss.has_loss and data.y is not None:
            for done, score in zip(rounds, ensemble.staged(rows.table, rows.offset)):
                done.metrics[f"train_{loss.metric}"] = loss.of_predictions(score, ensemble.link)
            ensemble.extras = chosen._summary(rows, lambda: ensemble.raw(rows.table, rows.offset))
    model._ensemble = ensemble
    return model
