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
def one_hot_loses(stored: Ints, total: Ints, weight: float, merit: float, rules: Rules) -> bool:
    """Whether the split cannot reach `merit`, given the sums of the bin that is stored.

    The children's score is the same whichever side that bin is on.
    """
    if not (rules.ceiling and rules.shortcuts & ONE_HOT_BOUND):
        return False
    g = stored[G]
    h = stored[H]
    if h == 0:
        return True
    to_beat = score_to_beat(merit, total, weight, rules)
    return not may_reach(to_beat, g, h, h, total[G], total[H], rules)
