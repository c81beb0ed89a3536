"""Resolve the parameters that are "auto", by cross-validation on the training data alone.

What the search finds is a *path length*: the best number of rounds times the learning rate. It
hardly depends on the rate, so the search takes long steps and the final fit takes short ones.

A short probe first tells two kinds of table apart. On most, noise limits the model, and the search
must above all not overfit. On a *clean* table the trees' own shape is the limit, so it also gets
slanted columns and larger leaves, and a single fold is enough to judge them.
"""

import math
from typing import NamedTuple

import numpy as np

from gbt.boosters import units
from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.data.folds import Fold, Folds, count_units, tuning_folds
from gbt.extras import crossing
from gbt.extras.cost_complexity import choose_alpha
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.crossing import Candidates, Offer
from gbt.extras.inner_fits import LEFT_TO_THE_FIT, inner_loop
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble

DEPTHS = (1, 2, 4, 6, 8, 10)
FIRST_DEPTH = 4
FOLDS = 4
PATIENCE = 12
SEARCH_ROUNDS = 300  # the most that one trial runs
GLANCE_ROUNDS = 20
PROBE_ROUNDS = 70
PAIR_ROUNDS = 70  # A round on all the pairs is dear, and so many show which of them count.
FINAL_ROUNDS = 1000  # the most that the final fit is given
CROSSED_ROUNDS = 800  # the same with directions, which make each round dearer and worth more
SLOWDOWN = 5  # The final fit's rate is the search's divided by this.
MORE_DATA = 1.4  # All the rows bear a path that is this much longer than a fold's.
COLUMN_SHARE = 0.5
FEWEST_ROWS = 10  # With fewer there is nothing to cross-validate, and the plain defaults stand.
MANY_CLASSES = 6  # From here on, one tree for all of them is quicker and no less accurate.
NOISY = 0.9  # If a trial keeps more of its first round's loss, crosses would find only noise.
FEWEST_CROSSED = 1000  # On fewer rows, the folds would choose crosses by luck.
WORTH_CROSSING = 0.005  # the least share of the held-out loss that pairs or directions must save
LUCK = 0.01  # Two trials that are as good as each other can differ by this share.
DECISIVE = 0.15  # If directions save so much within the probe's rounds, no plainer trial is run.

# A table is clean if the probe keeps less than a share of its first round's loss:
CLEAN = 1 / 3  # this one,
CLEAN_IF_UNFINISHED = 0.85  # or this one, if it was still gaining when its rounds ran out.
WORTH_DEPTH = 0.02  # what trees of over `USUAL_DEPTH` must save there, since they are dear
USUAL_DEPTH = 6
ENOUGH_HELD = 1000  # So many held-out rows of a clean table tell two plans apart.
LEAF_ROWS = 10
SHARED_LEAF_ROWS = 30
SHARED_LAMBDA = 0.01
SHARED_COLUMNS = 1.2  # times the root of their number, as in a forest
MORE_DATA_UNGUARDED = 1.1  # Without λ to slow it, a path that goes too far is soon overconfident.
FULL_LEAVES_FROM = 3000  # On fewer rows, those leaves are smaller in proportion.
PLAIN = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "max_depth": 6,
    "outputs": "separate",
    "crosses": False,
    "colsample_bynode": COLUMN_SHARE,
    "ccp_alpha": 0.0,
}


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


def _choose_outputs(config: Config, data: Data) -> str:
    can_share = config.leaf == "constant" and not any(config.against_sharing.values())
    return "shared" if can_share and data.n_classes >= MANY_CLASSES else "separate"


def _walk_path(config: Config, length: float, search_rate: float, most_rounds: int) -> Config:
    """Set whichever of the rounds and the rate are "auto", so that their product is `length`."""
    rounds = config.n_estimators
    rate = config.learning_rate
    if "n_estimators" in config.auto:
        if "learning_rate" in config.auto:
            rate = max(search_rate / SLOWDOWN, length / most_rounds)
        rounds = max(1, round(length / rate))
    elif "learning_rate" in config.auto:
        rate = min(length / rounds, 1.0)
    return config.changed(learning_rate=rate, n_estimators=rounds)


def _is_clean(probe: Trial) -> bool:
    if probe.keeps_over(CLEAN_IF_UNFINISHED):
        return False
    is_a_loss = probe.badness() >= 0  # A share of a score, such as minus the AUC, says nothing.
    return not probe.has_ended or (is_a_loss and not probe.keeps_over(CLEAN))


def _large_leaves(config: Config, data: Data) -> dict[str, object]:
    """The long path of a clean table would go on to learn single rows by heart, if it could.

    Where many classes hardly overlap, h also soon vanishes in most rows. The usual λ would then
    outweigh a leaf's H and stall it. Leaves are tuned only with the depth, and only at "auto".
    """
    if "max_depth" not in config.auto or "min_samples_leaf" not in config.guards:
        return {}
    share = min(len(data.rows) / FULL_LEAVES_FROM, 1)
    if data.n_classes < MANY_CLASSES:
        return {"min_samples_leaf": math.ceil(share * LEAF_ROWS)}
    if config.outputs != "shared":
        return {}  # See `gbt.boosters.small_leaves`.
    return {
        "min_samples_leaf": math.ceil(share * SHARED_LEAF_ROWS),
        "reg_lambda": SHARED_LAMBDA * units.weight_unit(data),
    }


def _few_columns(config: Config, data: Data) -> dict[str, object]:
    """A tree for all the classes has only one chance a round to differ from the trees before it."""
    has_many_classes = config.outputs == "shared" and data.n_classes >= MANY_CLASSES
    if "colsample_bynode" not in config.auto or not has_many_classes:
        return {}
    share = round(SHARED_COLUMNS / math.sqrt(data.n_features), 3)
    return {"colsample_bynode": min(max(share, 0.01), COLUMN_SHARE)}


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

    def run(self, plan: Plan, most_rounds: int | None = None) -> Trial:
        """The plan's trial, to the end or for at most so many rounds."""
        if plan in self.finished:
            return self.finished[plan]
        config = self._config_at(plan.depth)
        given = self.data.as_given

        def begin(number: int, fold: Fold) -> FoldModel:
            train, held = fold
            rows = self.crossed(given.subset(train), plan.offer, train)
            return FoldModel(self._begin(config, rows, given.subset(held)), fold)

        rounds = min(most_rounds or self.rounds, self.rounds)
        cross_fit = CrossFit(config, given, self.folds, begin)
        cross_fit.best_round(rounds, PATIENCE)
        curves = np.transpose(list(zip(*(loop.badness for loop in cross_fit.loops))))
        trial = Trial(plan, curves, [loop.ensemble for loop in cross_fit.loops])
        if trial.has_ended or rounds == self.rounds:
            self.finished[plan] = trial
        return trial

    def better(self, best: Trial, plan: Plan, by: float = 0.0) -> Trial:
        """The plan's trial if it beats the best so far by this share, or else that best."""
        trial = self.run(plan)
        return trial if trial.beats(best, by) else best

    def suit_clean_table(self, probe: Trial) -> Trial:
        """Change the leaves and the folds for all later trials. Returns the probe on those folds."""
        suited = _large_leaves(self.config, self.data) | _few_columns(self.config, self.data)
        if "reg_lambda" in suited:
            self.more_data = MORE_DATA_UNGUARDED
            if "learning_rate" in self.config.auto:
                self.rate /= 2
        _, held = self.folds[0]
        has_own_folds = self.data.groups is None and self.data.cv is None
        n_folds = 1 if has_own_folds and len(held) >= ENOUGH_HELD else len(self.folds)
        if suited or n_folds < len(self.folds):
            self.settled |= suited
            self.folds = self.folds[:n_folds]
            self.finished.clear()
        return probe._replace(curves=probe.curves[:n_folds])


def _try_depths(search: Search, best: Trial, worth_depth: float = 0.0) -> Trial:
    """Go deeper while that helps, and otherwise shallower."""
    if "max_depth" not in search.config.auto:
        return best
    for step in 1, -1:
        while 0 <= (place := DEPTHS.index(best.plan.depth) + step) < len(DEPTHS):
            if step < 0 and best.curves.shape[1] == SEARCH_ROUNDS:
                break  # Shallower trees would run out of rounds all the sooner.
            trial = search.run(best.plan._replace(depth=DEPTHS[place]))
            if not trial.beats(best, worth_depth if DEPTHS[place] > USUAL_DEPTH else 0.0):
                break
            best = trial
    return best


def _with_best_pairs(search: Search, plan: Plan) -> tuple[Plan, Trial]:
    """The plan with the pairs that trees use most, and the short trial of them all."""
    candidates = search.candidates
    offer = plan.offer._replace(has_scores=candidates.has_scores, pairs=candidates.pairs)
    with_all = search.run(plan._replace(offer=offer), PAIR_ROUNDS)
    kept = crossing.most_used(offer.pairs, with_all.models)
    return plan._replace(offer=offer._replace(pairs=kept)), with_all


def _try_pairs(search: Search, best: Trial) -> Trial:
    """They come last, since so many can drown the other crosses."""
    if not search.candidates.pairs:
        return best
    plan, with_all = _with_best_pairs(search, best.plan)
    if not with_all.beats(best, WORTH_CROSSING, PAIR_ROUNDS):
        return best
    if with_all.has_ended:
        return with_all._replace(plan=plan)
    return search.better(best, plan, -LUCK)  # The pairs have won once, so only a clear loss counts.


def _search_noisy_table(search: Search, probe: Trial, may_cross: bool) -> Trial:
    """The depth comes first, since trees that overfit would hide what crosses gain."""
    best = _try_depths(search, search.run(probe.plan))
    if not may_cross or best.keeps_over(NOISY):
        return best
    if search.find_candidates(best).has_scores:
        depth = best.plan.depth
        if "max_depth" in search.config.auto and depth == FIRST_DEPTH:
            # One split on a score does the work of several.
            depth = DEPTHS[DEPTHS.index(FIRST_DEPTH) - 1]
        best = search.better(best, Plan(depth, Offer(has_scores=True)))
    return _try_pairs(search, best)


def _search_clean_table(search: Search, probe: Trial, may_cross: bool) -> Trial:
    """The crosses come first, since with them shallower trees will often do."""
    probe = search.suit_clean_table(probe)
    if not may_cross:
        return _try_depths(search, search.run(probe.plan), WORTH_DEPTH)
    candidates = search.find_candidates(probe)
    scored = probe.plan._replace(offer=Offer(candidates.has_scores))
    directed = probe.plan._replace(offer=Offer(candidates.has_scores, candidates.has_directions))
    best = search.run(directed)
    if not best.beats(probe, DECISIVE, PROBE_ROUNDS):
        best = search.better(search.run(probe.plan), scored)
        best = search.better(best, directed, WORTH_CROSSING)
    return _try_depths(search, _try_pairs(search, best), WORTH_DEPTH)


def _take_crosses(search: Search, probe: Trial) -> Trial:
    """`crosses=True` asks which crosses are best, and not whether they help."""
    best = _try_depths(search, search.run(probe.plan))
    candidates = search.find_candidates(best)
    has_directions = candidates.has_directions and _is_clean(probe)
    plan = best.plan._replace(offer=Offer(candidates.has_scores, has_directions))
    if candidates.pairs:
        plan, _ = _with_best_pairs(search, plan)
    return search.run(plan) if search.config.auto else best._replace(plan=plan)


def _best_trial(search: Search, wants_crosses: bool) -> Trial:
    config = search.config
    first_plan = Plan(FIRST_DEPTH if "max_depth" in config.auto else config.max_depth)
    probe = search.run(first_plan, PROBE_ROUNDS)
    if wants_crosses and "crosses" not in config.auto:
        return _take_crosses(search, probe)
    is_large = len(search.data.rows) >= FEWEST_CROSSED
    may_cross = wants_crosses and is_large and config.outputs != "shared"
    if _is_clean(probe):
        return _search_clean_table(search, probe, may_cross)
    return _search_noisy_table(search, probe, may_cross)


def tune(config: Config, data: Data, seed: int, may_cross: bool = True) -> tuple[Config, Data]:
    """The configuration with a value for each "auto", and the data with any crosses."""
    if "outputs" in config.auto:
        config = config.changed(outputs=_choose_outputs(config, data))
    if "crosses" in config.auto and not crossing.can_cross(config, data):
        config = config.changed(crosses=False)
    wants_crosses = may_cross and config.crosses and not data.schema.crosses
    if not (config.auto or wants_crosses):
        return config, data

    fewest = FEWEST_ROWS if data.groups is None else FOLDS
    if len(data.rows) < FEWEST_ROWS or (count_units(data) < fewest and data.cv is None):
        return config.changed(**{name: PLAIN[name] for name in config.auto}), data
    if "ccp_alpha" in config.auto:
        return config.changed(ccp_alpha=choose_alpha(config, data, seed)), data

    search = Search(config, data, seed)
    best = _best_trial(search, bool(wants_crosses))
    data = search.crossed(data, best.plan.offer, data.rows)
    if "crosses" in config.auto:
        config = config.changed(crosses=bool(data.schema.crosses))
    length = search.more_data * (best.best_rounds * search.rate)
    most_rounds = CROSSED_ROUNDS if best.plan.offer.has_directions else FINAL_ROUNDS
    tuned = _walk_path(config, length, search.rate, most_rounds)
    return tuned.changed(max_depth=best.plan.depth, **search.settled), data
