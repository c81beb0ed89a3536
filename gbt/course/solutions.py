"""The worked solution of each task, as a student might write it.

A task's stub is its solution's first line and docstring, so the two cannot drift apart. The
grader never calls these: it judges by `gbt.textbook`. Students see them without the annotations.
"""

from collections.abc import Callable
from typing import NotRequired, TypedDict

import numpy as np

from gbt.textbook.tree import Floats


class Tree(TypedDict):
    """A leaf has only a value. A split has all the rest, though it may lack `missing_left`."""

    value: NotRequired[float]
    feature: NotRequired[int]
    threshold: NotRequired[float]
    gain: NotRequired[float]
    missing_left: NotRequired[bool]
    left: NotRequired["Tree"]
    right: NotRequired["Tree"]


def gini(labels: Floats) -> float:
    """The Gini impurity of a node whose rows have these labels."""
    # Count the labels that occur, since they need not be 0 and 1.
    _, counts = np.unique(labels, return_counts=True)
    p = counts / len(labels)
    return 1 - np.sum(p**2)


def gradients(y: Floats, score: Floats) -> tuple[Floats, Floats]:
    """The arrays (g, h) of the log loss, at these scores."""
    # A score is a log-odds, so it must become a probability first.
    p = 1 / (1 + np.exp(-score))
    g = p - y
    h = p * (1 - p)
    return g, h


def leaf_weight(G: float, H: float, lam: float) -> float:
    """The best weight for a leaf whose rows have the sums G and H."""
    # The parabola G w + ½ (H + λ) w² is lowest where its slope G + (H + λ) w is 0.
    return -G / (H + lam)


def split_gain(G_L: float, H_L: float, G_R: float, H_R: float, lam: float, gamma: float) -> float:
    """How much the objective falls when one leaf becomes these two."""
    left = G_L**2 / (H_L + lam)
    right = G_R**2 / (H_R + lam)
    # The parent is one leaf, so it has λ once.
    parent = (G_L + G_R) ** 2 / (H_L + H_R + lam)
    return (left + right - parent) / 2 - gamma


def best_split(x: Floats, g: Floats, h: Floats, lam: float) -> tuple[float, float] | None:
    """(threshold, gain) of the best split of one column, or None."""
    # Sort once, and keep each row's g and h with its x.
    order = np.argsort(x)
    x, g, h = x[order], g[order], h[order]
    G, H = g.sum(), h.sum()
    G_L, H_L = 0.0, 0.0
    best = None
    best_gain = 0.0
    for i in range(len(x) - 1):
        # Row i moves to the left side, whether or not a threshold fits after it.
        G_L += g[i]
        H_L += h[i]
        if x[i] == x[i + 1]:
            continue
        gain = split_gain(G_L, H_L, G - G_L, H - H_L, lam, 0)
        if gain > best_gain:
            best_gain = gain
            best = (x[i] + x[i + 1]) / 2, gain
    return best


def grow_tree(X: Floats, g: Floats, h: Floats, lam: float, max_depth: int) -> Tree:
    """A tree of nested dicts, grown by exact search."""
    leaf: Tree = {"value": leaf_weight(g.sum(), h.sum(), lam)}
    if max_depth == 0:
        return leaf

    # Every column offers its best split, and the largest gain wins.
    offers = []
    for feature in range(X.shape[1]):
        split = best_split(X[:, feature], g, h, lam)
        if split is not None and split[1] > 0:
            threshold, gain = split
            offers.append((gain, feature, threshold))
    if not offers:
        return leaf
    gain, feature, threshold = max(offers)

    # Each child is the same problem again, with fewer rows and one level less.
    left = X[:, feature] <= threshold
    right = ~left
    return {
        "feature": feature,
        "threshold": threshold,
        "gain": gain,
        "left": grow_tree(X[left], g[left], h[left], lam, max_depth - 1),
        "right": grow_tree(X[right], g[right], h[right], lam, max_depth - 1),
    }


def predict_tree(tree: Tree, X: Floats) -> Floats:
    """The value of the leaf that each row of X reaches."""
    values = np.zeros(len(X))
    for i, row in enumerate(X):
        node = tree
        while "value" not in node:
            x = row[node["feature"]]
            # Every comparison with NaN is False, so a missing value needs its own rule.
            goes_left = node.get("missing_left", False) if np.isnan(x) else x <= node["threshold"]
            node = node["left"] if goes_left else node["right"]
        values[i] = node["value"]
    return values


def boost(X: Floats, y: Floats, n_rounds: int, eta: float, lam: float, max_depth: int) -> list:
    """A list of n_rounds trees for the log loss. Their leaves are not multiplied by eta."""
    score = np.zeros(len(y))
    trees = []
    for _ in range(n_rounds):
        # The scores have moved since the last round, so g and h have too.
        g, h = gradients(y, score)
        tree = grow_tree(X, g, h, lam, max_depth)
        score = score + eta * predict_tree(tree, X)
        trees.append(tree)
    return trees


def histogram(x: Floats, g: Floats, h: Floats, edges: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The arrays (G, H) of the sums in each bin. The last bin is for the missing values."""
    # This finds the first edge that x does not exceed. NaN sorts after every edge, even inf.
    bins = np.searchsorted(edges, x)
    # `G[bins] += g` would keep only one row of each bin, while `bincount` adds them all.
    G = np.bincount(bins, weights=g, minlength=len(edges) + 1)
    H = np.bincount(bins, weights=h, minlength=len(edges) + 1)
    return G, H


def histogram_split(G: Floats, H: Floats, lam: float) -> tuple[int, bool, float] | None:
    """(v, missing_left, gain) of the best split of a histogram, or None."""
    best = None
    best_gain = 0.0
    for v in range(len(G) - 1):
        for missing_left in True, False:
            G_L = G[: v + 1].sum()
            H_L = H[: v + 1].sum()
            if missing_left:
                G_L += G[-1]
                H_L += H[-1]
            # The right side is all the rest, so it has the missing rows if the left has not.
            gain = split_gain(G_L, H_L, G.sum() - G_L, H.sum() - H_L, lam, 0)
            if gain > best_gain:
                best_gain = gain
                best = v, missing_left, gain
    return best


def histogram_tree(
    X: Floats, g: Floats, h: Floats, edges: list[Floats], lam: float, max_depth: int
) -> Tree:
    """A tree of nested dicts, grown from histograms, with default directions."""
    leaf: Tree = {"value": leaf_weight(g.sum(), h.sum(), lam)}
    if max_depth == 0:
        return leaf

    offers = []
    for feature in range(X.shape[1]):
        G, H = histogram(X[:, feature], g, h, edges[feature])
        split = histogram_split(G, H, lam)
        # A split that sends all rows one way gains 0, which rounding can turn into 1e-17.
        if split is not None and split[2] > 1e-12:
            v, missing_left, gain = split
            offers.append((gain, feature, edges[feature][v], missing_left))
    if not offers:
        return leaf
    gain, feature, threshold, missing_left = max(offers)

    # The missing rows must follow the direction that the gain was worked out for.
    x = X[:, feature]
    left = np.where(np.isnan(x), missing_left, x <= threshold)
    right = ~left
    return {
        "feature": feature,
        "threshold": threshold,
        "missing_left": missing_left,
        "gain": gain,
        "left": histogram_tree(X[left], g[left], h[left], edges, lam, max_depth - 1),
        "right": histogram_tree(X[right], g[right], h[right], edges, lam, max_depth - 1),
    }


def goss_weights(g: Floats, a: float, b: float, rng: np.random.Generator) -> Floats:
    """A weight for each row: 1 if it is kept, (1 - a) / b if it is drawn, and else 0."""
    n = len(g)
    n_kept = round(a * n)
    # A large negative gradient matters as much as a large positive one.
    largest_first = np.argsort(-np.abs(g))
    drawn = rng.choice(largest_first[n_kept:], size=round(b * n), replace=False)
    w = np.zeros(n)
    w[largest_first[:n_kept]] = 1
    # Of (1 - a) n rows, b n were drawn, so each stands for (1 - a) / b of them.
    w[drawn] = (1 - a) / b
    return w


def booster(
    X: Floats,
    y: Floats,
    edges: list[Floats],
    sample: Callable[[Floats], Floats],
    n_rounds: int,
    eta: float,
    lam: float,
    max_depth: int,
) -> list:
    """A list of n_rounds histogram trees for the log loss, each grown on a sample of the rows."""
    score = np.zeros(len(y))
    trees = []
    for _ in range(n_rounds):
        g, h = gradients(y, score)
        w = sample(g)
        # A drawn row stands for w rows, in H as well as in G.
        used = w > 0
        tree = histogram_tree(X[used], (w * g)[used], (w * h)[used], edges, lam, max_depth)
        # Every row's score moves, since a row that was left out may be needed next time.
        score = score + eta * predict_tree(tree, X)
        trees.append(tree)
    return trees
