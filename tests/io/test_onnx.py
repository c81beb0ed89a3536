"""onnxruntime gives gbt's predictions, from the table's own columns."""

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import xgboost
from scipy import sparse

import gbt
from tests.combinations import fitted_draws
from tests.tables import frame, numbers


def served(model, X, offset=None):
    exported = model.to_onnx()
    onnx.checker.check_model(exported)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    X = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).rename(columns=str)
    inputs = {}
    for wanted in session.get_inputs():
        if wanted.name == "offset":
            inputs["offset"] = offset.reshape(len(X), -1)
        elif wanted.name == "X":
            inputs["X"] = X.astype(float).to_numpy()
        elif wanted.type == "tensor(string)":
            inputs[wanted.name] = X[[wanted.name]].astype(object).fillna("").to_numpy()
        else:
            inputs[wanted.name] = X[[wanted.name]].astype(float).to_numpy()
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs)))


def assert_served(model, X, offset=None):
    found = served(model, X, offset)
    if not hasattr(model, "predict_proba"):
        assert list(found) == ["prediction"]
        np.testing.assert_allclose(
            found["prediction"], model.predict(X, offset), 1e-12, 1e-12, strict=True
        )
        return
    p = model.predict_proba(X, offset)
    np.testing.assert_allclose(found["probabilities"], p, 0, 1e-12, strict=True)
    is_clear = np.diff(np.sort(p)[:, -2:])[:, 0] > 1e-9
    np.testing.assert_array_equal(found["label"][is_clear], model.predict(X, offset)[is_clear])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(1200, 1360, 40))
def test_drawn_models(first):
    compared = 0
    for _, model, given in fitted_draws(range(first, first + 40), most_rows=400):
        assert_served(model, given["X"], given.get("offset"))
        compared += 1
    assert compared > 25


@pytest.mark.parametrize("search", ["sets", "means"])
def test_thresholds_and_unseen_categories(search):
    X, y = frame()
    X["town"] = X["town"].replace("t01", "東京")
    model = gbt.BoostingClassifier(n_estimators=20, category_search=search, calibration=True)
    model.fit(X, np.where(y > 0, "yes", "no"))
    splits = pd.concat(tree.to_frame() for tree in model.trees_).query("feature == 'age'")
    edges = splits["threshold"].to_numpy()[:200]
    ages = np.concatenate([edges, np.nextafter(edges, np.inf), [np.inf, -np.inf, np.nan]])
    new = X.assign(age=np.resize(ages, len(X)), town=X["town"].replace("t02", "unseen"))
    assert_served(model, new)
    assert [value.name for value in model.to_onnx().graph.input] == list(X)


@pytest.mark.parametrize("peer", ["lightgbm", "xgboost"])
def test_imported_models_read_as_their_peers_do(peer):
    X, y = frame()
    X["town"] = X["town"].astype("category")
    if peer == "lightgbm":
        model = gbt.from_lightgbm(lightgbm.LGBMRegressor(n_estimators=9, verbose=-1).fit(X, y))
    else:
        model = gbt.from_xgboost(
            xgboost.XGBRegressor(n_estimators=9, enable_categorical=True).fit(X, y)
        )
    assert_served(model, X.assign(town=X["town"].cat.rename_categories({"t02": "unseen"})))


def test_a_tree_of_one_leaf():
    X, y = numbers(50)
    assert_served(gbt.DecisionTreeRegressor(ccp_alpha=100).fit(X, y), X)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"label": [0, 1] * 10}, "named 'label'"),
        ({"a": ["", "b"] * 10}, "'a' has it as a category"),
        ({"a": pd.Categorical([1, "b"] * 10)}, "all text or all numbers"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(column, message):
    with pytest.raises(ValueError, match=message):
        gbt.BoostingClassifier(n_estimators=1).fit(pd.DataFrame(column), [0, 1] * 10).to_onnx()
