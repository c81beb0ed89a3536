"""Measure fairly: a fit's time and memory, and the difference between two held-out scores."""

import tracemalloc
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import stats

from gbt.experiments.splits import Split
from gbt.kernels.runtime.compiler import clock
from gbt.kernels.runtime.interpreter import compiled
from gbt.kernels.types import Floats

Fitted = TypeVar("Fitted")


def timed(fit: Callable[[], Fitted]) -> tuple[Fitted, float]:
    """Call `fit`, and return its result and its seconds.

    The kernels are compiled even for a tiny table, which would otherwise be timed as plain
    Python. The clock stands still while they compile.
    """
    with compiled():
        started = clock()
        fitted = fit()
        return fitted, clock() - started


def peak_bytes(job: Callable[[], object]) -> int:
    """The most memory that a job allocates at once, as `tracemalloc` counts it.

    Kernels allocate nothing, so that is all of it. Tracing slows Python, so the job is not timed.
    """
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before, _ = tracemalloc.get_traced_memory()
        job()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        if not was_tracing:
            tracemalloc.stop()
    return peak - before


class Interval(NamedTuple):
    """A mean difference, and the ends of its 95% confidence interval."""

    difference: float
    low: float
    high: float


def paired_interval(differences: Floats, splits: list[Split]) -> Interval:
    """The corrected resampled t interval of Nadeau and Bengio (2003), from a difference a split.

    The training sets overlap, so the J differences are not independent, and s² / J would be too
    small for the variance of their mean. It is taken as s² (1 / J + held rows / training rows).
    """
    # A split that is repeated with other seeds tells nothing more about new rows. So it counts
    # once, with the mean of its repeats.
    repeats: dict[tuple[bytes, bytes], list[float]] = {}
    for difference, split in zip(differences.tolist(), splits):
        rows = np.sort(split.train).tobytes(), np.sort(split.held).tobytes()
        repeats.setdefault(rows, []).append(difference)
    distinct = np.array([np.mean(of_split) for of_split in repeats.values()])

    mean = float(distinct.mean())
    count = len(distinct)
    if count < 2:
        return Interval(mean, np.nan, np.nan)
    n_held = sum(len(split.held) for split in splits)
    n_trained = sum(len(split.train) for split in splits)
    variance = distinct.var(ddof=1) * (1 / count + n_held / n_trained)
    half_width = stats.t.ppf(0.975, count - 1) * np.sqrt(variance)
    return Interval(mean, mean - half_width, mean + half_width)
