import lightgbm
import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import LinearSVC

import gbt
from tests.plot.test_plots import svg_text
from tests.tables import classes, frame, numbers

X, Y = numbers()


def test_losses_and_the_interval_by_hand():
    folds, models = KFold(4), {"mean": DummyRegressor(), "ridge": Ridge()}
    result = gbt.benchmark(models, {"t": (X, Y)}, seeds=1, folds=folds)
    a, b = (
        -cross_val_score(model, X, Y, cv=folds, scoring="neg_root_mean_squared_error")
        for model in models.values()
    )
    half = stats.t.ppf(0.975, 3) * np.sqrt((b - a).var(ddof=1) * (1 / 4 + 75 / 225))
    found = result.table.iloc[1][["loss", "difference", "low", "high"]].tolist()
    mean = (b - a).mean()
    assert found == pytest.approx([b.mean(), mean, mean - half, mean + half])
    assert (
        result.ranks.to_dict() == {"ridge": 1, "mean": 2} and (result.scores["seconds"] > 0).all()
    )


def test_it_draws_the_splits_and_seeds_of_compare():
    table, y = frame()
    y = np.array(["no", "so-so", "yes"])[classes(y, 3)]
    model = gbt.BoostingClassifier(n_estimators=5, subsample=0.5)
    found = gbt.benchmark({"gbt": model}, {"t": (table, y)}, seeds=2).scores["loss"]
    np.testing.assert_allclose(found, gbt.compare(model, table, y, seeds=2).scores.loc[0])


def test_a_failure_loses_nothing_else():
    few = {"n_estimators": 20, "verbose": -1}
    models = {
        "gbt": (gbt.BoostingRegressor(n_estimators=20), gbt.BoostingClassifier(n_estimators=20)),
        "$lightgbm": (lightgbm.LGBMRegressor(**few), lightgbm.LGBMClassifier(**few)),
        "linear": (Ridge(), LogisticRegression()),
    }
    tables = {"gaps": numbers(gaps=0.1), "$classes": (sparse.coo_matrix(X), list(classes(Y)))}
    with pytest.warns(UserWarning, match="linear failed on gaps: ValueError: Input X contains NaN"):
        result = gbt.benchmark(models, tables, seeds=1)
    table = result.table
    assert table["loss"].isna().tolist() == (table["error"] != "").tolist() == [0, 0, 1, 0, 0, 0]
    assert table["metric"].tolist() == ["rmse"] * 3 + ["log_loss"] * 3 and table["rank"][2] == 3
    assert all(word in svg_text(result.plot()) for word in ("failed", "$lightgbm", "$classes"))
    assert "NaN" in repr(result) and "$lightgbm" not in result._repr_html_()


def test_other_metrics():
    models, tables = {"svm": LinearSVC(), "prior": DummyClassifier()}, {"t": (X, classes(Y))}
    error, accuracy = (gbt.benchmark(models, tables, metric=name) for name in (None, "accuracy"))
    np.testing.assert_allclose(error.table["loss"], 1 - accuracy.table["loss"])
    assert error.ranks.index[0] == accuracy.ranks.index[0] == "svm"


def test_bad_input_is_refused_before_any_fit():
    with pytest.raises(ValueError, match="table 'short'"):
        gbt.benchmark({"ridge": Ridge()}, {"fine": (X, Y), "short": (X, Y[1:])})
    with pytest.raises(ValueError, match="baseline"):
        gbt.benchmark({"ridge": Ridge()}, {"t": (X, Y)}, baseline="lasso")
