"""The lessons' exercises accept a rightly rounded answer, and no other."""

import numpy as np
import pytest

from gbt.course import check_answer
from gbt.course.exercises import ANSWERS


@pytest.fixture
def verdict(capsys):
    def of(exercise, answer):
        check_answer(exercise, answer)
        return capsys.readouterr().out.strip()

    return of


@pytest.mark.parametrize("exercise", ANSWERS)
def test_three_digits_are_right_and_a_near_miss_is_not(exercise, verdict):
    right = ANSWERS[exercise]
    if isinstance(right, str):
        rounded, wrong = right.upper(), "neither"
    else:
        rounded = [float(f"{own:.3g}") if abs(own) < 1000 else own for own in np.ravel(right)]
        wrong = np.multiply(right, 1.07)
    assert verdict(exercise, rounded) == "Right."
    assert verdict(exercise, wrong) == "Not yet."


@pytest.mark.parametrize(
    "exact, accepted, refused",
    [
        (23.625, [23.62, 23.63, 23.6, 24], [23, 23.7, 20]),
        (1 / 6, [0.17, 0.167, 0.1667], [0.2, 0.16, 0.166]),
        (346, [346, 346.0], [345, 350]),
        (0, [0, 1e-12], [0.01]),
    ],
)
def test_rounding(exact, accepted, refused, verdict, monkeypatch):
    monkeypatch.setitem(ANSWERS, "0.1", exact)
    assert {verdict("0.1", own) for own in accepted} == {"Right."}
    assert {verdict("0.1", own) for own in refused} == {"Not yet."}


def test_hints(verdict):
    assert "dots" in verdict("8.1", ...)
    assert "sign" in verdict("8.1", 3.25)
    for answer in None, "three", [1, 2], [[1], [2, 3]], np.nan:
        assert verdict("8.1", answer) == "Not yet. The answer is one number."
    assert "a list of 2" in verdict("8.2", 1)
    with pytest.raises(ValueError, match="no exercise"):
        check_answer(8.1, 0)
