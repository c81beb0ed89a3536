"""The split methods that a user can choose. They differ only in which thresholds are candidates.

    method                  columns      made
    `Exact`                 Presorted    once
    `Approx`, local         Presorted    once; each node then proposes from its own entries
    `Approx`, global        Binned       for each tree, at quantiles of its h
    `Hist`                  Binned       once, at quantiles of the sample weights
    `Random`                ForDrawing   once; each node then draws within its own range
    a `Proposer`            Binned       once, or for each tree

A new built-in method is a subclass of `SplitMethod` in a file of its own. Name it in `NAMES` below,
and export it in `gbt.public`.
"""

from collections.abc import Callable
from functools import partial

from gbt.core.part import check_choice
from gbt.growth.methods.approx import Approx
from gbt.growth.methods.base import SplitMethod
from gbt.growth.methods.exact import Exact
from gbt.growth.methods.hist import Hist
from gbt.growth.methods.proposer import Proposer
from gbt.growth.methods.random import Random

__all__ = [
    "BUILT_IN",
    "Approx",
    "Exact",
    "Hist",
    "Proposer",
    "Random",
    "SplitMethod",
    "read_method",
]

NAMES: dict[str, Callable[[], SplitMethod]] = {
    "hist": Hist,
    "exact": Exact,
    "approx": Approx,
    "local": partial(Approx, proposal="local"),
    "random": Random,
}
BUILT_IN = list(dict.fromkeys(type(make()) for make in NAMES.values()))


def read_method(method: object) -> SplitMethod:
    """The checked method that the `split_method` parameter stands for."""
    if isinstance(method, SplitMethod):
        method.check()
        return method
    check_choice("split_method", method, NAMES)
    return NAMES[str(method)]()
