"""Each shortcut for speed, beside the plain way."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier

import gbt
from gbt.boosters import config
from gbt.data import presort, ranked
from gbt.data.bins import Binner
from gbt.data.table import dense_rows, dense_table
from gbt.explain import splits
from gbt.growth import settings, sources
from gbt.growth.sources import Source
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.search.shortcuts import switches
from gbt.model import few_trees, predictor
from tests.tables import assert_same_model, classes, frame, numbers

NOISY = {"gain_noise": 0.7, "colsample_bynode": 0.5, "reg_alpha": 2.0, "random_state": 0}


def awkward_table(rows):
    X, y = frame(rows)
    extra = np.random.default_rng(1).normal(size=(rows, 15))
    extra[:, :4], extra[:, 4] = extra[:, :4].round(), extra[:, 4].clip(-0.5) + 0.5
    return pd.concat([X, pd.DataFrame(extra).add_prefix("x")], axis=1), y + extra[:, 0]


@pytest.mark.parametrize("method", ["exact", "hist", "local"])
@pytest.mark.parametrize("count", [0, 2, 7])
def test_sorting_the_drawn_columns_in_each_node(method, count, monkeypatch):
    X, y = awkward_table(4000)
    kind = gbt.RandomForestClassifier if count else gbt.RandomForestRegressor
    model = kind(n_estimators=2, max_features=2, split_method=method, random_state=0, max_depth=9)
    given = X, classes(y, count) if count else y, np.arange(4000) % 3
    run = model.start(*given).step(2)
    assert type(run._recipe.growers[0].fixed).__name__ == "Ranked"
    monkeypatch.setattr(Source, "fixed_for", lambda self, settings: self.fixed)
    assert_same_model(run.model, model.fit(*given))


@pytest.mark.parametrize("seed", range(8))
def test_the_screen_keeps_ginis_best_split(seed, monkeypatch):
    X, y = awkward_table(500)
    weights = np.exp(np.random.default_rng(seed).normal(size=500) * [0, 1, 8][seed % 3])
    model = gbt.DecisionTreeClassifier(
        min_samples_leaf=1 + seed % 4, min_child_weight=seed // 6 * 3, min_split_gain=seed // 7
    )
    screened = model._unfitted().fit(X, classes(y, 3 + 4 * seed), weights)
    monkeypatch.setattr(config.Settings, "uses_bounds", False)
    assert_same_model(screened, model.fit(X, classes(y, 3 + 4 * seed), weights))
    assert screened.rounds_["candidates"].equals(model.rounds_["candidates"])


@pytest.mark.parametrize("seed", range(12))
def test_the_screen_of_strides_keeps_the_best_split(seed, monkeypatch):
    X, y = awkward_table(3000)
    rules = [
        {},
        {"min_samples_leaf": 400, "gain_noise": 0.5},
        {"reg_alpha": 30, "monotone_constraints": {"x0": -1, "x5": 1}, "reg_lambda": 0},
    ][seed % 3]
    y = [y, y.round(), y + 1e6, X["x6"].to_numpy() > 0][seed % 4] * 1.0
    model = gbt.BoostingRegressor(split_method="exact", n_estimators=2, random_state=0, **rules)
    if seed % 4 == 1:
        model, y = gbt.DecisionTreeClassifier(min_samples_leaf=seed, max_depth=7), y > 0
    screened = model._unfitted().fit(X, y)
    monkeypatch.setattr(config.Settings, "uses_bounds", False)
    assert_same_model(screened, model.fit(X, y))
    assert screened.rounds_["candidates"].equals(model.rounds_["candidates"])


SCREENED_RULES = [
    {},
    {"reg_alpha": 30, "monotone_constraints": {"x0": -1, "x5": 1}, "reg_lambda": 0},
    {"growth": "leafwise", "max_depth": None, "max_leaves": 400, "min_child_weight": 0},
    {"subsample": 0.6, "colsample_bynode": 0.3, "min_split_gain": 0.5},
    {"min_child_weight": 400, "n_jobs": 1},
]


@pytest.mark.parametrize("seed", range(20))
def test_the_screen_of_bins_keeps_the_best_split(seed, monkeypatch):
    X, y = awkward_table(3000)
    random, many = np.random.default_rng(seed), np.arange(3000) * 7 % 300
    X["twin"], X["ties"], X["empty"] = X["x6"], X["x9"].round(2), np.nan
    X["levels"], X.loc[y > 1, "x10"] = pd.Categorical(many), np.nan
    y = [y, y + 1e6, X["x6"].to_numpy() > 0, random.standard_cauchy(3000)][seed % 4] * 1.0
    given = X, y + (many % 5 == 0), random.integers(3, size=3000) if seed % 3 == 0 else None
    model = gbt.BoostingRegressor(
        split_method="exact", n_estimators=3, random_state=0, **SCREENED_RULES[seed % 5]
    )
    monkeypatch.setattr(sources, "LARGE_LEAVES", 0)
    monkeypatch.setattr(ranked, "suits_codes", lambda *_: True)
    run = model.start(*given).step(3)
    assert run._recipe.grower.fixed.codes is not None
    monkeypatch.setattr(config.Settings, "uses_bounds", False)
    assert_same_model(run.model, model.fit(*given))
    # These nodes never sort a whole column, so they count the most that it can have.
    assert (run.model.rounds_["candidates"] >= model.rounds_["candidates"]).all()


def test_large_leaves_are_screened_and_can_be_explained_and_stepped_through():
    X, y = numbers(3200, 9, gaps=0.05)
    model = gbt.BoostingRegressor(split_method="exact", n_estimators=2, max_depth=2)
    run = model.start(X, y).step()
    assert run._recipe.grower.fixed.codes is not None
    with gbt.interpreted():  # which takes the plain scan
        run.step()
    assert_same_model(run.model, model.fit(X, y))
    gains = model.explain_split(X, y, tree=1, node=2).candidates["gain"]
    assert gains.max() == model.trees_[1].nodes["gain"][2]


def test_large_leaves_count_their_candidates_exactly_if_no_values_are_equal():
    model = gbt.BoostingRegressor(split_method="exact", n_estimators=1, max_depth=2)
    run = model.start(*numbers(3200, 9)).step()
    assert run._recipe.grower.fixed.codes is not None
    assert run.model.rounds_["candidates"][0] == 9 * (3199 + 3198)


def test_a_dataset_keeps_the_form_that_a_fit_made():
    data = gbt.Dataset(*numbers(3200, 9))
    model = gbt.BoostingRegressor(split_method="exact", max_depth=2)
    first, second = (model.start(data).step()._recipe.grower.fixed for _ in range(2))
    assert first is second and first.codes is not None


@pytest.mark.parametrize("rules", [{}, {"gradient_bits": 4}, {"subsample": 0.5}])
def test_scores_from_the_leaves_rows_equal_predictions(rules):
    X, y = numbers(30_000)
    model = gbt.BoostingRegressor(n_estimators=3, random_state=0, n_jobs=3, **rules)
    run = model.start(X, y).step(3)
    np.testing.assert_array_equal(run.scores, run.model.predict(X))


def one_hot_table():
    random = np.random.default_rng(0)
    X = sparse.csr_array(pd.get_dummies(random.integers(200, size=3000)).to_numpy(float))
    return X, X @ random.normal(size=200) + random.normal(size=3000)


def table_of_many_categories():
    random = np.random.default_rng(0)
    kinds = random.integers(400, size=3000)
    return pd.DataFrame({"kind": pd.Categorical(kinds)}), kinds % 7 + random.normal(size=3000)


def table_of_five_classes():
    X, y = numbers(3000)
    return X, classes(y, 5)


@pytest.mark.parametrize(
    "shortcut, table, params",
    [
        (switches.ONE_HOT_BOUND, one_hot_table, {}),
        (switches.BUCKET_SCREEN, partial(awkward_table, 60), {"reg_lambda": 0.0}),
        (switches.BUCKET_SCREEN, partial(awkward_table, 900), {"min_child_weight": 25}),
        (switches.BUCKET_SCREEN, partial(awkward_table, 900), {"min_samples_leaf": 9}),
        (switches.BUCKET_SCREEN, partial(awkward_table, 900), NOISY),
        (switches.BUCKET_SCREEN, partial(awkward_table, 900), {"split_method": gbt.Hist(700)}),
        (switches.ROUGH_SORT, table_of_many_categories, {"category_search": "sets"}),
        (switches.STRIDE_SCREEN, partial(numbers, 3000), {"split_method": "exact"}),
        (switches.STRIDE_TRIAL, partial(numbers, 3000), {"split_method": "exact"}),
        (switches.GINI_SCREEN, table_of_five_classes, None),
    ],
)
def test_a_shortcut_inside_a_kernel_changes_no_split_or_count(shortcut, table, params, monkeypatch):
    X, y = table()
    if params is None:
        model = gbt.DecisionTreeClassifier()
    else:
        model = gbt.BoostingRegressor(n_estimators=3, max_depth=5, **params)
    quick = model._unfitted().fit(X, y)
    monkeypatch.setattr(settings, "SHORTCUTS", switches.ALL_SHORTCUTS & ~shortcut)
    assert_same_model(quick, model.fit(X, y))
    assert quick.rounds_["candidates"].equals(model.rounds_["candidates"])


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("seed", range(12))
def test_estimates_in_float32_lose_no_split(method, seed, monkeypatch):
    """Sums of very unlike sizes, gains far below the parent's score, and gains that all but tie."""
    random = np.random.default_rng(seed)
    X, y = numbers(400, 6, gaps=0.1)
    X[:, 5] = -X[:, 0]
    y = [y, y + 1e5, y * 1e-120, y * 1e120, y.round(), random.standard_cauchy(400) ** 3][seed % 6]
    weights = np.exp(random.normal(size=400) * [0, 9][seed // 6])
    model = gbt.BoostingRegressor(
        split_method=method, n_estimators=2, max_depth=8, base_score=0, min_child_weight=0
    )
    for reg_lambda in 0.0, 1e-12, 1.0, 1e30:
        quick = model.set_params(reg_lambda=reg_lambda)._unfitted().fit(X, y, weights)
        with monkeypatch.context() as patch:
            patch.setattr(settings, "SHORTCUTS", 0)
            assert_same_model(quick, model.fit(X, y, weights))


@pytest.mark.parametrize("columns", [1, 4, 7, 35, 70])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_neighbouring_rows_sum_as_scattered_ones_do(columns, n_jobs):
    """Sorted by the target, both children are runs of neighbours. Shuffled, neither is."""
    X = np.random.default_rng(0).integers(200, size=(20_001, columns))
    X = X[np.argsort(X[:, -1])]
    y, mixed = X[:, -1] + X[:, 0] % 5.0, np.random.default_rng(1).permutation(len(X))
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=3, base_score=0, n_jobs=n_jobs)
    by_rows = model._unfitted().fit(X[mixed], y[mixed])
    assert model.fit(X, y).trees_[0].nodes.tobytes() == by_rows.trees_[0].nodes.tobytes()


@pytest.mark.parametrize("bins", [2, 16, 17, 255, 256])
def test_the_binary_searches_find_the_bin_that_numpy_does(bins):
    X, y = numbers(2000, gaps=0.1 * (bins < 256))
    X[::90, 0], X[::70, 1] = np.inf, -np.inf
    run = gbt.BoostingRegressor(split_method=gbt.Hist(bins), max_depth=1).start(X, y).step()
    binned = run._recipe.grower.fixed
    for f, column in enumerate(X.T):  # NaN sorts last, as its bin does
        expected = np.searchsorted(binned.layout.values_of(f), column)
        np.testing.assert_array_equal(binned.bins.narrow_columns[f], expected)


@pytest.mark.parametrize("size", [1, 30, 3000])
@pytest.mark.parametrize("kind", ["plain", "clustered", "extreme", "missing", "constant"])
def test_the_radix_sort_is_numpys_stable_sort(kind, size, monkeypatch):
    random = np.random.default_rng(0)
    values = {
        "plain": random.normal(size=size),
        "clustered": (1.7e18 + 256 * random.integers(500, size=size)) * (np.arange(size) != 5),
        "extreme": random.choice([0.0, -0.0, np.inf, -np.inf, 5e-324, -np.nan, np.nan, -1], size),
        "missing": np.full(size, np.nan),
        "constant": np.full(size, -2.0),
    }[kind]
    monkeypatch.setattr(presort, "LONG_COLUMN", 0)
    ordered, rows = presort.ascending(values, np.arange(size, dtype=np.uint32))
    np.testing.assert_array_equal(rows, np.argsort(values, kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(values))


@pytest.mark.parametrize("bins", [2, 40, 255])
def test_binning_from_sorted_columns(bins, monkeypatch):
    X, y = awkward_table(2000)
    X.loc[::50, "x7"], X.loc[::70, "x8"] = np.inf, -np.inf
    model = gbt.BoostingRegressor(
        split_method=gbt.Approx(1 / bins), n_estimators=4, subsample=0.5, random_state=0
    )
    quick, plain = model._unfitted().fit(X, y), Binner.bin
    monkeypatch.setattr(Binner, "bin", lambda self, edges, _: plain(self, edges))
    assert_same_model(quick, model.fit(X, y))


@pytest.mark.parametrize("rules", [{}, {"growth": "oblivious"}, {"subsample": 0.6}])
def test_many_classes_on_few_rows_are_searched_in_sorted_bins(rules, monkeypatch):
    X, y = awkward_table(900)
    X["flag"], X["other flag"] = X["x7"] > 1, X["x7"] < -1
    model = gbt.BoostingClassifier(outputs="shared", n_estimators=3, random_state=0, **rules)
    given = X, classes(y, 9), np.arange(900) % 4
    run = model.start(*given).step(3)
    assert type(run._recipe.grower.splitter).__name__ == "SortedSplitter"
    why = run.model.explain_split(*given[:2], sample_weight=given[2], tree=2, node=1)
    monkeypatch.setattr(Source, "fixed_for", lambda self, settings: self.fixed)
    assert_same_model(run.model, model.fit(*given))
    plain = model.explain_split(*given[:2], sample_weight=given[2], tree=2, node=1)
    assert why.candidates.equals(plain.candidates) and why.histogram().equals(plain.histogram())


def test_a_long_trace_is_searched_again(monkeypatch):
    X, y = frame()
    model = gbt.BoostingRegressor(split_method="exact", n_estimators=1).fit(X, y)
    kept = model.explain_split(X, y, node=1)
    expected = kept.candidates, str(kept)
    monkeypatch.setattr(splits, "LONG_TRACE", 10)
    why = model.explain_split(X, y, node=1)
    assert why.candidates.equals(expected[0]) and "_searched" not in vars(why)
    assert str(why) == expected[1]


@pytest.mark.parametrize("spread", [0, 1e-9, 1])
def test_thousands_of_categories_are_ordered_by_their_ratio(spread):
    random = np.random.default_rng(0)
    y = random.integers(5, size=3000) + spread * random.random(3000)
    X = pd.DataFrame({"kind": pd.Categorical(range(3000))})
    model = gbt.BoostingRegressor(
        n_estimators=1, max_depth=1, category_smoothing=0, category_search="sets"
    ).fit(X, y)
    order = model.explain_split(X, y).candidates["category"].tolist()
    np.testing.assert_allclose(y[order], np.sort(y)[:0:-1], rtol=0, atol=1e-14)
    assert spread or order == np.argsort(-y, kind="stable")[:-1].tolist()


@pytest.mark.parametrize("depth", [1, 3, 8, 9])
def test_a_table_of_answers_finds_the_leaf_that_a_walk_does(depth):
    X, y = numbers(3000, gaps=0.1)
    model = gbt.BoostingRegressor(growth="oblivious", max_depth=depth, n_estimators=3).fit(X, y)
    assert (model._fitted.predictor.forest.tables[:, 0] >= 0).all() == (depth <= 8)
    for tree, leaves in zip(model.trees_, model.apply(X[:200]).T):
        for x, leaf in zip(X, leaves):
            node = tree.nodes[at := 0]
            while node["left"] >= 0:
                value = x[node["feature"]]
                is_left = node["missing_left"] if np.isnan(value) else value <= node["threshold"]
                node = tree.nodes[at := node["left"] + (not is_left)]
            assert at == leaf


@pytest.mark.parametrize("kind", ["deep", "leafwise", "oblivious", "sparse", "frame", "forest"])
def test_ranks_in_bytes_find_the_leaves_that_keys_do(kind, monkeypatch):
    X, y = frame(3001) if kind == "frame" else numbers(3001, gaps=0.1)
    shape = {
        "deep": {"max_depth": 9},
        "leafwise": {"growth": "leafwise", "max_depth": None, "max_leaves": 200},
        "oblivious": {"growth": "oblivious"},
    }
    model = gbt.BoostingRegressor(n_estimators=20, **shape.get(kind, {}))
    if kind == "forest":
        model, y = gbt.RandomForestClassifier(split_method="hist"), classes(y, 3)
    if kind != "frame":
        X[::50, 0], X[::70, 1], X[abs(X) < 0.5] = np.inf, -np.inf, 0
    X = sparse.csr_array(X) if kind == "sparse" else X
    plain = model.fit(X, y).apply(X), model.predict(X)
    if kind == "deep":  # a value on a threshold goes left
        nodes = model.trees_[0].nodes[model.trees_[0].nodes["left"] >= 0]
        X = np.repeat(nodes["threshold"], 5).reshape(-1, 5)
        plain = model.apply(X), model.predict(X)
    monkeypatch.setattr(predictor, "MANY_VISITS", 0)
    monkeypatch.setattr(predictor, "MANY_ROWS", 0)
    np.testing.assert_array_equal(model.apply(X), plain[0])
    np.testing.assert_array_equal(model.predict(X), plain[1])
    assert vars(model._fitted.predictor)["in_bytes"][1] is not None


@pytest.mark.parametrize("count", [255, 256])
def test_a_byte_holds_255_thresholds_and_no_more(count, monkeypatch):
    x = np.arange(count + 1.0)[:, None]
    model = gbt.DecisionTreeRegressor().fit(x, x[:, 0])
    missing = model.predict([[np.nan]])[0]
    monkeypatch.setattr(predictor, "MANY_VISITS", 0)
    monkeypatch.setattr(predictor, "MANY_ROWS", 0)
    asked = np.append(x, [[np.inf], [-np.inf], [np.nan]], axis=0)
    np.testing.assert_allclose(model.predict(asked)[:-1], [*x[:, 0], count, 0], atol=1e-9)
    assert model.predict(asked)[-1] == missing
    assert (model._fitted.predictor.in_bytes[1] is not None) == (count == 255)


@pytest.mark.parametrize("scale", [1e-60, 1.0, 1e60])
def test_ladders_part_thresholds_that_are_one_float32(scale, monkeypatch):
    x = scale * (1 + np.arange(200.0)[:, None] * 1e-12)
    model = gbt.DecisionTreeRegressor().fit(x, np.arange(200.0))
    monkeypatch.setattr(predictor, "MANY_VISITS", 0)
    monkeypatch.setattr(predictor, "MANY_ROWS", 0)
    np.testing.assert_allclose(model.predict(x), np.arange(200.0), atol=1e-9)
    assert model._fitted.predictor.in_bytes[1] is not None


@pytest.mark.parametrize(
    "model",
    [
        gbt.BoostingRegressor(n_estimators=3),
        gbt.BoostingRegressor(n_estimators=3, category_search="means"),
        gbt.BoostingRegressor(n_estimators=2, leaf=gbt.LinearLeaves(), max_depth=7),
        gbt.BoostingClassifier(n_estimators=1),
        gbt.BoostingClassifier(n_estimators=2, outputs="shared"),
        gbt.DecisionTreeClassifier(),
        gbt.DecisionTreeRegressor(min_samples_leaf=5000),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_packed_trees_give_the_bits_of_the_plain_walk(model, dtype):
    X, y = frame(4500)
    ensemble = model.fit(X, classes(y, 3) if is_classifier(model) else y)._ensemble
    values = dense_rows(model._table(X), np.arange(len(X)))
    odd = [np.inf, -np.inf, np.nan, -1.0, -0.0, 63.0, 64.0, 1e30]
    values[:400] = np.random.default_rng(0).choice(odd, (400, values.shape[1]))
    values[400:463, :3] = np.resize(ensemble.trees[0].nodes["threshold"], (63, 1))
    table = dense_table(values.astype(dtype), model._table(X).absent)

    trees, weights = ensemble.trees, np.linspace(0.3, 1, len(ensemble.trees))
    assert len(trees) <= few_trees.FEW_TREES
    packed = predictor.Predictor(trees, weights, values.shape[1])
    score = np.ones((len(ensemble.base), len(X)))
    with JobThreads(2, 10**6).at_work():
        np.testing.assert_array_equal(few_trees.find_leaves(table, trees), packed.leaves(table).T)
        added = few_trees.add_trees(table, trees, weights, score.copy())
    np.testing.assert_array_equal(added, packed.add(table, score))


@pytest.mark.parametrize(
    "model",
    [
        gbt.BoostingRegressor(n_estimators=5, category_search="means", eval_metric="mae"),
        gbt.BoostingRegressor(n_estimators=5, split_method="exact", subsample=0.6, dropout="dart"),
        gbt.RandomForestRegressor(n_estimators=4, oob_score=True),
    ],
)
def test_leaves_that_are_found_ahead_give_the_predictors_bits(model, monkeypatch):
    X, y = frame()
    stages = list(model.set_params(random_state=0).fit(X, y).staged_predict(X))
    monkeypatch.setattr("gbt.model.ensemble.LEAVES_AT_ONCE", 0)
    np.testing.assert_array_equal(stages, list(model.staged_predict(X)))
