"""Count a column's candidates, for `rounds_["candidates"]`.

`cells` and `column` count here, whatever a shortcut rules out, so no shortcut needs to know of it.
"""

from gbt.kernels.records import Feature, H
from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.jit import inline
from gbt.kernels.types import Ints


@inline
def _candidates_of(n_values: int, has_missing: bool) -> int:
    """Missing values try each side of each boundary, and one more candidate sets them apart."""
    return max(0, 2 * n_values - 1 if has_missing else n_values - 1)


@inline
def count_in_buckets(buckets: Ints, missing: Ints) -> int:
    """The candidates between the buckets that have rows."""
    n_filled = 0
    if buckets.shape[1] == 2:  # With a constant, the compiler counts several at once.
        for b in range(len(buckets)):
            n_filled += buckets.flat[u(2 * b + H)] != 0
    else:
        for b in range(len(buckets)):
            n_filled += buckets[u(b), H] != 0
    return _candidates_of(n_filled, len(missing) > 0 and missing[0, H] != 0)


@inline
def count_in_one_hot(stored: Ints, total: Ints) -> int:
    """The candidates of a sparse column of two bins, given the sums of the one that is stored."""
    return signed(0 < stored[H] < total[H])


@inline
def count_in_entries(entries: Ints) -> int:
    """The candidates of a sorted column in which each of the node's rows has a value."""
    n_changes = 0
    for k in range(len(entries) - 1):
        n_changes += (entries[u(k)] ^ entries[u(k + 1)]) >> 32 != 0
    return n_changes


@inline
def count_at_most(feature: Feature, n_rows: int) -> int:
    """The most candidates that a column can have in a node which never sorts it."""
    return _candidates_of(min(feature.size, n_rows), feature.missing >= 0)
