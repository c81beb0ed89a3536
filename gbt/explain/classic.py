"""Derivations for the classic algorithms: impurity and variance in CART and C4.5, and AdaBoost."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

from gbt.boosters.adaboost import SAMME, Reweighting
from gbt.boosters.recipe import Recipe
from gbt.core.display import Step
from gbt.explain.replay import GrownTree
from gbt.kernels.records import STATISTICS, H
from gbt.kernels.types import Floats
from gbt.model.ensemble import Round

# The nodes that a derivation speaks of: "node", and if that was split, "left" and "right".
NamedNodes = dict[str, int]

BOOKS = "in the books"  # the title of a step that gives their number beside gbt's
MOST_TERMS = 6  # A longer sum ends in "…".
LARGEST_EXPONENT = 700  # exp() of much more overflows a float.


class Impurity(NamedTuple):
    name: str
    value: float
    working: str  # the formula, and then the same with numbers


def _sum_of_terms(pattern: str, shares: Floats) -> str:
    """A sum as text, with a term for each share. The pattern calls the share `p`."""
    terms = [pattern.format(p=share) for share in shares[:MOST_TERMS]]
    if len(shares) > MOST_TERMS:
        terms.append("…")
    return " + ".join(terms)


def _impurity(criterion: str, class_weights: Floats) -> Impurity:
    p = class_weights[class_weights > 0] / class_weights.sum()
    if criterion == "gini":
        terms = _sum_of_terms("{p:.4g}²", p)
        return Impurity("Gini", float(1 - p @ p), f"1 − Σ p² = 1 − ({terms})")
    if criterion == "error":
        return Impurity("error", 1 - p.max(), f"1 − max p = 1 − {p.max():.4g}")
    terms = _sum_of_terms("{p:.4g} log₂ {p:.4g}", p)
    return Impurity("entropy", entropy(p, base=2), f"−Σ p log₂ p = −({terms})")


def _drop(
    measure: str, impurities: dict[str, float], weights: dict[str, float]
) -> tuple[Step, float]:
    """The step for Δi = i(node) − p_L i(left) − p_R i(right), and the value of Δi.

    p_L and p_R are the shares of the node's weight that go to each side.
    """
    working = f"{impurities['node']:z.4g}"
    of_children = 0.0
    for side in "left", "right":
        share = weights[side] / weights["node"]
        of_children += share * impurities[side]
        working += f" − {share:.4g} × {impurities[side]:z.4g}"
    drop = impurities["node"] - of_children
    if abs(drop) <= 1e-12 * impurities["node"]:  # It is only rounding error.
        drop = 0.0
    return (f"drop in {measure}", f"{working} = {drop:z.5g}"), drop


def class_steps(grown: GrownTree, nodes: NamedNodes, gain: float) -> list[Step]:
    """The steps for a tree of class shares: the weights of the classes, and their impurity."""
    # The engine keeps AdaBoost's weights at a mean of 1. They are shown with a sum of 1.
    unit = grown.tree._weight_unit
    _, h_unit = grown.units
    class_sums = grown.growth.sums[:, STATISTICS : STATISTICS + grown.settings.n_classes]
    labels = np.asarray(grown.recipe.data.classes)
    steps = []
    class_weights = {}
    totals = {}
    for name, node in nodes.items():
        weights = class_sums[node] * h_unit * unit
        class_weights[name] = weights
        totals[name] = weights.sum()
        listed = ", ".join(f"{label}: {weight:z.5g}" for label, weight in zip(labels, weights))
        steps.append((f"class weights, {name}", f"{listed}; W = {totals[name]:.5g}"))

    criterion = grown.recipe.config.criterion
    if callable(criterion):
        if gain > 0:
            steps.append(("gain", f"criterion(left, right) − γ = {gain * unit:z.5g}"))
        return steps

    impurities = {}
    for name, weights in class_weights.items():
        impurity = _impurity(criterion, weights)
        impurities[name] = impurity.value
        steps.append((f"{impurity.name}, {name}", f"{impurity.working} = {impurity.value:z.4g}"))
    if "left" not in nodes:
        return steps

    step, score = _drop(impurity.name, impurities, totals)
    steps.append(step)
    if criterion == "gain_ratio":
        # C4.5 divides the information gain by the entropy of the split itself.
        split = _impurity("entropy", np.array([totals["left"], totals["right"]]))
        ratio = score / split.value
        steps.append(("split information", f"{split.working} = {split.value:.4g}"))
        steps.append(("gain ratio", f"{score:.5g} / {split.value:.4g} = {ratio:.5g}"))
        score = ratio
    gamma = grown.settings.min_split_gain * unit
    numbers = f"{totals['node']:.5g} × {score:z.5g} − {gamma:g}"
    steps.append(("gain", f"W × that − γ = {numbers} = {gain * unit:z.5g}"))
    steps.append((BOOKS, f"the gain is per row, without W and γ: {score:z.5g}"))
    return steps


def variance_steps(grown: GrownTree, nodes: NamedNodes, gain: float) -> list[Step]:
    """The steps for a regression tree: each node's mean and variance of y, and their drop."""
    y = grown.recipe.data.y[grown.tree.output]
    _, h_unit = grown.units
    steps = []
    variances = {}
    totals = {}
    for name, node in nodes.items():
        rows = grown.rows(node)
        weights = grown.grower.lanes.stats[rows, H] * h_unit  # In such a tree, h is the weight.
        mean = np.average(y[rows], weights=weights)
        # Where all y are equal, the rounding of their mean must not show as a variance.
        is_constant = np.ptp(y[rows]) == 0
        variances[name] = 0.0 if is_constant else np.average((y[rows] - mean) ** 2, weights=weights)
        totals[name] = weights.sum()
        text = f"W = {totals[name]:.5g}, mean {mean:z.5g}, variance {variances[name]:.5g}"
        steps.append((f"y, {name}", text))
    if "left" not in nodes:
        return steps

    step, drop = _drop("variance", variances, totals)
    numbers = f"½ × {totals['node']:.5g} × {drop:z.5g} − {grown.settings.min_split_gain:g}"
    steps.append(step)
    steps.append(("gain", f"½ W × that − γ = {numbers} = {gain:z.5g}"))
    steps.append((BOOKS, f"the gain is per row, without ½ W and γ: {drop:z.5g}"))
    return steps


class Reweighted(NamedTuple):
    losses: Floats  # [row] in [0, 1], under the round's tree alone
    next_weights: Floats  # [row] they sum to 1
    normaliser: float  # what they were divided by for that


def reweighted(recipe: Reweighting, fitted_round: Round) -> Reweighted:
    """AdaBoost's update, w ← w exp(α (loss − 1)), from the state just before the round."""
    losses = recipe.losses(fitted_round)
    scaled = recipe.row_weights * np.exp(fitted_round.weight * (losses - 1))
    return Reweighted(losses, scaled / scaled.sum(), float(scaled.sum()))


def adaboost_steps(recipe: Recipe, fitted_round: Round) -> list[Step]:
    """A round's weighted error ε, its weight α, and the next weights. Other boosters have none."""
    error = fitted_round.error
    if not isinstance(recipe, Reweighting) or error is None:
        return []
    alpha = fitted_round.weight
    is_samme = isinstance(recipe, SAMME)
    summed = "the wrong rows' weights" if is_samme else "weight × loss, with losses in [0, 1]"
    steps = [("ε", f"Σ {summed} = {error:.5g}")]
    if not 0 < error < recipe.chance_error - 1e-12:
        text = f"{alpha:g}: a tree that is perfect, or no better than chance, ends it"
        steps.append(("α", text))
        return steps

    formula = "ln((1 − ε) / ε)"
    numbers = f"ln({1 - error:.5g} / {error:.5g})"
    if recipe.n_classes > 2:  # SAMME (Zhu, Zou, Rosset and Hastie, 2009)
        formula += " + ln(K − 1)"
        numbers += f" + ln {recipe.n_classes - 1}"
    if fitted_round.rate != 1:
        formula = f"η [{formula}]"
        numbers = f"{fitted_round.rate:g} × [{numbers}]"
    steps.append(("α", f"{formula} = {numbers} = {alpha:.5g}"))

    normaliser = reweighted(recipe, fitted_round).normaliser
    factor = math.exp(min(alpha, LARGEST_EXPONENT))
    if is_samme:
        # The engine divides the right rows by e^α, which cannot overflow. The paper multiplies
        # the wrong rows by it, which is the same once the weights are normalised.
        text = f"wrong rows × e^α = {factor:.5g}, then all ÷ {normaliser * factor:.5g}"
    else:  # AdaBoost.R2 (Drucker, 1997)
        text = f"each × β^(1 − loss) with β = e^−α = {1 / factor:.5g}, then all ÷ {normaliser:.5g}"
    steps.append(("next weights", f"{text}, so that they sum to 1"))
    if is_samme and recipe.n_classes == 2:
        # Schapire and Freund's book and Li Hang's have the half. ESL's Algorithm 10.1 has not.
        root = math.sqrt(factor)
        text = (
            f"α is often half of this, {alpha / 2:.5g}; then wrong rows × {root:.5g} and right "
            f"rows ÷ {root:.5g}, which gives the same next weights"
        )
        steps.append((BOOKS, text))
    return steps
