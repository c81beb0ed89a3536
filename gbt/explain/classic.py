"""The textbook derivations: impurities, the variance, and AdaBoost's ε, α and reweighting."""

import math

import numpy as np
from scipy.stats import entropy

from gbt.boosters.adaboost import SAMME, Reweighting
from gbt.boosters.recipe import Recipe
from gbt.core.display import Step
from gbt.explain.replay import GrownTree
from gbt.kernels.records import STATISTICS, H
from gbt.model.ensemble import Round

MOST_TERMS = 6


def _terms(pattern: str, shares: np.ndarray) -> str:
    shown = [pattern.format(p=share) for share in shares[:MOST_TERMS]]
    return " + ".join(shown + ["…"] * (len(shares) > MOST_TERMS))


def _impurity(criterion: str, weights: np.ndarray) -> tuple[str, float, str]:
    """Its name, its value, and the sum that gives it."""
    p = weights[weights > 0] / weights.sum()
    if criterion == "gini":
        return "Gini", 1 - p @ p, f"1 − Σ p² = 1 − ({_terms('{p:.4g}²', p)})"
    if criterion == "error":
        return "error", 1 - p.max(), f"1 − max p = 1 − {p.max():.4g}"
    return "entropy", entropy(p, base=2), f"−Σ p log₂ p = −({_terms('{p:.4g} log₂ {p:.4g}', p)})"


def _drop(name: str, values: dict[str, float], sizes: dict[str, float]) -> tuple[Step, float]:
    sides = [(sizes[side] / sizes["node"], values[side]) for side in ("left", "right")]
    drop = values["node"] - sum(share * value for share, value in sides)
    drop *= abs(drop) > 1e-12 * values["node"]
    less = "".join(f" − {share:.4g} × {value:z.4g}" for share, value in sides)
    return (f"drop in {name}", f"{values['node']:z.4g}{less} = {drop:z.5g}"), drop


def class_steps(grown: GrownTree, nodes: dict[str, int], gain: float) -> list[Step]:
    unit, criterion = grown.tree._weight_unit, grown.recipe.config.criterion
    lanes = grown.growth.sums[:, STATISTICS:][:, : grown.settings.n_classes]
    weights = {name: lanes[node] * grown.units[1] * unit for name, node in nodes.items()}
    sizes = {name: side.sum() for name, side in weights.items()}
    classes = np.asarray(grown.recipe.data.classes)
    steps, values = [], {}
    for name, side in weights.items():
        listed = ", ".join(f"{label}: {weight:z.5g}" for label, weight in zip(classes, side))
        steps.append((f"class weights, {name}", f"{listed}; W = {sizes[name]:.5g}"))
    if callable(criterion):
        return steps + [("gain", f"criterion(left, right) − γ = {gain * unit:z.5g}")] * (gain > 0)
    for name, side in weights.items():
        title, values[name], text = _impurity(criterion, side)
        steps.append((f"{title}, {name}", f"{text} = {values[name]:z.4g}"))
    if len(nodes) == 1:
        return steps
    step, score = _drop(title, values, sizes)
    steps.append(step)
    if criterion == "gain_ratio":
        _, split, text = _impurity("entropy", np.array([sizes["left"], sizes["right"]]))
        steps.append(("split information", f"{text} = {split:.4g}"))
        steps.append(("gain ratio", f"{score:.5g} / {split:.4g} = {score / split:.5g}"))
        score /= split
    gamma = grown.settings.min_split_gain * unit
    text = f"W × that − γ = {sizes['node']:.5g} × {score:z.5g} − {gamma:g} = {gain * unit:z.5g}"
    return [*steps, ("gain", text)]


def variance_steps(grown: GrownTree, nodes: dict[str, int], gain: float) -> list[Step]:
    y, steps, values, sizes = grown.recipe.data.y[grown.tree.output], [], {}, {}
    for name, node in nodes.items():
        rows = grown.rows(node)
        weights = grown.grower.lanes.stats[rows, H] * grown.units[1]
        mean, sizes[name] = np.average(y[rows], weights=weights), weights.sum()
        values[name] = np.average((y[rows] - mean) ** 2, weights=weights) * (np.ptp(y[rows]) > 0)
        text = f"W = {sizes[name]:.5g}, mean {mean:z.5g}, variance {values[name]:.5g}"
        steps.append((f"y, {name}", text))
    if len(nodes) == 1:
        return steps
    step, drop = _drop("variance", values, sizes)
    numbers = f"½ × {sizes['node']:.5g} × {drop:z.5g} − {grown.settings.min_split_gain:g}"
    return [*steps, step, ("gain", f"½ W × that − γ = {numbers} = {gain:z.5g}")]


def reweighted(recipe: Reweighting, done: Round) -> tuple[np.ndarray, np.ndarray, float]:
    """Each row's loss under the round's tree, its next weight, and the sum that they came from."""
    losses = recipe.losses(done)
    scaled = recipe.row_weights * np.exp(done.weight * (losses - 1))
    return losses, scaled / scaled.sum(), float(scaled.sum())


def adaboost_steps(recipe: Recipe, done: Round) -> list[Step]:
    if not isinstance(recipe, Reweighting) or done.error is None:
        return []
    error, alpha, is_samme = done.error, done.weight, isinstance(recipe, SAMME)
    summed = "the wrong rows' weights" if is_samme else "weight × loss, with losses in [0, 1]"
    steps = [("ε", f"Σ {summed} = {error:.5g}")]
    if not 0 < error < recipe.chance_error - 1e-12:
        return [
            *steps,
            ("α", f"{alpha:g}: a tree that is perfect, or no better than chance, ends it"),
        ]
    formula, numbers = "ln((1 − ε) / ε)", f"ln({1 - error:.5g} / {error:.5g})"
    if recipe.n_classes > 2:
        formula, numbers = f"{formula} + ln(K − 1)", f"{numbers} + ln {recipe.n_classes - 1}"
    if done.rate != 1:
        formula, numbers = f"η [{formula}]", f"{done.rate:g} × [{numbers}]"
    steps.append(("α", f"{formula} = {numbers} = {alpha:.5g}"))
    total, raised = reweighted(recipe, done)[2], math.exp(min(alpha, 700))
    if is_samme:
        text = f"wrong rows × e^α = {raised:.5g}, then all ÷ {total * raised:.5g}"
    else:
        text = f"each × β^(1 − loss) with β = e^−α = {1 / raised:.5g}, then all ÷ {total:.5g}"
    return [*steps, ("next weights", f"{text}, so that they sum to 1")]
