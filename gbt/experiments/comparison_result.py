"""What `gbt.compare` returns."""

import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd

from gbt.core.display import as_html
from gbt.core.part import Part, check_choice
from gbt.data.checked import Data
from gbt.estimators.base import Model
from gbt.experiments.splits import Split
from gbt.experiments.trials import paired_interval
from gbt.explorer.content import Shown
from gbt.explorer.naming import Naming
from gbt.explorer.page import Explorer
from gbt.explorer.selection import Options
from gbt.plot import curves, sweeps

if TYPE_CHECKING:
    from gbt.plot.style import Panels

Combination = dict[str, object]  # a value for each of the parameters that are compared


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


class Comparison:
    """The result of `gbt.compare`.

    Attributes
    ----------
    table : DataFrame
        A row for each combination. It has the parameters' values, and the mean and the standard
        deviation of the held-out metric. Its paired `difference` from the first row has a 95%
        interval from `low` to `high`. Then come the means of a fit's `seconds`, of the `candidates`
        that it scored and of its `leaves`; any `regret`, `bias2` and `variance`; and the peak
        `megabytes` that a fit allocates.
    models : list
        For each row of `table`, the model that was fitted on the first split.
    scores : DataFrame
        The held-out metric, with a row for each combination and a column for each split.
    trials : DataFrame
        The metric and the other measures of each fit, by `combination` and `split`.
    """

    def __init__(
        self,
        combinations: list[Combination],
        trials: list[list[Trial]],
        megabytes: list[float],
        naming: Naming,
    ) -> None:
        """`trials` has a list for each combination, with a trial for each split."""
        self._naming = naming
        self._first_trials = [by_split[0] for by_split in trials]
        self._metric = self._first_trials[0].metric
        self._splits = [trial.split for trial in trials[0]]
        self._curves = [_mean_curve(by_split) for by_split in trials]
        self._choices = _as_cells(combinations)
        self.models = [trial.model for trial in self._first_trials if trial.model is not None]

        rows = [{self._metric: trial.score, **trial.measures} for row in trials for trial in row]
        places = range(len(trials)), range(len(self._splits))
        index = pd.MultiIndex.from_product(places, names=["combination", "split"])
        self.trials = pd.DataFrame(rows, index)
        self.scores = pd.DataFrame([[trial.score for trial in by_split] for by_split in trials])

        means = self.trials.groupby("combination").mean().rename_axis(None)
        spread = self.scores.std(axis=1).rename(f"{self._metric}_std")
        parts = means[self._metric], spread, self.differences(), means.drop(columns=self._metric)
        self.table = pd.concat([self._choices, *parts], axis=1).assign(megabytes=megabytes)

    def differences(self, column: str | None = None, baseline: int = 0) -> pd.DataFrame:
        """Each combination's paired `difference` from a row of `table`, with `low` and `high`.

        `column` is one of `trials`, and by default the metric. The 95% interval is the corrected
        resampled t of Nadeau and Bengio (2003), which allows for training sets that overlap.
        """
        check_choice("column", column, [None, *self.trials])
        by_split = self.trials[column or self._metric].unstack().to_numpy()
        return pd.DataFrame(
            [paired_interval(row - by_split[baseline], self._splits) for row in by_split]
        )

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
            replay = model._replay(trial.data.subset(trial.split.train))
            naming = self._naming.of_rows(trial.split.train)
            losses = {name: trial.curve["loss"].dropna()}
            shown.append(Shown(name, replay, losses, naming=naming, n_splits=len(self._splits)))
        return Explorer(shown, f"held-out {self._metric}", **selection)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.5g}".format)

    def _repr_html_(self) -> str:
        return as_html(self.table)


def short_name(value: object) -> str:
    """A function by its name, and a part as `Hist(63)`: its values, up to the last that is set."""
    if not isinstance(value, Part):
        return getattr(value, "__name__", None) or " ".join(str(value).split())
    given = value.get_params(deep=False)
    values = []
    n_shown = 0
    for name, parameter in inspect.signature(type(value)).parameters.items():
        if name in given:
            values.append(short_name(given[name]))
            if repr(given[name]) != repr(parameter.default):
                n_shown = len(values)
    return type(value).__name__ + (f"({', '.join(values[:n_shown])})" if n_shown else "")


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


def _mean_curve(trials: list[Trial]) -> pd.DataFrame:
    """The mean of the trials' curves, over the rounds that all of them reached."""
    by_round = pd.concat([trial.curve for trial in trials]).dropna().groupby(level=0)
    return by_round.mean()[by_round.size() == len(trials)]
