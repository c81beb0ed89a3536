"""Gradient-based one-side sampling: Algorithm 2 of Ke and others, "LightGBM" (2017).

A row of small gradient is already well fitted, and adds little to any sum. So keep the rows of
the largest gradients, draw a few of the rest, and let each of those stand for the ones left out.

    w = sample(g, a=0.2, b=0.1, random=np.random.default_rng(0))
    find_split, leaf_weight = newton.rules(X, w * g, w * h)
    root = tree.grow(X, np.flatnonzero(w), find_split, leaf_weight, max_depth=3)
"""

import numpy as np

from gbt.textbook.tree import Floats


def sample(g: Floats, a: float, b: float, random: np.random.Generator) -> Floats:
    """A weight for each row: 1 in the top set A, (1 − a) / b in the drawn set B, and else 0."""
    n = len(g)
    top_n = round(a * n)
    rand_n = round(b * n)
    largest_first = np.argsort(-np.abs(g))
    A = largest_first[:top_n]
    B = random.choice(largest_first[top_n:], size=rand_n, replace=False)
    w = np.zeros(n)
    w[A] = 1
    w[B] = (1 - a) / b  # One over the chance of being drawn, which keeps every sum unbiased.
    return w


def variance_gain(x: Floats, g: Floats, w: Floats, d: float) -> float:
    """Equation 1: Ṽ(d), the sample's estimate of the variance gain of splitting x at d.

    The numbers of rows n_l and n_r are estimated from the sample too, as the library does.
    """
    left = x <= d
    right = ~left
    n_l = w[left].sum()
    n_r = w[right].sum()
    return float((w[left] @ g[left]) ** 2 / n_l + (w[right] @ g[right]) ** 2 / n_r) / len(x)
