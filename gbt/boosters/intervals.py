"""Conformal intervals that are wider where the errors are larger (Lei and others, 2018).

1. Cross-fitting gives each training row the error that the model would make on it as a new row.
2. A small second model learns σ, the mean size of that error, from the row and its prediction.
3. That is cross-fitted too, which gives each row a *ratio*: |error| / σ.
4. An interval of 90% is the prediction ± σ times the ratio that 90% of the rows stay below.

The coverage does not depend on σ being right. A better σ only makes the intervals narrower.
"""

import math
from dataclasses import replace

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.fold_models import FoldModel, assemble, fold_models, only_held
from gbt.boosters.rare_categories import pilot_config, splitter_for
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.folds import cross_fitting_folds
from gbt.data.schema import Schema
from gbt.data.table import with_columns
from gbt.kernels.records import Table
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble, Spread
from gbt.objectives.base import Objective
from gbt.objectives.links import LINKS, safe_exp

FOLDS = 3
MOST_ROUNDS = 100
PATIENCE = 8
RATE = 0.15
DEPTH = 3
LEAF_ROWS = 25
SMALLEST_ERROR = 0.02  # of the mean one. Rows with no error would otherwise pull σ down to 0.
MOST_RATIOS = 2000


class _LogSpread(Objective):
    """The likelihood of Laplace's distribution, with ln σ as the score. h is its expected value."""

    link = "log"
    by_row = True
    max_step = 0.3

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, float]:
        return 1 - y * safe_exp(-score), 1.0

    def loss(self, y: Floats, score: Floats) -> Floats:
        return score + y * safe_exp(-score)


def centres(link: str, score: Floats) -> Floats:
    """[target, row] the middle of each interval: the prediction, or the mean of its quantiles."""
    predicted = LINKS[link](score)
    return predicted.mean(axis=0, keepdims=True) if link == "sorted" else predicted


def _with_prediction(table: Table, predicted: Floats) -> Table:
    return with_columns(table, {len(table.absent): predicted})


def fit_spread(config: Config, data: Data, predicted: Floats) -> Spread:
    """`data` has one target, and `predicted` is each row's held-out prediction of it."""
    errors = np.abs(data.y[0] - predicted)
    mean_error = data.mean(errors) or 1e-100
    known = data.schema
    rows = replace(
        data,
        schema=Schema(None, [*known.kinds, columns.NUMBER], known.categories),
        table=_with_prediction(data.table, predicted),
        y=np.maximum(errors / mean_error, SMALLEST_ERROR)[None],
        offset=None,
        recent=None,
    )
    small = replace(
        pilot_config(config, rows),
        objective=_LogSpread(),
        outputs="separate",
        base_score=math.log(rows.mean(rows.y[0])),
        max_depth=DEPTH,
        min_samples_leaf=LEAF_ROWS,
        category_search="auto",
        category_penalty=1.0,
    )
    judged, held_out_logs, n_rounds = _cross_validate(small, rows)

    whole = FoldModel(rows, rows.rows)
    whole.resume(small, 0, splitter_for(rows))
    for _ in range(n_rounds):
        whole.step(RATE)
    assert whole.start is not None
    model = replace(whole.start, base=whole.start.base + math.log(mean_error), rounds=whole.rounds)
    return Spread(model, *_quantiles(judged, errors / mean_error / safe_exp(held_out_logs)))


def _cross_validate(config: Config, data: Data) -> tuple[Data, Floats, int]:
    """The rows that were held out, their ln σ after the best number of rounds, and that number."""
    folds = cross_fitting_folds(data, FOLDS, "spreads")
    judged = only_held(data, folds)
    models = fold_models(data, folds)
    for model in models:
        model.resume(config, 0, splitter_for(data))

    least_loss = math.inf
    for n_rounds in range(MOST_ROUNDS + 1):
        (logs,) = assemble(models, [model.score[:, model.held] for model in models])
        loss = judged.mean(_LogSpread().loss(data.y[0], logs))
        if loss < least_loss:
            least_loss = loss
            best_logs = logs
            best_rounds = n_rounds
        if n_rounds - best_rounds >= PATIENCE:
            break
        for model in models:
            model.step(RATE)
    return judged, best_logs, best_rounds


def _quantiles(data: Data, ratios: Floats) -> tuple[Floats, int]:
    """The ratios' weighted quantiles k / m, for k from 1 to m; and how many rows they are from."""
    weights = data.active_weights if len(data.weights) else np.ones(len(data.rows))
    ratios, weights = np.hstack(data.comm.gather(np.array([data.active(ratios), weights])))
    order = np.argsort(ratios, kind="stable")
    cumulative = weights[order].cumsum()
    count = min(len(ratios), MOST_RATIOS)
    levels = cumulative[-1] * (np.arange(1, count + 1) - 1e-6) / count
    return ratios[order[np.searchsorted(cumulative, levels)]], len(ratios)


def intervals(ensemble: Ensemble, table: Table, offset: Floats | None, level: float) -> Floats:
    """[row, target, low or high]. A level that so few rows cannot vouch for gets no limits."""
    ends = []
    for centre, spread in zip(
        centres(ensemble.link, ensemble.raw(table, offset)), ensemble.spreads
    ):
        # A new row is one more among the n, so the level rises by a factor (n + 1) / n.
        rank = math.ceil(level * (1 + 1 / spread.n_rows) * len(spread.ratios) - 1e-9)
        ratio = spread.ratios[max(rank, 1) - 1] if rank <= len(spread.ratios) else math.inf
        half_width = ratio * safe_exp(spread.model.raw(_with_prediction(table, centre))[0])
        ends.append([centre - half_width, centre + half_width])
    found = np.transpose(ends, (2, 0, 1))
    return found.clip(0) if ensemble.link == "log" else found  # Such a y is never negative.
