"""The share of a fit that each kernel, and each phase of a growth step, takes."""

import time
from collections import Counter
from typing import Any
from unittest import mock

import pandas as pd

from gbt.growth.splitter import Splitter
from gbt.kernels.records import BUILD, CLOSE, OPEN, PARTITION, SCAN, SUBTRACT
from gbt.kernels.runtime.jit import kernel

PHASES = {
    "partition": OPEN | PARTITION | CLOSE,
    "build": BUILD,
    "subtract and scan": SUBTRACT | SCAN,
}


def profile(model: Any, X: Any, y: Any, by_phase: bool = True) -> pd.Series:
    """Seconds by kernel. With `by_phase` a step's phases run one at a time, which is slower."""
    seconds: Counter[str] = Counter()

    def timed(call: Any) -> Any:
        def run(own: kernel, *args: Any, **options: Any) -> Any:
            name, found = own.function.__name__, None
            calls = {name: args}
            if by_phase and name == "on_histograms":
                *before, phases, parents, nodes, drawn = args
                calls = {
                    title: (*before, phases & some, parents, nodes, drawn)
                    for title, some in PHASES.items()
                    if phases & some
                }
            for name, given in calls.items():
                started = time.perf_counter()
                found = call(own, *given, **options)
                seconds[name] += time.perf_counter() - started
            return found

        return run

    with (
        mock.patch.object(kernel, "unchecked", timed(kernel.unchecked)),
        mock.patch.object(Splitter, "talks_in_steps", by_phase),  # The loop then runs as Python.
    ):
        started = time.perf_counter()
        model.fit(X, y)
        seconds["Python and NumPy"] = time.perf_counter() - started - seconds.total()
    return pd.Series(seconds).sort_values(ascending=False)
