"""Questions on impurity and AdaBoost. A function returns None for a poor draw."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from numpy.random import Generator

from gbt.course.exams.question import Block, Question, Table, added, by_row, decimal, listed, tex
from gbt.course.exams.sums import midpoints, rising, whole_numbers

Counts = tuple[int, int]  # a node's rows, or weight, of each class

CELLS = [(0, 0), (0, 1), (1, 0), (1, 1)]  # the values of the features A and B
LOGARITHMS = r"Use $\log_2 3 \approx 1.585$ and $\log_2 5 \approx 2.322$, and give two decimals."


class TwoFeatures(NamedTuple):
    """A node's rows, counted by class for each of `CELLS`."""

    counts: list[Counts]

    @classmethod
    def draw(cls, random: Generator) -> "TwoFeatures":
        return cls(list(zip(whole_numbers(random, 0, 4, 4), whole_numbers(random, 0, 4, 4))))

    def where(self, feature: str = "A", values: Sequence[int] = (0, 1)) -> Counts:
        """The counts of the rows whose `feature` has one of these values."""
        at = "AB".index(feature)
        no, yes = zip(*(own for cell, own in zip(CELLS, self.counts) if cell[at] in values))
        return sum(no), sum(yes)

    def children(self, feature: str) -> list[Counts]:
        return [self.where(feature, [0]), self.where(feature, [1])]

    @property
    def nodes(self) -> list[Counts]:
        return [self.where(), *self.children("A"), *self.children("B")]

    def is_small(self) -> bool:
        return min(map(sum, self.nodes)) >= 2 and 8 <= sum(self.where()) <= 16

    def drop(self, feature: str, impurity: Callable[[Counts], Fraction]) -> Fraction:
        """The impurity of the node, less the weighted mean of its children's."""
        after = sum(sum(child) * impurity(child) for child in self.children(feature))
        return impurity(self.where()) - Fraction(after) / sum(self.where())

    def asked(self, impurity: str, drop: str) -> list[Block]:
        rows = [[*cell, *own] for cell, own in zip(CELLS, self.counts)]
        return [
            f"The {sum(self.where())} rows of a node have two features, $A$ and $B$, and a class.",
            Table([["$A$", "$B$", "rows of class 0", "rows of class 1"], *rows]),
            f"(a) Find the {impurity}.",
            f"(b) For a split on $A$, and for a split on $B$, find {drop}. Which split is better?",
        ]

    def steps(
        self,
        formula: str,
        working: Callable[[Counts], str],
        value: Callable[[Counts], str],
        drops: dict[str, Fraction],
        result: Callable[[Fraction], str],
    ) -> list[Block]:
        def about(node: Counts) -> str:
            return f"{node[0]} of class 0 and {node[1]} of class 1, so ${working(node)}$."

        n = sum(self.where())
        steps: list[Block] = [
            f"(a) If the classes have the shares $p_k$, it is ${formula}$.",
            f"The node has {about(self.where())}",
            "(b) Weigh each child by its share of the rows, and subtract that from the node's.",
        ]
        for feature, drop in drops.items():
            children = self.children(feature)
            steps += [f"${feature} = {at}$ has {about(own)}" for at, own in enumerate(children)]
            after = " - ".join(
                rf"\frac{{{sum(own)}}}{{{n}}} \cdot {value(own)}" for own in children
            )
            steps.append(
                f"The split on ${feature}$ gains ${value(self.where())} - {after} {result(drop)}$."
            )
        best = max(drops, key=drops.__getitem__)
        steps.append(
            f"So ${best}$ is better. These gains are per row, as in the books. gbt reports "
            f"{n} times as much, for the {n} rows."
        )
        return steps

    def as_data(self) -> dict[str, object]:
        """The table with a row for each row."""
        rows = [
            (*cell, label)
            for cell, own in zip(CELLS, self.counts)
            for label in (0, 1)
            for _ in range(own[label])
        ]
        return dict(zip("ABy", map(list, zip(*rows))))


def _gini(counts: Counts) -> Fraction:
    return 1 - Fraction(counts[0] ** 2 + counts[1] ** 2, sum(counts) ** 2)


def _gini_working(counts: Counts) -> str:
    squares = " - ".join(rf"\left(\frac{{{own}}}{{{sum(counts)}}}\right)^2" for own in counts)
    return f"1 - {squares} = {tex(_gini(counts))}"


def gini(random: Generator) -> Question | None:
    table = TwoFeatures.draw(random)
    if not table.is_small():
        return None
    drops = {feature: table.drop(feature, _gini) for feature in "AB"}
    numbers = [*drops.values(), *map(_gini, table.nodes)]
    if drops["A"] == drops["B"] or max(number.denominator for number in numbers) > 50:
        return None
    asked = table.asked("Gini impurity of the node", "the drop in the Gini impurity per row")
    steps = table.steps(
        r"1 - \sum_k p_k^2",
        _gini_working,
        lambda counts: tex(_gini(counts)),
        drops,
        lambda drop: f"= {tex(drop)}",
    )
    best = max(drops, key=drops.__getitem__)
    answer = {"impurity": _gini(table.where()), "gains": drops, "feature": best}
    return Question("gini", table.as_data(), answer, asked, steps)


def _entropy(counts: Counts) -> Fraction:
    """As a fraction it is only as exact as a float."""
    shares = [own / sum(counts) for own in counts if own]
    return Fraction(-sum(p * math.log2(p) for p in shares))


def _entropy_working(counts: Counts) -> str:
    if 0 in counts:
        return r"-1 \log_2 1 = 0"
    shares = [Fraction(own, sum(counts)) for own in counts]
    terms = " ".join(rf"- {tex(p)} \log_2 {tex(p)}" for p in shares)
    if counts[0] == counts[1]:
        return f"{terms} = 1"
    # −log₂ (a / b) is log₂ b − log₂ a, and the given logarithms make each of those.
    numbers = " + ".join(
        rf"{tex(p)} ({math.log2(p.denominator):.4g} - {math.log2(p.numerator):.4g})" for p in shares
    )
    return rf"{terms} \approx {numbers} \approx {float(_entropy(counts)):.3f}"


def _rounds_safely(value: Fraction) -> bool:
    """Whether working with three decimals on the way still gives the same two at the end."""
    return abs(value * 100 % 1 - Fraction(1, 2)) > 0.12


def entropy(random: Generator) -> Question | None:
    table = TwoFeatures.draw(random)
    numbers = {number for node in table.nodes for number in (*node, sum(node))}
    # The logarithm of every other number up to 16 follows from those of 2, 3 and 5.
    if not table.is_small() or numbers & {7, 11, 13, 14}:
        return None
    drops = {feature: table.drop(feature, _entropy) for feature in "AB"}
    impurity = _entropy(table.where())
    if abs(drops["A"] - drops["B"]) < 0.03 or not all(
        map(_rounds_safely, [impurity, *drops.values()])
    ):
        return None
    asked = table.asked("entropy of the node, in bits", "the information gain") + [LOGARITHMS]
    steps = table.steps(
        r"-\sum_k p_k \log_2 p_k",
        _entropy_working,
        lambda counts: f"{round(float(_entropy(counts)), 3):g}",
        drops,
        lambda drop: rf"\approx {float(drop):z.2f}",
    )
    answer = {
        "impurity": float(impurity),
        "gains": {feature: float(drop) for feature, drop in drops.items()},
        "feature": max(drops, key=drops.__getitem__),
    }
    return Question("entropy", table.as_data(), answer, asked, steps)


def _class_weights(y: Sequence[int], w: Sequence[int]) -> Counts:
    positive = sum(weight for label, weight in zip(y, w) if label > 0)
    return sum(w) - positive, positive


def _is_ginis_choice(y: list[int], w: list[int], n_left: int) -> bool:
    """The engine grows its stump by Gini, and the books by the error. Both must give this one."""

    def impurity_after(cut: int) -> Fraction:
        sides = _class_weights(y[:cut], w[:cut]), _class_weights(y[cut:], w[cut:])
        return sum((sum(side) * _gini(side) for side in sides), Fraction(0))

    others = [cut for cut in range(1, len(y)) if cut != n_left]
    return all(impurity_after(n_left) < impurity_after(cut) for cut in others)


def adaboost(random: Generator) -> Question | None:
    n = 5
    y = random.choice([-1, 1], n).tolist()
    w = whole_numbers(random, 1, 4, n)  # in units of 1 / total
    total = sum(w)
    stumps = [(n_left, sign) for n_left in range(1, n) for sign in (1, -1)]
    wrong_rows = {
        (n_left, sign): [row for row in range(n) if y[row] != (sign if row < n_left else -sign)]
        for n_left, sign in stumps
    }
    errors = {stump: sum(w[row] for row in rows) for stump, rows in wrong_rows.items()}
    best, runner_up = sorted(stumps, key=errors.__getitem__)[:2]
    n_left, sign = best
    # The best stump must err, and beat every other, and beat calling all the rows one class.
    is_clear = 0 < errors[best] < min(errors[runner_up], *_class_weights(y, w))
    if total not in (8, 10, 12, 16) or math.gcd(*w) > 1:
        return None
    if not is_clear or not _is_ginis_choice(y, w, n_left):
        return None

    def share(weight: int) -> str:
        return rf"$\frac{{{weight}}}{{{total}}}$"

    def error_cells(stump: tuple[int, int]) -> list[str]:
        return [", ".join(str(row + 1) for row in wrong_rows[stump]), share(errors[stump])]

    x = rising(random, n, 9)
    thresholds = midpoints(x)
    error = Fraction(errors[best], total)
    odds = (1 - error) / error
    alpha = math.log(odds) / 2
    weights = [Fraction(weight, total) for weight in w]
    divisors = [2 * error if row in wrong_rows[best] else 2 * (1 - error) for row in range(n)]
    next_weights = [weight / divisor for weight, divisor in zip(weights, divisors)]
    asked: list[Block] = [
        "A round of AdaBoost starts with these rows and weights. A stump predicts one class where "
        r"$x \le t$ and the other class elsewhere, with $t$ halfway between two "
        "neighbouring values.",
        by_row(x=x, y=[f"${label:+}$" for label in y], w=[share(weight) for weight in w]),
        r"(a) Find the stump of the least weighted error $\varepsilon$.",
        r"(b) Find its vote $\alpha = \frac{1}{2} \ln \frac{1 - \varepsilon}{\varepsilon}$. You "
        "may leave the logarithm in your answer.",
        "(c) Find the weights for the next round, which sum to 1.",
    ]
    header = ["$t$", "wrong if left is $+1$", "error", "wrong if left is $-1$", "error"]
    by_threshold = [
        [decimal(t), *error_cells((cut, 1)), *error_cells((cut, -1))]
        for cut, t in enumerate(thresholds, 1)
    ]
    wrong = [row + 1 for row in wrong_rows[best]]
    steps: list[Block] = [
        "(a) A stump's error is the sum of the weights of the rows that it gets wrong.",
        Table([header, *by_threshold]),
        rf"The best stump predicts ${sign:+}$ where $x \le {decimal(thresholds[n_left - 1])}$, and "
        rf"${-sign:+}$ elsewhere. It is wrong on row{'s' * (len(wrong) > 1)} {listed(wrong)}, so "
        rf"$\varepsilon = {added(weights[row - 1] for row in wrong)}$.",
        rf"(b) $\alpha = \frac{{1}}{{2}} \ln \left( {tex(1 - error)} / {tex(error)} \right) = "
        rf"\frac{{1}}{{2}} \ln {tex(odds)} \approx {alpha:.3f}$. AdaBoost.M1, SAMME and gbt leave "
        rf"out the half, and report ${2 * alpha:.3f}$. Doubling every vote changes no prediction.",
        r"(c) Multiply each wrong row by $e^{\alpha}$ and each right row by $e^{-\alpha}$. The "
        r"wrong rows then sum to $\sqrt{\varepsilon (1 - \varepsilon)}$, and so do the right rows, "
        "so each group ends with half of the weight. That is the same as dividing each wrong row "
        rf"by $2 \varepsilon = {tex(2 * error)}$, and each right row by $2 (1 - \varepsilon) = "
        f"{tex(2 * (1 - error))}$.",
        Table(
            [
                ["row", *range(1, n + 1)],
                ["$w$", *map(share, w)],
                ["divided by", *divisors],
                ["next $w$", *next_weights],
            ]
        ),
    ]
    answer = {
        "threshold": thresholds[n_left - 1],
        "left_class": sign,
        "error": error,
        "alpha": alpha,
        "next_weights": next_weights,
    }
    return Question("adaboost", {"x": x, "y": y, "w": weights}, answer, asked, steps)
