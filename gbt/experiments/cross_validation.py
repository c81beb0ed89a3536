"""Cross-validation with early stopping."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from gbt.boosters.checks import draw_seed
from gbt.boosters.folds import Folds, cross_validate, deal_folds
from gbt.boosters.run import Run
from gbt.boosters.start import begin, training_rows
from gbt.boosters.tuning import tune
from gbt.core.display import as_html, as_text
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.data.dataset import Given
from gbt.estimators.base import Model
from gbt.plot import curves


def read_folds(folds: Any, data: Data, seed: int) -> Folds:
    """`folds` is a count, a scikit-learn splitter, or pairs of (training rows, held rows)."""
    if isinstance(folds, int | np.integer):
        check_number("folds", folds, 2, whole=True)
        return deal_folds(data, int(folds), seed)
    soft, rows = data.n_classes and len(data.y) > 1, np.arange(data.n_rows)
    y = data.y.argmax(axis=0) if soft else data.y[0]
    splitter = check_cv(folds, y, classifier=data.n_classes > 0)
    return [(rows[train], rows[held]) for train, held in splitter.split(rows[:, None], y, data.qid)]


class CrossValidation:
    """The result of `gbt.cv`.

    Attributes
    ----------
    history : DataFrame
        A row for each round, with the `_mean` and `_std` over folds of each column of `history_`.
    best_round : int
        The round, from 0, of the best mean held-out metric.
    n_estimators : int
        `best_round + 1`.
    best_score : float
        That mean.
    models : list
        A model for each fold, which predicts with the rounds up to the best.
    """

    def __init__(self, runs: list[Run], best: int) -> None:
        self.models = [run.model for run in runs]
        self.best_round, self.n_estimators = best, best + 1
        for model in self.models:
            model._ensemble.best = best
        self._folds = pd.concat([model.history_ for model in self.models], axis=1, join="inner")
        self._metric = runs[0]._monitor.watched
        self.history = pd.DataFrame({
            f"{name}_{what}": self._folds[[name]].agg(what, axis=1)
            for name in self._folds.columns.unique()
            for what in ("mean", "std")
        })  # fmt: skip
        self.best_score = float(self.history[f"valid_{self._metric}_mean"][best])

    def plot(self, ax: Any = None) -> Any:
        """Draw the mean curves, each in a band of one standard deviation. Returns the Axes."""
        names = {name: f"{name}_{self._metric}" for name in ("train", "valid")}
        shown = {name: self._folds[[own]] for name, own in names.items() if own in self._folds}
        return curves.spread(shown, self._metric, self.best_round, ax)

    def __repr__(self) -> str:
        best = f"{self._metric} {self.best_score:.5g} at round {self.best_round}"
        return f"<{len(self.models)} folds: {best}>"

    def _repr_html_(self) -> str:
        return f"<p>{as_text(repr(self)[1:-1])}</p>{as_html(self.history.loc[[self.best_round]])}"


def cv(
    model: Model, X: Any, y: Any = None, *, folds: Any = 5,
    early_stopping_rounds: int | None = None, sample_weight: Any = None, qid: Any = None,
    offset: Any = None, side: Any = None,
) -> CrossValidation:  # fmt: skip
    """Train on each fold, until the mean held-out metric stops improving.

    Parameters
    ----------
    model : estimator
        It is not changed. Its `n_estimators` is the most rounds.
    X, y, sample_weight, qid, offset, side
        As for `fit`.
    folds : int, scikit-learn splitter or list of (train, test) rows, default 5
        A number of folds is shuffled and stratified, and keeps each query whole.
    early_stopping_rounds : int, optional
        By default the model's own.

    Returns
    -------
    CrossValidation
    """
    config, patience = model._config(), early_stopping_rounds
    if patience is not None:
        check_number("early_stopping_rounds", patience, 1, whole=True)
    patience = patience or config.early_stopping_rounds
    if "early_stopping_rounds" in config.params:
        config = config.changed(early_stopping_rounds=None, validation_fraction=None)
    data, seed = (
        config.reader.read(Given(X, y, sample_weight, qid, offset, side)),
        draw_seed(config.random_state),
    )
    config = tune(config, training_rows(config, data, seed)[0], seed, begin)
    chosen, rounds = read_folds(folds, data, seed), config.n_estimators
    return CrossValidation(*cross_validate(begin, config, data, chosen, seed, rounds, patience))
