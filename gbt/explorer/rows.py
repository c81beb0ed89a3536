"""Write what each round made of the dots or the cells: residuals, weights, sampling and paths."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gbt.boosters.adaboost import SAMME, Reweighting
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.data.table import dense_rows, take_rows
from gbt.explain.classic import adaboost_steps
from gbt.explain.replay import Replay
from gbt.explorer import axes
from gbt.explorer.cells import Cells
from gbt.explorer.encoding import Document, listed
from gbt.explorer.fits import Fit
from gbt.growth.settings import Problem
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble, Round
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree

LEFT_OUT, KEPT, WEIGHTED_UP = range(3)  # These say what a sampler did with a row.
MOST_COLUMNS = 64  # A page that is not private holds so many of a dot's values.


def walk_rounds(replay: Replay, keeps_scores: bool = True) -> Iterator[tuple[int, Round, Recipe]]:
    """Give each round with the training state before it. No tree is grown: the model has them.

    Unless it `keeps_scores`, the state has only the right table and parameters.
    """
    setup, recipe = None, replay.recipe(0)
    for index, done in enumerate(replay.ensemble.kept):
        if index and done.setup is not setup:  # A warm start may have changed the parameters.
            recipe = replay.recipe(index)
        setup = done.setup
        yield index, done, recipe
        if not keeps_scores:
            continue
        if isinstance(recipe, GradientBoosting):
            recipe.stage.add(done)
            recipe._evaluate(loss=False)
        else:
            recipe.accept(done)


def _as_drawn(values: Floats, places: int) -> list[float | None]:
    """Round values that are drawn on an axis of their own to so many places along it."""
    step = axes.round_step(2 * np.abs(values[np.isfinite(values)]).max(initial=0), places)
    return listed(axes.snapped(values, step))


def residuals(fit: Fit | Cells, place: int, recipe: Recipe, problem: Problem) -> list[float | None]:
    """Write -g before the round in gradient boosting, and otherwise y less the prediction after."""
    if not isinstance(recipe, GradientBoosting):
        assert fit.targets is not None
        return _as_drawn(fit.targets - fit.predictions[place], fit.places_up)
    g, output = np.atleast_2d(problem.g), fit.subject.output
    # With one score for two classes, the first has the second's residual with its sign turned.
    is_turned = recipe.data.n_classes == 2 and len(fit.ensemble.base) == 1 and output == 0
    return _as_drawn(fit.of_marks(g[output % len(g)]) * (1 if is_turned else -1), fit.places_up)


def adaboost_weights(fit: Fit | Cells, recipe: Reweighting, done: Round) -> Document:
    """Write the weights before a round of AdaBoost, and how the round changes them."""
    weights = fit.of_marks(recipe.row_weights)
    found: Document = {"steps": adaboost_steps(recipe, done)}
    if isinstance(fit, Cells):
        return found | {"weights": listed(weights, 2), "wrong": None}
    is_wrong = recipe.judge(done)[0][fit.dots] > 0.5
    wrong = is_wrong.astype(int).tolist() if isinstance(recipe, SAMME) else None
    return found | {"weights": listed(weights, 5), "wrong": wrong}


def sampling(fit: Fit | Cells, recipe: Recipe, problems: list[Problem]) -> Document | None:
    """Write which rows the round's tree was grown on, or None if on all of them.

    A private page has only the number of rows of each kind.
    """
    data, (weights, drawn, _) = recipe.data, problems[0].sample
    if len(drawn) == len(data.rows) and weights is data.weights:
        return None
    factors = (
        weights / np.where(data.weights > 0, data.weights, 1) if len(data.weights) else weights
    )
    kinds = np.select([factors == 0, np.isclose(factors, 1)], [LEFT_OUT, KEPT], WEIGHTED_UP)
    found: Document = {"counts": np.bincount(data.active(kinds), minlength=3).tolist()}
    if isinstance(fit, Cells):
        return found
    # With one score, the residuals tell the sizes of the gradients.
    if isinstance(recipe, GradientBoosting) and len(fit.ensemble.base) > 1:
        sizes = np.abs(np.vstack([problem.g for problem in problems])).sum(axis=0)
        found["sizes"] = _as_drawn(sizes[fit.dots], fit.places_up)
    return found | {"kinds": kinds[fit.dots].tolist(), "factors": listed(factors[fit.dots], 4)}


def leaves(tree: Tree, most_nodes: int, data: Data, dots: Ints) -> list[int]:
    """Find the node at which each dot's path ends, or leaves the part of the tree that is drawn."""
    (reached,) = find_leaves(take_rows(data.table, dots), [tree])
    parents = tree.parents
    while (reached >= most_nodes).any():
        reached = np.where(reached >= most_nodes, parents[reached], reached)
    return reached.tolist()


def identities(
    ensemble: Ensemble, fit: Fit, labels: pd.Index | None, most_columns: int = MOST_COLUMNS
) -> Document:
    """Write the dots' labels and their values as text, for a page that is not private."""
    data, dots = fit.data, fit.dots
    schema, nodes = data.schema, ensemble.predictor.nodes
    uses = np.bincount(
        schema.origins[nodes["feature"][nodes["left"] >= 0]], minlength=schema.n_columns
    )
    features = np.union1d(np.argsort(-uses, kind="stable")[:most_columns], fit.features).tolist()
    table = dense_rows(data.table, dots)

    def text(feature: int, value: float) -> str:
        shown = schema.shown(feature, value)
        if isinstance(shown, float) and feature not in schema.categories:
            is_single = len(data.table.single) > 0
            return str(np.float32(shown) if is_single else shown).removesuffix(".0")
        return "missing" if shown is None else str(shown)

    classes = None
    if ensemble.classes is not None and len(data.y) == 1 and not (data.y[0, dots] % 1).any():
        classes = [str(ensemble.classes[int(code)]) for code in data.y[0, dots]]
    return {
        "classes": classes,
        "weights": listed(data.weights[dots], 5) if (data.weights != 1).any() else None,
        "labels": [str(row if labels is None else labels[row]) for row in dots.tolist()],
        "values": {f: [text(f, value) for value in table[:, f].tolist()] for f in features},
    }
