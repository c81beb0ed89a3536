"""Sorts that allocate nothing, a search in sorted floats, and an integer key for each float."""

from gbt.kernels.records import ROW
from gbt.kernels.runtime.arrays import copy, fill, signed, u
from gbt.kernels.runtime.intrinsics import bits_float, float_bits, look_up
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Ints

LARGEST_KEY = 2**63 - 1  # No float's `sort_key` reaches this.
DIGITS = 2**11  # the most values that a digit of the radix sort can have
FEW_ENTRIES = 40  # So many are sorted more quickly by insertion.


@inline
def sort_key(value: float) -> int:
    """Return an integer that orders as the float does.

    The bits of positive floats ascend with them already. Those of negative floats descend, so they
    are flipped, all but the sign. Adding 0 first turns -0 into 0.
    """
    bits = float_bits(value + 0.0)
    return bits ^ ((bits >> 63) & LARGEST_KEY)


@inline
def first_above(values: Floats, start: int, stop: int, edge: float) -> int:
    """Return the first place in a range of ascending values that is above `edge`, or `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] <= edge:
            start = middle + 1
        else:
            stop = middle
    return start


@loop
def sort_entries(entries: Ints, spare: Ints, counts: Ints, largest: int) -> None:
    """Sort entries by their upper 32 bits, which are at most `largest`. Ties keep their order.

    This is a radix sort. Each pass sorts by one digit, beginning with the lowest, and moves the
    entries between `entries` and `spare`. It compares nothing, so it has no branch for the
    processor to guess wrongly. `counts` needs room for `DIGITS` integers.
    """
    size = len(entries)
    if size <= FEW_ENTRIES:
        for i in range(1, size):
            entry = entries[i]
            j = i
            while j and entries[u(j - 1)] >> 32 > entry >> 32:
                entries[u(j)] = entries[u(j - 1)]
                j -= 1
            entries[u(j)] = entry
        return

    n_bits = 1
    while largest >> n_bits:
        n_bits += 1
    # Wide digits need fewer passes, but each pass must then clear and add up more counts.
    most_digit_bits = 11 if size > DIGITS else 8
    n_passes = (n_bits + most_digit_bits - 1) // most_digit_bits
    digit_bits = (n_bits + n_passes - 1) // n_passes
    mask = (1 << digit_bits) - 1

    source = entries
    target = spare[:size]
    is_in_spare = False
    for shift in range(32, 32 + n_bits, digit_bits):
        fill(counts[: mask + 1], 0)
        for k in range(size):
            counts[u((source[k] >> shift) & mask)] += 1
        start = 0
        for value in range(mask + 1):  # Each count becomes the place where its entries start.
            count = counts[value]
            counts[value] = start
            start += count
        for k in range(size):
            digit = u((source[k] >> shift) & mask)
            target[u(counts[digit])] = source[k]
            counts[digit] += 1
        source, target = target, source
        is_in_spare = not is_in_spare
    if is_in_spare:
        copy(source, entries)


@loop
def shell_sort(keys: Floats, items: Ints) -> None:
    """Sort the keys and their items together, by key, and equal keys by item.

    Shell's sort is an insertion sort on every `gap`-th element, with the gap shrinking to 1.
    """
    gap = len(keys)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, len(keys)):
            key = keys[i]
            item = items[i]
            j = i
            while j >= gap and (
                keys[j - gap] > key or (keys[j - gap] == key and items[j - gap] > item)
            ):
                keys[j] = keys[j - gap]
                items[j] = items[j - gap]
                j -= gap
            keys[j] = key
            items[j] = item


@loop
def sort_from_rough(keys: Floats, items: Ints, spare: Ints, largest_rank: int) -> None:
    """Sort the keys and their items together, given a rough rank for each key.

    A rough rank is an integer that never falls as the key rises. On entry, `spare[0, k]` holds
    `rough rank << 32 | k`, and the other two rows of `spare` are free. A radix sort by the ranks
    leaves only short runs of equal rank, and those that are out of order get a Shell sort.
    """
    size = len(keys)
    entries = spare[0, :size]
    sort_entries(entries, spare[1, :size], spare[2], largest_rank)

    # The scratch space holds integers, so the keys pass through it as their bits.
    moved_keys = spare[1, :size]
    moved_items = spare[2]
    for k in range(size):
        moved_keys[k] = float_bits(keys[u(entries[k] & ROW)])
        moved_items[k] = look_up(items, entries[k] & ROW)

    run_start = 0
    is_out_of_order = False
    for k in range(size):
        keys[k] = bits_float(moved_keys[k])
        items[k] = moved_items[k]
        is_out_of_order |= k > run_start and keys[k - 1] > keys[k]
        if k + 1 == size or entries[k + 1] >> 32 != entries[k] >> 32:  # The run ends here.
            if is_out_of_order:
                shell_sort(keys[run_start : k + 1], items[run_start:])
            run_start = k + 1
            is_out_of_order = False


@kernel
def sort_values(values: Floats, rows: Ints, spare: Ints) -> None:
    """Sort values and their rows in place, with NaN last. This is a shortcut to `np.argsort`.

    A value's rough rank is the leading 31 bits of its key's distance from the lowest key. So a
    radix sort needs three passes, where all 64 bits would need six.
    """
    lowest = LARGEST_KEY
    highest = -LARGEST_KEY
    for k in range(len(values)):
        if values[k] == values[k]:
            lowest = min(lowest, sort_key(values[k]))
            highest = max(highest, sort_key(values[k]))
    missing_rank = 2**31 - 1
    shift = 0
    while u(highest - lowest) >> u(shift) >= u(missing_rank):
        shift += 1
    for k in range(len(values)):
        rank = signed(u(sort_key(values[k]) - lowest) >> u(shift))
        spare[0, k] = (rank if values[k] == values[k] else missing_rank) << 32 | k
    sort_from_rough(values, rows, spare, missing_rank)
