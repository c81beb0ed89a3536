"""The raw scores of a linear model, which `base_learner="linear"` boosts in place of trees."""

import numpy as np

from gbt.data.schema import Schema
from gbt.data.table import as_matrix, is_sparse
from gbt.kernels.records import Table
from gbt.kernels.types import Floats


def check_linear_input(table: Table, schema: Schema) -> None:
    """Refuse categories and missing values, which only a tree can handle."""
    if schema.categories:
        name = schema.labels[min(schema.categories)]
        raise ValueError(f"base_learner='linear' needs numbers, but column {name!r} has categories")
    if is_sparse(table):
        with_bad_entries = table.indices[~np.isfinite(table.entries)]
        faulty = np.union1d(with_bad_entries, np.flatnonzero(table.absent))
    else:
        faulty = np.flatnonzero(~np.isfinite(as_matrix(table)).all(axis=0))
    if len(faulty):
        raise ValueError(
            f"base_learner='linear' needs numbers, but column {schema.labels[faulty[0]]!r} has "
            "NaN or infinite values"
        )


def linear_score(table: Table, linear: Floats) -> Floats:
    """Return [output, row] scores. A row of `linear` has the coefficients, then the intercept."""
    coefficients = linear[:, :-1]
    intercepts = linear[:, -1:]
    matrix = as_matrix(table)
    if is_sparse(table):
        return (matrix @ coefficients.T).T + intercepts
    # The operator @ would call BLAS, whose last bits depend on its number of threads.
    return np.einsum("rf,of->or", matrix, coefficients) + intercepts
