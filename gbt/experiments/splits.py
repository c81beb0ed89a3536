"""Split a table into training rows and held-out rows, in the same way for every model."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from gbt.boosters.checks import check_folds
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.data.folds import read_folds
from gbt.data.types import FoldsLike
from gbt.kernels.types import Indices

# A number of repeats, or the seed of each.
SeedsLike: TypeAlias = int | Iterable[int]


class Split(NamedTuple):
    train: Indices
    held: Indices
    seed: int  # It shuffled the rows, and it seeds the model that is fitted to them.


def choose_folds(folds: FoldsLike | None, cv: FoldsLike | None, usual: int) -> FoldsLike:
    """`folds` wins over the model's `cv`, and that over the usual number."""
    if folds is None:
        folds = usual if cv is None else cv
    if isinstance(folds, Iterator):  # It will be read once for each seed.
        folds = list(folds)
    check_folds("folds", folds)
    return folds


def read_seeds(seeds: SeedsLike, first: int = 0) -> list[int]:
    """The seeds as a list. A count stands for that many seeds in a row, from `first` on."""
    if not isinstance(seeds, Iterable):
        check_number("seeds", seeds, 1, whole=True)
        return list(range(first, first + seeds))
    listed = [int(seed) for seed in seeds]
    if not listed:
        raise ValueError("seeds must be a count, or a list of at least one seed")
    return listed


def draw_splits(data: Data, folds: FoldsLike, seeds: list[int]) -> list[Split]:
    """All the folds for the first seed, then all those for the second, and so on."""
    splits = []
    for seed in seeds:
        for train, held in read_folds(folds, data, seed):
            splits.append(Split(train, held, seed))
    return splits
