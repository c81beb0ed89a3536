"""Keyed randomness: a draw is a hash of what it is for, never the next of a stream."""

from gbt.kernels.runtime.arrays import Array, prange, signed, u
from gbt.kernels.runtime.jit import inline, kernel


@inline
def mix(key: int, item: int) -> int:
    """64 random bits for one item under one key (the SplitMix64 finaliser)."""
    x = u(key) + (u(item) + u(1)) * u(0x9E3779B97F4A7C15)
    x = (x ^ (x >> u(30))) * u(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> u(27))) * u(0x94D049BB133111EB)
    return signed(x ^ (x >> u(31)))


@inline
def uniform(key: int, item: int) -> float:
    """A number in [0, 1)."""
    return ((mix(key, item) >> 11) & (2**53 - 1)) * 2.0**-53


@kernel
def fill_uniform(key: int, first: int, out: Array) -> None:
    for i in prange(len(out)):
        out[i] = uniform(key, first + signed(i))


@kernel
def draw_columns(key: int, items: Array, rate: float, drawn: Array) -> None:
    """Keep a share `rate` of the set flags in each row of `drawn` (selection sampling)."""
    for j in range(len(items)):
        flags, own_key, remaining = drawn[j], mix(key, items[j]), 0
        for f in range(len(flags)):
            remaining += flags[f]
        wanted = max(1, int(rate * remaining + 1e-9))
        for f in range(len(flags)):
            if flags[f]:
                flags[f] = uniform(own_key, f) * remaining < wanted
                wanted -= flags[f]
                remaining -= 1
