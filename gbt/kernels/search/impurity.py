"""The criteria of classification trees. `sums` holds the left class weights, then the right.

Each gain is a drop in impurity times the node's weight, so that gains compare across nodes.
"""

import math

from gbt.kernels.runtime.arrays import Array
from gbt.kernels.runtime.jit import inline


@inline
def _weights(sums: Array, size: int) -> tuple[float, float]:
    left = right = 0.0
    for k in range(size):
        left, right = left + sums[k], right + sums[size + k]
    return left, right


def gini(sums: Array, size: int) -> float:
    """CART. The drop in Gini impurity is (W_L W_R / W) Σₖ (pₖ left - pₖ right)²."""
    left, right = _weights(sums, size)
    spread = 0.0
    for k in range(size):
        gap = sums[k] * right - sums[size + k] * left
        spread += gap * gap
    return spread / (left * right * (left + right))


def error(sums: Array, size: int) -> float:
    """The drop in the weight that is misclassified, when each node names its heaviest class."""
    left = right = both = 0.0
    for k in range(size):
        left, right = max(left, sums[k]), max(right, sums[size + k])
        both = max(both, sums[k] + sums[size + k])
    return left + right - both


@inline
def _bits(weight: float, ratio: float) -> float:
    return weight * math.log2(ratio) if weight > 0 else 0.0


@inline
def _information(sums: Array, size: int, left: float, right: float) -> float:
    total = 0.0
    for k in range(size):
        share = (sums[k] + sums[size + k]) / (left + right)
        on_left = _bits(sums[k], sums[k] / (left * share))
        total += on_left + _bits(sums[size + k], sums[size + k] / (right * share))
    return total


def information_gain(sums: Array, size: int) -> float:
    """ID3. The drop in entropy is the mutual information of class and side, in bits."""
    left, right = _weights(sums, size)
    return _information(sums, size, left, right)


def gain_ratio(sums: Array, size: int) -> float:
    """C4.5. The information gain over the entropy of the split itself."""
    left, right = _weights(sums, size)
    both = left + right
    split = _bits(left, both / left) + _bits(right, both / right)
    return both * _information(sums, size, left, right) / split
