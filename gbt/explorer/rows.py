"""Write what each round made of the rows that are drawn: residuals, weights, sampling and paths."""

from collections.abc import Iterator, Sequence

import numpy as np

from gbt.boosters.adaboost import SAMME, Reweighting
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.recipe import Recipe
from gbt.boosters.sampling import GOSS, MVS
from gbt.data.checked import Data
from gbt.data.table import dense_rows, take_rows
from gbt.explain.classic import adaboost_steps
from gbt.explain.replay import Replay
from gbt.explorer import axes
from gbt.explorer.encoding import Document, listed
from gbt.explorer.fits import Fit
from gbt.growth.settings import Problem
from gbt.kernels.types import Floats, Indices, Ints
from gbt.model.ensemble import Ensemble, Round
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree

LEFT_OUT, KEPT, WEIGHTED_UP, BY_CHANCE = range(4)  # These say what a sampler did with a row.
MOST_COLUMNS = 64  # A page that is not private holds so many of a dot's values.


def walk_rounds(replay: Replay) -> Iterator[tuple[int, Round, Recipe]]:
    """Give each round with the training state before it. No tree is grown: the model has them."""
    setup, recipe = None, replay.recipe(0)
    for index, done in enumerate(replay.ensemble.kept):
        if index and done.setup is not setup:  # A warm start may have changed the parameters.
            recipe = replay.recipe(index)
        setup = done.setup
        yield index, done, recipe
        if isinstance(recipe, GradientBoosting):
            recipe.stage.add(done)
            recipe._evaluate(loss=False)
        else:
            recipe.accept(done)


def _as_drawn(values: Floats, private: bool) -> list[float | None]:
    """Round values that are drawn on a separate axis to what that axis can place."""
    places = axes.PLACES_UP if private else 1000 * axes.PLACES_UP
    step = axes.round_step(2 * np.abs(values).max(initial=0), places)
    return listed(axes.snapped(values, step))


def residuals(fit: Fit, place: int, recipe: Recipe, problem: Problem) -> list[float | None]:
    """Write -g before the round in gradient boosting, and otherwise y less the prediction after.

    Most residuals are y less a prediction. A private page then subtracts the two as they are
    drawn: a hundred residuals that were rounded one by one would average to a finer y.
    """
    data, output = recipe.data, fit.subject.output
    if not isinstance(recipe, GradientBoosting):
        assert fit.targets is not None
        differences = fit.targets - fit.predictions[place]
        return listed(axes.snapped(differences, fit.step / 1000))
    g = np.atleast_2d(problem.g)
    # With one score for two classes, the first has the second's residual with its sign turned.
    is_turned = data.n_classes == 2 and len(fit.ensemble.base) == 1 and output == 0
    found = g[output % len(g), fit.dots] * (1 if is_turned else -1)
    targets = fit.subject.targets(data, fit.dots)
    if fit.private and targets is not None:
        before = fit.subject.predict(recipe.score[:, fit.dots])
        if np.allclose(found, targets - before, rtol=0, atol=1e-3 * fit.step):
            return listed(fit.as_drawn(fit.as_drawn(targets) - fit.as_drawn(before)))
    return _as_drawn(found, fit.private)


def adaboost_weights(fit: Fit, recipe: Reweighting, done: Round) -> Document:
    """Write the dots' weights before a round of AdaBoost, and how the round changes them."""
    is_wrong = recipe.judge(done)[0][fit.dots] > 0.5
    return {
        "weights": listed(recipe.row_weights[fit.dots], 2 if fit.private else 5),
        "wrong": is_wrong.astype(int).tolist() if isinstance(recipe, SAMME) else None,
        "steps": adaboost_steps(recipe, done),
    }


def sampling(fit: Fit, recipe: Recipe, problems: list[Problem]) -> Document | None:
    """Write which rows the round's tree was grown on, or None if on all of them.

    A draw by chance depends on the seed and on the row's place in the table, so whoever knows
    the seed could read the place off a row's luck in a hundred rounds. A private page therefore
    tells only which rows were kept for their large gradients, and how many had each kind of luck.
    """
    data, (weights, drawn, _) = recipe.data, problems[0].sample
    if len(drawn) == len(data.rows) and weights is data.weights:
        return None
    factors = (
        weights / np.where(data.weights > 0, data.weights, 1) if len(data.weights) else weights
    )
    kinds = np.select([factors == 0, np.isclose(factors, 1)], [LEFT_OUT, KEPT], WEIGHTED_UP)
    found: Document = {"counts": np.bincount(data.active(kinds), minlength=3).tolist()}
    is_gradient = isinstance(recipe, GradientBoosting)
    sizes = np.abs(np.vstack([problem.g for problem in problems])).sum(axis=0)
    if is_gradient and len(fit.ensemble.base) > 1:  # Otherwise the residuals tell them.
        found["sizes"] = _as_drawn(sizes[fit.dots], fit.private)
    if not fit.private:
        return found | {"kinds": kinds[fit.dots].tolist(), "factors": listed(factors[fit.dots], 4)}
    if isinstance(recipe.sampler, GOSS | MVS) and not np.any(problems[0].now.get("held", False)):
        is_tied = np.isin(sizes[fit.dots], data.active(sizes)[data.active(kinds) != KEPT])
        found["kinds"] = np.where((kinds[fit.dots] == KEPT) & ~is_tied, KEPT, BY_CHANCE).tolist()
    return found


def leaves(tree: Tree, most_nodes: int, data: Data, dots: Ints) -> list[int]:
    """Find the node at which each dot's path ends, or leaves the part of the tree that is drawn."""
    (reached,) = find_leaves(take_rows(data.table, dots), [tree])
    parents = tree.parents
    while (reached >= most_nodes).any():
        reached = np.where(reached >= most_nodes, parents[reached], reached)
    return reached.tolist()


def identities(
    ensemble: Ensemble, data: Data, dots: Ints, labels: Sequence[object] | Indices | None
) -> Document:
    """Write the dots' labels and their values as text, for a page that is not private."""
    schema, nodes = data.schema, ensemble.predictor.nodes
    uses = np.bincount(nodes["feature"][nodes["left"] >= 0], minlength=data.n_features)
    features = np.sort(np.argsort(-uses, kind="stable")[:MOST_COLUMNS]).tolist()
    table = dense_rows(data.table, dots)

    def text(feature: int, value: float) -> str:
        shown = schema.shown(feature, value)
        if isinstance(shown, float) and feature not in schema.categories:
            is_single = len(data.table.single) > 0
            return str(np.float32(shown) if is_single else shown).removesuffix(".0")
        return "missing" if shown is None else str(shown)

    return {
        "labels": [str(row if labels is None else labels[row]) for row in dots.tolist()],
        "values": {f: [text(f, value) for value in table[:, f].tolist()] for f in features},
    }
