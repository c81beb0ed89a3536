"""Read what comes with each row of X: its target or label, weight, offset and side columns.

Inside gbt, an array with several values for each row is laid out as [output, row], so that one
output's values lie together. Users see it the other way round: `by_row` turns it.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from gbt.core.limits import MAX_CLASSES, MAX_GAIN, MAX_TARGET, MAX_WEIGHT, MIN_WEIGHT
from gbt.core.notices import warn
from gbt.data.types import ColumnLike, SideColumns
from gbt.kernels.types import Floats, Ints

# A plug-in's argument of one of these names always means a value of gbt's, so no side column may
# have it. See `gbt.data.plugins`.
RESERVED_NAMES = ("y", "score", "g", "h", "round", "random")


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


def by_row(array: np.ndarray) -> np.ndarray:
    """Return a read-only view of [output, row] as users see it: (rows,) or (rows, outputs)."""
    return read_only(array[0] if len(array) == 1 else array.T)


# Numbers.


def check_length(array: np.ndarray | pd.Series | pd.DataFrame, name: str, n_rows: int) -> None:
    if np.ndim(array) == 0:
        raise ValueError(f"{name} must have a value for each row; got {array!r}")
    if len(array) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but {name} has {len(array)}: their lengths are inconsistent"
        )


def read_vector(values: ColumnLike | None, name: str, n_rows: int) -> np.ndarray:
    """Return one value of any dtype for each row. None of them may be missing."""
    if values is None:
        raise ValueError(f"this call requires {name} to be passed, but the target {name} is None")
    array = np.asarray(values)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    if array.dtype.kind == "U" and isinstance(values, list):
        objects = np.array(values, object)
        if pd.isna(objects).any():  # Among text, NumPy has turned NaN into the word "nan".
            array = objects
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    if array.ndim == 2 and array.shape[1] == 1:
        array = column_or_1d(array, warn=name == "y")
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, but has shape {array.shape}")
    check_length(array, name, n_rows)
    is_missing = pd.isna(array)
    if is_missing.any():
        raise ValueError(
            f"{name} contains NaN or a missing value, first in row {is_missing.argmax()}"
        )
    return array


def read_numbers(
    values: ColumnLike | None, name: str, n_rows: int, limit: float = MAX_TARGET
) -> Floats:
    """Return one number within ±`limit` for each row."""
    array = read_vector(values, name, n_rows)
    if array.dtype.kind in "Mm":
        raise ValueError(f"{name} must be numeric: it holds dates or durations")
    try:
        numbers = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numeric: {error}") from None
    if len(numbers) and not -limit <= numbers.min() <= numbers.max() <= limit:
        raise ValueError(f"{name} contains infinity or a value too large: the limit is ±{limit:g}")
    return numbers


def _shape(values: ColumnLike | None) -> tuple[int, ...]:
    shape = getattr(values, "shape", None)
    return np.asarray(values, object).shape if shape is None else shape


def is_table(values: ColumnLike | None) -> bool:
    """Whether there are several values for each row."""
    shape = _shape(values)
    return len(shape) == 2 and shape[1] > 1


def read_columns(values: ColumnLike | None, name: str, n_rows: int) -> Floats:
    """Return one column of numbers or several, as [column, row]."""
    if not is_table(values):
        return read_numbers(values, name, n_rows)[None]
    n_columns = _shape(values)[1]
    if n_columns > MAX_CLASSES:  # A model of more scores could not be loaded again.
        raise ValueError(f"{name} has {n_columns:,} columns, and the limit is {MAX_CLASSES:,}")
    frame = values if isinstance(values, pd.DataFrame) else pd.DataFrame(np.asarray(values))
    return np.array([read_numbers(column, name, n_rows) for _, column in frame.items()])


def read_targets(y: ColumnLike | None, n_rows: int) -> Floats:
    """Return a regressor's y as [target, row]. Of several targets, any may be NaN in a row."""
    if not is_table(y):
        return read_columns(y, "y", n_rows)
    frame = y if isinstance(y, pd.DataFrame) else pd.DataFrame(np.asarray(y))
    is_missing = frame.isna().to_numpy()
    if not is_missing.any():
        return read_columns(frame, "y", n_rows)
    targets = read_columns(frame.astype(object).mask(is_missing, 0), "y", n_rows)
    targets[is_missing.T] = np.nan
    return targets


def as_dense(y: ColumnLike | None) -> ColumnLike | None:
    """scikit-learn's `MultiLabelBinarizer` can give a sparse y."""
    return sparse.csr_array(y).toarray() if sparse.issparse(y) else y


def read_groups(groups: ColumnLike | None, qid: Ints | None, n_rows: int) -> Ints | None:
    """Number the groups in the order of their first rows, so that their names do not matter."""
    if groups is None:
        return None
    codes, _ = pd.factorize(read_vector(groups, "groups", n_rows))
    if qid is not None and pd.Series(codes).groupby(qid).nunique().max() > 1:
        raise ValueError("a query must lie within one group, but groups cuts one apart")
    return codes


def read_offset(offset: ColumnLike | None, n_rows: int) -> Floats | None:
    """Return the offsets as [output, row]. A single number stands for every row's."""
    if offset is None:
        return None
    if np.isscalar(offset):
        offset = np.full(n_rows, offset)
    return read_columns(offset, "offset", n_rows)


def read_side(side: SideColumns | None, n_rows: int) -> dict[str, np.ndarray]:
    """Return a read-only copy of each side column, by name."""
    if side is None:
        return {}
    if not isinstance(side, Mapping) and not hasattr(side, "columns"):
        raise ValueError(
            f"side must be a dict of columns, or a DataFrame; got {type(side).__name__}"
        )
    names = side.keys() if isinstance(side, Mapping) else side.columns
    copies = {}
    for name in names:
        if not isinstance(name, str) or name in RESERVED_NAMES:
            raise ValueError(
                f"a side column needs a name other than {RESERVED_NAMES}; got {name!r}"
            )
        column = np.array(side[name])
        if column.ndim and len(column) > n_rows and isinstance(side, Mapping):
            raise ValueError(
                f"X has {n_rows} rows but the side column {name!r} has {len(column)}. "
                "scikit-learn's splitters cannot cut a dict, so with them give side as a DataFrame"
            )
        check_length(column, f"the side column {name!r}", n_rows)
        copies[name] = read_only(column)
    return copies


# Weights.


def _looks_like_eval_set(given: object) -> bool:
    """Whether this is a pair (X, y), or a list or dict of such pairs."""
    if isinstance(given, dict):
        given = list(given.values())
    if not isinstance(given, list | tuple) or not given:
        return False
    first = given[0]
    return isinstance(first, list | tuple) and len(first) > 1 or np.ndim(first) == 2


def read_weights(sample_weight: ColumnLike | None, n_rows: int) -> Floats:
    """Return each row's weight, or an empty array if none were given."""
    if sample_weight is None:
        return np.empty(0)
    if _looks_like_eval_set(sample_weight):
        raise ValueError(
            "sample_weight holds tables, and not a number for each row. The third argument of fit "
            "is sample_weight: for rows to evaluate on, write fit(X, y, eval_set=[(X_val, y_val)])"
        )
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = read_numbers(sample_weight, "sample_weight", n_rows, MAX_WEIGHT)
    is_negative = weights < 0
    if is_negative.any():
        raise ValueError(f"sample_weight is negative in row {is_negative.argmax()}")
    return weights


def check_weighted_size(y: Floats, weights: Floats) -> None:
    """Refuse data whose gains would not fit in a float. A gain is about total weight times y²."""
    if not len(weights) or not y.size:
        return
    if 0 < weights.max() < MIN_WEIGHT:
        raise ValueError(
            f"sample_weight is too small: the largest weight must be {MIN_WEIGHT:g} or more, so "
            "multiply them all by a constant"
        )
    largest = float(np.fmax.reduce(np.abs(y), axis=None))
    total_weight = float(weights.sum())
    if largest * largest * total_weight > MAX_GAIN:
        raise ValueError(
            f"y (up to {largest:.1g}) and sample_weight ({total_weight:.1g} in all) are too large "
            f"together: the total weight times y² must stay below {MAX_GAIN:g}, so divide one of "
            "them by a constant"
        )


def drop_light_rows(weights: Floats, lightest: float) -> Floats:
    """Set the weights below `lightest` to zero, with a warning."""
    is_light = (weights > 0) & (weights < lightest)
    if is_light.any():
        warn(
            f"{is_light.sum()} rows are too light to count: a sample_weight below about 1e-18 of "
            "the total is read as zero"
        )
    return np.where(is_light, 0.0, weights)


# Classes.


def classes_of(y: ColumnLike | None, n_rows: int) -> np.ndarray:
    """Return the classes of a column of labels, or of a table with a probability for each."""
    if not is_table(y):
        return _distinct_labels(read_vector(y, "y", n_rows))
    n_classes = _shape(y)[1]
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has probabilities of {n_classes:,} classes, and the limit is {MAX_CLASSES:,}"
        )
    if isinstance(y, pd.DataFrame):
        return np.asarray(y.columns)
    return np.arange(n_classes)


def _looks_measured(distinct: np.ndarray, n_rows: int) -> bool:
    """Whether whole numbers are many, and unlike the codes 0, 1, 2 and so on, as ages are."""
    if distinct.dtype.kind not in "iuf":
        return False
    are_many = len(distinct) > 20 or len(distinct) > max(7, n_rows / 2)
    return are_many and (distinct.min() > 5 or distinct.max() > 2 * len(distinct))


def _distinct_labels(labels: np.ndarray) -> np.ndarray:
    """Return the labels in ascending order, each once. A continuous target is refused."""
    # Given all the rows at once, pandas would make a hash table with room for each of them.
    block = 2**16
    by_block = [pd.unique(labels[start : start + block]) for start in range(0, len(labels), block)]
    distinct = np.asarray(pd.unique(np.concatenate(by_block)))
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
        example = distinct[distinct != np.floor(distinct)][0]
        raise ValueError(
            f"Unknown label type: y is continuous, with values such as {example}. A classifier "
            "needs classes: for a measurement use a regressor, such as gbt.BoostingRegressor"
        )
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
    if _looks_measured(distinct, len(labels)):
        warn(
            f"y has {len(distinct)} different numbers from {distinct.min():g} to "
            f"{distinct.max():g}, and each becomes a class of its own. For a measurement use a "
            "regressor, such as gbt.BoostingRegressor. If they are classes, give them as text"
        )
    return np.sort(distinct).astype(labels.dtype if labels.dtype.kind == "U" else distinct.dtype)


def encode_labels(labels: np.ndarray, classes: np.ndarray) -> Floats:
    """Return each label's position among the classes, as a float."""
    if labels.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        codes = labels == classes[1] if len(classes) == 2 else np.searchsorted(classes, labels)
        is_unseen = classes.take(codes, mode="clip") != labels
    else:
        codes = pd.Index(classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        is_unseen = codes < 0
    if is_unseen.any():
        examples = pd.unique(labels[is_unseen]).tolist()[:5]
        raise ValueError(f"y has classes that the training data does not: {examples}")
    return codes.astype(np.float64)


def in_order_of(y: ColumnLike | None, names: np.ndarray) -> ColumnLike | None:
    """Return a table of targets whose columns have these names, with the columns in this order."""
    is_named_alike = isinstance(y, pd.DataFrame) and set(y.columns) == set(names)
    return pd.DataFrame(y)[list(names)] if is_named_alike else y


def read_probabilities(y: ColumnLike | None, n_rows: int) -> Floats:
    """Return rows of class probabilities as [class, row], scaled so that each sums to 1."""
    probabilities = np.asarray(y, np.float64)
    check_length(probabilities, "y", n_rows)
    totals = probabilities.sum(axis=1)
    is_valid = (probabilities >= 0).all(axis=1) & (np.abs(totals - 1) < 1e-4)
    if not is_valid.all():
        raise ValueError(
            f"a 2D y holds class probabilities, but row {is_valid.argmin()} does not sum to 1. For "
            "several labels in a row, it must hold only 0 and 1"
        )
    return np.ascontiguousarray(probabilities.T / totals)


def has_several_labels(y: ColumnLike | None) -> bool:
    """Whether y is a table of 0 and 1 that cannot be class probabilities."""
    if not is_table(y):
        return False
    frame = pd.DataFrame(y if isinstance(y, pd.DataFrame) else np.asarray(y))
    return bool(frame.isin([0, 1]).all(axis=None) and (frame.sum(axis=1) != 1).any())


def read_indicators(y: ColumnLike | None, n_labels: int, n_rows: int) -> Floats:
    """Return whether each row has each label, as [label, row]."""
    indicators = read_columns(y, "y", n_rows)
    if len(indicators) != n_labels or not np.isin(indicators, (0, 1)).all():
        raise ValueError(f"y must have a column of 0 and 1 for each of the {n_labels} labels")
    return indicators
