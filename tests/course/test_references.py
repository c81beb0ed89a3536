"""The engine, dressed as a student, passes the grader. So the grader's numbers are the engine's."""

import numpy as np
import pytest

import gbt
from gbt.course import check, solutions
from tests.tables import classes, numbers

PLAIN = {"min_samples_leaf": 1, "min_child_weight": 0, "split_method": "exact", "n_jobs": 1}


class Edges(gbt.Proposer):
    def __init__(self, edges):
        self.edges = edges

    def propose(self, values, weights, feature):
        return self.edges[feature][:-1]


def as_dict(tree, node=0, eta=1.0, has_directions=False):
    record = tree.nodes[node]
    if record["left"] < 0:
        return {"value": record["value"] / eta}
    keys = ["feature", "threshold", "gain"] + ["missing_left"] * has_directions
    sides = {"left": record["left"], "right": record["left"] + 1}
    children = {side: as_dict(tree, at, eta, has_directions) for side, at in sides.items()}
    return {key: record[key] for key in keys} | children


def grow_tree(X, g, h, lam, max_depth, edges=None):
    method = {} if edges is None else {"split_method": Edges(edges)}
    if max_depth == 0:
        X = np.zeros_like(X)
    tree = gbt.grow_tree(X, g, h, reg_lambda=lam, max_depth=max(max_depth, 1), **PLAIN | method)
    return as_dict(tree, has_directions=edges is not None)


def best_split(x, g, h, lam):
    root = grow_tree(x[:, None], g, h, lam, 1)
    return (root["threshold"], root["gain"]) if "gain" in root else None


def leaf_weight(G, H, lam):
    return grow_tree(np.zeros((1, 1)), [G], [H], lam, 0)["value"]


def histogram_tree(X, g, h, edges, lam, max_depth):
    return grow_tree(X, g, h, lam, max_depth, edges)


def histogram_split(G, H, lam):
    bins = np.arange(len(G) - 1.0)
    x = np.append(bins, np.nan)[H > 0]
    if not len(x):
        return None
    root = grow_tree(x[:, None], G[H > 0], H[H > 0], lam, 1, [np.append(bins[:-1], np.inf)])
    if "gain" in root:
        return min(root["threshold"], bins[-1]), root["missing_left"], root["gain"]


@pytest.mark.parametrize(
    "solve",
    [leaf_weight, best_split, grow_tree, histogram_split, histogram_tree],
    ids=lambda own: own.__name__,
)
def test_the_engine_passes(solve):
    assert check(solve.__name__, solve).passed


def test_gini_is_the_engines():
    X, y = numbers(60, 3)
    labels = np.digitize(y, np.quantile(y, [0.2, 0.7]))
    root = gbt.DecisionTreeClassifier(max_depth=1).fit(X, labels).trees_[0].nodes[0]
    left = X[:, root["feature"]] <= root["threshold"]
    parts = [len(own) * solutions.gini(own) for own in (labels, labels[left], labels[~left])]
    assert root["gain"] == pytest.approx(parts[0] - parts[1] - parts[2])


def booster(X, y, **settings):
    rounds = {"n_estimators": 4, "learning_rate": 0.5, "max_depth": 2, "reg_lambda": 2.0}
    return gbt.BoostingClassifier(base_score=0.0, **rounds | PLAIN | settings).fit(X, y)


def assert_same_scores(trees, model, X):
    scores = 0.5 * sum(solutions.predict_tree(tree, X) for tree in trees)
    np.testing.assert_allclose(scores, model.raw_score(X), atol=1e-9)


def test_the_students_xgboost_is_the_engines():
    X, y = numbers(200, 3)
    y = classes(y).astype(float)
    assert_same_scores(solutions.boost(X, y, 4, 0.5, 2.0, 2), booster(X, y), X)


def test_the_students_whole_booster_is_the_engines_on_the_same_samples():
    X, y = numbers(400, 3, 0, 0.2)
    y = classes(y).astype(float)
    edges = [np.array([-1, -0.5, 0, 0.5, 1, np.inf])] * 3
    model = booster(X, y, split_method=Edges(edges), sampler=gbt.GOSS(0.25, 0.5))
    rounds = iter([model.explain_round(X, y, round=index) for index in range(4)])

    def sample(g):
        engines = next(rounds).weights
        own = solutions.goss_weights(g, 0.25, 0.5, np.random.default_rng(0))
        np.testing.assert_allclose(np.sort(own), np.sort(engines))
        np.testing.assert_allclose(np.sort(abs(g[own == 1])), np.sort(abs(g[engines == 1])))
        return engines

    assert_same_scores(solutions.booster(X, y, edges, sample, 4, 0.5, 2.0, 2), model, X)
