"""Find the value of a given rank in each group of rows, by quickselect (Hoare, 1961).

It is a shortcut for one machine. `gbt.core.ranks` has the way that serves any number of them.
The values become integer keys, and are first copied so that each group's lie together:

    keys      5  1  3 | 8  2 | ...
    starts    0         3      5

A row's weight moves with its key. `weights` is empty if every row weighs 1.
"""

from gbt.kernels.data.sorting import LARGEST_KEY, sort_key
from gbt.kernels.random import mix
from gbt.kernels.runtime.arrays import prange, signed, u
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.types import Floats, Indices, Ints

LOWER, UPPER = range(2)


@kernel
def gather_groups(
    values: Floats, groups: Indices, given_weights: Ints, starts: Ints, keys: Ints, weights: Ints
) -> None:
    """A counting sort, which fills the last three. `starts` is all 0, and has one end more."""
    for row in range(len(values)):
        starts[u(groups[row])] += 1
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    # Each group is filled from its end, which thereby moves down to its start.
    for row in range(len(values)):
        group = u(groups[row])
        place = starts[group] - 1
        starts[group] = place
        keys[u(place)] = sort_key(values[row])
        if len(weights):
            weights[u(place)] = given_weights[row]


@loop
def _move_forward(keys: Ints, weights: Ints, start: int, stop: int, limit: int) -> tuple[int, int]:
    """Move a range's keys that are at most `limit` to its front. Return their end and weight.

    Every key is swapped, wanted or not, since the processor could never guess which are.
    """
    end = start
    weight_moved = 0
    for place in range(start, stop):
        key = keys[u(place)]
        is_wanted = signed(key <= limit)
        keys[u(place)] = keys[u(end)]
        keys[u(end)] = key
        if len(weights):
            weight = weights[u(place)]
            weights[u(place)] = weights[u(end)]
            weights[u(end)] = weight
            weight_moved += weight * is_wanted
        end += is_wanted
    return end, weight_moved if len(weights) else end - start


@loop
def _select(
    keys: Ints, weights: Ints, start: int, group_end: int, ranks: Ints, found: Ints
) -> None:
    """The wanted key is always in [start, stop), and the keys before `start` weigh `passed`."""
    stop = group_end
    passed = 0
    while start < stop:
        pivot = keys[start + (mix(start, stop) & LARGEST_KEY) % (stop - start)]
        middle, weight = _move_forward(keys, weights, start, stop, pivot - 1)
        is_least = middle == start
        if is_least:  # Only the keys that equal the pivot can be split off.
            middle, weight = _move_forward(keys, weights, start, stop, pivot)
        if passed + weight < ranks[LOWER]:
            start = middle
            passed += weight
        elif not is_least:
            stop = middle
        else:
            found[LOWER] = found[UPPER] = pivot
            if passed + weight < ranks[UPPER]:
                next_key = LARGEST_KEY
                for place in range(middle, group_end):
                    next_key = min(next_key, keys[u(place)])
                found[UPPER] = next_key
            return


@kernel
def select_in_groups(keys: Ints, weights: Ints, starts: Ints, ranks: Ints, found: Ints) -> None:
    """Set `found[group, LOWER or UPPER]` to the key at which the group's weight reaches `ranks`.

    The upper rank is the lower one, or 1 more.
    """
    for group in prange(len(ranks)):
        _select(keys, weights, starts[group], starts[signed(group) + 1], ranks[group], found[group])
