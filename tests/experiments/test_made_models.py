"""No experiment trains a default booster in place of a model that `fit` did not make."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import gbt
from tests.tables import numbers

X, Y = numbers(100)


def of_own_trees():
    rows = gbt.Dataset(X, Y)
    return gbt.from_trees([gbt.grow_tree(rows, g=-Y, h=1.0, max_depth=1)], rows)


MODELS = {
    "own trees": of_own_trees,
    "refitted": lambda: of_own_trees().refit(X, -Y),
    "xgboost": lambda: gbt.from_xgboost(xgboost.XGBRegressor(n_estimators=1).fit(X, Y)),
    "lightgbm": lambda: gbt.from_lightgbm(
        lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(X, Y)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_experiment_refuses_it_even_after_saving(name, tmp_path):
    MODELS[name]().save(tmp_path / "model.json")
    model = gbt.load(tmp_path / "model.json")
    for experiment in (
        lambda: gbt.compare(model, X, Y, bias_variance=True),
        lambda: gbt.cv(model, X, Y),
        lambda: gbt.benchmark({"mine": make_pipeline(model)}, {"table": (X, Y)}),
        lambda: cross_val_score(model, X, Y),
    ):
        with pytest.raises(ValueError, match="from_trees, from_xgboost"):
            experiment()


def test_the_ways_out_work():
    frozen = pytest.importorskip("sklearn.frozen")
    model = of_own_trees()
    kept = clone(frozen.FrozenEstimator(model)).fit(X, -Y)
    np.testing.assert_array_equal(kept.predict(X), model.predict(X))
    new = gbt.BoostingRegressor(**model.get_params()).fit(X, Y)
    assert clone(new).get_params()["n_estimators"] == 1
