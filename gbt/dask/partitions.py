"""Dask collections as lists of row partitions, and which worker gets which."""

from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from gbt.data.dataset import Dataset, Given

Piece = dict[str, Any]  # one partition's X, y and so on
SIDE = "side column "
KEPT_PARTITIONS = 16  # for a `Dataset` that is in the client's memory


def _delayed(collection: Any) -> list[Any]:
    if isinstance(collection, dask.array.Array):
        if collection.ndim > 1 and collection.numblocks[1] > 1:
            collection = collection.rechunk({1: -1})
        return list(collection.to_delayed().ravel())
    return list(collection.to_delayed())


def _sizes(collection: Any) -> tuple[int, ...]:
    return tuple(dask.compute(*(dask.delayed(count_rows)(own) for own in _delayed(collection))))


def count_rows(part: Any) -> int:
    return part["X"].shape[0] if isinstance(part, dict) else part.shape[0]


def _piece(**parts: Any) -> Piece:
    for name, part in parts.items():
        if part.shape[0] != parts["X"].shape[0]:
            raise ValueError(
                f"a partition of X has {parts['X'].shape[0]} rows but that of {name} has "
                f"{part.shape[0]}: partition them alike"
            )
    return parts


def _like(X: Any, values: Any, name: str) -> list[Any]:
    """`values` in X's partitions."""
    if not dask.is_dask_collection(values):
        values = dask.array.from_array(np.asarray(values), -1)
    chunks = getattr(values, "chunks", [None])[0]
    same_count = len(_delayed(values)) == len(_delayed(X))
    if same_count and (chunks is None or np.isnan(chunks).any()):
        return _delayed(values)
    known = hasattr(X, "chunks") and not np.isnan(X.chunks[0]).any()
    sizes = X.chunks[0] if known else _sizes(X)
    values = values.to_dask_array(lengths=True) if chunks is None else values
    values = values.compute_chunk_sizes() if np.isnan(values.shape[0]) else values
    if len(values) != sum(sizes):
        raise ValueError(f"X has {sum(sizes)} rows but {name} has {len(values)}")
    stops = np.cumsum(sizes).tolist()
    return [_delayed(values[b - size : b].rechunk(-1))[0] for size, b in zip(sizes, stops)]


def as_given(piece: Piece) -> Given:
    side = {name[len(SIDE) :]: piece[name] for name in piece if name.startswith(SIDE)}
    return Given(**{name: piece[name] for name in Given._fields if name in piece}, side=side)


def as_pieces(given: Given) -> list[Any]:
    """A delayed `Piece` for each partition of X."""
    others, is_kept = given.opened()._asdict(), isinstance(given.X, Dataset)
    X, side = others.pop("X"), others.pop("side")
    if side is not None:
        others |= {
            f"{SIDE}{name}": side[name]
            for name in (side.columns if hasattr(side, "columns") else side)
        }
    if is_kept and not dask.is_dask_collection(X):
        whole = {name: part for name, part in (others | {"X": X}).items() if part is not None}
        return [
            dask.delayed(_piece)(
                **{name: _safe_indexing(part, rows) for name, part in whole.items()}
            )
            for rows in np.array_split(np.arange(X.shape[0]), KEPT_PARTITIONS)
        ]
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or DataFrame; got {type(X).__name__}")
    if others.get("y") is None:
        raise ValueError("fit requires y")
    lists = {name: _like(X, own, name) for name, own in others.items() if own is not None}
    return [
        dask.delayed(_piece)(X=part, **{name: own[k] for name, own in lists.items()})
        for k, part in enumerate(_delayed(X))
    ]


def deal(sizes: list[int], count: int) -> np.ndarray:
    """A worker for each partition. Each gets neighbours, so its rows have one range of numbers."""
    middles = np.cumsum(sizes) - np.array(sizes) / 2
    return np.minimum(middles * count // max(sum(sizes), 1), count - 1).astype(int)


def join(pieces: list[Piece]) -> Piece:
    def joined(parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        if isinstance(parts[0], pd.DataFrame | pd.Series):
            return pd.concat(parts)
        return sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)

    return {name: joined([own[name] for own in pieces]) for name in pieces[0]}
