"""The kernels as plain Python give the bits that they give compiled."""

import bdb
import warnings
from fractions import Fraction

import numpy as np
import pytest

import gbt
from tests.combinations import draw
from tests.tables import assert_same_model, classes, numbers


def everything(model, given):
    model = model._unfitted().fit(**given)
    why = model.explain_split(**given, tree=-1)
    arrays = [model.raw_score(given["X"]), model.apply(given["X"]), why.regret]
    if not isinstance(model, gbt.AdaBoostRegressor):
        arrays.append(model.contributions(given["X"][:3]))
    return model, [model.history_, model.rounds_["candidates"], why.candidates], arrays


@pytest.mark.parametrize("seed", range(2000, 2090))
def test_the_same_bits(seed):
    model, given = draw(seed, most_rows=30)
    warnings.simplefilter("ignore")
    try:
        compiled, frames, arrays = everything(model, given)
    except ValueError:
        pytest.skip("this combination is refused")
    with gbt.interpreted():
        plain, plain_frames, plain_arrays = everything(model, given)
    assert_same_model(plain, compiled)
    assert [a.equals(b) for a, b in zip(frames, plain_frames)] == [True] * 3
    for a, b in zip(arrays, plain_arrays):
        np.testing.assert_array_equal(a, b, strict=True)


def test_the_linear_learner():
    (X, y), model = numbers(40), gbt.BoostingClassifier(base_learner="linear", n_estimators=3)
    with gbt.interpreted():
        plain = model.fit(X, classes(y, 3)).coef_
    np.testing.assert_array_equal(plain, model.fit(X, classes(y, 3)).coef_)


def test_a_debugger_reads_the_sums_in_the_plain_scan():
    seen = []

    class Debugger(bdb.Bdb):
        def user_return(self, frame, value):
            if frame.f_code.co_name == "judge" and frame.f_back.f_code.co_name == "scan_buckets":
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
