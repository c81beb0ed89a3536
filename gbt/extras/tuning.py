"""Resolve the parameters that are "auto", by cross-validation on the training data alone.

What the search finds is a *path length*: the best number of rounds times the learning rate. It
hardly depends on the rate, so the search takes long steps and the final fit takes short ones.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.data.crosses import Cross
from gbt.data.folds import Fold, Folds, count_units, tuning_folds
from gbt.extras import crossing
from gbt.extras.cost_complexity import choose_alpha
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.inner_fits import LEFT_TO_THE_FIT, inner_loop
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble

DEPTHS = (1, 2, 4, 6, 8, 10)
FIRST_DEPTH = 4
FOLDS = 4
PATIENCE = 12
SEARCH_ROUNDS = 300  # the most that one trial runs
GLANCE_ROUNDS = 20
FINAL_ROUNDS = 1000  # the most that the final fit is given
SLOWDOWN = 5  # The final fit's rate is the search's divided by this.
MORE_DATA = 1.4  # All the rows bear a path that is this much longer than a fold's.
FEWEST_ROWS = 10  # With fewer there is nothing to cross-validate, and the plain defaults stand.
MANY_CLASSES = 6  # From here on, one tree for all of them is quicker and no less accurate.
NOISY = 0.9  # If a trial keeps more of its first round's loss, crosses would find only noise.
FEWEST_CROSSED = 1000  # On fewer rows, the folds would choose crosses by luck.
WORTH_CROSSING = 0.005  # the least share of the held-out loss that pairs must save
PLAIN = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "max_depth": 6,
    "outputs": "separate",
    "crosses": False,
    "ccp_alpha": 0.0,
}


class Trial(NamedTuple):
    """What cross-validation found for one depth."""

    depth: int | None
    badness: float
    first_badness: float  # after one round
    path_length: float
    models: list[Ensemble]  # [fold]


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


def _best_depth(try_depth: Callable[[int], Trial]) -> int:
    """From the first depth, go deeper while that helps, and otherwise shallower."""
    place = DEPTHS.index(FIRST_DEPTH)
    for step in 1, -1:
        while 0 <= place + step < len(DEPTHS):
            trial = try_depth(DEPTHS[place])
            if step < 0 and len(trial.models[0].rounds) == SEARCH_ROUNDS:
                break  # Shallower trees would run out of rounds all the sooner.
            if not try_depth(DEPTHS[place + step]).badness < trial.badness:
                break
            place += step
    return DEPTHS[place]


def _choose_outputs(config: Config, data: Data) -> str:
    can_share = config.leaf == "constant" and not any(config.against_sharing.values())
    return "shared" if can_share and data.n_classes >= MANY_CLASSES else "separate"


def _walk_path(config: Config, length: float, search_rate: float) -> Config:
    """Set whichever of the rounds and the rate are "auto", so that their product is `length`."""
    rounds = config.n_estimators
    rate = config.learning_rate
    if "n_estimators" in config.auto:
        if "learning_rate" in config.auto:
            rate = max(search_rate / SLOWDOWN, length / FINAL_ROUNDS)
        rounds = max(1, round(length / rate))
    elif "learning_rate" in config.auto:
        rate = min(length / rounds, 1.0)
    return config.changed(learning_rate=rate, n_estimators=rounds)


class Search:
    """Cross-validates one depth after another, with or without crossed columns."""

    def __init__(self, config: Config, data: Data, seed: int) -> None:
        self.data = data
        self.seed = seed
        self.folds = _folds_to_run(data, seed)
        self.rate = _search_rate(config, len(data.rows))
        self.rounds = config.n_estimators if _is_length_given(config) else SEARCH_ROUNDS
        if not config.auto:  # It is wanted only to see which crosses the trees use.
            self.folds = self.folds[:1]
            self.rounds = GLANCE_ROUNDS
        self.config = config.changed(
            n_estimators=self.rounds, learning_rate=self.rate, crosses=False, **LEFT_TO_THE_FIT
        )

    def _begin(self, config: Config, rows: Data, held: Data | None) -> RoundLoop:
        return inner_loop(config, weigh_classes(config.class_weight, rows), self.seed, held)

    def run(
        self, depth: int | None, crosses: Callable[[Indices], list[Cross]] | None = None
    ) -> Trial:
        """`crosses` makes a fold's crossed columns from its training rows."""
        config = self.config.changed(max_depth=depth)
        given = self.data.as_given

        def begin(number: int, fold: Fold) -> FoldModel:
            train, held = fold
            rows = given.subset(train)
            if crosses is not None:
                rows = rows.read_as(rows.schema.crossed(crosses(train)))
            return FoldModel(self._begin(config, rows, given.subset(held)), fold)

        cross_fit = CrossFit(config, given, self.folds, begin)
        best = cross_fit.best_round(self.rounds, PATIENCE)
        badness = cross_fit.badness
        models = [loop.ensemble for loop in cross_fit.loops]
        return Trial(depth, badness[best], badness[0], (best + 1) * self.rate, models)

    def first_gradients(self) -> Floats:
        """[output, row] g before the first round."""
        loop = self._begin(self.config.changed(max_depth=1), self.data.as_given, None)
        loop.step(0)
        g, _ = loop.recipe.gradients()
        return g


def _try_crosses(config: Config, search: Search, plain: Trial) -> tuple[list[Cross], Trial]:
    """The crosses to keep, and the trial that stands for the table with them."""
    is_optional = "crosses" in config.auto
    is_noisy = plain.badness > NOISY * plain.first_badness
    is_small = len(search.data.rows) < FEWEST_CROSSED
    if is_optional and (is_noisy or is_small or config.outputs == "shared"):
        return [], plain
    candidates = crossing.Candidates(config, search.data, plain.models, search.first_gradients)
    scores = candidates.linear_scores(search.data.rows)
    kept: list[Cross] = []
    best = plain
    if scores and is_optional:  # They are tried alone, since so many pairs can drown them.
        depth = plain.depth
        if "max_depth" in config.auto and depth == FIRST_DEPTH:
            # One split on a score does the work of several.
            depth = DEPTHS[DEPTHS.index(FIRST_DEPTH) - 1]
        scored = search.run(depth, candidates.linear_scores)
        if scored.badness < plain.badness:
            kept = scores
            best = scored

    offered = scores + candidates.pairs
    if candidates.pairs or (offered and not is_optional):
        crossed = search.run(
            best.depth, lambda rows: candidates.linear_scores(rows) + candidates.pairs
        )
        if not is_optional or crossed.badness < best.badness - WORTH_CROSSING * abs(best.badness):
            kept = [offered[place] for place in crossing.most_used(crossed.models)]
            best = crossed
    return kept, best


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
    try_depth = cache(search.run)
    depth = _best_depth(try_depth) if "max_depth" in config.auto else config.max_depth
    trial = try_depth(depth)
    if wants_crosses:
        crosses, trial = _try_crosses(config, search, trial)
        data = data.read_as(data.schema.crossed(crosses))
    if "crosses" in config.auto:
        config = config.changed(crosses=bool(data.schema.crosses))
    tuned = _walk_path(config, MORE_DATA * trial.path_length, search.rate)
    return tuned.changed(max_depth=trial.depth), data
