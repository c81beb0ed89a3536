"""The kernels as plain Python give the bits that they give compiled."""

import bdb
from fractions import Fraction

import numpy as np
import pytest

import gbt
from tests.combinations import fitted_draws
from tests.tables import assert_same_model, classes, numbers


def everything(model, given):
    frames = [model.history_, model.rounds_["candidates"]]
    arrays = [model.raw_score(given["X"], given.get("offset"))]
    if model.trees_:
        why = model.explain_split(**given, tree=-1)
        frames.append(why.candidates)
        arrays += [model.apply(given["X"]), why.regret]
    has_slopes = any(tree.linear for tree in model.trees_)
    if not has_slopes and not isinstance(model, gbt.AdaBoostRegressor):
        arrays.append(model.contributions(given["X"][:3]))
    return frames, arrays


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(2000, 2091, 13))
def test_the_same_bits(first):
    compared = 0
    for _, model, given in fitted_draws(range(first, first + 13), most_rows=30):
        frames, arrays = everything(model, given)
        with gbt.interpreted():
            plain = model._unfitted().fit(**given)
            plain_frames, plain_arrays = everything(plain, given)
        if model.trees_:
            assert_same_model(plain, model)
        assert all(a.equals(b) for a, b in zip(frames, plain_frames, strict=True))
        for a, b in zip(arrays, plain_arrays, strict=True):
            np.testing.assert_array_equal(a, b, strict=True)
        compared += 1
    assert compared > 7


def test_the_linear_learner():
    (X, y), model = numbers(40), gbt.BoostingClassifier(base_learner="linear", n_estimators=3)
    with gbt.interpreted():
        plain = model.fit(X, classes(y, 3)).coef_
    np.testing.assert_array_equal(plain, model.fit(X, classes(y, 3)).coef_)


def test_a_debugger_reads_the_sums_in_the_plain_scan():
    seen = []

    class Debugger(bdb.Bdb):
        def user_return(self, frame, value):
            if frame.f_code.co_name == "judge" and frame.f_back.f_code.co_name == "scan_range":
                seen.append((frame.f_locals["g_left"], frame.f_locals["h_left"]))
            self.set_step()

    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, split_method="exact")
    with gbt.interpreted():
        Debugger().runcall(model.fit, *gbt.datasets.five_people())
    assert seen == [(-5, 1), (-9, 2), (-7, 3), (-4, 4)]  # g = 6 - hours


def test_a_criterion_is_any_python_and_sees_only_real_candidates():
    asked = []

    def exact_fractions(g_left, h_left, g_right, h_right):
        asked.append((h_left, h_right))
        return float(Fraction(g_left) ** 2 / Fraction(h_left) + Fraction(g_right) ** 2)

    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, criterion=exact_fractions)
    with gbt.interpreted():
        model.fit(*gbt.datasets.five_people())
    assert asked == [(1, 4), (2, 3), (3, 2), (4, 1)]
    assert model.trees_[0].nodes["gain"][0] == 81 / 2 + 81


def test_an_error_in_a_criterion_reaches_the_debugger():
    model = gbt.DecisionTreeClassifier(criterion=lambda left, right: {}["gain"])
    with gbt.interpreted(), pytest.raises(KeyError, match="gain"):
        model.fit([[0], [1]], [0, 1])
