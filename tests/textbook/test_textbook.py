"""The textbook against the engine, on drawn tables, wherever both have the algorithm.

`test_splits` does the same for every split method and growth order, with gaps and weights.
"""

import ast
import inspect
import pkgutil

import numpy as np
import pytest

import gbt
from gbt import textbook
from gbt.data.storage import DENSE_ABOVE
from gbt.textbook import (
    adaboost,
    approximate,
    bundling,
    cart,
    exact_greedy,
    forest,
    friedman,
    goss,
    histogram,
    leafwise,
    newton,
    objective,
    quantiles,
    sketch,
    sparsity_aware,
    tree,
)
from gbt.textbook.objective import Objective
from tests.agreement import assert_same_splits, assert_same_tree, breadth_first
from tests.tables import classes, numbers

FILES = [found.name for found in pkgutil.iter_modules(textbook.__path__)]
seeds = pytest.mark.parametrize("seed", range(3))


def table(seed, rows=60, gaps=0.0):
    """Training rows, with ties in two columns, and new rows to predict."""
    X, y = numbers(2 * rows, 3, seed, gaps)
    X[:, 1] = X[:, 1].round()
    X[:, 2] = X[:, 2].round(1)
    return X[:rows], y[:rows], X[rows:] + 1e-4  # The shift keeps new rows off the thresholds.


def weights(seed, rows=60):
    random = np.random.default_rng(seed)
    return random.uniform(0.2, 3, rows) * (random.random(rows) > 0.1)


@pytest.mark.parametrize("name", FILES)
def test_a_file_runs_in_a_cell_and_imports_nothing_of_the_engine(name):
    module = getattr(textbook, name)
    code = textbook.source(module)
    cell = {"__name__": "__main__"}
    exec(code, cell)
    assert {key for key in vars(module) if not key.startswith("_")} <= set(cell)
    imported = set()
    for statement in ast.walk(ast.parse(code)):
        if isinstance(statement, ast.Import):
            imported |= {alias.name for alias in statement.names}
        if isinstance(statement, ast.ImportFrom):
            imported.add(statement.module)
    assert all(path.startswith("gbt.textbook") for path in imported if path.startswith("gbt"))
    assert name in textbook.__all__ and name in textbook.__doc__


def test_source_shows_a_method_as_python():
    shown = textbook.source(Objective.weight, tree.best)
    assert shown.startswith("def weight(") and shown.endswith(inspect.getsource(tree.best))
    assert shown._repr_markdown_() == f"```python\n{shown}```"


@seeds
def test_a_regression_tree(seed):
    X, y, X_new = table(seed)
    w = weights(seed)
    root = cart.grow(X, y, w=w)
    model = gbt.DecisionTreeRegressor().fit(X, y, w)
    assert_same_splits(model.trees_[0], breadth_first(root), X, w, gain_factor=0.5)
    np.testing.assert_allclose(tree.predict(root, X_new), model.predict(X_new))


@seeds
@pytest.mark.parametrize("criterion, depth", [("gini", 9), ("entropy", 9), ("error", 1)])
def test_a_classification_tree(criterion, depth, seed):
    X, y, X_new = table(seed)
    y, w = classes(y, 3), weights(seed)
    root = cart.grow(X, cart.one_hot(y), getattr(cart, criterion), w, depth)
    model = gbt.DecisionTreeClassifier(criterion=criterion, max_depth=depth).fit(X, y, w)
    assert_same_splits(model.trees_[0], breadth_first(root), X, w)
    np.testing.assert_allclose(tree.predict(root, X_new), model.predict_proba(X_new), atol=1e-12)


@seeds
@pytest.mark.parametrize("n_columns", [1, None])
def test_bagging_on_the_engines_samples(seed, n_columns):
    X, y, X_new = table(seed, 40)
    X, X_new = X[:, :n_columns], X_new[:, :n_columns]
    model = gbt.RandomForestRegressor(
        n_estimators=12, max_depth=3, max_features=None, oob_score=True, random_state=seed
    )
    model.fit(X, y)
    samples = np.array([model.explain_round(X, y, b).weights for b in range(12)])
    trees = forest.grow(X, y, samples, max_depth=3)
    for root, ours, is_drawn in zip(trees, model.trees_, samples > 0, strict=True):
        np.testing.assert_allclose(tree.predict(root, X[is_drawn]), ours.predict(X[is_drawn]))
    if n_columns == 1:  # Where columns part a sample alike, the engine draws one of them.
        np.testing.assert_allclose(forest.predict(trees, X_new), model.predict(X_new))
        np.testing.assert_allclose(forest.out_of_bag(trees, samples, X), model.oob_prediction_)


@seeds
def test_a_forest_on_the_engines_samples_and_features(seed):
    X, y = numbers(80, 4, seed)
    y = classes(y, 4)
    model = gbt.RandomForestClassifier(
        n_estimators=3, max_depth=2, max_features=2, random_state=seed
    )
    model.fit(X, y)
    samples = np.array([model.explain_round(X, y, b).weights for b in range(3)])
    draws = (
        model.explain_split(X, y, b, node).columns
        for b in range(3)
        for node in range(3)
        if model.trees_[b].nodes["left"][node] >= 0
    )
    trees = forest.grow(X, cart.one_hot(y), samples, cart.gini, 2, lambda: next(draws))
    X_new, _ = numbers(80, 4, seed + 10)
    np.testing.assert_allclose(forest.predict(trees, X_new), model.predict_proba(X_new))


@seeds
@pytest.mark.parametrize("depth", [1, 2])
def test_discrete_adaboost(depth, seed):
    X, y, X_new = table(seed)
    y = 2 * classes(y) - 1
    rounds = adaboost.discrete(X, y, 8, depth)
    model = gbt.AdaBoostClassifier(n_estimators=8, max_depth=depth).fit(X, y)
    np.testing.assert_allclose([c for c, _, _ in rounds], model.estimator_weights_)
    np.testing.assert_allclose([w for _, _, w in rounds], model.row_weights(X, y))
    np.testing.assert_array_equal(np.sign(adaboost.score(rounds, X_new)), model.predict(X_new))


@seeds
@pytest.mark.parametrize(
    "loss, engines",
    [
        (friedman.LeastSquares(), {"objective": "squared"}),
        (friedman.LeastAbsoluteDeviation(), {"objective": "absolute"}),
        (friedman.Huber(0.5), {"objective": gbt.Huber(0.5)}),
    ],
)
def test_friedmans_regression(loss, engines, seed):
    X, y, X_new = table(seed)
    F0, trees = friedman.boost(X, y, loss, M=5, nu=0.3, max_depth=2)
    settings = gbt.presets.friedman() | {"n_estimators": 5, "learning_rate": 0.3, "max_depth": 2}
    if isinstance(loss, friedman.Huber):  # The paper starts at the median, the engine at the best.
        settings["base_score"] = np.median(y)
    model = gbt.BoostingRegressor(**engines, **settings).fit(X, y)
    np.testing.assert_allclose(friedman.predict(F0, trees, X_new), model.predict(X_new))


@seeds
def test_friedmans_classification(seed):
    X, y, X_new = table(seed)
    settings = gbt.presets.friedman() | {"n_estimators": 4, "learning_rate": 0.3, "max_depth": 2}
    two = (y > 0.5).astype(int)
    F0, trees = friedman.boost(X, 2 * two - 1, friedman.TwoClassLogistic(), 4, 0.3, 2)
    model = gbt.BoostingClassifier(**settings).fit(X, two)
    np.testing.assert_allclose(2 * friedman.predict(F0, trees, X_new), model.raw_score(X_new))

    three = classes(y, 3)
    trees = friedman.boost_classes(X, cart.one_hot(three), 4, 0.3, 2)
    model = gbt.BoostingClassifier(base_score=0.0, **settings).fit(X, three)
    np.testing.assert_allclose(friedman.predict_classes(trees, X_new), model.predict_proba(X_new))


def proposing(proposal):
    def search(X, g, h, rows, gain):
        propose = proposal(X, h, 0.2, quantiles.by_filling)
        return approximate.candidates(X, g, h, rows, gain, propose)

    return search


@seeds
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(
    "search, method",
    [
        (exact_greedy.candidates, "exact"),
        (sparsity_aware.candidates, "exact"),
        (proposing(approximate.global_proposal), gbt.Approx(0.2, "global")),
        (proposing(approximate.local_proposal), gbt.Approx(0.2, "local")),
    ],
)
def test_newton_boosting(search, method, loss, seed):
    X, y, X_new = table(seed, 61, gaps=0.2 if search is sparsity_aware.candidates else 0)
    X_new = np.nan_to_num(X_new)
    y = classes(y) if loss == "logistic" else y
    penalties = Objective(lam=0.7, gamma=0.05, alpha=0.1)
    w = np.random.default_rng(seed).uniform(0.5, 2, 61)  # No quantile then falls on a tie.

    def derivatives(y, y_hat):
        g, h = getattr(objective, loss)(y, y_hat)
        return w * g, w * h

    trees = newton.boost(X, y, derivatives, 4, 0.3, 3, penalties, search, 0.25)
    kind = gbt.BoostingClassifier if loss == "logistic" else gbt.BoostingRegressor
    model = kind(n_estimators=4, learning_rate=0.3, max_depth=3, split_method=method)
    model.set_params(reg_lambda=0.7, min_split_gain=0.05, reg_alpha=0.1, min_child_weight=0)
    model.set_params(base_score=0.25).fit(X, y, w)
    for rows in X, X_new:
        np.testing.assert_allclose(newton.predict(trees, rows, 0.25), model.raw_score(rows))


def one_tree(X, y, **params):
    """The engine's tree on g = −y and h = 1."""
    settings = {"n_estimators": 1, "learning_rate": 1, "base_score": 0.0, "reg_lambda": 1}
    return gbt.BoostingRegressor(**settings, **params).fit(X, y)


@seeds
def test_histograms_and_their_subtraction(seed, monkeypatch):
    X, y, _ = table(seed, 101)
    g, h = -y, np.ones(101)
    build, read = histogram.build, []

    def counting(bins, g, h, rows):
        read.append(len(rows))
        return build(bins, g, h, rows)

    monkeypatch.setattr(histogram, "build", counting)
    edges = histogram.find_edges(X, 8)
    root = histogram.grow(X, g, h, edges, Objective(lam=1), max_depth=4)
    model = one_tree(X, y, split_method=gbt.Hist(8), max_depth=4)
    assert_same_tree(model.trees_[0], breadth_first(root), X, g, h)
    splits = [node for node in root.walk() if node.split]
    assert read == [101] + [min(len(child.rows) for child in node.children) for node in splits]
    sums = build(histogram.to_bins(X, edges), g, h, root.children[0].rows)
    np.testing.assert_allclose(model.explain_split(X, y, 0, 1).histogram(0), sums[0])


@seeds
@pytest.mark.parametrize(
    "growth, priority", [("leafwise", leafwise.best_first), ("depthwise", leafwise.level_first)]
)
def test_the_order_of_growth(growth, priority, seed):
    X, y, X_new = table(seed)
    rules = newton.rules(X, -y, np.ones(60), Objective(lam=1))
    root = leafwise.grow(X, np.arange(60), *rules, max_leaves=7, priority=priority)
    model = one_tree(X, y, split_method="exact", growth=growth, max_leaves=7, max_depth=None)
    assert len(root.leaves()) == 7
    np.testing.assert_allclose(tree.predict(root, X_new), model.predict(X_new))


@seeds
def test_goss(seed):
    X, y, _ = table(seed, 100)
    model = one_tree(X, y, sampler=gbt.GOSS(0.2, 0.1), split_method="exact", random_state=seed)
    engines = model.explain_round(X, y).weights
    w = goss.sample(-y, 0.2, 0.1, np.random.default_rng(seed))
    np.testing.assert_array_equal(w == 1, engines == 1)
    np.testing.assert_allclose(np.sort(w), np.sort(engines))

    model.set_params(reg_lambda=0).fit(X, y)
    for found in model.explain_split(X, y).candidates.itertuples():
        variance_gain = goss.variance_gain(X[:, found.feature], -y, engines, found.threshold)
        assert 100 * variance_gain == pytest.approx(2 * found.gain + (engines @ y) ** 2 / 100)


@seeds
@pytest.mark.parametrize("K", [0, 8])
def test_bundles(K, seed):
    random = np.random.default_rng(seed)
    one_hot = [np.eye(size)[random.integers(size, size=400)] for size in (9, 12)]
    X = np.column_stack([*one_hot, random.random((400, 9)) < 0.06])
    model = one_tree(X, X.sum(axis=1), max_conflict_rate=K / 400)
    bundles = bundling.greedy_bundling(X, bundling.by_count(X), K)
    # The engine keeps a bundle only if it fills enough rows to beat its sparse columns.
    shared = [b for b in bundles if len(b) > 1 and X[:, b].sum() / 400 >= DENSE_ABOVE]
    assert [sorted(bundle) for bundle in shared] == [sorted(b) for b in model.bundles_] != []


@seeds
def test_the_sketch(seed):
    random = np.random.default_rng(seed)
    parts = list(zip(random.normal(size=(4, 80)).round(1), random.exponential(size=(4, 80))))
    Q, engines = sketch.summarise(*parts[0]), gbt.QuantileSummary(*parts[0])
    for part in parts[1:]:
        Q = sketch.prune(sketch.merge(Q, sketch.prune(sketch.summarise(*part), 12)), 9)
        engines = engines.merge(gbt.QuantileSummary(*part).prune(12)).prune(9)
    fields = engines.values, engines.rank_min, engines.rank_max, engines.weights
    np.testing.assert_allclose(Q, np.column_stack(fields), atol=1e-12)
    shares = np.linspace(0, 1, 23)
    found = [sketch.query(Q, share * sketch.total(Q)).x for share in shares]
    np.testing.assert_array_equal(found, engines.quantile(shares))
