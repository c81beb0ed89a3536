"""`regrets(against="all")`, against a search in NumPy of every row, column and threshold."""

import numpy as np
import pandas as pd
import pytest

import gbt
from gbt.explain import regrets as following
from tests.combinations import fitted_draws
from tests.tables import classes, numbers

X, Y = numbers(90, 4)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(Y)).astype(float)
NAMES = "tree node rows gain exact_gain regret".split()


def naive_regrets(model, score_of, weights, depth):
    """`score_of(tree, rows)` is what a node of these rows scores: a split gains the difference."""
    expected = []
    for index, tree in enumerate(model.trees_):

        def gain(rows, goes_left, index=index):
            parts = rows & goes_left, rows & ~goes_left, rows
            left, right, both = (score_of(index, part) for part in parts)
            return left + right - both

        paths = [tree.path_to(leaf) for leaf in tree.apply(X)]
        for node in np.flatnonzero(tree.depths < depth):
            rows = np.array([node in path for path in paths]) & (weights > 0)
            sides = [x <= value for x in X.T for value in np.unique(x[rows])[:-1]]
            best = max([0.0, *(gain(rows, side) for side in sides)])
            split = tree.nodes[node]
            is_split = split["left"] >= 0
            made = gain(rows, X[:, split["feature"]] <= split["threshold"]) if is_split else 0.0
            if is_split or best > 1e-9:
                expected.append([index, node, rows.sum(), made, best, best - made])
    return expected


@pytest.mark.parametrize(
    "sampling",
    [
        {"sampler": "goss"},
        {"subsample": 0.2, "split_method": "exact"},
        {"colsample_bytree": 0.5},
        {"sampler": "mvs", "colsample_bynode": 0.5, "growth": "leafwise"},
        {"leaf": gbt.HonestLeaves()},
    ],
    ids=lambda sampling: ", ".join(sampling),
)
def test_a_booster_is_judged_on_every_row_and_column(sampling):
    model = gbt.BoostingRegressor(n_estimators=3, max_depth=3, random_state=0, **sampling)
    model.set_params(reg_lambda=1.0, min_child_weight=0).fit(X, Y, sample_weight=WEIGHTS)
    scores = [np.full(len(Y), np.average(Y, weights=WEIGHTS)), *model.staged_predict(X)]

    def score_of(tree, rows):
        return (WEIGHTS * (scores[tree] - Y))[rows].sum() ** 2 / (WEIGHTS[rows].sum() + 1) / 2

    found = model.regrets(X, Y, WEIGHTS, against="all")
    expected = naive_regrets(model, score_of, WEIGHTS, 3)
    np.testing.assert_allclose(found[NAMES].astype(float), expected, atol=1e-7)
    assert found["regret"].sum() > 0.01 * found["exact_gain"].sum()


def test_a_forest_is_judged_without_its_bootstrap_by_its_own_criterion():
    y = classes(Y, 3)
    model = gbt.RandomForestClassifier(n_estimators=2, max_depth=3, random_state=0).fit(X, y)

    def score_of(tree, rows):
        """Minus the rows times their Gini impurity."""
        return (np.bincount(y[rows]) ** 2).sum() / rows.sum() - rows.sum()

    expected = naive_regrets(model, score_of, np.ones(len(y)), 3)
    found = model.regrets(X, y, against="all")
    np.testing.assert_allclose(found[NAMES].astype(float), expected, atol=1e-7)


def test_adaboosts_resample_is_judged_by_the_weights_that_it_was_drawn_with():
    model = gbt.AdaBoostRegressor(n_estimators=3, max_depth=2, random_state=0).fit(X, Y)
    weights = len(Y) * np.asarray(model.row_weights(X, Y))

    def score_of(tree, rows):
        return (weights[tree] * Y)[rows].sum() ** 2 / weights[tree][rows].sum() / 2

    expected = naive_regrets(model, score_of, np.ones(len(Y)), 2)
    found = model.regrets(X, Y, against="all")
    np.testing.assert_allclose(found[NAMES].astype(float), expected, atol=1e-7)


def test_without_sampling_it_changes_nothing():
    model = gbt.BoostingRegressor(n_estimators=2, split_method=gbt.Hist(4)).fit(X, Y, WEIGHTS)
    found = model.regrets(X, Y, WEIGHTS, against="all")
    pd.testing.assert_frame_equal(found, model.regrets(X, Y, WEIGHTS), check_exact=True)
    with pytest.raises(ValueError, match="against must be one of 'drawn', 'all'"):
        model.regrets(X, Y, WEIGHTS, against="every")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_following_all_the_rows_equals_searching_the_nodes_one_by_one():
    n_sampled = 0
    for _, model, given in fitted_draws(range(1000, 1030), most_rows=400):
        if not model.trees_:
            continue
        quick = model.regrets(**given, against="all")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(following, "exact_splits_by_following", following.exact_splits_one_by_one)
            pd.testing.assert_frame_equal(model.regrets(**given, against="all"), quick)
        assert np.isfinite(quick["regret"]).all()
        n_sampled += quick.attrs["is_sampled"]
    assert n_sampled > 8
