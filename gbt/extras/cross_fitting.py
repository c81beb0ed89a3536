"""The one fold loop: train a model for each fold, and judge it on the rows that it did not see.

Tuning, pruning, calibration, intervals and `gbt.cv` differ only in how a fold's model begins, and
in what they ask of its held-out rows. The folds themselves come from `gbt.data.folds`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.loop import AfterRound, RoundLoop
from gbt.boosters.progress import progress_bar
from gbt.core.side_by_side import count_at_once, side_by_side
from gbt.data.checked import Data
from gbt.data.folds import Fold, Folds
from gbt.data.table import take_rows
from gbt.growth.scratch import SharedScratch
from gbt.kernels.types import Floats
from gbt.model.ensemble import Stage

SMALL_TABLE = 2**20  # values. A larger one keeps all the cores busy, and copies would cost memory.

Item = TypeVar("Item")
Result = TypeVar("Result")


def gains_side_by_side(config: Config, data: Data, n_fits: int) -> bool:
    """Whether to give each core a whole fit, since the table is too small for cores to share one.

    A user's code may not be safe on several threads, and machines must exchange sums in one order.
    """
    fills_the_cores = n_fits > 1 and 1 < count_at_once(config.n_jobs) <= 4 * n_fits
    is_plain = not config.has_users_code and data.comm.size == 1
    return data.n_values <= SMALL_TABLE and fills_the_cores and is_plain


@dataclass(eq=False)
class FoldModel:
    loop: RoundLoop
    fold: Fold
    after_round: AfterRound = lambda: False


class CrossFit:
    """A model for each fold of `data`. They all train round for round.

    `begin` is given each fold and its number, and returns a model of no rounds or of earlier ones.
    The models share their histograms' memory, and that of any others that have the `scratch`.
    """

    def __init__(
        self,
        config: Config,
        data: Data,
        folds: Folds,
        begin: Callable[[int, Fold], FoldModel],
        scratch: SharedScratch | None = None,
    ) -> None:
        self.config = config
        self.data = data
        self.is_side_by_side = gains_side_by_side(config, data, len(folds))
        self.models = self._map(lambda numbered: begin(*numbered), list(enumerate(folds)))
        scratch = scratch or SharedScratch()
        for loop in self.loops:
            loop.recipe.scratch = scratch

    @property
    def loops(self) -> list[RoundLoop]:
        return [model.loop for model in self.models]

    def _map(self, job: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        return side_by_side(job, items, self.config.n_jobs if self.is_side_by_side else 1)

    def step_to(
        self,
        n_rounds: int,
        show_progress: Callable[[], object] = lambda: None,
        is_last: bool = False,
    ) -> None:
        """Step each model until it has so many rounds, or is finished.

        If this is likely the last step, a large table is held in one fold's bins at a time.
        """
        saves_memory = is_last and self.data.n_values > SMALL_TABLE and self.data.comm.size == 1

        def step(model: FoldModel) -> None:
            def after_round() -> bool:
                show_progress()
                return model.after_round()

            model.loop.step(n_rounds - model.loop.n_rounds, after_round)
            if saves_memory:
                model.loop.recipe.forget_columns()

        self._map(step, self.models)

    @property
    def badness(self) -> list[float]:
        """[round] the watched metric, summed over the folds. Less is better."""
        return [sum(by_fold) for by_fold in zip(*(loop.badness for loop in self.loops))]

    def best_round(self, most: int, patience: int | None) -> int:
        """Step the models until `patience` rounds bring no gain, and keep their best round."""
        for loop in self.loops:
            assert loop.monitor is not None
            loop.monitor.check_can_watch()
        best = 0
        with progress_bar(most * len(self.models), self.config.verbose) as bar:
            while True:
                # Go as far as patience would last if no round improved, and then look again.
                wanted = most if patience is None else min(most, best + patience + 1)
                self.step_to(wanted, bar.update)
                badness = self.badness
                best = int(np.argmin(badness))
                has_ended = len(badness) < wanted or wanted == most
                if has_ended or (patience is not None and wanted > best + patience):
                    break
        for loop in self.loops:
            loop.ensemble.best = best
        return best

    def held_out_scores(self, n_rounds: int) -> Floats:
        """[output, row] each row's raw scores, after so many rounds, by the model that held it out.

        This is for models that have the whole table, in which their held-out rows weigh nothing.
        A row that no fold holds out gets 0.
        """
        score = np.zeros((len(self.models[0].loop.ensemble.base), self.data.n_rows))
        for model in self.models:
            loop = model.loop
            _, held = model.fold
            if n_rounds >= loop.n_rounds:  # Training has scored them along the way.
                for of_output, own in zip(score, loop.recipe.stage.score):
                    of_output.put(held, own.take(held))
            else:
                offset = None if loop.data.offset is None else loop.data.offset[:, held]
                stage = Stage(loop.ensemble, take_rows(loop.data.table, held), offset)
                score[:, held] = stage.extend(loop.rounds[:n_rounds]).score
        return score
