"""Write out a node's gain and leaf weights, as the papers' formulas with the node's own numbers.

A derivation is a list of steps, each a title and a line of text. The formulas here are for the
reader: the gain at the end of a derivation is always the one that the engine stored.
"""

from typing import NamedTuple

import numpy as np

from gbt.core.display import Step
from gbt.explain import classic
from gbt.explain.classic import NamedNodes
from gbt.explain.replay import GrownTree
from gbt.kernels.records import G
from gbt.kernels.types import Floats


class Sums(NamedTuple):
    G: float
    H: float


def derivation(grown: GrownTree, node: int) -> list[Step]:
    """The steps for one node, in the terms of the criterion that its tree was grown by."""
    nodes = {"node": node}
    left = int(grown.tree.nodes["left"][node])
    if left >= 0:
        nodes["left"] = left
        nodes["right"] = left + 1

    settings = grown.settings
    gain = grown.tree.nodes["gain"][node]
    # Without λ, the gain on g = −y and h = 1 is half the drop in the squared error, as in CART.
    is_cart = grown.recipe.config.booster != "gradient" and not settings.reg_lambda
    if settings.n_statistics:
        steps = _statistic_steps(grown, nodes, gain)
    elif settings.n_classes:
        steps = classic.class_steps(grown, nodes, gain)
    elif is_cart and not settings.scoring.criterion:
        steps = classic.variance_steps(grown, nodes, gain)
    else:
        steps = _newton_steps(grown, nodes, gain)
    return steps + classic.adaboost_steps(grown.recipe, grown.round)


def _newton_steps(grown: GrownTree, nodes: NamedNodes, gain: float) -> list[Step]:
    """Equations 5 to 7 of the XGBoost paper (Chen and Guestrin, 2016)."""
    settings = grown.settings
    steps = []
    if settings.gradient_bits:
        g_unit, h_unit = grown.units
        text = (
            f"g was rounded at random to multiples of {g_unit:.4g}, and h of {h_unit:.4g}; "
            "the values come from the true g and h"
        )
        steps.append((f"{settings.gradient_bits} bits", text))

    # With an L1 penalty, T(G) takes the place of G in every formula. Without one, T(G) = G.
    alpha = settings.reg_alpha
    symbol = "T(G)" if alpha else "G"
    shrunk = {}
    for name, node in nodes.items():
        g, h = _sums_of(grown, node)
        steps.append((f"sums, {name}", f"G = {g:z.5g}, H = {h:z.5g}"))
        shrunk[name] = Sums(g - np.clip(g, -alpha, alpha), h)
    if alpha:
        steps.append(("L1 penalty", f"T(G) is G moved towards 0 by α = {alpha:g}"))

    is_split = "left" in nodes
    if is_split and settings.scoring.criterion:
        steps.append(("gain", f"criterion(G and H of each side) − γ = {gain:z.5g}"))
    elif is_split:
        steps += _gain_steps(grown, nodes["node"], shrunk, symbol, gain)

    # Equation 5: w = −G / (H + λ).
    reg_lambda = settings.reg_lambda
    for name, (g, h) in shrunk.items():
        numbers = f"{-g:z.5g} / ({h:z.5g} + {reg_lambda:g})"
        weight = -g / (h + reg_lambda)
        steps.append((f"weight, {name}", f"−{symbol} / (H + λ) = {numbers} = {weight:z.5g}"))
    steps.append(_stored_values_step(grown, nodes))
    return steps


def _sums_of(grown: GrownTree, node: int) -> Sums:
    """A node's G and H. A G that is no larger than the rounding of its terms is shown as 0."""
    record = grown.tree.nodes[node]
    g_unit, _ = grown.units
    size_of_terms = np.abs(grown.grower.lanes.stats[grown.rows(node), G]).sum() * g_unit
    g = float(record["G"])
    return Sums(g if abs(g) > 1e-11 * size_of_terms else 0.0, record["H"])


def _gain_steps(
    grown: GrownTree, node: int, sums: dict[str, Sums], symbol: str, gain: float
) -> list[Step]:
    """Equation 7: the gain is ½ [left + right − node] − γ, where each score is G² / (H + λ)."""
    reg_lambda = grown.settings.reg_lambda
    gamma = grown.settings.min_split_gain
    steps = []
    scores = {}
    for name, (g, h) in sums.items():
        scores[name] = g * g / (h + reg_lambda)
        numbers = f"({g:z.5g})² / ({h:z.5g} + {reg_lambda:g})"
        steps.append((f"score, {name}", f"{symbol}² / (H + λ) = {numbers} = {scores[name]:z.5g}"))

    bracket = f"{scores['left']:z.5g} + {scores['right']:z.5g} − {scores['node']:z.5g}"
    by_formula = (scores["left"] + scores["right"] - scores["node"]) / 2 - gamma
    bounds = grown.growth.nodes[node]
    has_bounds = np.isfinite(bounds["lower"]) or np.isfinite(bounds["upper"])
    if np.isclose(by_formula, gain, rtol=1e-6, atol=1e-9 * scores["node"]):
        result = f"{gain:z.5g}"
    elif has_bounds:  # Equation 7 assumes that each side is free to take its best weight.
        result = f"{by_formula:z.5g}; with the weights bounded, {gain:z.5g}"
    else:  # Someone has edited the engine's gain.
        result = f"{by_formula:z.5g}; but the engine's gain is {gain:z.5g}"
    steps.append(("gain", f"½ [left + right − node] − γ = ½ [{bracket}] − {gamma:g} = {result}"))
    return steps


def _stored_values_step(grown: GrownTree, nodes: NamedNodes) -> Step:
    """The values that the tree holds, with any that is only rounding error shown as 0."""
    values = grown.tree.nodes["value"]
    rounding_error = 1e-12 * np.abs(values).max()
    values = np.where(np.abs(values) > rounding_error, values, 0.0)
    listed = ", ".join(f"{name} {values[node]:z.5g}" for name, node in nodes.items())
    return "values", f"{listed} (after any learning rate, refit or centring)"


def _statistic_steps(grown: GrownTree, nodes: NamedNodes, gain: float) -> list[Step]:
    """The steps where a node has many sums: for vector leaves, and for a user's `Criterion`."""
    splitter = grown.grower.splitter
    settings = grown.settings
    steps = []
    classes = grown.recipe.data.classes
    if classes is not None and settings.n_scores == len(classes):
        steps.append(("classes", f"({', '.join(map(str, classes))})"))
    for name, node in nodes.items():
        sums = grown.growth.sums[node]
        if settings.n_scores:
            g, h = splitter.vector_sums(sums)
            steps.append((f"sums, {name}", f"G = {_as_tuple(g)}, H = {_as_tuple(h)}"))
        if settings.custom:
            first = settings.scoring.first_read
            statistics = (sums * splitter.search.units)[first : first + settings.scoring.n_read]
            steps.append((f"statistics, {name}", _as_tuple(statistics)))

    if "left" in nodes:
        if settings.custom:
            formula = "gain(left, right)"
        else:
            formula = "Σ over the scores of ½ [left + right − node]"
        steps.append(("gain", f"{formula} − γ = {gain:z.5g}"))
    for name, node in nodes.items():
        steps.append((f"value, {name}", _as_tuple(grown.tree.values[node])))
    return steps


def _as_tuple(values: Floats) -> str:
    listed = ", ".join(f"{value:z.5g}" for value in values)
    return f"({listed})"
