"""One model's rounds, nodes and rows, each written when the page first asks for it."""

import copy
from functools import cache, lru_cache, partial

import numpy as np

from gbt.boosters.adaboost import Reweighting
from gbt.explorer import privacy, rows
from gbt.explorer.content import Shown, model_document, round_document
from gbt.explorer.encoding import Document, listed
from gbt.explorer.fits import Fit
from gbt.explorer.folding import first_nodes
from gbt.explorer.live.outcome import is_obeyed, nodes_along, rulings_of
from gbt.explorer.live.searches import LiveSearch
from gbt.explorer.thresholds import ShortThresholds
from gbt.explorer.words import subject_of
from gbt.growth.choosing.overruled import Ruling
from gbt.kernels.types import Ints
from gbt.model.ensemble import round_weights


class Answers:
    """`shuffled` is the training rows in a random order, of which the first become the dots."""

    def __init__(
        self, shown: Shown, features: list[int], output: int | None, shuffled: Ints, n_dots: int
    ) -> None:
        self.shown = shown
        self.replay = replay = shown.replay
        self.ensemble = ensemble = replay.ensemble
        with replay.threads():
            recipe = replay.recipe(0)
            data = recipe.data.as_predicted
            subject = subject_of(ensemble, recipe, output)
            self.named = privacy.named_categories(data, private=False)
            every_round = list(range(ensemble.n_kept))
            about = ensemble, data, subject, features
            self.fit = Fit(*about, shuffled, self.named, every_round, n_dots)
            sample = recipe.problems(ensemble.rounds[0].rate)[0].sample
        is_drawn = recipe.sampler is not None or sample.weights is not recipe.data.weights
        self.weighs = is_drawn or isinstance(recipe, Reweighting)
        self.weights = round_weights(ensemble.kept)
        self.thresholds = cache(partial(ShortThresholds, private=False))
        # A tree that was grown again holds sorted copies of the table, so only one is kept.
        self.search = lru_cache(maxsize=1)(self._search)

    def opening(self, shown: Shown) -> Document:
        """Write what all the rounds share. Of the rounds themselves, it has only the outlines."""
        identities = None
        if len(self.fit.dots):
            identities = rows.identities(self.ensemble, self.fit, shown.naming.rows, most_columns=0)
        rounds = [
            {"index": index, "dropped": len(done.dropped), "residuals": [], "predictions": []}
            for index, done in enumerate(self.ensemble.kept)
        ]
        document = model_document(shown, self.fit, self.named, self.fit.rounds)
        return document | {"rows": identities, "rounds": rounds, "weighs": self.weighs}

    def round(self, index: int) -> Document:
        """Write a round with its whole tree, and the fit of the round before."""
        tree = self.fit.subject.tree_of(self.ensemble.rounds[index])
        outline = first_nodes(tree, len(tree.nodes))
        with self.replay.threads():
            recipe = self.replay.recipe(index)
            about = self.named, self.thresholds, float(self.weights[index])
            document = round_document(self.fit, index, recipe, outline, *about)
        document["overruled"] = self._overruled(index, rulings_of(recipe.config))
        return document | {"before": self.fit.after(index - 1)["fit"] if index else None}

    def _overruled(self, index: int, rulings: list[Ruling]) -> list[int]:
        """Find the nodes of a round's tree whose splits were taken by hand."""
        place = index, self.fit.subject.output % len(self.ensemble.rounds[index].trees)
        return [
            nodes_along(self.ensemble, ruling)[1][-1]
            for ruling in rulings
            if (ruling.round, ruling.output) == place and is_obeyed(self.ensemble, ruling)
        ]

    def tree_index(self, index: int) -> int:
        """Find the place in `trees_` of the tree that the page follows in a round."""
        each = len(self.ensemble.rounds[index].trees)
        return index * each + self.fit.subject.output % each

    def _search(self, index: int) -> LiveSearch:
        return LiveSearch(self.replay.tree(self.tree_index(index)), self.named, self.thresholds)

    def row(self, dot: int) -> Document:
        """Write one dot's values, and what each round made of it."""
        alone = copy.copy(self.fit)
        alone.dots = self.fit.dots[[dot]]
        n_columns = alone.data.schema.n_columns
        identity = rows.identities(self.ensemble, alone, self.shown.naming.rows, n_columns)
        weights, kinds = [], []
        with self.replay.threads():
            for _, done, recipe in rows.walk_rounds(self.replay) if self.weighs else ():
                if isinstance(recipe, Reweighting):
                    weights.append(alone.of_marks(recipe.row_weights)[0])
                else:
                    sample = rows.sampling(alone, recipe, recipe.problems(done.rate))
                    kinds.append(sample and np.ravel(sample["kinds"]).item())  # type: ignore[call-overload]
        return {
            "values": identity["values"],
            "predictions": listed(self.fit.predictions[:, dot], 7),
            "weights": listed(weights, 5),
            "kinds": kinds,
        }
