"""Keys for random draws: (seed, round, purpose), and then the row or node inside a kernel."""

import hashlib

import numpy as np

from gbt.kernels.random import fill_uniform


def key(*parts: int | str) -> int:
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def generator(parts: tuple[int | str, ...], purpose: str) -> np.random.Generator:
    return np.random.default_rng(key(key(*parts), purpose) % 2**64)


def uniform(own_key: int, size: int, first: int = 0) -> np.ndarray:
    """One number in [0, 1) for each of the items `first`, `first + 1`, ..."""
    out = np.empty(size)
    fill_uniform(own_key, first, out)
    return out
