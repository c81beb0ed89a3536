"""Put a comparison into round numbers and words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbt.core.cached import cached_property
from gbt.experiments import report
from gbt.experiments.report import INTERVAL, MARK, Report, counted, listed, rounded
from gbt.experiments.significance import beyond_noise
from gbt.kernels.types import Bools

MEANINGS = {
    "bins": "the most pieces that its candidate thresholds cut a numeric column into",
    "seconds": report.SECONDS_MEANS,
    "cpu_seconds": report.CPU_SECONDS_MEANS,
    "candidates": "how many splits a fit scored",
    "leaves": "in all its trees together",
    "regret": "the share of gain lost, against exact search of every row and column",
    "regret_drawn": "the same, against only the rows and columns that a node drew",
    "bias2": "the part of the squared error that all resamples share, with the noise of y",
    "variance": "the part that comes of which rows were drawn",
    "megabytes": "the most memory that a fit holds, beside the X that it is given",
}


def _measure_text(name: str, value: float) -> str:
    if name in ("bins", "leaves"):
        return report.fixed(value, 0)
    if name in ("regret", "regret_drawn"):
        return "" if np.isnan(value) else f"{value:.1%}"
    return rounded(value, 2 if name in ("seconds", "cpu_seconds", "megabytes") else 3)


def _choice_text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


@dataclass
class Findings:
    """All that the words are made of. Each frame has a row for each combination."""

    table: pd.DataFrame
    choices: pd.DataFrame
    p_values: pd.Series
    metric: str
    is_higher_better: bool
    n_splits: int
    caveats: list[str]  # sentences that come first

    @cached_property
    def is_marked(self) -> Bools:
        return beyond_noise(self.p_values.to_numpy())

    def _rows(self, is_chosen: pd.Series | Bools) -> str:
        """Some rows, by the choices in which rows differ, as the subject of a verb."""
        cells = self.choices.map(_choice_text)
        varied = cells.loc[np.asarray(is_chosen), cells.nunique() > 1]
        names = [
            ", ".join(f"{name}={row[name]}" for name in varied) for _, row in varied.iterrows()
        ]
        if varied.shape[1] > 1:
            names = [f"({name})" for name in names]
        return listed([name or "the same choice" for name in names], "row")

    def sentences(self) -> list[str]:
        table = self.table
        is_marked = self.is_marked
        is_compared = table["difference"].notna() & (table.index > 0)
        if not is_compared.any():
            return self.caveats
        if table["low"].isna().all():
            return [*self.caveats, "One split cannot tell a difference from noise."]

        def verb(is_chosen: pd.Series, singular: str, plural: str) -> str:
            return f"{self._rows(is_chosen)} {singular if is_chosen.sum() == 1 else plural}"

        is_better = (table["difference"] > 0) == self.is_higher_better
        verdicts = [
            f"{verb(is_chosen, 'is', 'are')} {word}"
            for word, is_chosen in [
                ("better", is_marked & is_better),
                ("worse", is_marked & ~is_better),
            ]
            if is_chosen.any()
        ]
        sentences = list(self.caveats)
        if verdicts:
            sentences.append(f"By more than noise, {', and '.join(verdicts)} than the first row.")

        is_open = self.p_values.notna() & ~is_marked
        if is_open.any():
            sentences.append(
                f"No {'other ' if verdicts else ''}difference from the first row is shown to be "
                f"more than noise. That does not make them equal: {self.n_splits} splits can miss "
                "a difference as large as the interval."
            )
        seems_beyond = is_open & (table["low"] * table["high"] > 0)
        if seems_beyond.any():
            n_tests = self.p_values.count()
            among = f"among {n_tests} comparisons" if n_tests > 1 else "on so few splits"
            seems = verb(seems_beyond, "has an interval", "have intervals")
            sentences.append(f"Though {seems} without 0, that can be chance {among}.")
        is_same = is_compared & self.p_values.isna() & table["low"].notna()
        if is_same.any():
            sentences.append(
                f"On every split, {verb(is_same, 'scores', 'score')} as the first row does."
            )
        return sentences

    def report(self, columns: list[str] | None = None) -> Report:
        """Of the measures that follow the interval, it has these `columns`, or else all."""
        table = self.table
        metric = self.metric
        spreads = table[f"{metric}_std"]
        scores = report.score_cells(table[metric], spreads, table, self.is_marked.tolist())
        cells = self.choices.map(_choice_text)
        cells[metric] = report.with_spread(scores)
        key = {
            metric: f"on held-out rows: the mean ± the standard deviation of "
            f"{counted(self.n_splits, 'split')}. {'Higher' if self.is_higher_better else 'Lower'} "
            "is better"
        }
        if len(table) > 1:
            cells[["difference", INTERVAL]] = scores[["difference", INTERVAL]]
            key["difference"] = f"this row's {metric} less the first row's, on the same splits"
            key |= {MARK: report.MARK_MEANS, INTERVAL: report.INTERVAL_MEANS}
        for name in [name for name in MEANINGS if name in table] if columns is None else columns:
            cells[name] = [_measure_text(name, value) for value in table[name]]
            key[name] = MEANINGS[name]
        return Report(cells, self.sentences(), key)
