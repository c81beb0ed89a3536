"""Whether a difference between held-out scores is more than noise, on one table or over many."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from gbt.experiments.splits import Split
from gbt.kernels.types import Bools, Floats

ALPHA = 0.05  # the chance that is allowed of calling noise a difference
ROUNDING = 1e-9  # Scores that differ by a smaller share of their size are the same.
SHUFFLES = 49_999  # They give a p of 0.05 to within 0.002, and none below 0.00002.


def shared_splits(scores: pd.DataFrame) -> list[int]:
    """The splits on which rows can be compared. `scores` is [row, split], with NaN for no score.

    Some splits are harder than others, so means over different splits cannot be compared. The
    split that has the most scores says which rows take part. The rest count if those all have them.
    """
    has_score = scores.notna().to_numpy()
    takes_part = has_score[:, has_score.sum(axis=0).argmax()]
    return np.flatnonzero(has_score[takes_part].all(axis=0)).tolist()


class Paired(NamedTuple):
    """A mean difference, the ends of its 95% interval, and the two-sided test that it is 0."""

    difference: float
    low: float
    high: float
    p_value: float  # NaN if there is nothing to test


def paired_test(scores: Floats, baseline: Floats, splits: list[Split]) -> Paired:
    """The corrected resampled t test of Nadeau and Bengio (2003), from two scores for each split.

    The training sets overlap, so the J differences are not independent, and s² / J would be too
    small for the variance of their mean. It is taken as s² (1 / J + held rows / training rows).
    """
    # A split that is repeated with other seeds tells nothing more about new rows. So it counts
    # once, with the mean of its repeats.
    repeats: dict[tuple[bytes, bytes], list[float]] = {}
    for difference, split in zip((scores - baseline).tolist(), splits):
        rows = np.sort(split.train).tobytes(), np.sort(split.held).tobytes()
        repeats.setdefault(rows, []).append(difference)
    distinct = np.array([np.mean(of_split) for of_split in repeats.values()])

    mean = float(distinct.mean())
    count = len(distinct)
    if count < 2 or not np.isfinite(mean):
        return Paired(mean, np.nan, np.nan, np.nan)
    n_held = sum(len(split.held) for split in splits)
    n_trained = sum(len(split.train) for split in splits)
    standard_error = math.sqrt(distinct.var(ddof=1) * (1 / count + n_held / n_trained))
    half_width = stats.t.ppf(1 - ALPHA / 2, count - 1) * standard_error

    if np.allclose(scores, baseline, rtol=ROUNDING, atol=0):
        p_value = np.nan
    elif standard_error <= ROUNDING * abs(mean):
        # One more mistake in every fold has no variance, by luck. Only its sign is evidence.
        p_value = 2 * 0.5**count
    else:
        p_value = 2 * stats.t.sf(abs(mean) / standard_error, count - 1)
    return Paired(mean, mean - half_width, mean + half_width, float(p_value))


def beyond_noise(p_values: Floats) -> Bools:
    """Holm's (1979) procedure, under which any false alarm at all has a chance of at most ALPHA.

    Of twenty equally good choices, one would otherwise be expected to pass. The least of m p-values
    must be below ALPHA / m, the next below ALPHA / (m - 1), and so on until one is not.
    """
    n_tests = int(np.isfinite(p_values).sum())
    order = np.argsort(p_values)[:n_tests]  # NaN comes last.
    passes = p_values[order] <= ALPHA / np.arange(n_tests, 0, -1)
    is_beyond = np.zeros(len(p_values), bool)
    is_beyond[order] = np.logical_and.accumulate(passes)
    return is_beyond


def friedman_p_value(ranks: Floats) -> float:
    """Friedman's test of equal models, by permutation. `ranks` is [table, model].

    If the models are equal, a table could as well have dealt out its ranks in any other order. The
    p-value is the share of such deals whose sums of ranks are as uneven as the real ones. The usual
    χ² and F formulas only approach that share with many tables, and with few F is far too small.
    """
    random = np.random.default_rng(0)
    sums = np.zeros((SHUFFLES, ranks.shape[1]))
    for of_table in ranks:
        sums += random.permuted(np.tile(of_table, (SHUFFLES, 1)), axis=1)
    is_as_uneven = (sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()
    return (int(is_as_uneven.sum()) + 1) / (SHUFFLES + 1)  # The real deal counts as one.


def critical_difference(n_models: int, n_tables: int, alpha: float) -> float:
    """Nemenyi's test: the least gap between two mean ranks that is more than noise."""
    q = stats.studentized_range.ppf(1 - alpha, n_models, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(n_models * (n_models + 1) / (6 * n_tables)))
