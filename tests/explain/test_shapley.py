"""SHAP against a background, and interactions, against Shapley's own formula."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from matplotlib import pyplot
from scipy import sparse

import gbt
from tests.tables import classes, frame, numbers

X, Y = frame(400)
MODELS = {
    "numbers": (gbt.BoostingRegressor(n_estimators=6), Y),
    "quantiles": (gbt.BoostingRegressor(n_estimators=3, objective=gbt.Quantile([0.2, 0.8])), Y),
    "classes": (gbt.BoostingClassifier(n_estimators=3, outputs="shared"), classes(Y, 3)),
    "forest": (gbt.RandomForestClassifier(n_estimators=3, random_state=0), Y > 0),
}


def subsets(items):
    return itertools.chain(*(itertools.combinations(items, k) for k in range(len(items) + 1)))


def shapley(worth, n):
    """[feature, ...] from a function of a frozenset."""
    return np.array(
        [
            sum(
                (worth(frozenset({i, *S})) - worth(frozenset(S))) / n / math.comb(n - 1, len(S))
                for S in subsets([j for j in range(n) if j != i])
            )
            for i in range(n)
        ]
    )


@pytest.mark.parametrize("name", MODELS)
def test_values_against_a_background_are_shapleys(name):
    model, y = MODELS[name]
    model.fit(X, y)
    rows, background = X[:70], X[300:375].assign(town=X["town"].replace("t03", "unseen"))
    pairs = np.repeat(range(70), 75), np.tile(range(75), 70)
    explained, others = (
        t.iloc[at].reset_index(drop=True) for t, at in zip((rows, background), pairs)
    )
    worths = {}
    for S in map(frozenset, subsets(range(5))):
        mixed = pd.DataFrame({c: (explained if j in S else others)[c] for j, c in enumerate(X)})
        worths[S] = model.raw_score(mixed).reshape(70, 75, -1).mean(axis=1)

    found = model.contributions(rows, background=background).reshape(70, -1, 6)
    np.testing.assert_allclose(
        found[..., :-1], np.moveaxis(shapley(worths.get, 5), 0, -1), atol=1e-12
    )
    np.testing.assert_allclose(found[..., -1], worths[frozenset()], atol=1e-12)


def expectation(tree, path, known, node=0):
    """Lundberg's Algorithm 1. `path` maps each split to the child that the row would take."""
    record = tree.nodes[node]
    if record["left"] < 0:
        return tree.values[node]
    if record["feature"] in known:
        return expectation(tree, path, known, path[node])
    children = record["left"], record["left"] + 1
    return (
        sum(tree.nodes["n"][c] * expectation(tree, path, known, c) for c in children) / record["n"]
    )


def test_interactions_are_shapleys():
    model = gbt.BoostingRegressor(n_estimators=3, max_depth=5).fit(X, Y)
    found = model.shap_interactions(X[:130])
    np.testing.assert_allclose(found.sum(axis=2), model.contributions(X[:130])[:, :-1], atol=1e-12)
    for row in [*range(12), 129]:
        paths = []
        for tree in model.trees_:
            path = {}
            for node, split in tree.to_frame().dropna(subset="feature").iterrows():
                x = X.loc[row, split["feature"]]
                if pd.isna(x):
                    is_left = split["missing_goes"] == "left"
                else:
                    is_left = (
                        x in split["categories"] if isinstance(x, str) else x <= split["threshold"]
                    )
                path[node] = split["left"] if is_left else split["right"]
            paths.append(path)
        worths = {
            frozenset(S): sum(
                expectation(tree, path, S)[0] for tree, path in zip(model.trees_, paths)
            )
            for S in subsets(range(5))
        }
        for i, j in itertools.permutations(range(5), 2):
            expected = sum(
                (worths[S | {i, j}] - worths[S | {i}] - worths[S | {j}] + worths[S])
                / 8
                / math.comb(3, len(S))
                for S in map(frozenset, subsets([k for k in range(5) if k not in (i, j)]))
            )
            assert found[row, i, j] == pytest.approx(expected, abs=1e-12)


def test_interactions_of_several_classes_are_xgboosts():
    X, y = numbers(500, gaps=0.1)
    theirs = xgboost.XGBClassifier(n_estimators=4, n_jobs=1).fit(X, classes(y, 3))
    expected = theirs.get_booster().predict(xgboost.DMatrix(X[:50]), pred_interactions=True)
    found = gbt.from_xgboost(theirs).shap_interactions(X[:50])
    np.testing.assert_allclose(found, np.moveaxis(expected[:, :, :-1, :-1], 1, -1), atol=1e-5)


def test_the_probability_scale_is_shaps():
    X, y = numbers(500)
    X = X.astype(np.float32)
    theirs = xgboost.XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=False).fit(
        X, y > 0
    )
    expected = shap.TreeExplainer(theirs, X[400:], model_output="probability")(X[:40])
    found = gbt.from_xgboost(theirs).shap_explanation(
        X[:40], background=X[400:], output="probability"
    )
    np.testing.assert_allclose(found.values, expected.values, atol=1e-6)
    np.testing.assert_allclose(found.base_values, expected.base_values, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (gbt.BoostingClassifier(n_estimators=9, learning_rate=1), 4),
        (gbt.BoostingClassifier(n_estimators=9, objective="exponential", calibration=True), 2),
        (gbt.BoostingClassifier(n_estimators=9, base_learner="linear"), 3),
        (gbt.AdaBoostClassifier(n_estimators=9), 3),
        (gbt.RandomForestClassifier(n_estimators=3), 3),
    ],
    ids=range(5),
)
def test_values_on_the_probability_scale_sum_to_the_probability(model, count):
    X, y = numbers(300)
    X = sparse.csr_array(X * (X > -0.5))
    offset = None
    if isinstance(model, gbt.BoostingClassifier):
        offset = np.random.default_rng(0).normal(size=(300, count if count > 2 else 1))
    model.fit(X, classes(y, count), offset=offset)
    found = model.contributions(X, offset, background=X[:80], output="probability")
    p = model.predict_proba(X, offset)
    np.testing.assert_allclose(found.sum(axis=-1), p[:, 1] if count == 2 else p, atol=1e-12)
    if count > 2:  # What a feature gives some classes, it takes from the others.
        np.testing.assert_allclose(found[..., :-1].sum(axis=1), 0, atol=1e-12)


def test_both_go_into_shaps_plots():
    model = gbt.BoostingClassifier(n_estimators=5).fit(X, Y > 0)
    explanation = model.shap_explanation(X[:60], background=X[60:90], output="probability")
    assert shap.plots.beeswarm(explanation, show=False).collections
    pyplot.figure()
    assert shap.plots.waterfall(explanation[0], show=False).figure.axes[0].patches
    pyplot.figure()
    shap.summary_plot(model.shap_interactions(X[:60]), explanation.data, list(X), show=False)


def test_what_has_no_meaning_is_refused():
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(X, Y)
    with pytest.raises(ValueError, match="classifier"):
        model.contributions(X, background=X, output="probability")
    with pytest.raises(ValueError, match="needs a background"):
        model.contributions(X, output="probability")
    wide = np.eye(2000)
    with pytest.raises(ValueError, match="limit"):
        model.fit(wide[:20], Y[:20]).shap_interactions(wide)


def test_dependence_on_two_columns_is_the_mean_prediction():
    model = gbt.BoostingRegressor(n_estimators=10).fit(X, Y)
    ax = gbt.plot_dependence(model, X, ["kind", "town"])
    towns = [*sorted(X["town"].dropna().unique()), None]
    expected = [[model.predict(X.assign(kind=k, town=t)).mean() for k in "abc"] for t in towns]
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    assert [label.get_text() for label in ax.get_yticklabels()] == [*towns[:-1], "missing"]
