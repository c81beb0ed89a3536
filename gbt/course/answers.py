"""Read what a student's function returned, in any reasonable form, as plain values of our own."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gbt.textbook.tree import Floats, Split

TOLERANCE = 1e-5  # Another order of adding, or float32, stays within this.
DEEPEST = 60  # No task asks for such a tree, and a tree that holds itself must end somewhere.


class Mistake(Exception):
    """The first thing that is wrong with an answer, and a hint if its cause is plain."""

    def __init__(self, what: str, hint: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.hint = hint


def is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def expect(quantity: str, given: float, right: float) -> None:
    """Raise a `Mistake` unless the two agree. It shows as many digits as tell them apart."""
    if is_close(given, right):
        return
    digits = 2
    while f"{given:z.{digits}f}" == f"{right:z.{digits}f}" and digits < 6:
        digits += 1
    what = f"{quantity} {given:z.{digits}f}, where {right:z.{digits}f} is right."
    is_rounded = given in (round(right, 2), round(right, 3), round(right, 4))
    raise Mistake(what, "Did you round it?" if is_rounded else "")


def _wrong_form(name: str, answer: object, wanted: str) -> Mistake:
    hint = "Did you forget to return it?" if answer is None else ""
    return Mistake(f"{name} is {reprlib.repr(answer)}, where {wanted} is needed.", hint)


def _numbers(answer: object, name: str, wanted: str) -> Floats:
    """A copy, since the student's function may use the same array again."""
    try:
        values = np.asarray(answer)
        if values.dtype.kind in "biufO" and answer is not None:
            return values.astype(float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise _wrong_form(name, answer, wanted)


def number(answer: object, name: str = "the answer") -> float:
    values = _numbers(answer, name, "a number")
    if values.size != 1:
        raise _wrong_form(name, answer, "one number")
    return values.item()


def whole_number(answer: object, name: str) -> int:
    value = number(answer, name)
    if not value.is_integer():
        raise _wrong_form(name, answer, "a whole number")
    return int(value)


def truth(answer: object, name: str) -> bool:
    if _numbers(answer, name, "True or False").tolist() not in (0, 1):
        raise _wrong_form(name, answer, "True or False")
    return bool(answer)


def vector(answer: object, name: str = "the answer") -> Floats:
    values = _numbers(answer, name, "an array of numbers")
    if values.ndim != 1:
        raise _wrong_form(name, answer, "an array of one dimension")
    return values


def parts(answer: object, *names: str) -> list[object]:
    items = answer.tolist() if isinstance(answer, np.ndarray) else answer
    if not isinstance(items, tuple | list) or len(items) != len(names):
        raise _wrong_form("the answer", answer, f"({', '.join(names)})")
    return list(items)


def g_and_h(answer: object) -> tuple[Floats, Floats]:
    g, h = parts(answer, "g", "h")
    return vector(g, "g"), vector(h, "h")


def histogram(answer: object) -> tuple[Floats, Floats]:
    G, H = parts(answer, "G", "H")
    return vector(G, "G"), vector(H, "H")


def split(answer: object) -> Split | None:
    if answer is None:
        return None
    threshold, gain = parts(answer, "threshold", "gain")
    return Split(0, number(threshold, "the threshold"), number(gain, "the gain"))


def histogram_split(answer: object) -> Split | None:
    """The number of the bin stands in for the threshold."""
    if answer is None:
        return None
    v, missing_left, gain = parts(answer, "v", "missing_left", "gain")
    missing_left = truth(missing_left, "missing_left")
    return Split(0, whole_number(v, "v"), number(gain, "the gain"), missing_left)


@dataclass(frozen=True)
class Tree:
    """A student's tree. A leaf has no split, and a split has no value."""

    value: float = math.nan
    split: Split | None = None
    children: tuple["Tree", ...] = ()


def tree(answer: object, name: str = "the tree", depth: int = 0) -> Tree:
    if not isinstance(answer, Mapping):
        raise _wrong_form(name, answer, "a dict")
    if depth > DEEPEST:
        raise Mistake(f"the tree is over {DEEPEST} levels deep.", "Is a node its own child?")
    if "value" in answer and answer.get("left") is None:
        return Tree(value=number(answer["value"], f'the "value" of {name}'))
    for key in "feature", "threshold", "gain", "left", "right":
        if key not in answer:
            raise Mistake(f'{name} has neither a leaf\'s "value" nor a split\'s "{key}".')
    asked = Split(
        whole_number(answer["feature"], f'the "feature" of {name}'),
        number(answer["threshold"], f'the "threshold" of {name}'),
        number(answer["gain"], f'the "gain" of {name}'),
        truth(answer.get("missing_left", False), f'the "missing_left" of {name}'),
    )
    children = [tree(answer[side], f"a {side} child", depth + 1) for side in ("left", "right")]
    return Tree(split=asked, children=tuple(children))


def trees(answer: object) -> list[Tree]:
    if not isinstance(answer, list | tuple):
        raise _wrong_form("the answer", answer, "a list of trees")
    return [tree(item, f"tree {index}") for index, item in enumerate(answer)]
