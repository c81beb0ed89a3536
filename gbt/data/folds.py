"""Split rows into training rows and held-out rows. Every fold that gbt makes is made here.

    the user gave      folds are
    `cv=`              that splitter's, and it is handed any groups
    `groups=`          random, with each group whole; a ranker's queries count as groups
    neither            random

Only active rows are split. So the folds inside a fit never see the rows that it holds out.
"""

import copy
import itertools
from collections.abc import Iterable
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import PredefinedSplit

from gbt.core import keys
from gbt.core.limits import MAX_FOLDS
from gbt.core.ranks import kth_smallest
from gbt.data.checked import Data
from gbt.data.types import FoldsLike
from gbt.kernels.data.selection import random_keys
from gbt.kernels.types import Indices, Ints

Fold: TypeAlias = tuple[Indices, Indices]  # its training rows, and its held-out rows
Folds: TypeAlias = list[Fold]
Pair = TypeVar("Pair")

USUAL_SHARE = 0.2  # of the rows, held out where `cv` has no split for them


# Folds that gbt draws.


def _strata(data: Data) -> Ints:
    """Each active row's class, or 0 where the rows have no single class."""
    has_labels = data.classes is not None and len(data.y) == 1
    if has_labels:
        return data.active(data.y[0]).round().astype(int)
    return np.zeros(len(data.rows), int)


def _kept_together(data: Data) -> Ints | None:
    """[row] its group, or else its query. None if each row stands alone."""
    return data.qid if data.groups is None else data.groups


def _row_keys(data: Data, key: int) -> Ints:
    """A random number for each active row, to shuffle by. A group or a query has just one."""
    row_keys = np.empty(len(data.rows), np.int64)
    together = _kept_together(data)
    if together is None:
        random_keys(key, data.first_row, data.rows, row_keys)
    else:
        random_keys(key, 0, data.active(together).astype(np.uint32), row_keys)
    return row_keys


def count_units(data: Data) -> int:
    """How many groups, queries or else rows there are to deal out."""
    together = _kept_together(data)
    return data.n_active if together is None else len(np.unique(data.active(together)))


def deal(data: Data, count: int, seed: int) -> Folds:
    """Shuffle the rows within each class, or shuffle the groups, and deal them out like cards."""
    row_keys = _row_keys(data, keys.key(seed, "folds"))
    if _kept_together(data) is None:
        places = np.argsort(np.lexsort((row_keys, _strata(data))))
    else:
        _, places = np.unique(row_keys, return_inverse=True)
    if places.max() + 1 < count:
        raise ValueError(f"{count} folds need at least {count} rows, groups or queries")
    fold_of_row = places % count
    return [(data.rows[fold_of_row != k], data.rows[fold_of_row == k]) for k in range(count)]


def _draw_held_out(data: Data, fraction: float, seed: int) -> Indices:
    """A share of each class, or of the groups or queries, whichever machines hold them."""
    row_keys = _row_keys(data, keys.key(seed, "hold out"))
    if data.groups is not None:
        _, places, sizes = np.unique(row_keys, return_inverse=True, return_counts=True)
        if len(sizes) == 1:
            return data.rows[:0]
        last_kept = np.abs(sizes.cumsum()[:-1] - (1 - fraction) * len(places)).argmin()
        return data.rows[places > last_kept]

    strata = _strata(data)
    sizes = data.comm.sum(np.bincount(strata, minlength=data.n_classes or 1))
    is_held = np.zeros(len(data.rows), bool)
    for stratum in np.flatnonzero(sizes > 1):
        members = strata == stratum
        n_kept = min(max(1, round((1 - fraction) * sizes[stratum])), sizes[stratum] - 1)
        is_held[members] = row_keys[members] > kth_smallest(
            row_keys[members], n_kept, 62, data.comm
        )
    return data.rows[is_held]


# Folds that the user gives.


def _from_lists(pairs: Iterable[tuple[ArrayLike, ArrayLike]], data: Data) -> Folds:
    """Lists name rows of the user's whole table, of which this data may be only some."""
    places = np.arange(data.n_rows) if data.places is None else data.places

    def present(listed: ArrayLike) -> Indices:
        named = np.asarray(listed)
        if data.places is None and named.size:
            try:
                named = places[named]  # This reads masks and negative numbers too.
            except IndexError as error:
                raise ValueError(f"the folds name rows that X does not have: {error}") from None
        elif named.dtype == bool:
            named = np.flatnonzero(named)
        return data.rows[np.isin(data.active(places), named)]

    return [(present(train), present(held)) for train, held in _limited(pairs)]


def _limited(pairs: Iterable[Pair]) -> list[Pair]:
    listed = list(itertools.islice(pairs, MAX_FOLDS + 1))
    if len(listed) > MAX_FOLDS:
        raise ValueError(f"there are more folds than the limit of {MAX_FOLDS:,}")
    return listed


def read_folds(folds: FoldsLike, data: Data, seed: int) -> Folds:
    """The folds that a number, a scikit-learn splitter or a list of pairs stands for."""
    if isinstance(folds, int | np.integer):
        return deal(data, int(folds), seed)
    if isinstance(folds, PredefinedSplit):
        found = _from_lists(folds.split(), data)
    elif isinstance(folds, Iterable):
        found = _from_lists(folds, data)
    else:
        # The same seed must give the same folds, or else a model could not be replayed.
        splitter = copy.deepcopy(folds)
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed % 2**32

        # A splitter stratifies by labels, so a row of class probabilities counts as its likeliest.
        y = data.y.argmax(axis=0) if data.n_classes and len(data.y) > 1 else data.y[0]
        groups = _kept_together(data)
        groups = None if groups is None else data.active(groups)
        pairs = _limited(splitter.split(data.rows[:, None], data.active(y), groups))
        found = [(data.rows[train], data.rows[held]) for train, held in pairs]

    found = [(train, held) for train, held in found if len(train) and len(held)]
    if not found:
        raise ValueError("no fold has both training rows and held-out rows")
    return found


def _folds_of_cv(data: Data, seed: int) -> Folds | None:
    """The folds of `cv=`. None if there is none, or if it cannot split a part of its table.

    Within one of its own folds, a splitter may be left with too few groups, or a list with no pair.
    """
    if data.cv is None:
        return None
    try:
        return read_folds(data.cv, data, seed)
    except ValueError as error:
        if data.places is None and not len(data.weightless):
            raise ValueError(f"cv cannot split these rows: {error}") from None
        return None


# The folds inside a fit.


def hold_out(data: Data, fraction: float | str, seed: int) -> tuple[Data, Data]:
    """Set aside the last split of `cv`, or else a share of the rows.

    Returns the training data, in which the other rows weigh nothing, and the held-out rows.
    """
    given = data.as_given
    folds = _folds_of_cv(given, seed)
    is_left_out = np.zeros(given.n_rows, bool)
    if folds is None:
        held = _draw_held_out(given, USUAL_SHARE if isinstance(fraction, str) else fraction, seed)
        is_left_out[held] = True
    else:
        train, held = folds[-1]
        is_left_out[np.setdiff1d(given.rows, train)] = True  # A splitter may leave a gap.
    if not sum(given.comm.gather(len(held))):
        raise ValueError(
            f"validation_fraction={fraction} holds out nothing: there is too little data"
        )
    return data.without(is_left_out), given.subset(held)


def tuning_folds(data: Data, count: int, seed: int) -> Folds:
    """The folds by which a parameter is chosen: those of `cv`, or else so many."""
    return _folds_of_cv(data.as_given, seed) or deal(data.as_given, count, seed)


def cross_fitting_folds(data: Data, count: int, purpose: str) -> Folds:
    """The folds by which rows get values from models that did not see them. They need no seed.

    A row's fold comes from its number among all machines' rows, and not from its values. If equal
    rows shared a fold, the mean of the other folds would betray their target in reverse.
    """
    folds = _folds_of_cv(data.as_given, 0)
    if folds is not None:
        return folds
    key = keys.key("folds", purpose)
    if data.groups is not None:
        n_groups = count_units(data)
        if n_groups < 2:
            raise ValueError(f"the {purpose} must be cross-fitted, but groups has only one group")
        return deal(data, min(count, n_groups), key)

    if data.qid is None:
        draws = keys.uniform(key, data.n_rows, data.first_row)
    else:
        draws = keys.uniform(key, int(data.qid.max()) + 1)[data.qid]
    fold_of_row = (data.active(draws) * count).astype(np.int64)
    return [(data.rows[fold_of_row != k], data.rows[fold_of_row == k]) for k in range(count)]
