"""`gradient_bits`: splits from a few bits, and leaves from the true gradients."""

import numpy as np
import pytest

import gbt
from tests.explain.test_explain import check_every_node
from tests.tables import METHODS, assert_same_model, classes, frame, numbers

FEW = {"n_estimators": 3, "max_depth": 3, "random_state": 0}


@pytest.mark.parametrize("method", METHODS)
def test_leaves_are_true_and_every_node_is_explained(method):
    X, y = frame(400)
    weights = np.random.default_rng(0).choice([0, 0.5, 2], 400)
    model = gbt.BoostingRegressor(gradient_bits=3, split_method=method, reg_alpha=0.1, **FEW)
    model.fit(X, y, weights)
    g = (next(model.staged_predict(X)) - y) * weights
    leaf = model.apply(X)[:, 1]
    G, H = (np.bincount(leaf, part)[leaf] for part in (g, weights))
    expected = -0.1 * (G - G.clip(-0.1, 0.1)) / (H + 1)
    np.testing.assert_allclose(model.trees_[1].predict(X), expected, atol=1e-12)
    check_every_node(model, X, y, 1, sample_weight=weights)
    why = model.explain_split(X, y, 1, sample_weight=weights)
    steps = why.candidates["G_left"] / (np.abs(g).max() / 3)
    np.testing.assert_allclose(steps, steps.round(), atol=1e-9)
    assert "rounded at random" in str(why)


def test_the_rounding_is_unbiased():
    """g = 0.3 of a unit becomes 1 three times in ten. Rounding to the nearest would give 0."""
    g = np.append(np.full(40_000, 0.3), -1)
    found = gbt.grow_tree(np.zeros((len(g), 1)), g, gradient_bits=2, random_state=0).nodes["G"][0]
    assert found == round(found) and abs(found - 12_000) < 4 * (40_000 * 0.21) ** 0.5


@pytest.mark.parametrize("bits", [2, 4, 6])
def test_threads_change_no_bit(bits):
    X, y = numbers(40_000, 7)
    model = gbt.BoostingRegressor(gradient_bits=bits, **FEW)
    alone = model._unfitted().set_params(n_jobs=1).fit(X, y)
    for n_jobs in 2, 3:
        assert_same_model(model.set_params(n_jobs=n_jobs).fit(X, y), alone)
    assert alone.trees_[0].n_leaves > 1


def test_the_interpreter_rounds_alike():
    X, y = numbers(1100, 5)
    model = gbt.BoostingRegressor(gradient_bits=4, n_estimators=1, max_depth=1, random_state=0)
    with gbt.interpreted():
        plain = model._unfitted().fit(X, y)
    assert_same_model(plain, model.fit(X, y))


def test_four_bits_cost_little_loss_and_keep_constraints():
    X, y = numbers(12_000)
    y, losses = classes(y), []
    for bits in None, 4:
        model = gbt.BoostingClassifier(gradient_bits=bits, monotone_constraints={1: 1}, **FEW)
        model.set_params(n_estimators=60).fit(X[:8000], y[:8000], eval_set=[(X[8000:], y[8000:])])
        losses.append(model.history_.iloc[-1, -1])
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.02)
    assert (model.raw_score(X + [0, 0.3, 0, 0, 0]) >= model.raw_score(X)).all()


def test_refusals():
    X, y = numbers()
    for params in [
        {"gradient_bits": 1},
        {"gradient_bits": 17},
        {"outputs": "shared"},
        {"base_learner": "linear"},
        {"criterion": gbt.Criterion(max)},
    ]:
        with pytest.raises(ValueError, match="gradient_bits"):
            gbt.BoostingClassifier(**{"gradient_bits": 4} | params).fit(X, classes(y, 3))
    with pytest.raises(ValueError, match="not finite"):
        gbt.grow_tree(X, y * np.nan, gradient_bits=4)
