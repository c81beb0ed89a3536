"""An objective at work on one data set: g, h and the mean loss at the present scores."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import xlogy

from gbt.data.checked import Data
from gbt.data.plugins import PlugIn
from gbt.data.targets import by_row
from gbt.kernels.runtime.threads import this_thread, thread_map
from gbt.kernels.score import losses as compiled
from gbt.model.ensemble import check_offset

if TYPE_CHECKING:
    from gbt.objectives.base import Objective

SLICE = 2**15  # rows whose temporary arrays stay in the cache


def derivatives(objective: "Objective", y: np.ndarray, score: np.ndarray) -> tuple[Any, Any]:
    return checked(objective, objective.gradients(y, score), score)


def checked(objective: "Objective", found: Any, score: np.ndarray) -> tuple[Any, Any]:
    """What `gradients` returned, as g and h (or None) of the right shape."""
    g, h = found if isinstance(found, tuple | list) and len(found) == 2 else (found, None)
    if np.shape(g) != score.shape or np.asarray(h).shape not in (score.shape, score.shape[1:], ()):
        raise ValueError(
            f"{type(objective).__name__}.gradients must return g, or g and h, of shape "
            f"{score.shape}; got {np.shape(g)}" + ("" if h is None else f" and {np.shape(h)}")
        )
    return np.asarray(g, float), None if h is None else np.broadcast_to(h, score.shape)


class Evaluation:
    """Calls the objective's own NumPy methods. Scores, g and h are all [output, row]."""

    has_hessian = True
    unit_free = False  # whether h is known to be about 1, whatever the unit of y

    def __init__(self, objective: "Objective", data: Data) -> None:
        self.move_to(0, 0)
        self.gradients = PlugIn(objective.gradients, 2, data, self.now)
        self.loss = PlugIn(objective.loss, 2, data, self.now)
        PlugIn(objective.check_targets, 1, data, ())(by_row(data.y), now={})
        n_outputs = objective._count_scores(data)
        if data.offset is not None:
            check_offset(data.offset, n_outputs)
        if data.n_classes and n_outputs == 2 and len(data.y) == 1:
            data = replace(data, y=np.concatenate([1 - data.y, data.y]))
        self.objective, self.data, self.n_outputs = objective, data, n_outputs
        self.metric = objective.metric_name
        self.has_loss = type(objective).loss.__qualname__ != "Objective.loss"
        self.g, self.h = np.zeros((2, n_outputs, data.n_rows))

    def move_to(self, index: int, seed: int) -> None:
        """Say which round the next gradients are for."""
        self.now = {"round": index, "random": (seed, index, "objective")}

    @cached_property
    def y(self) -> np.ndarray:
        """The targets as the objective sees them, but [output, row]."""
        if len(self.data.y) == self.n_outputs or not self.data.n_classes:
            return self.data.y
        return (self.data.y == np.arange(self.n_outputs)[:, None]).astype(float)

    def constant(self, base: np.ndarray) -> np.ndarray:
        """Every row's scores before any tree."""
        score = np.repeat(base[:, None], self.data.n_rows, axis=1)
        return score if self.data.offset is None else score + self.data.offset

    @cached_property
    def parts(self) -> list[Any]:
        """The rows of each call to the objective."""
        objective, data, named = self.objective, self.data, self.gradients.names + self.loss.names
        if objective.by_row and "random" not in named:
            return [slice(start, start + SLICE) for start in range(0, max(data.n_rows, 1), SLICE)]
        # One that names nothing may hold arrays of its own, as long as the data.
        hidden = len(data.weightless) and (objective.needs_all_rows or named)
        return [data.rows if hidden else slice(None)]

    def at(self, score: np.ndarray, slopes: bool = True, loss: bool = True) -> float | None:
        """Fill g and h if `slopes`; if `loss`, return the mean loss where there is one."""

        def evaluate(rows: Any) -> float | None:
            y, at = by_row(self.y[:, rows]), by_row(score[:, rows])
            if slopes:
                g, h = checked(self.objective, self.gradients(y, at, now=self.now, rows=rows), at)
                self.has_hessian = h is not None
                self.g[:, rows], self.h[:, rows] = g.T, 1.0 if h is None else h.T
                if self.h[:, rows].min(initial=0) < 0:
                    raise ValueError(
                        f"{type(self.objective).__name__} gave a negative hessian: "
                        "clip it, or return g alone"
                    )
            each = self.loss(y, at, now=self.now, rows=rows) if loss else None
            return None if each is None else self._total(np.asarray(each), rows)

        totals = thread_map(evaluate, self.parts, len(self.parts) > 8)
        return None if totals[0] is None else self._mean(sum(totals))

    def of_predictions(self, score: np.ndarray, link: str) -> float:
        """The mean loss of what a model predicts from these scores: it sorts its quantiles."""
        return self.at(np.sort(score, axis=0) if link == "sorted" else score, slopes=False) or 0.0

    def _total(self, each: np.ndarray, rows: Any) -> float:
        weights = self.data.weights[rows] if len(self.data.weights) else self.data.weights
        if each.shape[:1] != self.data.y[0, rows].shape:
            name = type(self.objective).__name__
            raise ValueError(f"{name}.loss must return one number for each row")
        if each.ndim == 2:
            each = each.sum(axis=1) if self.data.n_classes else each.mean(axis=1)
        return float((each * weights).sum(where=weights > 0) if len(weights) else each.sum())

    def _mean(self, total: float) -> float:
        return self.objective._report(sum(self.data.comm.gather(total)) / self.data.total_weight)


class CompiledEvaluation(Evaluation):
    """The three losses that most fits use have a kernel."""

    unit_free = True

    def __init__(self, objective: "Objective", data: Data, kernel: str) -> None:
        super().__init__(objective, data)
        data, self.kernel = self.data, kernel
        each = [slice(k, k + 1) for k in range(self.n_outputs)]
        self.groups = [slice(None)] if data.n_classes else each  # the scores of one call
        self.scratch = np.empty((this_thread.n_tasks, 3, compiled.CHUNK))
        self.sums = np.empty(-(-data.n_rows // compiled.CHUNK))
        soft = data.n_classes and len(data.y) > 1  # this turns the cross-entropy into the KL
        self.entropy = -self._total(xlogy(data.y, data.y).T, slice(None)) if soft else 0.0

    def at(self, score: np.ndarray, slopes: bool = True, loss: bool = True) -> float | None:
        total = 0.0
        for k in self.groups:
            y = [self.data.y[k] if name == self.kernel else None for name in compiled.KERNELS]
            compiled.evaluate.unchecked(
                *y, score[k], self.data.weights, self.g[k], self.h[k], self.scratch, self.sums,
                variant=self.kernel,
            )  # fmt: skip
            total += float(self.sums.sum())
        return self._mean(total / len(self.groups) - self.entropy)
