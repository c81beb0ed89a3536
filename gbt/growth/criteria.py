"""Split criteria, compiled to C functions that the scan calls by address."""

import math
import pickle
import types
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from gbt.core.part import Part, check_choice
from gbt.growth.settings import Scoring
from gbt.kernels.records import STATISTICS
from gbt.kernels.runtime.callbacks import BuiltInCallback, Callback, c_function
from gbt.kernels.search import impurity, vector

FOR_CLASSES = {
    "gini": impurity.gini,
    "entropy": impurity.information_gain,
    "gain_ratio": impurity.gain_ratio,
    "error": impurity.error,
}
# With two classes Gini's gain is 4 times the Newton gain of g = -y; and its slope is at most 2.
BOUNDS = {"gini": (4.0, 2.0)}
FOR_GRADIENTS = ("newton", "variance", "squared_error")  # one formula, when h = 1 and λ = 0
LIBRARIES = ("numpy", "math", "cmath", "numba", "operator", "scipy")  # which nobody edits
_compiled: dict[Any, Any] = {}  # an address is valid only while its function lives


class Criterion(Part):
    """A split criterion over statistics of your own, compiled into the scan.

    Parameters
    ----------
    gain : function of (left, right)
        Returns a candidate's gain from two arrays: each side's summed statistics. Numba must be
        able to compile it. Return `-np.inf` to rule a candidate out.
    statistics : function, optional
        Returns an array of shape (rows, k), once for each tree. It may name `g`, `h`, `y`,
        `score`, `round`, `random` and side columns. gbt multiplies each row by its weight.
        By default the statistics are g and h.
    """

    def __init__(self, gain: Callable[..., float], statistics: Any = None) -> None:
        self.gain = gain
        self.statistics = statistics

    def check(self) -> None:
        if not callable(self.gain) or not (self.statistics is None or callable(self.statistics)):
            raise ValueError("a Criterion's gain and statistics must be functions")


def over_statistics(custom: Criterion | None, first: int, count: int) -> Scoring:
    """A `Criterion`, or else the gain of vector leaves, on `count` lanes from `first`."""
    callback = _users(custom.gain, count, False) if custom else _built_in("vector")
    return Scoring(callback, first, count, False, 0.0)


@cache
def _built_in(name: str) -> Callback:
    if name == "vector":
        return BuiltInCallback(vector.vector_gain, vector.SETTINGS)
    return BuiltInCallback(FOR_CLASSES[name])


def _try_in_python(function: Callable[..., float], name: str, n_classes: int) -> None:
    """An exception in compiled code is lost, so give it the chance to happen here."""
    random = np.random.default_rng(0)
    for size in 0.01, 1.0, 1e3, 1e6:
        for _ in range(4):
            sums = size * random.uniform(0.1, 1, (2, n_classes or 2))
            if not n_classes:
                sums[:, 0] *= random.choice([-1, 1], 2)
            arguments = sums if n_classes else sums.ravel().tolist()
            try:
                gain = float(function(*arguments))
            except Exception as error:
                takes = "left, right" if n_classes else "g_left, h_left, g_right, h_right"
                raise ValueError(
                    f"criterion {name}({takes}) must return a number, but for {sums.tolist()} "
                    f"it raised {type(error).__name__}: {error}"
                ) from error
            if math.isnan(gain):
                raise ValueError(f"criterion {name} returned NaN for {sums.tolist()}")


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(own) for own in code.co_consts if isinstance(own, types.CodeType))
    return set(code.co_names).union(*inner)


def _is_users(value: Any) -> bool:
    """A function that the user wrote, and not one of NumPy's that Numba knows."""
    function = getattr(value, "py_func", value)
    return isinstance(function, types.FunctionType) and not str(function.__module__).startswith(
        "numpy"
    )


def _as_it_is_now(value: Any, names: set[str], seen: tuple[Any, ...] = ()) -> tuple[Any, Any]:
    """A copy of a value for Numba to freeze, and what tells it from any edited version.

    Numba freezes all that a function reads: globals, modules' attributes, and helpers' too.
    """
    if any(value is own for own in seen):
        return value, None
    seen = (*seen, value)
    if isinstance(value, types.ModuleType) and value.__name__.split(".")[0] not in LIBRARIES:
        found = {n: _as_it_is_now(vars(value)[n], names, seen) for n in names & vars(value).keys()}
        module = types.ModuleType(value.__name__)
        vars(module).update({name: own for name, (own, _) in found.items()})
        return module, tuple((name, found[name][1]) for name in sorted(found))
    if isinstance(value, np.ndarray | tuple):
        return value, pickle.dumps(value) if isinstance(value, np.ndarray) else tuple(
            _as_it_is_now(own, names, seen)[1] for own in value
        )
    if not _is_users(value):
        return value, repr(value)
    function = getattr(value, "py_func", value)
    code, names = function.__code__, _names(function.__code__)
    read = sorted(names & function.__globals__.keys())
    outside = [function.__globals__[name] for name in read]
    outside += [cell.cell_contents for cell in function.__closure__ or ()]
    copies, marks = zip(
        *(_as_it_is_now(own, names, seen) for own in [function.__defaults__, *outside])
    )
    cells = tuple(map(types.CellType, copies[1 + len(read) :]))
    scope = {"__name__": function.__module__, **dict(zip(read, copies[1:]))}
    fresh = types.FunctionType(code, scope, None, copies[0], cells)
    return numba.njit(error_model="numpy", forceinline=True, boundscheck=True)(fresh), (code, marks)


def _wrap(gain: Any, for_classes: bool) -> Any:

    def of_classes(sums: Any, size: int) -> float:
        both = numba.carray(sums, (2, size))
        try:
            return gain(both[0], both[1])
        except Exception:
            return np.nan  # the scan counts these, and training stops with an error

    def of_gradients(sums: Any, size: int) -> float:
        try:
            return gain(sums[0], sums[1], sums[2], sums[3])
        except Exception:
            return np.nan

    return c_function(of_classes if for_classes else of_gradients)


def read_criterion(criterion: Any, n_classes: int) -> Scoring:
    """`n_classes` is 0 unless a tree predicts all the classes at once."""
    plain = Scoring(None, STATISTICS, n_classes, True, 0.0) if n_classes else Scoring(ceiling=0.0)
    if isinstance(criterion, Criterion):
        criterion.check()
        return plain  # until its statistics are counted
    if callable(criterion):
        return plain._replace(criterion=_users(criterion, n_classes))
    check_choice("criterion", criterion, FOR_CLASSES if n_classes else FOR_GRADIENTS)
    if not n_classes:
        return Scoring()
    ceiling, slope = BOUNDS.get(criterion, (0.0, 0.0))
    callback = _built_in(criterion)
    return plain._replace(criterion=callback, ceiling=ceiling * (n_classes == 2), slope=slope)


def _users(criterion: Any, n_classes: int, probed: bool = True) -> Callback:
    """It is compiled even for a tiny job, so that what Numba refuses is refused on any data."""
    function = getattr(criterion, "py_func", criterion)

    def plain(sums: np.ndarray, size: int) -> float:
        both = sums[: 2 * size].copy()
        return function(*(both.reshape(2, size) if n_classes else both))

    callback = Callback(plain, lambda: _compile(criterion, n_classes, probed))
    callback.address()
    return callback


def _compile(criterion: Any, n_classes: int, probed: bool) -> Any:
    """Made-up sums could break the rules that a user's statistics keep, so they are not probed."""
    function = getattr(criterion, "py_func", criterion)
    name = getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, types.FunctionType):
        raise ValueError(f"criterion must be a plain function that Numba can compile; got {name}")
    gain, mark = _as_it_is_now(function, set())
    identity = mark, n_classes
    if identity not in _compiled:
        if probed:
            _try_in_python(function, name, n_classes)
        try:
            _compiled[identity] = _wrap(gain, n_classes > 0)
        except NumbaError as error:
            raise ValueError(f"Numba cannot compile criterion {name}: {error}") from None
    return _compiled[identity]
