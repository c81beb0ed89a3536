"""Draw the inputs that a task is tried on.

Each function takes a generator and a size. Small inputs are whole numbers and halves, full of
ties, which a student can follow by hand. Larger ones have decimals too.
"""

import math

import numpy as np
from numpy.random import Generator

from gbt.textbook import goss
from gbt.textbook.tree import Floats

Inputs = dict[str, object]  # by the names of the function's parameters, and in their order

BY_HAND = 8  # the largest size that has only round numbers


def _numbers(random: Generator, size: int, n: int, low: int, high: int) -> Floats:
    if size > BY_HAND and random.random() < 0.7:
        return random.uniform(low, high, n).round(3)
    return random.integers(low, high + 1, n).astype(float)


def _g(random: Generator, n: int) -> Floats:
    return _numbers(random, n, n, -5, 5)


def _h(random: Generator, n: int) -> Floats:
    return _numbers(random, n, n, 1, 6) / 2


def _column(random: Generator, n: int, missing: float = 0.0) -> Floats:
    x = _numbers(random, n, n, -1, 6)
    x[random.random(n) < missing] = np.nan
    return x


def _table(random: Generator, n: int, missing: float = 0.0) -> Floats:
    n_columns = random.integers(1, 3) + (n > BY_HAND)
    return np.column_stack([_column(random, n, missing) for _ in range(n_columns)])


def _edges(random: Generator) -> Floats:
    finite = random.choice(6, random.integers(1, 4), replace=False)
    return np.append(np.sort(finite), np.inf)


def _one_of(random: Generator, *values: float) -> float:
    return values[random.integers(len(values))]


def _lam(random: Generator, may_be_zero: bool = True) -> float:
    return _one_of(random, 1.0, 2.0, 3.0, 0.5, 0.0 if may_be_zero else 1.0)


def _depth(random: Generator, n: int) -> int:
    return int(random.integers(0, 3) if n <= 4 else random.integers(1, 4))


def gini(random: Generator, n: int) -> Inputs:
    n_classes = 2 if n <= 2 else random.integers(2, 6)
    return {"labels": random.integers(n_classes, size=n)}


def gradients(random: Generator, n: int) -> Inputs:
    return {"y": random.integers(2, size=n).astype(float), "score": _g(random, n)}


def leaf_weight(random: Generator, n: int) -> Inputs:
    return {"G": float(_g(random, n).sum()), "H": float(_h(random, n).sum()), "lam": _lam(random)}


def split_gain(random: Generator, n: int) -> Inputs:
    sums = {}
    for side in "LR":
        sums[f"G_{side}"] = float(_g(random, n).sum())
        sums[f"H_{side}"] = float(_h(random, n).sum())
    return {**sums, "lam": _lam(random), "gamma": _one_of(random, 0.0, 0.5, 1.0, 2.0)}


def best_split(random: Generator, n: int) -> Inputs:
    # A third of the columns have only a few values, so that a scan must step over ties.
    x = _column(random, n)
    if random.random() < 1 / 3:
        x = x // 3
    return {"x": x, "g": _g(random, n), "h": _h(random, n), "lam": _lam(random)}


def grow_tree(random: Generator, n: int) -> Inputs:
    sums = {"g": _g(random, n), "h": _h(random, n)}
    return {"X": _table(random, n), **sums, "lam": _lam(random), "max_depth": _depth(random, n)}


def _tree(random: Generator, n_columns: int, depth: int) -> dict[str, object]:
    if depth == 0:
        return {"value": int(random.integers(-20, 21)) / 4}
    node: dict[str, object] = {
        "feature": int(random.integers(n_columns)),
        "threshold": float(random.integers(1, 5)),
        "gain": 1.0,
    }
    if random.random() < 0.7:
        node["missing_left"] = bool(random.random() < 0.6)
    deeper, other = random.permutation(["left", "right"]).tolist()
    children = {
        deeper: _tree(random, n_columns, depth - 1),
        other: _tree(random, n_columns, int(random.integers(depth))),
    }
    return node | dict(sorted(children.items()))


def predict_tree(random: Generator, n: int) -> Inputs:
    X = _table(random, n, missing=0.2)
    depth = int(random.integers(2)) if n == 1 else min(1 + n // 5, 4)
    return {"tree": _tree(random, X.shape[1], depth), "X": X}


def _rounds(random: Generator, n: int, may_lack_lambda: bool) -> Inputs:
    return {
        "n_rounds": int(random.integers(1, 3) if n <= 2 else random.integers(2, 4)),
        "eta": _one_of(random, 0.5, 0.25, 0.75),
        "lam": _lam(random, may_lack_lambda),
        "max_depth": int(random.integers(1, 3)),
    }


def boost(random: Generator, n: int) -> Inputs:
    y = random.integers(2, size=n).astype(float)
    return {"X": _table(random, n), "y": y, **_rounds(random, n, may_lack_lambda=True)}


def histogram(random: Generator, n: int) -> Inputs:
    x = _column(random, n, missing=0.2)
    return {"x": x, "g": _g(random, n), "h": _h(random, n), "edges": _edges(random)}


def histogram_split(random: Generator, n: int) -> Inputs:
    n_bins = min(n, 12) + 1
    has_rows = random.random(n_bins) < 0.85
    G = np.where(has_rows, _g(random, n_bins), 0)
    H = np.where(has_rows, _h(random, n_bins), 0)
    return {"G": G, "H": H, "lam": _lam(random, may_be_zero=False)}


def histogram_tree(random: Generator, n: int) -> Inputs:
    X = _table(random, n, missing=0.25)
    return {
        "X": X,
        "g": _g(random, n),
        "h": _h(random, n),
        "edges": [_edges(random) for _ in X.T],
        "lam": _lam(random, may_be_zero=False),
        "max_depth": _depth(random, n),
    }


class Draws(Generator):
    """A generator that is shown, and copied, as the call that makes one like it."""

    def __init__(self, seed: int) -> None:
        super().__init__(np.random.PCG64(seed))
        self.seed = seed

    def __repr__(self) -> str:
        return f"np.random.default_rng({self.seed})"

    def __deepcopy__(self, memo: object) -> "Draws":
        return Draws(self.seed)


def goss_weights(random: Generator, size: int) -> Inputs:
    """a n and b n are whole even in floating point, and no two |g| are equal."""
    n = 4 if size <= 4 else 8 if size <= BY_HAND else 32
    n_kept = int(random.integers(1, n // 2 + 1))
    n_drawn = int(random.integers(1, n - n_kept))
    g = random.permutation(np.arange(1.0, n + 1)) * random.choice([-1, 1], n)
    return {"g": g, "a": n_kept / n, "b": n_drawn / n, "rng": Draws(int(random.integers(1000)))}


class FixedGOSS:
    """GOSS that gives the same weights for the same g, whatever the rounding in its last digits."""

    def __call__(self, g: Floats) -> Floats:
        # Ties go to the earlier row on every machine, since no two ranks are equal.
        order = np.argsort(-np.abs(g).round(7), kind="stable")
        ranks = np.argsort(order[::-1]).astype(float)
        return goss.sample(ranks, a=0.25, b=0.5, random=np.random.default_rng(0))

    def __repr__(self) -> str:
        return "gbt.course.cases.FixedGOSS()"


def booster(random: Generator, size: int) -> Inputs:
    n = 4 * math.ceil(size / 4)  # The sample's shares are then whole numbers of rows.
    X = _table(random, n, missing=0.2)
    return {
        "X": X,
        "y": random.integers(2, size=n).astype(float),
        "edges": [_edges(random) for _ in X.T],
        "sample": FixedGOSS(),
        **_rounds(random, n, may_lack_lambda=False),
    }
