"""Random thresholds: against the textbook, the plain search, their law, and scikit-learn."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import gbt
from gbt.data import ranked
from gbt.data.dataset import Given
from gbt.growth import random_thresholds
from gbt.kernels.runtime.threads import JobThreads
from gbt.textbook import cart, extra_trees
from tests.agreement import assert_same_splits, assert_same_tree, breadth_first, textbook_nodes
from tests.tables import assert_same_model, awkward, classes, frame, numbers

QUIET = {"random_state": 0, "verbose": False}
EXTRA = {"split_method": "random", "bootstrap": False, **QUIET}


def split_mix(key, item):
    bits = (key + (item + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def engines_draws(model, given, n_thresholds, rows_of_node=lambda k, rows: rows):
    """The first tree's numbers: keyed by a node's first row, its count of rows, and the feature."""
    tree_key = int(model._replay(given).tree(0).problem.key)

    def draw(k, rows):
        rows = rows_of_node(k, rows)
        key = split_mix(split_mix(split_mix(tree_key, int(rows.min())), len(rows)), k)
        return np.array([(split_mix(key, j) >> 11) / 2**53 for j in range(n_thresholds)])

    return draw


@pytest.mark.parametrize("n_thresholds", [1, 4])
@pytest.mark.parametrize("growth", ["depthwise", "leafwise"])
def test_a_boosted_tree_is_the_textbooks_with_gaps_and_weights(growth, n_thresholds):
    X, y, weights = awkward(n_thresholds, rows=150)
    rules = {"growth": growth, "max_depth": 4, "max_leaves": 9, "reg_lambda": 1.0}
    rules |= {"min_samples_leaf": 4, "min_child_weight": 0.0}
    model = gbt.BoostingRegressor(
        split_method=gbt.Random(n_thresholds), n_estimators=1, base_score=0, **rules, **QUIET
    ).fit(X, y, sample_weight=weights)

    # The textbook shows a proposal only the rows that have a value. The key needs them all.
    asking = []
    draw = engines_draws(model, Given(X, y, weights), n_thresholds, lambda k, rows: asking[-1])
    search = gbt.textbook.sparsity_aware.candidates

    def noting_rows(X, g, h, rows, *others):
        asking.append(rows)
        return search(X, g, h, rows, *others)

    g, h = -y * weights, weights
    with patch.object(gbt.textbook.sparsity_aware, "candidates", noting_rows):
        nodes = textbook_nodes(X, g, h, extra_trees.random_proposal(X, draw), **rules)
    assert len(nodes) > 9
    assert_same_tree(model.trees_[0], nodes, X, g, h, rate=0.1)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_a_single_tree_is_the_textbooks(n_classes):
    X, y = numbers(200, 4)
    kind, targets, impurity, factor = gbt.DecisionTreeRegressor, y, cart.variance, 0.5
    if n_classes:
        y = classes(y, n_classes)
        kind, targets, impurity, factor = gbt.DecisionTreeClassifier, cart.one_hot(y), cart.gini, 1
    model = kind(split_method="random", max_depth=4, **QUIET).fit(X, y)
    propose = extra_trees.random_proposal(X, engines_draws(model, Given(X, y), 1))
    root = extra_trees.grow(X, targets, propose, impurity, max_depth=4)
    assert_same_splits(model.trees_[0], breadth_first(root), X, np.ones(len(y)), factor)


def test_thresholds_are_uniform_over_each_nodes_own_range():
    x = np.random.default_rng(0).exponential(size=(60, 1)) ** 2
    forest = gbt.RandomForestRegressor(n_estimators=10, **EXTRA).fit(x, x[:, 0])
    shares = []
    for tree, leaves in zip(forest.trees_, forest.apply(x).T):
        paths = [tree.path_to(leaf) for leaf in leaves]
        for node in np.flatnonzero(tree.nodes["left"] >= 0):
            own = x[[node in path for path in paths]]
            threshold = tree.nodes["threshold"][node]
            shares.append((threshold - own.min()) / np.ptp(own))
            assert tree._neighbours[node].tolist() == [
                x[x <= threshold].max(),
                x[x > threshold].min(),
            ]
    assert len(shares) == 590 and min(shares) >= 0 and max(shares) < 1
    assert stats.kstest(shares, "uniform").pvalue > 0.01


def test_neighbouring_floats_huge_values_and_infinities_are_all_parted():
    x = np.array([-np.inf, -1.7e308, -5e-324, 0, 1, np.nextafter(1, 2), 1.7e308, np.inf, np.nan])
    y = np.arange(9.0)
    for table in x[:, None], sparse.csr_array(x[:, None]):
        forest = gbt.RandomForestRegressor(n_estimators=10, **EXTRA).fit(table, y)
        np.testing.assert_allclose(forest.predict(table), y)


MODELS = [
    (gbt.RandomForestRegressor(n_estimators=2, **EXTRA), 0),
    (gbt.RandomForestRegressor(n_estimators=2, split_method=gbt.Random(3), **QUIET), 0),
    (gbt.RandomForestClassifier(n_estimators=2, **EXTRA), 2),
    (gbt.RandomForestClassifier(n_estimators=2, **EXTRA), 9),
    (gbt.DecisionTreeClassifier(split_method="random", criterion="entropy", **QUIET), 3),
    (gbt.BoostingRegressor(split_method="random", n_estimators=3, gain_noise=0.5, **QUIET), 0),
    (gbt.BoostingClassifier(split_method="random", n_estimators=3, outputs="shared", **QUIET), 3),
    (
        gbt.BoostingRegressor(
            split_method="random", n_estimators=3, monotone_constraints={0: 1}, **QUIET
        ),
        0,
    ),
]


@pytest.mark.parametrize(("model", "n_classes"), MODELS)
def test_the_shortcut_the_plain_search_and_any_threads_give_the_same_bits(model, n_classes):
    X, y = numbers(600, 6, gaps=0.0)
    X[:, 1] = X[:, 1].round()
    X[::7, 2] = np.nan
    X = X.astype(np.float32)
    y = classes(y, n_classes) if n_classes else y
    quick = model._unfitted().set_params(n_jobs=1).fit(X, y)
    with patch.object(JobThreads, "__init__", with_three_tasks()):
        assert_same_model(quick, model._unfitted().set_params(n_jobs=3).fit(X.astype(float), y))
    plain = model._unfitted().fit(sparse.csr_array(X), y)
    assert_same_model(quick, plain)
    assert quick.rounds_["candidates"].tolist() == plain.rounds_["candidates"].tolist()
    np.testing.assert_allclose(quick.history_, plain.history_)


class Engine(gbt.Chooser):
    def choose(self, node):
        return node.best


def test_growth_by_branches_changes_only_the_numbers_of_the_nodes(monkeypatch):
    X, y = numbers(300, 4, gaps=0.1)
    new, _ = numbers(2000, 4, gaps=0.1)
    model = gbt.DecisionTreeRegressor(split_method="random", min_samples_leaf=2, random_state=0)
    by_levels = model._unfitted().fit(X, y)
    monkeypatch.setattr(random_thresholds, "BRANCH_ROWS", 40)
    tree = model.fit(X, y).trees_[0]
    assert (np.diff(tree.depths) < 0).any()
    assert sorted(tree.depths) == by_levels.trees_[0].depths.tolist()
    np.testing.assert_array_equal(model.predict(new), by_levels.predict(new))

    assert_same_model(model, model._unfitted().fit(sparse.csr_array(X), y))
    assert_same_model(model, model._unfitted().set_params(chooser=Engine()).fit(X, y))
    last = np.flatnonzero(tree.nodes["left"] >= 0)[-1]
    offered = model.explain_split(X, y, node=last).candidates["threshold"]
    assert tree.nodes["threshold"][last] in offered.tolist()


def with_three_tasks():
    """A small table would be given one thread, so every job is made to seem large."""
    begin = JobThreads.__init__
    return lambda self, n_jobs, work, *others: begin(self, n_jobs, 10**9)


def test_categories_keep_their_best_sets_beside_drawn_thresholds():
    X, y = frame()
    model = gbt.BoostingRegressor(split_method="random", n_estimators=5, **QUIET).fit(X, y)
    with patch.object(ranked, "from_sorted", lambda *_: None):
        assert_same_model(model, model._unfitted().fit(X, y))
    nodes = np.concatenate([tree.nodes for tree in model.trees_])
    assert (nodes["categories"] >= 0).any()
    assert np.isnan(nodes["threshold"][nodes["categories"] >= 0]).all()


def test_a_node_is_explained_with_the_thresholds_that_it_drew(tmp_path):
    X, y = numbers(200, 3)
    model = gbt.BoostingRegressor(split_method=gbt.Random(2), n_estimators=3, max_depth=3, **QUIET)
    model.fit(X, y).save(tmp_path / "model.json")
    model = gbt.load(tmp_path / "model.json")
    assert model.split_method == gbt.Random(2)
    for node in range(3):
        why = model.explain_split(X, y, tree=2, node=node)
        assert 3 <= len(why.candidates) <= 6
        for found in why.candidates.itertuples():
            assert found.n_left == (X[why.rows, found.feature] <= found.threshold).sum()
    regrets = model.regrets(X, y)
    assert (regrets["exact_gain"] >= regrets["gain"] - 1e-9).all() and regrets["regret"].sum() > 0
    assert len(model.explain_round(X, y).thresholds(0)) in (1, 2)


def test_a_forests_history_is_that_of_its_predictions():
    X, y = numbers(300, 4, gaps=0.1)
    for method in "random", "hist":
        forest = gbt.RandomForestRegressor(n_estimators=3, max_depth=4, **EXTRA)
        forest.set_params(split_method=method, outputs="separate").fit(X, np.c_[y, y * y])
        rmse = np.sqrt(np.mean((forest.predict(X) - np.c_[y, y * y]) ** 2))
        assert forest.history_["train_rmse"].iloc[-1] == pytest.approx(rmse)


def test_a_forest_is_as_good_as_scikit_learns():
    X, y = numbers(4000, 5)
    labels = classes(y, 3)
    errors = [
        (
            np.sqrt(np.mean((regressor.fit(X[:600], y[:600]).predict(X[600:]) - y[600:]) ** 2)),
            1 - classifier.fit(X[:600], labels[:600]).score(X[600:], labels[600:]),
        )
        for regressor, classifier in [
            (gbt.RandomForestRegressor(**EXTRA), gbt.RandomForestClassifier(**EXTRA)),
            (ExtraTreesRegressor(random_state=0), ExtraTreesClassifier(random_state=0)),
        ]
    ]
    np.testing.assert_allclose(*errors, rtol=0.04)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"split_method": gbt.Random(0)}, "n_thresholds"),
        ({"split_method": gbt.Random(1.5)}, "n_thresholds"),
        ({"split_method": "random", "growth": "oblivious"}, "oblivious.*random thresholds"),
        ({"split_method": "random", "max_conflict_rate": 0.1}, "conflict.*random thresholds"),
    ],
)
def test_what_has_no_meaning_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        gbt.BoostingRegressor(**params).fit(*numbers(20))
