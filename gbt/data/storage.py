"""Decide how each feature's bins are stored, and where its cells lie.

A *group* is a bundle of features, or a feature that is in no bundle. It is stored in one of three
ways:

    NARROW   a column of one byte for each row, if the group has at most 256 cells
    WIDE     a column of two or four bytes for each row, if it has more
    SPARSE   a list of (row, cell) for its stored values, if few rows have one

On the line of cells, the groups lie in that order of storage, and a bundle's members lie side by
side. Each narrow group starts at a multiple of 260, and a row's byte counts from there:

    | age     unused | red  green  blue     unused | postcode        | word 1 | word 2 |
    0                260                           520
      NARROW           a NARROW bundle               WIDE              SPARSE
"""

from typing import NamedTuple

import numpy as np

from gbt.data.bundles import find_bundles
from gbt.data.checked import Data
from gbt.data.layout import cell_counts
from gbt.data.table import ColumnReader, Entries, is_sparse
from gbt.kernels.records import GROUP, NARROW, NARROW_CELLS, NARROW_CODES, SPARSE, WIDE
from gbt.kernels.types import Bools, Ints, Records

BUNDLE_BELOW = 0.6  # A feature that is stored in a smaller share of the rows may join a bundle.
DENSE_ABOVE = 0.1  # A group that is stored in at least this share of the rows gets a column.


class Grouping(NamedTuple):
    """What follows from the table alone, whatever the edges of its bins are."""

    bundles: list[Ints]  # the features of each bundle; in a conflict, the earlier one wins
    lossy: bool  # whether bundles may have conflicts, in which a value is lost
    is_listed: Bools  # [feature] whether its values are read from `entries`, and not the table
    entries: Entries  # the stored values of those features
    leader: Ints  # [feature] the first feature of its group
    member_number: Ints  # [feature] its place in its group, which is 0 for the leader
    stays_sparse: Bools  # [feature] whether its storage is SPARSE
    has_implied_bin: Bools  # [feature] whether a histogram finds its absent bin by subtraction


def group_features(
    data: Data, reader: ColumnReader, bundling: bool, conflict_rate: float
) -> Grouping:
    n_rows = sum(data.comm.gather(data.n_rows))
    density = data.n_stored / n_rows
    bundling = bundling and data.comm.size == 1  # Each machine would find other bundles.
    is_thin = density < (BUNDLE_BELOW if bundling else DENSE_ABOVE)
    is_thin &= density < 1
    is_listed = is_thin | is_sparse(data.table)
    entries = reader.entries(np.flatnonzero(is_listed))

    bundles = []
    if bundling and is_thin.sum() > 1:
        candidates = np.flatnonzero(is_thin)
        for bundle in find_bundles(entries.starts, entries.rows, candidates, n_rows, conflict_rate):
            if len(bundle) > 1 and density[bundle].sum() >= DENSE_ABOVE:
                bundles.append(bundle)

    leader = np.arange(data.n_features)
    member_number = np.zeros(data.n_features, np.int64)
    is_bundled = np.zeros(data.n_features, bool)
    for bundle in bundles:
        leader[bundle] = bundle[0]
        member_number[bundle] = np.arange(len(bundle))
        is_bundled[bundle] = True
    return Grouping(
        bundles=bundles,
        lossy=bool(bundles) and int(conflict_rate * n_rows) > 0,
        is_listed=is_listed,
        entries=entries,
        leader=leader,
        member_number=member_number,
        stays_sparse=(density < DENSE_ABOVE) & ~is_bundled,
        has_implied_bin=is_bundled | (is_listed & (density < 1)),
    )


def place_features(grouping: Grouping, features: Records) -> tuple[Ints, Records]:
    """Write each feature's storage, column and first cell into `features`.

    Returns the features in the order of their cells, and a GROUP record for each group.
    """
    n_cells = cell_counts(features)
    n_cells_of_group = np.bincount(grouping.leader, n_cells)[grouping.leader]
    storage = np.where(n_cells_of_group <= NARROW_CODES, NARROW, WIDE)
    storage[grouping.stays_sparse] = SPARSE
    order = np.lexsort((grouping.member_number, grouping.leader, storage))

    # Each group is a range of places in that order, which begins with its leader.
    leader_places = np.flatnonzero(grouping.member_number[order] == 0)
    groups = np.zeros(len(leader_places), GROUP)
    groups["place"] = leader_places
    groups["place_end"] = np.append(leader_places[1:], len(order))
    groups["storage"] = storage[order[leader_places]]

    # Each kind of storage numbers its columns from 0.
    first_of_same_storage = np.searchsorted(groups["storage"], groups["storage"])
    groups["column"] = np.arange(len(groups)) - first_of_same_storage

    used_cells = np.add.reduceat(n_cells[order], leader_places)
    reserved_cells = np.where(groups["storage"] == NARROW, NARROW_CELLS, used_cells)
    groups["cell"] = reserved_cells.cumsum() - reserved_cells
    groups["cell_end"] = groups["cell"] + used_cells

    # A feature starts at its group's first cell, plus the cells of the members before it.
    group_at_place = np.repeat(np.arange(len(groups)), groups["place_end"] - groups["place"])
    cells_before = n_cells[order].cumsum() - n_cells[order]
    cells_of_earlier_members = cells_before - cells_before[leader_places][group_at_place]
    features["storage"] = storage
    features["first"][order] = groups["cell"][group_at_place] + cells_of_earlier_members
    features["column"][order] = groups["column"][group_at_place]
    # The lists of a sparse feature are found by the feature's own number.
    features["column"][grouping.stays_sparse] = np.flatnonzero(grouping.stays_sparse)
    return order, groups
