"""Leaf rules, criteria over statistics, and a loop of one's own."""

import json

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import gbt
from tests.tables import METHODS, assert_same_model, classes, frame, numbers

X, Y = numbers(600, gaps=0.1)
WEIGHTS = np.arange(600) % 4 * 0.7


def regressor(**params):
    return gbt.BoostingRegressor(**{"n_estimators": 4, "max_depth": 3, "random_state": 0} | params)


def test_honest_leaves_equal_an_oracles_on_the_held_back_rows():
    model = regressor(leaf=gbt.HonestLeaves(0.4), max_depth=5).fit(X, Y, WEIGHTS)
    for index, tree in enumerate(model.trees_):
        seen, leaf = model.explain_round(X, Y, index, WEIGHTS), tree.apply(X)
        held = seen.held_back
        assert len(held) == 180 and sorted([*held, *seen.rows]) == np.flatnonzero(WEIGHTS).tolist()
        assert tree.nodes["n"][0] == 270
        for node in set(leaf[held]):
            rows = held[leaf[held] == node]
            expected = -0.1 * (WEIGHTS * seen.g)[rows].sum() / (WEIGHTS[rows].sum() + 1)
            assert tree.nodes["value"][node] == pytest.approx(expected)


def test_honest_leaves_take_the_losss_own_step_and_fall_back_on_an_ancestor():
    model = regressor(leaf=gbt.HonestLeaves(), objective="absolute", learning_rate=1.0).fit(X, Y)
    held, leaf = model.explain_round(X, Y).held_back, model.trees_[0].apply(X)
    first = next(model.staged_predict(X))
    for row in held[:20]:
        assert first[row] == pytest.approx(np.median(Y[held[leaf[held] == leaf[row]]]))
    model = gbt.DecisionTreeRegressor(leaf=gbt.HonestLeaves(), random_state=0).fit(X, Y)
    held, tree = model.explain_round(X, Y).held_back, model.trees_[0]
    paths = [tree.path_to(node) for node in tree.apply(X[held])]
    for node in np.flatnonzero(tree.nodes["left"] < 0)[::9]:
        reached = (Y[held][[above in path for path in paths]] for above in tree.path_to(node)[::-1])
        assert tree.nodes["value"][node] == pytest.approx(next(filter(len, reached)).mean())


def test_linear_leaves_equal_least_squares_with_the_missing_at_the_mean():
    rule = gbt.LinearLeaves(ridge=0)
    model = gbt.DecisionTreeRegressor(leaf=rule, max_depth=3, min_samples_leaf=25).fit(
        X, Y, WEIGHTS
    )
    tree = model.trees_[0]
    for node in set(leaf := tree.apply(X)):
        rows, root = leaf == node, np.sqrt(WEIGHTS[leaf == node])
        x = np.ma.masked_invalid(
            X[rows][:, list(set(tree.nodes["feature"][tree.path_to(node)[:-1]]))]
        )
        x = np.c_[(x - np.ma.average(x, 0, WEIGHTS[rows])).filled(0), np.ones(rows.sum())]
        fit = np.linalg.lstsq(x * root[:, None], Y[rows] * root)[0]
        np.testing.assert_allclose(model.predict(X[rows]), x @ fit, atol=1e-6)


@pytest.mark.parametrize("most", [3, 8])
def test_linear_leaves_of_many_terms_equal_a_ridge_regression(most):
    table = np.random.default_rng(0).normal(size=(6000, 9)) * np.arange(1, 10)
    y = np.sin(table / np.arange(1, 10)).sum(axis=1)
    rule = gbt.LinearLeaves(ridge=3, max_terms=most)
    model = gbt.DecisionTreeRegressor(leaf=rule, max_depth=7, min_samples_leaf=20).fit(table, y)
    tree = model.trees_[0]
    leaves = tree.apply(table)
    terms = {}
    for leaf in set(leaves):
        last_first = tree.nodes["feature"][tree.path_to(leaf)[-2::-1]]
        terms[leaf] = list(dict.fromkeys(last_first))[:most]
    assert max(map(len, terms.values())) >= min(most, 5)

    uses = np.array([np.isin(np.arange(9), terms[leaf]) for leaf in leaves])
    variances = np.ma.array(table, mask=~uses).var(axis=0).filled(0)
    for leaf, columns in terms.items():
        x = table[leaves == leaf][:, columns]
        x -= x.mean(axis=0)
        gram = x.T @ x + 3 * np.diag(variances[columns])
        slopes = np.linalg.solve(gram, x.T @ y[leaves == leaf])
        assert tree.linear.features[leaf, : len(columns)].tolist() == columns
        np.testing.assert_allclose(tree.linear.slopes[leaf, : len(columns)], slopes, atol=1e-7)


def test_linear_leaves_in_any_units_and_form(tmp_path):
    table = np.nan_to_num(X) * (np.abs(X) > 0.5)
    model = regressor(leaf=gbt.LinearLeaves(), split_method="exact")
    expected = model.fit(table, Y).predict(table)
    assert np.isfinite(model.predict([[np.inf, -np.inf, np.nan, 0, 0]])).all()
    np.testing.assert_array_equal(model.start(table, Y).step(4).scores, expected)
    for other in sparse.csr_array(table), table * 1e9 + 1e10:
        np.testing.assert_allclose(model.fit(other, Y).predict(other), expected, atol=1e-8)
    model.save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    document["rounds"][0]["trees"][0]["linear"]["features"][-1][0] = 5
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="linear leaf needs columns"):
        gbt.load(tmp_path / "model.json")
    with pytest.raises(ValueError, match="monotone"):
        model.set_params(monotone_constraints={0: 1}).fit(table, Y)


def test_a_users_leaf_rule():
    class Largest(gbt.LeafRule):
        def values(self, tree, leaf, g, h, y, score):
            found = np.full(len(tree.nodes), -np.inf)
            np.maximum.at(found, leaf, y - score)
            return found

    model = regressor(leaf=Largest(), n_estimators=1, learning_rate=1.0).fit(X, Y)
    leaf = model.apply(X)[:, 0]
    np.testing.assert_allclose(model.predict(X), [Y[leaf == node].max() for node in leaf])


def newton(left, right):
    both = left + right
    return (left[0] ** 2 / left[1] + right[0] ** 2 / right[1] - both[0] ** 2 / both[1]) / 2


def by_sums(left, right):
    g, h = left[0] + right[0], left[1] + right[1]
    return (left[0] ** 2 / left[1] + right[0] ** 2 / right[1] - g * g / h) / 2


@pytest.mark.parametrize("gain", [newton, by_sums])
@pytest.mark.parametrize("method", METHODS)
def test_a_criterion_on_g_and_h_grows_the_built_in_trees(method, gain):
    table, y = frame()
    model = regressor(split_method=method, reg_lambda=0, min_samples_leaf=9, category_search="sets")
    expected = model.fit(table, y, WEIGHTS).predict(table)
    model.set_params(criterion=gbt.Criterion(gain))
    np.testing.assert_array_equal(model.fit(table, y, WEIGHTS).predict(table), expected)


def arms(y, treated):
    return np.column_stack([treated, treated * y, ~treated, ~treated * y])


def uplift(left, right):
    if min(left[0], left[2], right[0], right[2]) < 20:
        return -np.inf
    return (left[1] / left[0] - left[3] / left[2] - right[1] / right[0] + right[3] / right[2]) ** 2


@pytest.mark.parametrize("kind", [gbt.DecisionTreeRegressor, gbt.DecisionTreeClassifier])
def test_an_uplift_criterion_by_brute_force(kind):
    table, treated = np.nan_to_num(X), np.arange(600) % 2 == 0
    y = classes(Y + 3 * treated * (table[:, 4] > 0))
    model = kind(criterion=gbt.Criterion(uplift, arms), max_depth=1)
    model.fit(table, y, side={"treated": treated})
    stats = arms(y, treated)
    gains = {
        (f, t): uplift(stats[table[:, f] <= t].sum(0), stats[table[:, f] > t].sum(0))
        for f in range(5)
        for t in table[:, f]
    }
    root = model.trees_[0].nodes[0]
    assert (root["feature"], root["gain"]) == (
        max(gains, key=gains.get)[0],
        pytest.approx(max(gains.values())),
    )
    assert (
        "statistics, left" in model.explain_split(table, y, side={"treated": treated})._repr_html_()
    )


def test_a_faulty_criterion_is_named():
    for criterion, message in {
        gbt.Criterion(by_sums, lambda g: g[1:]): "shape",
        gbt.Criterion(by_sums, lambda g: g * np.nan): "not finite",
        gbt.Criterion(lambda left, right: left[7]): "raised an error",
        gbt.Criterion(uplift, arms): "asks for 'treated'",
    }.items():
        with pytest.raises(ValueError, match=message):
            regressor(criterion=criterion).fit(X, Y)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"split_method": "exact", "growth": "leafwise"},
        {"split_method": gbt.Approx(0.1), "subsample": 0.6, "colsample_bynode": 0.5},
        {"sampler": "goss", "split_method": "local"},
        {"leaf": gbt.HonestLeaves()},
    ],
)
def test_a_loop_of_ones_own_gives_the_trees_of_fit(params, tmp_path):
    table, y = frame()
    model, data = regressor(**params).fit(table, y, WEIGHTS), gbt.Dataset(table, y, WEIGHTS)
    score, trees = np.full(600, model.base_score_), []
    for k in range(4):
        trees.append(gbt.grow_tree(data, score - y, max_depth=3, round=k, random_state=0, **params))
        score += 0.1 * trees[-1].predict(data)
    np.testing.assert_array_equal(score, model.predict(table))
    for ours, theirs in zip(trees, model.trees_):
        np.testing.assert_array_equal(ours.nodes["gain"], theirs.nodes["gain"])
        np.testing.assert_array_equal(ours.apply(data), theirs.apply(table))
    gbt.from_trees(trees, data, 0.1, model.base_score_).save(tmp_path / "model.json")
    made = gbt.load(tmp_path / "model.json")
    np.testing.assert_array_equal(made.predict(table), score)
    np.testing.assert_allclose(made.history_, model.history_)
    np.testing.assert_allclose(made.contributions(table).sum(axis=1), score)
    with pytest.raises(ValueError, match="from_trees"):
        made.explain_split(data)


def test_from_trees_makes_classifiers_and_several_scores():
    data, g = gbt.Dataset(X, np.where(Y > 0, "up", "down")), 0.5 - (Y > 0)
    tree = gbt.grow_tree(data, g, 0.25, max_depth=2)
    model = gbt.from_trees([tree, tree], data, [1, -0.5], objective="logistic")
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(0.5 * tree.predict(X)))
    assert set(model.predict(X)) == {"up", "down"} and gbt.plot_tree(model)
    data = gbt.Dataset(X, np.c_[Y, -Y])
    shared, each = gbt.grow_tree(data, -data.y), [gbt.grow_tree(data, -y) for y in data.y.T]
    np.testing.assert_allclose(*(gbt.from_trees([t], data).predict(X) for t in (shared, each)))
    with pytest.raises(ValueError, match="different columns"):
        gbt.from_trees([tree, gbt.grow_tree(X[:, :2], g)], data)
    with pytest.raises(ValueError, match="not finite"):
        gbt.grow_tree(data, g * np.nan)
    with pytest.raises(TypeError, match="learning_rate"):
        gbt.grow_tree(data, g, learning_rate=0.1)


def test_with_values_by_hand():
    people, hours = gbt.datasets.five_people()
    tree = gbt.grow_tree(people, 6 - hours, max_depth=1)
    assert tree.predict(people).tolist() == [3, 3, -2.25, -2.25, -2.25]
    for values in [10, 0], [np.nan, 10, 0]:
        assert tree.with_values(values).nodes["value"].tolist() == [4, 10, 0]
    assert tree.nodes["value"][1] == 3 and tree.apply(people).tolist() == [1, 1, 2, 2, 2]
    with pytest.raises(ValueError, match="3 nodes"):
        tree.with_values([1])


def test_a_run_shows_its_scores_and_gradients():
    seen = []
    run = regressor(callbacks=[lambda run: seen.append(run.scores)]).start(X, Y).step(3).undo()
    np.testing.assert_array_equal(run.scores, seen[1])
    np.testing.assert_array_equal(run.gradients, [run.model.predict(X) - Y, np.ones(600)])
    with pytest.raises(ValueError, match="read-only"):
        run.scores[0] = 0
    assert_same_model(run.step(2).model, regressor().fit(X, Y))
