"""A shortcut for a sparse column of two bins: rule it out before its search is set up.

A table may have thousands of one-hot columns, and setting up a search costs far more than testing
the only candidate by `bounds`.
"""

from gbt.kernels.records import G, H, Rules
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.shortcuts.bounds import may_reach, score_to_beat
from gbt.kernels.search.shortcuts.switches import ONE_HOT_BOUND
from gbt.kernels.types import Ints


@inline
def one_hot_bar(merit: float, total: Ints, weight: float, rules: Rules) -> float:
    """The children's score that a column must reach to beat `merit`, or 0 if none is known."""
    return score_to_beat(merit, total, weight, rules) if rules.shortcuts & ONE_HOT_BOUND else 0.0


@inline
def one_hot_loses(stored: Ints, total: Ints, bar: float, rules: Rules) -> bool:
    """Whether the split cannot reach the `bar`, given the sums of the bin that is stored.

    The children's score is the same whichever side that bin is on.
    """
    g = stored[G]
    h = stored[H]
    return bar > 0 and (h == 0 or not may_reach(bar, g, h, h, total[G], total[H], rules))
