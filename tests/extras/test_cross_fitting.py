"""Folds are scikit-learn's own, miss no row, class or group, and never turn random in silence."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import model_selection as splitters
from sklearn.datasets import load_wine
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

import gbt
from gbt.data import folds
from gbt.data.dataset import Given
from tests.tables import numbers

X, Y = numbers(300)
YEARS = np.random.default_rng(0).integers(1995, 2007, 300)
LABELS = np.array(["pear", "apple", "fig"])[np.arange(300) * 7 % 5 % 3]


def read(model, *given, **more):
    return model._reader.read(Given(*given, **more))


class LaterYears:
    """A splitter of a user's, which reads the groups' own values, and X."""

    def split(self, X, y, groups):
        yield np.flatnonzero(groups < 2002), np.flatnonzero((groups >= 2002) & (X[:, 0] > 0))


@pytest.mark.parametrize("weights", [None, np.arange(300) % 7])
@pytest.mark.parametrize(
    ("splitter", "groups"),
    [
        (splitters.GroupKFold(3), YEARS),
        (splitters.GroupKFold(3), np.char.add("y", (-YEARS).astype(str))),
        (splitters.GroupShuffleSplit(2, random_state=1), YEARS),
        (splitters.LeaveOneGroupOut(), YEARS),
        (splitters.StratifiedGroupKFold(3, shuffle=True, random_state=1), YEARS),
        (LaterYears(), YEARS),
        (splitters.StratifiedShuffleSplit(2, random_state=1), None),
        (splitters.KFold(4, shuffle=True, random_state=1), None),
        (splitters.TimeSeriesSplit(3, gap=5), None),
    ],
)
def test_a_splitter_gives_scikit_learns_own_folds(splitter, groups, weights):
    data = read(gbt.BoostingClassifier(), X, LABELS, weights, groups=groups)
    counts = np.ones(300) if weights is None else weights
    found = folds.read_folds(splitter, data, 0)
    for ours, theirs in zip(found, splitter.split(X, LABELS, groups), strict=True):
        for our_rows, their_rows in zip(ours, theirs):
            np.testing.assert_array_equal(our_rows, their_rows[counts[their_rows] > 0])


@pytest.mark.parametrize(
    "cv",
    [
        None,
        4,
        splitters.TimeSeriesSplit(2, test_size=10),
        splitters.ShuffleSplit(3, test_size=0.3),
        splitters.RepeatedKFold(n_splits=3, n_repeats=2),
        splitters.PredefinedSplit(np.where(np.arange(300) < 250, -1, 0)),
    ],
)
def test_every_row_is_cross_fitted_once_and_never_from_itself(cv):
    data = read(gbt.BoostingRegressor(cv=cv), X, Y, np.arange(300) % 9)
    found = folds.cross_fitting_folds(data, 5, "a test")
    np.testing.assert_array_equal(np.sort(np.concatenate([held for _, held in found])), data.rows)
    for train, held in found:
        assert len(train) > 150 and not np.intersect1d(train, held).size
    if isinstance(cv, splitters.TimeSeriesSplit):  # No row learns from one that is judged later.
        assert max(train.max() for train, held in found if held.min() < 280) < 280


def test_drawn_folds_share_out_a_rare_class():
    y = np.isin(np.arange(300), [5, 6, 200])
    data = read(gbt.BoostingClassifier(), X, y)
    for purpose in "abcdef":
        assert [y[held].sum() for _, held in folds.judging_folds(data, 3, purpose)] == [1, 1, 1]


@pytest.mark.parametrize("seed", range(8))
def test_held_out_groups_have_every_class(seed):
    clinic = np.arange(600) // 12
    y = np.isin(clinic, [3, 17, 40])
    data = read(gbt.BoostingClassifier(), np.tile(X, (2, 1)), y, groups=clinic)
    train, held = folds.hold_out(data, 0.2, seed)
    assert held.y.sum() == 12 and train.active(train.y).sum() == 24 and 108 <= held.n_rows <= 132
    assert [y[held].sum() for _, held in folds.deal(data, 3, seed)] == [12, 12, 12]


def test_an_auc_of_one_class_is_not_watched():
    model = gbt.BoostingClassifier(early_stopping_rounds=3, eval_metric="auc")
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, Y > 0, eval_set=(X[Y > 0], Y[Y > 0] > 0))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    "params", [{"calibration": True}, {"n_estimators": "auto"}, {"early_stopping_rounds": 3}]
)
def test_folds_never_cut_a_group_or_turn_random(params):
    model = gbt.BoostingRegressor(**params)
    with pytest.raises(ValueError, match="both sides"):
        model.set_params(cv=splitters.KFold(3)).fit(X, Y, groups=YEARS)
    with pytest.raises(ValueError, match="cv cannot split.*groups"):
        model.set_params(cv=splitters.GroupKFold(3)).fit(X, Y, np.arange(300) > 0)
    with pytest.raises(ValueError, match="cv cannot split.*groups"):
        gbt.compare(model, X, Y, folds=2)


def test_two_groups_are_enough_beside_a_rare_category():
    table = pd.DataFrame({"x": X[:, 0], "shop": pd.Categorical(np.arange(300) % 70)})
    model = gbt.BoostingRegressor(n_estimators=30, max_depth=2, calibration=True)
    low, high = model.fit(table, Y, groups=np.arange(300) < 150).predict_interval(table).T
    assert np.mean((low <= Y) & (high >= Y)) > 0.88


def test_a_calibration_needs_the_classes_in_its_folds():
    X, y = load_wine(return_X_y=True)
    model = gbt.BoostingClassifier(n_estimators=20, calibration=True)
    with pytest.raises(ValueError, match="class that has no row"):
        model.set_params(cv=splitters.KFold(3)).fit(X, y)
    y[0] = 3  # One row of a class of its own tells nothing of the others' probabilities.
    assert (
        log_loss(y[1:], model.set_params(cv=None).fit(X, y).predict_proba(X[1:]), labels=range(4))
        < 0.1
    )


@pytest.mark.parametrize("kind", [gbt.BoostingClassifier, gbt.RandomForestClassifier])
@pytest.mark.parametrize("strength", [0.0, 0.5])
def test_a_calibration_keeps_the_rows_in_their_order(kind, strength):
    """The rows are sorted by class, so each fold trains on too few of the class that it judges."""
    y = strength * X[:, 0] + np.random.default_rng(1).normal(size=300) > 0
    order = np.argsort(y)
    plain = kind(n_estimators=10, max_depth=3, cv=splitters.KFold(5), random_state=0)
    before = plain.fit(X[order], y[order]).predict_proba(X)[:, 1]
    after = plain.set_params(calibration=True).fit(X[order], y[order]).predict_proba(X)[:, 1]
    assert roc_auc_score(y, after) == pytest.approx(roc_auc_score(y, before), abs=0.005)


def rare_events(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    return X, random.random(n_rows) < expit(1.6 * X[:, 1] - 3.8)


@pytest.mark.parametrize(
    "params",
    [
        {"early_stopping_rounds": 10, "validation_fraction": 0.3},
        {"early_stopping_rounds": 10, "validation_fraction": 0.3, "eval_metric": "log_loss"},
        {"n_estimators": "auto"},
    ],
)
@pytest.mark.parametrize("class_weight", ["balanced", {True: 15}])
def test_stopping_watches_the_loss_as_training_weighs_it(params, class_weight):
    X_new, y_new = rare_events(10_000, 1)
    model = gbt.BoostingClassifier(max_depth=2, class_weight=class_weight, random_state=0, **params)
    model.fit(*rare_events(4000, 0))
    assert 12 < model.n_estimators_ < 100
    assert balanced_accuracy_score(y_new, model.predict(X_new)) > 0.73


def test_the_best_round_is_that_of_the_weighted_loss_after_a_warm_start_too():
    (X, y), (X_new, y_new) = rare_events(1500, 0), rare_events(1500, 1)
    model = gbt.BoostingClassifier(
        n_estimators=30, learning_rate=0.3, max_depth=3, class_weight={True: 12}
    )
    staged = list(model.fit(X, y).staged_predict_proba(X_new))
    weighted = [log_loss(y_new, p, sample_weight=1 + 11 * y_new) for p in staged]
    model = model._unfitted().set_params(early_stopping_rounds=30, warm_start=True)
    for n_rounds in 25, 30:
        model.set_params(n_estimators=n_rounds).fit(X, y, eval_set=(X_new, y_new))
    assert 3 < model.best_iteration_ == np.argmin(weighted) < 24
    np.testing.assert_allclose(
        model.history_["valid_log_loss"], [log_loss(y_new, p) for p in staged]
    )
