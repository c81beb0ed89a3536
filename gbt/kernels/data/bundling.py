"""Greedy bundling of features that are rarely stored together (LightGBM paper, Algorithm 3).

The paper colours a graph whose edges count the *conflicts* of two features: the rows in which both
are stored. That graph would grow with the features squared, so it is never built here. In its
place, each row has one bit for each bundle, which is set if a member is stored in that row:

              bundle 0  1  2
    row 0            1  0  0        A feature that is stored in rows 1 and 3 conflicts with
    row 1            0  1  0        bundles 1 and 2. One OR of those two rows tells that for 64
    row 2            1  1  0        bundles at once, so the cost follows the number of entries.
    row 3            0  0  1

Only so many bundles are *open* at a time. Each has a *slot*, which is its column of bits. When a
new bundle finds no slot free, the oldest is closed, and takes no more members.
"""

from typing import NamedTuple

from gbt.kernels.runtime.arrays import u
from gbt.kernels.runtime.jit import inline, kernel
from gbt.kernels.types import Int32s, Ints


class OpenBundles(NamedTuple):
    """Scratch space. Slot s is bit `s & 63` of word `s >> 6`."""

    row_bits: Ints  # [row, word] the slots whose bundles use the row, all 0 at first
    in_conflict: Ints  # [word] the slots that use any row of the present feature
    bundle: Ints  # [slot] the number of its bundle
    n_conflicts: Ints  # [slot] how many conflicts its bundle has so far
    last_member: Ints  # [slot] the feature that joined it last
    previous_member: Ints  # [feature] the one that joined the same bundle before it, or -1


@inline
def _count_conflicts(rows: Int32s, row_bits: Ints, slot: int, limit: int) -> int:
    """Count the rows that the slot's bundle uses already, but stop once they exceed `limit`."""
    count = 0
    for k in range(len(rows)):
        count += (row_bits[rows[k], slot >> 6] >> (slot & 63)) & 1
        if count > limit:
            break
    return count


@inline
def _join_first_fit(rows: Int32s, max_conflicts: int, n_bundles: int, space: OpenBundles) -> int:
    """Return the slot of the oldest open bundle that can take these rows, or -1 if none can."""
    in_conflict = space.in_conflict
    for word in range(len(in_conflict)):
        used = 0
        for k in range(len(rows)):
            used |= space.row_bits[u(rows[k]), word]
        in_conflict[word] = used
    n_slots = len(space.bundle)
    for bundle in range(max(0, n_bundles - n_slots), n_bundles):
        slot = bundle % n_slots
        allowed = max_conflicts - space.n_conflicts[slot]
        added = 0
        if (in_conflict[slot >> 6] >> (slot & 63)) & 1:
            added = _count_conflicts(rows, space.row_bits, slot, allowed) if allowed else 1
        if added <= allowed:
            space.n_conflicts[slot] += added
            return slot
    return -1


@inline
def _close(slot: int, starts: Ints, rows: Int32s, space: OpenBundles) -> None:
    """Clear a slot's bits. Going through its members' entries is quicker than through all rows."""
    member = space.last_member[slot]
    while member >= 0:
        for entry in range(starts[member], starts[member + 1]):
            space.row_bits[rows[entry], slot >> 6] &= ~(1 << (slot & 63))
        member = space.previous_member[member]


@kernel
def colour(
    starts: Ints, rows: Int32s, order: Ints, max_conflicts: int, space: OpenBundles, bundles: Ints
) -> None:
    """Put each feature in the first bundle that then has at most `max_conflicts`, or in a new one.

    Feature f is stored in `rows[starts[f] : starts[f + 1]]`. The features are taken in `order`, and
    `bundles[j]` gets the number of the bundle of `order[j]`.
    """
    n_slots = len(space.bundle)
    n_bundles = 0
    for j in range(len(order)):
        f = order[j]
        feature_rows = rows[starts[f] : starts[f + 1]]
        slot = _join_first_fit(feature_rows, max_conflicts, n_bundles, space)
        if slot < 0:
            slot = n_bundles % n_slots
            if n_bundles >= n_slots:
                _close(slot, starts, rows, space)
            space.bundle[slot] = n_bundles
            space.n_conflicts[slot] = 0
            space.last_member[slot] = -1
            n_bundles += 1
        for k in range(len(feature_rows)):
            space.row_bits[u(feature_rows[k]), slot >> 6] |= 1 << (slot & 63)
        space.previous_member[f] = space.last_member[slot]
        space.last_member[slot] = f
        bundles[j] = space.bundle[slot]
