"""One replayed tree for the page: its nodes, and for the first of them their candidates."""

from typing import Any

import numpy as np
import pandas as pd

from gbt.core.part import Part
from gbt.explain.derivation import derivation
from gbt.explain.replay import GrownTree
from gbt.explain.splits import SplitExplanation
from gbt.explorer.selection import FEATURES, FINE, TREE_NODES, Selection
from gbt.growth.methods import Approx, Exact, Hist, read_method
from gbt.kernels.records import VALID

METHODS: dict[str, Any] = {"exact": Exact, "approximate": Approx, "histogram": Hist}
VERDICTS = np.array(["lower gain", "too few rows", "too little hessian", "monotone constraint"])
Document = dict[str, Any]


def compact(values: Any, digits: int = 9) -> list[Any]:
    """Rounded, so that their text is short. JSON has no NaN or infinity, so those become null."""
    values = np.asarray(values, float)
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0 ** places.clip(0, 22)
        rounded = np.where(places <= 22, np.round(values * scale) / scale, values)
    found = rounded.astype(object)
    found[~np.isfinite(values)] = None
    return found.tolist()


def method_name(method: Part) -> str:
    return next((name for name, kind in METHODS.items() if isinstance(method, kind)), "proposed")


def is_newton(grown: GrownTree) -> bool:
    return grown.settings.scoring.criterion is None


def _curve(
    grown: GrownTree, trace: np.ndarray, thresholds: np.ndarray, points: int,
    why: Any = None, chosen: Any = (),
) -> Document:  # fmt: skip
    """One feature's candidates at so many places, and always at its best and at the chosen one."""
    cuts, unit = np.ascontiguousarray(trace["cut"]), grown.tree._weight_unit
    known = grown.tree.schema.categories.get(trace["feature"][0])
    places = (
        np.diff(cuts, prepend=cuts[0]).astype(bool).cumsum()
        if known is None
        else pd.factorize(cuts)[0]
    )
    best = np.where(trace["verdict"] == VALID, trace["gain"], -np.inf).argmax()
    is_kept = np.zeros(places.max() + 1, bool)
    is_kept[np.linspace(0, places.max(), min(points, len(is_kept))).round().astype(int)] = True
    is_kept[places[[best, *np.flatnonzero(chosen)]]] = True
    kept = np.flatnonzero(is_kept[places])
    kept = kept[np.argsort(places[kept], kind="stable")]
    some = trace[kept]
    return {
        "count": len(trace),
        "x": compact(thresholds[kept] if known is None else places[kept] + 1),
        "added": None if known is None else list(map(str, known[some["cut"]])),
        "missingLeft": some["missing_left"].tolist(),
        "G": compact(some["g"] * grown.units[0] * unit),
        "H": compact(some["h"] * grown.units[1] * unit),
        "n": some["count"].tolist(),
        "gain": None if is_newton(grown) else compact(some["gain"] * unit),
        "why": (VERDICTS[some["verdict"].clip(0, 3)] if why is None else why(kept)).tolist(),
    }


def _by_feature(trace: np.ndarray) -> dict[int, slice]:
    features = np.ascontiguousarray(trace["feature"])
    starts = np.flatnonzero(np.diff(features, prepend=-1)).tolist()
    return {int(features[a]): slice(a, b) for a, b in zip(starts, [*starts[1:], len(trace)])}


def _curves(why: SplitExplanation, selection: Selection) -> list[Document]:
    """The features in order of their best allowed gain, with the one that was chosen first."""
    grown, trace, spans = why._grown, why._trace, _by_feature(why._trace)
    gains = np.where(trace["verdict"] == VALID, trace["gain"], -np.inf)
    gains[why._is_chosen] = np.inf
    order = sorted(spans, key=lambda f: -gains[spans[f]].max())[:FEATURES]
    overlaid = [f for f in order if f not in grown.tree.schema.categories][: selection.overlays]
    names = np.array(why._reason_names)
    curves: dict[int, Document] = {}
    for f in order:
        span, points = spans[f], selection.points * (FINE if f in [*overlaid, order[0]] else 1)
        codes = why._reason_codes[span]
        curves[f] = {"feature": f, "rivals": {}} | _curve(
            grown, trace[span], why._thresholds[span], points,
            lambda kept, codes=codes: names[codes[kept]], why._is_chosen[span],
        )  # fmt: skip
    drawn, method = np.zeros(len(why._drawn), bool), read_method(grown.recipe.config.split_method)
    drawn[overlaid] = True
    for name, kind in METHODS.items() if overlaid else ():
        if not isinstance(method, kind):
            found, thresholds = grown.trace(why.node, drawn, kind())
            for f, span in _by_feature(found).items():
                rival = _curve(grown, found[span], thresholds[span], FINE * selection.points)
                curves[f]["rivals"][name] = rival
    return list(curves.values())


def _value(grown: GrownTree, node: int) -> tuple[str, float]:
    """What a node predicts, in words, and the number whose sign colours it."""
    tree, classes = grown.tree, grown.recipe.data.classes
    values = tree.values[node]
    if tree.votes is None or tree.vector:
        return ", ".join(f"{value:+z.3g}" for value in values[:3]), values[0] * (len(values) == 1)
    sign = values[1] - values[0] if len(values) == 2 else 0.0
    return str(np.asarray(classes)[values.argmax()]), sign


def tree_document(grown: GrownTree, selection: Selection) -> list[Document]:
    tree, unit, nodes = grown.tree, grown.tree._weight_unit, []
    records, bounds = tree.nodes[:TREE_NODES], grown.growth.nodes
    columns = {name: compact(records[name] * unit, 12) for name in ("G", "H", "gain")}
    columns |= {name: compact(bounds[name][:TREE_NODES], 12) for name in ("lower", "upper")}
    for node, (left, n) in enumerate(records[["left", "n"]].tolist()):
        value, sign = _value(grown, node)
        found = {name: column[node] for name, column in columns.items()} | {
            "left": left if left < TREE_NODES else -1,
            "n": n,
            "test": tree.describe(node) if left >= 0 else None,
            "value": value,
            "sign": float(f"{sign:.3g}"),
        }
        if node < selection.nodes:
            why = SplitExplanation(grown, node)
            found |= {"stopped": why.stopped, "curves": _curves(why, selection)}
            if not is_newton(grown) or grown.recipe.config.booster != "gradient":
                found["steps"] = derivation(grown, node)
        nodes.append(found)
    return nodes
