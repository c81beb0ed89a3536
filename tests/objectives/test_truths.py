"""At their defaults, the losses find a truth that is known, on targets that are hard for them."""

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

import gbt

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.random((2, 1500, 3))
NOISE = RANDOM.normal(size=1500)


def regressor(objective, **params):
    return gbt.BoostingRegressor(objective=objective, random_state=0, **params)


@pytest.mark.parametrize("sign", [1, -1], ids=["floor", "ceiling"])
@pytest.mark.parametrize("objective", ["absolute", "quantile"])
def test_a_median_leaves_a_floor_or_a_ceiling(objective, sign):
    y = sign * np.where(X[:, 0] > 0.7, 30 + NOISE, 0)
    predicted = regressor(objective, calibration=None).fit(X, y).predict(NEW)
    assert np.abs(predicted - sign * 30 * (NEW[:, 0] > 0.7)).mean() < 0.4


@pytest.mark.parametrize("alpha, z", [(0.05, -1.645), (0.9, 1.282)])
def test_a_quantile_converges_on_a_steep_target(alpha, z):
    model = regressor(gbt.Quantile(alpha)).fit(X, 300 * X[:, 0] + NOISE)
    assert np.abs(model.predict(NEW) - (300 * NEW[:, 0] + z)).mean() < 1.5


def test_huber_converges_sooner_than_on_the_papers_gradient():
    def error(step):
        model = regressor("huber", step=step).fit(X, 1000 * X[:, 0] ** 3 + NOISE)
        return np.abs(model.predict(NEW) - 1000 * NEW[:, 0] ** 3).mean()

    assert error("auto") < 0.95 * error("gradient")


@pytest.mark.parametrize("objective", ["huber", "absolute", gbt.Quantile(0.9)], ids=str)
def test_a_mistyped_target_drags_no_neighbour_far(objective):
    y = 3 * X[:, 0] + NOISE
    y[7] = 1e6
    predicted = regressor(objective, calibration=None).fit(X, y).predict(np.vstack([X, NEW]))
    assert predicted.max() < 20


def test_a_mistyped_target_does_not_stall_a_quantile():
    y = 300 * X[:, 0] + NOISE
    y[0] = -1e9
    predicted = regressor(gbt.Quantile(0.9), calibration=None).fit(X, y).predict(NEW)
    assert np.median(np.abs(predicted - (300 * NEW[:, 0] + 1.282))) < 1.5


@pytest.mark.parametrize(
    "objective, mirrored",
    [("absolute", "absolute"), ("huber", "huber"), (gbt.Quantile(0.1), gbt.Quantile(0.9))],
    ids=str,
)
def test_the_model_of_minus_y_is_the_mirror_image(objective, mirrored):
    y = np.maximum(20 * X[:, 0] - 5 + 3 * NOISE, 0).round()
    up = regressor(objective, n_estimators=20).fit(X, y)
    down = regressor(mirrored, n_estimators=20).fit(X, -y)
    np.testing.assert_allclose(up.predict(NEW), -down.predict(NEW), atol=1e-9)


def test_distances_cost_a_noisy_quantile_little():
    random = np.random.default_rng(1)
    y, y_new = (table[:, 0] + random.exponential(size=1500) for table in (X, NEW))

    def loss(step):
        model = regressor(gbt.Quantile(0.8), step=step, calibration=None).fit(X, y)
        return mean_pinball_loss(y_new, model.predict(NEW), alpha=0.8)

    assert loss("auto") < 1.03 * loss("newton")


@pytest.mark.parametrize("n_rows, typos", [(250, [4e3]), (800, [-1e9]), (800, [900, -70, 5e4])])
def test_mistyped_targets_leave_a_normal_models_scales(n_rows, typos):
    y = 3 * X[:n_rows, 0] + NOISE[:n_rows]
    y[: len(typos)] = typos
    found = regressor("normal").fit(X[:n_rows], y).predict_distribution(NEW)
    assert 0.9 < np.median(found.std()) < 1.6
    assert np.median(np.abs(found.mean() - 3 * NEW[:, 0])) < 0.5


def test_a_normal_model_still_finds_a_small_group_that_lies_far_off():
    y = 1000 * (X[:, 0] > 0.985) + NOISE
    model = regressor("normal", calibration=None).fit(X, y)
    assert model.predict([[0.995, 0.5, 0.5]]) == pytest.approx(1000, rel=0.05)
