"""Keyed random numbers: each draw is a hash of a key and of the item that it is drawn for.

An ordinary generator gives the next number of a stream, so its draws depend on who asked first.
A hash gives row 7 the same number on any thread, on any machine, and when a round is replayed.
"""

from gbt.kernels.runtime.arrays import prange, signed, u
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Bools, Floats, Ints


@inline
def mix(key: int, item: int) -> int:
    """Return 64 random bits for one item under one key. This is the SplitMix64 generator."""
    bits = u(key) + (u(item) + u(1)) * u(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u(30))) * u(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u(27))) * u(0x94D049BB133111EB)
    return signed(bits ^ (bits >> u(31)))


@inline
def uniform(key: int, item: int) -> float:
    """Return a number in [0, 1), made of the top 53 bits, which is all that a float64 holds."""
    return ((mix(key, item) >> 11) & (2**53 - 1)) * 2.0**-53


@kernel
def fill_uniform(key: int, first: int, out: Floats) -> None:
    """Fill `out` with the uniform numbers of the items `first`, `first + 1`, and so on."""
    for i in prange(len(out)):
        out[i] = uniform(key, first + signed(i))


@loop
def keep_share(key: int, item: int, rate: float, is_drawn: Bools) -> None:
    """Keep a share `rate` of the columns that are set in `is_drawn`.

    This is selection sampling: a column is kept with the probability (columns still wanted) /
    (columns still to come). One pass then keeps exactly the wanted number, which is at least 1.
    """
    item_key = mix(key, item)
    n_to_come = 0
    for f in range(len(is_drawn)):
        n_to_come += is_drawn[f]
    n_wanted = max(1, int(rate * n_to_come + 1e-9))
    for f in range(len(is_drawn)):
        if is_drawn[f]:
            # As an int it compares the same, and the next turn need not wait for a float.
            is_drawn[f] = int(uniform(item_key, f) * n_to_come) < n_wanted
            n_wanted -= is_drawn[f]
            n_to_come -= 1


@kernel
def draw_columns(key: int, items: Ints, rate: float, drawn: Bools) -> None:
    """`keep_share` for Python, in each row of `drawn[item, column]`."""
    for j in range(len(items)):
        keep_share(key, items[j], rate, drawn[j])
