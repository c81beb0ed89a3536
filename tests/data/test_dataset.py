"""`Dataset`, offsets, side columns and integer categories."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.model_selection import KFold, cross_val_score, cross_validate

import gbt
from gbt.growth import sources
from tests.tables import METHODS, assert_same_model, classes, frame, numbers

X, Y = numbers(600)
RANDOM = np.random.default_rng(1)
OFFSET = np.log(RANDOM.uniform(0.1, 9, 600))
COUNTS = RANDOM.poisson(np.exp(OFFSET + 0.5 * X[:, 0]))
FOLDS = list(KFold(3).split(X))


def regressor(**params):
    return gbt.BoostingRegressor(**{"n_estimators": 5, "max_depth": 3, "random_state": 0} | params)


class Shifted(gbt.Objective):
    """Squared loss to y + shift, which checks that its rows came with it."""

    by_row = True

    def gradients(self, y, score, shift, twice):
        np.testing.assert_array_equal(twice, 2 * y)
        return score - y - shift, 1.0

    def loss(self, y, score, shift):
        return (score - y - shift) ** 2 / 2


SIDE = {"shift": OFFSET, "twice": 2 * Y}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("table", [X, frame()[0], sparse.csc_array(X * (X > 0))])
def test_a_dataset_gives_the_same_model_and_is_prepared_once(method, table, monkeypatch):
    data, weights = gbt.Dataset(table, Y), np.arange(600) % 3
    model = regressor(split_method=method)
    for given in {}, {"sample_weight": weights}:
        assert_same_model(model._unfitted().fit(data, **given), model.fit(table, Y, **given))
    np.testing.assert_array_equal(model.predict(data), model.predict(table))
    assert model.explain_split(data, sample_weight=weights).candidates["chosen"].sum() == 1
    expected = model._unfitted().set_params(max_depth=2).fit(table, Y)
    monkeypatch.setattr(sources.Source, "__init__", None)
    assert_same_model(model.set_params(max_depth=2).fit(data), expected)


def test_later_edits_do_not_reach_a_dataset():
    table, y, offset, side = X.copy(), pd.Series(Y.copy()), OFFSET.copy(), pd.DataFrame(SIDE)
    data = gbt.Dataset(table, y, offset=offset, side=side)
    table[:], y[:], offset[:], side.iloc[:] = 0, 0, 0, 0
    expected = regressor(objective=Shifted()).fit(X, Y, offset=OFFSET, side=SIDE)
    assert_same_model(
        regressor(objective=Shifted()).fit(pickle.loads(pickle.dumps(data))), expected
    )
    for column in data.y, data.offset, data.side["shift"]:
        with pytest.raises(ValueError, match="read-only"):
            column[0] = 1


def test_poisson_with_an_offset_is_lightgbms_with_an_init_score():
    model = regressor(objective="poisson", split_method="exact", reg_lambda=1).fit(
        X.round(1), COUNTS, offset=OFFSET
    )
    assert model.base_score_ == pytest.approx(np.log(COUNTS.sum() / np.exp(OFFSET).sum()))
    start = OFFSET + model.base_score_
    peer = lightgbm.LGBMRegressor(
        objective="poisson", n_estimators=5, max_depth=3, reg_lambda=1, min_child_samples=1,
        min_data_in_bin=1, poisson_max_delta_step=1e-12, verbose=-1,
    ).fit(X.round(1), COUNTS, init_score=start)  # fmt: skip
    found = model.predict(X.round(1), offset=OFFSET)
    np.testing.assert_allclose(found, peer.predict(X.round(1)) * np.exp(start), rtol=1e-5)
    assert model.history_.iloc[-1, 0] == pytest.approx(mean_poisson_deviance(COUNTS, found))
    np.testing.assert_array_equal([*model.staged_predict(X.round(1), OFFSET)][-1], found)
    np.testing.assert_allclose(model.contributions(X.round(1), OFFSET).sum(axis=1), np.log(found))


@pytest.mark.parametrize("count", [2, 3])
def test_a_classifiers_first_score_allows_for_the_offset(count):
    y, offset = classes(Y, count), OFFSET if count == 2 else np.outer(OFFSET, [1, 0, -1])
    run = gbt.BoostingClassifier().start(X, y, offset=offset)
    assert np.abs(run.gradients[0].mean(axis=0)).max() < 1e-7
    np.testing.assert_array_equal(run.step(2).scores, run.model.raw_score(X, offset))


def test_predicting_without_the_offset_is_refused_even_after_saving(tmp_path, recwarn):
    regressor().fit(X, Y, offset=OFFSET).save(tmp_path / "model.json")
    model = gbt.load(tmp_path / "model.json")
    model.predict(X, offset=0), model.predict(gbt.Dataset(X, offset=OFFSET))
    assert not recwarn
    with pytest.raises(ValueError, match="trained with an offset.*offset=0"):
        model.predict(X)
    with pytest.raises(ValueError, match="not the data"):
        model.explain_split(X, Y, offset=OFFSET[::-1])


@pytest.mark.parametrize(
    ("model", "y", "methods"),
    [
        (regressor(calibration=True), Y, "predict staged_predict raw_score predict_interval"),
        (regressor(objective="normal", calibration=None), Y, "predict_distribution"),
        (
            gbt.BoostingClassifier(n_estimators=2),
            Y > 0,
            "predict predict_proba decision_function staged_predict staged_predict_proba "
            "staged_decision_function",
        ),
    ],
)
def test_every_prediction_needs_the_offset_and_no_explanation_does(model, y, methods):
    table = X[:, :2]
    offset = np.c_[OFFSET, 0 * OFFSET] if model.objective == "normal" else OFFSET
    model.fit(table, y, offset=offset)
    for name in methods.split():
        getattr(model, name)(table, offset=0)
        for forgetful in table, gbt.Dataset(table):
            with pytest.raises(ValueError, match="offset=0"):
                getattr(model, name)(forgetful)
    np.testing.assert_allclose(model.contributions(table).sum(-1), model.raw_score(table, 0))
    assert len(model.apply(table)) == len(table)
    assert gbt.plot_dependence(model, table, 0).lines and gbt.plot_tree(model, X=table).texts


def test_columns_follow_their_rows_everywhere():
    model, data = regressor(objective=Shifted()), gbt.Dataset(X, Y, offset=X[:, 4], side=SIDE)
    plain, target = regressor(), Y + OFFSET - X[:, 4]
    expected = gbt.cv(plain, X, target, folds=FOLDS).history["valid_rmse_mean"]
    curves = [model.fit(data[a], eval_set=data[b]).history_["valid_loss"] for a, b in FOLDS]
    np.testing.assert_allclose(np.mean(np.sqrt(2 * np.array(curves)), axis=0), expected, rtol=1e-4)
    found = gbt.cv(model, X, Y, offset=X[:, 4], side=SIDE, folds=FOLDS).history["valid_loss_mean"]
    np.testing.assert_allclose(found, np.mean(curves, axis=0))
    assert gbt.compare(model, data, folds=FOLDS, regret=True).table["loss"][0] == found.iloc[-1]
    held = {"validation_fraction": 0.3, "subsample": 0.5}
    ours, theirs = model.set_params(**held).fit(data), plain.set_params(**held).fit(X, target)
    np.testing.assert_allclose(np.sqrt(2 * ours.history_), theirs.history_, rtol=1e-4)
    assert ours.explain_split(data, tree=3).candidates["chosen"].sum() == 1


def test_scikit_learn_routes_offsets_and_side_columns_and_splits_a_dataset():
    model, data = regressor(objective=Shifted()), gbt.Dataset(X, Y, offset=OFFSET, side=SIDE)
    expected = [r2_score(Y[b], model.fit(data[a]).predict(data[b])) for a, b in FOLDS]
    with sklearn.config_context(enable_metadata_routing=True):
        routed = model._unfitted().set_fit_request(offset=True, side=True)
        params = {"offset": OFFSET, "side": pd.DataFrame(SIDE)}
        found = cross_validate(routed.set_score_request(offset=True), X, Y, params=params, cv=FOLDS)
    assert found["test_score"].tolist() == expected
    assert cross_val_score(model, data, cv=FOLDS).tolist() == expected


def test_every_plug_in_gets_what_it_names():
    seen = {}

    class Loss(gbt.Objective):
        def gradients(self, y, score, round, random, weight=2.0):
            seen.setdefault("loss", {})[round] = random.random()
            return weight * (score - y), weight

    class Rows(gbt.Sampler):
        def sample(self, g, h, random, town, round):
            return town == ["a", "b"][round % 2]

    class Cuts(gbt.Proposer):
        every_tree = True

        def propose(self, values, weights, feature, round, g):
            return [round + 0 * g[0]]

    def in_town(y, prediction, town):
        return float(np.mean(town == "a"))

    side = {"town": pd.Categorical(np.where(X[:, 4] > 1, "a", "b"))}
    model = regressor(objective=Loss(), sampler=Rows(), split_method=Cuts(), eval_metric=in_town)
    first = dict(model.fit(X, Y, side=side) and seen["loss"])
    assert len({first[k] for k in range(5)}) == 5
    shown = model.explain_round(X, Y, 2, side=side)
    assert shown.rows.tolist() == np.flatnonzero(X[:, 4] > 1).tolist() and seen["loss"] == first
    assert shown.thresholds(0).tolist() == [2] and (shown.h == 2).all()
    assert model.history_["train_in_town"][0] == np.mean(X[:, 4] > 1)


@pytest.mark.parametrize(
    "given, message",
    [
        ({"side": SIDE | {"shift": OFFSET[1:]}}, "side column 'shift' has 599"),
        ({"side": {"shift": OFFSET}}, "asks for 'twice'"),
        ({"side": SIDE | {"h": Y}}, "name other than"),
        ({"side": OFFSET}, "dict of columns"),
        ({"side": SIDE, "offset": np.append(OFFSET[1:], np.nan)}, "offset contains NaN"),
        ({"side": SIDE, "offset": np.append(OFFSET[1:], np.inf)}, "offset contains infinity"),
        ({"side": SIDE, "offset": OFFSET[1:]}, "offset has 599"),
        ({"side": SIDE, "offset": X}, "a column for each of 1"),
        ({"side": SIDE, "eval_set": [(X, Y)]}, "asks for 'shift'"),
        ({"side": SIDE, "offset": Y, "eval_set": gbt.Dataset(X, Y, side=SIDE)}, "needs one"),
    ],
)
def test_bad_columns_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        regressor(objective=Shifted()).fit(X, Y, **given)


def test_what_cannot_take_an_offset_or_is_given_twice():
    with pytest.raises(ValueError, match="offset is for gradient boosting"):
        gbt.RandomForestRegressor().fit(X, Y, offset=OFFSET)
    with pytest.raises(ValueError, match="y is given twice"):
        regressor().fit(gbt.Dataset(X, Y), -Y)


def test_integer_codes_equal_a_category_column():
    codes = np.random.default_rng(1).integers(-1, 9, 600)
    table, y = pd.DataFrame({"x": X[:, 0], "zip": codes}), Y + codes % 2
    expected = regressor().fit(table.assign(zip=pd.Categorical(codes, range(9))), y)
    for given, names in (table, ["zip"]), (table.to_numpy("f4"), [1]), (table, [False, True]):
        model = regressor(categorical_features=names, missing=-1).fit(given, y)
        np.testing.assert_allclose(model.predict(given), expected.predict(table), atol=1e-12)
        assert model.trees_[0].nodes["categories"].max() >= 0
    with pytest.raises(ValueError, match="'x', but .* is no integer code"):
        regressor(categorical_features=["x"]).fit(table, y)
