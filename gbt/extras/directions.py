"""Find the directions along which a target bends, by projection pursuit.

Friedman and Stuetzle (1981) write a smooth function as a sum of curves, each along one direction:

    y ≈ c + Σₖ vₖ tanh(wₖ · z + bₖ)

With this fixed curve, that is a neural network of one hidden layer. Only the directions wₖ are
kept. Each becomes a column, and the trees learn the curves, and how they interact, for themselves.
"""

import numpy as np
from numpy.typing import NDArray

from gbt.core import keys
from gbt.kernels.types import Floats

STEPS = 1200
BATCH_ROWS = 128  # So small a product runs on one thread, and so the threads change no bit.
RATE = 0.05
WARM_UP_STEPS = 20
LASSO = 1e-4  # on the directions, so that they leave idle columns out
RIDGE = 1e-4
LEAST_EFFECT = 0.02  # as a share of the strongest curve's

Singles = NDArray[np.float32]


class Curves:
    """The sum of curves. All its parameters are views of one array, and so are their gradients."""

    def __init__(self, n_columns: int, n_curves: int, n_outputs: int) -> None:
        self.shapes = (n_columns, n_curves), (1, n_curves), (n_curves, n_outputs), (1, n_outputs)
        self.sizes = [n_rows * width for n_rows, width in self.shapes]
        self.parameters = np.zeros(sum(self.sizes), np.float32)
        self.w, self.b, self.v, self.c = self._views(self.parameters)
        self._gradient = np.zeros_like(self.parameters)
        self._gradient_views = self._views(self._gradient)

    def _views(self, whole: Singles) -> list[Singles]:
        parts = np.split(whole, np.cumsum(self.sizes)[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes)]

    def heights(self, Z: Singles) -> Singles:
        """[row, curve]"""
        return np.tanh(Z @ self.w + self.b)

    def gradient(self, Z: Singles, Y: Singles) -> Singles:
        """That of half the mean squared error and of the penalties, by the chain rule."""
        of_w, of_b, of_v, of_c = self._gradient_views
        heights = self.heights(Z)
        errors = (heights @ self.v + self.c - Y) / len(Z)
        inner_errors = errors.dot(self.v.T) * (1 - heights * heights)
        of_w[:] = Z.T @ inner_errors + LASSO * np.sign(self.w) + RIDGE * self.w
        of_b[:] = inner_errors.sum(axis=0)
        of_v[:] = heights.T @ errors + RIDGE * self.v
        of_c[:] = errors.sum(axis=0)
        return self._gradient


def find_directions(Z: Floats, Y: Floats, weights: Floats, most: int, seed: int) -> Floats:
    """[direction, column] at most so many, of length 1, from the strongest effect on Y down.

    Z is [row, column], centred and of a spread near 1. Y is [row, output].
    """
    centred = Y - np.average(Y, axis=0, weights=weights)
    size = np.sqrt(np.average((centred**2).sum(axis=1), weights=weights))
    if not size > 0:
        return np.zeros((0, Z.shape[1]))
    inputs = np.ascontiguousarray(Z, np.float32)
    targets = np.ascontiguousarray(centred / size, np.float32)

    random = keys.generator((seed,), "directions")
    curves = Curves(Z.shape[1], most, Y.shape[1])
    curves.w[:] = random.normal(0, 0.5 / np.sqrt(Z.shape[1]), curves.w.shape)
    curves.b[:] = random.normal(0, 0.5, curves.b.shape)
    curves.v[:] = random.normal(0, 0.1, curves.v.shape)
    batches = random.choice(len(Z), (STEPS, BATCH_ROWS), p=weights / weights.sum())

    # Adam (Kingma and Ba, 2015). Its rate rises at first, and falls to 0 over the second half.
    mean = np.zeros_like(curves.parameters)
    mean_square = np.zeros_like(curves.parameters)
    for step, batch in enumerate(batches):
        gradient = curves.gradient(inputs.take(batch, axis=0), targets.take(batch, axis=0))
        mean += 0.1 * (gradient - mean)
        mean_square += 0.01 * (gradient * gradient - mean_square)
        rate = RATE * min((step + 1) / WARM_UP_STEPS, 1.0, 2 * (1 - step / STEPS))
        curves.parameters -= rate * mean / (np.sqrt(mean_square) + 1e-8)

    spreads = np.vstack([curves.heights(inputs[batch]) for batch in batches[:16]]).std(axis=0)
    effects = spreads * np.linalg.norm(curves.v, axis=1)
    by_effect = np.argsort(-effects, kind="stable")
    strong = by_effect[effects[by_effect] > LEAST_EFFECT * effects.max()]
    directions = curves.w.T[strong].astype(float)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)
