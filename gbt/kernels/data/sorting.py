"""Sorts that allocate nothing."""

from gbt.kernels.data.selection import LAST, sort_key
from gbt.kernels.records import ROW
from gbt.kernels.runtime.arrays import Array, copy, fill, signed, u
from gbt.kernels.runtime.intrinsics import bits_float, float_bits, look_up
from gbt.kernels.runtime.jit import kernel, loop

DIGITS, FEW = 2**11, 40


@loop
def sort_entries(entries: Array, spare: Array, counts: Array, most: int) -> None:
    """By their upper 32 bits, which are at most `most`; ties keep their order (radix sort)."""
    size = len(entries)
    if size <= FEW:
        for i in range(1, size):
            entry, j = entries[i], i
            while j and entries[u(j - 1)] >> 32 > entry >> 32:
                entries[u(j)], j = entries[u(j - 1)], j - 1
            entries[u(j)] = entry
        return
    bits = 1
    while most >> bits:
        bits += 1
    passes = (bits + 10) // 11 if size > DIGITS else (bits + 7) // 8
    width = (bits + passes - 1) // passes
    source, target, mask = entries, spare[:size], (1 << width) - 1
    for shift in range(32, 32 + bits, width):
        fill(counts[: mask + 1], 0)
        for k in range(size):
            counts[u((source[k] >> shift) & mask)] += 1
        start = 0
        for digit in range(mask + 1):
            counts[digit], start = start, start + counts[digit]
        for k in range(size):
            digit = u((source[k] >> shift) & mask)
            target[u(counts[digit])] = source[k]
            counts[digit] += 1
        source, target = target, source
    if (bits + width - 1) // width % 2:
        copy(source, entries)


@loop
def shell_sort(keys: Array, places: Array) -> None:
    """Both by the keys, and in a tie by the places."""
    gap = len(keys)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, len(keys)):
            key, b, j = keys[i], places[i], i
            while j >= gap and (
                keys[j - gap] > key or (keys[j - gap] == key and places[j - gap] > b)
            ):
                keys[j], places[j] = keys[j - gap], places[j - gap]
                j -= gap
            keys[j], places[j] = key, b


@loop
def sort_from_rough(keys: Array, places: Array, spare: Array, most: int) -> None:
    """Sort both by the keys. `spare[0, k]` is key k's rough rank, up to `most`, above k itself.

    A radix sort by those ranks leaves only short runs to put in order.
    """
    size = len(keys)
    rough, bits, moved = spare[0, :size], spare[1, :size], spare[2]
    sort_entries(rough, bits, moved, most)
    for k in range(size):
        bits[k] = float_bits(keys[u(rough[k] & ROW)])
        moved[k] = look_up(places, rough[k] & ROW)
    start, is_mixed = 0, False
    for k in range(size):
        keys[k], places[k] = bits_float(bits[k]), moved[k]
        is_mixed |= k > start and keys[k - 1] > keys[k]
        if k + 1 == size or rough[k + 1] >> 32 != rough[k] >> 32:
            if is_mixed:
                shell_sort(keys[start : k + 1], places[start:])
            start, is_mixed = k + 1, False


@kernel
def sort_values(values: Array, rows: Array, spare: Array) -> None:
    """Sort both in place by the values, with NaN last. A rough rank is a value's leading bits."""
    low, high, shift, most = LAST, -LAST, 0, 2**31 - 1
    for k in range(len(values)):
        if values[k] == values[k]:
            low, high = min(low, sort_key(values[k])), max(high, sort_key(values[k]))
    while u(high - low) >> u(shift) >= u(most):
        shift += 1
    for k in range(len(values)):
        rank = signed(u(sort_key(values[k]) - low) >> u(shift))
        spare[0, k] = (rank if values[k] == values[k] else most) << 32 | k
    sort_from_rough(values, rows, spare, most)
