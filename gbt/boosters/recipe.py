"""What tells one booster from another. The round loop knows only this interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.fitting import TreeFitter
from gbt.boosters.round_values import RoundValues
from gbt.boosters.sampling import Draw, as_sample, read_sampler
from gbt.core import keys
from gbt.core.cached import cached_property
from gbt.core.side_by_side import side_by_side
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.growth.grower import Grower, MakeSplitter, local_splitter
from gbt.growth.methods import read_method
from gbt.growth.scratch import SharedScratch
from gbt.growth.settings import Problem, Sample, Settings
from gbt.growth.sources import Source, source_for
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Bools, Floats
from gbt.model.ensemble import SUM, Ensemble, Round, Stage
from gbt.objectives.evaluation import Evaluation

SMALL_TABLE = 2**18  # values. Threads that share so small a tree spend much of their time waiting.

Item = TypeVar("Item")
Result = TypeVar("Result")


class Recipe:
    """Holds the training state after some rounds, and makes the next ones from it.

    The loop calls `begin` and `restore` once, and then `advance` and `accept` for each round.
    """

    combine = SUM  # how the rounds make a raw score
    finished = False  # whether no further round would make sense
    loss_name: str | None = None  # the name of the loss that `accept` reports, if it does
    is_loss_wanted = True  # If nobody will read that loss, `accept` need not find it.
    stage: Stage  # the training rows' scores
    scratch: SharedScratch | None = None  # if it trains in turn with other models
    _spare_grower: Grower | None = None

    def __init__(
        self,
        config: Config,
        data: Data,
        seed: int,
        make_splitter: MakeSplitter = local_splitter,
    ) -> None:
        self.config = config
        self.data = data
        self.seed = seed
        self.make_splitter = make_splitter
        self.n_classes = self.data.n_classes
        self.settings = config.settings(data)
        self.fitter = TreeFitter(config.leaf, data)
        self.growers: list[Grower] = []  # those of `grow_side_by_side` that are not in use
        self.sampler = read_sampler(config.sampler, config.subsample)
        if self.sampler is not None:
            # If the sampler names a side column that is not there, say so before training.
            PlugIn(self.sampler.sample, 3, self.data, OF_A_ROUND)

    @cached_property
    def source(self) -> Source:
        """The table in the form that the split method searches: binned, or presorted."""
        method = read_method(self.config.split_method)
        return source_for(
            self.data.searched, method, self.config.bundling, self.config.max_conflict_rate
        )

    @cached_property
    def has_users_code(self) -> bool:
        return self.config.has_users_code

    @cached_property
    def grower(self) -> Grower:
        return Grower(self.source, self.settings, self.make_splitter, self.scratch)

    def forget_columns(self) -> None:
        """Give back the memory of the bins and the growers. A further round makes them again."""
        for name in "source", "grower", "_spare_grower":
            vars(self).pop(name, None)
        self.growers = []

    def turn_to(self, output: int) -> None:
        """After `problems`: make `settings` and `grower` those of this output's tree."""

    def change_settings(self, changed: Mapping[str, float]) -> None:
        """Give the next trees other penalties. A grower keeps its own, so another one is needed.

        The last one is set aside, since two outputs may take turns.
        """

        def suit(settings: Settings) -> bool:
            return all(getattr(settings, name) == value for name, value in changed.items())

        if suit(self.settings):
            return
        self.settings = replace(self.settings, **changed)  # type: ignore[arg-type]
        self.growers = []
        spare = self._spare_grower
        self._spare_grower = vars(self).pop("grower", None)
        if spare is not None and suit(spare.settings):
            self.grower = spare

    def grow_side_by_side(
        self, job: Callable[[Grower, Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Give each thread whole trees to grow, and a grower of its own to grow them with."""
        source = self.source  # The threads must not race to make it.

        def with_grower(item: Item) -> Result:
            try:
                grower = self.growers.pop()
            except IndexError:
                grower = Grower(source, self.settings, scratch=self.scratch)
            result = job(grower, item)
            self.growers.append(grower)
            return result

        return side_by_side(with_grower, items, this_thread.n_tasks)

    @property
    def bundles(self) -> list[list[int]]:
        """The user's columns that share a column of bins."""
        hidden = {*self.data.schema.looked_up, *self.data.unsearched}
        found = [[f for f in bundle.tolist() if f not in hidden] for bundle in self.source.bundles]
        return [bundle for bundle in found if len(bundle) > 1]

    def key(self, purpose: str, index: int | None = None) -> int:
        """The key for one kind of random draw in round `index`, which by default is the next."""
        return keys.key(self.seed, len(self.stage.rounds) if index is None else index, purpose)

    def round_values(self, index: int, g: Floats, h: Floats, score: Floats) -> RoundValues:
        """What a plug-in may name in one round. The arrays are [output, row]."""
        return {
            "round": index,
            "random": (self.seed, index, "plug-ins"),
            "g": g,
            "h": h,
            "score": score,
        }

    def draw_rows(self, offers: RoundValues, rate: float) -> Sample:
        if self.sampler is None:
            return as_sample(self.data, None)
        index = offers["round"]
        draw = Draw(
            self.data, offers["g"], offers["h"], self.key("rows", index), index * rate, offers
        )
        return as_sample(self.data, self.sampler._weights(draw))

    def make_problems(
        self,
        sample: Sample,
        offers: RoundValues,
        key_pattern: str,
        max_weights: list[float] | None = None,
    ) -> list[Problem]:
        """A problem for each score, or one for them all if they share a tree.

        `key_pattern`, with the score's number in its braces, names each tree's column draws.
        """
        sample, offers = self.fitter.hold_back(sample, offers)
        g = offers.pop("g")
        h = offers.pop("h")
        index = offers["round"]
        is_known = ~np.isnan(self.data.y) if self.data.has_missing_targets else None
        if is_known is not None:
            g = np.where(is_known, g, 0.0)
            h = h * is_known

        if self.config.outputs == "shared" and len(g) > 1:
            self.config.check_shared()
            return [Problem(g, h, sample, self.key(key_pattern.format(0), index), np.inf, offers)]
        problems = []
        for output, max_weight in enumerate(max_weights or [np.inf] * len(g)):
            key = self.key(key_pattern.format(output), index)
            problem = Problem(g[output], h[output], sample, key, max_weight, offers)
            if is_known is not None:
                problem = self._on_known_rows(problem, is_known[output])
            problems.append(problem)
        return problems

    def on_all_rows(self, problem: Problem, output: int) -> Problem:
        """One of the next round's problems, as it would be if no row were left out or held back."""
        problem = problem._replace(sample=as_sample(self.data, self.undrawn_weights()))
        if self.data.has_missing_targets and problem.g.ndim == 1:
            return self._on_known_rows(problem, ~np.isnan(self.data.y[output]))
        return problem

    def undrawn_weights(self) -> Floats | None:
        """The factors on the user's weights that a draw of rows stands in for, if not all are 1."""
        return None

    def _on_known_rows(self, problem: Problem, is_known: Bools) -> Problem:
        """A target's own tree does not see the rows that lack it."""
        weights = is_known.astype(float)
        if len(problem.sample.weights):
            weights *= problem.sample.weights
        offers = dict(problem.offers)
        if "sample_weight" in offers:
            offers["sample_weight"] = offers["sample_weight"] * is_known
        return problem._replace(sample=as_sample(self.data, weights, weighed=True), offers=offers)

    def gradients(self) -> tuple[Floats, Floats]:
        """g and h for the next round, as [output, row]."""
        problems = self.problems(1.0)
        g = np.vstack([problem.g for problem in problems])
        h = np.vstack([problem.h for problem in problems])
        return g, h

    def begin(self) -> Ensemble:
        """A model of no rounds."""
        link = "shares" if self.n_classes else "identity"
        base = np.zeros(self.n_classes or len(self.data.y))
        return Ensemble(self.data.schema, base, self.combine, link, self.data.classes, self.seed)

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        """Take up the state after `rounds`.

        It is worked out from the start, since subtracting undone rounds would change its bits.
        """
        self.stage = self.first_stage(ensemble).extend(rounds)

    def first_stage(self, ensemble: Ensemble) -> Stage:
        """The training rows' scores before any round."""
        return Stage(ensemble, self.data.table, self.data.offset)

    def problems(self, rate: float) -> list[Problem]:
        """What each tree of the next round is fitted to."""
        raise NotImplementedError

    def advance(self, most: int, rate: float) -> list[Round]:
        """Grow from one to `most` new rounds, or none if it is finished."""
        raise NotImplementedError

    def accept(self, new_round: Round) -> float | None:
        """Move past a round from `advance`. Returns the training loss, if there is one."""
        self.stage.add(new_round)
        return None

    def follow(self, stored: Round) -> None:
        """Move past a round that was trained earlier, as a replay does."""
        self.accept(stored)

    def evaluation(self, data: Data) -> Evaluation | None:
        """The loss on other data, for a recipe that has an objective."""
        return None

    def summary(self, ensemble: Ensemble) -> dict[str, Floats]:
        """Further `extras`, which are worked out only when a model is handed over."""
        return {}

    def extras(self) -> dict[str, float | Floats]:
        """Results that the model keeps beside its rounds, such as the out-of-bag score."""
        return {}
