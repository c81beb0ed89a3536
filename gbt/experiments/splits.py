"""Split a table into training rows and held-out rows, in the same way for every model."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, BaseShuffleSplit, check_cv

from gbt.boosters.folds import Folds, deal_folds
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.kernels.types import Indices

# A number of folds, a scikit-learn splitter, or pairs of (training rows, held-out rows).
FoldsLike: TypeAlias = (
    int | BaseCrossValidator | BaseShuffleSplit | Iterable[tuple[ArrayLike, ArrayLike]]
)
# A number of repeats, or the seed of each.
SeedsLike: TypeAlias = int | Iterable[int]


class Split(NamedTuple):
    train: Indices
    held: Indices
    seed: int  # It shuffled the rows, and it seeds the model that is fitted to them.


def read_folds(folds: FoldsLike, data: Data, seed: int) -> Folds:
    """The training rows and the held-out rows of each fold."""
    if isinstance(folds, int | np.integer):
        check_number("folds", folds, 2, whole=True)
        return deal_folds(data, int(folds), seed)
    is_classification = data.n_classes > 0
    # A splitter stratifies by labels, so a row of class probabilities counts as its likeliest.
    has_probabilities = is_classification and len(data.y) > 1
    y = data.y.argmax(axis=0) if has_probabilities else data.y[0]
    splitter = check_cv(folds, y, classifier=is_classification)
    # A splitter needs only the length of X, and takes a ranker's queries as its groups.
    rows = np.arange(data.n_rows)
    return [(rows[train], rows[held]) for train, held in splitter.split(rows[:, None], y, data.qid)]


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
