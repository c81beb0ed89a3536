"""Questions on LightGBM. Each function returns None if its draw would make a poor question."""

from fractions import Fraction

from numpy.random import Generator

from gbt.course.exams.question import (
    Block,
    Question,
    Table,
    added,
    by_row,
    decimal,
    listed,
    term,
    tex,
)
from gbt.course.exams.sums import GAIN_FORMULA, SUMS_HEADER, Sides, clear_winner, whole_numbers

BINS = range(3)


def _in_bin(v: int, bins: list[int], values: list[int]) -> list[int]:
    return [value for own, value in zip(bins, values) if own == v]


def _histogram(bins: list[int], values: list[int]) -> list[int]:
    return [sum(_in_bin(v, bins, values)) for v in BINS]


def histogram_subtraction(random: Generator) -> Question | None:
    # The first four rows are the left child's. The right child has five, and some in every bin.
    bins = whole_numbers(random, 0, 2, 4) + sorted([*BINS, *whole_numbers(random, 0, 2, 2)])
    g = whole_numbers(random, -4, 4, 9)
    h = whole_numbers(random, 1, 2, 9)
    lam = 1
    right = {"G": _histogram(bins[4:], g[4:]), "H": _histogram(bins[4:], h[4:])}
    splits = [Sides.of(right["G"], right["H"], range(v + 1)) for v in (0, 1)]
    gains = [sides.gain(lam) for sides in splits]
    best = clear_winner(gains)
    if best is None:
        return None

    parent = {"G": _histogram(bins, g), "H": _histogram(bins, h)}
    left = {"G": _histogram(bins[:4], g[:4]), "H": _histogram(bins[:4], h[:4])}
    asked: list[Block] = [
        "A node of nine rows has this histogram of a feature with three bins.",
        Table([["bin", *BINS], ["$G$", *parent["G"]], ["$H$", *parent["H"]]]),
        "It is split on another feature, and these four rows go to its left child.",
        by_row(**{r"\mathrm{bin}": bins[:4]}, g=g[:4], h=h[:4]),
        "(a) Build the left child's histogram.",
        "(b) Find the right child's histogram, without its rows.",
        rf"(c) With $\lambda = {lam}$, $\gamma = 0$ and the gain of the XGBoost paper, after which "
        "bin is the right child best split, and what does that gain?",
    ]
    summed = [
        [v, *(f"${added(_in_bin(v, bins[:4], values[:4]))}$" for values in (g, h))] for v in BINS
    ]
    subtracted = [
        [v, *(f"${parent[S][v]} - {term(left[S][v])} = {right[S][v]}$" for S in "GH")] for v in BINS
    ]
    steps: list[Block] = [
        "(a) Add each row's $g$ and $h$ to its bin.",
        Table([["bin", "$G$", "$H$"], *summed]),
        "(b) Each of the parent's rows is in one child or the other. So subtract the left child's "
        "sums from the parent's, bin by bin.",
        Table([["bin", "$G$", "$H$"], *subtracted]),
        f"(c) The right child's totals are $G = {added(right['G'])}$ and $H = {added(right['H'])}$."
        f" The gain is ${GAIN_FORMULA}$.",
        Table([["after bin", *SUMS_HEADER], *([v, *own] for v, own in enumerate(splits))]),
        *(f"After bin {v}: ${own.working(lam)}$." for v, own in enumerate(splits)),
        f"So the best split is after bin {best}, and gains ${tex(gains[best])}$.",
    ]
    data = {"bins": bins, "g": g, "h": h, "n_left": 4, "lam": lam}
    answer = {"left": left, "right": right, "gains": gains, "bin": best, "gain": gains[best]}
    return Question("histogram_subtraction", data, answer, asked, steps)


def goss(random: Generator) -> Question | None:
    n = 10
    n_kept, n_drawn = [(2, 4), (4, 2), (2, 2), (4, 3)][random.integers(4)]
    g = whole_numbers(random, -6, 6, n)
    largest_first = sorted(range(n), key=lambda row: -abs(g[row]))
    kept, rest = sorted(largest_first[:n_kept]), largest_first[n_kept:]
    least_kept = min(abs(g[row]) for row in kept)
    if least_kept == abs(g[rest[0]]):
        return None

    drawn = sorted(random.choice(rest, n_drawn, replace=False).tolist())
    factor = len(rest) // n_drawn
    w = [1 if row in kept else factor if row in drawn else 0 for row in range(n)]
    weighted = [weight * gradient for weight, gradient in zip(w, g)]
    n_left = int(random.integers(4, 7))
    lam = 2
    sides = Sides.of(weighted, w, range(n_left))
    if clear_winner([sides.gain(lam)]) is None:
        return None

    def summed(values: list[int], rows: range) -> str:
        return added(values[row] for row in rows if w[row])

    a, b = Fraction(n_kept, n), Fraction(n_drawn, n)
    x = list(range(1, n + 1))
    threshold = n_left + Fraction(1, 2)
    left, right = range(n_left), range(n_left, n)
    asked: list[Block] = [
        f"GOSS samples these ten rows with $a = {tex(a)}$ and $b = {tex(b)}$, both of which are "
        "shares of all the rows. Every row has the hessian $h = 1$.",
        by_row(x=x, g=g),
        "(a) Which rows are kept for certain?",
        f"(b) The random draw from the rest gives rows {listed(row + 1 for row in drawn)}. What "
        "weight does each row get?",
        rf"(c) From the sample, estimate $G_L$, $H_L$, $G_R$ and $H_R$ for the split $x \le "
        rf"{decimal(threshold)}$, and its gain as in the XGBoost paper, with $\lambda = {lam}$ and "
        r"$\gamma = 0$.",
    ]
    steps: list[Block] = [
        f"(a) GOSS keeps the $a n = {n_kept}$ rows whose gradients are largest in absolute value. "
        f"Those are rows {listed(row + 1 for row in kept)}, with "
        f"{listed(f'$g = {g[row]}$' for row in kept)}.",
        f"(b) A kept row has the weight 1. The {n_drawn} drawn rows stand for {len(rest)}, so each "
        f"has the weight $(1 - a) / b = {tex(1 - a)} / {tex(b)} = {factor}$. The others have 0.",
        by_row(w=w, **{"w g": weighted}),
        "(c) Sum $w g$ on each side, and $w h$, which is $w$.",
        f"On the left, $G_L = {summed(weighted, left)}$ and $H_L = {summed(w, left)}$.",
        f"On the right, $G_R = {summed(weighted, right)}$ and $H_R = {summed(w, right)}$.",
        f"The gain is ${GAIN_FORMULA}$.",
        f"That is ${sides.working(lam)}$.",
    ]
    data = {
        "x": x,
        "g": g,
        "a": a,
        "b": b,
        "drawn": [row + 1 for row in drawn],
        "threshold": threshold,
        "lam": lam,
    }
    answer = {
        "kept": [row + 1 for row in kept],
        "weights": w,
        **sides._asdict(),
        "gain": sides.gain(lam),
    }
    return Question("goss", data, answer, asked, steps)
