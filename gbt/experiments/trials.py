"""Time the fits of an experiment fairly, and keep those that finished before an interrupt."""

from collections.abc import Callable
from typing import TypeVar

from gbt.kernels.runtime.compiler import clock, cpu_clock
from gbt.kernels.runtime.interpreter import compiled

Fitted = TypeVar("Fitted")


def timed(fit: Callable[[], Fitted]) -> tuple[Fitted, dict[str, float]]:
    """Call `fit`, and return its result with its `seconds` and its `cpu_seconds`.

    The kernels are compiled even for a tiny table, which would otherwise be timed as plain
    Python. The clocks stand still while they compile.
    """
    with compiled():
        started = clock()
        cpu_started = cpu_clock()
        fitted = fit()
        return fitted, {"seconds": clock() - started, "cpu_seconds": cpu_clock() - cpu_started}


def say_where_kept(interrupt: KeyboardInterrupt, kind: type, n_fits: int) -> None:
    """Give the interrupt a message, which is the last line of its traceback.

    The interrupt must go on, so that Stop ends a loop or a notebook's "Run all", and no later code
    takes a part of an experiment for the whole. So the call cannot return what it has.
    """
    where = f"result = gbt.{kind.__name__}.interrupted"
    interrupt.args = (f"{n_fits:,} of the fits had finished. To see them: {where}",)
