"""Pairs of features, each of which could spoil the other, give the right values."""

import numpy as np
import pandas as pd
import pytest

import gbt
from tests.tables import assert_same_model, numbers

X, Y = numbers(1000, 4)


class Squared(gbt.Objective):
    def gradients(self, y, score):
        return score - y, 1.0

    def loss(self, y, score):
        return (score - y) ** 2 / 2


def test_out_of_bag_predictions_of_separate_targets():
    model = gbt.RandomForestRegressor(oob_score=True, max_depth=3, n_estimators=9, random_state=0)
    alone = model.fit(X, Y).oob_prediction_
    model.set_params(outputs="separate").fit(X, np.column_stack([Y, 100 + Y]))
    np.testing.assert_allclose(model.oob_prediction_, np.column_stack([alone, 100 + alone]))


def test_a_criterion_that_reads_the_score_with_a_quantile():
    def newton(left, right):
        return left[0] ** 2 / left[1] + right[0] ** 2 / right[1]

    criterion = gbt.Criterion(newton, lambda g, score: np.column_stack([g, 1 + 0 * score]))
    model = gbt.BoostingRegressor(objective=gbt.Quantile(0.9), criterion=criterion, max_depth=2)
    new, truth = numbers(2000, 4, seed=1)
    assert (truth < model.fit(X, Y).predict(new)).mean() == pytest.approx(0.9, abs=0.04)


def test_a_criterion_finds_the_best_set_of_categories():
    def gini(left, right):
        return (left**2).sum() / left.sum() + (right**2).sum() / right.sum()

    code = np.arange(1000) % 10
    table, y = pd.DataFrame({"code": pd.Categorical(code)}), np.isin(code, [0, 3, 4, 8])
    criterion = gbt.Criterion(gini, lambda y: np.column_stack([y == 0, y == 1]))
    model = gbt.DecisionTreeClassifier(criterion=criterion, max_depth=1)
    np.testing.assert_array_equal(model.fit(table, y).predict(table), y)


def test_linear_leaves_obey_max_step():
    class Capped(Squared):
        max_step = 0.5

    model = gbt.BoostingRegressor(objective=Capped(), leaf=gbt.LinearLeaves(), learning_rate=1)
    steps = model.set_params(n_estimators=1, max_depth=2).fit(X, Y).predict(X) - model.base_score_
    assert np.abs(steps).max() == pytest.approx(0.5)


def test_a_loss_is_minimised_whatever_its_name():
    class Named(Squared):
        metric_name = "log_score"

    stops = {"max_depth": 2, "early_stopping_rounds": 5, "validation_fraction": 0.3}
    named, plain = (
        gbt.BoostingRegressor(objective=loss, random_state=0, **stops).fit(X, Y)
        for loss in (Named(), Squared())
    )
    assert named.best_iteration_ == plain.best_iteration_ > 5


def test_a_side_column_with_a_name_that_gbt_offers():
    class Mine(gbt.LeafRule):
        def values(self, tree, leaf, g, h, held):
            return tree

    def fit(leaf, **given):
        return gbt.BoostingRegressor(leaf=leaf, n_estimators=3, random_state=0).fit(X, Y, **given)

    side = {"held": X[:, 1] > 0}
    assert_same_model(fit(gbt.HonestLeaves(), side=side), fit(gbt.HonestLeaves()))
    with pytest.raises(ValueError, match="'held', which is both a side column"):
        fit(Mine(), side=side)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_export_reads_integer_categories_by_their_values():
    table = np.tile([1.0, 2.0, 7.0], 20)[:, None]
    model = gbt.BoostingRegressor(categorical_features=[0]).fit(table, 10.0 * (table[:, 0] == 2))
    found = model.to_xgboost().inplace_predict(table)
    np.testing.assert_allclose(found, model.predict(table), atol=1e-4)


def test_replay_on_a_system_whose_exp_has_other_last_bits():
    class Scaled(Squared):
        factor = 1.0

        def gradients(self, y, score):
            return Scaled.factor * (score - y), 1.0

    model = gbt.BoostingRegressor(objective=Scaled(), n_estimators=2, max_depth=2).fit(X, Y)
    before = model.explain_split(X, Y, tree=1).candidates
    Scaled.factor = 1 + 1e-13
    after = model.explain_split(X, Y, tree=1).candidates
    assert not after["gain"].equals(before["gain"])
    assert after[["chosen", "reason"]].equals(before[["chosen", "reason"]])
    Scaled.factor = 1.001
    with pytest.raises(ValueError, match="did not grow the same way"):
        model.explain_split(X, Y, tree=1)
