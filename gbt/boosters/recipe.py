"""What tells one booster from another. The round loop, `Run`, knows only this interface."""

from functools import cached_property
from typing import Any

import numpy as np

from gbt import keys
from gbt.data.dataset import Dataset
from gbt.ensemble import SUM, Ensemble, Round, Stage
from gbt.grower import Grower, MakeSplitter, local_splitter
from gbt.objectives.evaluation import Evaluation
from gbt.settings import Problem, Settings
from gbt.splitters.methods import read_method
from gbt.splitters.sources import Source


class Recipe:
    """Holds the training state after some rounds, and makes the next ones from it.

    `model` is an unfitted estimator, which is read for its parameters.
    """

    combine = SUM
    finished = False  # no further round would make sense
    loss_name: str | None = None  # if `accept` reports a loss
    stage: Stage  # the training rows' scores

    def __init__(self, model: Any, data: Dataset, seed: int) -> None:
        self.model, self.data, self.seed = model, data, seed
        self.method = read_method(model.split_method)
        self.settings: Settings = model._settings(data)
        self.make_splitter: MakeSplitter = local_splitter
        self.n_classes = 0 if data.classes is None else len(data.classes)

    @cached_property
    def source(self) -> Source:
        return Source(self.data, self.method, self.model.bundling, self.model.max_conflict_rate)

    @cached_property
    def grower(self) -> Grower:
        return Grower(self.source, self.settings, self.make_splitter)

    def key(self, purpose: str, index: int | None = None) -> int:
        return keys.key(self.seed, len(self.stage.rounds) if index is None else index, purpose)

    def begin(self) -> Ensemble:
        """A model of no rounds."""
        link, base = "shares" if self.n_classes else "identity", np.zeros(self.n_classes or 1)
        return Ensemble(self.data.schema, base, self.combine, link, self.data.classes, self.seed)

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        """Take up the state after `rounds`. It is recomputed: subtracting would change bits."""
        self.stage = Stage(ensemble, self.data.table).extend(rounds)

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

    def evaluation(self, data: Dataset) -> Evaluation | None:
        """The loss on other data, for a recipe that has an objective."""
        return None

    def review(self) -> None:
        """Warn if the finished fit is not what the user will take it for."""

    def extras(self) -> dict[str, Any]:
        """Results beside the rounds."""
        return {}
