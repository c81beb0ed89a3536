"""A second right solution of each task, written as differently as may be.

These use lists and loops, take the last of tied splits, return splits that gain nothing where
that is allowed, round their answers, and spoil their arguments.
"""

import math
from collections import Counter

import numpy as np


def gini(labels):
    labels.sort()
    pairs = sum(count * count for count in Counter(labels.tolist()).values())
    return np.float32(1 - pairs / len(labels) ** 2)


def gradients(y, score):
    p = [(1 + math.tanh(F / 2)) / 2 for F in score]
    y -= p
    return [-y, [q - q * q for q in p]]


def leaf_weight(G, H, lam):
    return np.array(round(G / (-H - lam), 8))


def split_gain(a, b, c, d, penalty, cost):
    def fall(G, H):
        return -G * leaf_weight(G, H, penalty) / 2

    return fall(a, b) + fall(c, d) - fall(a + c, b + d) - cost


def best_split(x, g, h, lam):
    values = sorted(set(x))
    found = []
    for t in ((low + high) / 2 for low, high in zip(values, values[1:])):
        gain = split_gain(sum(g[x < t]), sum(h[x < t]), sum(g[x > t]), sum(h[x > t]), lam, 0)
        found.append((round(gain, 6), t))
    return np.array(max(found)[::-1]) if found else None


def grow_tree(X, g, h, lam, max_depth):
    node = {"value": leaf_weight(sum(g), sum(h), lam), "left": None, "right": None, "gain": 0}
    for j, x in enumerate(X.T if max_depth else ()):
        found = best_split(x, g, h, lam)
        if found is not None and found[1] > node["gain"]:
            node.update(feature=np.int64(j), threshold=found[0], gain=found[1])
    if "feature" in node:
        goes_left = X[:, node["feature"]] < node["threshold"]
        for side, rows in ("left", goes_left), ("right", ~goes_left):
            node[side] = grow_tree(X[rows], g[rows], h[rows], lam, max_depth - 1)
    return node


def predict_tree(tree, X):
    if tree.get("left") is None:
        return [tree["value"]] * len(X)
    x = X[:, tree["feature"]]
    left = ~(x > tree["threshold"]) if tree.get("missing_left") else x <= tree["threshold"]
    return np.where(left, predict_tree(tree["left"], X), predict_tree(tree["right"], X)).tolist()


def _rounds(X, y, n_rounds, eta, grow):
    trees = ()
    while len(trees) < n_rounds:
        score = eta * np.sum([np.zeros(len(y))] + [predict_tree(f, X) for f in trees], axis=0)
        trees += (grow(*map(np.array, gradients(y.copy(), score))),)
    return trees


def boost(X, y, n_rounds, eta, lam, max_depth):
    return _rounds(X, y, n_rounds, eta, lambda g, h: grow_tree(X, g, h, lam, max_depth))


def histogram(x, g, h, edges):
    sums = np.zeros((2, len(edges) + 1))
    for value, *own in zip(x, g, h):
        sums[:, -1 if math.isnan(value) else sum(value > edges)] += own
    return sums


def histogram_split(G, H, lam):
    found = []
    for v in range(len(G) - 1):
        for missing_left in 0, 1:
            right = list(range(v + 1, len(G) - missing_left))
            G_R, H_R = sum(G[right]), sum(H[right])
            gain = split_gain(sum(G) - G_R, sum(H) - H_R, G_R, H_R, lam, 0)
            found.append((round(gain, 6), v, np.bool_(missing_left)))
    gain, v, missing_left = max(found)
    return [float(v), missing_left, gain]


def histogram_tree(X, g, h, edges, lam, max_depth):
    splits = [histogram_split(*histogram(x, g, h, own), lam) for x, own in zip(X.T, edges)]
    j = np.argmax([gain for _, _, gain in splits])
    v, missing_left, gain = splits[j]
    if max_depth < 1 or gain <= 0:
        return {"value": leaf_weight(sum(g), sum(h), lam)}
    t = edges[j][int(v)]
    goes_left = X[:, j] <= t
    goes_left[np.isnan(X[:, j])] = missing_left
    node = {"feature": j, "threshold": t, "gain": gain, "missing_left": missing_left}
    for side, rows in ("left", goes_left), ("right", ~goes_left):
        node[side] = histogram_tree(X[rows], g[rows], h[rows], edges, lam, max_depth - 1)
    return node


def goss_weights(g, a, b, rng):
    rows = sorted(range(len(g)), key=lambda row: g[row] ** 2)
    w = [0] * len(g)
    for _ in range(int(a * len(g))):
        w[rows.pop()] = 1
    rng.shuffle(rows)
    for row in rows[: int(b * len(g))]:
        w[row] = len(rows) / int(b * len(g))
    return w


def booster(X, y, edges, sample, n_rounds, eta, lam, max_depth):
    def grow(g, h):
        w = sample(g)
        return histogram_tree(X, w * g, w * h, edges, lam, max_depth)

    return _rounds(X, y, n_rounds, eta, grow)
