"""A shortcut to `shell_sort`, for putting many categories in order."""

from gbt.kernels.data.sorting import DIGITS, shell_sort, sort_from_rough
from gbt.kernels.records import Rules
from gbt.kernels.runtime.arrays import signed
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.shortcuts.switches import ROUGH_SORT
from gbt.kernels.types import Floats, Ints

MANY_CATEGORIES = 128  # From here on, it pays to sort them roughly first.


@inline
def suits_rough_sort(n_categories: int, rules: Rules) -> bool:
    return n_categories >= MANY_CATEGORIES and rules.shortcuts & ROUGH_SORT != 0


@loop
def sort_roughly_first(keys: Floats, order: Ints, spare: Ints) -> None:
    """Sort as `shell_sort` does. A radix sort of the keys, cut to 22 bits, does most of it."""
    low = keys[0]
    high = keys[0]
    for k in range(len(keys)):
        low = min(low, keys[k])
        high = max(high, keys[k])
    if not 1e-290 < high - low < 1e290:  # The scale below would not be finite.
        shell_sort(keys, order)
        return
    scale = (DIGITS * DIGITS - 2) / (high - low)
    for k in range(len(keys)):
        spare[0, k] = int((keys[k] - low) * scale) << 32 | k
    sort_from_rough(keys, order, spare, signed(DIGITS * DIGITS - 1))
