"""What `gbt.compare` returns."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Unpack, cast

import numpy as np
import pandas as pd

from gbt.core.part import Part, check_choice, is_users_own
from gbt.data.checked import Data
from gbt.data.folds import Fold
from gbt.estimators.base import Model
from gbt.experiments.comparison_report import MEANINGS, Findings
from gbt.experiments.out_of_fold import as_folds, in_order_of_rows
from gbt.experiments.significance import paired_test, shared_splits
from gbt.experiments.splits import Split
from gbt.explorer.content import Shown
from gbt.explorer.naming import Naming
from gbt.explorer.page import Explorer
from gbt.explorer.selection import Options
from gbt.plot import curves, sweeps

if TYPE_CHECKING:
    from gbt.plot.style import Panels

Combination = dict[str, object]  # a value for each of the parameters that are compared
Place = tuple[int, int]  # the numbers of a combination and of a split

FOR_A_PAPER = "bins", "cpu_seconds", "regret", "bias2", "variance"


@dataclass(eq=False)
class Trial:
    """One combination, fitted on one split."""

    model: Model | None  # Only the first split's is kept.
    data: Data  # the whole table, which all the trials share
    split: Split
    metric: str
    curve: pd.DataFrame  # after each round, the held-out `loss` and the `seconds` so far
    score: float  # the held-out metric of the finished model
    measures: dict[str, float]  # the other columns of `Comparison.trials`
    predictions: pd.DataFrame | None = None  # of the held-out rows
    is_higher_better: bool = False
    method: str = ""  # the kind of its split method, if that has a budget of bins


class Comparison:
    """The result of `gbt.compare`. Printed or in Jupyter, it has a key and says what it found.

    Attributes
    ----------
    table : DataFrame
        A row for each combination. It has the parameters' values, and the mean and the standard
        deviation of the held-out metric. Its paired `difference` from the first row has a 95%
        interval from `low` to `high`. Then come the most `bins` of a numeric column; the means of a
        fit's `seconds`, of its `cpu_seconds`, of the `candidates` that it scored and of its
        `leaves`; any `regret`, `bias2` and `variance`; and the peak `megabytes` that a fit holds.
        If some row samples, `regret_drawn` is against only the rows and columns that were drawn.
    models : list
        For each row of `table`, the model that was fitted on the first split.
    scores : DataFrame
        The held-out metric, with a row for each combination and a column for each split.
    trials : DataFrame
        The metric and the other measures of each fit, by `combination` and `split`.
    interrupted : Comparison or None
        Of the class: `gbt.Comparison.interrupted` has the fits that the last interrupted call
        finished. Its `table` is over the splits that its rows share, and what is lacking is NaN.
    """

    interrupted: ClassVar["Comparison | None"] = None

    def __init__(
        self,
        combinations: list[Combination],
        splits: list[Split],
        finished: Mapping[Place, Trial],
        megabytes: list[float],
        naming: Naming,
    ) -> None:
        self._naming = naming
        self._splits = splits
        self._choices = _as_cells(combinations)
        trials = dict(sorted(finished.items()))
        self._metric = metric = next(iter(trials.values())).metric
        self._first_trials = [trials.get((row, 0)) for row in self._choices.index]
        self._predictions = {place: trial.predictions for place, trial in trials.items()}
        # Only after an interrupt can one be None.
        models = [None if trial is None else trial.model for trial in self._first_trials]
        self.models = cast(list[Model], models)

        index = pd.MultiIndex.from_tuples(trials, names=["combination", "split"])
        rows = [{metric: trial.score, **trial.measures} for trial in trials.values()]
        self.trials = pd.DataFrame(rows, index)
        if "regret_drawn" in self.trials:  # For a row that does not sample, the two are the same.
            drawn = self.trials.pop("regret_drawn").fillna(self.trials["regret"])
            self.trials.insert(list(self.trials).index("regret") + 1, "regret_drawn", drawn)
        self.scores = self._by_split(metric)

        shared = shared_splits(self.scores)
        self._curves = [
            _mean_curve([trials.get((row, split)) for split in shared])
            for row in self._choices.index
        ]
        means = pd.DataFrame(
            {name: self._by_split(name)[shared].mean(axis=1, skipna=False) for name in self.trials}
        )
        means["bins"] = self._by_split("bins").max(axis=1)
        means["candidates"] = means["candidates"].round()
        for name in "bins", "candidates":
            if means[name].notna().all():
                means[name] = means[name].astype(np.int64)
        spread = self.scores[shared].std(axis=1, skipna=False).rename(f"{metric}_std")
        parts = means[metric], spread, self.differences(), means.drop(columns=metric)
        self.table = pd.concat([self._choices, *parts], axis=1).assign(megabytes=megabytes)

    def _by_split(self, column: str) -> pd.DataFrame:
        """A column of `trials` as [combination, split], with NaN for a fit that did not finish."""
        by_split = self.trials[column].unstack().rename_axis(index=None, columns=None)
        return by_split.reindex(index=self._choices.index, columns=range(len(self._splits)))

    @property
    def folds(self) -> list[Fold]:
        """The (train, test) positions of each split's rows, as `folds=` and `cv=` take them."""
        return as_folds(self._splits)

    @property
    def predictions(self) -> pd.DataFrame:
        """Every fit's predictions of its held-out rows, by `combination`, `row` and `split`.

        A classifier has a column of probabilities for each class. With one seed,
        `predictions.loc[0]` has the first combination's for each row of X, in their order.
        """
        by_combination: dict[int, dict[int, pd.DataFrame]] = {}
        for (row, split), predicted in self._predictions.items():
            by_combination.setdefault(row, {})[split] = predicted
        frames = {row: in_order_of_rows(by_split) for row, by_split in by_combination.items()}
        return pd.concat(frames, names=["combination"])

    def differences(self, column: str | None = None, baseline: int = 0) -> pd.DataFrame:
        """Each combination's paired `difference` from a row of `table`, with `low` and `high`.

        `column` is one of `trials`, and by default the metric. The 95% interval is the corrected
        resampled t of Nadeau and Bengio (2003), which allows for training sets that overlap.
        """
        check_choice("column", column, [None, *self.trials])
        return self._paired(column or self._metric, baseline).drop(columns="p_value")

    def _paired(self, column: str, baseline: int) -> pd.DataFrame:
        shared = shared_splits(self.scores)
        splits = [self._splits[split] for split in shared]
        by_split = self._by_split(column)[shared].to_numpy()
        return pd.DataFrame([paired_test(row, by_split[baseline], splits) for row in by_split])

    def plot(
        self, ax: "Panels | None" = None, *, by: str | None = None, y: str | None = None
    ) -> "Panels":
        """Draw the held-out metric against rounds and seconds, or a column against a parameter.

        Parameters
        ----------
        ax : Axes, or without `by` and `y` a pair of them, optional
        by : str, optional
            A parameter that was compared. Each choice of the others gets a line. Single trees have
            no rounds, so their metric and seconds are drawn by the parameter of the most values.
        y : str, optional
            A column of `table`, and by default the metric. Its band is one standard deviation over
            the splits, or for the `difference` its interval.

        Returns
        -------
        Axes, or a pair of them
        """
        has_rounds = any(len(curve) > 1 for curve in self._curves)
        if by is None and y is None and (has_rounds or self._choices.columns.empty):
            names = _describe(self._choices)
            return curves.race(dict(zip(names, self._curves)), self._metric, ax)

        if self._choices.columns.empty:
            raise ValueError("no parameter was compared, so there is none to draw against")
        swept = self._choices.nunique(dropna=False).idxmax() if by is None else by
        check_choice("by", swept, list(self._choices))
        check_choice("y", y, [None, *self.table.columns.difference(self._choices.columns)])
        columns = [self._metric, "seconds"] if by is None and y is None else [y or self._metric]
        lines = _describe(self._choices.drop(columns=swept))
        bands = {self._title(column): self._band(column) for column in columns}
        return sweeps.sweep(self._choices[swept], lines, bands, ax)

    def _title(self, column: str) -> str:
        titles = {
            self._metric: f"held-out {self._metric}",
            "difference": f"held-out {self._metric}, less the first row's",
            "regret": "share of the exact gain that was lost",
        }
        return titles.get(column, column)

    def _band(self, column: str) -> pd.DataFrame:
        """The `middle` of a column's line, and the `low` and `high` edges of its band."""
        middle = self.table[column]
        if column == "difference":
            return self.table[["low", "high"]].assign(middle=middle)
        is_by_split = column in self.trials
        spread = self.trials[column].groupby("combination").std() if is_by_split else np.nan
        return pd.DataFrame({"middle": middle, "low": middle - spread, "high": middle + spread})

    def explore(self, **selection: Unpack[Options]) -> Explorer:
        """A page with the models of the first split side by side.

        It takes the keyword arguments by which `gbt.explore` selects what a page holds.
        """
        shown = []
        for name, model, trial in zip(_describe(self._choices), self.models, self._first_trials):
            if trial is None:  # It was interrupted.
                continue
            replay = model._replay(trial.data.subset(trial.split.train))
            naming = self._naming.of_rows(trial.split.train)
            losses = {name: trial.curve["loss"].dropna()}
            shown.append(Shown(name, replay, losses, naming=naming, n_splits=len(self._splits)))
        return Explorer(shown, f"held-out {self._metric}", **selection)

    def to_latex(self, columns: Sequence[str] | None = None, *, fit_page: bool = True) -> str:
        """A `tabular` with the finding and the key below it. It needs no package.

        `columns` are those of `table` that follow the interval. By default they are `bins`,
        `cpu_seconds`, and any `regret`, `bias2` and `variance`. With `fit_page`, a table that is
        too wide for a page is cut into several.
        """
        if columns is None:
            columns = [name for name in FOR_A_PAPER if name in self.table]
        columns = [columns] if isinstance(columns, str) else list(columns)
        for name in columns:
            check_choice("each of columns", name, [own for own in MEANINGS if own in self.table])
        return self._findings().report(columns).as_latex(self._choices.shape[1], fit_page)

    def _caveats(self) -> list[str]:
        caveats = []
        n_shared = len(shared_splits(self.scores))
        if len(self.trials) < self.scores.size:
            caveats.append(f"Interrupted after {len(self.trials)} of {self.scores.size} fits.")
        if n_shared < len(self._splits):
            caveats.append(
                f"The means are over the {n_shared} of {len(self._splits)} splits for which every "
                "filled row has a score."
            )
        budgets: dict[str, set[float]] = {}  # by the kind of split method
        for row, trial in enumerate(self._first_trials):
            if trial is not None and trial.method and self.table["bins"][row] > 0:
                budgets.setdefault(trial.method, set()).add(self.table["bins"][row])
        if len(set(map(frozenset, budgets.values()))) > 1:
            caveats.append("The methods have unequal bins, so a difference may come of the budget.")
        return caveats

    def _findings(self) -> Findings:
        return Findings(
            table=self.table,
            choices=self._choices,
            p_values=self._paired(self._metric, 0)["p_value"],
            metric=self._metric,
            is_higher_better=any(trial and trial.is_higher_better for trial in self._first_trials),
            n_splits=len(shared_splits(self.scores)),
            caveats=self._caveats(),
        )

    def __repr__(self) -> str:
        return self._findings().report().as_text()

    def _repr_html_(self) -> str:
        return self._findings().report().as_html()


def short_name(value: object) -> str:
    """A function by its name, and a part as `Hist(63)`: its values, up to the last that is set.

    No reader knows the order of a user's parameters, so those that are set go by their names.
    """
    if isinstance(value, float):
        return f"{value:.4g}"
    if not isinstance(value, Part):
        return getattr(value, "__name__", None) or " ".join(str(value).split())
    values = []
    changed = []
    n_shown = 0
    for name, parameter in inspect.signature(type(value)).parameters.items():
        if hasattr(value, name):
            values.append(short_name(getattr(value, name)))
            if repr(getattr(value, name)) != repr(parameter.default):
                changed.append(f"{name}={values[-1]}")
                n_shown = len(values)
    shown = changed if is_users_own(value) else values[:n_shown]
    return type(value).__name__ + (f"({', '.join(shown)})" if shown else "")


def _as_cells(combinations: list[Combination]) -> pd.DataFrame:
    """Numbers, text and None stay as they are. Parts and lists become text, and no two the same."""
    cells = pd.DataFrame(index=range(len(combinations)))
    for parameter in combinations[0]:
        namesakes: dict[str, list[int]] = {}  # the ids of the values that have each name
        column = []
        for value in (combination[parameter] for combination in combinations):
            if value is not None and not np.isscalar(value):
                name = short_name(value)
                ids = namesakes.setdefault(name, [])
                if id(value) not in ids:
                    ids.append(id(value))
                place = ids.index(id(value))
                value = f"{name} #{place + 1}" if place else name
            column.append(value)
        cells[parameter] = pd.Series(column, dtype=object)
    return cells


def _describe(choices: pd.DataFrame) -> list[str]:
    """What a legend calls each row of choices."""
    return [
        ", ".join(f"{name}: {value}" for name, value in row.items()) or "model"
        for _, row in choices.iterrows()
    ]


def _mean_curve(trials: list[Trial | None]) -> pd.DataFrame:
    """The mean of the trials' curves, over the rounds that all of them reached."""
    finished = [trial.curve for trial in trials if trial is not None]
    if not finished:
        return pd.DataFrame(columns=["loss", "seconds"], dtype=float)
    by_round = pd.concat(finished).dropna().groupby(level=0)
    return by_round.mean()[by_round.size() == len(trials)]
