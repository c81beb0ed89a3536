"""Notice an edit to a formula that other code assumes, so that it is never silently overruled.

`gbt.kernels.search.gain` owns equations 5 and 7, and `gbt.kernels.search.impurity` owns Gini's
gain. But the shortcuts' bounds are derived from those formulas, and vector leaves restate them.
So once in each process, both are tried on made-up candidates of many sizes, as plain Python.

This is a test and no proof. An edit that acts only in a narrow range of sums can slip through. To
be sure, fit under `gbt.interpreted()`, which takes no shortcut that assumes the gain.
"""

from functools import cache
from typing import cast

import numpy as np

from gbt.kernels.records import NODE, RULES
from gbt.kernels.runtime import interpreter
from gbt.kernels.search import impurity, probes
from gbt.kernels.types import Floats, Ints, Records

N_CANDIDATES = 128
UNIT = 2.0**-20  # of g and h


def _made_up_candidates(with_bounds: bool) -> tuple[Records, Records, Ints, Ints]:
    """Rules, nodes, left sums and totals. Each setting is off in about half of them."""
    random = np.random.default_rng(0)

    def sizes(lowest_power: int, highest_power: int) -> Floats:
        return 10 ** random.uniform(lowest_power, highest_power, N_CANDIDATES)

    def sometimes(values: Floats, otherwise: float = 0.0) -> Floats:
        return np.where(random.random(N_CANDIDATES) < 0.5, values, otherwise)

    def child_sums() -> Ints:
        h = sizes(-2, 5)
        g = h * sizes(-3, 3) * random.choice([-1, 1], N_CANDIDATES)
        return (np.column_stack([g, h]) / UNIT).astype(np.int64)

    rules = np.zeros(N_CANDIDATES, RULES)
    rules["g_unit"] = UNIT
    rules["h_unit"] = UNIT
    rules["ceiling"] = 1.0
    for name in "reg_lambda", "reg_alpha", "gamma", "min_weight":
        rules[name] = sometimes(sizes(-2, 2))

    nodes = np.zeros(N_CANDIDATES, NODE)
    nodes["depth"] = random.integers(10, size=N_CANDIDATES)
    nodes["upper"] = sometimes(sizes(0, 3), np.inf) if with_bounds else np.inf
    nodes["lower"] = -nodes["upper"]

    lefts = child_sums()
    return rules, nodes, lefts, lefts + child_sums()


def _gini_is_as_assumed() -> bool:
    """Whether `gini` is the formula that its ceiling and its screen come from."""

    def purity(class_weights: Floats) -> float:
        return (class_weights**2).sum() / class_weights.sum()

    random = np.random.default_rng(0)
    for n_classes in 2, 3, 7:
        for size in 1e-2, 1.0, 1e2, 1e5:
            left, right = size * random.random((2, n_classes))
            assumed = purity(left) + purity(right) - purity(left + right)
            sums = np.concatenate([left, right])
            gain = cast(float, interpreter.run(impurity.gini, sums, n_classes))
            if not abs(assumed - gain) <= 1e-9 * size:
                return False
    return True


@cache
def bounds_hold() -> bool:
    """Whether the gains still obey the bounds that the shortcuts rely on."""
    candidates = _made_up_candidates(with_bounds=True)
    return bool(interpreter.run(probes.gains_obey_bound, *candidates)) and _gini_is_as_assumed()


@cache
def check_vector_leaves() -> None:
    """Refuse to grow vector leaves by other formulas than all other trees use."""
    if not interpreter.run(probes.vector_form_agrees, *_made_up_candidates(with_bounds=False)):
        raise RuntimeError(
            "vector leaves (outputs='shared') have their own form of the leaf weight and the gain, "
            "in gbt/kernels/search/vector.py, and it no longer agrees with "
            "gbt/kernels/search/gain.py. Make the same edit in both files, or use "
            "outputs='separate'"
        )
