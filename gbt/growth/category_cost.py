"""What a set of categories must pay, since among so many sets some gain by chance alone.

If no category matters, each one's G is about normal with variance φH, where φ = Σg²/Σh. Putting
each on the side of its sign gains (Σ|G|)²/2ΣH, which for equal sizes is φ/π for each category.
"""

import math

import numpy as np

from gbt.core.sums import Quantiser, group_sums
from gbt.data.checked import Data
from gbt.growth.settings import Problem, Settings
from gbt.kernels.types import Floats

# What `category_penalty="auto"` is. So few categories gain no more by chance than a column of
# numbers does, and keep the papers' plain search. The price rises evenly from there.
FREE_CATEGORIES = 6
PENALTY = 2.0
CRITERIA = ("newton", "variance", "squared_error", "gini", "entropy")  # whose chance gain is known


def category_cost(data: Data, settings: Settings, problem: Problem, quantiser: Quantiser) -> float:
    """`category_penalty` times what one more category gains by chance."""
    most_categories = max(map(len, data.schema.categories.values()), default=0)
    if not settings.category_penalty or most_categories <= settings.free_categories:
        return 0.0
    weights, rows, _ = problem.sample
    weights = weights.take(rows) if len(weights) else weights
    if problem.g.ndim == 2:  # Vector leaves order categories by one score, and take the mean φ.
        squares = (problem.g[:, rows] ** 2).sum(axis=0)
        h = problem.h[:, rows].sum(axis=0)
    else:
        h = problem.h.take(rows)
        squares = problem.g.take(rows) ** 2

    if settings.n_classes:
        classes = data.y[0, rows].astype(np.int64)
        _, by_class = group_sums(h, h, weights, classes, settings.n_classes, quantiser)
        squares = h * h * _dispersion_of_classes(by_class / by_class.sum(), settings)

    unit = 1.0
    if settings.n_copies is not None:
        # A row of twice the weight, or with a copy, has twice the H and four times the variance.
        unit = data.mean_weight
        squares *= settings.n_copies.take(rows) * (weights / unit if len(weights) else 1.0)
    sum_of_squares, sum_of_h = group_sums(squares, h, weights, None, 1, quantiser)
    return settings.category_penalty * unit * float(sum_of_squares[0] / sum_of_h[0] / np.pi)


def _dispersion_of_classes(shares: Floats, settings: Settings) -> float:
    """φ for a tree of classes, whose categories are ordered by the share of the heaviest class."""
    if not settings.scoring.is_gini:  # The other criterion that pays is the entropy.
        return 1 / math.log(2)  # By chance, an information gain is χ²/2 nats, whatever the shares.
    # Gini's gain is twice equation 7's, summed over the classes. What the heaviest class gains on
    # one side, the others lose there in proportion to their shares.
    *others, heaviest = np.sort(shares).tolist()
    rest = sum(others)
    if not rest:
        return 0.0
    return 2 * heaviest * rest * (1 + sum(share * share for share in others) / (rest * rest))
