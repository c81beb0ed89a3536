"""The peers' models in and out, and SHAP."""

import itertools
import math

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse

import gbt
from tests.tables import classes, frame, numbers

X, Y = frame(800)
X["town"] = X["town"].astype("category")
SMALL = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1}
PEERS = {
    "xgboost": lambda kind, **own: getattr(xgboost, f"XGB{kind}")(
        enable_categorical=True, **SMALL | own
    ),
    "lightgbm": lambda kind, **own: getattr(lightgbm, f"LGBM{kind}")(verbose=-1, **SMALL | own),
}
POSITIVE = np.exp(Y / 3)


def output(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def on_thresholds(model, X):
    """X, then rows whose values sit on each threshold and on its neighbours in both widths."""
    splits = pd.concat([own.to_frame() for own in model.trees_])
    rows = [X]
    for name, own in splits[splits["threshold"].abs() < 1e30].groupby("feature")["threshold"]:
        exact = own.unique()
        near = [
            np.nextafter(exact.astype(w), np.array(to, w))
            for w in ("f4", "f8")
            for to in (-9e9, 9e9)
        ]
        values = np.concatenate([exact, *near, [0.0]])
        rows.append(
            X.sample(8 * len(values), replace=True, random_state=0).assign(
                **{name: np.tile(values, 8)}
            )
        )
    return pd.concat(rows)


@pytest.mark.parametrize(
    "peer, kind, y, params",
    [
        *((peer, "Classifier", classes(Y, count), {}) for peer in PEERS for count in (2, 4)),
        *(
            ("xgboost", "Regressor", POSITIVE, {"objective": own})
            for own in (
                "reg:squarederror",
                "reg:absoluteerror",
                "reg:pseudohubererror",
                "count:poisson",
                "reg:gamma",
                "reg:tweedie",
            )
        ),
        *(
            ("lightgbm", "Regressor", POSITIVE, {"objective": own})
            for own in ("l2", "l1", "huber", "quantile", "poisson", "gamma", "tweedie")
        ),
        ("xgboost", "Regressor", Y, {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        ("xgboost", "Regressor", Y, {"booster": "dart", "rate_drop": 0.3}),
        (
            "xgboost",
            "Regressor",
            Y,
            {"num_parallel_tree": 2, "subsample": 0.7, "max_cat_to_onehot": 20},
        ),
        (
            "lightgbm",
            "Regressor",
            Y,
            {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
        ),
        ("lightgbm", "Regressor", Y, {"zero_as_missing": True}),
        ("lightgbm", "Regressor", Y, {"use_missing": False, "min_data_per_group": 5}),
        ("lightgbm", "Regressor", Y, {"min_child_samples": 9999}),
        ("lightgbm", "Classifier", np.array(["no", "yes"])[classes(Y)], {"sigmoid": 0.7}),
    ],
)
def test_an_imported_model_predicts_what_the_peer_does(peer, kind, y, params, tmp_path):
    theirs, convert = PEERS[peer](kind, **params).fit(X, y), getattr(gbt, f"from_{peer}")
    ours = convert(theirs)
    rows = on_thresholds(ours, X)
    np.testing.assert_allclose(output(ours, rows), output(theirs, rows), atol=1e-5, rtol=1e-5)
    booster = theirs.get_booster() if peer == "xgboost" else theirs.booster_
    paths = [tmp_path / own for own in (["m.json", "m.ubj"] if peer == "xgboost" else ["m.txt"])]
    for path in paths:
        booster.save_model(path)
    ours.save(tmp_path / "ours.json")
    for other in convert(booster), *map(convert, paths), gbt.load(tmp_path / "ours.json"):
        np.testing.assert_array_equal(output(other, rows), output(ours, rows))
    assert gbt.plot_tree(ours).texts
    with pytest.raises(ValueError, match="imported"):
        ours.explain_split(X, y)


@pytest.mark.parametrize("peer", PEERS)
def test_rankers_gaps_unseen_in_training_and_sparse_input(peer):
    X, y = numbers()
    gaps, groups = (
        numbers(gaps=0.3)[0],
        {"qid": np.arange(300) // 10} if peer == "xgboost" else {"group": [10] * 30},
    )
    theirs = PEERS[peer]("Ranker").fit(X, classes(y, 3), **groups)
    ours = getattr(gbt, f"from_{peer}")(theirs)
    for rows in gaps, sparse.csr_matrix(X * (X > 0)):
        np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows), atol=1e-5)


@pytest.mark.parametrize("ending", ["\r\n", " \n", "\t\r\n"])
def test_a_lightgbm_file_that_an_editor_saved(ending, tmp_path):
    peer, path = PEERS["lightgbm"]("Regressor").fit(X, Y), tmp_path / "model.txt"
    path.write_bytes(peer.booster_.model_to_string().replace("\n", ending).encode("utf-8-sig"))
    assert gbt.from_lightgbm(path).predict(X) == pytest.approx(peer.predict(X))


def test_what_cannot_be_represented_is_refused_by_name():
    X, y = numbers()
    for peer, params, target, name in [
        ("xgboost", {"booster": "gblinear", "max_depth": None}, y, "gblinear"),
        ("xgboost", {}, X[:, :2], "num_target"),
        ("xgboost", {"objective": "survival:cox"}, y + 9, "survival:cox"),
        ("lightgbm", {"linear_tree": True}, y, "linear_tree"),
        ("lightgbm", {"reg_sqrt": True}, y, "reg_sqrt"),
    ]:
        theirs = PEERS[peer]("Regressor", **params).fit(X, target)
        with pytest.raises(ValueError, match=name):
            getattr(gbt, f"from_{peer}")(theirs)


@pytest.mark.parametrize(
    "model, y",
    [
        (gbt.BoostingRegressor(dropout="dart"), Y),
        (gbt.BoostingRegressor(objective="poisson"), POSITIVE),
        (gbt.BoostingClassifier(), classes(Y)),
        (gbt.BoostingClassifier(objective="exponential"), classes(Y)),
        (gbt.BoostingClassifier(split_method="exact"), classes(Y, 3)),
        (gbt.RandomForestClassifier(), classes(Y, 3)),
        (gbt.AdaBoostClassifier(), classes(Y, 3)),
    ],
)
def test_to_xgboost_agrees_on_float32(model, y):
    narrow = dict.fromkeys(X.columns[:3], "f4")
    model.set_params(n_estimators=6, max_depth=4, random_state=0).fit(X.astype(narrow), y)
    rows = on_thresholds(model, X).astype(narrow)
    found, expected = model.to_xgboost().inplace_predict(rows), output(model, rows)
    np.testing.assert_allclose(
        found, expected[:, 1] if found.ndim < expected.ndim else expected, atol=1e-5
    )


def test_to_xgboost_warns_where_thresholds_merge():
    model = gbt.BoostingRegressor(n_estimators=2).fit(2.0**30 + np.arange(8)[:, None], np.arange(8))
    with pytest.warns(UserWarning, match="merges"):
        model.to_xgboost()


@pytest.mark.parametrize("count", [2, 3])
def test_contributions_equal_the_peers(count):
    y = classes(Y, count)
    theirs = PEERS["xgboost"]("Classifier", max_depth=7).fit(X, y)
    expected = theirs.get_booster().predict(
        xgboost.DMatrix(X, enable_categorical=True), pred_contribs=True
    )
    np.testing.assert_allclose(gbt.from_xgboost(theirs).contributions(X), expected, atol=1e-5)
    theirs = PEERS["lightgbm"]("Classifier").fit(X, y)
    found = gbt.from_lightgbm(theirs).contributions(X).reshape(len(X), -1)
    np.testing.assert_allclose(found, theirs.predict(X, pred_contrib=True), atol=1e-9)


def test_contributions_equal_shapleys_definition():
    X, y = numbers(100, 4)
    model = gbt.DecisionTreeRegressor(max_depth=7).fit(X, y)
    nodes = model.trees_[0].to_frame()

    def worth(known, at=0):
        node = nodes.loc[at]
        if node.left < 0:
            return node.value
        if node.feature in known:
            return worth(known, node.left if X[0, node.feature] <= node.threshold else node.right)
        return sum(nodes.H[own] * worth(known, own) for own in (node.left, node.right)) / node.H

    expected = [
        sum(
            (worth({*others, f}) - worth(others)) / (4 * math.comb(3, size))
            for size in range(4)
            for others in itertools.combinations(set(range(4)) - {f}, size)
        )
        for f in range(4)
    ]
    np.testing.assert_allclose(model.contributions(X[:1])[0], [*expected, y.mean()], atol=1e-12)


def test_contributions_sum_to_the_raw_score():
    for model in (
        gbt.BoostingClassifier(dropout="dart"),
        gbt.RandomForestClassifier(),
        gbt.AdaBoostClassifier(),
    ):
        model.set_params(n_estimators=9).fit(X, classes(Y, 3))
        np.testing.assert_allclose(
            model.contributions(X).sum(axis=-1), model.raw_score(X), atol=1e-10
        )
