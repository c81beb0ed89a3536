"""Equation 5 for plain Python. It runs the kernels' own `leaf_weight`, so there is just one."""

import numpy as np

from gbt.growth.settings import Settings
from gbt.kernels.records import NODE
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
