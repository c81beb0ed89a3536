"""Cut X, y and all else that belongs to the rows into the same partitions, and join them again."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

import dask
import dask.array
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from scipy import sparse
from sklearn.utils import _safe_indexing

from gbt.data.dataset import Dataset, Given
from gbt.data.types import ColumnLike, SparseMatrix

if TYPE_CHECKING:
    import dask.dataframe

Collection: TypeAlias = "dask.array.Array | dask.dataframe.DataFrame | dask.dataframe.Series"

# Some consecutive rows of X, of y, or of another argument of `fit`.
Part: TypeAlias = np.ndarray | pd.DataFrame | pd.Series | SparseMatrix
# The parts of the same rows, by their role: "X", "y", "sample_weight" and so on.
Partition: TypeAlias = dict[str, Part]

SIDE_PREFIX = "side column "  # The role of a side column is this, followed by its name.
IN_MEMORY_PARTITIONS = 16  # how many are cut from a `Dataset` that is in the client's memory


def as_partitions(given: Given) -> list[Delayed]:
    """A delayed `Partition` for each partition of X."""
    others = given.opened()._asdict()
    X = others.pop("X")
    side = others.pop("side")
    if side is not None:
        names = side.columns if hasattr(side, "columns") else side.keys()
        for name in names:
            others[f"{SIDE_PREFIX}{name}"] = side[name]
    others = {role: values for role, values in others.items() if values is not None}

    if not dask.is_dask_collection(X):
        if isinstance(given.X, Dataset):
            return _cut_in_memory({**others, "X": X})
        raise TypeError(f"X must be a Dask array or DataFrame; got {type(X).__name__}")
    if "y" not in others:
        raise ValueError("fit requires y")

    parts = {"X": _delayed_parts(X)}
    for role, values in others.items():
        parts[role] = _cut_like(X, values, role)
    return [
        dask.delayed(_checked_partition)(**dict(zip(parts, same_rows)))
        for same_rows in zip(*parts.values())
    ]


def _cut_in_memory(whole: Partition) -> list[Delayed]:
    partitions = []
    for rows in np.array_split(np.arange(whole["X"].shape[0]), IN_MEMORY_PARTITIONS):
        parts = {role: _safe_indexing(values, rows) for role, values in whole.items()}
        partitions.append(dask.delayed(_checked_partition)(**parts))
    return partitions


def _checked_partition(**parts: Part) -> Partition:
    """This runs on a worker, since the lengths of a DataFrame's parts are not known before."""
    n_rows = parts["X"].shape[0]
    for role, part in parts.items():
        if part.shape[0] != n_rows:
            raise ValueError(
                f"a partition of X has {n_rows} rows but that of {role} has {part.shape[0]}: "
                "partition them alike"
            )
    return parts


def _delayed_parts(collection: Collection) -> list[Delayed]:
    """A collection's partitions, each with all of its columns."""
    if not isinstance(collection, dask.array.Array):
        return list(collection.to_delayed())
    if collection.ndim > 1 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def _known_lengths(collection: Collection) -> tuple[int, ...] | None:
    """How many rows each partition has, if Dask knows that without computing them."""
    if not isinstance(collection, dask.array.Array) or np.isnan(collection.chunks[0]).any():
        return None
    return collection.chunks[0]


def _cut_like(X: Collection, values: Collection | ColumnLike, role: str) -> list[Delayed]:
    """`values`, with one entry for each row of X, in parts of the same rows as X's."""
    if dask.is_dask_collection(values):
        collection: Collection = values  # type: ignore[assignment]
    else:
        collection = dask.array.from_array(np.asarray(values), chunks=-1)

    # Parts of unknown lengths, and as many as X has, are most likely cut from the same frame.
    # That is taken on trust here, to spare a pass over the data, and checked on the workers.
    parts = _delayed_parts(collection)
    X_parts = _delayed_parts(X)
    if len(parts) == len(X_parts) and _known_lengths(collection) is None:
        return parts

    lengths = _known_lengths(X)
    if lengths is None:
        lengths = dask.compute(*(dask.delayed(_length)(part) for part in X_parts))
    if not isinstance(collection, dask.array.Array):
        # Dask may merge the partitions of a Parquet file's columns, so let it do that first.
        array = collection.optimize().to_dask_array(lengths=True)
    elif _known_lengths(collection) is None:
        array = collection.compute_chunk_sizes()
    else:
        array = collection
    if len(array) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows but {role} has {len(array)}")

    parts = []
    start = 0
    for length in lengths:
        (part,) = _delayed_parts(array[start : start + length].rechunk(-1))
        parts.append(part)
        start += length
    return parts


def _length(part: Part) -> int:
    return part.shape[0]  # A sparse matrix has no len().


def count_rows(partition: Partition) -> int:
    return _length(partition["X"])


def concatenate(partitions: list[Partition]) -> Partition:
    """One worker's partitions as a single one."""
    return {
        role: _concatenate_parts([partition[role] for partition in partitions])
        for role in partitions[0]
    }


def _concatenate_parts(parts: list[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], pd.DataFrame | pd.Series):
        return pd.concat(parts)
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts)
    return np.concatenate(parts)


def as_given(partition: Partition) -> Given:
    """A partition as the arguments of `fit`."""
    side = {}
    others = {}
    for role, part in partition.items():
        if role.startswith(SIDE_PREFIX):
            side[role.removeprefix(SIDE_PREFIX)] = part
        else:
            others[role] = part
    return Given(**others, side=side)
