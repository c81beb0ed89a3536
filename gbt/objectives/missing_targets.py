"""Several targets, of which a row may lack some. Each target's loss has only its own rows.

A missing target has g = h = 0, so it adds nothing to any sum of its target.
"""

from dataclasses import replace

import numpy as np

from gbt.core.part import is_users_own
from gbt.data.checked import Data
from gbt.kernels.types import Floats
from gbt.objectives.base import CrossFitted, Objective
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.minimise import Groups


class EvaluationByTarget(Evaluation):
    """Its mean loss is the mean of the targets' own."""

    def __init__(self, objective: Objective, data: Data) -> None:
        if is_users_own(objective):  # It might tie a row's targets together.
            raise ValueError("missing targets cannot be combined with an objective of your own")
        super().__init__(objective, replace(data, y=np.nan_to_num(data.y, nan=1.0)))
        self.is_missing = np.isnan(data.y)
        self.parts = {k: objective._evaluation(rows) for k, rows in data.by_target.items()}
        for part in self.parts.values():
            self.unit_free = part.unit_free
            part.report = float  # The mean comes first, as the RMSE's root comes after it.

    def at(self, score: Floats, gradients: bool = True, loss: bool = True) -> float | None:
        losses = []
        for k, part in self.parts.items():
            losses.append(part.at(score[k : k + 1], gradients, loss) or 0.0)
            if gradients:
                self.g[k] = np.where(self.is_missing[k], 0.0, part.g[0])
                self.h[k] = np.where(self.is_missing[k], 0.0, part.h[0])
                self.has_hessian = part.has_hessian
        return self.report(float(np.mean(losses))) if loss else None


def require_every_target(data: Data) -> None:
    for k in range(len(data.y)):
        if k not in data.by_target:
            raise ValueError(f"column {k} of y has no value in any training row")


def evaluation_of(objective: Objective, data: Data) -> Evaluation:
    """An evaluation set may lack targets where the training rows lack none, and the reverse."""
    objective = objective.inner if isinstance(objective, ByTarget) else objective
    return (
        EvaluationByTarget(objective, data)
        if data.has_missing_targets
        else objective._evaluation(data)
    )


class ByTarget(Objective):
    """Asks another objective about each target by itself, on the rows that have that target."""

    def __init__(self, inner: Objective) -> None:
        self.inner = inner
        self.link = inner.link
        self.max_step = inner.max_step
        self._needs_calibration = inner._needs_calibration

    def _first_score(self, evaluation: Evaluation) -> Floats:
        assert isinstance(evaluation, EvaluationByTarget)
        return np.concatenate([self.inner._first_score(part) for part in evaluation.parts.values()])

    def _leaf_steps(self, evaluation: Evaluation, score: Floats, leaves: Groups) -> Floats:
        """A leaf in which no row has the target takes no step."""
        assert isinstance(evaluation, EvaluationByTarget)
        k, rows, weights, leaf_of_row, n_leaves = leaves
        is_known = ~evaluation.is_missing[k, rows]
        counts = evaluation.data.comm.sum(np.bincount(leaf_of_row[is_known], minlength=n_leaves))
        is_reached = counts > 0
        groups = (is_reached.cumsum() - 1)[leaf_of_row[is_known]]
        weights = weights[is_known] if len(weights) else weights

        steps = np.zeros(n_leaves)
        if is_reached.any():
            reached = Groups(0, rows[is_known], weights, groups, int(is_reached.sum()))
            steps[is_reached] = self.inner._leaf_steps(evaluation.parts[k], score[[k]], reached)
        return steps

    def _calibration(self, data: Data, scores: CrossFitted) -> Floats:
        calibration = np.array([np.zeros(len(data.y)), np.ones(len(data.y))])
        for k, rows in data.by_target.items():
            of_target = scores._replace(
                held_out=scores.held_out[[k]], training=scores.training[[k]]
            )
            calibration[:, [k]] = self.inner._calibration(rows, of_target)
        return calibration
