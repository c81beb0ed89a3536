"""Parameters, names and labels as strict JSON. What JSON lacks is tagged, and code is left out."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gbt.boosters import sampling
from gbt.boosters.dropout import DART
from gbt.boosters.honest_leaves import HonestLeaves
from gbt.boosters.linear_leaves import LinearLeaves
from gbt.core.part import Unsaved
from gbt.growth import methods
from gbt.objectives import losses

PARTS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(methods.Hist, methods.Exact, methods.Approx, sampling.GOSS, sampling.MVS, DART),
        *(HonestLeaves, LinearLeaves, losses.LambdaMART),
        *losses.FOR_NUMBERS.values(),
        *losses.FOR_CLASSES.values(),
    )
}


def encode(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | set | range):
        return [encode(own) for own in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [encode(list(pair)) for pair in value.items()]}
    if isinstance(value, pd.Timestamp):
        return {"timestamp": value.isoformat()}
    if type(value) in PARTS.values():
        return {"part": [type(value).__name__, encode(value.get_params())]}
    return {
        "code": getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)
    }


def keep(value: Any) -> Any:
    """`encode` for a pickle, which can hold any object. Only gbt's own go by name."""
    if isinstance(value, Unsaved):
        return encode(value)
    if type(value) in PARTS.values():
        return {"part": [type(value).__name__, {"object": value.get_params()}]}
    return {"object": value}


_DECODERS = {
    "object": lambda value: value,
    "float": float,
    "tuple": lambda items: tuple(decode(items)),
    "dict": lambda pairs: dict(decode(pairs)),
    "timestamp": pd.Timestamp,
    "part": lambda pair: PARTS[pair[0]](**decode(pair[1])),
    "code": lambda name: Unsaved(str(name)),
}


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(own) for own in value]
    if isinstance(value, dict):
        ((tag, content),) = value.items()
        return _DECODERS[tag](content)  # type: ignore[operator]
    return value


def encode_array(array: np.ndarray) -> Any:
    """Nested lists, with "nan", "inf" and "-inf" as text, which NumPy reads back."""
    if np.isfinite(array).all():
        return array.tolist()
    cells, odd = array.astype(object), ~np.isfinite(array)
    cells[odd] = array[odd].astype(str)
    return cells.tolist()


def integers(values: Any) -> np.ndarray:
    """Refuses what `np.array(values, int)` would round or parse."""
    array = np.array(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "ib"):
        raise ValueError("a list of integers holds something else")
    return array.astype(np.int64)


def floats(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    array = np.array(values, object)
    if np.equal(array, None).any():  # type: ignore[call-overload]
        raise ValueError("a list of numbers holds null")
    return array.astype(float)
