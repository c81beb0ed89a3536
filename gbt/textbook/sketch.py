"""The weighted quantile sketch: the appendix of Chen and Guestrin, "XGBoost" (2016).

`quantiles` needs all the values in one place. A summary Q keeps only a few of them, each with
bounds on its rank. Summaries of different rows can be merged, and pruned to stay small.

    Q = prune(merge(summarise(x_1, h_1), summarise(x_2, h_2)), b=50)
    median = query(Q, total(Q) / 2).x
"""

from typing import NamedTuple

import numpy as np

from gbt.textbook.tree import Floats


class Entry(NamedTuple):
    """What a summary knows of the value x."""

    x: float
    r_minus: float  # At least this much weight lies below x.
    r_plus: float  # At most this much lies at or below x.
    omega: float  # At least this much lies on x.


Summary = list[Entry]  # In ascending order of x. It always holds the least and the greatest.


def summarise(x: Floats, h: Floats) -> Summary:
    """The exact summary, which keeps every value that is not missing."""
    values = np.unique(x[~np.isnan(x)])
    return [Entry(y, h[x < y].sum(), h[x <= y].sum(), h[x == y].sum()) for y in values]


def total(Q: Summary) -> float:
    """ω(D): the weight of all the rows."""
    return Q[-1].r_plus


def extend(Q: Summary, y: float) -> Entry:
    """Bounds for any value y, from the entries on either side of it."""
    r_minus = 0.0
    for entry in Q:
        if entry.x == y:
            return entry
        if entry.x > y:
            return Entry(y, r_minus, entry.r_plus - entry.omega, 0.0)
        r_minus = entry.r_minus + entry.omega
    return Entry(y, r_minus, total(Q), 0.0)


def merge(Q_1: Summary, Q_2: Summary) -> Summary:
    """Add the bounds. The error, as a share of the weight, is at most the larger of the two."""
    merged = []
    for y in sorted({entry.x for entry in Q_1 + Q_2}):
        a = extend(Q_1, y)
        b = extend(Q_2, y)
        merged.append(Entry(y, a.r_minus + b.r_minus, a.r_plus + b.r_plus, a.omega + b.omega))
    return merged


def query(Q: Summary, d: float) -> Entry:
    """Algorithm 4: g(Q, d), the entry whose rank is nearest to d."""
    for entry, following in zip(Q, Q[1:]):
        # The gap between two entries lies somewhere between these ranks.
        lowest = entry.r_minus + entry.omega
        highest = following.r_plus - following.omega
        if d < (lowest + highest) / 2:
            return entry
    return Q[-1]


def prune(Q: Summary, b: int) -> Summary:
    """Keep the entries at the ranks 0, 1/b, …, 1. That adds at most 1/b to the error."""
    if len(Q) <= b + 1:
        return Q
    return sorted({query(Q, i / b * total(Q)) for i in range(b + 1)})
