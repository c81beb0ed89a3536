"""`gbt.cv`: cross-validation that also finds the best number of rounds."""

from typing import TYPE_CHECKING

import pandas as pd

from gbt.boosters.checks import draw_seed
from gbt.boosters.monitor import watched_metric
from gbt.boosters.start import training_rows
from gbt.core.display import as_html, as_text
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.folds import Fold, Folds, read_folds
from gbt.data.types import ColumnLike, FoldsLike, SideColumns
from gbt.estimators.base import Model
from gbt.estimators.run import Run
from gbt.experiments.out_of_fold import as_folds, in_order_of_rows, predict_held
from gbt.experiments.splits import choose_folds
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.tuning import tune
from gbt.plot import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CrossValidation:
    """The result of `gbt.cv`.

    Attributes
    ----------
    history : DataFrame
        A row for each round. For each column of `history_`, it has the `_mean` and the `_std`
        over the folds.
    best_round : int
        The round, counted from 0, at which the mean held-out metric was best.
    n_estimators : int
        The number of rounds to fit with, which is `best_round + 1`.
    best_score : float
        The mean held-out metric at that round.
    models : list
        A model for each fold. It predicts with the rounds up to the best one.
    folds : list of (train, test)
        The positions of each fold's rows. `folds=` and scikit-learn's `cv=` take this list.
    predictions : DataFrame
        Each held-out row's prediction by its fold's model, in order of `row` and `split`. A
        classifier has a column of probabilities for each class.
    """

    def __init__(self, runs: list[Run], best_round: int, data: Data, folds: Folds) -> None:
        self.best_round = best_round
        self.n_estimators = best_round + 1
        self.models = [run.model for run in runs]
        self.folds = as_folds(folds)
        by_fold = [
            predict_held(model, data.subset(held), held)
            for model, (_, held) in zip(self.models, folds)
        ]
        self.predictions = in_order_of_rows(dict(enumerate(by_fold)))
        self._metric = watched_metric(runs[0]._recipe)

        # The folds' histories side by side, as far as all of them go. Each name occurs once for
        # each fold, so `self._histories[[name]]` has a column for each fold.
        histories = [model.history_ for model in self.models]
        self._histories = pd.concat(histories, axis=1, join="inner")
        summary = {}
        for name in self._histories.columns.unique():
            curve = self._histories[[name]]
            summary[f"{name}_mean"] = curve.mean(axis=1)
            summary[f"{name}_std"] = curve.std(axis=1)
        self.history = pd.DataFrame(summary)
        self.best_score = float(self.history[f"valid_{self._metric}_mean"][best_round])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean curves, each in a band of one standard deviation. Returns the Axes."""
        by_fold = {}
        for rows in "train", "valid":
            name = f"{rows}_{self._metric}"
            if name in self._histories:
                by_fold[rows] = self._histories[[name]]
        return curves.spread(by_fold, self._metric, self.best_round, ax)

    @property
    def _headline(self) -> str:
        best = f"{self._metric} {self.best_score:.5g} at round {self.best_round}"
        return f"{len(self.models)} folds: {best}"

    def __repr__(self) -> str:
        return f"<{self._headline}>"

    def _repr_html_(self) -> str:
        return f"<p>{as_text(self._headline)}</p>{as_html(self.history.loc[[self.best_round]])}"


def cv(
    model: Model,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    *,
    folds: FoldsLike | None = None,
    early_stopping_rounds: int | None = None,
    sample_weight: ColumnLike | None = None,
    qid: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    side: SideColumns | None = None,
    groups: ColumnLike | None = None,
) -> CrossValidation:
    """Train a model on each fold, until the mean held-out metric stops improving.

    Parameters
    ----------
    model : estimator
        It is not changed. Its `n_estimators` is the most rounds that are tried.
    X, y, sample_weight, qid, offset, side, groups
        As for `fit`.
    folds : int, scikit-learn splitter or list of (train, test) rows, optional
        By default the model's `cv`, or else 5. Given a number, the rows are shuffled and
        stratified by class, or else each group or query stays whole.
    early_stopping_rounds : int, optional
        How many rounds without improvement end the training. By default it is the model's own.

    Returns
    -------
    CrossValidation
    """
    model._check_repeatable()
    config = model._config()
    if early_stopping_rounds is None:
        patience = config.early_stopping_rounds
    else:
        check_number("early_stopping_rounds", early_stopping_rounds, 1, whole=True)
        patience = early_stopping_rounds
    # The folds stop together, on their mean. None may stop alone or hold out more rows.
    config = config.changed(early_stopping_rounds=None, validation_fraction=None)

    data = config.reader.read(Given(X, y, sample_weight, qid, offset, side, groups))
    seed = draw_seed(config.random_state)
    # Any parameter that is "auto" is chosen once, so that all the folds fit the same model. But
    # crossed columns are fitted to y, so each fold makes its own.
    weighted_data, _ = training_rows(config, data, seed)
    config, _ = tune(config, weighted_data, seed, may_cross=bool(config.auto))
    rows_of_folds = read_folds(choose_folds(folds, model.cv, 5), data, seed)
    runs: dict[int, Run] = {}

    def begin(number: int, fold: Fold) -> FoldModel:
        train, held = fold
        run = runs[number] = Run(config, data.subset(train), {"valid": data.subset(held)}, seed)
        return FoldModel(run._loop, fold, run._call_back)

    cross_fit = CrossFit(config, data, rows_of_folds, begin)
    best_round = cross_fit.best_round(config.n_estimators, patience)
    in_order = [runs[number] for number in sorted(runs)]
    return CrossValidation(in_order, best_round, data, rows_of_folds)
