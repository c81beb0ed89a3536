"""An objective at work on one data set: g, h and the mean loss at the present scores."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import xlogy

from gbt.data.dataset import Data
from gbt.kernels.runtime.threads import team, thread_map
from gbt.kernels.score import losses as compiled

if TYPE_CHECKING:
    from gbt.objectives.base import Objective

SLICE = 2**15  # rows whose temporary arrays stay in the cache


def derivatives(objective: "Objective", y: np.ndarray, score: np.ndarray) -> tuple[Any, Any]:
    """The objective's g and h (or None), checked for shape."""
    found = objective.gradients(y, score)
    g, h = found if isinstance(found, tuple | list) and len(found) == 2 else (found, None)
    if np.shape(g) != score.shape or np.asarray(h).shape not in (score.shape, ()):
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
        objective.check_targets(data.y[0] if len(data.y) == 1 else data.y.T)
        n_outputs = objective._count_scores(data)
        if n_outputs == 2 and len(data.y) == 1:
            data = replace(data, y=np.concatenate([1 - data.y, data.y]))
        self.objective, self.data, self.n_outputs = objective, data, n_outputs
        self.metric = objective._metric
        self.has_loss = type(objective).loss.__qualname__ != "Objective.loss"
        self.g, self.h = np.empty((2, n_outputs, data.n_rows))

    @cached_property
    def y(self) -> np.ndarray:
        """The targets as the objective sees them, but [output, row]."""
        if len(self.data.y) == self.n_outputs:
            return self.data.y
        return (self.data.y == np.arange(self.n_outputs)[:, None]).astype(float)

    def _view(self, array: np.ndarray, rows: slice) -> np.ndarray:
        view = array[0, rows] if self.n_outputs == 1 else array[:, rows].T
        view.flags.writeable = False
        return view

    def at(self, score: np.ndarray, slopes: bool = True, loss: bool = True) -> float | None:
        """Fill g and h if `slopes`; if `loss`, return the mean loss where there is one."""
        n_rows = self.data.n_rows
        step = SLICE if self.objective.by_row else max(n_rows, 1)

        def evaluate(start: int) -> float | None:
            rows = slice(start, start + step)
            y, own = self._view(self.y, rows), self._view(score, rows)
            if slopes:
                g, h = derivatives(self.objective, y, own)
                self.has_hessian = h is not None
                self.g[:, rows], self.h[:, rows] = g.T, 1.0 if h is None else h.T
                if self.h[:, rows].min(initial=0) < 0:
                    raise ValueError(
                        f"{type(self.objective).__name__} gave a negative hessian: "
                        "clip it, or return g alone"
                    )
            each = self.objective.loss(y, own) if loss else None
            return None if each is None else self._total(np.asarray(each), rows)

        totals = thread_map(evaluate, range(0, max(n_rows, 1), step), n_rows > 8 * step)
        return None if totals[0] is None else self._mean(sum(totals))

    def _total(self, each: np.ndarray, rows: slice) -> float:
        weights = self.data.weights[rows]
        if each.shape[:1] != self.data.y[0, rows].shape:
            name = type(self.objective).__name__
            raise ValueError(f"{name}.loss must return one number for each row")
        each = each.sum(axis=1) if each.ndim == 2 else each
        return float((each * weights).sum(where=weights > 0) if len(weights) else each.sum())

    def _mean(self, total: float) -> float:
        return self.objective._report(sum(self.data.comm.gather(total)) / self.data.total_weight)


class CompiledEvaluation(Evaluation):
    """The three losses that most fits use have a kernel."""

    unit_free = True

    def __init__(self, objective: "Objective", data: Data, kernel: str) -> None:
        super().__init__(objective, data)
        data, self.kernel = self.data, kernel
        self.targets = [data.y if name == kernel else None for name in compiled.KERNELS]
        self.scratch = np.empty((team.size, 3, compiled.CHUNK))
        self.sums = np.empty(-(-data.n_rows // compiled.CHUNK))
        soft = len(data.y) > 1  # the kernel gives the cross-entropy, and this makes it the KL
        self.entropy = -self._total(xlogy(data.y, data.y).T, slice(None)) if soft else 0.0

    def at(self, score: np.ndarray, slopes: bool = True, loss: bool = True) -> float | None:
        compiled.evaluate.unchecked(
            *self.targets, score, self.data.weights, self.g, self.h, self.scratch, self.sums,
            variant=self.kernel,
        )  # fmt: skip
        return self._mean(float(self.sums.sum()) - self.entropy)
