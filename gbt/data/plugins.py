"""Call a user's function with the values that its arguments name.

A plug-in, such as `gradients(self, y, score, event, round)`, begins with the arguments that all
its kind have. Each further argument is looked up by name, in one of two places:

    the user's side columns    any name that `side=` gave, here `event`
    gbt's own values           `y`, `sample_weight`, and what the caller offers, here `round`

The two places are kept apart. A side column cannot have one of `targets.RESERVED_NAMES`. It can
have another name of gbt's, such as `sample_weight`, but a user's function that asks for that name
is then refused, because it could mean either.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar, cast

import numpy as np

from gbt.core import keys
from gbt.data.checked import Data
from gbt.data.targets import by_row
from gbt.kernels.types import Indices

OF_A_ROUND = ("round", "random", "g", "h", "score")  # what every round of training offers

# An argument that has a default may well be a setting of the user's. So of gbt's own values, only
# these replace a default.
REPLACE_DEFAULTS = ("round", "random", "g", "h", "g_by_value", "h_by_value")

Result = TypeVar("Result")


class PlugIn(Generic[Result]):
    """A user's function, with each of its named arguments traced to where its value comes from.

    Its first `n_positional` arguments are passed by the caller. `offers` names the values that the
    caller will put in `offers` at each call.
    """

    def __init__(
        self,
        function: Callable[..., Result],
        n_positional: int,
        data: Data,
        offers: Collection[str],
    ) -> None:
        self.function = function
        self.data = data
        self.title: str = getattr(function, "__qualname__", type(function).__name__)
        self.side_arguments: list[str] = []  # those that get a side column
        self.gbt_arguments: list[str] = []  # those that get one of gbt's own values

        gbt_names = [*offers, "y"] if data.has_targets else list(offers)
        gbt_names.append("sample_weight")
        for argument in list(inspect.signature(function).parameters.values())[n_positional:]:
            if argument.kind not in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL):
                self._trace(argument.name, argument.default is argument.empty, gbt_names)

    def _trace(self, name: str, is_required: bool, gbt_names: list[str]) -> None:
        is_side_column = name in self.data.side
        if name in gbt_names and is_side_column:
            is_built_in = getattr(self.function, "__module__", "").startswith("gbt.")
            if not is_built_in:
                raise ValueError(
                    f"{self.title} asks for {name!r}, which is both a side column and a value "
                    "that gbt offers: give the side column another name"
                )
            self.gbt_arguments.append(name)  # A part of gbt's can only mean gbt's value.
        elif name in gbt_names:
            if is_required or name in REPLACE_DEFAULTS:
                self.gbt_arguments.append(name)
        elif is_side_column:
            self.side_arguments.append(name)
        elif is_required and name == "y":
            raise ValueError(f"{self.title} asks for 'y', but the Dataset has none")
        elif is_required:
            raise ValueError(
                f"{self.title} asks for {name!r}, but there is no such side column: pass "
                f"side={{{name!r}: ...}}, for an eval_set in a gbt.Dataset. It can have "
                f"{', '.join([*self.data.side, *gbt_names])}"
            )

    @property
    def names(self) -> list[str]:
        """All the arguments that are filled by name."""
        return self.side_arguments + self.gbt_arguments

    def __call__(
        self, *positional: object, offers: Mapping[str, object], rows: slice | Indices = slice(None)
    ) -> Result:
        """Call the function. Each named array is cut to `rows`, and laid out as users expect.

        `offers` holds the values that it may name. Its arrays are [output, row], and under "random"
        it has the parts of a key.
        """
        from_side = {name: self.data.side[name][rows] for name in self.side_arguments}
        from_gbt = {name: self._gbt_value(name, offers, rows) for name in self.gbt_arguments}
        return self.function(*positional, **from_side, **from_gbt)

    def _gbt_value(self, name: str, offers: Mapping[str, object], rows: slice | Indices) -> object:
        if name == "random":
            method_name = self.title.split(".")[-1]
            return keys.generator(cast(keys.KeyParts, offers["random"]), method_name)
        if name == "y":
            value = offers.get(name, self.data.y)
        elif name == "sample_weight":
            value = offers.get(name, self.data.weights)
            if isinstance(value, np.ndarray) and not len(value):
                value = np.ones(self.data.n_rows)
        else:
            value = offers[name]
        return by_row(np.atleast_2d(value)[:, rows]) if isinstance(value, np.ndarray) else value
