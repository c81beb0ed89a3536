"""The numbers in an explorer's file are those that Python gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import gbt
from gbt.core.short_numbers import shortest_between
from gbt.explorer.candidates import method_name
from gbt.explorer.thresholds import shortest_numbers
from tests.pages import decoded, real_table
from tests.tables import classes, frame, numbers

X, Y = frame(200)
FEW = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
SHOPS = X.assign(town=[f"shop {k % 50}" for k in range(200)])
SHOP_Y = Y + 3 * np.sin(np.arange(200) % 50)


def public(model, table, y, **options):
    return decoded(gbt.explore(model, table, y, private=False, **options))["models"][0]


def regressor(**params):
    return gbt.BoostingRegressor(**FEW, **params)


def staged(model, table, output=0, **given):
    if hasattr(model, "classes_"):
        return np.array(list(model.staged_predict_proba(table, **given)))[:, :, output]
    stages = np.array(list(model.staged_predict(table, **given)))
    return stages if stages.ndim == 2 else stages[:, :, output]


PREDICTING = {
    "plain": (regressor(), X, Y, {}, 0),
    "offset": (regressor(objective="poisson"), X, np.abs(Y).round(), {"offset": np.cos(Y)}, 0),
    "normal": (regressor(objective="normal"), X, Y, {}, 0),
    "quantiles": (regressor(objective=gbt.Quantile([0.1, 0.9])), X, Y, {}, 1),
    "rare categories": (regressor(), SHOPS, SHOP_Y, {}, 0),
    "crosses": (regressor(crosses=True), X, Y, {}, 0),
    "pruned": (regressor(prune=True, min_split_gain=8), X, Y, {}, 0),
    "gaps in y": (regressor(), X, np.column_stack([Y, np.where(Y > 1, np.nan, Y**2)]), {}, 1),
    "labels": (gbt.BoostingClassifier(**FEW), X, np.column_stack([Y > 0, Y > 1]), {}, 1),
    "dart": (regressor(dropout=gbt.DART(0.5, 0.0)), X, Y, {}, 0),
    "classes": (gbt.BoostingClassifier(**FEW), X, classes(Y, 3), {}, 2),
    "forest": (gbt.RandomForestRegressor(**FEW), X, Y, {}, 0),
    "samme": (gbt.AdaBoostClassifier(**FEW), X, classes(Y, 3), {}, 1),
    "r2": (gbt.AdaBoostRegressor(**FEW), X, Y, {}, 0),
}


@pytest.mark.parametrize("name", PREDICTING)
def test_the_dots_have_the_predictions_of_every_round(name):
    model, table, y, given, output = PREDICTING[name]
    held = public(model.fit(table, y, **given), table, y, output=output, nodes=1, **given)
    expected = staged(model, table, output, **given)
    tolerance = 2e-5 * np.ptp(held["fit"]["range"])
    np.testing.assert_allclose(
        [done["predictions"] for done in held["rounds"]], expected, 0, tolerance
    )
    assert held["rows"]["labels"] == [str(row) for row in range(200)]
    assert ("calibration" in held["rounds"][0]) == (name in ("normal", "quantiles"))
    assert held["rare"] == ([3] if name in ("rare categories", "forest") else [])

    page = decoded(gbt.explore(model, table, y, output=output, nodes=1, **given))
    (cells,) = page["models"]
    is_counted = ~np.isnan(y[:, output]) if name == "gaps in y" else slice(None)
    means = [np.average(done["predictions"], 0, cells["fit"]["counts"]) for done in cells["rounds"]]
    tolerance = np.ptp(cells["fit"]["range"]) / 200
    np.testing.assert_allclose(means, expected[:, is_counted].mean(axis=1), 0, tolerance)


def test_the_scale_of_a_normal_model_can_be_followed():
    model = regressor(objective="normal").fit(X, Y)
    held = public(model, X, Y, output=1)
    last = held["rounds"][-1]
    assert (held["title"], held["fit"]["targets"], last["treeIndex"]) == ("scale σ", None, 7)
    np.testing.assert_allclose(last["predictions"], model.predict_distribution(X).std(), 1e-4)


@pytest.mark.parametrize("name", ["plain", "rare categories", "dart", "quantiles"])
def test_residuals_are_from_before_the_round(name):
    model, table, y, _, output = PREDICTING[name]
    held = public(model.fit(table, y), table, y, output=output, nodes=0)
    for index, done in enumerate(held["rounds"]):
        g = model.explain_round(table, y, index).g.reshape(200, -1)[:, output]
        np.testing.assert_allclose(done["residuals"], -g, atol=1e-4)


def test_the_fit_has_every_step_of_a_skewed_column():
    ames = real_table("modeldata", "ames")
    table, y = ames[["Lot_Area"]], ames["Sale_Price"]
    model = gbt.BoostingRegressor(n_estimators=20).fit(table, y)
    held = public(model, table, y, nodes=0)
    (axis,) = held["fit"]["axes"]
    cells = np.searchsorted(axis["edges"], table["Lot_Area"])
    drawn = np.array([done["fit"] for done in held["rounds"]])[:, cells]
    np.testing.assert_allclose(drawn, staged(model, table), atol=np.ptp(y) / 1000)
    assert axis["stretch"] and len(axis["edges"]) > 100


def test_the_fit_includes_the_offset_and_the_other_features():
    table, y, offset = X[:60].fillna({"age": 0}), np.abs(Y[:60]).round(), 2 + np.cos(Y[:60])
    model = regressor(objective="poisson", reg_lambda=1).fit(table, y, offset=offset)
    held = public(model, table, y, features="age", offset=offset, nodes=0)
    edges = held["fit"]["axes"][0]["edges"]
    means = [model.predict(table.assign(age=edge), offset=offset).mean() for edge in edges]
    assert held["fit"]["averaged"] == 60 and len(edges) > 1
    np.testing.assert_allclose(held["rounds"][-1]["fit"][:-1], means, atol=0.01)


@pytest.mark.parametrize("join", [np.add, np.multiply])
def test_the_fit_follows_the_crosses_of_its_feature(join):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    y = 3 * join(table["a"], table["b"] + 1)
    model = gbt.BoostingRegressor(n_estimators=20, crosses=True).fit(table, y)
    page = decoded(gbt.explore(model, table, y, private=False, features="a", nodes=0))
    (held,) = page["models"]
    assert len(held["features"]) > 2 and "2 features" in page["summary"]
    places = np.linspace(table["a"].min(), table["a"].max(), 21)
    drawn = np.take(
        held["rounds"][-1]["fit"], np.searchsorted(held["fit"]["axes"][0]["edges"], places)
    )
    means = [model.predict(table.assign(a=place)).mean() for place in places]
    np.testing.assert_allclose(drawn, means, atol=0.02 * np.ptp(means))


def test_a_hazard_ratio_is_not_drawn_against_days():
    days, side = 1000 * np.exp(Y), {"event": np.arange(200) % 4 > 0}
    model = regressor(objective="cox").fit(X, days, side=side)
    held = public(model, X, days, nodes=0, side=side)
    assert (held["title"], held["fit"]["targets"]) == ("hazard ratio", None)
    assert held["fit"]["range"][1] < 1.1 * model.predict(X).max()


def test_a_cells_small_hazard_ratio_is_not_rounded_to_zero():
    table = pd.DataFrame({"dose": np.arange(200) // 10})
    days, side = np.exp(-table["dose"] + Y / 9), {"event": np.ones(200, bool)}
    model = gbt.BoostingRegressor(objective="cox", learning_rate=1.0, reg_lambda=1, n_estimators=9)
    ratios = model.fit(table, days, side=side).predict(table)
    (held,) = decoded(gbt.explore(model, table, days, side=side, nodes=0))["models"]
    means = [part.mean() for part in np.split(ratios, np.cumsum(held["fit"]["counts"])[:-1])]
    assert min(means) < 1e-4 * max(means)
    np.testing.assert_allclose(held["rounds"][-1]["predictions"], means, rtol=0.11)


class TwoTowns(gbt.Chooser):
    """Takes the towns of the least and the greatest mean, which no scan puts together."""

    def choose(self, node):
        return gbt.Split("town", categories=["a", "d"])


@pytest.mark.parametrize("private", [True, False])
def test_a_choosers_own_set_is_drawn_beside_the_scans(private):
    table, y = pd.DataFrame({"town": list("abcd") * 50}), np.arange(200) % 4 + Y / 10
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, chooser=TwoTowns()).fit(table, y)
    page = decoded(gbt.explore(model, table, y, private=private))
    search = page["models"][0]["rounds"][0]["searches"][0]
    (curve,) = search["curves"]
    chosen = [search["reasons"][code] for code in curve["why"]].index("")
    assert curve["G"].pop(chosen) == pytest.approx(model.trees_[0].nodes["G"][1])
    assert curve["x"].pop(chosen) % 1 and curve["x"] == [1, 2, 3] and search["overruled"]
    assert set(curve["missingLeft"]) == {-1}
    plain = gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(table, y)
    *gains, taken = [method["gain"] for method in search["methods"]]
    assert taken == pytest.approx(model.trees_[0].nodes["gain"][0], 1e-5)
    assert search["methods"][-1]["regret"] == pytest.approx(gains[0] - taken, 1e-3)
    assert gains == pytest.approx([plain.trees_[0].nodes["gain"][0]] * 3, 1e-5)


def test_the_loss_is_the_one_that_early_stopping_watched():
    y = classes(Y)
    model = gbt.BoostingClassifier(early_stopping_rounds=6, eval_metric=["auc", "log_loss"])
    model.fit(X[:120], y[:120], eval_set={"first": (X[:9], y[:9]), "later": (X[120:], y[120:])})
    page = decoded(gbt.explore(model, X[:120], y[:120], nodes=0))
    (held,) = page["models"]
    (watched,) = (curve for curve in held["losses"] if curve["watched"])
    assert (page["metric"], watched["name"], len(held["losses"])) == ("auc", "later", 3)
    np.testing.assert_allclose(watched["y"], model.history_["later_auc"], 1e-5)
    assert held["best"] == np.argmax(watched["y"]) == page["rounds"][-1] == len(watched["y"]) - 7


@pytest.mark.parametrize(("private", "bits"), [(True, None), (False, None), (False, 3)])
def test_regret_is_the_whole_nodes(private, bits):
    table, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = gbt.BoostingClassifier(split_method=gbt.Hist(16), colsample_bynode=0.5, **FEW)
    model.set_params(gradient_bits=bits)
    page = decoded(gbt.explore(model.fit(table, y), table, y, private=private, rounds=[1], nodes=3))
    done = page["models"][0]["rounds"][1]
    for node, search in enumerate(done["searches"]):
        if str(node) in done["tree"]["folded"]:
            continue
        exact, histogram, _ = search["methods"]
        regret = model.explain_split(table, y, 1, node).regret
        assert histogram["settings"] == "16 bins"
        if histogram["atLeast"]:
            assert private and exact["gain"] is None and histogram["regret"] < regret
        else:
            assert (
                histogram["regret"] == pytest.approx(regret, 1e-3) and exact["regret"] == 0 < regret
            )


@pytest.mark.parametrize("options", [{}, {"private": False, "points": 3}], ids=str)
def test_what_a_page_lacks_does_not_make_it_false(options):
    model = regressor(split_method=gbt.Hist(40)).fit(X, Y)
    done = decoded(gbt.explore(model, X, Y, rounds=[1], nodes=7, **options))["models"][0]["rounds"][
        1
    ]
    n_through = n_lacking = 0
    for node, search in zip(done["tree"]["numbers"], done["searches"]):
        candidates = model.explain_split(X, Y, 1, node).candidates
        for curve in search["curves"]:
            best = candidates[candidates["feature"] == curve["name"]].nlargest(1, "gain").iloc[0]
            has_best = np.isclose(curve["G"], best["G_left"], 1e-7).any()
            assert curve["lacksBest"] != has_best
            n_lacking += curve["lacksBest"]
            if 0 in curve["why"] and "exact" in curve["rivals"]:
                held, exact = (
                    list(zip(method["x"], method["G"], method["missingLeft"]))
                    for method in (curve, curve["rivals"]["exact"])
                )
                assert held[curve["why"].index(0)] in exact
                n_through += 1
    assert n_through >= 2 and (n_lacking > 0) == (not options)


@pytest.mark.parametrize("name", ["plain", "rare categories"])
def test_a_public_page_has_every_candidate(name):
    model, table, y, *_ = PREDICTING[name]
    searches = public(model.fit(table, y), table, y)["rounds"][1]["searches"]
    for node in 0, 2:
        expected = model.explain_split(table, y, 1, node).candidates
        curves = searches[node]["curves"]
        held = [pair for curve in curves for pair in zip(curve["n"], curve["G"])]
        np.testing.assert_allclose(
            sorted(held), sorted(zip(expected["n_left"], expected["G_left"])), 1e-6, 1e-7
        )
        assert sum(curve["why"].count(0) for curve in curves) == expected["chosen"].sum() == 1


@pytest.mark.parametrize("private", [True, False])
def test_a_candidates_threshold_is_printed_as_the_trees_are(private):
    table, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = gbt.BoostingClassifier(split_method="exact", **FEW).fit(table, y)
    page = decoded(gbt.explore(model, table, y, private=private, rounds=[0], nodes=5, points=4))
    done, tree = page["models"][0]["rounds"][0], model.trees_[0]
    for place, node in enumerate(done["tree"]["numbers"][:5]):
        if done["tree"]["test"][place] is None:
            continue
        curve = done["searches"][place]["curves"][0]
        printed, column = curve["x"][curve["why"].index(0)], table[curve["name"]]
        assert float(done["tree"]["test"][place].removeprefix("≤ ")) == printed
        assert private or printed == float(tree.threshold_text(node))
        assert (column <= printed).equals(column <= tree.nodes["threshold"][node])


def test_thresholds_are_rounded_together_as_they_are_one_by_one():
    random = np.random.default_rng(0)
    values = random.normal(size=150)
    columns = [values * 10.0**power for power in (-30, -3, 0, 5, 18)]
    columns += [values.round(2), (100 * values).round(), values.astype("f4"), 1 + 1e-14 * values]
    for column in columns:
        ends = np.unique(np.concatenate([column, [-np.inf, np.inf]]))
        low, high = ends[:-1], ends[1:]
        middles = np.nan_to_num(low / 2 + high / 2)
        for near in np.where(middles < high, middles, low), np.nan_to_num(low):
            expected = [shortest_between(*gap) for gap in np.c_[low, high, near].tolist()]
            assert shortest_numbers(low, high, near).tolist() == expected


def test_a_dots_weight_luck_and_path():
    y = classes(Y)
    model = gbt.AdaBoostClassifier(**FEW).fit(X, y)
    done = public(model, X, y, nodes=0)["rounds"][2]
    np.testing.assert_allclose(done["boost"]["weights"], model.explain_round(X, y, 2).weights, 1e-4)
    assert done["leaves"] == model.trees_[2].apply(X).tolist()
    model = regressor(sampler="goss").fit(X, Y)
    sample = public(model, X, Y, nodes=0)["rounds"][3]["sample"]
    assert sample["factors"] == model.explain_round(X, Y, 3).weights.tolist()
    assert sample["counts"] == [140, 40, 20]


def test_every_round_is_there_and_only_candidates_are_rationed():
    table, y = numbers(1000, 10)
    model = gbt.BoostingRegressor().fit(table, y)
    page = decoded(gbt.explore(model, table, y, private=False, points=24))
    rounds = page["models"][0]["rounds"]
    assert [len(done["tree"]["n"]) for done in rounds] == [len(tree.nodes) for tree in model.trees_]
    n_searched = sum(len(done["searches"]) for done in rounds)
    assert n_searched > 50 and f"the candidates of {n_searched} of" in " ".join(page["leftOut"])


def test_labels_come_from_a_dataset_too():
    table = X.set_axis([f"r{k}" for k in range(200)])
    rows = gbt.Dataset(table, Y)
    assert public(regressor().fit(rows), rows, None, nodes=0)["rows"]["labels"] == list(table.index)


def test_a_model_that_held_out_whole_groups_has_a_page():
    person = np.arange(200) // 5
    model = regressor(validation_fraction=0.2, early_stopping_rounds=3).fit(X, Y, groups=person)
    (held,) = decoded(gbt.explore(model, X, Y, groups=person, nodes=1))["models"]
    assert sum(held["fit"]["counts"]) == model.trees_[0].nodes["n"][0]
    with pytest.raises(ValueError, match="not the data"):
        gbt.explore(model, X, Y)


def test_refusals():
    model = regressor().fit(X, Y)
    wrong = [("rounds", [9]), ("rounds", []), ("nodes", -1), ("features", "no"), ("output", 1)]
    wrong += [("dots", -1), ("private", "no"), ("points", 1), ("overlays", 0.5)]
    for name, value in wrong:
        with pytest.raises(ValueError, match=name):
            gbt.explore(model, X, Y, **{name: value})
    with pytest.raises(ValueError, match="not the data"):
        gbt.explore(model, X, -Y)
    table = pd.DataFrame(numbers(200)[0])
    with pytest.raises(ValueError, match="no trees"):
        gbt.explore(gbt.BoostingRegressor(base_learner="linear").fit(table, Y), table, Y)


def test_random_thresholds_are_called_random():
    assert method_name(gbt.Random()) == "random"
