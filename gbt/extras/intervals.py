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
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.folds import Fold, cross_fitting_folds, without_held
from gbt.data.schema import Schema
from gbt.data.table import first_columns, with_columns
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.inner_fits import inner_loop
from gbt.extras.pilot import pilot_config, splitter_for
from gbt.kernels.records import Table
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble, Spread
from gbt.objectives import outliers
from gbt.objectives.base import Objective
from gbt.objectives.links import LINKS, safe_exp

FOLDS = 3
MOST_ROUNDS = 100
PATIENCE = 8
RATE = 0.15
DEPTH = 3
LEAF_ROWS = 25
SMALLEST_ERROR = 0.02  # of the mean one. Rows with no error would otherwise pull σ down to 0.
WILD_SHARE = 0.02  # So many of the errors, and at least a few, may come from a mistyped y.
FEW_WILD = 3
LARGEST_ERROR = 3  # times the largest of the others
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


def _tamed(data: Data, errors: Floats) -> Floats:
    """The errors, with the few wildest cut down. One of them could outweigh all the others."""
    share = 1 - min(max(WILD_SHARE, FEW_WILD / data.n_active), 0.5)
    edge = outliers.quantile(data, errors, share)
    return np.minimum(errors, LARGEST_ERROR * edge) if edge > 0 else errors


def fit_spread(config: Config, data: Data, predicted: Floats) -> Spread:
    """`data` has one target, and `predicted` is each row's held-out prediction of it."""
    errors = np.abs(data.y[0] - predicted)
    tamed = _tamed(data, errors)
    mean_error = data.mean(tamed) or 1e-100
    data = data.without_orders
    known = data.schema
    rows = replace(
        data,
        schema=Schema(None, [*known.kinds, columns.NUMBER], known.categories),
        table=_with_prediction(data.table, predicted),
        y=np.maximum(tamed / mean_error, SMALLEST_ERROR)[None],
        offset=None,
        recent=None,
    )
    small = replace(
        pilot_config(config, rows),
        objective=_LogSpread(),
        learning_rate=RATE,
        outputs="separate",
        base_score=math.log(rows.mean(rows.y[0])),
        max_depth=DEPTH,
        min_samples_leaf=LEAF_ROWS,
        category_search="auto",
    )
    held_out_logs, n_rounds = _cross_validate(small, rows)

    whole = inner_loop(small, rows, 0, make_splitter=splitter_for(rows))
    whole.step(n_rounds)
    rounds = [replace(done, setup=None) for done in whole.rounds]
    model = replace(whole.ensemble, base=whole.ensemble.base + math.log(mean_error), rounds=rounds)
    return Spread(model, *_quantiles(rows, errors / mean_error / safe_exp(held_out_logs)))


def _cross_validate(config: Config, data: Data) -> tuple[Floats, int]:
    """Each row's held-out ln σ after the best number of rounds, and that number."""

    def begin(number: int, fold: Fold) -> FoldModel:
        _, held = fold
        rows = without_held(data, fold)
        loop = inner_loop(config, rows, 0, data.subset(held), make_splitter=splitter_for(data))
        return FoldModel(loop, fold)

    cross_fit = CrossFit(config, data, cross_fitting_folds(data, FOLDS, "spreads"), begin)
    n_rounds = cross_fit.best_round(MOST_ROUNDS, PATIENCE) + 1
    (logs,) = cross_fit.held_out_scores(n_rounds)
    return logs, n_rounds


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
    shown = first_columns(table, ensemble.schema.n_columns)
    for centre, spread in zip(
        centres(ensemble.link, ensemble.raw(table, offset)), ensemble.spreads
    ):
        # A new row is one more among the n, so the level rises by a factor (n + 1) / n.
        rank = math.ceil(level * (1 + 1 / spread.n_rows) * len(spread.ratios) - 1e-9)
        ratio = spread.ratios[max(rank, 1) - 1] if rank <= len(spread.ratios) else math.inf
        rows = spread.model.schema.derive(_with_prediction(shown, centre))
        half_width = ratio * safe_exp(spread.model.raw(rows)[0])
        ends.append([centre - half_width, centre + half_width])
    found = np.transpose(ends, (2, 0, 1))
    return found.clip(0) if ensemble.link == "log" else found  # Such a y is never negative.
