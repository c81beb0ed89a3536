"""Greedy bundling of features that are rarely stored together (LightGBM paper, Algorithm 3)."""

from gbt.kernels.runtime.arrays import Array, fill
from gbt.kernels.runtime.jit import inline, kernel


@inline
def _conflicts(rows: Array, taken: Array, seat: int, limit: int) -> int:
    """How many of the rows the bundle in `seat` already uses, counted just past `limit`."""
    count = 0
    for k in range(len(rows)):
        count += (taken[rows[k], seat >> 6] >> (seat & 63)) & 1
        if count > limit:
            break
    return count


@kernel
def colour(
    starts: Array, rows: Array, order: Array, budget: int,
    taken: Array, clash: Array, seats: Array, previous: Array, bundle_of: Array,
) -> None:  # fmt: skip
    """Put each feature of `order` in the first bundle whose conflicts stay within `budget`.

    The conflict graph is never stored: its edges to a whole bundle are read from `taken`, where
    each row has a bit per open bundle. So the cost follows the entries, not features squared.
    When all the seats are in use, the oldest bundle is closed. `seats[s]` holds a bundle's
    number, its conflicts so far and its last member; `previous` links members together.
    """
    n_seats, opened = len(seats), 0
    for j in range(len(order)):
        f = order[j]
        own = rows[starts[f] : starts[f + 1]]
        fill(clash, 0)
        for k in range(len(own)):
            for word in range(len(clash)):
                clash[word] |= taken[own[k], word]
        chosen = -1
        for bundle in range(max(0, opened - n_seats), opened):
            seat, added = bundle % n_seats, 0
            room = budget - seats[seat, 1]
            if (clash[seat >> 6] >> (seat & 63)) & 1:
                added = _conflicts(own, taken, seat, room) if room else 1
            if added <= room:
                chosen = seat
                seats[seat, 1] += added
                break
        if chosen < 0:
            chosen = opened % n_seats
            member = seats[chosen, 2] if opened >= n_seats else -1
            while member >= 0:
                for at in range(starts[member], starts[member + 1]):
                    taken[rows[at], chosen >> 6] &= ~(1 << (chosen & 63))
                member = previous[member]
            seats[chosen, 0], seats[chosen, 1], seats[chosen, 2] = opened, 0, -1
            opened += 1
        for k in range(len(own)):
            taken[own[k], chosen >> 6] |= 1 << (chosen & 63)
        bundle_of[j], previous[f], seats[chosen, 2] = seats[chosen, 0], seats[chosen, 2], f
