"""The slips that students make, each as a change of the rules and a question to ask.

A later task takes on the slips of the earlier ones, since it calls the student's own functions.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gbt.course.rules import Rules
from gbt.textbook import cart
from gbt.textbook.objective import Gain, Objective, logistic, squared
from gbt.textbook.tree import Floats, Rows, Split

RIGHT = Rules()


class Slip(NamedTuple):
    question: str
    changes: dict[str, object]  # the fields of `Rules` that it sets


def slip(question: str, **changes: object) -> Slip:
    return Slip(question, changes)


GINI = (
    slip("Did you forget to subtract from 1?", impurity=lambda labels: 1 - RIGHT.impurity(labels)),
    slip(
        "Did you square the counts, and not the shares?",
        impurity=lambda labels: 1 - (1 - RIGHT.impurity(labels)) * len(labels) ** 2,
    ),
    slip(
        "Is that the entropy?",
        impurity=lambda labels: cart.entropy(cart.one_hot(labels), np.ones(len(labels))),
    ),
    slip(
        "Is that the error rate, 1 − max p?",
        impurity=lambda labels: cart.error(cart.one_hot(labels), np.ones(len(labels))),
    ),
    slip("Did you forget to square the shares?", impurity=lambda labels: 0.0),
    slip(
        "Did you assume that the labels are 0 and 1?",
        impurity=lambda labels: 2 * np.mean(labels) * (1 - np.mean(labels)),
    ),
    slip(
        "Did you assume that the labels are 0 and 1?",
        impurity=lambda labels: 1 - np.mean(labels == 0) ** 2 - np.mean(labels == 1) ** 2,
    ),
    slip(
        "Did you assume that the labels are 0 and 1?",
        impurity=lambda labels: RIGHT.impurity(labels == 1),
    ),
)

GRADIENTS = (
    slip(
        "Is the sign of g wrong? y − p is the negative gradient.",
        derivatives=lambda y, score: (-logistic(y, score)[0], logistic(y, score)[1]),
    ),
    slip(
        "Did you take the score for a probability? It is a log-odds.",
        derivatives=lambda y, score: (score - y, score * (1 - score)),
    ),
    slip(
        "Did you drop the minus in exp(−score)?",
        derivatives=lambda y, score: logistic(y, -score),
    ),
    slip("Are those the derivatives of the squared loss?", derivatives=squared),
    slip(
        "Did you take h to be 1? That holds only for the squared loss.",
        derivatives=lambda y, score: (logistic(y, score)[0], np.ones(len(y))),
    ),
    slip("Did you swap g and h?", derivatives=lambda y, score: logistic(y, score)[::-1]),
)

WEIGHT = (
    slip("Did you leave out λ?", lambda_in_weight=0),
    slip("Did you drop the minus sign of the weight?", weight_factor=-1),
    slip("Did you halve the weight? The ½ cancels in the derivative.", weight_factor=0.5),
    slip(
        "Did you forget the brackets around H + λ?",
        weight_formula=lambda G, H, lam: -G / H + lam,
    ),
)


def _children(G_L: float, H_L: float, G_R: float, H_R: float, lam: float) -> float:
    return -Objective(lam).score(G_L, H_L) - Objective(lam).score(G_R, H_R)


def _lambda_twice(G_L: float, H_L: float, G_R: float, H_R: float, lam: float) -> float:
    return _children(G_L, H_L, G_R, H_R, lam) + Objective(2 * lam).score(G_L + G_R, H_L + H_R)


def _parent_without_lambda(G_L: float, H_L: float, G_R: float, H_R: float, lam: float) -> float:
    return _children(G_L, H_L, G_R, H_R, lam) + Objective(0).score(G_L + G_R, H_L + H_R)


def _not_squared(G_L: float, H_L: float, G_R: float, H_R: float, lam: float) -> float:
    return (G_L / (H_L + lam) + G_R / (H_R + lam) - (G_L + G_R) / (H_L + H_R + lam)) / 2


GAIN = (
    slip("Did you leave out λ?", lambda_in_gain=0),
    slip("Did you leave out the ½?", gain_factor=2),
    slip("Did you forget to subtract the parent's term?", gain_formula=_children),
    slip("Did you give the parent λ twice? It is one leaf.", gain_formula=_lambda_twice),
    slip("Did you leave λ out of the parent's term?", gain_formula=_parent_without_lambda),
    slip("Did you forget to square G?", gain_formula=_not_squared),
    slip("Is the sign wrong? The gain is the children's terms less the parent's.", gain_factor=-1),
)

GAMMA = (
    slip("Did you leave out γ?", gamma_factor=0),
    slip("Did you put γ inside the ½?", gamma_factor=0.5),
    slip("Did you add γ? It is a cost.", gamma_factor=-1),
)


def _scan(
    X: Floats,
    g: Floats,
    h: Floats,
    gain: Gain,
    sorts_x: bool = True,
    sorts_sums: bool = True,
    parts_equals: bool = False,
    loses_equals: bool = False,
    is_stable: bool = True,
    between: Callable[[float, float], float] = lambda low, high: (low + high) / 2,
    boundaries: slice = slice(None),
) -> Iterator[Split]:
    """The exact scan, with a switch for each way in which it goes wrong."""
    for feature, column in enumerate(X.T):
        order = np.argsort(column, stable=is_stable)
        x = column[order] if sorts_x else column
        is_added = np.diff(x, append=np.inf) != 0 if loses_equals else True
        G_L = np.cumsum(is_added * (g[order] if sorts_sums else g))
        H_L = np.cumsum(is_added * (h[order] if sorts_sums else h))
        G_R = g.sum() - G_L
        H_R = h.sum() - H_L
        for i in range(len(x) - 1)[boundaries]:
            if parts_equals or x[i] != x[i + 1]:
                threshold = between(x[i], x[i + 1])
                yield Split(feature, threshold, gain(G_L[i], H_L[i], G_R[i], H_R[i]))


def _in_scan(question: str, **switches: object) -> Slip:
    return slip(question, search=partial(_scan, **switches))  # type: ignore[arg-type]


LOST_EQUALS = "Did you skip an equal value before adding its g and h?"
ROW_COUNT = slip("Did you count the rows, in place of summing h?", counts_rows=True)

SEARCH = (
    ROW_COUNT,
    _in_scan("Did you split between two equal values?", parts_equals=True),
    _in_scan("Did you return a value of x, and not a midpoint?", between=min),
    _in_scan("Did you return a value of x, and not a midpoint?", between=max),
    _in_scan("Did you halve with //, which rounds down?", between=lambda a, b: (a + b) // 2),
    # Which of the equal rows are lost depends on the student's sort.
    _in_scan(LOST_EQUALS, loses_equals=True),
    _in_scan(LOST_EQUALS, loses_equals=True, is_stable=False),
    _in_scan("Did you forget to sort x?", sorts_x=False, sorts_sums=False),
    _in_scan("Did you forget to sort x?", sorts_x=False, sorts_sums=False, parts_equals=True),
    _in_scan("Did you sort x, but not g and h with it?", sorts_sums=False),
    _in_scan("Did you skip the last threshold?", boundaries=slice(-1)),
    _in_scan("Did you skip the first threshold?", boundaries=slice(1, None)),
    slip("Did you take the smallest gain?", takes_least=True),
)

GROWTH = (
    slip("Did you grow one level too many? At max_depth 0 the root is a leaf.", extra_depth=1),
    slip("Did you grow one level too few? At max_depth 1 the root may split.", extra_depth=-1),
    slip("Did you forget to lower max_depth for the children?", depth_factor=0),
    slip("Did you search only the first column?", n_columns=1),
    slip("Did you leave out λ?", lambda_in_weight=0, lambda_in_gain=0),
)

ROUTING = (
    slip("Did you use < for ≤? A value at the threshold goes left.", goes_left=np.less),
    slip("Did you swap left and right?", goes_left=np.greater),
    slip("Did you send every missing value right?", missing_goes_left=lambda stated: False),
    slip("Did you send every missing value left?", missing_goes_left=lambda stated: True),
)

ROUNDS = (
    slip("Did you leave η out of the update?", next_score=lambda old, f, eta: old + f),
    slip("Did you forget to update the scores, or g and h?", next_score=lambda old, f, eta: old),
    slip(
        "Did you subtract the tree? Its leaves already point downhill.",
        next_score=lambda old, f, eta: old - eta * f,
    ),
    slip(
        "Did you replace the scores, in place of adding to them?",
        next_score=lambda old, f, eta: eta * f,
    ),
    slip("Did you multiply the leaves by η? Return them as they were grown.", shrinks_leaves=True),
)


def _last_of_bin(bins: Rows, values: Floats, n_bins: int) -> Floats:
    sums = np.zeros(n_bins)
    sums[bins] = values
    return sums


BINS = (
    ROW_COUNT,
    slip(
        "Did you put a value at an edge into the next bin?",
        find_bins=lambda edges, x: np.searchsorted(edges, x, side="right"),
    ),
    slip(
        "Did you keep only one row of each bin, as G[bins] += g does?",
        sum_by_bin=_last_of_bin,
    ),
    slip(
        "Did you put the missing values into the first bin?",
        find_bins=lambda edges, x: np.where(np.isnan(x), 0, np.searchsorted(edges, x)),
    ),
)

MISSING = (slip("Did you drop the missing rows?", missing_factor=0),)

DIRECTIONS = (
    slip("Did you try the missing rows only on the right?", directions=(False,)),
    slip("Did you try the missing rows only on the left?", directions=(True,)),
    slip("Did you skip the last v, which parts the missing from the rest?", last_bins_skipped=1),
)

GOSS = (
    slip("Did you rank the rows by g, and not by |g|?", size=lambda g: g),
    slip("Did you keep the smallest gradients?", size=lambda g: -np.abs(g)),
    slip("Did you forget to weigh up the drawn rows?", amplify=lambda a, b: 1.0),
    slip("Did you weigh by 1 / b? Only 1 − a of the rows are left.", amplify=lambda a, b: 1 / b),
    slip("Is the weight upside down?", amplify=lambda a, b: b / (1 - a)),
    slip("Did you take b as a share of the rest?", share_drawn=lambda a, b: b * (1 - a)),
)

SAMPLE = (
    slip("Did you weigh g, but not h?", weigh=lambda g, h, w: (w * g, (w > 0) * h)),
    slip("Did you weigh g, but not h?", weigh=lambda g, h, w: (w * g, h)),
    slip("Did you forget the weights?", weigh=lambda g, h, w: ((w > 0) * g, (w > 0) * h)),
    slip("Did you forget to sample?", weigh=lambda g, h, w: (g, h)),
    slip("Did you sample only once? Each round needs its own sample.", samples_once=True),
    slip("Did you update only the sampled rows' scores?", moves_sample_only=True),
)
