"""Sizes of errors that a few wild rows, such as mistyped targets, cannot decide."""

import numpy as np

from gbt.core.ranks import group_quantiles
from gbt.core.sums import Quantiser
from gbt.data.checked import Data
from gbt.kernels.types import Floats

LARGEST_SHARE = 0.2  # of a capped sum, that one row may hold
MOST_CAPS = 30
WILD_FACTOR = 3.0  # A wild value is so many times as far out as the furthest ordinary one.
WILD_SHARE = 0.01  # So many of the rows may be wild,
WILD_ROWS = 2.5, 10.5  # within these numbers. More rows than that are a group for trees to find.


def quantile(data: Data, values: Floats, level: float) -> float:
    """Return the weighted quantile of a value for each row, over all machines."""
    one_group = np.zeros(len(data.rows), np.int64)
    weights = data.active_weights
    return float(group_quantiles(data.active(values), weights, one_group, 1, level, data.comm)[0])


def capped_mean(data: Data, sizes: Floats, quantiser: Quantiser | None = None) -> float:
    """Return the mean of sizes >= 0, of which none counts for more than a fifth of their sum.

    That is the plain mean unless a row stands far out, and it then costs no more than that.
    """
    n_rows = data.n_active * max(data.mean_weight, 1.0)  # A weight of 3 is three rows.
    largest = max(data.comm.gather(float(data.active(sizes).max(initial=0))))
    mean = data.mean(sizes, quantiser)
    for _ in range(MOST_CAPS):
        cap = max(LARGEST_SHARE * n_rows, 4.0) * mean  # Of very few rows, one may well hold more.
        if largest <= 1.1 * cap:
            break
        largest = cap
        mean = data.mean(np.minimum(sizes, cap))
    return mean


def varying_share(data: Data) -> float:
    """Return the share of the rows whose target is not the median.

    Where most targets are equal, as with claims that are mostly zero, the others are all that y
    has to say. So the shares of rows that may be doubted are taken of those alone.
    """
    y = data.y[0]
    return data.mean((y != quantile(data, y, 0.5)).astype(float))


def wild_bound(data: Data, sizes: Floats, varying: float) -> float:
    """Return the size beyond which a few rows are wild. `varying` is the `varying_share`."""
    n_varying = varying * data.n_active
    n_wild = min(np.clip(WILD_SHARE * n_varying, *WILD_ROWS), n_varying / 10)
    return WILD_FACTOR * quantile(data, sizes, 1 - max(n_wild, 0.5) / data.n_active) or np.inf


def drawn_in(data: Data) -> Floats:
    """Return y[target, row], with each wild target moved to the bound of the ordinary ones."""
    y = data.y.copy()
    for k, rows in (data.by_target if len(y) > 1 else {0: data}).items():
        given = 0.0 if rows.offset is None else rows.offset[0]
        centre = given + quantile(rows, rows.y[0] - given, 0.5)
        bound = wild_bound(rows, np.abs(rows.y[0] - centre), varying_share(rows))
        y[k] = y[k].clip(centre - bound, centre + bound)
    return y
