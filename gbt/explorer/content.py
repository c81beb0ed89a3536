"""All the numbers of a page, from the engine's replay. web/types.d.ts describes them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gbt.boosters.adaboost import Reweighting
from gbt.data.checked import Data
from gbt.explain.replay import Replay
from gbt.explorer import notice, privacy, rows
from gbt.explorer.candidates import TreeSearch, method_name
from gbt.explorer.encoding import Document, Integers, listed
from gbt.explorer.fits import Feature, Fit, read_features
from gbt.explorer.selection import FEATURES, Selection, select, spread
from gbt.explorer.trees import tree_document
from gbt.explorer.words import counted, subject_of
from gbt.growth.methods import read_method
from gbt.model.ensemble import round_weights

CURVE_POINTS = 600  # of a loss curve


class Shown(NamedTuple):
    """One model of a page."""

    name: str
    replay: Replay
    losses: Mapping[str, pd.Series]  # a curve for each name
    watched: str | None = None  # the name of the curve that early stopping watched
    labels: Sequence[object] | None = None  # of the rows; by default their places


def _losses(shown: Shown, selection: Selection) -> list[Document]:
    curves: list[Document] = []
    for name, curve in shown.losses.items():
        wanted = {*spread(len(curve), CURVE_POINTS), *selection.rounds}
        rounds = sorted(index for index in wanted if index < len(curve))
        values = listed(np.asarray(curve)[rounds], 6)
        curves.append({"name": name, "x": rounds, "y": values, "watched": name == shown.watched})
    return curves


def _rounds(
    replay: Replay,
    fit: Fit,
    selection: Selection,
    named: dict[int, Integers],
    ledger: privacy.Ledger,
) -> list[Document]:
    ensemble, found = replay.ensemble, []
    final_weights = round_weights(ensemble.kept)
    for index, done, recipe in rows.walk_rounds(replay):
        if index not in fit.rounds:
            continue
        place, output = fit.rounds.index(index), fit.subject.output % len(done.trees)
        tree, most_nodes = done.trees[output], selection.nodes_drawn(index)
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
        if isinstance(recipe, Reweighting):
            document["boost"] = rows.adaboost_weights(fit, recipe, done)
        else:
            document["sample"] = rows.sampling(fit, recipe, problems)
        if len(fit.dots) and not selection.private:
            document["leaves"] = rows.leaves(tree, most_nodes, recipe.data, fit.dots)
        if count := min(selection.searched.get(index, 0), len(tree.nodes)):
            search = TreeSearch(replay.tree(tree_index), selection, named, ledger)
            document["searches"] = [search.document(node) for node in range(count)]
        found.append(document)
    return found


def _model(
    shown: Shown,
    fit: Fit,
    selection: Selection,
    named: dict[int, Integers],
    ledger: privacy.Ledger,
) -> Document:
    ensemble, data = fit.ensemble, fit.data
    schema, first = data.schema, ensemble.trees[0]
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
        "fit": fit.document(),
        "losses": _losses(shown, selection),
        "best": ensemble.best,
        "rows": rows.identities(ensemble, data, fit.dots, shown.labels) if is_labelled else None,
        "rounds": _rounds(shown.replay, fit, selection, named, ledger),
    }


def _count_candidates(replay: Replay, data: Data) -> int:
    """About how many a root has, on the features that it shows."""
    features = replay.recipe(0).grower.source.fixed
    sizes = np.full(data.n_features, 256) if features is None else features.layout.features["size"]
    both_ways = sizes.clip(0, len(data.rows)) * (1 + data.has_missing)
    return int(np.sort(both_ways)[-FEATURES:].sum())


def page_document(
    models: list[Shown],
    metric: str,
    *,
    private: bool = True,
    dots: int = 400,
    rounds: int | Iterable[int] | None = None,
    nodes: int | None = None,
    points: int | None = None,
    overlays: int | None = None,
    features: Feature | Iterable[Feature] | None = None,
    output: int | None = None,
) -> Document:
    """The models were trained on the same rows, and all draw the same ones."""
    ensembles = [shown.replay.ensemble for shown in models]
    if not all(ensemble.trees for ensemble in ensembles):
        raise ValueError(
            "there are no trees to explore: base_learner is 'linear', or no round is done"
        )
    first = models[0].replay
    drawn_features = read_features(first.ensemble, features)
    with first.threads():
        data = first.recipe(0).data
        shuffled = privacy.shuffled_rows(data, drawn_features, first.ensemble.raw(data.table))
        n_named = max(map(len, privacy.named_categories(data, private).values()), default=0)
        n_candidates = 0 if private else _count_candidates(first, data)
    selection = select(
        data, ensembles, n_named, n_candidates, private, dots, rounds, nodes, points, overlays
    )

    ledger, documents, fits = privacy.Ledger(), [], []
    for shown, ensemble in zip(models, ensembles):
        with shown.replay.threads():
            recipe = shown.replay.recipe(0)
            subject = subject_of(ensemble, recipe, output)
            named = privacy.named_categories(recipe.data, private)
            fit = Fit(ensemble, recipe.data, subject, drawn_features, shuffled, named, selection)
            documents.append(_model(shown, fit, selection, named, ledger))
            fits.append(fit)

    sizes = [counted(len(data.rows), "row"), counted(data.n_features, "feature")]
    is_boosted = fits[0].subject.kind not in ("forest", "tree")
    sizes.append(counted(selection.rounds[-1] + 1, "round" if is_boosted else "tree"))
    return {
        "metric": metric,
        "summary": ", ".join(sizes),
        "private": private,
        "rounds": selection.rounds,
        "models": documents,
        "holds": notice.of_rows(fits, selection),
        "leftOut": notice.left_out(fits, selection),
    }
