"""Sorts that allocate nothing."""

from gbt.kernels.runtime.arrays import Array, copy, fill, u
from gbt.kernels.runtime.jit import loop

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
