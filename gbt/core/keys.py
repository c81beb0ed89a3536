"""Keys for random draws.

A draw is a hash of what it is for, and never the next number of a stream. So any round can be
drawn again, on any machine. The seed, the round and the purpose are hashed into a key here, and a
kernel then hashes that key with the number of a row or a node (see `gbt.kernels.random`).
"""

import hashlib

import numpy as np

from gbt.kernels.random import fill_uniform
from gbt.kernels.types import Floats

KeyParts = tuple[int | str, ...]  # such as (seed, round, purpose)


def key(*parts: int | str) -> int:
    """Hash the parts into a signed integer of 64 bits."""
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def generator(parts: KeyParts, purpose: str) -> np.random.Generator:
    """Return a NumPy generator for a user's code, seeded by the parts and the purpose."""
    return np.random.default_rng(key(key(*parts), purpose) % 2**64)


def uniform(draw_key: int, size: int, first: int = 0) -> Floats:
    """Return a number in [0, 1) for each of the items `first`, `first + 1` and so on."""
    draws = np.empty(size)
    fill_uniform(draw_key, first, draws)
    return draws
