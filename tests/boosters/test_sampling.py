import numpy as np
import pytest
from scipy.special import expit

import gbt
from gbt.core.comm import LOCAL
from gbt.core.ranks import group_quantiles, kth_smallest
from tests.agreement import assert_same_tree, textbook_nodes
from tests.tables import METHODS, classes, numbers

X, Y = numbers(400)


def drawn(y=Y, index=0, kind=gbt.BoostingRegressor, **params):
    return kind(n_estimators=index + 1, max_depth=2, **params).fit(X, y).explain_round(X, y, index)


def test_goss_keeps_the_largest_gradients_and_weights_up_the_rest():
    seen = drawn(sampler=gbt.GOSS(0.2, 0.1), index=2)
    top = np.argsort(-np.abs(seen.g))[:80]
    assert set(np.flatnonzero(seen.weights == 1)) == set(top)
    assert (seen.weights == (1 - 0.2) / 0.1).sum() == 40 and len(seen.rows) == 120


def test_lightgbms_departures_from_goss():
    options = {"y": classes(Y), "kind": gbt.BoostingClassifier, "learning_rate": 0.5}
    options["sampler"] = gbt.GOSS(rank_by="gh", warm_up=True)
    assert len(drawn(index=1, **options).rows) == 400
    assert len(drawn(index=2, **options).rows) == 120
    seen = drawn(index=12, **options)
    size = np.abs(seen.g * seen.h)
    assert size[seen.weights == 1].min() >= size[seen.weights != 1].max() * (1 - 1e-7)


@pytest.mark.parametrize("sampler", [gbt.GOSS(), gbt.MVS(0.3)])
def test_sampled_sums_are_unbiased(sampler):
    y = np.exp(Y / 2)
    model = gbt.BoostingRegressor(
        sampler=sampler, n_estimators=600, max_depth=1, learning_rate=1e-12, base_score=0.0,
        random_state=0,
    )  # fmt: skip
    roots = np.array([own.nodes[["G", "H", "n"]][0].tolist() for own in model.fit(X, y).trees_])
    error = np.abs(roots.mean(axis=0) - [-y.sum(), 400, 120])
    assert (error <= 4 * roots.std(axis=0) / 600**0.5 + 1e-6).all()
    assert roots[:, 0].std() > 0


def test_mvs_has_less_variance_than_goss_at_the_same_rate():
    def spread(sampler):
        model = gbt.BoostingRegressor(
            sampler=sampler, learning_rate=1e-12, n_estimators=400, random_state=0
        )
        return np.std([own.nodes["G"][0] for own in model.fit(X, Y).trees_])

    assert spread(gbt.MVS(0.3, regularization=0)) < spread(gbt.GOSS(0.2, 0.1))


@pytest.mark.parametrize("method", ["exact", "hist"])
@pytest.mark.parametrize("how", [{"subsample": 0.5}, {"sampler": "goss"}, {"sampler": "mvs"}])
def test_a_sampled_tree_is_the_textbooks_on_the_drawn_rows(how, method):
    X, y = numbers(120)
    model = gbt.BoostingRegressor(
        split_method=method, n_estimators=2, max_depth=2, reg_lambda=1, random_state=0, **how
    )
    seen = model.fit(X, y).explain_round(X, y, 1)
    np.testing.assert_allclose(seen.g, next(model.staged_predict(X)) - y)
    propose = None if method == "exact" else lambda f, _: seen.thresholds(f)
    g, h = seen.g * seen.weights, seen.weights
    nodes = textbook_nodes(X, g, h, propose, max_depth=2, reg_lambda=1)
    assert_same_tree(model.trees_[1], nodes, X, g, h, 0.1)


@pytest.mark.parametrize("method", METHODS)
def test_rows_that_were_not_drawn_are_still_scored(method):
    X, y = numbers(20_000, gaps=0.1)
    model = gbt.BoostingClassifier(split_method=method, subsample=0.3, n_estimators=4)
    y = classes(y)
    p = expit(model.fit(X, y).raw_score(X))
    assert model.history_.iloc[-1, 0] == pytest.approx(-np.log(np.where(y, p, 1 - p)).mean())
    assert model.trees_[0].nodes["n"][0] == 6000


def test_column_draws_nest():
    X, y = numbers(300, 16)
    halves = dict.fromkeys(["colsample_bytree", "colsample_bylevel", "colsample_bynode"], 0.5)
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=3, random_state=0, **halves).fit(X, y)
    by_tree = [set(model.explain_round(X, y, k).columns()) for k in range(2)]
    assert [len(own) for own in by_tree] == [8, 8] and by_tree[0] != by_tree[1]
    for _, level in model.trees_[1].to_frame().dropna(subset="feature").groupby("depth"):
        by_node = [set(model.explain_split(X, y, 1, node).columns) for node in level.index]
        assert all(len(own) == 2 and f in own for own, f in zip(by_node, level["feature"]))
        assert len(set.union(*by_node)) <= 4 and set.union(*by_node) <= by_tree[1]


def test_selection_equals_sorting():
    random = np.random.default_rng(0)
    for keys in random.integers(-(2**60), 2**62, 90_000), random.integers(-1, 3, 90_000):
        ordered = np.sort(keys[keys >= 0])
        for k in 1, 12_345, len(ordered):
            assert kth_smallest(keys, k, 62, LOCAL) == ordered[k - 1]
    values, groups = random.normal(size=500), random.integers(7, size=500)
    weights = random.integers(1, 4, 500)
    expected = [np.median(np.repeat(values, weights * (groups == k))) for k in range(7)]
    np.testing.assert_allclose(
        group_quantiles(values, weights * 1.0, groups, 7, 0.5, LOCAL), expected
    )


def test_dart_follows_the_papers_rule():
    model = gbt.BoostingRegressor(
        dropout=gbt.DART(0.4), learning_rate=1, n_estimators=8, random_state=0
    )
    leaves, parts = model.fit(X, Y).apply(X).T, []
    for index, tree in enumerate(model.trees_):
        seen = model.explain_round(X, Y, index)
        kept = sum(own for r, own in enumerate(parts) if r not in seen.dropped)
        np.testing.assert_allclose(seen.g, model.base_score_ + kept - Y, atol=1e-12)
        k, nodes = len(seen.dropped), tree.nodes
        parts = [own * (k / (k + 1) if r in seen.dropped else 1) for r, own in enumerate(parts)]
        parts.append((-nodes["G"] / (nodes["H"] + 1) / (k + 1))[leaves[index]])
    assert k > 0
    np.testing.assert_allclose(model.predict(X), model.base_score_ + sum(parts))
