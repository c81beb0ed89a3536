"""Every split method and growth order against the textbook, a peer and hand-worked figures."""

import numpy as np
import pytest
from scipy.special import expit

import gbt
from gbt.growth import histogram
from gbt.textbook import approximate, quantiles, sparsity_aware
from gbt.textbook.objective import Objective
from tests.agreement import ROUNDING, assert_same_tree, textbook_nodes
from tests.tables import METHODS, assert_same_model, awkward, classes, frame, numbers

RULES = [
    {"reg_lambda": 1.0},
    {"reg_lambda": 0.0, "min_samples_leaf": 4},
    {"reg_lambda": 2.0, "reg_alpha": 0.3, "min_split_gain": 0.1},
    {"reg_lambda": 0.5, "min_child_weight": 1.5, "max_leaves": 6},
]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("growth", ["depthwise", "leafwise"])
@pytest.mark.parametrize("method", ["exact", "global", "local", "hist"])
def test_each_tree_equals_the_textbooks(method, growth, seed):
    X, y, w = awkward(seed)
    y = classes(y)
    rules = {"growth": growth, "max_depth": 4, "max_leaves": 12, "min_child_weight": 0.0}
    rules |= RULES[seed % 4]
    part = {"exact": "exact", "hist": gbt.Hist(6)}.get(method) or gbt.Approx(1 / 6, method)
    model = gbt.BoostingClassifier(split_method=part, n_estimators=3, learning_rate=0.5, **rules)
    model.fit(X, y, w)
    score = np.full(len(y), np.log((w * y).sum() / (w * (1 - y)).sum()))
    for tree, leaves in zip(model.trees_, model.apply(X).T):
        g, h = w * (expit(score) - y), w * expit(score) * expit(-score)
        proposals = {
            "exact": None,
            "global": approximate.global_proposal(X, h, 1 / 6, quantiles.by_filling),
            "local": approximate.local_proposal(X, h, 1 / 6, quantiles.by_filling),
            "hist": approximate.global_proposal(X, w, 1 / 6, quantiles.by_filling),
        }
        assert_same_tree(tree, textbook_nodes(X, g, h, proposals[method], **rules), X, g, h, 0.5)
        score += tree.nodes["value"][leaves]
    np.testing.assert_allclose(model.raw_score(X), score)


def oblivious_leaves(X, g, h, reg_lambda, min_samples_leaf, max_depth):
    """The rows of each leaf, when a level takes the split of the largest summed gain."""
    gain = Objective(reg_lambda).gain
    level = [np.flatnonzero(h > 0)]
    splits = list(sparsity_aware.candidates(X, g, h, level[0], gain))

    def apply(split):
        total, next_level = 0.0, []
        for rows in level:
            left, right = split.sides(X, rows)
            if min(len(left), len(right)) < min_samples_leaf:
                next_level.append(rows)
            else:
                total += gain(g[left].sum(), h[left].sum(), g[right].sum(), h[right].sum())
                next_level += [left, right]
        return total, next_level

    for _ in range(max_depth):
        totals, next_levels = zip(*map(apply, splits))
        if max(totals) <= ROUNDING:
            break
        level = next_levels[np.argmax(np.array(totals) > max(totals) - ROUNDING)]
    return level


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", ["exact", "hist"])
def test_oblivious_trees_equal_the_textbooks(method, seed):
    X, y, w = awkward(seed)
    rules = {"reg_lambda": 0.0, "min_samples_leaf": 1 + seed % 3, "max_depth": 3}
    model = gbt.BoostingRegressor(growth="oblivious", split_method=method, n_estimators=1, **rules)
    leaves = model.fit(X, y, w).apply(X)[:, 0]
    expected = oblivious_leaves(X, w * (model.base_score_ - y), w, **rules)
    found = [np.flatnonzero((leaves == leaf) & (w > 0)) for leaf in np.unique(leaves)]
    assert {tuple(rows) for rows in found} == {tuple(rows) for rows in expected}
    splits = model.trees_[0].to_frame().dropna(subset="feature")
    assert len(splits.groupby(["feature", "threshold"])) <= 3


def test_five_people_by_hand():
    X, y = gbt.datasets.five_people()
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, learning_rate=1).fit(X, y)
    nodes = model.trees_[0].to_frame()
    assert nodes["threshold"][0] == 24
    assert nodes["gain"][0] == pytest.approx((81 / 3 + 81 / 4) / 2)
    assert nodes["value"].tolist() == pytest.approx([0, 3, -2.25])


@pytest.mark.parametrize("decimals", [1, 9])
def test_columns_ruled_out_by_the_bound_would_have_lost(decimals):
    """A replay judges every candidate, while a fit passes over most columns."""
    X, y = numbers(3000, 12)
    X = X.round(decimals)
    model = gbt.BoostingRegressor(split_method="exact", n_estimators=1, max_depth=3).fit(X, y)
    found = [model.explain_split(X, y, 0, node).candidates for node in range(7)]
    assert [own["gain"].max() for own in found] == model.trees_[0].nodes["gain"][:7].tolist()
    assert sum(map(len, found)) == model.rounds_["candidates"][0]


def test_exact_equals_xgboosts_exact():
    xgboost = pytest.importorskip("xgboost")
    X, y = numbers(500)
    X, shared = X.astype("f4"), {"n_estimators": 20, "max_depth": 4, "learning_rate": 0.3}
    shared |= {"reg_lambda": 1.5, "reg_alpha": 0.2, "min_child_weight": 3, "base_score": 0.25}
    ours = gbt.BoostingRegressor(split_method="exact", min_split_gain=0, **shared).fit(X, y)
    theirs = xgboost.XGBRegressor(tree_method="exact", **shared).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize("growth", ["depthwise", "leafwise"])
def test_histogram_equals_exact_when_the_bins_suffice(growth):
    X, y = numbers(3000, gaps=0.1)
    X, y = X.round(1), classes(y, 3)
    exact, hist = (
        gbt.BoostingClassifier(split_method=own, growth=growth, n_estimators=8).fit(X, y)
        for own in ("exact", "hist")
    )
    np.testing.assert_array_equal(exact.raw_score(X), hist.raw_score(X))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "extra",
    [{}, {"growth": "leafwise", "sampler": "goss"}, {"subsample": 0.7, "colsample_bynode": 0.6}],
)
def test_threads_do_not_change_a_bit(method, extra):
    X, y = frame(20_000)
    model = gbt.BoostingClassifier(split_method=method, n_estimators=3, random_state=1, **extra)
    fits = [model._unfitted().set_params(n_jobs=n).fit(X, classes(y, 3)) for n in (1, 2, 4)]
    for other in fits[1:]:
        assert_same_model(fits[0], other)
        assert other.history_.equals(fits[0].history_)


@pytest.mark.parametrize("method", METHODS)
def test_missing_against_present(method):
    X, _ = numbers(gaps=0.3)
    model = gbt.BoostingRegressor(split_method=method, n_estimators=1).fit(X, np.isnan(X[:, 3]))
    assert model.trees_[0].describe(0) == "x3 is present"
    assert model.trees_[0].n_leaves == 2


def test_global_candidates_are_quantiles_of_h():
    X, y = numbers(4000)
    y = classes(y)
    model = gbt.BoostingClassifier(split_method=gbt.Approx(0.1), n_estimators=30).fit(X, y)
    seen = model.explain_round(X, y, 29)
    shares = [seen.h[X[:, 1] <= t].sum() / seen.h.sum() for t in seen.thresholds(1)]
    np.testing.assert_allclose(shares, np.arange(1, 10) / 10, atol=0.002)
    assert not np.allclose(seen.thresholds(1), model.explain_round(X, y, 0).thresholds(1))


def test_a_rare_flag_gets_its_bin_though_edges_come_from_a_sample():
    X, y = np.ones((600_000, 1), "f4"), np.zeros(600_000)
    X[[5, 70_000, 400_001]], y[[5, 70_000, 400_001]] = 2, 100
    assert gbt.BoostingRegressor(n_estimators=1).fit(X, y).trees_[0].nodes["threshold"][0] == 1.5


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_column_of_few_values_is_tallied_whole(weighted):
    random, n, seen = np.random.default_rng(0), 450_000, {}
    X = random.poisson([0.3, 4, 2], (n, 3)) - 1.0
    X[:200_000, 1], X[-1, 2] = np.nan, 99
    weights = random.integers(4, size=n).astype(float) if weighted else np.ones(n)
    weights[-1] = 1

    class Noting(gbt.Proposer):
        def propose(self, values, weights, feature):
            seen[len(values), values[-1]] = values.copy(), weights.copy()
            return values[:1]

    model = gbt.BoostingRegressor(split_method=Noting(), n_estimators=1)
    model.fit(X, X[:, 0], sample_weight=weights if weighted else None)
    for column in X.T:
        kept = (weights > 0) & ~np.isnan(column)
        values, codes = np.unique(column[kept], return_inverse=True)
        found, shares = seen[len(values), values[-1]]
        np.testing.assert_array_equal(found, values)
        np.testing.assert_allclose(shares, np.bincount(codes, weights[kept]) / weights[kept].sum())


@pytest.mark.parametrize("growth", ["depthwise", "leafwise"])
def test_a_small_histogram_pool_changes_nothing(monkeypatch, growth):
    X, y = numbers(3000)
    model = gbt.BoostingRegressor(growth=growth, max_depth=12, max_leaves=600, n_estimators=2)
    roomy = model._unfitted().fit(X, y)
    monkeypatch.setattr(histogram, "POOL_BYTES", 1)
    assert_same_model(roomy, model.fit(X, y))


def test_more_bins_than_a_byte_holds():
    X, y = numbers(900, gaps=0.05)
    fine, exact = (
        gbt.BoostingRegressor(split_method=own, n_estimators=5).fit(X, y)
        for own in (gbt.Hist(1000), "exact")
    )
    np.testing.assert_array_equal(fine.predict(X), exact.predict(X))
