"""The criteria of classification trees, which the scan calls in place of equation 7.

Each takes the weight of every class on both sides of a candidate:

    sums    | left: class 0, class 1, ... | right: class 0, class 1, ... |
            |<-------- n_classes -------->|

Each returns a drop in impurity times the node's weight W, so that gains compare across nodes.
"""

import math

from gbt.kernels.runtime.jit import inline
from gbt.kernels.types import Floats


@inline
def _side_weights(sums: Floats, n_classes: int) -> tuple[float, float]:
    """W_L and W_R."""
    left = 0.0
    right = 0.0
    for k in range(n_classes):
        left += sums[k]
        right += sums[n_classes + k]
    return left, right


def gini(sums: Floats, n_classes: int) -> float:
    """CART's criterion. The drop in Gini impurity is (W_L W_R / W) Σₖ (pₖ left - pₖ right)²."""
    left, right = _side_weights(sums, n_classes)
    # The squares hold a weight's fourth power. Where that would leave the range of a float, the
    # weights are taken as shares of the node's.
    weight = left + right
    scale = 1.0 if 1e-50 < weight < 1e50 else 1 / weight
    left *= scale
    right *= scale
    squares = 0.0
    for k in range(n_classes):
        # This is W_L W_R times the difference of the pₖ.
        difference = scale * (sums[k] * right - sums[n_classes + k] * left)
        squares += difference * difference
    return squares / (left * right * (left + right) * scale)


def error(sums: Floats, n_classes: int) -> float:
    """The drop in the weight that is misclassified, when each node names its heaviest class."""
    correct_left = 0.0
    correct_right = 0.0
    correct_before = 0.0
    for k in range(n_classes):
        correct_left = max(correct_left, sums[k])
        correct_right = max(correct_right, sums[n_classes + k])
        correct_before = max(correct_before, sums[k] + sums[n_classes + k])
    return correct_left + correct_right - correct_before


@inline
def _weighted_log(weight: float, ratio: float) -> float:
    """weight × log₂(ratio), where 0 log 0 is 0."""
    return weight * math.log2(ratio) if weight > 0 else 0.0


@inline
def _mutual_information(sums: Floats, n_classes: int, left: float, right: float) -> float:
    """Σ weight × log₂(p(class | side) / p(class)), over the classes and both sides."""
    total = 0.0
    for k in range(n_classes):
        on_left = sums[k]
        on_right = sums[n_classes + k]
        class_share = (on_left + on_right) / (left + right)
        from_left = _weighted_log(on_left, on_left / (left * class_share))
        from_right = _weighted_log(on_right, on_right / (right * class_share))
        total += from_left + from_right
    return total


def information_gain(sums: Floats, n_classes: int) -> float:
    """ID3's criterion. The drop in entropy is the mutual information of class and side, in bits."""
    left, right = _side_weights(sums, n_classes)
    return _mutual_information(sums, n_classes, left, right)


def gain_ratio(sums: Floats, n_classes: int) -> float:
    """C4.5's criterion: the information gain, divided by the entropy of the split itself."""
    left, right = _side_weights(sums, n_classes)
    both = left + right
    split_entropy = _weighted_log(left, both / left) + _weighted_log(right, both / right)
    return both * _mutual_information(sums, n_classes, left, right) / split_entropy
