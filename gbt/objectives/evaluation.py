"""A loss at work on one data set: g, h and the mean loss at the present scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gbt.core.cached import cached_property
from gbt.data.checked import Data
from gbt.data.plugins import PlugIn
from gbt.data.targets import by_row
from gbt.kernels.runtime.threads import thread_map
from gbt.kernels.types import Floats, UInt32s
from gbt.model.ensemble import check_offset
from gbt.objectives.interface import Loss, checked_gradients

SLICE_ROWS = 2**15  # NumPy's temporary arrays for so many rows stay in the processor's cache.
SLICES_FOR_THREADS = 8


class Evaluation:
    """Calls the NumPy methods of a loss.

    Scores, `g` and `h` are all [output, row] here. They are turned only for the loss itself.
    """

    has_hessian = True  # This is known once `gradients` has been called.
    unit_free = False  # whether h is known to be about 1, whatever the unit of y

    def __init__(self, objective: Loss, data: Data) -> None:
        self.move_to(0, 0)
        self.gradients = PlugIn(objective.gradients, 2, data, self.offers)
        self.loss = PlugIn(objective.loss, 2, data, self.offers)
        check_targets = PlugIn(objective.check_targets, 1, data, ())
        check_targets(by_row(data.y), offers={})
        self.n_outputs = objective._count_scores(data)
        if data.offset is not None:
            check_offset(data.offset, self.n_outputs)
        if data.n_classes and self.n_outputs == 2 and len(data.y) == 1:
            # Softmax on two classes needs the probability of each, where y has the second's.
            data = replace(data, y=np.concatenate([1 - data.y, data.y]))
        self.objective = objective
        self.data = data
        self.metric = objective.metric_name
        self.report: Callable[[float], float] = objective._report
        self.has_loss = type(objective).loss is not Loss.loss
        self.g, self.h = np.zeros((2, self.n_outputs, data.n_rows))

    def move_to(self, index: int, seed: int) -> None:
        """Say which round the next gradients are for, in case the loss asks for it."""
        self.offers = {"round": index, "random": (seed, index, "objective")}

    @cached_property
    def y(self) -> Floats:
        """The targets as [output, row]. Labels of several classes become rows of 0 and 1."""
        if len(self.data.y) == self.n_outputs or not self.data.n_classes:
            return self.data.y
        return (self.data.y == np.arange(self.n_outputs)[:, None]).astype(float)

    def constant(self, base: Floats) -> Floats:
        """Return every row's scores before any tree: `base[output]`, plus any offset."""
        score = np.repeat(base[:, None], self.data.n_rows, axis=1)
        return score if self.data.offset is None else score + self.data.offset

    def at(self, score: Floats, gradients: bool = True, loss: bool = True) -> float | None:
        """Evaluate the loss at these scores.

        With `gradients`, fill `g` and `h`. With `loss`, return the mean loss, if there is one.
        """

        def evaluate(rows: slice | UInt32s) -> float | None:
            y = by_row(self.y[:, rows])
            row_scores = by_row(score[:, rows])
            if gradients:
                self._fill_gradients(y, row_scores, rows)
            losses = self.loss(y, row_scores, offers=self.offers, rows=rows) if loss else None
            return None if losses is None else self._weighted_total(np.asarray(losses), rows)

        totals = thread_map(evaluate, self._batches, len(self._batches) > SLICES_FOR_THREADS)
        if totals[0] is None:
            return None
        return self._reported_mean(sum(total for total in totals if total is not None))

    def of_predictions(self, score: Floats, link: str) -> float:
        """Return the mean loss of what a model predicts, which has its quantiles sorted."""
        predicted = np.sort(score, axis=0) if link == "sorted" else score
        return self.at(predicted, gradients=False) or 0.0

    @cached_property
    def _batches(self) -> list[slice | UInt32s]:
        """The rows of each call to the loss."""
        data = self.data
        named_arguments = self.gradients.names + self.loss.names
        if self.objective.by_row and "random" not in named_arguments:
            starts = range(0, max(data.n_rows, 1), SLICE_ROWS)
            return [slice(start, start + SLICE_ROWS) for start in starts]
        # A loss that names no argument may hold arrays of its own, as long as the whole table. So
        # the rows of zero weight are hidden from it only if it asks for that.
        if len(data.weightless) and (self.objective.needs_all_rows or named_arguments):
            return [data.rows]
        return [slice(None)]

    def _fill_gradients(self, y: Floats, score: Floats, rows: slice | UInt32s) -> None:
        returned = self.gradients(y, score, offers=self.offers, rows=rows)
        g, h = checked_gradients(self.objective, returned, score)
        self.has_hessian = h is not None
        self.g[:, rows] = g.T
        self.h[:, rows] = 1.0 if h is None else h.T
        if h is not None and self.h[:, rows].min(initial=0) < 0:
            raise ValueError(
                f"{type(self.objective).__name__} gave a negative hessian: "
                "clip it, or return g alone"
            )

    def _weighted_total(self, losses: Floats, rows: slice | UInt32s) -> float:
        """Add up the rows' losses. A row's classes are summed, and its targets are averaged."""
        if losses.shape[:1] != self.data.y[0, rows].shape:
            name = type(self.objective).__name__
            raise ValueError(f"{name}.loss must return one number for each row")
        if losses.ndim == 2:
            losses = losses.sum(axis=1) if self.data.n_classes else losses.mean(axis=1)
        if not len(self.data.weights):
            return float(losses.sum())
        weights = self.data.weights[rows]
        return float((losses * weights).sum(where=weights > 0))  # 0 × inf would be NaN.

    def _reported_mean(self, local_total: float) -> float:
        total = sum(self.data.comm.gather(local_total))
        return self.report(total / self.data.total_weight)
