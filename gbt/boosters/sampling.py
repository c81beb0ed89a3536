"""Which rows a round sees, and with what weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gbt.boosters.round_values import RoundValues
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
from gbt.kernels.types import Floats, Ints

LEAST_CLASS_CHANCE = 1 / 6  # With fewer of its rows, a tree would know too little of a class.


class Draw(NamedTuple):
    """What a sampler may look at. g and h are [output, row]."""

    data: Data
    g: Floats
    h: Floats
    key: int  # from which its random numbers come
    progress: float  # the round's number times the learning rate
    offers: RoundValues


class Sampler(Part):
    """Subclass this to choose each round's rows yourself."""

    def sample(self, g: Floats, h: Floats, random: np.random.Generator) -> ArrayLike:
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

    def _weights(self, draw: Draw) -> Floats | None:
        """A weight for each row, or None for all rows. The built-in samplers replace this."""
        g = by_row(draw.g)
        h = by_row(draw.h)
        random = np.random.default_rng(draw.key % 2**64)
        sample = PlugIn(self.sample, 3, draw.data, draw.offers)
        weights = np.array(sample(g, h, random, offers=draw.offers), float)
        if weights.shape != (len(g),) or not 0 <= weights.min() <= weights.max() < np.inf:
            raise ValueError(
                f"{type(self).__name__}.sample must return a finite weight >= 0 for each of "
                f"the {len(g)} rows"
            )
        return weights


def _weigh_smallest_keys(data: Data, row_keys: Ints, count: int, weight: float) -> Floats:
    """Give `weight` to the `count` rows of the smallest random keys, which is a uniform draw.

    A row whose key is -1 is always kept, with a weight of 1. Keys make the same draw however the
    rows are shared among machines.
    """
    cut = kth_smallest(row_keys, count, 62, data.comm) if count else -1
    weights = np.zeros(data.n_rows) if len(data.weightless) else np.empty(data.n_rows)
    selection.weigh_drawn.unchecked(row_keys, cut, float(weight), data.rows, weights)
    return weights


class Uniform(Sampler):
    """What `subsample` means: a share of the rows, without replacement."""

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def _weights(self, draw: Draw) -> Floats | None:
        data = draw.data
        row_keys = np.empty(len(data.rows), np.int64)
        selection.random_keys.unchecked(draw.key, data.first_row, data.rows, row_keys)
        return _weigh_smallest_keys(data, row_keys, max(1, round(self.rate * data.n_active)), 1.0)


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
        self,
        top_rate: float = 0.2,
        other_rate: float = 0.1,
        rank_by: str = "g",
        warm_up: bool = False,
    ) -> None:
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

    def _weights(self, draw: Draw) -> Floats | None:
        if self.warm_up and draw.progress < 1 - 1e-9:
            return None
        data = draw.data
        n_rows = data.n_active
        n_top = max(self.top_rate > 0, round(self.top_rate * n_rows))
        n_other = min(n_rows - n_top, max(self.other_rate > 0, round(self.other_rate * n_rows)))

        # First the keys rank the rows by the size of their gradients, the largest first.
        row_keys = np.empty(len(data.rows), np.int64)
        times_h = self.rank_by == "gh"
        selection.size_keys(
            draw.g, draw.h, data.weights, times_h, draw.key, data.first_row, data.rows, row_keys
        )
        last_of_top = kth_smallest(row_keys, n_top, 63, data.comm) if n_top else -1

        # Then the top rows get the key -1, and the rest get random keys.
        rest_key = keys.key(draw.key, "rest")
        selection.redraw_rest(last_of_top, rest_key, data.first_row, data.rows, row_keys)
        return _weigh_smallest_keys(data, row_keys, n_other, (n_rows - n_top) / max(n_other, 1))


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

    def _weights(self, draw: Draw) -> Floats | None:
        data = draw.data
        g = np.abs(draw.g).sum(axis=0)
        h = draw.h.sum(axis=0)
        if self.regularization is None:
            root_of_lambda = data.mean(g) / (data.mean(h) or 1.0)
        else:
            root_of_lambda = self.regularization**0.5
        sizes = np.hypot(g, h * root_of_lambda)
        if len(data.weights):
            sizes = sizes * data.weights
        mu = self._threshold(data, data.active(sizes))
        if mu == 0 or self.rate == 1:
            return None
        p = np.minimum(sizes / mu, 1)
        is_drawn = keys.uniform(draw.key, data.n_rows, data.first_row) < p
        return np.divide(1, p, out=np.zeros(len(p)), where=is_drawn)

    def _threshold(self, data: Data, sizes: Floats) -> float:
        """The μ at which the expected number of rows is the one that `rate` asks for.

        Rows of a size above μ are certain, and the others share what is left of the budget in
        proportion to their sizes. That lowers μ, so it is repeated until no more become certain.
        """
        budget = self.rate * data.n_active
        n_certain_before = -1
        mu = np.inf
        while True:
            is_small = sizes < mu
            n_certain = data.n_active - sum(data.comm.gather(int(is_small.sum())))
            if n_certain <= n_certain_before or n_certain >= budget:
                return mu
            small_total = weighted_mean(sizes * is_small, NO_WEIGHTS, data.comm) * data.n_active
            mu = small_total / (budget - n_certain)
            n_certain_before = n_certain


NAMES: dict[str, type[Sampler]] = {"goss": GOSS, "mvs": MVS}


def read_sampler(sampler: str | Sampler | None, subsample: float) -> Sampler | None:
    """The sampler that these two parameters ask for. None means all the rows."""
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


def as_sample(data: Data, weights: Floats | None, weighed: bool = False) -> Sample:
    """The rows that a sampler gave weight to. None, or no row at all, means every row.

    The weights are multiplied by the user's, unless `weighed` says that they have been.
    """
    if weights is not None:
        if len(data.weights) and not weighed:
            weights = weights * data.weights
        order = np.empty(data.n_rows, np.uint32)  # the drawn rows, and then the others
        counts_by_task = np.empty(this_thread.n_tasks, np.int64)
        n_drawn = selection.separate_rows(weights, counts_by_task, order)
        if sum(data.comm.gather(n_drawn)):
            return Sample(weights, order[:n_drawn], order[n_drawn:])
    return Sample(data.weights, data.rows, data.weightless)


def resample(chances: Floats, size: int, key: int) -> Floats:
    """How often each row comes up in `size` draws with replacement.

    The rows divide a line in proportion to their chances, and the draws are points on it.
    """
    counts = np.zeros(len(chances))
    selection.count_draws.unchecked(key, int(size), chances.cumsum(dtype=float), counts)
    return counts


def bootstrap(data: Data, size: int, key: int) -> Floats:
    """How often each row comes up in `size` draws among the active rows.

    Groups are drawn whole, in the same proportion, so that a row is left out only with its group.
    """
    chances = (data.weights > 0).astype(float) if len(data.weights) else np.ones(data.n_rows)
    if data.groups is None:
        return resample(chances, max(1, size), key)
    is_active = (np.bincount(data.groups, chances) > 0).astype(float)
    n_draws = round(size / data.n_active * is_active.sum())
    return resample(is_active, max(1, n_draws), key)[data.groups] * chances


def thinned_by_class(data: Data, counts: Floats, key: int) -> Floats:
    """Leave some rows of the lighter classes out of a bootstrap sample, and weigh the rest up.

    A full-grown tree has pure leaves, whose votes no weight can change. So class weights move a
    forest's votes only if they decide which rows a tree sees. Each class keeps its expected weight.
    """
    factors = data.weights
    if len(data.as_given.weights):
        factors = factors / np.where(factors > 0, data.as_given.weights, 1.0)
    chances = np.maximum(np.sqrt(factors / factors.max()), LEAST_CLASS_CHANCE)
    is_kept = keys.uniform(key, data.n_rows) < chances
    return counts * is_kept / chances
