"""Predict partition by partition."""

import copy
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd

from gbt.core.part import check_choice


def _predict(part: Any, model: Any, method: str) -> Any:
    found = getattr(model, method)(part)
    if not isinstance(part, pd.DataFrame):
        return found
    if found.ndim == 1:
        return pd.Series(found, part.index, found.dtype if found.dtype.kind != "U" else object)
    return pd.DataFrame(found, part.index, model.classes_)


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """Predict lazily, wherever the partitions are.

    Parameters
    ----------
    model : fitted estimator
    X : Dask array or DataFrame
    method : {"predict", "predict_proba", "raw_score"}, default "predict"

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
    if not isinstance(X, dask.array.Array):
        return X.map_partitions(each, meta=each(X._meta))
    X = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
    meta = each(np.empty((0, X.shape[1])))
    shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1:])}
    return X.map_blocks(each, meta=meta, dtype=meta.dtype, **shape)
