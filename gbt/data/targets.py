"""Read targets, labels, weights and query ids."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from gbt.core.limits import MAX_CLASSES, MAX_GAIN, MAX_TARGET, MAX_WEIGHT
from gbt.core.notices import warn

RESERVED = ("y", "score", "g", "h", "round", "random")


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


def by_row(array: np.ndarray) -> np.ndarray:
    """[output, row] as users see it: (rows,) or (rows, outputs), and read-only."""
    return read_only(array[0] if len(array) == 1 else array.T)


def check_length(array: Any, name: str, n_rows: int) -> None:
    if np.ndim(array) == 0:
        raise ValueError(f"{name} must have a value for each row; got {array!r}")
    if len(array) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but {name} has {len(array)}: their lengths are inconsistent"
        )


def read_vector(values: Any, name: str, n_rows: int) -> np.ndarray:
    """One value for each row, none of them missing."""
    if values is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None")
    array = np.asarray(values)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    if (
        array.dtype.kind == "U"
        and isinstance(values, list)
        and pd.isna(np.array(values, object)).any()
    ):
        array = np.array(values, object)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    if array.ndim == 2 and array.shape[1] == 1:
        array = column_or_1d(array, warn=name == "y")
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, but has shape {array.shape}")
    check_length(array, name, n_rows)
    gaps = pd.isna(array)
    if gaps.any():
        raise ValueError(f"{name} contains NaN or a missing value, first in row {gaps.argmax()}")
    return array


def read_numbers(values: Any, name: str, n_rows: int, limit: float = MAX_TARGET) -> np.ndarray:
    array = read_vector(values, name, n_rows)
    try:
        if array.dtype.kind in "Mm":
            raise TypeError("it holds dates or durations")
        array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numeric: {error}") from None
    if len(array) and not -limit <= array.min() <= array.max() <= limit:
        raise ValueError(f"{name} contains infinity or a value too large: the limit is ±{limit:g}")
    return array


def is_table(values: Any) -> bool:
    shape = values.shape if hasattr(values, "shape") else np.asarray(values, object).shape
    return len(shape) == 2 and shape[1] > 1


def read_columns(values: Any, name: str, n_rows: int) -> np.ndarray:
    """One column of numbers or several, as [column, row]."""
    if not is_table(values):
        return read_numbers(values, name, n_rows)[None]
    if np.shape(values)[1] > MAX_CLASSES:  # A model of more scores could not be loaded again.
        raise ValueError(
            f"{name} has {np.shape(values)[1]:,} columns, and the limit is {MAX_CLASSES:,}"
        )
    columns = pd.DataFrame(values if isinstance(values, pd.DataFrame) else np.asarray(values))
    return np.array([read_numbers(column, name, n_rows) for _, column in columns.items()])


def read_offset(offset: Any, n_rows: int) -> np.ndarray | None:
    if offset is None:
        return None
    return read_columns(
        np.full(n_rows, offset) if np.isscalar(offset) else offset, "offset", n_rows
    )


def read_side(side: Any, n_rows: int) -> dict[str, np.ndarray]:
    if side is None:
        return {}
    if not isinstance(side, Mapping) and not hasattr(side, "columns"):
        raise ValueError(
            f"side must be a dict of columns, or a DataFrame; got {type(side).__name__}"
        )
    found = {}
    for name in side if isinstance(side, Mapping) else side.columns:
        if not isinstance(name, str) or name in RESERVED:
            raise ValueError(f"a side column needs a name other than {RESERVED}; got {name!r}")
        column = np.array(side[name])
        if column.ndim and len(column) > n_rows and isinstance(side, Mapping):
            raise ValueError(
                f"X has {n_rows} rows but the side column {name!r} has {len(column)}. (Through "
                "scikit-learn's splitters, which cannot cut a dict, give side as a DataFrame.)"
            )
        check_length(column, f"the side column {name!r}", n_rows)
        found[name] = read_only(column)
    return found


def read_weights(weights: Any, n_rows: int) -> np.ndarray:
    if weights is None:
        return np.empty(0)
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    weights = read_numbers(weights, "sample_weight", n_rows, MAX_WEIGHT)
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative in row {(weights < 0).argmax()}")
    return weights


def check_weighted_size(y: np.ndarray, weights: np.ndarray) -> None:
    """A gain is about the total weight times y², and must fit in a float64."""
    if not len(weights) or not y.size:
        return
    largest, total = float(np.abs(y).max()), float(weights.sum())
    if largest * largest * total > MAX_GAIN:
        raise ValueError(
            f"y (up to {largest:.1g}) and sample_weight ({total:.1g} in all) are too large "
            f"together: the total weight times y² must stay below {MAX_GAIN:g}, so divide one of "
            "them by a constant"
        )


def find_classes(labels: np.ndarray) -> np.ndarray:
    """The sorted classes. A continuous target is refused."""
    # pandas would size its hash table for every row at once.
    slices = [pd.unique(labels[start : start + 2**16]) for start in range(0, len(labels), 2**16)]
    distinct = np.asarray(pd.unique(np.concatenate(slices)))
    if distinct.dtype.kind == "O":
        kind = pd.api.types.infer_dtype(distinct)
        if kind in ("integer", "floating", "mixed-integer-float", "boolean"):
            distinct = np.array(distinct.tolist())
        elif kind != "string":
            raise ValueError(
                f"Unknown label type: y holds {kind} values; use all text or all numbers"
            )
    if distinct.dtype.kind == "f" and not np.isfinite(distinct).all():
        raise ValueError("y contains infinity")
    if distinct.dtype.kind == "f" and (distinct != np.floor(distinct)).any():
        raise ValueError("Unknown label type: y is continuous. Use a regressor, or give classes")
    if len(distinct) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(distinct):,} classes, and the limit is {MAX_CLASSES:,}: "
            "if it is continuous, use a regressor"
        )
    if len(labels) > 200 and len(distinct) > len(labels) / 2:
        raise ValueError(
            f"y has {len(distinct)} classes in {len(labels)} rows, so it looks continuous: "
            "use a regressor"
        )
    return np.sort(distinct).astype(labels.dtype if labels.dtype.kind == "U" else distinct.dtype)


def encode_labels(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's place among the classes, as a float."""
    if labels.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        codes = np.searchsorted(classes, labels) if len(classes) != 2 else labels == classes[1]
        unseen = classes.take(codes, mode="clip") != labels
    else:
        codes = pd.Index(classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        unseen = codes < 0
    if unseen.any():
        found = pd.unique(labels[unseen]).tolist()[:5]
        raise ValueError(f"y has classes that the training data does not: {found}")
    return codes.astype(np.float64)


def read_probabilities(y: Any, n_rows: int) -> np.ndarray:
    """Rows of class probabilities, as [class, row]."""
    rows = np.asarray(y, np.float64)
    check_length(rows, "y", n_rows)
    bad = ~((rows >= 0).all(axis=1) & (np.abs(rows.sum(axis=1) - 1) < 1e-4))
    if bad.any():
        raise ValueError(
            f"a 2D y holds class probabilities, but row {bad.argmax()} does not sum to 1"
        )
    return np.ascontiguousarray(rows.T / rows.sum(axis=1))


def drop_light_rows(weights: np.ndarray, floor: float) -> np.ndarray:
    light = (weights > 0) & (weights < floor)
    if light.any():
        warn(
            f"{light.sum()} rows are too light to count: a sample_weight below about 1e-18 of "
            "the total is read as zero"
        )
    return np.where(light, 0.0, weights)


def classes_of(y: Any, n_rows: int) -> np.ndarray:
    if is_table(y):
        if np.shape(y)[1] > MAX_CLASSES:
            raise ValueError(
                f"y has probabilities of {np.shape(y)[1]:,} classes, and the limit is "
                f"{MAX_CLASSES:,}"
            )
        return np.asarray(y.columns) if isinstance(y, pd.DataFrame) else np.arange(np.shape(y)[1])
    return find_classes(read_vector(y, "y", n_rows))
