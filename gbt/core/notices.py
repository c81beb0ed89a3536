"""Warnings about a user's data, shown at the user's own line, from wherever training runs."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from traceback import walk_stack

_send: ContextVar[Callable[[str], None] | None] = ContextVar("send", default=None)


@contextmanager
def forwarded(send: Callable[[str], None]) -> Iterator[None]:
    """Hand this thread's warnings to `send`: nobody reads what a Dask worker prints."""
    token = _send.set(send)
    try:
        yield
    finally:
        _send.reset(token)


def warn(message: str) -> None:
    if send := _send.get():
        return send(message)
    level, frame, package = 1, inspect.currentframe(), str(Path(__file__).parents[1])
    while frame and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def is_called_from(module: str) -> bool:
    """Whether a function of this module is among the callers."""
    return any(frame.f_globals.get("__name__") == module for frame, _ in walk_stack(None))
