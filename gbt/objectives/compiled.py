"""A shortcut for the three losses that most fits use: squared, logistic and softmax.

`gbt.objectives.losses` defines them, in NumPy. `gbt.kernels.score.losses` has the same formulas as
a kernel, which finds g, h and the loss in one pass and with no temporary array.

Two copies of a formula could drift apart, for example when you edit one to see what happens. So
the kernel is used only once it has been seen to agree with the NumPy methods. If it does not, a
warning says so, and the NumPy methods run.
"""

import math
from functools import cache

import numpy as np
from scipy.special import xlogy

from gbt.core.notices import warn
from gbt.data.checked import Data
from gbt.data.targets import by_row
from gbt.kernels.runtime.interpreter import interpreted
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score.losses import CHUNK, KERNELS, evaluate
from gbt.kernels.types import Floats
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.interface import Loss, derivatives


class CompiledEvaluation(Evaluation):
    """Calls the kernel in place of the loss's methods. `kernel` is one of `KERNELS`."""

    unit_free = True

    def __init__(self, objective: Loss, data: Data, kernel: str) -> None:
        super().__init__(objective, data)
        self.kernel = _KernelCall(kernel, data.n_rows)
        # The classes share one loss, whereas each of several targets has a loss to itself.
        self.output_groups = [slice(None)]
        if not data.n_classes:
            self.output_groups = [slice(k, k + 1) for k in range(self.n_outputs)]
        # The kernel finds the cross-entropy. Less the entropy of y, that is the KL divergence.
        self.entropy = 0.0
        y = self.data.y
        if data.n_classes and len(y) > 1:
            self.entropy = -self._weighted_total(xlogy(y, y).T, slice(None))

    def at(self, score: Floats, gradients: bool = True, loss: bool = True) -> float | None:
        data = self.data
        total = 0.0
        for k in self.output_groups:
            total += self.kernel(data.y[k], score[k], data.weights, self.g[k], self.h[k])
        return self._reported_mean(total / len(self.output_groups) - self.entropy)


class _KernelCall:
    """One loss's kernel, with the space that it needs for so many rows."""

    def __init__(self, name: str, n_rows: int) -> None:
        self.name = name
        self.scratch = np.empty((this_thread.n_tasks, 3, CHUNK))
        self.chunk_losses = np.empty(math.ceil(n_rows / CHUNK))

    def __call__(self, y: Floats, score: Floats, weights: Floats, g: Floats, h: Floats) -> float:
        """Fill g and h, and return the weighted sum of the losses."""
        y_by_loss = [y if name == self.name else None for name in KERNELS]
        arrays = score, weights, g, h, self.scratch, self.chunk_losses
        evaluate.unchecked(*y_by_loss, *arrays, variant=self.name, n_rows=score.size)
        return float(np.add.reduce(self.chunk_losses))


def can_use_kernel(objective: Loss, kernel: str) -> bool:
    """Whether the kernel gives what the objective's methods do. If it does not, warn."""
    kind = type(objective)
    # A notebook can replace a method, or reload its code in place. Either asks for a new trial.
    methods = kind.gradients, kind.loss
    version = *methods, *(getattr(method, "__code__", None) for method in methods)
    if _agrees(objective, kernel, version):
        return True
    warn(
        f"{kind.__name__} in gbt/objectives/losses.py differs from its compiled copy in "
        "gbt/kernels/score/losses.py, so training uses the NumPy methods, which are slower. To "
        "change the loss and keep the speed, make the same edit in both files"
    )
    return False


@cache
def _agrees(objective: Loss, kernel: str, version: tuple[object, ...]) -> bool:
    """Try both on a few rows, whose scores run from tiny to huge with both signs."""
    sizes = np.array([0.0, 1e-3, 0.3, 2.0, 9.0, 30.0, 1e6])
    score = np.concatenate([sizes, -sizes])[None]
    n_rows = score.shape[1]
    if kernel == "softmax":
        score = np.concatenate([score, np.roll(score, 4), -0.5 * score])
        y = np.eye(3)[:, np.arange(n_rows) % 3].copy()
    else:
        y = np.resize([0.0, 1.0], (1, n_rows))

    g, h = np.empty((2, *score.shape))
    weights = 1 / (1 + score[0] ** 2)  # Otherwise the huge scores would hide the others' loss.
    with interpreted():  # The bits are those of the compiled kernel, and nothing is compiled.
        total = _KernelCall(kernel, n_rows)(y, score, weights, g, h)
    try:
        numpy_g, numpy_h = derivatives(objective, by_row(y), by_row(score))
        losses = objective.loss(by_row(y), by_row(score))
    except TypeError:  # An edited method asks for a side column, which no kernel has.
        return False
    if numpy_h is None or losses is None:
        return False
    pairs = (by_row(g), numpy_g), (by_row(h), numpy_h), (total, (losses * weights).sum())
    return all(np.allclose(compiled, plain, rtol=1e-9, atol=1e-14) for compiled, plain in pairs)
