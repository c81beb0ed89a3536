"""Pruning against scikit-learn, XGBoost and the textbook; and the tools of forests."""

import numpy as np
import pytest
import xgboost
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.model_selection import KFold, cross_val_score

import gbt
from gbt.textbook import cart, pruning
from gbt.textbook.tree import predict
from tests.tables import classes, frame, numbers

X, Y = numbers(300)
X = X.astype(np.float32).astype(float)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))
CASES = [
    ("Regressor", {}, Y),
    ("Regressor", {}, np.column_stack([Y, X[:, 3] + Y**2])),
    ("Classifier", {"criterion": "gini", "class_weight": {0: 1, 1: 3, 2: 2}}, classes(Y, 3)),
    ("Classifier", {"criterion": "entropy"}, Y > 0),
]


@pytest.mark.parametrize(("kind", "params", "y"), CASES)
def test_the_path_and_its_trees_are_scikit_learns(kind, params, y):
    ours = getattr(gbt, f"DecisionTree{kind}")(min_samples_leaf=8, **params)
    theirs = getattr(tree, f"DecisionTree{kind}")(min_samples_leaf=8, **params)
    path, expected = (m.cost_complexity_pruning_path(X, y, WEIGHTS) for m in (ours, theirs))
    is_real = np.diff(expected.ccp_alphas, prepend=-1) > 1e-15  # It splits some pure nodes.
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas[is_real], atol=1e-12)
    np.testing.assert_allclose(path["impurities"], expected.impurities[is_real], atol=1e-12)
    assert not hasattr(ours, "trees_") and len(path.ccp_alphas) > 8

    for alpha in path.ccp_alphas[1:]:  # At that very α, its own rounding decides.
        ours.set_params(ccp_alpha=alpha).fit(X, y, WEIGHTS)
        theirs.set_params(ccp_alpha=alpha * (1 + 1e-9)).fit(X, y, WEIGHTS)
        assert ours.trees_[0].n_leaves == theirs.get_n_leaves()
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)


def test_the_gain_ratio_is_pruned_by_entropy():
    y = classes(Y, 3)
    model = gbt.DecisionTreeClassifier(criterion="gain_ratio", max_depth=6)
    path = model.cost_complexity_pruning_path(X, y)
    for alpha, impurity in zip(path.ccp_alphas, path.impurities):
        if np.sum(np.isclose(path.ccp_alphas, alpha)) == 1:
            shares = model.set_params(ccp_alpha=alpha).fit(X, y).predict_proba(X)
            assert -np.log2(shares[np.arange(len(y)), y]).mean() == pytest.approx(impurity)


def test_the_subtrees_are_the_textbooks():
    root = cart.grow(X[:60], Y[:60])
    for alpha, subtree in pruning.sequence(root, pruning.resubstitution(Y[:60], cart.variance)):
        model = gbt.DecisionTreeRegressor(ccp_alpha=alpha).fit(X[:60], Y[:60])
        np.testing.assert_allclose(model.predict(X[:60]), predict(subtree, X[:60]))


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_auto_takes_the_alpha_that_cross_validation_does(kind):
    y = Y + np.random.default_rng(1).normal(size=len(Y))
    y = y if kind == "Regressor" else y > 0
    model = getattr(gbt, f"DecisionTree{kind}")(cv=KFold(3), min_samples_leaf=5)
    ends = np.unique(model.cost_complexity_pruning_path(X, y).ccp_alphas)
    scoring = "neg_mean_squared_error" if kind == "Regressor" else "accuracy"

    def score(alpha):
        model.set_params(ccp_alpha=alpha)
        return cross_val_score(model, X, y, cv=KFold(3), scoring=scoring).mean()

    best = max(map(score, np.sqrt(ends[1:] * ends[:-1])))
    chosen = model.set_params(ccp_alpha="auto").fit(X, y).ccp_alpha_
    assert model.explain_split(X, y).candidates["chosen"].any()
    assert score(chosen) == pytest.approx(best) and best > score(0.0)


@pytest.mark.parametrize("gamma", [1.5, 2, 6])
def test_prune_is_xgboosts_exact_way(gamma):
    y = np.sign(X[:, 0] * X[:, 1]) + 0.5 * Y
    shared = {"n_estimators": 6, "max_depth": 5, "learning_rate": 0.3, "base_score": 0.0}
    ours = gbt.BoostingRegressor(split_method="exact", min_split_gain=gamma, prune=True, **shared)
    theirs = xgboost.XGBRegressor(tree_method="exact", gamma=2 * gamma, n_jobs=1, **shared)
    np.testing.assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), atol=1e-5)
    assert min(np.nanmin(each.nodes["gain"], initial=0) for each in ours.trees_) < 0


def test_a_pruned_tree_explains_itself():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10 + [[0, 0]])
    y = 4.0 * (X[:, 0] ^ X[:, 1])
    model = gbt.BoostingRegressor(n_estimators=1, min_split_gain=5)
    assert model.fit(X, y).trees_[0].n_leaves == 1
    assert model.set_params(prune=True).fit(X, y).trees_[0].n_leaves == 4
    assert "stays for a split below" in str(model.explain_split(X, y))
    assert "pruned" in model.set_params(min_split_gain=500).fit(X, y).explain_split(X, y).stopped


def test_a_pruned_forest_keeps_each_nodes_draw():
    X, y = frame()
    forest = gbt.RandomForestRegressor(
        n_estimators=2, max_features=2, ccp_alpha=0.01, category_search="sets", random_state=0
    )
    nodes = forest.fit(X, y).trees_[1].to_frame().dropna(subset="feature")
    for node, feature in nodes["feature"].items():
        why = forest.explain_split(X, y, 1, node)
        assert feature in why.columns and why.regret == 0
    with pytest.raises(ValueError, match="ccp_alpha"):
        forest.set_params(ccp_alpha="auto").fit(X, y)


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_the_out_of_bag_history_is_that_of_smaller_forests(kind, tmp_path):
    y = Y if kind == "Regressor" else classes(Y, 3)
    forest = getattr(gbt, f"RandomForest{kind}")(n_estimators=12, oob_score=True, random_state=0)
    forest.fit(X, y, WEIGHTS).save(tmp_path / "forest.json")
    history = gbt.load(tmp_path / "forest.json").oob_history_
    for count in 1, 5, 12:
        forest.set_params(n_estimators=count).fit(X, y, WEIGHTS)
        if kind == "Regressor":
            squares = np.ma.masked_invalid((forest.oob_prediction_ - y) ** 2)
            expected = np.sqrt(np.ma.average(squares, weights=WEIGHTS))
        else:
            expected = 1 - forest.oob_score_
        assert history.loc[count].item() == pytest.approx(expected)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_history_")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_permutation_importance_is_its_expectation_over_shuffles(form):
    X, y = numbers(600, 4, gaps=0.05)
    X[X < -0.3] = 0
    forest = gbt.RandomForestRegressor(n_estimators=40, max_depth=5, random_state=0).fit(form(X), y)
    random = np.random.default_rng(0)
    rises = np.zeros((40, 4))
    for index, grown in enumerate(forest.trees_):
        is_out = forest.explain_round(form(X), y, index).weights == 0
        for column in range(4):
            shuffled = X[is_out]
            shuffled[:, column] = random.permutation(shuffled[:, column])
            errors = [
                np.mean((grown.predict(rows) - y[is_out]) ** 2) for rows in (shuffled, X[is_out])
            ]
            rises[index, column] = errors[0] - errors[1]
    np.testing.assert_allclose(forest.oob_importance(form(X), y), rises.mean(axis=0), 0.1, 0.02)


def test_permutation_importance_is_not_fooled_by_many_values():
    X, y = frame()
    X["noise"] = np.random.default_rng(5).normal(size=len(X))
    data = gbt.Dataset(X, y > 0)
    forest = gbt.RandomForestClassifier(n_estimators=50, random_state=0).fit(data)
    found = forest.oob_importance(data)
    assert abs(found["noise"]) < 0.01 < found["kind"] and forest.feature_importances_[-1] > 0.05
    with pytest.raises(ValueError, match="bootstrap"):
        forest.set_params(bootstrap=False).fit(data).oob_importance(data)


def test_proximities_are_shares_of_shared_leaves():
    forest = gbt.RandomForestClassifier(n_estimators=7).fit(X, Y > 0)
    leaves = forest.apply(X)
    np.testing.assert_allclose(forest.proximities(X), (leaves[:, None] == leaves).mean(axis=2))
    with pytest.raises(ValueError, match="10,000 rows"):
        forest.proximities(np.zeros((10_001, 5)))


@pytest.mark.parametrize("count", [2, 3])
def test_staged_decisions_are_scikit_learns(count):
    y = classes(Y, count)
    ours, theirs = (kind.AdaBoostClassifier(n_estimators=6).fit(X, y) for kind in (gbt, ensemble))
    staged = [list(model.staged_decision_function(X)) for model in (ours, theirs)]
    np.testing.assert_allclose(*staged, atol=1e-9)
