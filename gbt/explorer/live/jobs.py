"""Long work runs on a thread of its own, so that the kernel can still hear the page say "stop"."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from gbt.core.notices import forwarded

Result = TypeVar("Result")


class Stopped(BaseException):
    """Ends a job that nobody waits for. No `except Exception` in the job catches it."""


class Progress:
    """How far a job has got. It has some stages, each of which counts the same."""

    def __init__(self, n_stages: int) -> None:
        self.n_stages = n_stages
        self.stage = -1
        self.title = self.text = "Starting"
        self.share = 0.0
        self.is_stopped = False

    def begin(self, title: str) -> None:
        """Go on to the next stage."""
        self.stage += 1
        self.title = title
        self._note(title, 0.0)

    def count(self, done: int, total: int) -> None:
        """Note how many of the stage's rounds are done."""
        self._note(f"{self.title}: {done:,} of {total:,}", done / total)

    def _note(self, text: str, share_of_stage: float) -> None:
        if self.is_stopped:
            raise Stopped
        self.text = text
        self.share = (self.stage + share_of_stage) / self.n_stages


class Job(Generic[Result]):
    """It starts at once. When its thread has ended, it has a result or an error, or was stopped."""

    def __init__(self, work: Callable[[Progress], Result], n_stages: int) -> None:
        self.progress = Progress(n_stages)
        self.result: Result | None = None
        self.error: Exception | None = None
        self.warnings: list[str] = []
        self.thread = threading.Thread(target=self._run, args=[work], name="refit", daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            # Printed from here, a warning would land under whichever cell ran last.
            with forwarded(self.warnings.append):
                self.result = work(self.progress)
        except Stopped:
            pass
        except Exception as error:
            self.error = error

    def stop(self) -> None:
        """Make it end after its present round."""
        self.progress.is_stopped = True
