"""XGBoost's gain in exact fractions, with its working. Four kinds of question need it."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from numpy.random import Generator

from gbt.course.exams.question import Number, term, tex

LARGEST_DENOMINATOR = 15  # of a gain that is still pleasant to work out by hand

GAIN_FORMULA = (
    r"\frac{1}{2} \left[ \frac{G_L^2}{H_L + \lambda} + \frac{G_R^2}{H_R + \lambda}"
    r" - \frac{G^2}{H + \lambda} \right]"
)
SUMS_HEADER = "$G_L$", "$H_L$", "$G_R$", "$H_R$"


class Sides(NamedTuple):
    """The sums on each side of a split."""

    G_L: int
    H_L: int
    G_R: int
    H_R: int

    @classmethod
    def of(cls, g: Sequence[int], h: Sequence[int], left: Iterable[int]) -> "Sides":
        """The sums when the rows at the positions `left` go left."""
        left = list(left)
        G_L = sum(g[row] for row in left)
        H_L = sum(h[row] for row in left)
        return cls(G_L, H_L, sum(g) - G_L, sum(h) - H_L)

    def _leaves(self) -> list[tuple[int, int]]:
        """G and H of the left child, the right child and the parent."""
        G_L, H_L, G_R, H_R = self
        return [(G_L, H_L), (G_R, H_R), (G_L + G_R, H_L + H_R)]

    def gain(self, lam: int, gamma: int = 0) -> Fraction:
        left, right, parent = (Fraction(G**2, H + lam) for G, H in self._leaves())
        return (left + right - parent) / 2 - gamma

    def working(self, lam: int, gamma: int = 0) -> str:
        """The formula with these numbers, then with each term worked out, and then the gain."""
        filled_in = [rf"\frac{{{term(G)}^2}}{{{H} + {lam}}}" for G, H in self._leaves()]
        worked_out = [tex(Fraction(G**2, H + lam)) for G, H in self._leaves()]
        cost = f" - {gamma}" if gamma else ""
        stages = [
            rf"\frac{{1}}{{2}} \left[ {left} + {right} - {parent} \right]{cost}"
            for left, right, parent in (filled_in, worked_out)
        ]
        return " = ".join([*stages, tex(self.gain(lam, gamma))])


def whole_numbers(random: Generator, low: int, high: int, n: int) -> list[int]:
    return random.integers(low, high + 1, n).tolist()


def rising(random: Generator, n: int, high: int) -> list[int]:
    """n distinct values of a column, from 1 to `high`."""
    return sorted((random.choice(high, n, replace=False) + 1).tolist())


def midpoints(x: Sequence[int]) -> list[Fraction]:
    return [Fraction(low + high, 2) for low, high in zip(x, x[1:])]


def clear_winner(gains: Sequence[Number]) -> int | None:
    """Which gain is the largest, if it is positive and untied, and all are easy fractions."""
    best = max(gains)
    is_easy = all(gain.denominator <= LARGEST_DENOMINATOR for gain in gains)
    return gains.index(best) if is_easy and best > 0 and gains.count(best) == 1 else None
