"""Split rows into training rows and held-out rows. Every fold that gbt makes is made here.

    the user gave      folds are
    `cv=`              that splitter's, and it is handed any groups
    `groups=`          random, with each group whole; a ranker's queries count as groups
    neither            random, with a row and its copies in one: see `gbt.data.copies`

Only active rows are in a fold. So the folds inside a fit never see the rows that it holds out.
"""

import copy
import itertools
from collections.abc import Iterable
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit

from gbt.core import keys
from gbt.core.limits import MAX_FOLDS
from gbt.core.ranks import kth_smallest
from gbt.data.checked import Data
from gbt.data.table import as_matrix, first_columns
from gbt.data.types import FoldsLike
from gbt.kernels.data.selection import random_keys
from gbt.kernels.types import Bools, Indices, Ints

Fold: TypeAlias = tuple[Indices, Indices]  # its training rows, and its held-out rows
Folds: TypeAlias = list[Fold]
Pair = TypeVar("Pair")

USUAL_SHARE = 0.2  # of the rows, held out where `cv` has no split for them


# Folds that gbt draws.


def strata(data: Data) -> Ints:
    """[row] its class, or its likeliest one. Without classes, it is 0."""
    if data.classes is None:
        return np.zeros(data.n_rows, np.int64)
    return data.y.argmax(axis=0) if len(data.y) > 1 else data.y[0].round().astype(np.int64)


def _group_strata(data: Data, group_of_row: Ints) -> Ints:
    """[group] how common its rarest class is, as a rank. So a rare class's groups are spread."""
    class_of_row = data.active(strata(data))
    rank_of_class = np.argsort(np.argsort(np.bincount(class_of_row), kind="stable"))
    rarest = np.full(group_of_row.max() + 1, len(rank_of_class))
    np.minimum.at(rarest, group_of_row, rank_of_class[class_of_row])
    return rarest


def _kept_together(data: Data) -> Ints | None:
    """[row] its group, or else its query. None if each row stands alone."""
    return data.qid if data.groups is None else data.groups


def _units(data: Data) -> Ints | None:
    """The same, or else the first of its copies."""
    together = _kept_together(data)
    return data.first_copies if together is None else together


def _row_keys(data: Data, key: int) -> Ints:
    """A random number for each active row, to shuffle by. The rows of a unit have just one."""
    row_keys = np.empty(len(data.rows), np.int64)
    together = _units(data)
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
    """Shuffle the rows or the groups within each class, and deal them out like cards."""
    row_keys = _row_keys(data, keys.key(seed, "folds"))
    if _units(data) is None:
        places = np.argsort(np.lexsort((row_keys, data.active(strata(data)))))
    else:
        _, group_of_row = np.unique(row_keys, return_inverse=True)
        by_class = np.argsort(_group_strata(data, group_of_row), kind="stable")
        places = np.argsort(by_class)[group_of_row]
    if places.max() + 1 < count:
        raise ValueError(f"{count} folds need at least {count} rows, groups or queries")
    return _partition(data.rows, places % count, count)


def _partition(rows: Indices, fold_of_row: Ints, count: int) -> Folds:
    return [(rows[fold_of_row != k], rows[fold_of_row == k]) for k in range(count)]


def _deal_in_order(data: Data, count: int, key: int) -> Folds:
    """Deal each class's rows as they come, `count` at a time, each time from a random fold on.

    This needs no sorting, so it gives the same folds however many machines share the rows.
    """
    rows = data.distinct_rows
    class_of_row = strata(data)[rows]
    sizes = np.bincount(class_of_row, minlength=max(data.n_classes, 1))
    by_machine = np.array(data.comm.gather(sizes))
    totals = by_machine.sum(axis=0)

    # A row's place, if the rows of all machines were sorted by class.
    starts = totals.cumsum() - totals + by_machine[: data.comm.rank].sum(axis=0)
    local_places = np.argsort(np.argsort(class_of_row, kind="stable"))
    places = local_places + (starts - (sizes.cumsum() - sizes))[class_of_row]
    first_folds = (keys.uniform(key, int(totals.sum()) // count + 1) * count).astype(np.int64)
    fold_of_row = np.zeros(data.n_rows, np.int64)
    fold_of_row[rows] = (places + first_folds[places // count]) % count
    if data.first_copies is not None:
        fold_of_row = np.concatenate(data.comm.gather(fold_of_row))[data.first_copies]
    return _partition(data.rows, data.active(fold_of_row), count)


def _draw_held_out_groups(data: Data, fraction: float, row_keys: Ints) -> Indices:
    """Of the groups of each class, those that come nearest to the share. One always stays."""
    _, group_of_row, sizes = np.unique(row_keys, return_inverse=True, return_counts=True)
    stratum_of_group = _group_strata(data, group_of_row)
    is_held = np.zeros(len(sizes), bool)
    for stratum in np.unique(stratum_of_group):
        members = np.flatnonzero(stratum_of_group == stratum)
        if len(members) > 1:
            running = sizes[members].cumsum()
            last_kept = np.abs(running[:-1] - (1 - fraction) * running[-1]).argmin()
            is_held[members[last_kept + 1 :]] = True
    return data.rows[is_held[group_of_row]]


def _draw_held_out(data: Data, fraction: float, seed: int) -> Indices:
    """A share of each class, or of the groups or queries, whichever machines hold them."""
    row_keys = _row_keys(data, keys.key(seed, "hold out"))
    if data.groups is not None:
        return _draw_held_out_groups(data, fraction, row_keys)

    class_of_row = data.active(strata(data))
    sizes = data.comm.sum(np.bincount(class_of_row, minlength=data.n_classes or 1))
    is_held = np.zeros(len(data.rows), bool)
    for stratum in np.flatnonzero(sizes > 1):
        members = class_of_row == stratum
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


def _from_splitter(splitter: BaseCrossValidator, data: Data, seed: int) -> Folds:
    """The splitter is shown what scikit-learn would show it, so it makes the same folds."""
    # The same seed must give the same folds, or else a model could not be replayed.
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed % 2**32

    # Rows that the user gave no weight are split like any others. Those that gbt left out are not.
    rows = data.rows if data.is_part else np.arange(data.n_rows, dtype=np.uint32)
    X = as_matrix(first_columns(data.table, data.schema.n_inputs))
    y = data.y[0] if data.classes is None else data.classes[strata(data)]
    groups = data.qid if data.groups is None else data.group_names
    if len(rows) < data.n_rows:
        X, y, groups = X[rows], y[rows], None if groups is None else groups[rows]

    is_active = np.ones(data.n_rows, bool)
    is_active[data.weightless] = False
    pairs = [(rows[train], rows[held]) for train, held in _limited(splitter.split(X, y, groups))]
    return [(train[is_active[train]], held[is_active[held]]) for train, held in pairs]


def _given_folds(folds: FoldsLike, data: Data, seed: int) -> Folds:
    if isinstance(folds, int | np.integer):
        return deal(data, int(folds), seed)
    if isinstance(folds, PredefinedSplit):
        found = _from_lists(folds.split(), data)
    elif isinstance(folds, Iterable):
        found = _from_lists(folds, data)
    else:
        found = _from_splitter(folds, data, seed)
    found = [(train, held) for train, held in found if len(train) and len(held)]
    if not found:
        raise ValueError("no fold has both training rows and held-out rows")
    return found


def _keeping_groups_whole(folds: Folds, data: Data) -> Folds:
    if data.groups is not None:
        for train, held in folds:
            if np.isin(data.groups[held], data.groups[train]).any():
                raise ValueError(
                    "folds that put one group on both sides cannot be combined with groups: "
                    "use a splitter such as GroupKFold, or leave out groups"
                )
    return folds


def read_folds(folds: FoldsLike, data: Data, seed: int) -> Folds:
    """The folds that a number, a scikit-learn splitter or a list of pairs stands for."""
    return _keeping_groups_whole(_given_folds(folds, data, seed), data)


def _folds_of_cv(data: Data, seed: int) -> Folds | None:
    """The folds of `cv=`, or None if gbt is to draw its own.

    That is so without a `cv`. It is also so within one of its own folds, if a splitter is left with
    too few groups, or a list with no pair.
    """
    if data.cv is None:
        return None
    try:
        folds = _given_folds(data.cv, data, seed)
    except ValueError as error:
        is_fixed = isinstance(data.cv, int | np.integer | PredefinedSplit | Iterable)
        if data.is_part and (is_fixed or _kept_together(data) is not None):
            return None
        raise ValueError(f"cv cannot split these rows: {error}") from None
    return _keeping_groups_whole(folds, data)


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


def _own_folds(data: Data, count: int, purpose: str) -> Folds:
    """Random folds that need no seed. The rows of a lone group are dealt like any others."""
    key = keys.key("folds", purpose)
    n_units = count_units(data)
    if _kept_together(data) is not None and n_units > 1:
        return deal(data, min(count, n_units), key)
    return _deal_in_order(data, count, key)


def _with_copies(rows: Indices, data: Data) -> Indices:
    """The active rows whose first copy is among these. A user's groups are left as they are."""
    if data.first_copies is None or _kept_together(data) is not None:
        return rows
    return data.rows[np.isin(data.active(data.first_copies), rows)]


def _each_row_once(folds: Folds, data: Data) -> Folds:
    """A row that several folds hold out belongs to the first of them, and so do its copies."""
    is_taken = np.zeros(data.n_rows, bool)
    kept = []
    for fold in folds:
        train, held = (_with_copies(rows, data) for rows in fold)
        held = held[~is_taken[held]]
        is_taken[held] = True
        if len(held):
            kept.append((train, held))
    return kept


def judging_folds(data: Data, count: int, purpose: str) -> Folds:
    """The folds by which a model's errors on new rows are measured. None holds a row out twice.

    Only the rows that `cv` holds out stand for new ones: never the start of a time series.
    """
    folds = _folds_of_cv(data.as_given, 0)
    if folds is not None:
        # The first models of a time series have so few rows that they are unlike the whole one.
        most_rows = max(len(train) for train, _ in folds)
        return _each_row_once([fold for fold in folds if 2 * len(fold[0]) > most_rows], data)
    if data.groups is not None and count_units(data) < 2:
        raise ValueError(f"the {purpose} must be cross-fitted, but groups has only one group")
    return _own_folds(data, count, purpose)


def cross_fitting_folds(data: Data, count: int, purpose: str) -> Folds:
    """Folds that hold out every active row once, to give it a value from a model of other rows."""
    folds = _folds_of_cv(data.as_given, 0)
    if folds is None:
        return _own_folds(data, count, purpose)
    folds = _each_row_once(folds, data)
    is_held = _is_held(data, folds)
    if data.active(is_held).all():
        return folds

    # The rows that `cv` never holds out are dealt, and learn from its first training rows. In a
    # time series, those come before all the rows that it does hold out.
    first_train, _ = folds[0]
    dealt = _own_folds(data.without(is_held), count, purpose)
    return folds + [(np.setdiff1d(first_train, held), held) for _, held in dealt if len(held)]


def _is_held(data: Data, folds: Folds) -> Bools:
    """[row] whether some fold holds it out."""
    is_held = np.zeros(data.n_rows, bool)
    for _, held in folds:
        is_held[held] = True
    return is_held


def only_held(data: Data, folds: Folds) -> Data:
    """The data, in which a row weighs nothing unless some fold holds it out."""
    is_left_out = ~_is_held(data, folds)
    has_others = any(data.comm.gather(bool(data.active(is_left_out).any())))
    return data.without(is_left_out) if has_others else data


def without_held(data: Data, fold: Fold) -> Data:
    """The data, in which a row weighs nothing unless this fold trains on it."""
    train, _ = fold
    is_left_out = np.ones(data.n_rows, bool)
    is_left_out[train] = False
    return data.without(is_left_out)
