"""All the numbers of a page, from the engine's replay. web/types.d.ts describes them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gbt.boosters.adaboost import Reweighting
from gbt.data.dataset import Data
from gbt.explain.classic import adaboost_steps, reweighted
from gbt.explain.replay import GrownTree, Replay
from gbt.explorer import selection as limits
from gbt.explorer.fits import Fit
from gbt.explorer.selection import Selection, select, spread
from gbt.explorer.trees import Document, compact, is_newton, method_name, tree_document
from gbt.growth.methods import read_method
from gbt.model.ensemble import SUM
from gbt.plot.dependence import some_rows

CURVE_POINTS = 500


class Shown(NamedTuple):
    name: str
    replay: Replay
    losses: Mapping[str, Any]  # a curve for each name


def _rules(grown: GrownTree) -> Document:
    settings, unit = grown.settings, grown.tree._weight_unit
    return {
        "newton": is_newton(grown),
        "lambda": settings.reg_lambda,
        "alpha": settings.reg_alpha,
        "gamma": settings.min_split_gain * unit,
        "minRows": settings.min_samples_leaf,
        "minWeight": settings.min_child_weight * unit,
        "monotone": [] if settings.monotone is None else settings.monotone.tolist(),
        "method": method_name(read_method(grown.recipe.config.split_method)),
    }


def _rows(grown: GrownTree, rows: np.ndarray) -> Document:
    """AdaBoost's weights, or which rows a sampler drew."""
    recipe, data, (weights, drawn, _) = grown.recipe, grown.recipe.data, grown.problem.sample
    if isinstance(recipe, Reweighting):
        return {"boost": {
            "weights": compact(recipe.row_weights[rows], 5),
            "losses": compact(reweighted(recipe, grown.round)[0][rows], 3),
            "steps": adaboost_steps(recipe, grown.round),
        }}  # fmt: skip
    if len(drawn) == len(data.rows) and weights is data.weights:
        return {}
    given = np.where(data.weights > 0, data.weights, 1) if len(data.weights) else 1
    factors, size = weights / given, sum(np.abs(np.atleast_2d(p.g)).sum(0) for p in grown.problems)
    kinds = np.where(factors == 0, 0, np.where(np.isclose(factors, 1), 1, 2))
    return {"sample": {
        "sizes": compact(np.asarray(size)[rows], 4) if recipe.combine == SUM else None,
        "factors": compact(factors[rows], 4),
        "kinds": kinds[rows].tolist(),
        "counts": np.bincount(data.active(kinds), minlength=3).tolist(),
    }}  # fmt: skip


def _model(shown: Shown, data: Data, selection: Selection, features: Any, output: Any) -> Document:
    replay, ensemble = shown.replay, shown.replay.ensemble
    rows, last = data.rows[some_rows(len(data.rows), limits.ROWS)], ensemble.n_kept - 1
    fit, each = Fit(ensemble, data, rows, features, output), len(ensemble.rounds[0].trees)
    rounds = []
    stages = fit.stages(sorted({min(index, last) for index in selection.rounds}))
    for index, (on_grid, on_rows) in stages.items():
        grown = replay.tree(index * each + fit.output % each)
        g, is_gradient = np.atleast_2d(grown.problem.g), grown.recipe.config.booster == "gradient"
        flip = data.n_classes == 2 and len(ensemble.base) == 1 and not fit.output
        residuals = g[fit.output % len(g), rows] * (1 if flip else -1)
        rounds.append(_rows(grown, rows) | {
            "index": index,
            "tree": grown.index,
            "rules": _rules(grown),
            "nodes": tree_document(grown, selection),
            "fit": compact(on_grid, 5),
            "residuals": compact(residuals if is_gradient else fit.y - on_rows, 4),
        })  # fmt: skip
    schema, losses = ensemble.schema, {}
    for name, curve in shown.losses.items():
        at = sorted({*spread(len(curve), CURVE_POINTS), *(i for i in stages if i < len(curve))})
        losses[name] = {"x": at, "y": compact(np.asarray(curve)[at], 6)}
    return {
        "name": shown.name,
        "features": [schema.title(f) for f in range(data.n_features)],
        "dates": [f for f, kind in enumerate(schema.kinds) if kind == "datetime"],
        "gradient": is_gradient,
        "fit": fit.document(),
        "losses": losses,
        "rounds": rounds,
    }


def _left_out(data: Data, n_rounds: int, largest: int, each: int, chosen: Selection) -> list[str]:
    notes = {
        f"It holds {len(chosen.rounds)} of the {n_rounds:,} rounds (rounds=).":
            len(chosen.rounds) < n_rounds,
        f"Of each round's {each} trees it holds one (output=).": each > 1,
        f"Only the first {chosen.nodes} nodes of each tree have their candidates (nodes=).":
            chosen.nodes < largest,
        f"Trees are cut off after {limits.TREE_NODES} nodes.": largest > limits.TREE_NODES,
        f"A node has curves for its {limits.FEATURES} best features.":
            data.n_features > limits.FEATURES,
        f"A curve is thinned to {chosen.points} thresholds, or {limits.FINE * chosen.points} for a "
        "node's leading features, and keeps its best (points=).": data.n_rows > chosen.points,
        f"The three methods are compared on a node's {chosen.overlays} best numeric features "
        "(overlays=).": chosen.overlays < data.n_features - len(data.schema.categories),
        f"The dots are {limits.ROWS} of the {len(data.rows):,} rows; every sum is over them all.":
            len(data.rows) > limits.ROWS,
    }  # fmt: skip
    return list(filter(notes.get, notes))


def page_document(
    models: list[Shown], metric: str, features: Any = None, output: int | None = None, **wanted: Any
) -> Document:
    tables = []
    for shown in models:
        if not shown.replay.ensemble.trees:
            raise ValueError(
                "there are no trees to explore: base_learner is 'linear', or no round is done"
            )
        with shown.replay.threads():
            tables.append(shown.replay.recipe(0).data)
    ensembles, found = [shown.replay.ensemble for shown in models], []
    n_rounds = max(ensemble.n_kept for ensemble in ensembles)
    largest = max(len(tree.nodes) for ensemble in ensembles for tree in ensemble.trees)
    chosen = select(tables[0], n_rounds, largest, len(models), **wanted)
    for shown, data in zip(models, tables):
        with shown.replay.threads():
            found.append(_model(shown, data, chosen, features, output))
        features = [axis["feature"] for axis in found[0]["fit"]["axes"]]
    each = max(len(ensemble.rounds[0].trees) for ensemble in ensembles)
    return {
        "metric": metric,
        "summary": f"{len(tables[0].rows):,} rows, {tables[0].n_features:,} "
        f"feature{'s' * (tables[0].n_features > 1)}, {n_rounds:,} round{'s' * (n_rounds > 1)}",
        "rounds": chosen.rounds,
        "models": found,
        "leftOut": _left_out(tables[0], n_rounds, largest, each, chosen),
    }
