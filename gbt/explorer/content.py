"""Gather all the numbers of a page from the engine's replay. web/types.d.ts describes them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from gbt.boosters.adaboost import Reweighting
from gbt.boosters.recipe import Recipe
from gbt.explain.replay import Replay
from gbt.explorer import notice, privacy, rows
from gbt.explorer.candidates import PageSearch, TreeSearch, method_name
from gbt.explorer.encoding import Document, listed
from gbt.explorer.fits import Fit, read_features
from gbt.explorer.selection import FEATURES, Options, Request, Selection, select, spread
from gbt.explorer.trees import tree_document
from gbt.explorer.words import counted, subject_of
from gbt.growth.methods import read_method
from gbt.kernels.types import Indices, Ints
from gbt.model.ensemble import round_weights

CURVE_POINTS = 600  # A loss curve is thinned to about so many rounds.


class Shown(NamedTuple):
    """One model of a page."""

    name: str
    replay: Replay
    losses: Mapping[str, pd.Series]  # Each data set has a curve.
    watched: str | None = None  # This names the curve that early stopping watched.
    labels: Sequence[object] | Indices | None = None  # Without these, a row is named by its place.


def _losses(shown: Shown, selection: Selection) -> list[Document]:
    curves: list[Document] = []
    for name, curve in shown.losses.items():
        wanted = {*spread(len(curve), CURVE_POINTS), *selection.rounds}
        rounds = sorted(index for index in wanted if index < len(curve))
        values = listed(np.asarray(curve)[rounds], 6)
        curves.append({"name": name, "x": rounds, "y": values, "watched": name == shown.watched})
    return curves


def _rounds(replay: Replay, fit: Fit, named: dict[int, Ints], page: PageSearch) -> list[Document]:
    """Write each round that can be scrubbed: its tree, its fit, and what it made of the dots."""
    selection = page.selection
    final_weights = round_weights(replay.ensemble.kept)
    documents = []
    for index, done, recipe in rows.walk_rounds(replay):
        if index not in fit.rounds:
            continue
        place = fit.rounds.index(index)
        output = fit.subject.output % len(done.trees)
        tree = done.trees[output]
        most_nodes = selection.nodes_drawn(index)
        tree_index = index * len(done.trees) + output
        problems = recipe.problems(done.rate)
        problem = problems[output]
        document = fit.after(place) | {
            "index": index,
            "treeIndex": tree_index,
            "output": tree.output,
            "method": method_name(read_method(recipe.config.split_method)),
            "rate": done.rate,
            "dropped": len(done.dropped),
            "weight": float(final_weights[index]),
            "tree": tree_document(tree, most_nodes, recipe.settings, problem.max_weight, named),
            "residuals": rows.residuals(fit, place, recipe, problem),
            "searches": [],
        }
        if done.calibration is not None:
            document["calibration"] = [listed(pair, 5) for pair in done.calibration.T]
        if isinstance(recipe, Reweighting):
            document["boost"] = rows.adaboost_weights(fit, recipe, done)
        else:
            document["sample"] = rows.sampling(fit, recipe, problems)
        if len(fit.dots) and not selection.private:
            document["leaves"] = rows.leaves(tree, most_nodes, recipe.data, fit.dots)
        if count := min(selection.searched.get(index, 0), len(tree.nodes)):
            search = TreeSearch(replay.tree(tree_index), page, named)
            document["searches"] = [search.document(node) for node in range(count)]
        documents.append(document)
    return documents


def _model(shown: Shown, fit: Fit, named: dict[int, Ints], page: PageSearch) -> Document:
    """Write one model: its words, its columns, its losses and its rounds."""
    ensemble, data, selection = fit.ensemble, fit.data, page.selection
    schema = data.schema
    first = ensemble.trees[0]
    on_means = [tree._by_means for tree in ensemble.trees if tree._by_means is not None]
    is_labelled = len(fit.dots) and not selection.private
    return {
        "name": shown.name,
        "kind": fit.subject.kind,
        "title": fit.subject.title,
        "scores": fit.subject.scores,
        "votes": first.votes is not None and not first.vector,
        "features": [schema.title(feature) for feature in range(data.n_features)],
        "kinds": schema.kinds,
        "gaps": np.flatnonzero(data.has_missing).tolist(),
        "categories": {
            feature: {
                "names": [str(name) for name in schema.categories[feature][codes]],
                "unnamed": len(schema.categories[feature]) - len(codes),
            }
            for feature, codes in named.items()
        },
        "rare": sorted({feature for splits in on_means for feature in splits.orders.features}),
        "fit": fit.document(),
        "losses": _losses(shown, selection),
        "best": ensemble.best,
        "rows": rows.identities(ensemble, data, fit.dots, shown.labels) if is_labelled else None,
        "rounds": _rounds(shown.replay, fit, named, page),
    }


def _count_candidates(recipe: Recipe) -> int:
    """Estimate how many candidates a root has, on the features that it shows."""
    data = recipe.table.data
    features = recipe.grower.source.fixed
    sizes = np.full(data.n_features, 256) if features is None else features.layout.features["size"]
    both_ways = sizes.clip(0, len(data.rows)) * (1 + data.has_missing)
    return int(np.sort(both_ways)[-FEATURES:].sum())


def page_document(models: list[Shown], metric: str, **options: Unpack[Options]) -> Document:
    """Write a whole page. Its models were trained on the same rows, and all draw the same ones."""
    request = Request(**options)
    ensembles = [shown.replay.ensemble for shown in models]
    if not all(ensemble.trees for ensemble in ensembles):
        raise ValueError(
            "there are no trees to explore: base_learner is 'linear', or no round is done"
        )
    first = models[0].replay
    features = read_features(first.ensemble, request.features)
    with first.threads():
        recipe = first.recipe(0)
        data = recipe.data
        shuffled = privacy.shuffled_rows(data, features, first.ensemble.raw(data.table))
        named = privacy.named_categories(data, request.private)
        n_candidates = 0 if request.private else _count_candidates(recipe)
    n_named = max(map(len, named.values()), default=0)
    selection = select(request, data, ensembles, n_named, n_candidates)
    page = PageSearch(selection, shuffled, data.n_rows)

    documents, fits = [], []
    for shown, ensemble in zip(models, ensembles):
        with shown.replay.threads():
            recipe = shown.replay.recipe(0)
            subject = subject_of(ensemble, recipe, request.output)
            named = privacy.named_categories(recipe.data, request.private)
            fit = Fit(ensemble, recipe.data, subject, features, shuffled, named, selection)
            documents.append(_model(shown, fit, named, page))
            fits.append(fit)

    sizes = [counted(len(data.rows), "row"), counted(data.n_features, "feature")]
    is_boosted = fits[0].subject.kind not in ("forest", "tree")
    sizes.append(counted(selection.rounds[-1] + 1, "round" if is_boosted else "tree"))
    return {
        "metric": metric,
        "summary": ", ".join(sizes),
        "private": request.private,
        "rounds": selection.rounds,
        "models": documents,
        "holds": notice.about_rows(fits, selection),
        "leftOut": notice.left_out(fits, selection),
    }
