"""Warnings about a user's data, shown at the user's own line, from wherever training runs."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_receiver: ContextVar[Callable[[str], None] | None] = ContextVar("receiver", default=None)


@contextmanager
def forwarded(receiver: Callable[[str], None]) -> Iterator[None]:
    """Hand this thread's warnings to `receiver`, since nobody reads what a Dask worker prints."""
    token = _receiver.set(receiver)
    try:
        yield
    finally:
        _receiver.reset(token)


def warn(message: str) -> None:
    """Warn at the nearest line of the call stack that is outside gbt."""
    receiver = _receiver.get()
    if receiver is not None:
        receiver(message)
        return
    package = str(Path(__file__).parents[1])
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)
