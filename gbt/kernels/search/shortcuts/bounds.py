"""Upper bounds on the gain, by which the shortcuts rule candidates out without judging them.

Call G_L²/(H_L + λ) + G_R²/(H_R + λ) a candidate's *children's score*. By equation 7, the gain is
half of that less a term of the parent alone, and α or a bound on the weights can only lower it.
So to beat the best split so far, a candidate's children's score must reach a certain number.

`Rules` gives the criterion in use a *ceiling* c, if its gain is at most c times the gain of
equation 7 on lanes G and H. It is 1 for equation 7 itself, and 4 for Gini's with two classes.

Every shortcut takes its bound on equation 7 from here. Sums are in integer units.
"""

from gbt.kernels.records import G, H, Rules
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.gain import loss_drop, rounding_gain
from gbt.kernels.types import Ints


@inline
def score_to_beat(merit: float, total: Ints, weight: float, rules: Rules) -> float:
    """The children's score that a candidate needs for this merit, less some slack for rounding."""
    if not rules.ceiling:
        return 0.0  # Every candidate reaches this.
    g = total[G] * rules.g_unit
    h = total[H] * rules.h_unit
    if rules.criterion:
        merit = (merit - rounding_gain(h, weight, rules)) / rules.ceiling
    parent_term = loss_drop(g, h, 0.0, weight, rules)  # ½ G²/(H + λ)
    return 2 * (1 - 1e-12) * (parent_term + merit)


@inline
def children_score(g: int, h: int, total_g: int, total_h: int, rules: Rules) -> float:
    """The children's score of the candidate with G_L = g and H_L = h."""
    g_left = g * rules.g_unit
    g_right = (total_g - g) * rules.g_unit
    left = g_left * (g_left / (h * rules.h_unit + rules.reg_lambda))
    right = g_right * (g_right / ((total_h - h) * rules.h_unit + rules.reg_lambda))
    return left + right


@inline
def may_reach(
    to_beat: float, g: int, h_low: int, h_high: int, total_g: int, total_h: int, rules: Rules
) -> bool:
    """Whether the children's score can reach `to_beat`, for G_L = g and h_low <= H_L <= h_high.

    Each side takes its smallest denominator. The test is cross-multiplied, so that the many losers
    cost no division. It is written with `not`, so that a NaN is let through and gets reported.
    """
    g_left = g * rules.g_unit
    g_right = (total_g - g) * rules.g_unit
    left = h_low * rules.h_unit + rules.reg_lambda
    right = (total_h - h_high) * rules.h_unit + rules.reg_lambda
    return not g_left * g_left * right + g_right * g_right * left < to_beat * left * right


@inline
def any_may_reach(
    to_beat: float, g_low: int, g_high: int, h_low: int, h_high: int, total: Ints, rules: Rules
) -> bool:
    """The same for a run of candidates, whose G_L lie between `g_low` and `g_high`.

    The score is a parabola in G_L that opens upwards, so it is largest at one of the two ends.
    """
    total_g = total[G]
    total_h = total[H]
    at_low_end = may_reach(to_beat, g_low, h_low, h_high, total_g, total_h, rules)
    at_high_end = may_reach(to_beat, g_high, h_low, h_high, total_g, total_h, rules)
    return at_low_end | at_high_end
