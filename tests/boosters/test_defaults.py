"""With no parameter set, ordinary data gives the right answer, and no warning."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, metrics, pipeline, utils
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import gbt
from gbt.kernels.runtime import interpreter
from tests.tables import METHODS, assert_same_model, classes, numbers

pytestmark = pytest.mark.filterwarnings("error")
X, Y = numbers(2000, 4)
NEW, TRUTH = numbers(2000, 4, seed=1)


@pytest.mark.parametrize("preset", [{}, gbt.presets.accurate()], ids=["plain", "accurate"])
@pytest.mark.parametrize("kind", [gbt.BoostingRegressor, gbt.BoostingClassifier])
def test_weights_that_sum_to_one_give_the_model_of_weights_of_one(kind, preset):
    y = Y[:512] if kind is gbt.BoostingRegressor else classes(Y[:512], 3)
    model = kind(**preset | {"n_estimators": 20, "max_depth": 3, "random_state": 0})
    expected = model.fit(X[:512], y).raw_score(NEW)
    model.fit(X[:512], y, np.full(512, 1 / 512))
    np.testing.assert_allclose(model.raw_score(NEW), expected, atol=1e-9)


def test_integer_weights_still_equal_repeats():
    counts, model = np.arange(500) % 4, gbt.BoostingRegressor(n_estimators=5, split_method="exact")
    expected = model.fit(X[:500].repeat(counts, axis=0), Y[:500].repeat(counts)).predict(NEW)
    np.testing.assert_allclose(model.fit(X[:500], Y[:500], counts).predict(NEW), expected)


@pytest.mark.parametrize("objective", ["poisson", "tweedie"])
def test_a_small_unit_of_y_under_a_log_link(objective):
    def deviance(unit):
        model = gbt.BoostingRegressor(objective=objective).fit(X, np.exp(Y / 2) * unit)
        return metrics.mean_poisson_deviance(np.exp(TRUTH / 2), model.predict(NEW) / unit)

    assert deviance(1e-8) < 1.1 * deviance(1)


def test_rare_events_keep_the_usual_lambda():
    auto, given = (
        gbt.BoostingClassifier(n_estimators=5, reg_lambda=value).fit(X, Y > 3.5)
        for value in ("auto", 1.0)
    )
    assert_same_model(auto, given)


def survival(rows):
    random = np.random.default_rng(0)
    return random.exponential(np.exp(-X[:rows, 0])).round(1), random.random(rows) < 0.7


def test_the_score_of_cox_is_the_concordance():
    time, event = survival(300)
    model = gbt.BoostingRegressor(objective="cox", max_depth=2, n_estimators=20)
    risk = model.fit(X[:300], time, side={"event": event}).raw_score(X[:300])
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    is_pair = event[:, None] & outlives
    agrees = (risk[:, None] > risk) + (risk[:, None] == risk) / 2
    found = model.score(X[:300], time, side={"event": event})
    assert found == pytest.approx(agrees[is_pair].mean())
    search = GridSearchCV(model, {"n_estimators": [1, 20]}, cv=2)
    search.fit(gbt.Dataset(X[:300], time, side={"event": event}), time)
    assert search.best_params_ == {"n_estimators": 20}


def test_cox_refuses_negative_times():
    time, event = survival(300)
    with pytest.raises(ValueError, match="negative"):
        gbt.BoostingRegressor(objective="cox").fit(X[:300], time - 1, side={"event": event})


def test_cox_with_linear_leaves_does_not_diverge_at_a_rate_of_one():
    time, event = survival(2000)
    model = gbt.BoostingRegressor(objective="cox", leaf=gbt.LinearLeaves(), learning_rate=1)
    history = model.set_params(n_estimators=40).fit(X, time, side={"event": event}).history_
    losses = history["train_partial_nll"]
    assert losses.iloc[-1] == losses.min() < losses.iloc[0]


def test_scorers_never_drop_the_offset():
    offset = 5 * X[:, 3]
    y, model = Y + offset, gbt.BoostingRegressor(n_estimators=30)
    whole = cross_val_score(model, gbt.Dataset(X, y, offset=offset), y, scoring="r2", cv=2)
    assert whole.min() > 0.9
    with pytest.raises(ValueError, match="offset"):
        metrics.get_scorer("r2")(model.fit(X, y, offset=offset), X, y)


def test_compare_and_benchmark_time_no_plain_python(monkeypatch):
    quicker, is_quicker = [], interpreter.is_quicker

    class Watched(gbt.Sampler):
        def sample(self, g, h, random):
            quicker.append(is_quicker())
            return np.ones(len(g))

    monkeypatch.setattr(interpreter, "BUDGET", float("inf"))
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=1, sampler=Watched())
    model.fit(X[:30], Y[:30])
    assert quicker == [True, True]
    quicker.clear()
    gbt.compare(model, X[:30], Y[:30], max_depth=[1, 2])
    gbt.benchmark({"gbt": model}, {"tiny": (X[:30], Y[:30])}, seeds=1)
    assert len(quicker) > 12 and not any(quicker)


def test_more_seeds_do_not_narrow_the_interval_of_fixed_folds():
    models = {"weak": Ridge(), "strong": Ridge(1e3)}
    once, thrice = (
        gbt.benchmark(models, {"table": (X, Y)}, folds=KFold(3), seeds=seeds).table
        for seeds in (1, 3)
    )
    assert thrice["high"].iloc[-1] == pytest.approx(once["high"].iloc[-1])


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_warm_start_learns_new_categories(method, dtype):
    effects = {"m": 0.0, "n": 1.0, "a": 10.0, "z": -10.0}
    old, new = (pd.DataFrame({"shop": list(names) * 50}, dtype=dtype) for names in ("mn", "amnz"))
    model = gbt.BoostingRegressor(warm_start=True, n_estimators=20, split_method=method)
    model.fit(old, [effects[shop] for shop in old["shop"]])
    before = model.predict(old)
    model.set_params(n_estimators=120).fit(new, [effects[shop] for shop in new["shop"]])
    found = model.predict(pd.DataFrame({"shop": list(effects)}))
    np.testing.assert_allclose(found, list(effects.values()), atol=0.01)
    np.testing.assert_allclose(list(model.staged_predict(old))[19], before)


@pytest.mark.parametrize("params", [{}, {"sampler": "goss"}, {"class_weight": "balanced"}], ids=str)
def test_shaps_base_value_is_the_mean_score(params):
    model = gbt.BoostingClassifier(n_estimators=30, random_state=0, **params).fit(X, Y > 3)
    assert model.contributions(X[:1])[0, -1] == pytest.approx(model.raw_score(X).mean())
    assert model.contributions(X[:1], cover="hessian")[0, -1] != model.contributions(X[:1])[0, -1]


@pytest.mark.parametrize("method", ["exact", "hist"])
@pytest.mark.parametrize("bits", [2, 3])
def test_an_unlimited_tree_fits_parity(bits, method):
    table = np.tile((np.arange(2**bits)[:, None] >> np.arange(bits)) & 1, (10, 1))
    parity, whole = table.sum(axis=1) % 2, {"bootstrap": False, "n_estimators": 3}
    for model in (
        gbt.DecisionTreeClassifier(),
        gbt.DecisionTreeClassifier(criterion="entropy"),
        gbt.DecisionTreeRegressor(),
        gbt.RandomForestClassifier(**whole),
    ):
        model.set_params(split_method=method).fit(table, parity)
        np.testing.assert_array_equal(model.predict(table), parity)
    assert gbt.DecisionTreeClassifier().fit(table, table[:, 0]).trees_[0].n_leaves == 2
    assert (
        gbt.DecisionTreeClassifier(min_split_gain=1e-9).fit(table, parity).trees_[0].n_leaves == 1
    )


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("centre, spread", [(-93.65, 0.01), (0, 1e-7), (1e9, 30), (0, 1e6)])
def test_a_printed_threshold_parts_the_training_rows_as_the_model_does(centre, spread, method):
    table = pd.DataFrame({"x": centre + spread * X[:500, 0]})
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=3, split_method=method)
    (tree,) = model.fit(table, Y[:500]).trees_
    for node in np.flatnonzero(tree.nodes["left"] >= 0):
        text = tree.describe(node)
        printed = float(text.split()[-1].replace("−", "-"))
        expected = table["x"] <= tree.nodes["threshold"][node]
        assert (table["x"] <= printed).equals(expected) and text in str(tree)
        gap = table["x"][~expected].min() - table["x"][expected].max()
        assert abs(printed - tree.nodes["threshold"][node]) <= 0.01 * gap


def test_few_gradient_bits_survive_outliers():
    y = Y.copy()
    y[:3] = 1000

    def error(bits):
        model = gbt.BoostingRegressor(gradient_bits=bits, random_state=0).fit(X, y)
        return np.median(np.abs(model.predict(NEW) - TRUTH))

    assert error(4) < 1.15 * error(None)


def test_rows_of_probabilities_obey_the_limit_on_classes():
    with pytest.raises(ValueError, match="10,001 classes"):
        gbt.BoostingClassifier().fit(X[:3], np.full((3, 10_001), 1 / 10_001))


def test_large_y_times_large_weights_is_refused_by_name():
    with pytest.raises(ValueError, match="sample_weight"):
        gbt.BoostingRegressor().fit(X, Y * 1e130, np.full(len(Y), 1e90))


def test_grow_tree_hands_a_plug_in_the_classes_of_a_text_y():
    seen = []

    class Watching(gbt.Sampler):
        def sample(self, g, h, random, y):
            seen.append(y.copy())
            return np.ones(len(g))

    gbt.grow_tree(gbt.Dataset(X, np.where(Y > 0, "yes", "no")), Y, sampler=Watching())
    np.testing.assert_array_equal(seen, [Y > 0])


def test_hints_for_unknown_parameters():
    with pytest.raises(TypeError, match="times the total sample weight"):
        gbt.DecisionTreeRegressor(min_impurity_decrease=0.1)
    with pytest.raises(TypeError, match="'colour' for BoostingRegressor$"):
        gbt.BoostingRegressor(colour=3)
    with pytest.raises(TypeError, match=r"use fit\(X, y, groups=...\)"):
        gbt.BoostingRegressor(groups=3)
    with pytest.raises(TypeError, match="use max_depth"):
        gbt.BoostingRegressor(max_dept=3)


def test_a_ranker_scores_in_a_pipeline():
    qid, relevance = np.arange(len(Y)) // 10, classes(Y, 3)
    with config_context(enable_metadata_routing=True):
        model = gbt.BoostingRanker(n_estimators=5).set_fit_request(qid=True)
        line = pipeline.make_pipeline(model.set_score_request(qid=True)).fit(X, relevance, qid=qid)
        assert line.score(X, relevance, qid=qid) == model.score(X, relevance, qid)


def test_the_tag_for_several_targets():
    assert utils.get_tags(gbt.BoostingRegressor()).target_tags.multi_output
    assert not utils.get_tags(gbt.AdaBoostRegressor()).target_tags.multi_output
