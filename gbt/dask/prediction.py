"""`gbt.dask.predict`: send the model to the data, and predict each partition where it lies."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial

import dask
import dask.array
import numpy as np
import pandas as pd

from gbt.core.part import check_choice
from gbt.dask.partitions import Collection, Part
from gbt.estimators.base import Model
from gbt.kernels.types import Floats

METHODS = "predict", "predict_proba", "raw_score"


def predict(
    model: Model, X: Collection, method: str = "predict", offset: Collection | float | None = None
) -> Collection:
    """Predict lazily, on the workers that hold the partitions.

    Parameters
    ----------
    model : fitted estimator
    X : Dask array or DataFrame
    method : {"predict", "predict_proba", "raw_score"}, default "predict"
        The model's method to call on each partition.
    offset : Dask collection or float, optional
        An array if X is an array. Otherwise a Series or DataFrame with the partitions of X.

    Returns
    -------
    Dask collection
        An array if X is an array. Otherwise a Series or DataFrame with the index of X.
    """
    check_choice("method", method, [name for name in METHODS if hasattr(model, name)])
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or DataFrame; got {type(X).__name__}")
    # The result is computed later. With a copy, a refit of the model in between cannot change it.
    predict_part = partial(_predict_part, model=copy.copy(model), method=method)
    if isinstance(offset, int | float):  # One number serves every partition.
        predict_part = partial(predict_part, for_all=offset)
        offset = None

    # Dask needs the result's columns and dtype now, and gets them from a prediction for no rows.
    empty_offset = None if offset is None else np.zeros((0, len(model._fitted.base)))

    if isinstance(X, dask.array.Array):
        return _map_over_array(predict_part, X, offset, empty_offset)
    if offset is not None and not hasattr(offset, "map_partitions"):
        raise TypeError("for a Dask DataFrame, offset must be a Dask Series or DataFrame")
    offsets = [] if offset is None else [offset]
    return X.map_partitions(predict_part, *offsets, meta=predict_part(X._meta, empty_offset))


def _map_over_array(
    predict_part: Callable[..., Part],
    X: dask.array.Array,
    offset: Collection | None,
    empty_offset: Floats | None,
) -> dask.array.Array:
    if X.numblocks[1] > 1:  # Each block must have all the columns of its rows.
        X = X.rechunk({1: -1})
    row_chunks = X.chunks[0]
    arrays = [X]
    if offset is not None:
        arrays.append(dask.array.asarray(offset).reshape(len(X), -1).rechunk((row_chunks, -1)))

    empty = predict_part(np.empty((0, X.shape[1])), empty_offset)
    if empty.ndim == 1:
        return dask.array.map_blocks(
            predict_part, *arrays, meta=empty, dtype=empty.dtype, drop_axis=1
        )
    return dask.array.map_blocks(
        predict_part, *arrays, meta=empty, dtype=empty.dtype, chunks=(row_chunks, empty.shape[1:])
    )


def _predict_part(
    X: Part, offset: Part | None = None, *, model: Model, method: str, for_all: float | None = None
) -> Part:
    """The predictions for one partition. Those for a DataFrame get its index."""
    if offset is not None and offset.shape[1:] == (1,):
        offset = np.ravel(offset)
    predictions = getattr(model, method)(X, for_all if offset is None else offset)
    if not isinstance(X, pd.DataFrame):
        return predictions
    if predictions.ndim == 1:
        is_text = predictions.dtype.kind == "U"
        return pd.Series(predictions, X.index, object if is_text else predictions.dtype)
    return pd.DataFrame(predictions, X.index, getattr(model, "_label_names", None))
