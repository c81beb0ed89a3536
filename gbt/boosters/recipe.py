"""What tells one booster from another. The round loop, `Run`, knows only this interface."""

from functools import cached_property
from typing import Any

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.fitting import TreeFitter
from gbt.boosters.sampling import Draw, as_sample, read_sampler
from gbt.boosters.searched import SearchedTable
from gbt.core import keys
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.growth.grower import Grower, MakeSplitter, local_splitter
from gbt.growth.methods import read_method
from gbt.growth.settings import Problem, Sample
from gbt.growth.sources import Source, source_for
from gbt.model.ensemble import SUM, Ensemble, Round, Stage
from gbt.objectives.evaluation import Evaluation


class Recipe:
    """Holds the training state after some rounds, and makes the next ones from it."""

    combine = SUM
    finished = False  # no further round would make sense
    loss_name: str | None = None  # if `accept` reports a loss
    stage: Stage  # the training rows' scores

    def __init__(
        self,
        config: Config,
        table: SearchedTable,
        seed: int,
        make_splitter: MakeSplitter = local_splitter,
    ) -> None:
        data = table.given
        self.config, self.table, self.data, self.seed = config, table, data, seed
        self.settings = config.settings(data, table.origins)
        self.make_splitter, self.n_classes = make_splitter, data.n_classes
        self.fitter = TreeFitter(config.leaf, table)
        self.sampler = read_sampler(config.sampler, config.subsample)
        if self.sampler is not None:
            PlugIn(self.sampler.sample, 3, data, OF_A_ROUND)  # refuses a missing side column now

    @cached_property
    def source(self) -> Source:
        method = read_method(self.config.split_method)
        return source_for(
            self.table.data, method, self.config.bundling, self.config.max_conflict_rate
        )

    @cached_property
    def grower(self) -> Grower:
        return Grower(self.source, self.settings, self.make_splitter)

    @property
    def bundles(self) -> list[list[int]]:
        """The user's columns that share a column of bins."""
        means = self.table.data.mean_columns
        found = [[f for f in bundle.tolist() if f not in means] for bundle in self.source.bundles]
        return [bundle for bundle in found if len(bundle) > 1]

    def key(self, purpose: str, index: int | None = None) -> int:
        return keys.key(self.seed, len(self.stage.rounds) if index is None else index, purpose)

    def now(self, index: int, g: np.ndarray, h: np.ndarray, score: np.ndarray) -> dict[str, Any]:
        """What a plug-in may name in one round. The arrays are [output, row]."""
        return {
            "round": index,
            "random": (self.seed, index, "plug-ins"),
            "g": g,
            "h": h,
            "score": score,
        }

    def draw_rows(self, now: dict[str, Any], rate: float) -> Sample:
        if self.sampler is None:
            return as_sample(self.data, None)
        index = now["round"]
        draw = Draw(self.data, now["g"], now["h"], self.key("rows", index), index * rate, now)
        return as_sample(self.data, self.sampler._weights(draw))

    def make_problems(
        self, sample: Sample, now: dict[str, Any], names: str, limits: list[float] | None = None
    ) -> list[Problem]:
        """A problem for each score, or one for them all. `names` is a pattern for their keys."""
        sample, now = self.fitter.hold_back(sample, now)
        g, h, index = now.pop("g"), now.pop("h"), now["round"]
        if self.config.outputs == "shared" and len(g) > 1:
            self.config.check_shared()
            return [Problem(g, h, sample, self.key(names.format(0), index), np.inf, now)]
        return [
            Problem(g[k], h[k], sample, self.key(names.format(k), index), limit, now)
            for k, limit in enumerate(limits or [np.inf] * len(g))
        ]

    def gradients(self) -> tuple[np.ndarray, np.ndarray]:
        """g and h for the next round, as [output, row]."""
        problems = self.problems(1.0)
        return np.vstack([each.g for each in problems]), np.vstack([each.h for each in problems])

    def begin(self) -> Ensemble:
        """A model of no rounds."""
        link, base = (
            "shares" if self.n_classes else "identity",
            np.zeros(self.n_classes or len(self.data.y)),
        )
        return Ensemble(self.data.schema, base, self.combine, link, self.data.classes, self.seed)

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        """Take up the state after `rounds`. It is recomputed: subtracting would change bits."""
        self.stage = self.first_stage(ensemble).extend(rounds)

    def first_stage(self, ensemble: Ensemble) -> Stage:
        return Stage(ensemble, self.data.table, self.data.offset, self.table.add_trees)

    def problems(self, rate: float) -> list[Problem]:
        """What each tree of the next round is fitted to."""
        raise NotImplementedError

    def advance(self, most: int, rate: float) -> list[Round]:
        """Grow at least one and at `most` so many rounds, unless it is finished."""
        raise NotImplementedError

    def accept(self, own: Round) -> float | None:
        """Move past a round from `advance`. Returns the training loss, if there is one."""
        self.stage.add(own)
        return None

    def evaluation(self, data: Data) -> Evaluation | None:
        """The loss on other data, for a recipe that has an objective."""
        return None

    def review(self) -> None:
        """Warn if the finished fit is not what the user will take it for."""

    def extras(self) -> dict[str, Any]:
        """Results beside the rounds."""
        return {}
