"""The leaf weight and the gain of a split (XGBoost paper, section 2.2).

You can edit these functions, and every split method will follow. Two things assume the formulas
below, so `gbt.growth.edits` tries them on made-up nodes before the first tree is grown:

- The shortcuts skip candidates by an upper bound on the gain. If your gain can exceed that bound,
  they are switched off, and every candidate is judged.
- Vector leaves have a second form of both formulas, in `vector.py`. If the two no longer agree,
  a fit with vector leaves stops with a message.

Here g and h are the sums G and H over a node's rows, as real numbers.
"""

from gbt.kernels.records import Node, Rules
from gbt.kernels.runtime.jit import inline


@inline
def leaf_weight(g: float, h: float, rules: Rules, node: Node) -> float:
    """Equation 5: w = -G / (H + λ).

    The L1 penalty first moves G towards 0 by α, and w is then kept within the node's bounds.
    """
    shrunk_g = g - max(-rules.reg_alpha, min(rules.reg_alpha, g))
    weight = -shrunk_g / (h + rules.reg_lambda)
    return max(node.lower, min(node.upper, weight))


@inline
def loss_drop(g: float, h: float, old: float, new: float, rules: Rules) -> float:
    """How far a leaf's objective falls when its weight moves from `old` to `new`.

    The objective is L(w) = Gw + ½(H + λ)w² + α|w| (equation 4). The drop of its parabola is the
    distance moved times the slope halfway.
    """
    slope = g + 0.5 * (h + rules.reg_lambda) * (old + new)
    return (old - new) * slope + rules.reg_alpha * (abs(old) - abs(new))


@inline
def split_gain(
    g_left: float,
    h_left: float,
    w_left: float,
    g_right: float,
    h_right: float,
    w_right: float,
    w_parent: float,
    rules: Rules,
) -> float:
    """Equation 7 before γ: ½ [G_L²/(H_L + λ) + G_R²/(H_R + λ) - G²/(H + λ)].

    It is computed as what each child gains by moving from the parent's weight to its own, less
    the penalty on one more leaf. That is the same number, but it also holds with α and bounds,
    and it does not subtract three huge scores when all the gradients share an offset.
    """
    left = loss_drop(g_left, h_left, w_parent, w_left, rules)
    right = loss_drop(g_right, h_right, w_parent, w_right, rules)
    penalty = 0.5 * rules.reg_lambda * w_parent * w_parent + rules.reg_alpha * abs(w_parent)
    return left + right - penalty


@inline
def rounding_gain(h: float, weight: float, rules: Rules) -> float:
    """The largest gain that rounding alone could give a node whose rows all want this weight.

    A split must beat γ by more than this. Otherwise trees would go on splitting pure nodes.
    """
    if rules.reads_classes:
        return 1e-14 * h
    if rules.criterion:
        return 1e-14 * h * weight * weight
    # As integers, a row's g and h are each off by up to one unit. That moves the weight that the
    # row wants, and matters most in the lightest child that is allowed.
    row_error = rules.g_unit + abs(weight) * rules.h_unit
    in_lightest_child = 4 * row_error * (row_error / max(rules.min_weight, rules.h_unit))
    weight_error = row_error / rules.lightest_h
    in_whole_node = h * (weight_error * weight_error)
    # As floats, the weights are also off by a few parts in 1e16.
    return min(in_lightest_child, in_whole_node) + 1e-28 * h * weight * weight
