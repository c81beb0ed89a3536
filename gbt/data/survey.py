"""One pass over a table, which counts its values and hashes them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gbt.data.table import dense_table
from gbt.kernels.data.table import MISSING, STORED, survey
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Ints

PADDING = 8  # a cache line of counts, which keeps two threads from writing to the same line


class Survey(NamedTuple):
    n_stored: Ints  # [feature] how many values differ from the feature's absent value
    n_missing: Ints  # [feature]
    hash: int  # a sum over the rows, so that the hashes of several machines can be added


def survey_table(table: Table, first_row: int) -> Survey:
    """`first_row` is the number of the table's first row among those of all machines."""
    n_features = len(table.absent)
    task_counts = np.zeros((this_thread.n_tasks, 2, n_features + PADDING), np.int64)
    task_hashes = np.zeros(this_thread.n_tasks, np.int64)
    survey(table, first_row, task_counts, task_hashes)
    counts = task_counts.sum(axis=0)[:, :n_features]
    # Where the absent value is NaN, a sparse table has no entries for the missing values.
    n_missing = np.where(np.isnan(table.absent), table.n_rows - counts[STORED], counts[MISSING])
    return Survey(counts[STORED], n_missing, sum(task_hashes.tolist()) % 2**64)


def hash_column(values: np.ndarray | None, first_row: int) -> int:
    """Hash a column of numbers as a table is hashed. No column has the hash 0."""
    if values is None:
        return 0
    return survey_table(dense_table(values[:, None], np.zeros(1)), first_row).hash


def side_column_as_numbers(column: np.ndarray) -> Floats:
    """Return a hash of each row, which is the same for any dtype that holds its values."""
    values = column.astype(float if column.dtype.kind in "biuf" else str)
    frame = pd.DataFrame(values.reshape(len(column), -1))
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return (hashes >> 11).astype(float)  # A float holds 53 bits.
