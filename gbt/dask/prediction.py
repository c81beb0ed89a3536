"""Predict partition by partition."""

import copy
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd

from gbt.core.part import check_choice


def _predict(part: Any, offset: Any = None, *, model: Any, method: str) -> Any:
    if offset is not None and offset.shape[1:] == (1,):
        offset = np.ravel(offset)
    found = getattr(model, method)(part, offset)
    if not isinstance(part, pd.DataFrame):
        return found
    if found.ndim == 1:
        return pd.Series(found, part.index, found.dtype if found.dtype.kind != "U" else object)
    return pd.DataFrame(found, part.index, getattr(model, "classes_", None))


def predict(model: Any, X: Any, method: str = "predict", offset: Any = None) -> Any:
    """Predict lazily, wherever the partitions are.

    Parameters
    ----------
    model : fitted estimator
    X : Dask array or DataFrame
    method : {"predict", "predict_proba", "raw_score"}, default "predict"
    offset : Dask array, or for a DataFrame a Series or DataFrame partitioned alike, optional

    Returns
    -------
    Dask array for an array; Series or DataFrame, with X's index, for a DataFrame
    """
    check_choice(
        "method",
        method,
        [own for own in ("predict", "predict_proba", "raw_score") if hasattr(model, own)],
    )
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or DataFrame; got {type(X).__name__}")
    each = partial(_predict, model=copy.copy(model), method=method)  # a later fit changes nothing
    offsets, none = [] if offset is None else [offset], np.zeros((0, len(model._fitted.base)))
    none = none if offsets or model._fitted.has_offset else None  # type: ignore[assignment]
    if not isinstance(X, dask.array.Array):
        if offsets and not hasattr(offset, "map_partitions"):
            raise TypeError("for a Dask DataFrame, offset must be a Dask Series or DataFrame")
        return X.map_partitions(each, *offsets, meta=each(X._meta, none))
    X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
    offsets = [
        dask.array.asarray(o).reshape(len(X), -1).rechunk((X.chunks[0], -1)) for o in offsets
    ]
    meta = each(np.empty((0, X.shape[1])), none)
    shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1:])}
    return X.map_blocks(each, *offsets, meta=meta, dtype=meta.dtype, **shape)
