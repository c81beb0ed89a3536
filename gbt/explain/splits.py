"""Why a node split where it did: every candidate, and the reason that it lost."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gbt.core.display import Step, steps_as_html, steps_as_text
from gbt.data.category_means import FOLDS
from gbt.data.targets import read_only
from gbt.explain.derivation import derivation
from gbt.explain.replay import GrownTree, place
from gbt.growth.methods import Exact
from gbt.kernels.records import COUNT, FEW_ROWS, LIGHT, NOT_MONOTONE, G, H
from gbt.plot import inside

STOPS = {
    "max_depth": "it is at max_depth",
    "max_leaves": "the tree reached max_leaves first",
    "level's split": "it could not take its level's split",
    "category penalty": "no set of categories gains more than chance would (category_penalty)",
    "below γ": "no candidate's gain is above γ (min_split_gain)",
    "too few rows": "every candidate leaves too few rows on one side (min_samples_leaf)",
    "too little hessian": "the candidates leave too little hessian on one side (min_child_weight)",
    "monotone constraint": "the candidates break a monotone constraint",
    "column not drawn": "the columns that it drew have no candidate",
    "interaction constraint": "the columns that it may use have no candidate",
}
LONG_TRACE = 100_000  # candidates; more are searched again on demand, not kept beside their table


def _columns(trace: np.ndarray, thresholds: np.ndarray) -> dict[str, np.ndarray]:
    names = "feature", "cut", "missing_left", "g", "h", "count", "gain"
    return {name: trace[name].copy() for name in names} | {"threshold": thresholds.copy()}


class SplitExplanation:
    """One node's search, replayed by `model.explain_split`. Print it for the derivation.

    Attributes
    ----------
    stopped : str or None
        For a leaf, why growth stopped.
    rows : ndarray
        The drawn rows that reach the node.
    columns : list
        The columns that it could split on.
    """

    def __init__(self, grown: GrownTree, node: int) -> None:
        self._grown, self._schema = grown, grown.searched.schema
        self._labels = grown.recipe.data.schema.labels
        self.tree, self.node = grown.index, place("node", node, len(grown.tree.nodes))
        self._record = grown.as_grown.nodes[self.node]
        self._drawn, self._allowed = grown.columns(self.node)
        self.rows = read_only(grown.rows(self.node).astype(np.int64))
        self.columns = [self._labels[f] for f in np.unique(grown.origins[self._drawn])]
        self._is_chosen = self._searched[2]
        self._reason_names, self._reason_codes = self._reasons(self._is_chosen)
        self.stopped = self._stopped()

    @cached_property
    def _searched(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The candidates, their thresholds, and which of them was chosen."""
        trace, thresholds = self._grown.trace(self.node, np.ones_like(self._drawn))
        chosen = self._chosen(trace)
        thresholds[chosen] = self._record["threshold"]
        return trace, thresholds, chosen

    @property
    def _trace(self) -> np.ndarray:
        return self._searched[0]

    @property
    def _thresholds(self) -> np.ndarray:
        return self._searched[1]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row for each candidate.

        It has `feature`, `threshold`, `missing_goes`, `G_left`, `H_left`, `G_right`, `H_right`,
        `n_left`, `gain` (net of γ), `chosen`, and the `reason` that it lost. For categories,
        `category` is the one that the candidate adds to the left side. For rare categories,
        `order` names the cross-fitted mean that the threshold is on.
        """
        return self._some(slice(None))

    def _some(self, which: Any) -> pd.DataFrame:
        columns = _columns(self._trace[which], self._thresholds[which])
        if len(columns["gain"]) > LONG_TRACE:
            del self._searched
        frame = self._frame(columns)
        frame["chosen"] = chosen = self._is_chosen[which]
        frame["reason"] = pd.Index(self._reason_names).take(self._reason_codes[which])
        frame.loc[chosen, "missing_goes"] = ["right", "left"][self._record["missing_left"]]
        return frame

    def _frame(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """It uses `columns` up, so that millions of candidates are not held twice."""
        (g_unit, h_unit), total = self._grown.units, self._grown.growth.sums[self.node]
        found: dict[str, Any] = {"feature": columns.pop("feature")}
        found["threshold"], cuts = columns.pop("threshold"), columns.pop("cut")
        if self._schema.categories:
            found["category"] = added = np.full(len(cuts), None)
            for f, known in self._schema.categories.items():
                added[found["feature"] == f] = known[cuts[found["feature"] == f]]
        if self._grown.searched.mean_columns:
            orders = np.full(len(self._drawn), None)
            for f in self._grown.searched.mean_columns:
                orders[f] = self._schema.title(f)
            found["order"] = orders[found["feature"]]
            found["feature"] = self._grown.origins[found["feature"]]
        found["feature"] = pd.Index(self._labels, tupleize_cols=False)[found["feature"]]
        left = columns.pop("missing_left")
        left = np.where(left < 0, columns["h"] >= total[H] - columns["h"], left)
        found["missing_goes"] = pd.Index(["right", "left"]).take(left)
        found["G_left"], found["H_left"] = columns["g"] * g_unit, columns["h"] * h_unit
        found["G_right"] = (total[G] - columns.pop("g")) * g_unit
        found["H_right"] = (total[H] - columns.pop("h")) * h_unit
        found["n_left"], found["gain"] = columns.pop("count").astype(np.int64), columns.pop("gain")
        return pd.DataFrame(found, copy=False)

    def _chosen(self, trace: np.ndarray) -> np.ndarray:
        """The candidate with the left child's sums; an oblivious level may mirror it."""
        record, chosen = self._record, np.zeros(len(trace), bool)
        for child in range(record["left"], record["left"] + 2) if record["left"] >= 0 else ():
            sums = self._grown.growth.sums[child]
            same = trace["feature"] == record["feature"]
            if not self._is_at_no_gain:  # Such a split is stored with 0, and not with its rounding.
                same &= trace["gain"] == record["gain"]
            same &= (
                (trace["g"] == sums[G]) & (trace["h"] == sums[H]) & (trace["count"] == sums[COUNT])
            )
            if child == record["left"]:
                same &= trace["missing_left"] != 1 - record["missing_left"]
            if same.any():
                chosen[same.argmax()] = True
                break
        return chosen

    @property
    def _is_at_no_gain(self) -> bool:
        return bool(self._grown.settings.splits_at_no_gain and self._record["gain"] == 0)

    @property
    def _limit(self) -> str | None:
        """What kept a node from its own best candidate, if anything could have."""
        settings, tree = self._grown.settings, self._grown.tree
        if self._record["left"] < 0:
            if self._grown.grower.levels[self.node] >= settings.max_depth:
                return "max_depth"
            if tree.n_leaves >= settings.max_leaves:
                return "max_leaves"
        if settings.growth == "oblivious":
            return "level's split"
        return "noise" if settings.gain_noise and self._record["left"] >= 0 else None

    def _reasons(self, chosen: np.ndarray) -> tuple[list[str], np.ndarray]:
        trace, won = self._trace, self._record["gain"]  # NaN in a leaf
        tests = {
            "": chosen,
            "interaction constraint": ~self._allowed[trace["feature"]],
            "column not drawn": ~self._drawn[trace["feature"]],
            "too few rows": trace["verdict"] == FEW_ROWS,
            "too little hessian": trace["verdict"] == LIGHT,
            "monotone constraint": trace["verdict"] == NOT_MONOTONE,
            "below γ": trace["gain"] <= 0,
            "lower gain": trace["gain"] < won,
            "tie": trace["gain"] == won,
        }
        if self._grown.settings.category_penalty and self._limit in (None, "noise"):
            name = "noise or category penalty" if self._limit else "category penalty"
            tests[name] = self._grown.searched.categorical[trace["feature"]]
        # With no limit in the way, a gain that is left is one that rounding can explain.
        *codes, otherwise = np.arange(len(tests) + 1, dtype=np.int8)
        return [*tests, self._limit or "below γ"], np.select([*tests.values()], codes, otherwise)

    def _stopped(self) -> str | None:
        if self._record["left"] >= 0:
            return None
        reasons = {self._reason_names[code] for code in np.unique(self._reason_codes)}
        if self._limit == "max_depth":
            reasons.add("max_depth")
        found = (text for reason, text in STOPS.items() if reason in reasons)
        return next(found, "its rows cannot be told apart: there is no candidate")

    @cached_property
    def regret(self) -> float:
        """The gain lost against the exact split of the same rows and columns."""
        return self._grown.regret(self.node)

    def _feature(self, feature: Any) -> int:
        if feature is not None:
            f, split_on = self._grown.recipe.data.schema.position(feature), self._record["feature"]
            return int(split_on) if split_on >= 0 and self._grown.origins[split_on] == f else f
        if self._record["left"] >= 0:
            return int(self._record["feature"])
        return int(self._trace["feature"][self._trace["gain"].argmax()]) if len(self._trace) else 0

    def histogram(self, feature: Any = None) -> pd.DataFrame:
        """The node's `G`, `H` and `n` in each bin of one column; by default the one it split on.

        Returns
        -------
        DataFrame
            Indexed by each bin's upper edge, its one value or its category. NaN is the bin of
            the missing values.
        """
        return self._histogram(self._feature(feature), self.node)

    def _histogram(self, f: int, node: int) -> pd.DataFrame:
        grown, rows = self._grown, self._grown.rows(node)
        layout, values = grown.grower.splitter.layout, grown.values(f, rows)
        size, missing = layout.features[["size", "missing"]][f]
        known = self._schema.categories.get(f)
        edges = layout.values_of(f) if known is None else np.arange(size)
        sums = np.zeros((size + 1, 3), np.int64)
        np.add.at(sums, np.searchsorted(edges, values), grown.grower.lanes.stats[rows, :3])
        index = pd.Index([*(edges if known is None else known[:size]), np.nan], name="bin")
        columns = {"G": sums[:, G] * grown.units[0], "H": sums[:, H] * grown.units[1]}
        frame = pd.DataFrame(columns | {"n": sums[:, COUNT]}, index)
        return frame if missing >= 0 else frame.iloc[:-1]

    def plot(self, feature: Any = None, ax: Any = None) -> Any:
        """Draw gain against threshold: the exact curve, and this method's candidates on it.

        By default for the column that the node split on. Returns the Axes.
        """
        f = self._feature(feature)
        alone = np.arange(len(self._drawn)) == f
        exact = self._frame(_columns(*self._grown.trace(self.node, alone, Exact())))
        own, title = self._some(self._trace["feature"] == f), self._schema.title(f)
        return inside.gains(own, exact, title, f in self._schema.categories, ax)

    def plot_histogram(self, feature: Any = None, ax: Any = None) -> Any:
        """Draw the node's G by bin, and for a split the smaller child and the subtraction.

        Returns the Axes.
        """
        f, left = self._feature(feature), self._record["left"]
        children = [self._histogram(f, left + k) for k in range(2)] if left >= 0 else []
        smaller = min(children, key=lambda own: own["n"].sum(), default=None)
        lane = "H" if self._grown.tree.votes is not None else "G"
        return inside.histogram(
            self._histogram(f, self.node), smaller, lane, self._schema.title(f), ax
        )

    @property
    def _headline(self) -> str:
        where = f"Tree {self.tree}, node {self.node}"
        if self.stopped:
            return f"{where} is a leaf: {self.stopped}."
        test = self._grown.tree.describe(self.node)
        gain, count = self._record["gain"] * self._grown.tree._weight_unit, len(self._trace)
        return f"{where} splits on {test}: gain {gain:.5g}, among {count:,} candidates."

    def __repr__(self) -> str:
        return f"<{self._headline}>"

    def _derivation(self) -> tuple[str, list[Step], pd.DataFrame]:
        """With the five best candidates, less the columns that would say nothing."""
        best, tree = pd.Series(self._trace["gain"]).nlargest(5).index, self._grown.tree
        table = self._some(best.to_numpy()).set_axis(best)
        table[["H_left", "H_right", "gain"]] *= tree._weight_unit
        if tree.votes is not None:
            table = table.drop(columns=["G_left", "G_right"])
        if (self._trace["missing_left"][best] < 0).all():
            table = table.drop(columns="missing_goes")
        with self._grown.replay.threads():
            features = self._trace["feature"][best].tolist()
            table["threshold"] = list(map(self._threshold_text, features, table["threshold"]))
            steps = self._search_steps() + derivation(self._grown, self.node)
        return self._headline, steps, table

    def _threshold_text(self, f: int, threshold: float) -> str:
        """A candidate's threshold, by the rule of `Tree.threshold_text`."""
        if not np.isfinite(threshold):
            return "" if np.isnan(threshold) else str(threshold)
        values = self._grown.values(f, self._grown.searched.rows)
        low = values.max(where=values <= threshold, initial=-np.inf)
        high = values.min(where=values > threshold, initial=np.inf)
        return self._schema.threshold_words(f, threshold, low, high)

    def _search_steps(self) -> list[Step]:
        """What was unusual about the search: rare categories, or a split at no gain."""
        grown, steps, f = self._grown, [], int(self._record["feature"])
        if rare := np.unique(grown.origins[list(grown.searched.mean_columns)]).tolist():
            names = ", ".join(map(grown.recipe.data.schema.title, rare))
            text = (
                f"{names}: searched in the order of each category's mean residual, not over sets. "
                f"The means are cross-fitted: a training row's is from the other {FOLDS - 1} folds"
            )
            steps.append(("rare categories", text))
        if f in grown.searched.mean_columns and self._record["threshold"] < np.inf:
            cut = self._threshold_text(f, float(self._record["threshold"]))
            steps.append(("the set", f"the categories with {self._schema.title(f)} ≤ {cut}"))
        if self._is_at_no_gain:
            text = "no candidate gains, but the rows differ in y and γ is 0, so it splits anyway"
            steps.append(("no gain", text))
        return steps

    def __str__(self) -> str:
        return steps_as_text(*self._derivation())

    def _repr_html_(self) -> str:
        return steps_as_html(*self._derivation())
