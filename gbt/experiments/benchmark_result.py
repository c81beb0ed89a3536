"""What `gbt.benchmark` returns."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from gbt.core.part import check_number
from gbt.experiments import report, significance
from gbt.experiments.report import INTERVAL, MARK, Report, counted, listed, rounded
from gbt.kernels.types import Bools
from gbt.objectives.metrics import higher_is_better
from gbt.plot import curves
from gbt.plot.ranks import rank_diagram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row: TypeAlias = dict[str, object]  # of `Benchmark.table` or `Benchmark.scores`

TABLE_COLUMNS = """table model metric loss loss_std seconds cpu_seconds difference low high p_value
    rank error""".split()
SCORE_COLUMNS = "table model split loss seconds cpu_seconds".split()


class Benchmark:
    """The result of `gbt.benchmark`. Printed or in Jupyter, it says what it found.

    Attributes
    ----------
    table : DataFrame
        A row for each `table` and `model`. It names the `metric`, and has its held-out mean
        (`loss`), its standard deviation (`loss_std`) and the mean `seconds` and `cpu_seconds` of a
        fit. Then come the paired `difference` from the baseline, with its 95% interval from `low`
        to `high` and its own `p_value`, the model's `rank` on that table, and any `error` that it
        raised.
    ranks : Series
        Each model's mean rank, with the best first. A model ranks last on a table where it failed.
    scores : DataFrame
        The `loss`, `seconds` and `cpu_seconds` of every fit, by `table`, `model` and `split`.
    baseline : str
        The name of the model that the differences are taken from.
    interrupted : Benchmark or None
        Of the class: `gbt.Benchmark.interrupted` has the fits that the last interrupted call
        finished. A table's means are over the splits that its models share, and it has ranks only
        if every model had its turn.
    """

    interrupted: ClassVar["Benchmark | None"] = None
    _cut_short = ""  # a sentence that says how far it got, if it was interrupted

    def __init__(
        self, rows: list[Row], scores: list[Row], baseline: Hashable, cut_short: str = ""
    ) -> None:
        self.table = table = pd.DataFrame(rows, columns=TABLE_COLUMNS)
        ranks = (self._signs * table["loss"]).groupby(table["table"]).rank(na_option="bottom")
        had_its_turn = table["loss"].notna() | (table["error"] != "") | (not cut_short)
        table["rank"] = ranks.where(had_its_turn.groupby(table["table"]).transform("all"))
        self.ranks = table.groupby("model", sort=False)["rank"].mean().sort_values(kind="stable")
        self.scores = pd.DataFrame(scores, columns=SCORE_COLUMNS)
        self.baseline = baseline
        self._cut_short = cut_short

    @property
    def _signs(self) -> np.ndarray:
        """[row] they make the lowest value the best one, whatever the metric."""
        return np.where(self.table["metric"].map(higher_is_better), -1, 1)

    @property
    def _n_ranked_tables(self) -> int:
        return int(self.table["rank"].count()) // len(self.ranks)

    @property
    def _can_test_ranks(self) -> bool:
        return self._n_ranked_tables > 1 and len(self.ranks) > 1

    def critical_difference(self, alpha: float = 0.05) -> float:
        """The least gap between two of `ranks` that is more than noise, by Nemenyi's test."""
        check_number("alpha", alpha, 0, 1, above=True, below=True)
        if not self._can_test_ranks:
            raise ValueError("a test of ranks needs at least two models and two finished tables")
        return significance.critical_difference(len(self.ranks), self._n_ranked_tables, alpha)

    def _friedman_p_value(self) -> float:
        ranks = self.table["rank"].dropna().to_numpy().reshape(-1, len(self.ranks))
        return significance.friedman_p_value(ranks)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each difference from the baseline, in %, with its interval. Returns the Axes."""
        return curves.differences(self.table, self.ranks, self.baseline, ax)

    def plot_ranks(self, ax: "Axes | None" = None, *, alpha: float = 0.05) -> "Axes":
        """Draw the mean ranks, with a bar under the models that cannot be told apart (Demšar 2006).

        Two models differ if Friedman's test finds any difference at the level `alpha`, and their
        mean ranks are at least the `critical_difference` apart. Friedman's p is found by
        shuffling each table's ranks, so it holds for few tables too. Returns the Axes.
        """
        difference = self.critical_difference(alpha)
        p_value = self._friedman_p_value()
        caption = (
            f"mean rank on {self._n_ranked_tables} tables (Friedman's test: p = {p_value:.2g})\n"
            f"a bar joins models that cannot be told apart at α = {alpha:g}"
        )
        return rank_diagram(self.ranks, difference, p_value <= alpha, caption, ax)

    def to_latex(self, *, fit_page: bool = True) -> str:
        """A `tabular` with a row for each table and a column for each model, and a note below it.

        It needs no package. With `fit_page`, one that is too wide for a page is cut into several.
        """
        table = self.table
        is_marked = self._beyond_noise()
        scores = self._score_cells(is_marked)
        texts = np.where(table["error"] != "", "failed", report.with_spread(scores)).astype(object)
        texts[is_marked] += MARK
        losses = self._signs * table["loss"]
        is_best = losses == losses.groupby(table["table"]).transform("min")

        # `table` has every model for its first table, then for its second, and so on.
        n_models = len(self.ranks)
        models = table["model"][:n_models].tolist()
        names = table[["table", "metric"]][::n_models].map(str).to_numpy()
        ranks = [report.fixed(self.ranks[model], 2) for model in models]
        rows = [*np.hstack([names, texts.reshape(-1, n_models)]), ["mean rank", "", *ranks]]
        cells = pd.DataFrame(rows, columns=["table", "metric", *map(str, models)])
        best = np.flatnonzero(is_best).tolist()
        bold = [(place // n_models, 2 + place % n_models) for place in best]
        key = {
            "Each cell": "the mean on held-out rows ± its standard deviation; the best is bold",
            MARK: f"its difference from {self.baseline} is {report.MARK_MEANS}",
        }
        return Report(cells, self._finding(is_marked), key).as_latex(2, fit_page, bold)

    def _beyond_noise(self) -> Bools:
        return significance.beyond_noise(self.table["p_value"].to_numpy(float))

    def _score_cells(self, is_marked: Bools) -> pd.DataFrame:
        """Each table has its own scale, and so its own decimals."""
        return pd.concat(
            report.score_cells(rows["loss"], rows["loss_std"], rows, is_marked[rows.index].tolist())
            for _, rows in self.table.groupby("table", sort=False)
        )

    def _finding(self, is_marked: Bools) -> list[str]:
        table = self.table
        sentences = [self._cut_short] if self._cut_short else []
        is_worse = self._signs * table["difference"] > 0
        for model, rows in table[is_marked].groupby("model", sort=False):
            verdicts = [
                f"{'worse' if worse else 'better'} than {self.baseline} on "
                + listed(list(map(str, titles)), "table")
                for worse, titles in rows["table"].groupby(is_worse)
            ]
            sentences.append(f"By more than noise, {model} is {', and '.join(verdicts)}.")
        if (table["p_value"].notna() & ~is_marked).any():
            which = "other difference" if is_marked.any() else "difference"
            sentences.append(
                f"No {which} from {self.baseline} is shown to be more than noise, allowing for "
                f"{counted(table['p_value'].count(), 'comparison')}."
            )
            if ((table["low"] * table["high"] > 0) & ~is_marked).any():
                sentences.append("Among so many, an interval without 0 can be chance.")
        elif table["low"].isna().all() and table["difference"].count() > table["table"].nunique():
            sentences.append("One split cannot tell a difference from noise.")

        if self._n_ranked_tables and len(self.ranks) > 1:
            ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in self.ranks.items())
            sentences.append(f"Mean ranks, where 1 is the best: {ranks}.")
        if self._can_test_ranks:
            gap = self.critical_difference()
            any_differ = self._friedman_p_value() <= significance.ALPHA
            over = f"Over {self._n_ranked_tables} tables"
            if any_differ and np.ptp(self.ranks.to_numpy()) >= gap:
                sentences.append(f"{over}, a gap of {gap:.2f} between them is more than noise.")
            else:
                sentences.append(f"{over}, no gap between two of them is more than noise.")
        return sentences

    def _report(self) -> Report:
        table = self.table
        is_marked = self._beyond_noise()
        scores = self._score_cells(is_marked)
        cells = table[["table", "model", "metric"]].map(str)
        cells["loss"] = report.with_spread(scores)
        cells[["difference", INTERVAL]] = scores[["difference", INTERVAL]]
        for name in "seconds", "cpu_seconds":
            cells[name] = [rounded(seconds, 2) for seconds in table[name]]
        cells["rank"] = ["" if np.isnan(rank) else f"{rank:g}" for rank in table["rank"]]
        cells["error"] = table["error"]
        key = {
            "loss": "the metric on held-out rows: the mean ± the standard deviation of the splits",
            "difference": f"this model's loss less that of {self.baseline}, on the same splits",
            MARK: report.MARK_MEANS,
            INTERVAL: report.INTERVAL_MEANS,
            "seconds": report.SECONDS_MEANS,
            "cpu_seconds": report.CPU_SECONDS_MEANS,
        }
        return Report(cells, self._finding(is_marked), key)

    def __repr__(self) -> str:
        return self._report().as_text()

    def _repr_html_(self) -> str:
        return self._report().as_html()
