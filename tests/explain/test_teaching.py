"""Text, tables and pictures that a student checks by hand."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import colors, pyplot
from sklearn.inspection import partial_dependence

import gbt
from tests.plot.test_plots import svg_text
from tests.tables import classes, frame, numbers

SIX, LABELS = np.arange(1, 7)[:, None], np.array([1, 1, 1, -1, -1, 1])


def test_a_tree_and_its_derivation_as_text():
    X, y = gbt.datasets.five_people()
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, learning_rate=1).fit(X, y)
    assert str(model.trees_[0]).splitlines() == [
        "#0 age ≤ 24?  [gain 23.625, n 5, G 0, H 5]",
        "├─ yes: #1 value 3  [n 2, G -9, H 2]",
        "└─ no: #2 value -2.25  [n 3, G 9, H 3]",
    ]
    text = str(model.explain_split(X, y))
    assert "½ [27 + 20.25 − 0] − 0 = 23.625" in text and "<" not in text and "missing" not in text
    table = model.explain_round(X, y).table
    assert table.to_dict("list") == {
        "y": [11, 10, 4, 3, 2], "score": [6] * 5, "g": [-5, -4, 2, 3, 4], "h": [1] * 5
    }  # fmt: skip


def test_a_rounds_table_with_classes_and_a_sampler():
    X, y = frame(100)
    y = np.array(list("abc"))[classes(y, 3)]
    model = gbt.BoostingClassifier(n_estimators=3, subsample=0.5, random_state=0).fit(X, y)
    table = model.explain_round(X, y, 2).table
    p = list(model.staged_predict_proba(X))[1]
    np.testing.assert_allclose(table["g_b"], p[:, 1] - (y == "b"), atol=1e-12)
    odds = np.exp(table["score_a"] - table["score_c"])
    np.testing.assert_allclose(odds, p[:, 0] / p[:, 2])
    assert table["y"].tolist() == y.tolist() and table["weight"].sum() == 50


@pytest.mark.parametrize(
    "criterion, lines",
    [
        ("gini", ["1 − (0.3333² + 0.6667²) = 0.4444", "0.4444 − 0.5 × 0 − 0.5 × 0.4444 = 0.22222"]),
        ("entropy", ["0.9183 − 0.5 × 0 − 0.5 × 0.9183 = 0.45915", "6 × 0.45915 − 0 = 2.7549"]),
        ("gain_ratio", ["−(0.5 log₂ 0.5 + 0.5 log₂ 0.5) = 1", "0.45915 / 1 = 0.45915"]),
        ("error", ["1 − 0.6667 = 0.3333", "6 × 0.16667 − 0 = 1"]),
    ],
)
def test_the_classic_derivations(criterion, lines):
    tree = gbt.DecisionTreeClassifier(criterion=criterion).fit(SIX, LABELS)
    text = str(tree.explain_split(SIX, LABELS))
    assert [line for line in lines if line not in text] == []


def test_a_regression_tree_is_derived_from_variances():
    X, y = gbt.datasets.five_people()
    text = str(gbt.DecisionTreeRegressor().fit(X, y).explain_split(X, y))
    assert "W = 5, mean 6, variance 14" in text and "½ × 5 × 13.5 − 0 = 33.75" in text


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_the_error_criterion_finds_the_stump_of_least_weighted_error(method):
    X, y = numbers(60)
    y, weights = classes(y, 3), np.random.default_rng(0).uniform(0.5, 2, 60)

    def wrong(side):
        return weights[side].sum() - np.bincount(y[side], weights[side], 3).max()

    least = min(wrong(x <= cut) + wrong(x > cut) for x in X.T for cut in x)
    stump = gbt.DecisionTreeClassifier(criterion="error", max_depth=1, split_method=method)
    assert weights[stump.fit(X, y, weights).predict(X) != y].sum() == pytest.approx(least)


def test_adaboost_by_hand():
    model = gbt.AdaBoostClassifier(n_estimators=3).fit(SIX, LABELS)
    for text in map(str, [model.explain_split(SIX, LABELS), model.explain_round(SIX, LABELS)]):
        assert "ln(0.83333 / 0.16667) = 1.6094" in text and "e^α = 5, then all ÷ 1.6667" in text
    assert "-1: 0.2, 1: 0.8; W = 1" in str(model.explain_split(SIX, LABELS, 1))
    assert "H 1]" in str(model.trees_[1])
    np.testing.assert_allclose(
        model.explain_round(SIX, LABELS).table["next_weight"][4:], [0.1, 0.5]
    )


@pytest.mark.parametrize("kind", [gbt.AdaBoostClassifier, gbt.AdaBoostRegressor])
def test_adaboosts_weights_sum_to_one_and_lead_to_the_next(kind):
    X, y = numbers(80)
    y, given = classes(y, 3), {"sample_weight": np.arange(80) % 4}
    model = kind(n_estimators=3, learning_rate=0.5, random_state=0).fit(X, y, **given)
    table, weights = model.explain_round(X, y, 1, **given).table, model.row_weights(X, y, **given)
    np.testing.assert_allclose(table[["weight", "next_weight"]].T, weights[1:])
    assert table["weight"].sum() == pytest.approx(1)
    assert table["weight"] @ table["loss"] == pytest.approx(model.estimator_errors_[1])


def test_a_drawn_tree_says_what_there_is_to_say(tmp_path):
    X, y = numbers()
    X[::5, 1] = np.nan
    gbt.BoostingRegressor(n_estimators=1, growth="leafwise").fit(X, y).save(tmp_path / "m.json")
    model = gbt.load(tmp_path / "m.json")
    texts = [text.get_text() for text in gbt.plot_tree(model, splits=4, sums=True).texts]
    splits = [text for text in texts if "gain" in text]
    assert len(splits) == texts.count("yes ") == texts.count(" no") == 4 and "H 300" in str(splits)
    assert {(text[:2] == "x1", "missing" in text) for text in splits} == {(1, 1), (0, 0)}


def test_one_colour_means_negative():
    X, y = frame()
    model = gbt.BoostingRegressor(n_estimators=5, max_depth=2).fit(X, y)
    ax, hues = gbt.plot_contributions(model, X, 3), {True: [], False: []}
    for bar in ax.patches:
        hues[bool(bar.get_width() < 0)].append(colors.rgb_to_hsv(bar.get_facecolor()[:3])[0])
    for text in gbt.plot_tree(model).texts:
        if text.get_text()[0] in "+−":
            hue = colors.rgb_to_hsv(text.get_bbox_patch().get_facecolor()[:3])[0]
            hues[text.get_text()[0] == "−"].append(hue)
    assert max(map(np.ptp, hues.values())) < 0.02 and hues[False][0] - hues[True][0] > 0.3
    said, largest = svg_text(ax), max(model.contributions(X)[3, :-1], key=abs)
    assert f"kind = {X['kind'][3]}" in said and f"{largest:+.3g}".replace("-", "−") in said


def test_dependence_is_scikit_learns():
    X, y = numbers()
    X[:, 1] = X[:, 1].round()
    model = gbt.BoostingClassifier(n_estimators=10).fit(X, classes(y))
    ax = gbt.plot_dependence(model, X.astype(float), 1)
    theirs = partial_dependence(model, X, [1], method="brute", kind="both")
    np.testing.assert_array_equal(ax.lines[-1].get_xdata(), theirs["grid_values"][0])
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), theirs["average"][0])
    assert np.isclose(theirs["individual"][0], ax.lines[0].get_ydata()).all(axis=1).any()


def test_dependence_on_integers_categories_and_gaps():
    X, y = frame()
    X["age"] = (X["age"] * 2).round().astype("Int64")
    X["kind"] = X["kind"].cat.rename_categories(["$a_{", "b", "c"])
    model = gbt.BoostingRegressor(n_estimators=10).fit(X, y)
    ax = gbt.plot_dependence(model, X, "age", kind="partial")
    assert ax.lines[1].get_ydata()[0] == pytest.approx(model.predict(X.assign(age=np.nan)).mean())
    assert ax.get_xticklabels()[-1].get_text() == "missing"
    ax = gbt.plot_dependence(model, X, "kind", kind="partial")
    means = [model.predict(X.assign(kind=name)).mean() for name in ("$a_{", "b", "c")]
    assert ax.lines[0].get_ydata() == pytest.approx(means) and "$a_{" in svg_text(ax)


@pytest.mark.parametrize("count", [0, 2, 3])
def test_shaps_own_plots_accept_the_explanation(count):
    import shap

    X, y = frame(120)
    X["day"] = pd.date_range("2020-01-01", periods=120)
    kind = gbt.BoostingClassifier if count else gbt.BoostingRegressor
    model = kind(n_estimators=5).fit(X, classes(y, count) if count else y)
    found = model.shap_explanation(X)
    np.testing.assert_allclose(found.values.sum(1) + found.base_values, model.raw_score(X))
    found = found[:, :, 1] if count == 3 else found
    for draw, part in [
        (shap.plots.beeswarm, found), (shap.plots.bar, found), (shap.plots.heatmap, found),
        (shap.plots.scatter, found[:, "age"]), (shap.plots.scatter, found[:, "town"]),
        (shap.plots.waterfall, found[0]),
    ]:  # fmt: skip
        pyplot.close("all")
        draw(part, show=False)
    assert f"{X['town'][0]} = town" in str(pyplot.gcf().axes[0].get_yticklabels())
