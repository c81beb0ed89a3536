"""Questions on XGBoost. Each function returns None if its draw would make a poor question."""

from fractions import Fraction
from itertools import accumulate

import numpy as np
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
from gbt.course.exams.sums import (
    GAIN_FORMULA,
    SUMS_HEADER,
    Sides,
    clear_winner,
    midpoints,
    rising,
    whole_numbers,
)
from gbt.textbook import quantiles


def newton_split(random: Generator) -> Question | None:
    y = whole_numbers(random, 0, 9, 4)
    score = int(random.integers(2, 8))
    lam = int(random.integers(1, 3))
    gamma = int(random.integers(0, 3))
    g = [score - target for target in y]
    h = [1] * 4
    splits = [Sides.of(g, h, range(n_left)) for n_left in (1, 2, 3)]
    gains = [sides.gain(lam, gamma) for sides in splits]
    best = clear_winner(gains)
    if best is None:
        return None

    x = rising(random, 4, 9)
    thresholds = midpoints(x)
    G_L, H_L, G_R, H_R = splits[best]
    w_L = Fraction(-G_L, H_L + lam)
    w_R = Fraction(-G_R, H_R + lam)
    asked: list[Block] = [
        rf"A boosted model predicts $\hat y = {score}$ for each of these rows. The loss is "
        rf"$\frac{{1}}{{2}} (y - \hat y)^2$, with $\lambda = {lam}$ and $\gamma = {gamma}$. "
        "The next tree is a single split, grown as in the XGBoost paper.",
        by_row(x=x, y=y),
        "(a) Find the gradient $g$ and the hessian $h$ of each row.",
        r"(b) Find the gain of each split $x \le t$, where $t$ is halfway between two neighbouring "
        "values. Which is the best?",
        "(c) Find the weights of its two leaves, before any learning rate.",
    ]
    steps: list[Block] = [
        r"(a) The loss has the derivatives $g = \hat y - y$ and $h = 1$.",
        by_row(g=g, h=h),
        f"So the totals are $G = {added(g)}$ and $H = 4$.",
        rf"(b) The gain is ${GAIN_FORMULA} - \gamma$. Add up the left side, and find the right "
        "side by subtracting from the totals.",
        Table([["$t$", *SUMS_HEADER], *([decimal(t), *own] for t, own in zip(thresholds, splits))]),
        *(
            f"At $t = {decimal(t)}$: ${own.working(lam, gamma)}$."
            for t, own in zip(thresholds, splits)
        ),
        rf"The best split is $x \le {decimal(thresholds[best])}$. Its gain, ${tex(gains[best])}$, "
        "is positive, so it is made.",
        rf"(c) A leaf has the weight $-G / (H + \lambda)$. So $w_L = -{term(G_L)} / ({H_L} + {lam})"
        f" = {tex(w_L)}$ and $w_R = -{term(G_R)} / ({H_R} + {lam}) = {tex(w_R)}$.",
    ]
    data = {"x": x, "y": y, "score": score, "g": g, "h": h, "lam": lam, "gamma": gamma}
    answer = {
        "gains": gains,
        "threshold": thresholds[best],
        "gain": gains[best],
        "weights": [w_L, w_R],
    }
    return Question("newton_split", data, answer, asked, steps)


def default_direction(random: Generator) -> Question | None:
    g = whole_numbers(random, -4, 4, 5)
    h = whole_numbers(random, 1, 2, 5)
    lam = 1
    present, missing = [0, 1, 2], [3, 4]
    choices = [(n_left, side) for n_left in (1, 2) for side in ("left", "right")]
    splits = [
        Sides.of(g, h, present[:n_left] + (missing if side == "left" else []))
        for n_left, side in choices
    ]
    gains = [sides.gain(lam) for sides in splits]
    best = clear_winner(gains)
    # The engine also tries the missing rows alone on one side. That must not change the answer.
    if best is None or Sides.of(g, h, present).gain(lam) >= gains[best]:
        return None

    x = rising(random, 3, 9)
    candidates = [(midpoints(x)[n_left - 1], side) for n_left, side in choices]
    threshold, direction = candidates[best]
    G, H = splits[best][:2] if direction == "left" else splits[best][2:]
    weight = Fraction(-G, H + lam)
    asked: list[Block] = [
        "A node holds these rows, with their gradients and hessians. A question mark is a missing "
        rf"value. Take $\lambda = {lam}$ and $\gamma = 0$, with the gain of the XGBoost paper.",
        by_row(x=[*x, "?", "?"], g=g, h=h),
        r"(a) For each split $x \le t$, where $t$ is halfway between two neighbouring values, find "
        "the gain with the missing rows on the left, and with them on the right.",
        "(b) Which threshold and default direction are chosen?",
        "(c) What leaf weight does a new row get if its $x$ is missing?",
    ]
    steps: list[Block] = [
        f"(a) The totals are $G = {added(g)}$ and $H = {added(h)}$. The missing rows have "
        f"$G_m = {added(g[3:])}$ and $H_m = {added(h[3:])}$, which join one side or the other.",
        Table(
            [
                ["$t$", "missing go", *SUMS_HEADER],
                *([decimal(t), side, *own] for (t, side), own in zip(candidates, splits)),
            ]
        ),
        f"The gain is ${GAIN_FORMULA}$.",
        *(
            f"At $t = {decimal(t)}$, {side}: ${own.working(lam)}$."
            for (t, side), own in zip(candidates, splits)
        ),
        rf"(b) The largest gain is ${tex(gains[best])}$. So the split is $x \le "
        f"{decimal(threshold)}$, and missing values go {direction}.",
        rf"(c) The row goes {direction}, to the weight $-G / (H + \lambda) = -{term(G)} / "
        f"({H} + {lam}) = {tex(weight)}$.",
    ]
    data = {"x": [*x, np.nan, np.nan], "g": g, "h": h, "lam": lam}
    answer = {
        "gains": gains,
        "threshold": threshold,
        "missing_left": direction == "left",
        "gain": gains[best],
        "weight": weight,
    }
    return Question("default_direction", data, answer, asked, steps)


def _nearest(below: list[int], goals: list[Fraction]) -> list[int] | None:
    """For each goal, the position of the sum that is nearest, unless one is tied or taken twice."""
    chosen = []
    for goal in goals:
        distances = [abs(weight - goal) for weight in below]
        if distances.count(min(distances)) > 1:
            return None
        chosen.append(distances.index(min(distances)))
    return chosen if len(set(chosen)) == len(chosen) else None


def weighted_quantiles(random: Generator) -> Question | None:
    n_buckets = int(random.integers(3, 5))
    n = 2 * n_buckets
    h = random.choice([1, 1, 2, 3, 4, 5], n).tolist()
    *below, H = accumulate(h)
    goals = [Fraction(k * H, n_buckets) for k in range(1, n_buckets)]
    chosen = _nearest(below, goals)
    unweighted = list(range(1, n - 1, 2))
    if H % n_buckets or chosen is None or chosen == unweighted:
        return None

    x = rising(random, n, 15)
    thresholds = [midpoints(x)[index] for index in chosen]
    # The engine fills its buckets one after another. Only where that agrees is it a fair question.
    by_filling = quantiles.by_filling(np.array(x, float), np.array(h, float), 1 / n_buckets)
    if by_filling.tolist() != thresholds:
        return None

    eps = Fraction(1, n_buckets)
    wanted = listed(f"${tex(k * eps)}$" for k in range(1, n_buckets))
    cuts = [0, *(index + 1 for index in chosen), n]
    buckets = [h[start:stop] for start, stop in zip(cuts, cuts[1:])]
    plain = [midpoints(x)[index] for index in unweighted]
    asked: list[Block] = [
        "Approximate split finding proposes thresholds from these rows. The rank $r(z)$ is the "
        "share of the total hessian that belongs to the rows with $x < z$.",
        by_row(x=x, h=h),
        "(a) Find $r(z)$ at each midpoint $z$ between two neighbouring values.",
        rf"(b) With $\varepsilon = {tex(eps)}$, propose the midpoints whose ranks are nearest to "
        f"{wanted}. How much hessian does each bucket hold?",
        "(c) Which midpoints would be proposed if every row had the same hessian?",
    ]
    steps: list[Block] = [
        f"(a) The total is $H = {added(h)}$. Keep a running sum of $h$, and divide it by $H$.",
        Table(
            [
                ["$z$", *map(decimal, midpoints(x))],
                ["sum of $h$ below $z$", *below],
                ["$r(z)$", *(rf"$\frac{{{weight}}}{{{H}}}$" for weight in below)],
            ]
        ),
        "(b) Write each wanted rank over the same denominator.",
        *(
            rf"The rank nearest to ${tex(goal / H)} = \frac{{{goal}}}{{{H}}}$ is "
            rf"$\frac{{{below[index]}}}{{{H}}}$, at $z = {decimal(threshold)}$."
            for goal, index, threshold in zip(goals, chosen, thresholds)
        ),
        f"So the thresholds are {listed(map(decimal, thresholds))}. The buckets hold "
        f"{listed(f'${added(bucket)}$' for bucket in buckets)}.",
        f"(c) Each bucket would hold two rows, so they would be {listed(map(decimal, plain))}. "
        "The weighted thresholds lie closer together where the hessians are large.",
    ]
    answer = {
        "ranks": [Fraction(weight, H) for weight in below],
        "thresholds": thresholds,
        "buckets": [sum(bucket) for bucket in buckets],
        "unweighted": plain,
    }
    return Question("weighted_quantiles", {"x": x, "h": h, "eps": eps}, answer, asked, steps)
