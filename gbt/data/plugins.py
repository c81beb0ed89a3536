"""Call a user's function with the columns and values that its arguments name."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from gbt.core import keys
from gbt.data.checked import Data
from gbt.data.targets import by_row

# An argument that has a default is filled only if it is a side column or one of these. Under any
# other name it may well be a setting of the user's own.
ALWAYS = ("round", "random", "g", "h")
OF_A_ROUND = ("round", "random", "g", "h", "score")


class PlugIn:
    """`offers` names the values that each call will have, beside the data's own columns."""

    def __init__(
        self, function: Callable[..., Any], positional: int, data: Data, offers: Collection[str]
    ) -> None:
        self.function, self.data, self.names = function, data, []
        self.title = getattr(function, "__qualname__", type(function).__name__)
        offered = [*offers, *["y"] * data.has_targets, "sample_weight"]
        known = [*data.side, *offered]
        # Built-in parts mean gbt's values. A user's function may mean either, so it is refused.
        is_built_in = getattr(function, "__module__", "").startswith("gbt.")
        self.side = {name: data.side[name] for name in data.side if name not in offered}
        for argument in list(inspect.signature(function).parameters.values())[positional:]:
            name, needed = argument.name, argument.default is argument.empty
            if argument.kind in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL):
                continue
            if name in data.side and name in offered and not is_built_in:
                raise ValueError(
                    f"{self.title} asks for {name!r}, which is both a side column and a value "
                    "that gbt offers: give the side column another name"
                )
            if name == "y" and needed and not data.has_targets:
                raise ValueError(f"{self.title} asks for 'y', but the Dataset has none")
            if name in known and (needed or name in data.side or name in ALWAYS):
                self.names.append(name)
            elif needed:
                raise ValueError(
                    f"{self.title} asks for {name!r}, but there is no such side column: pass "
                    f"side={{{name!r}: ...}}, for an eval_set in a gbt.Dataset. It can have "
                    f"{', '.join(known)}"
                )

    def __call__(self, *args: Any, now: Mapping[str, Any], rows: Any = slice(None)) -> Any:
        """`now` holds arrays as [output, row], and under "random" the parts of a key."""
        return self.function(*args, **{name: self._value(name, now, rows) for name in self.names})

    def _value(self, name: str, now: Mapping[str, Any], rows: Any) -> Any:
        data = self.data
        if name in self.side:
            return self.side[name][rows]
        if name == "random":
            return keys.generator(now[name], self.title.split(".")[-1])
        value = now.get(name, data.y if name == "y" else data.weights)
        if name == "sample_weight" and not len(value):
            value = np.ones(data.n_rows)
        return by_row(np.atleast_2d(value)[:, rows]) if isinstance(value, np.ndarray) else value
