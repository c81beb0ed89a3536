"""Equations 5 and 7 for plain Python. They run the kernels' own, so there is just one of each."""

import numpy as np

from gbt.growth.settings import Settings
from gbt.kernels.records import NODE
from gbt.kernels.runtime.interpreter import twin
from gbt.kernels.search.gain import split_gain
from gbt.kernels.search.nodes import fill_leaf_weights
from gbt.kernels.types import Floats, Records


def leaf_weights(g: Floats, h: Floats, settings: Settings, nodes: Records | None = None) -> Floats:
    """The weight of each leaf, from its sums G and H.

    `nodes` holds the leaves' `Node` records. Without it, each leaf counts as an unbounded root.
    """
    if nodes is None:
        nodes = np.zeros(len(g), NODE)
        nodes["lower"] = -np.inf
        nodes["upper"] = np.inf
    weights = np.empty(len(g))
    fill_leaf_weights(g, h, settings.as_rules(), nodes, weights)
    return weights


def gain_of(left: Floats, right: Floats, settings: Settings, node: np.void) -> float:
    """The gain, net of γ, of splitting a node into two children with these pairs of G and H."""
    criterion = settings.scoring.criterion
    if criterion is not None:
        return float(criterion.plain(np.append(left, right), 2) - settings.min_split_gain)
    g, h = np.column_stack([left, right, left + right])
    w_left, w_right, w_parent = leaf_weights(g, h, settings, np.repeat(node, 3))
    rules = settings.as_rules().view(np.recarray)[0]
    gain = twin(split_gain)(*left, w_left, *right, w_right, w_parent, rules)
    return float(gain - settings.min_split_gain)
