"""onnxruntime gives gbt's predictions, from the table's own columns."""

import json
import os
import shutil
import subprocess
from pathlib import Path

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


def test_columns_keep_their_names_and_the_graphs_own_give_way():
    X, y = numbers(200)
    names = ["label", "label_", "probabilities", "offset", ""]
    table, offset = pd.DataFrame(X[:, :5], columns=names), X[:, 0] / 2
    model = gbt.BoostingClassifier(n_estimators=3).fit(table, y > 0, offset=offset)
    exported = model.to_onnx()
    onnx.checker.check_model(exported)
    feed = dict(zip([*names[:4], "_", "offset_"], np.c_[table, offset].T[:, :, None]))
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    label, p = session.run(["label__", "probabilities_"], feed)
    np.testing.assert_array_equal(label, model.predict(table, offset))
    np.testing.assert_allclose(p, model.predict_proba(table, offset), atol=1e-12)


def test_no_root_looks_like_a_leaf_to_onnxruntime_1_23():
    x = np.arange(8.0)[:, None]
    stump = gbt.grow_tree(rows := gbt.Dataset(x, x[:, 0]), g=x[:, 0] - 4, h=1.0, max_depth=1)
    chain = gbt.grow_tree(rows, g=-(9 ** x[:, 0]), h=1.0, max_depth=2, reg_lambda=0)
    exported = gbt.from_trees([stump, chain], rows).to_onnx()
    (node,) = (node for node in exported.graph.node if node.op_type == "TreeEnsemble")
    lists = {attribute.name: attribute.ints for attribute in node.attribute}
    root = lists["tree_roots"][1]
    assert lists["nodes_trueleafs"][root] != lists["nodes_falseleafs"][root]
    assert lists["nodes_truenodeids"][root] != lists["nodes_falsenodeids"][root]
    assert exported.ir_version == 10


def with_levels(n_levels):
    """A model that splits on sets, and rows with missing and unseen categories."""
    random = np.random.default_rng(n_levels)
    code, x = random.integers(n_levels, size=1500), random.normal(size=1500)
    shop = pd.Series([f"s{k:03}" for k in code]).mask(random.random(1500) < 0.1)
    y = np.where(shop.isna(), 0, random.normal(size=n_levels)[code]) * (1 + x)
    X = pd.DataFrame({"shop": shop, "x": x})
    model = gbt.BoostingRegressor(n_estimators=6, max_depth=3, category_search="sets").fit(X, y)
    return model, X.replace("s001", "unseen")


def test_a_graph_with_sets_is_too_new_for_onnxruntime_1_22():
    model, X = with_levels(70)
    assert model.to_onnx().ir_version == 11
    assert_served(model, X)


@pytest.mark.slow
@pytest.mark.parametrize("n_levels", [5, 32, 70])
def test_onnxruntime_web_agrees(n_levels, tmp_path):
    """WebAssembly, like ARM, makes another integer of NaN than x86 does."""
    node = os.environ.get("GBT_NODE")  # With this set, as in CI, the test cannot be skipped.
    if not node:
        node = shutil.which("node")
        if not (node and (Path(__file__).parents[2] / "node_modules/onnxruntime-web").exists()):
            pytest.skip("ONNX is not tested in onnxruntime-web: run npm install")
    model, X = with_levels(n_levels)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.to_onnx().SerializeToString())
    columns = json.dumps(X.fillna({"shop": ""}).to_dict("list"))
    command = [node, Path(__file__).with_name("onnx_in_web.js"), path]
    done = subprocess.run(command, input=columns, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), model.predict(X), atol=1e-12)


def test_a_tree_of_one_leaf():
    X, y = numbers(50)
    assert_served(gbt.DecisionTreeRegressor(ccp_alpha=100).fit(X, y), X)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"a": ["", "b"] * 10}, "'a' has it as a category"),
        ({"a": pd.Categorical([1, "b"] * 10)}, "all text or all numbers"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(column, message):
    with pytest.raises(ValueError, match=message):
        gbt.BoostingClassifier(n_estimators=1).fit(pd.DataFrame(column), [0, 1] * 10).to_onnx()
