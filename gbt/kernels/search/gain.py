"""The leaf weight and the gain of a split (XGBoost paper, section 2.2)."""

from gbt.kernels.runtime.arrays import Record
from gbt.kernels.runtime.jit import inline


@inline
def leaf_weight(g: float, h: float, rules: Record, node: Record) -> float:
    """w = -G / (H + λ) (equation 5), with G shrunk by α and w kept within the node's bounds."""
    shrunk = g - max(-rules.reg_alpha, min(rules.reg_alpha, g))
    return max(node.lower, min(node.upper, -shrunk / (h + rules.reg_lambda)))


@inline
def loss_drop(g: float, h: float, old: float, new: float, rules: Record) -> float:
    """L(old) - L(new) for a leaf's objective L(w) = Gw + ½(H + λ)w² + α|w|."""
    slope = g + 0.5 * (h + rules.reg_lambda) * (old + new)
    return (old - new) * slope + rules.reg_alpha * (abs(old) - abs(new))


@inline
def split_gain(
    g_left: float, h_left: float, w_left: float,
    g_right: float, h_right: float, w_right: float,
    w_parent: float, rules: Record,
) -> float:  # fmt: skip
    """½ [G_L²/(H_L + λ) + G_R²/(H_R + λ) - G²/(H + λ)]: equation 7, before γ.

    It is computed as what each child gains by moving from the parent's weight to its own, less
    the penalty on one more leaf. That is the same number, but it also holds with α and bounds,
    and it does not subtract three huge scores when all the gradients share an offset.
    """
    left = loss_drop(g_left, h_left, w_parent, w_left, rules)
    right = loss_drop(g_right, h_right, w_parent, w_right, rules)
    penalty = 0.5 * rules.reg_lambda * w_parent * w_parent + rules.reg_alpha * abs(w_parent)
    return left + right - penalty


@inline
def rounding_gain(h: float, w: float, rules: Record) -> float:
    """The largest gain that rounding alone could give a node whose rows all want weight w."""
    if rules.shares:
        return 1e-14 * h
    if rules.criterion:
        return 1e-14 * h * w * w
    # A row's g and h are each off by up to one unit, and the weights by a few parts in 1e16.
    # The first error moves the weight that a row wants by at most error / lightest, and matters
    # most in the lightest child allowed. The second error matters in the whole node.
    error = rules.g_unit + abs(w) * rules.h_unit
    in_one_child = 4 * error * (error / max(rules.min_weight, rules.h_unit))
    moved = error / rules.lightest
    return min(in_one_child, h * (moved * moved)) + 1e-28 * h * w * w
