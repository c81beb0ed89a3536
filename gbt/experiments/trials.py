"""What `compare` and `benchmark` share: the same splits for everyone, timed fits, paired scores."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.experiments.cross_validation import read_folds
from gbt.kernels.runtime.compiler import clock
from gbt.kernels.runtime.interpreter import compiled

Trial = dict[str, Any]


class Split(NamedTuple):
    train: np.ndarray
    held: np.ndarray
    seed: int


def read_seeds(seeds: Any, first: int = 0) -> list[int]:
    if not np.iterable(seeds):
        check_number("seeds", seeds, 1, whole=True)
        return list(range(first, first + seeds))
    if not (seeds := list(seeds)):
        raise ValueError("seeds must be a count, or a list of at least one seed")
    return [int(seed) for seed in seeds]


def draw_splits(data: Data, folds: Any, seeds: list[int]) -> list[Split]:
    return [Split(*fold, seed) for seed in seeds for fold in read_folds(folds, data, seed)]


def run_trials(
    splits: list[Split], prepare: Callable[[Split], Callable[[], Any]],
    judge: Callable[[Any, Split], Trial],
) -> list[Trial]:  # fmt: skip
    """Only the fit that `prepare` returns is timed, and never any compiling within it."""
    trials = []
    for split in splits:
        fit = prepare(split)
        with compiled():  # a tiny job would otherwise be timed as plain Python
            started = clock()
            fitted = fit()
            seconds = clock() - started
        trials.append({"seconds": seconds} | judge(fitted, split))
    return trials


def paired_interval(differences: np.ndarray, splits: list[Split]) -> tuple[float, float, float]:
    """The mean, and its 95% interval by the corrected resampled t (Nadeau and Bengio, 2003).

    Training sets overlap, so J differences are not independent: the variance of their mean is
    taken as s² (1/J + held rows / training rows). A split that is repeated with other seeds tells
    nothing more about new rows, so it counts once, with its mean.
    """
    repeats: dict[tuple[bytes, bytes], list[float]] = {}
    for difference, split in zip(differences.tolist(), splits):
        rows = np.sort(split.train).tobytes(), np.sort(split.held).tobytes()
        repeats.setdefault(rows, []).append(difference)
    differences = np.array([np.mean(found) for found in repeats.values()])
    mean, count = float(differences.mean()), len(differences)
    if count < 2:
        return mean, np.nan, np.nan
    overlap = sum(len(split.held) for split in splits) / sum(len(split.train) for split in splits)
    half = stats.t.ppf(0.975, count - 1) * np.sqrt(differences.var(ddof=1) * (1 / count + overlap))
    return mean, mean - half, mean + half
