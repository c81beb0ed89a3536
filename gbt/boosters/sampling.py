"""Which rows a round sees, and with what weights."""

from typing import Any, NamedTuple

import numpy as np

from gbt.core import keys
from gbt.core.part import Part, check_choice, check_number
from gbt.core.ranks import kth_smallest
from gbt.core.sums import NO_WEIGHTS, weighted_mean
from gbt.data.checked import Data
from gbt.data.plugins import PlugIn
from gbt.data.targets import by_row
from gbt.growth.settings import Sample
from gbt.kernels.data import selection
from gbt.kernels.runtime.threads import this_thread


class Draw(NamedTuple):
    """What a sampler may look at. g and h are [output, row]."""

    data: Data
    g: np.ndarray
    h: np.ndarray
    key: int
    progress: float  # the round's number times the learning rate
    now: dict[str, Any]


class Sampler(Part):
    """Subclass this to choose each round's rows yourself."""

    def sample(self, g: np.ndarray, h: np.ndarray, random: np.random.Generator) -> Any:
        """Return a weight for each row: 0 leaves it out, and 1 / p keeps the sums unbiased.

        Parameters
        ----------
        g, h : ndarray
            Of shape (rows,), or (rows, classes); before any sample weight.
        random : numpy.random.Generator
            Keyed by the seed and the round. Use no other, so that the round can be replayed.

        After these it may name side columns, `y`, `score` and `round`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define sample()")

    def _weights(self, draw: Draw) -> np.ndarray | None:
        g, h, random = by_row(draw.g), by_row(draw.h), np.random.default_rng(draw.key % 2**64)
        sample = PlugIn(self.sample, 3, draw.data, draw.now)
        weights = np.array(sample(g, h, random, now=draw.now), float)
        if weights.shape != (len(g),) or not 0 <= weights.min() <= weights.max() < np.inf:
            raise ValueError(
                f"{type(self).__name__}.sample must return a finite weight >= 0 for each of "
                f"the {len(g)} rows"
            )
        return weights


def _mark(data: Data, row_keys: np.ndarray, count: int, boost: float) -> np.ndarray:
    """Weight `boost` for the `count` rows of the smallest keys, and 1 for those of key -1."""
    cut = kth_smallest(row_keys, count, 62, data.comm) if count else -1
    weights = np.zeros(data.n_rows) if len(data.weightless) else np.empty(data.n_rows)
    selection.weigh_drawn.unchecked(row_keys, cut, float(boost), data.rows, weights)
    return weights


class Uniform(Sampler):
    """What `subsample` means: a share of the rows, without replacement."""

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def _weights(self, draw: Draw) -> np.ndarray | None:
        data, row_keys = draw.data, np.empty(len(draw.data.rows), np.int64)
        selection.random_keys.unchecked(draw.key, data.first_row, data.rows, row_keys)
        return _mark(data, row_keys, max(1, round(self.rate * data.n_active)), 1.0)


class GOSS(Sampler):
    """Gradient-based one-side sampling (LightGBM paper, Algorithm 2).

    Parameters
    ----------
    top_rate : float, default 0.2
        The share a of rows, those of the largest gradients, that are always kept.
    other_rate : float, default 0.1
        The share b of all rows that is drawn from the rest, and weighted by (1 - a) / b.
    rank_by : {"g", "gh"}, default "g"
        The paper ranks rows by |g|, and LightGBM by |g·h|.
    warm_up : bool, default False
        Use all the rows for the first 1 / learning_rate rounds, as LightGBM does.
    """

    def __init__(
        self, top_rate: float = 0.2, other_rate: float = 0.1, rank_by: str = "g",
        warm_up: bool = False,
    ) -> None:  # fmt: skip
        self.top_rate = top_rate
        self.other_rate = other_rate
        self.rank_by = rank_by
        self.warm_up = warm_up

    def check(self) -> None:
        check_number("top_rate", self.top_rate, 0, 1)
        check_number("other_rate", self.other_rate, 0, 1)
        check_number("top_rate + other_rate", self.top_rate + self.other_rate, 0, 1, above=True)
        check_choice("rank_by", self.rank_by, ["g", "gh"])
        check_choice("warm_up", self.warm_up, [False, True])

    def _weights(self, draw: Draw) -> np.ndarray | None:
        if self.warm_up and draw.progress < 1 - 1e-9:
            return None
        data, total = draw.data, draw.data.n_active
        top = max(self.top_rate > 0, round(self.top_rate * total))
        other = min(total - top, max(self.other_rate > 0, round(self.other_rate * total)))
        row_keys, where = np.empty(len(data.rows), np.int64), (data.first_row, data.rows)
        selection.size_keys(
            draw.g, draw.h, data.weights, self.rank_by == "gh", draw.key, *where, row_keys
        )
        cut = kth_smallest(row_keys, top, 63, data.comm) if top else -1
        selection.redraw_rest(cut, keys.key(draw.key, "rest"), *where, row_keys)
        return _mark(data, row_keys, other, (total - top) / max(other, 1))


class MVS(Sampler):
    """Minimal variance sampling (Ibragimov and Gusev, 2019).

    A row is drawn with probability p = min(1, √(g² + λh²) / μ) and weighted by 1 / p.

    Parameters
    ----------
    rate : float, default 0.5
        The expected share of rows, which decides μ.
    regularization : float, optional
        λ. By default it is the square of a typical leaf weight, Σ|g| / Σh.
    """

    def __init__(self, rate: float = 0.5, regularization: float | None = None) -> None:
        self.rate = rate
        self.regularization = regularization

    def check(self) -> None:
        check_number("rate", self.rate, 0, 1, above=True)
        if self.regularization is not None:
            check_number("regularization", self.regularization, 0)

    def _weights(self, draw: Draw) -> np.ndarray | None:
        data, g, h = draw.data, np.abs(draw.g).sum(axis=0), draw.h.sum(axis=0)
        typical = data.mean(g) / (data.mean(h) or 1.0)
        size = np.hypot(
            g, h * (typical if self.regularization is None else self.regularization**0.5)
        )
        size = size * data.weights if len(data.weights) else size
        wanted, certain, mu = self.rate * data.n_active, -1, np.inf
        while True:  # rows above μ are certain, and the others share what is left of the budget
            small = data.active(size) < mu
            count = data.n_active - sum(data.comm.gather(int(small.sum())))
            if count <= certain or count >= wanted:
                break
            rest = weighted_mean(data.active(size) * small, NO_WEIGHTS, data.comm) * data.n_active
            certain, mu = count, rest / (wanted - count)
        if mu == 0 or self.rate == 1:
            return None
        p = np.minimum(size / mu, 1)
        drawn = keys.uniform(draw.key, data.n_rows, data.first_row) < p
        return np.divide(1, p, out=np.zeros(len(p)), where=drawn)


def read_sampler(sampler: Any, subsample: float) -> Sampler | None:
    check_number("subsample", subsample, 0, 1, above=True)
    if sampler is None:
        return Uniform(subsample) if subsample < 1 else None
    if subsample < 1:
        raise ValueError("subsample is the uniform sampler, so it cannot be combined with sampler")
    if not isinstance(sampler, Sampler):
        check_choice("sampler", sampler, NAMES)
        sampler = NAMES[sampler]()
    sampler.check()
    return sampler


NAMES: dict[str, type[Sampler]] = {"goss": GOSS, "mvs": MVS}


def as_sample(data: Data, weights: np.ndarray | None, weighed: bool = False) -> Sample:
    """The rows that a sampler gave weight to. None, or no row at all, means every row."""
    if weights is not None:
        if len(data.weights) and not weighed:
            weights = weights * data.weights
        order = np.empty(data.n_rows, np.uint32)
        count = selection.separate_rows(weights, np.empty(this_thread.n_tasks, np.int64), order)
        if sum(data.comm.gather(count)):
            return Sample(weights, order[:count], order[count:])
    return Sample(data.weights, data.rows, data.weightless)


def resample(chances: np.ndarray, size: int, key: int) -> np.ndarray:
    """How often each row comes up in `size` draws with replacement."""
    reached = chances.cumsum()
    below = np.searchsorted(np.sort(keys.uniform(key, size)) * reached[-1], reached)
    return np.diff(below, prepend=0).astype(float)
