"""A node's gain and leaf weights, worked out with its own numbers."""

import numpy as np

from gbt.core.display import Step
from gbt.explain import classic
from gbt.explain.replay import GrownTree
from gbt.kernels.records import G


def _newton_steps(
    sums: dict[str, tuple[float, float]], grown: GrownTree, gain: float
) -> list[Step]:
    own = grown.settings
    lam, alpha = own.reg_lambda, own.reg_alpha
    g_name = "T(G)" if alpha else "G"
    shrunk = {name: (g - np.clip(g, -alpha, alpha), h) for name, (g, h) in sums.items()}
    scores = {name: g * g / (h + lam) for name, (g, h) in shrunk.items()}
    steps = [(f"sums, {name}", f"G = {g:z.5g}, H = {h:z.5g}") for name, (g, h) in sums.items()]
    if alpha:
        steps.append(("L1 penalty", f"T(G) is G moved towards 0 by α = {alpha:g}"))
    if own.scoring.criterion and len(sums) > 1:
        steps.append(("gain", f"criterion(G and H of each side) − γ = {gain:z.5g}"))
    elif len(sums) > 1:
        for name, (g, h) in shrunk.items():
            text = f"{g_name}² / (H + λ) = ({g:z.5g})² / ({h:z.5g} + {lam:g}) = {scores[name]:z.5g}"
            steps.append((f"score, {name}", text))
        bracket = f"{scores['left']:z.5g} + {scores['right']:z.5g} − {scores['node']:z.5g}"
        free = (scores["left"] + scores["right"] - scores["node"]) / 2 - own.min_split_gain
        text = f"½ [left + right − node] − γ = ½ [{bracket}] − {own.min_split_gain:g} = "
        if np.isclose(free, gain, rtol=1e-6, atol=1e-9 * scores["node"]):
            steps.append(("gain", f"{text}{gain:z.5g}"))
        else:
            steps.append(("gain", f"{text}{free:z.5g}; with the weights bounded, {gain:z.5g}"))
    for name, (g, h) in shrunk.items():
        text = f"−{g_name} / (H + λ) = {-g:z.5g} / ({h:z.5g} + {lam:g}) = {-g / (h + lam):z.5g}"
        steps.append((f"weight, {name}", text))
    return steps


def _statistic_steps(grown: GrownTree, nodes: dict[str, int], gain: float) -> list[Step]:
    """For vector leaves, and for a `Criterion`."""
    splitter, settings, steps = grown.grower.splitter, grown.settings, []

    def listed(values: np.ndarray) -> str:
        return f"({', '.join(f'{value:z.5g}' for value in values)})"

    for name, node in nodes.items():
        sums, scoring = grown.growth.sums[node], settings.scoring
        if settings.n_scores:
            g, h = splitter.vector_sums(sums)
            steps.append((f"sums, {name}", f"G = {listed(g)}, H = {listed(h)}"))
        if settings.custom:
            read = (sums * splitter.search.units)[scoring.first_read :][: scoring.n_read]
            steps.append((f"statistics, {name}", listed(read)))
    if len(nodes) > 1:
        what = (
            "gain(left, right)"
            if settings.custom
            else "Σ over the scores of ½ [left + right − node]"
        )
        steps.append(("gain", f"{what} − γ = {gain:z.5g}"))
    return steps + [
        (f"value, {name}", listed(grown.tree.values[node])) for name, node in nodes.items()
    ]


def _shown_g(grown: GrownTree, node: int) -> float:
    """A sum that is no more than the rounding of its terms is 0."""
    size = np.abs(grown.grower.lanes.stats[grown.rows(node), G]).sum() * grown.units[0]
    g = float(grown.tree.nodes["G"][node])
    return g if abs(g) > 1e-11 * size else 0.0


def derivation(grown: GrownTree, node: int) -> list[Step]:
    records, left = grown.tree.nodes, int(grown.tree.nodes["left"][node])
    nodes = {"node": node} | ({"left": left, "right": left + 1} if left >= 0 else {})
    settings, gain = grown.settings, records["gain"][node]
    is_plain = grown.recipe.config.booster != "gradient" and not settings.reg_lambda
    if settings.n_statistics:
        steps = _statistic_steps(grown, nodes, gain)
    elif settings.n_classes:
        steps = classic.class_steps(grown, nodes, gain)
    elif is_plain and not settings.scoring.criterion:
        steps = classic.variance_steps(grown, nodes, gain)
    else:
        sums = {name: (_shown_g(grown, own), records["H"][own]) for name, own in nodes.items()}
        steps = _newton_steps(sums, grown, gain)
        if bits := settings.gradient_bits:
            steps.insert(0, (
                f"{bits} bits",
                f"g was rounded at random to multiples of {grown.units[0]:.4g}, and h of "
                f"{grown.units[1]:.4g}; the values come from the true g and h",
            ))  # fmt: skip
        noise = 1e-12 * np.abs(records["value"]).max()
        shown = np.where(np.abs(records["value"]) > noise, records["value"], 0.0)
        values = ", ".join(f"{name} {shown[own]:z.5g}" for name, own in nodes.items())
        steps.append(("values", f"{values} (after any learning rate, refit or centring)"))
    return steps + classic.adaboost_steps(grown.recipe, grown.round)
