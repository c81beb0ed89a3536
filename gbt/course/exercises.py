"""The answers to the lessons' exercises, kept here so that a lesson's cell gives none away."""

from decimal import Decimal

import numpy as np

ANSWERS: dict[str, str | float | list[float]] = {
    "1.1": 36.3,
    "1.2": 11,
    "1.3": 4.5,
    "2.1": [0.625, 1.5],
    "2.2": 1,
    "2.3": 1.4591,
    "3.1": [2.2, 1.4],
    "3.2": 0.32768,
    "3.3": 5.75,
    "4.1": [-0.25, 1 / 6],
    "4.2": 19.375,
    "4.3": [10.75, 3.25, 2],
    "5.1": -2.1972,
    "5.2": [0.75, 0.1875],
    "5.3": [-3, 2],
    "5.4": [0.5, -0.7, 0.2],
    "6.1": 1.3793,
    "6.2": 8,
    "6.3": [-2, 1.2],
    "7.1": [1.0986, 0.5493],
    "7.2": 0.5,
    "7.3": 346,
    "7.4": [0.0625, 0.0625, 0.0625, 0.25, 0.25, 0.3125],
    "8.1": -3.25,
    "8.2": [7 / 3, -7 / 4],
    "8.3": 8 / 7,
    "8.4": [8.75, 23.625, 14.2917, 5.6],
    "9.1": 2.15,
    "9.2": [2000, 1100],
    "9.3": [-3, 1, 2, 0],
    "10.1": 1.5,
    "10.2": 25.2525,
    "10.3": 700,
    "11.1": "left",
    "11.2": 24,
    "11.3": 13.0667,
    "12.1": 4.5,
    "12.2": [15, 24],
    "12.3": 3,
    "12.4": [4, 5, 1, 3, 6, 7],
    "13.1": [3.0, -4.2],
    "13.2": 1 / 12,
    "13.3": [0.1, 0.65, 1],
    "14.1": 7.75,
    "14.2": 1,
    "14.3": 5,
    "15.1": 16320,
    "15.2": 1.75,
    "16.1": 0.125,
    "16.2": 5,
    "16.3": [0.6, 0.64],
    "17.1": [1, 1.25, 1],
    "17.2": 100,
    "18.1": 5,
    "18.2": 2,
    "18.3": 0.36417,
}


def check_answer(exercise: str, answer: object) -> None:
    """Print whether this is the answer to an exercise of the lessons, such as `"8.1"`.

    A number may be rounded, as long as it keeps two significant digits.
    """
    if exercise not in ANSWERS:
        raise ValueError(f'There is no exercise {exercise!r}. Name one as text, such as "8.1".')
    print(_verdict(answer, ANSWERS[exercise]))


def _verdict(answer: object, right: str | float | list[float]) -> str:
    if answer is ...:
        return "Put your answer in place of the dots."
    if isinstance(right, str):
        return "Right." if str(answer).strip().lower() == right else "Not yet."

    wanted = np.array(right, dtype=np.float64).ravel()
    shape = "one number" if len(wanted) == 1 else f"a list of {len(wanted)} numbers"
    try:
        given = np.ravel(np.asarray(answer, float))
    except (TypeError, ValueError):
        return f"Not yet. The answer is {shape}."
    if len(given) != len(wanted) or not np.isfinite(given).all():
        return f"Not yet. The answer is {shape}."

    if all(map(_rounds_to, wanted, given)):
        return "Right."
    if all(map(_rounds_to, -wanted, given)):
        return "Not yet. Look at the sign."
    return "Not yet."


def _rounds_to(exact: float, given: float) -> bool:
    """Whether `given` is `exact`, to the decimal places that it has and two digits at least."""
    # A student who rounds along the way is off by a little more than the last digit.
    is_count = exact.is_integer() and given.is_integer()
    if not is_count and np.isclose(given, exact, rtol=1e-3, atol=1e-9):
        return True
    if exact == 0 or is_count:
        return bool(given == exact)
    last_given = min(int(Decimal(str(given)).normalize().as_tuple().exponent), 0)
    second_digit = int(np.floor(np.log10(abs(exact)))) - 1
    half_a_unit = 10.0 ** min(last_given, second_digit) / 2
    return bool(abs(given - exact) <= half_a_unit * (1 + 1e-9))
