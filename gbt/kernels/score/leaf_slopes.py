"""Choose the terms of linear leaves, and solve for their slopes from the sums of `leaf_moments`."""

import math

import numpy as np

from gbt.kernels.runtime.arrays import fill
from gbt.kernels.runtime.jit import inline, kernel
from gbt.kernels.types import Floats, Ints, Records

WEIGHT, MEAN, VARIANCE = range(3)  # of a column


@kernel
def path_features(nodes: Records, features: Ints) -> None:
    """Fill `features[leaf, term]` with the numeric columns on each leaf's path, the last first.

    It must start as all -1, and the rows of inner nodes end so.
    """
    for node in range(len(nodes)):
        split = nodes[node]
        if split.left < 0:
            continue
        for child in range(split.left, split.left + 2):
            n_terms = 0
            if split.categories < 0:
                features[child, 0] = split.feature
                n_terms = 1
            for earlier in features[node]:
                if earlier != split.feature and n_terms < features.shape[1]:
                    features[child, n_terms] = earlier
                    n_terms += 1
        fill(features[node], -1)


@kernel
def solve_leaves(
    terms: Ints,
    centres: Floats,
    h_sums: Floats,
    moments: Floats,
    ridge: float,
    columns: Floats,
    slopes: Floats,
) -> None:
    """Solve (Σ h d dᵀ + ridge × variance) · slopes = -Σ g d in each leaf, and use up `moments`.

    `moments` is [node, term + 1, term], `columns` is zeroed scratch of [column, 3], and the others
    are [node, term]. A term that cannot have a slope gets 0, and so does its centre.
    """
    _find_variances(terms, centres, h_sums, moments, columns)
    n_terms = terms.shape[1]
    for node in range(len(terms)):
        matrix = moments[node]
        # Scale the system to a unit diagonal. A term that is not usable is scaled to 0.
        scales = slopes[node]
        for j in range(n_terms):
            squares = matrix[j, j]
            diagonal = squares * (1 + 1e-9) + ridge * columns[max(terms[node, j], 0), VARIANCE]
            varies = squares > 1e-20 * h_sums[node, j] * centres[node, j] * centres[node, j]
            is_finite = diagonal + abs(matrix[n_terms, j]) < np.inf
            is_usable = terms[node, j] >= 0 and varies and is_finite
            scales[j] = 1 / math.sqrt(diagonal) if is_usable else 0.0
            centres[node, j] = centres[node, j] if is_usable else 0.0
            for k in range(j):
                is_pair = is_usable and scales[k] > 0
                matrix[j, k] = matrix[j, k] * scales[j] * scales[k] if is_pair else 0.0
            matrix[j, j] = 1.0
            matrix[n_terms, j] = -matrix[n_terms, j] * scales[j] if is_usable else 0.0

        _solve(matrix)
        for j in range(n_terms):
            slopes[node, j] = scales[j] * matrix[n_terms, j]


@inline
def _find_variances(
    terms: Ints, centres: Floats, h_sums: Floats, moments: Floats, columns: Floats
) -> None:
    """Each column's variance over all the leaves that use it: within them, plus between them."""
    n_nodes, n_terms = terms.shape
    for node in range(n_nodes):
        for j in range(n_terms):
            if terms[node, j] >= 0:
                columns[terms[node, j], WEIGHT] += h_sums[node, j]
                columns[terms[node, j], MEAN] += h_sums[node, j] * centres[node, j]
    for node in range(n_nodes):
        for j in range(n_terms):
            if terms[node, j] >= 0 and h_sums[node, j] > 0:
                column = columns[terms[node, j]]
                gap = centres[node, j] - column[MEAN] / column[WEIGHT]
                squares = moments[node, j, j] + h_sums[node, j] * gap * gap
                column[VARIANCE] += squares / column[WEIGHT]


@inline
def _solve(matrix: Floats) -> None:
    """Gaussian elimination. The last line is the right-hand side, and becomes the solution.

    The system is symmetric and positive definite, so its lower triangle is enough, and it needs no
    pivoting.
    """
    n = matrix.shape[1]
    for pivot in range(n):
        for j in range(pivot + 1, n):
            factor = matrix[j, pivot] / matrix[pivot, pivot]
            for k in range(pivot + 1, j + 1):
                matrix[j, k] -= factor * matrix[k, pivot]
            matrix[n, j] -= factor * matrix[n, pivot]
    for pivot in range(n - 1, -1, -1):
        for j in range(pivot + 1, n):
            matrix[n, pivot] -= matrix[j, pivot] * matrix[n, j]
        matrix[n, pivot] /= matrix[pivot, pivot]
