"""Cross-validate one plan after another. `gbt.extras.tuning` decides which plans to try."""

from typing import NamedTuple

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.data.folds import Fold, Folds, tuning_folds
from gbt.extras.clean_tables import COLUMN_SHARE, drawn_columns, large_leaves
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.crossing import Candidates, Offer
from gbt.extras.inner_fits import LEFT_TO_THE_FIT, inner_loop
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble

FOLDS = 4
ENOUGH_HELD = 1000  # So many held-out rows of a clean table tell two plans apart.
PATIENCE = 12
SEARCH_ROUNDS = 300  # the most that one trial runs
GLANCE_ROUNDS = 20
MORE_DATA = 1.4  # All the rows bear a path that is this much longer than a fold's.
MORE_DATA_UNGUARDED = 1.1  # Without λ to slow it, a path that goes too far is soon overconfident.


class Plan(NamedTuple):
    """The choices that one trial is run with."""

    depth: int | None
    offer: Offer = Offer()


class Trial(NamedTuple):
    """What cross-validation found for one plan."""

    plan: Plan
    curves: Floats  # [fold, round] the held-out badness
    models: list[Ensemble]  # [fold]

    def badness(self, most_rounds: int | None = None) -> float:
        """At its best round."""
        return float(self.curves[:, :most_rounds].sum(axis=0).min())

    @property
    def best_rounds(self) -> int:
        return int(self.curves.sum(axis=0).argmin()) + 1

    @property
    def has_ended(self) -> bool:
        """Whether it ran out of patience, and not of rounds."""
        return self.curves.shape[1] >= self.best_rounds + PATIENCE

    def keeps_over(self, share: float) -> bool:
        """Whether its best round still has more than this share of its first round's loss."""
        return self.badness() > share * self.badness(1)

    def beats(self, other: "Trial", by: float = 0.0, most_rounds: int | None = None) -> bool:
        to_beat = other.badness(most_rounds)
        return self.badness(most_rounds) < to_beat - by * abs(to_beat)


def _is_length_given(config: Config) -> bool:
    """Whether a depth is wanted for the user's own rounds and rate.

    Crosses alone are chosen on a path of the search's own, so that fewer rounds get the same ones.
    """
    return "max_depth" in config.auto and not config.auto & {"n_estimators", "learning_rate"}


def _search_rate(config: Config, n_rows: int) -> float:
    """The larger the table, the longer the path, and so the longer the search's steps."""
    suited = float(np.clip(0.15 * (n_rows / 3000) ** 0.25, 0.15, 0.35))
    if "learning_rate" in config.auto:
        return suited
    return config.learning_rate if _is_length_given(config) else max(config.learning_rate, suited)


def _folds_to_run(data: Data, seed: int) -> Folds:
    """The more that a round costs, the fewer of gbt's own folds are run.

    Groups tell less than their rows would, so there all are run, as all those of `cv` are.
    """
    folds = tuning_folds(data, FOLDS, seed)
    work = len(data.rows) * (data.n_classes if data.n_classes > 2 else 1)
    if work < 3000 or data.groups is not None or data.cv is not None:
        return folds
    return folds[:2] if work < 15_000 else folds[:1]


class Search:
    """Cross-validates one plan after another."""

    candidates: Candidates  # They are known once a trial has shown which columns count.

    def __init__(self, config: Config, data: Data, seed: int) -> None:
        self.config = config
        self.data = data
        self.seed = seed
        self.folds = _folds_to_run(data, seed)
        self.rate = _search_rate(config, len(data.rows))
        self.rounds = config.n_estimators if _is_length_given(config) else SEARCH_ROUNDS
        if not config.auto:  # It is wanted only to see which crosses the trees use.
            self.folds = self.folds[:1]
            self.rounds = GLANCE_ROUNDS
        self.more_data = MORE_DATA
        # What every trial and the final fit get in place of an "auto", beside their plan.
        self.settled: dict[str, object] = {}
        if "colsample_bynode" in config.auto:
            self.settled["colsample_bynode"] = COLUMN_SHARE
        self.finished: dict[Plan, Trial] = {}
        self.paused: dict[Plan, CrossFit] = {}  # trials that were cut short, and can go on

    def _config_at(self, depth: int | None) -> Config:
        path = {"n_estimators": self.rounds, "learning_rate": self.rate}
        changes = self.settled | path | LEFT_TO_THE_FIT
        return self.config.changed(max_depth=depth, crosses=False, **changes)

    def _begin(self, config: Config, rows: Data, held: Data | None) -> RoundLoop:
        return inner_loop(config, weigh_classes(config.class_weight, rows), self.seed, held)

    def first_gradients(self) -> Floats:
        """[output, row] g before the first round."""
        loop = self._begin(self._config_at(1), self.data.as_given, None)
        loop.step(0)
        g, _ = loop.recipe.gradients()
        return g

    def find_candidates(self, trial: Trial) -> Candidates:
        self.candidates = Candidates(self.config, self.data, trial.models, self.first_gradients)
        return self.candidates

    def crossed(self, data: Data, offer: Offer, rows: Indices) -> Data:
        """The data with the crosses that these rows make."""
        if offer == Offer():
            return data
        return data.read_as(data.schema.crossed(self.candidates.crosses(offer, rows)))

    def _begin_folds(self, plan: Plan) -> CrossFit:
        config = self._config_at(plan.depth)
        given = self.data.as_given

        def begin(number: int, fold: Fold) -> FoldModel:
            train, held = fold
            rows = self.crossed(given.subset(train), plan.offer, train)
            return FoldModel(self._begin(config, rows, given.subset(held)), fold)

        return CrossFit(config, given, self.folds, begin)

    def run(self, plan: Plan, most_rounds: int | None = None) -> Trial:
        """The plan's trial, to the end or for at most so many rounds."""
        if plan in self.finished:
            return self.finished[plan]
        rounds = min(most_rounds or self.rounds, self.rounds)
        cross_fit = self.paused.pop(plan, None) or self._begin_folds(plan)
        cross_fit.best_round(rounds, PATIENCE)
        curves = np.transpose(list(zip(*(loop.badness for loop in cross_fit.loops))))
        trial = Trial(plan, curves, [loop.ensemble for loop in cross_fit.loops])
        if trial.has_ended or rounds == self.rounds:
            self.finished[plan] = trial
        elif not plan.offer.pairs:  # That of all the pairs never goes on, and its table is wide.
            self.paused[plan] = cross_fit
        return trial

    def better(self, best: Trial, plan: Plan, by: float = 0.0) -> Trial:
        """The plan's trial if it beats the best so far by this share, or else that best."""
        trial = self.run(plan)
        return trial if trial.beats(best, by) else best

    def suit_clean_table(self, probe: Trial) -> Trial:
        """Change the settings and folds after the probe, and return it as on those folds."""
        suited = large_leaves(self.config, self.data) | drawn_columns(self.config, self.data)
        if "reg_lambda" in suited:  # Steps are then Newton's in full, so they need more care.
            self.more_data = MORE_DATA_UNGUARDED
            if "learning_rate" in self.config.auto:
                self.rate /= 2
        _, held = self.folds[0]
        has_own_folds = self.data.groups is None and self.data.cv is None
        if has_own_folds and len(held) >= ENOUGH_HELD:
            self.folds = self.folds[:1]
            probe = probe._replace(curves=probe.curves[:1])
            self.finished = dict.fromkeys(self.finished, probe)
            for cross_fit in self.paused.values():
                del cross_fit.models[1:]
        if suited:
            self.settled |= suited
            self.finished.clear()
            self.paused.clear()
        return probe

    def path_length(self, trial: Trial) -> float:
        """The rounds times the rate that suit all the rows."""
        return self.more_data * (trial.best_rounds * self.rate)
