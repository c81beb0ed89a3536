"""Choose a screen for one sorted column.

The plain way makes a bucket for each distinct value. A screen makes far fewer buckets, among which
the scan finds the same split.
"""

from gbt.kernels.records import Feature, Growth, Rules, Search, SearchedNode
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.entries import Workspace
from gbt.kernels.search.feature import scan_context
from gbt.kernels.search.shortcuts.gini_screen import GiniScratch, screen_gini
from gbt.kernels.search.shortcuts.stride_screen import FEWEST_ROWS, screen_strides
from gbt.kernels.search.shortcuts.switches import GINI_SCREEN, STRIDE_SCREEN
from gbt.kernels.types import Ints


@inline
def suits_sorted_screens(
    rules: Rules, gini: GiniScratch | None, feature: Feature, entries: Ints, n_rows: int
) -> bool:
    """Whether the gain has a screen, and the column has a number in each of the node's rows."""
    if gini is None:
        is_large = n_rows >= FEWEST_ROWS
        has_screen = is_large and rules.ceiling > 0 and rules.shortcuts & STRIDE_SCREEN != 0
    else:
        has_screen = rules.is_gini != 0 and rules.shortcuts & GINI_SCREEN != 0
    # Missing values sort last, so the last entry tells whether there are any.
    last_bin = (entries[len(entries) - 1] >> 32) - feature.first
    has_every_value = len(entries) == n_rows and last_bin != feature.missing
    return has_screen and has_every_value and not (feature.categorical or rules.local_bins)


@inline
def screen_sorted(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    gini: GiniScratch | None,
    current: SearchedNode,
    f: int,
    entries: Ints,
) -> int:
    """Fill the task's buckets with the candidates that may win. Returns how many, or 0."""
    task = current.task
    context = scan_context(growth, search, current, f, 0.0)
    merit = search.best.splits[task, current.batch_index].merit
    buckets = workspace.buckets[task]
    bins = workspace.bins[task]
    if gini is not None:
        return screen_gini(context, entries, stats, merit, gini, task, buckets, bins)
    return screen_strides(context, entries, stats, merit, workspace.strides[task], buckets, bins)
