"""The values of one round that a plug-in can ask for, by naming them as arguments."""

from collections.abc import Callable
from typing import TypedDict

from gbt.kernels.types import Bools, Floats, Ints


class RoundValues(TypedDict, total=False):
    """`gbt.data.plugins.PlugIn` hands these over. Arrays of scores are [output, row] here."""

    round: int
    random: tuple[int, int, str]  # the parts of the key that a plug-in's generator is made from
    g: Floats
    h: Floats
    score: Floats
    # The rest are for leaf rules: see `LeafRule`.
    sample_weight: Floats
    held: Bools
    refit: Callable[[Floats], Floats]
    columns: Callable[[Ints], Floats]
