"""Gather all the numbers of a page from the engine's replay. web/types.d.ts describes them."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from gbt.boosters.adaboost import Reweighting
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.explain.replay import Replay
from gbt.explorer import notice, privacy, rows
from gbt.explorer.candidates import TreeSearch, method_name
from gbt.explorer.cells import Cells
from gbt.explorer.encoding import Document, listed
from gbt.explorer.fits import Fit, read_features
from gbt.explorer.folding import Outline, first_nodes, fold
from gbt.explorer.ledger import Group, Ledger
from gbt.explorer.naming import Naming
from gbt.explorer.selection import FEATURES, Options, Request, Selection, select, spread
from gbt.explorer.thresholds import ShortThresholds, ThresholdsOf
from gbt.explorer.trees import tree_document
from gbt.explorer.words import Subject, counted, subject_of
from gbt.growth.methods import read_method
from gbt.kernels.types import Ints
from gbt.model.ensemble import round_weights

CURVE_POINTS = 600  # A loss curve is thinned to about so many rounds.
NO_TREES = "there are no trees to explore: base_learner is 'linear', or no round is done"


class Shown(NamedTuple):
    """One model of a page."""

    name: str
    replay: Replay
    losses: Mapping[str, pd.Series]  # Each data set has a curve.
    watched: str | None = None  # This names the curve that early stopping watched.
    naming: Naming = Naming()
    n_splits: int | None = None  # Of a comparison's so many splits, the model is the first's.
    give_way: Callable[[], object] = lambda: None  # In the background, other work goes first.


def _losses(shown: Shown, scrubbed: list[int]) -> list[Document]:
    curves: list[Document] = []
    for name, curve in shown.losses.items():
        wanted = {*spread(len(curve), CURVE_POINTS), *scrubbed}
        rounds = sorted(index for index in wanted if index < len(curve))
        values = listed(np.asarray(curve)[rounds], 6)
        curves.append({"name": name, "x": rounds, "y": values, "watched": name == shown.watched})
    return curves


def _outlines(
    shown: Shown, subject: Subject, everyone: Group, selection: Selection
) -> dict[int, Outline]:
    """Outline the tree of each round that can be scrubbed."""
    replay = shown.replay
    if not selection.private:
        kept = replay.ensemble.kept
        return {
            index: first_nodes(subject.tree_of(kept[index]), selection.nodes_drawn(index))
            for index in selection.rounds_of(replay.ensemble)
        }
    outlines = {}
    is_sampled = any(tree.nodes["n"][0] != len(everyone.rows) for tree in replay.ensemble.trees)
    for index, done, recipe in rows.walk_rounds(replay, keeps_scores=is_sampled):
        shown.give_way()
        if index not in selection.rounds:
            continue
        tree = subject.tree_of(done)
        root = everyone
        if is_sampled and tree.nodes["n"][0] < len(recipe.data.rows):
            is_drawn = np.zeros(recipe.data.n_rows, bool)
            is_drawn[recipe.problems(done.rate)[tree.output].sample.rows] = True
            root = everyone.part(is_drawn[everyone.rows])
        if len(root.rows) < privacy.FEWEST_ROWS:
            raise ValueError(
                f"round {index} was fitted to {counted(len(root.rows), 'row')}, and a private page "
                f"has no figure of fewer than {privacy.FEWEST_ROWS}. If the data is public, pass "
                "private=False"
            )
        outlines[index] = fold(tree, recipe.data, root, selection.nodes_drawn(index))
        if index and index not in selection.searched:  # Neither cells nor a search need its rows.
            outlines[index].groups.clear()
    return outlines


def round_document(
    fit: Fit | Cells,
    index: int,
    recipe: Recipe,
    outline: Outline,
    named: dict[int, Ints],
    thresholds: ThresholdsOf,
    weight: float,
) -> Document:
    """Write a round's tree, its fit, and what it made of the rows. `recipe` is just before it."""
    done = fit.ensemble.rounds[index]
    place = fit.rounds.index(index)
    output = fit.subject.output % len(done.trees)
    tree = done.trees[output]
    of_feature = partial(thresholds, recipe.data)
    problems = recipe.problems(done.rate)
    problem = problems[output]
    recipe.turn_to(output)
    document = fit.after(place) | {
        "index": index,
        "treeIndex": index * len(done.trees) + output,
        "output": tree.output,
        "method": method_name(read_method(recipe.config.split_method)),
        "rate": done.rate,
        "dropped": len(done.dropped),
        "weight": weight,
        "tree": tree_document(
            tree, outline, recipe.settings, problem.max_weight, named, of_feature
        ),
        "residuals": rows.residuals(fit, place, recipe, problem),
        "searches": [],
    }
    if done.calibration is not None:
        document["calibration"] = [listed(pair, 5) for pair in done.calibration.T]
    if isinstance(recipe, Reweighting):
        document["boost"] = rows.adaboost_weights(fit, recipe, done)
    else:
        document["sample"] = rows.sampling(fit, recipe, problems)
    if isinstance(fit, Fit) and len(fit.dots):
        document["leaves"] = rows.leaves(tree, len(outline.nodes), fit.data, fit.dots)
    return document


def _rounds(
    shown: Shown,
    fit: Fit | Cells,
    outlines: dict[int, Outline],
    named: dict[int, Ints],
    selection: Selection,
) -> list[Document]:
    """Write each round that can be scrubbed, with the candidates of those that have them."""
    replay = shown.replay
    final_weights = round_weights(replay.ensemble.kept)
    trees = {index: fit.subject.tree_of(replay.ensemble.rounds[index]) for index in outlines}
    drawn = np.concatenate([trees[index].nodes[outlines[index].nodes] for index in outlines])

    @cache
    def thresholds(data: Data, feature: int) -> ShortThresholds:
        short = ShortThresholds(data, feature, selection.private)
        short.numbers(drawn["threshold"][drawn["feature"] == feature])  # All at once is quicker.
        return short

    groups = [cell.group for cell in fit.cells] if isinstance(fit, Cells) else []
    cells = dict.fromkeys(fit.features, groups)
    documents = []
    for index, done, recipe in rows.walk_rounds(replay):
        shown.give_way()
        if index not in fit.rounds:
            continue
        outline, weight = outlines[index], float(final_weights[index])
        document = round_document(fit, index, recipe, outline, named, thresholds, weight)
        if searched := outline.nodes[: selection.searched.get(index, 0)]:
            grown = replay.tree(index * len(done.trees) + fit.subject.output % len(done.trees))
            search = TreeSearch(grown, outline, selection, named, thresholds, cells)
            searches = document["searches"] = []
            for node in searched:
                shown.give_way()
                searches.append(search.document(node))
        documents.append(document)
    return documents


def model_document(
    shown: Shown, fit: Fit | Cells, named: dict[int, Ints], scrubbed: list[int]
) -> Document:
    """Write all of one model but its rows and its rounds: its words, its columns and its losses."""
    ensemble, data = fit.ensemble, fit.data
    schema = data.schema
    first = ensemble.trees[0]
    return {
        "name": shown.name,
        "kind": fit.subject.kind,
        "title": fit.subject.title,
        "scores": fit.subject.scores,
        "classes": fit.subject.ends,
        "about": notice.about_data(fit, shown.naming.target, shown.n_splits),
        "weighted": bool((data.weights != 1).any()),
        "votes": first.votes is not None and not first.vector,
        "features": [schema.title(feature) for feature in range(schema.n_columns)],
        "kinds": shown.naming.kinds(schema),
        "zones": {f: zone for f in range(schema.n_columns) if (zone := schema.zone(f))},
        "gaps": np.flatnonzero(data.has_missing[: schema.n_columns]).tolist(),
        "categories": {
            feature: {
                "names": [str(name) for name in schema.categories[feature][codes]],
                "unnamed": len(schema.categories[feature]) - len(codes),
            }
            for feature, codes in named.items()
        },
        "rare": sorted({orders.feature for orders in schema.orders}),
        "fit": fit.document(),
        "losses": _losses(shown, scrubbed),
        "best": ensemble.best,
    }


def _model(
    shown: Shown, fit: Fit | Cells, outlines: dict[int, Outline], selection: Selection
) -> Document:
    """Write one model of a saved page."""
    named = privacy.named_categories(fit.data, selection.private)
    identities = None
    if isinstance(fit, Fit) and len(fit.dots):
        identities = rows.identities(fit.ensemble, fit, shown.naming.rows)
    return model_document(shown, fit, named, selection.rounds) | {
        "rows": identities,
        "rounds": _rounds(shown, fit, outlines, named, selection),
    }


def summary(fit: Fit | Cells, n_rounds: int) -> str:
    """Say how large the table and the model are."""
    data = fit.data
    is_boosted = fit.subject.kind not in ("forest", "tree")
    sizes = [counted(len(data.rows), "row"), counted(data.schema.n_inputs, "feature")]
    return ", ".join([*sizes, counted(n_rounds, "round" if is_boosted else "tree")])


def _count_candidates(recipe: Recipe) -> int:
    """Estimate how many candidates a root has, on the features that it shows."""
    data = recipe.data.searched
    features = recipe.grower.source.fixed
    sizes = np.full(data.n_features, 256) if features is None else features.layout.features["size"]
    both_ways = sizes.clip(0, len(data.rows)) * (1 + data.has_missing)
    return int(np.sort(both_ways)[-FEATURES:].sum())


def page_document(models: list[Shown], metric: str, **options: Unpack[Options]) -> Document:
    """Write a whole page. Its models were trained on the same rows, and all draw the same ones."""
    request = Request(**options)
    ensembles = [shown.replay.ensemble for shown in models]
    if not all(ensemble.trees for ensemble in ensembles):
        raise ValueError(NO_TREES)
    first = models[0].replay
    features = read_features(first.ensemble, request.features)
    with first.threads():
        recipe = first.recipe(0)
        data = recipe.data.as_predicted
        shuffled = privacy.shuffled_rows(data, features, first.ensemble.raw(data.table))
        named = privacy.named_categories(data, request.private)
        n_candidates = 0 if request.private else _count_candidates(recipe)
    n_named = max(map(len, named.values()), default=0)
    selection = select(request, data, ensembles, n_named, n_candidates)

    # All the models' splits enter the ledger first, then the cells, and last the candidates.
    ledger = Ledger(pd.unique(np.concatenate([shuffled, np.arange(data.n_rows)])))
    outlined = []
    for shown in models:
        with shown.replay.threads():
            recipe = shown.replay.recipe(0)
            subject = subject_of(shown.replay.ensemble, recipe, request.output)
            everyone = Group(
                privacy.counted_rows(recipe.data, subject.output, ledger.order), ledger
            )
            outlines = _outlines(shown, subject, everyone, selection)
            outlined.append((recipe.data.as_predicted, subject, everyone, outlines))
    fits: list[Fit | Cells] = []
    for shown, (own, subject, everyone, outlines) in zip(models, outlined):
        ensemble = shown.replay.ensemble
        rounds = selection.rounds_of(ensemble)
        with shown.replay.threads():
            named = privacy.named_categories(own, request.private)
            about = ensemble, own, subject, features
            if request.private:
                first_tree = outlines[0].groups.values()
                fits.append(Cells(*about, everyone, first_tree, named, rounds))
            else:
                fits.append(Fit(*about, shuffled, named, rounds, selection.dots))
    all_outlines = [outlines for *_, outlines in outlined]
    documents = []
    for shown, fit, outlines in zip(models, fits, all_outlines):
        with shown.replay.threads():
            documents.append(_model(shown, fit, outlines, selection))

    name = models[0].name if len(models) == 1 else f"{len(models)} models"
    n_splits = models[0].n_splits
    return {
        "subject": name if n_splits is None else f"{name}, on one fold of {n_splits}",
        "metric": metric,
        "summary": summary(fits[0], selection.rounds[-1] + 1),
        "private": request.private,
        "rounds": selection.rounds,
        "models": documents,
        "holds": notice.about_rows(fits[0], all_outlines),
        "leftOut": notice.left_out(fits, all_outlines, selection),
    }
