"""Write parameters, column names and labels as strict JSON, and read them back.

JSON has no tuples, no NaN, and no keys but text. Such a value becomes an object with a single key,
whose name is a *tag* that says how to read it:

    (1, 2)          {"tuple": [1, 2]}
    float("nan")    {"float": "nan"}
    {0: 1}          {"dict": [[0, 1]]}
    gbt.Hist(63)    {"part": ["Hist", {"dict": [["max_bins", 63]]}]}
    KFold(3)        {"splitter": ["KFold", {"dict": [["n_splits", 3], ...]}]}
    a user's code   {"code": "its name"}

Only the classes in `PARTS` and `SPLITTERS` are ever built from a file, so reading one runs no code
of its choice.
"""

import inspect
import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
import pybase64
from sklearn import model_selection

from gbt.boosters import sampling
from gbt.boosters.dropout import DART
from gbt.boosters.honest_leaves import HonestLeaves
from gbt.boosters.linear_leaves import LinearLeaves
from gbt.core.part import Part, Unsaved
from gbt.growth import methods
from gbt.growth.choosing.overruled import Overruled
from gbt.kernels.types import Floats, Ints
from gbt.objectives import losses

Json: TypeAlias = "None | bool | int | float | str | list[Json] | dict[str, Json]"
# A pickle has the form of a file, except that it can hold any object under the tag "object".
Encoded: TypeAlias = "Json | dict[str, object]"

_BUILT_IN_PARTS: list[type[Part]] = [
    *methods.BUILT_IN,
    sampling.GOSS,
    sampling.MVS,
    DART,
    Overruled,
    HonestLeaves,
    LinearLeaves,
    losses.LambdaMART,
    *losses.FOR_NUMBERS.values(),
    *losses.FOR_CLASSES.values(),
]
PARTS = {part.__name__: part for part in _BUILT_IN_PARTS}
SPLITTERS: dict[str, type] = {
    name: getattr(model_selection, name)
    for name in """KFold StratifiedKFold GroupKFold StratifiedGroupKFold RepeatedKFold
        RepeatedStratifiedKFold ShuffleSplit StratifiedShuffleSplit GroupShuffleSplit LeaveOneOut
        LeavePOut LeaveOneGroupOut LeavePGroupsOut PredefinedSplit TimeSeriesSplit""".split()
}


def _is_built_in(part: Part) -> bool:
    """A subclass of a built-in part is the user's code, so `isinstance` would not do."""
    return type(part) in _BUILT_IN_PARTS


def encode(value: object) -> Json:
    """A value for a file. Of a user's function or plug-in, only the name is kept."""
    if value is None or type(value) is int or (type(value) is float and math.isfinite(value)):
        return value  # Each round has a dozen of these.
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | set | range):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [encode(item) for item in value]}
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, pd.Timestamp):
        return {"timestamp": value.isoformat()}
    if isinstance(value, Part) and _is_built_in(value):
        return {"part": [type(value).__name__, encode(value.get_params())]}
    if type(value) in SPLITTERS.values():
        return _encode_splitter(value)
    name = getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)
    return {"code": name}


def _encode_splitter(splitter: object) -> Json:
    """scikit-learn's splitters keep their parameters as attributes, or else in `cvargs`."""
    held = {**getattr(splitter, "cvargs", {}), **vars(splitter)}
    params = {name: held[name] for name in inspect.signature(type(splitter)).parameters}
    if isinstance(params.get("random_state"), np.random.RandomState):
        return {"code": type(splitter).__name__}
    return {"splitter": [type(splitter).__name__, encode(params)]}


def encode_for_pickle(value: object) -> Encoded:
    """A value for a pickle. gbt's own classes go by their bare names, so they are free to move."""
    if isinstance(value, Unsaved):
        return encode(value)
    if isinstance(value, Part) and _is_built_in(value):
        part: object = [type(value).__name__, {"object": value.get_params()}]
        return {"part": part}
    return {"object": value}


def decode(encoded: object) -> object:
    """The way back from `encode` and from `encode_for_pickle`."""
    if isinstance(encoded, list):
        return [decode(item) for item in encoded]
    if not isinstance(encoded, dict):
        return encoded
    ((tag, content),) = encoded.items()
    match tag:
        case "object":
            return content
        case "float":
            return float(content)
        case "tuple":
            return tuple(decode(item) for item in content)
        case "dict":
            return {decode(key): decode(item) for key, item in content}
        case "timestamp":
            return pd.Timestamp(content)
        case "part" | "splitter":
            name, encoded_params = content
            params = decode(encoded_params)
            if not isinstance(params, dict):
                raise ValueError(f"the parameters of {name!r} are not a dict")
            return (PARTS if tag == "part" else SPLITTERS)[name](**params)
        case "code":
            return Unsaved(str(content))
    raise ValueError(f"the tag {tag!r} is unknown")


def decode_float(encoded: object) -> float:
    if type(encoded) is float:
        return encoded
    number = decode(encoded)
    if not isinstance(number, int | float | np.number):
        raise ValueError(f"{number!r} is not a number")
    return float(number)


def decode_list(encoded: object) -> list[object]:
    items = decode(encoded)
    if not isinstance(items, (list, pd.Index)):  # A pickle holds categories as they were.
        raise ValueError(f"{items!r} is not a list")
    return list(items)


def encode_array(array: np.ndarray | bytes) -> Json:
    """An array as nested lists. NaN and the infinities become text, which `floats` reads back."""
    if isinstance(array, bytes):
        return pybase64.b64encode_as_string(array)
    is_finite = np.isfinite(array)
    if is_finite.all():
        return array.tolist()
    cells = array.astype(object)
    cells[~is_finite] = array[~is_finite].astype(str)
    return cells.tolist()


def integers(values: object) -> Ints:
    """A flat list of integers. `np.array(values, int)` would also accept 1.5 and "1"."""
    array = np.array(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "ib"):
        raise ValueError("a list of integers holds something else")
    return array.astype(np.int64)


def floats(values: object) -> Floats:
    """Nested lists of numbers. `np.array(values, float)` would also accept null, as NaN."""
    if isinstance(values, np.ndarray):  # A pickle holds its arrays as they were.
        return values
    cells = np.array(values, object)
    if np.equal(cells, np.array(None)).any():
        raise ValueError("a list of numbers holds null")
    return cells.astype(float)


def index_or_count(value: object) -> int:
    if not isinstance(value, int) or value < 0:
        raise ValueError(f"it has {value!r} for an index or a count, which must be an integer >= 0")
    return int(value)
