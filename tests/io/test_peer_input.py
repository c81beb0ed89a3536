"""An imported or exported model gives the peer's predictions, or says why it cannot."""

import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse

import gbt
from tests.tables import numbers

X, Y = numbers(600)
CODE = np.arange(600) % 5
EFFECT = np.array([5.0, 0, 3, 1, 9])[CODE]
LIGHT = {"verbose": -1, "min_data_per_group": 5, "n_estimators": 5}
X_CATS = {"enable_categorical": True, "n_estimators": 5}


def agree(ours, theirs, table):
    np.testing.assert_allclose(ours.predict(table), theirs.predict(table), atol=1e-5)


def test_the_estimator_decides_between_labels_and_numbers(tmp_path):
    share = 1 / (1 + np.exp(Y))
    for theirs, y in [
        (xgboost.XGBRegressor(objective="binary:logistic"), share),
        (xgboost.XGBClassifier(objective="reg:logistic"), Y > 0),
    ]:
        theirs.fit(X, y).save_model(tmp_path / "model.json")
        agree(gbt.from_xgboost(theirs), theirs, X)
        agree(gbt.from_xgboost(tmp_path / "model.json"), theirs, X)
    for theirs in [
        lightgbm.LGBMRegressor(objective="binary", **LIGHT),
        lightgbm.LGBMClassifier(objective="cross_entropy", **LIGHT),
    ]:
        agree(gbt.from_lightgbm(theirs.fit(X, (Y > 0) * 1)), theirs, X)


def test_an_early_stopped_file(tmp_path):
    path, theirs = tmp_path / "model.json", xgboost.XGBRegressor(early_stopping_rounds=5)
    theirs.fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:])], verbose=False).save_model(path)
    agree(gbt.from_xgboost(path), theirs, X)
    theirs.get_booster().save_model(path)
    with pytest.warns(UserWarning, match="best_iteration"):
        found = gbt.from_xgboost(path).predict(X)
    np.testing.assert_allclose(found, theirs.get_booster().inplace_predict(X), atol=1e-5)


@pytest.mark.parametrize("missing", [-1, 0, 99])
def test_a_code_that_means_missing(missing):
    codes = np.where(CODE == 4, missing, CODE + 1)[:, None] * 1.0
    theirs = xgboost.XGBRegressor(feature_types=["c"], missing=missing, **X_CATS).fit(codes, EFFECT)
    agree(gbt.from_xgboost(theirs), theirs, np.vstack([codes, [[7], [2.5], [np.nan]]]))


def test_an_array_holds_codes_after_training_on_integer_categories():
    table = pd.DataFrame({"month": pd.Categorical(CODE + 1)})
    for convert, theirs in [
        (gbt.from_lightgbm, lightgbm.LGBMRegressor(**LIGHT)),
        (gbt.from_xgboost, xgboost.XGBRegressor(**X_CATS)),
    ]:
        ours = convert(theirs.fit(table, EFFECT))
        agree(ours, theirs, table)
        np.testing.assert_array_equal(ours.predict(CODE[:, None]), ours.predict(table))


def test_categories_beside_integer_codes_are_refused():
    table = pd.DataFrame({"c": pd.Categorical(10 * CODE), "k": np.arange(600) % 4})
    theirs = lightgbm.LGBMRegressor(**LIGHT).fit(table, EFFECT + table.k, categorical_feature=["k"])
    with pytest.raises(ValueError, match="'c' is categorical"):
        gbt.from_lightgbm(theirs).predict(table)


def test_a_file_with_no_category_names(tmp_path):
    table = pd.DataFrame({"c": pd.Categorical(np.array([*"edcba"])[CODE])})
    theirs = xgboost.XGBRegressor(**X_CATS).fit(table, EFFECT)
    document = json.loads(theirs.get_booster().save_raw("json"))
    del document["learner"]["gradient_booster"]["model"]["cats"]
    (tmp_path / "old.json").write_text(json.dumps(document))
    with pytest.warns(UserWarning, match="before 3.1"):
        gbt.from_xgboost(tmp_path / "old.json").save(tmp_path / "ours.json")
    agree(gbt.load(tmp_path / "ours.json"), theirs, table)


@pytest.mark.parametrize("names", [["Bern", "Genève", "Oslo", "Paris", "Zug"], [*"北东南西中"]])
def test_category_names_that_are_not_ascii(names):
    table = pd.DataFrame({"city": pd.Categorical(np.array(names)[CODE])})
    codes = table["city"].cat.codes.to_numpy(float)[:, None]
    theirs = xgboost.XGBRegressor(**X_CATS).fit(table, EFFECT)
    document = json.loads(theirs.get_booster().save_raw("json"))
    (stored,) = document["learner"]["gradient_booster"]["model"]["cats"]["enc"]
    if stored["offsets"][-1] == len("".join(names).encode()):  # XGBoost 3.4 keeps them whole.
        agree(gbt.from_xgboost(theirs), theirs, table)
    else:
        with pytest.raises(ValueError, match="not ASCII.*'city'"):
            gbt.from_xgboost(theirs).predict(table)
    agree(gbt.from_xgboost(theirs), theirs, codes)
    model = gbt.BoostingRegressor(n_estimators=3).fit(table, EFFECT)
    with pytest.warns(UserWarning) as said:
        booster = model.to_xgboost()
    assert "not ASCII, as in 'city'" in str(said[-1].message)
    np.testing.assert_allclose(booster.inplace_predict(codes), model.predict(table), atol=1e-5)


def test_the_cure_for_an_export_of_text_works():
    table = pd.DataFrame({"c": np.array([*"edcba"])[CODE]})
    model = gbt.BoostingRegressor(n_estimators=3).fit(table[CODE > 0], EFFECT[CODE > 0])
    with pytest.warns(UserWarning, match="unseen levels.*set_categories"):
        booster = model.to_xgboost()
    levels = json.loads(booster.attr("categories"))["c"]
    cured = table.assign(c=table["c"].astype("category").cat.set_categories(levels))
    np.testing.assert_allclose(booster.inplace_predict(cured), model.predict(table), atol=1e-5)


def test_the_cure_gives_the_codes_that_xgboost_goes_by_before_it_kept_names():
    table = pd.DataFrame({"c": pd.Categorical(np.array([2, 5, 9, 11, 12])[CODE])})
    model = gbt.BoostingRegressor(n_estimators=3).fit(table, EFFECT)
    with pytest.warns(UserWarning, match="set_categories"):
        booster = model.to_xgboost()
    codes = table["c"].cat.set_categories(json.loads(booster.attr("categories"))["c"]).cat.codes
    found = booster.inplace_predict(codes.to_numpy(float)[:, None])
    np.testing.assert_allclose(found, model.predict(table), atol=1e-5)


def test_an_export_has_one_base_score_since_older_xgboost_misreads_a_list(monkeypatch):
    monkeypatch.setattr(xgboost, "Booster", lambda model_file: json.loads(model_file))
    document = gbt.BoostingClassifier(n_estimators=1).fit(X, CODE).to_xgboost()
    assert float(document["learner"]["learner_model_param"]["base_score"]) == 0


@pytest.mark.parametrize(
    ("missing", "form", "word"),
    [
        (-999, np.asarray, "missing=-999"),
        (0, sparse.csr_array, "missing=0"),
        (np.nan, sparse.csr_array, "sparse rows"),
    ],
)
def test_an_export_that_would_misread_the_training_rows_is_refused(missing, form, word):
    table = np.where(X > 0, X, np.nan_to_num(missing)).astype("f4")
    model = gbt.BoostingRegressor(n_estimators=2, missing=missing).fit(form(table), Y)
    with pytest.raises(ValueError, match=f"{word}.*prepared=True"):
        model.to_xgboost()
    prepared = np.where(table == missing, np.nan, table)
    found = model.to_xgboost(prepared=True).inplace_predict(prepared)
    np.testing.assert_allclose(found, model.predict(form(table)), atol=1e-5)


def test_xgboosts_missing_may_be_none():
    table = np.where(X > 1, np.nan, X)
    theirs = xgboost.XGBRegressor(n_estimators=3).fit(table, Y)
    expected = theirs.predict(table)
    ours = gbt.from_xgboost(theirs.set_params(missing=None))
    np.testing.assert_allclose(ours.predict(table), expected, atol=1e-5)


def test_columns_of_several_levels_go_both_ways():
    names = pd.MultiIndex.from_product([["a", "b"], [1, 2]])
    table = pd.DataFrame(X[:, :4].astype("f4"), columns=names)
    theirs = xgboost.XGBRegressor(n_estimators=3).fit(table, Y)
    agree(gbt.from_xgboost(theirs), theirs, table)
    ours = gbt.BoostingRegressor(n_estimators=3).fit(table, Y)
    found = ours.to_xgboost().inplace_predict(table)
    np.testing.assert_allclose(found, ours.predict(table), atol=1e-5)


@pytest.mark.parametrize("dtype", ["i8", "i4", "u4", "f8"])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_large_integers_are_rounded_where_lightgbm_rounds_them(dtype, form):
    seconds = np.random.default_rng(0).integers(20_000, size=(1000, 1))
    table = form((1_700_000_000 + seconds).astype(dtype))
    theirs = lightgbm.LGBMRegressor(**LIGHT).fit(table, np.sin(seconds[:, 0] / 300))
    agree(gbt.from_lightgbm(theirs), theirs, table)


def test_max_delta_step_is_not_taken_for_max_depth():
    with pytest.raises(TypeError, match="use reg_lambda"):
        gbt.BoostingRegressor(max_delta_step=1)


def xgboost_document(**params):
    theirs = xgboost.XGBRegressor(n_estimators=8, **params).fit(X, Y)
    return theirs, json.loads(theirs.get_booster().save_raw("json"))


def from_document(document, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(document))
    return gbt.from_xgboost(tmp_path / "model.json")


def from_text(text, tmp_path):
    (tmp_path / "model.txt").write_text(text)
    return gbt.from_lightgbm(tmp_path / "model.txt")


def test_dart_in_the_old_layout_and_the_new(tmp_path):
    theirs, document = xgboost_document(booster="dart", rate_drop=0.5)
    booster = document["learner"]["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    weights = booster.get("weight_drop") or model.pop("weight_drop")
    assert min(weights) < 0.9
    for layout in (
        {"name": "dart", "gbtree": {"name": "gbtree", "model": model}, "weight_drop": weights},
        {"name": "gbtree", "model": model | {"weight_drop": weights}},
    ):
        document["learner"]["gradient_booster"] = layout
        agree(from_document(document, tmp_path), theirs, X)


@pytest.mark.parametrize(
    "place, is_refused",
    [
        ("learner/objective", True),
        ("learner/learner_model_param", True),
        ("learner/gradient_booster", True),
        ("learner/gradient_booster/model", True),
        ("learner/gradient_booster/model/gbtree_model_param", True),
        ("learner/gradient_booster/model/trees/5", True),
        ("learner/gradient_booster/model/trees/5/tree_param", True),
        ("learner/objective/reg_loss_param", False),
        ("learner/attributes", False),
        ("learner", False),
    ],
)
def test_a_new_field_of_xgboosts(place, is_refused, tmp_path):
    theirs, document = xgboost_document()
    part = document
    for step in place.split("/"):
        part = part[int(step) if step.isdigit() else step]
    part["leaf_scale"] = "2"
    if is_refused:
        with pytest.raises(ValueError, match="field 'leaf_scale'"):
            from_document(document, tmp_path)
    else:
        agree(from_document(document, tmp_path), theirs, X)


@pytest.mark.parametrize(
    "before, added, is_refused",
    [
        ("\nlabel_index=", "\nleaf_scale=2", True),
        ("\nshrinkage=", "\nleaf_scale=2", True),
        ("\nfeature_names=", " leaf_scale:2", True),  # on the objective's line
        ("\n[metric:", "\n[leaf_scale: 2]", False),
        ("\npandas_categorical:", "\nleaf_scale:2", False),
    ],
)
def test_a_new_field_of_lightgbms(before, added, is_refused, tmp_path):
    theirs = lightgbm.LGBMRegressor(**LIGHT).fit(X, Y)
    text = theirs.booster_.model_to_string().replace(before, added + before, 1)
    assert "leaf_scale" in text
    if is_refused:
        with pytest.raises(ValueError, match="field 'leaf_scale'"):
            from_text(text, tmp_path)
    else:
        agree(from_text(text, tmp_path), theirs, X)


def test_a_file_of_lightgbm_2(tmp_path):
    """It has no sums of h, no sizes of trees, and no line that ends the trees."""
    theirs = lightgbm.LGBMRegressor(**LIGHT).fit(X, Y)
    trees = theirs.booster_.model_to_string().split("end of trees")[0]
    trees = re.sub(r"(?m)^(leaf_weight|internal_weight|is_linear|tree_sizes)=.*\n", "", trees)
    ours = from_text(trees + "\nfeature importances:\n\npandas_categorical:null\n", tmp_path)
    agree(ours, theirs, X)
    np.testing.assert_allclose(ours.contributions(X), theirs.predict(X, pred_contrib=True))
    with pytest.raises(ValueError, match="truncated"):
        from_text(trees, tmp_path)


LARGE_CODES = np.array([3, 2**17, 2**17 + 1, 250_000, 999_999])


@pytest.mark.parametrize("peer", ["lightgbm", "xgboost"])
def test_large_category_codes(peer, tmp_path):
    # XGBoost's own splits list every code up to the highest, so it gets lower ones.
    highest = 10**6 if peer == "lightgbm" else 2**17 + 9
    codes = np.c_[np.minimum(LARGE_CODES, highest)[CODE], CODE % 3, Y]
    if peer == "lightgbm":
        theirs = lightgbm.LGBMRegressor(**LIGHT).fit(codes, EFFECT + Y, categorical_feature=[0, 1])
    else:
        theirs = xgboost.XGBRegressor(feature_types=[*"ccq"], max_depth=2, **X_CATS)
        theirs.fit(codes, EFFECT + Y)
    odd = [0, 1, 4, -1, -0.5, 2**17 + 0.5, 2**17 + 2, 10**7, np.nan]
    rows = np.vstack([codes, np.c_[odd, odd, np.zeros(len(odd))]])
    ours = getattr(gbt, f"from_{peer}")(theirs)
    ours.save(tmp_path / "ours.json")
    agree(ours, theirs, rows)
    agree(gbt.load(tmp_path / "ours.json"), theirs, rows)
    if peer == "lightgbm":  # Only the codes in use are kept.
        assert (tmp_path / "ours.json").stat().st_size < 50_000


def test_more_named_categories_than_gbt_would_train_on():
    shops = pd.Categorical.from_codes(LARGE_CODES[CODE] % 140_000, np.arange(140_000) + 7)
    table = pd.DataFrame({"shop": shops})
    theirs = lightgbm.LGBMRegressor(**LIGHT).fit(table, EFFECT)
    ours = gbt.from_lightgbm(theirs)
    agree(ours, theirs, table)
    np.testing.assert_array_equal(ours.predict(shops.codes[:, None]), theirs.predict(table))
