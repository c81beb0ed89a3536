"""Give each core a whole fit, where the table is too small for cores to share one well.

On a small table, much of a fit is Python, during which a second thread of that fit can only wait.
Kernels release the GIL, so the thread of another fit can run its kernels meanwhile. A model is the
same on any number of threads, so this changes no result.

An error or a Ctrl-C stops all the jobs, each at its next call of `crew.stop_if_asked`.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from gbt.boosters.config import Config
from gbt.boosters.run import Run
from gbt.core.side_by_side import side_by_side
from gbt.data.checked import Data
from gbt.kernels.runtime import crew
from gbt.kernels.runtime.cores import count_cores
from gbt.kernels.runtime.threads import this_thread
from gbt.model.ensemble import Round

SMALL_TABLE = 2**20  # values. A larger one keeps all the cores busy, and copies would cost memory.
TINY_TABLE = 2**17  # values
FEW_CANDIDATES = 2**15  # in a tree
ROUNDS_A_TURN = 10

Item = TypeVar("Item")
Result = TypeVar("Result")


class SideBySide:
    """Runs some fits with these configurations: side by side if that pays, and else in turn."""

    def __init__(self, configs: Sequence[Config], data: Data, n_fits: int) -> None:
        self.n_jobs = configs[0].n_jobs
        is_small = data.n_values <= SMALL_TABLE
        fills_the_cores = 1 < count_cores(self.n_jobs) <= 4 * n_fits and n_fits > 1
        # A user's code may not be safe on several threads.
        are_plain = all(not each.has_users_code and each.n_jobs == self.n_jobs for each in configs)
        self.is_on = is_small and fills_the_cores and are_plain and not this_thread.interprets
        self.is_tiny = data.n_values < TINY_TABLE

    def judge(self, rounds: list[Round]) -> None:
        """Give up if the fits' first rounds were nearly all Python.

        Such fits would only hand the GIL to and fro, which is slower than taking turns.
        """
        n_candidates = sum(done.scored for done in rounds)
        if self.is_tiny and n_candidates < FEW_CANDIDATES * sum(len(done.trees) for done in rounds):
            self.is_on = False

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return side_by_side(function, items, self.n_jobs if self.is_on else 1)

    def step(self, runs: list[Run], n_rounds: int) -> None:
        """Step each run until it has so many rounds, or is finished."""
        if not self.is_on:
            for run in runs:
                run.step(n_rounds - run.n_rounds)
            return

        # The runs take short turns, so that five of them keep two cores busy to the end.
        def take_turns(target: int) -> None:
            while True:
                crew.stop_if_asked()
                try:
                    run = waiting.popleft()
                except IndexError:
                    return
                run.step(min(ROUNDS_A_TURN, target - run.n_rounds))
                if run.n_rounds < target and not run.finished:
                    waiting.append(run)

        waiting = deque(run for run in runs if run.n_rounds < n_rounds and not run.finished)
        self.map(take_turns, [n_rounds] * len(waiting))
