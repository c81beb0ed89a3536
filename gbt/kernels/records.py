"""The data structures that kernels and Python share.

Each row's statistics, and every sum of them, are int64 *lanes*:

    [g, h]                                  the fast path
    [g, h, count, 0]                        when rows must be counted
    [g, h, count, class 0, class 1, ...]    for a tree of K classes (padded to an even length)

A drawn row has h >= 1, so a sum is empty exactly when its h is 0.

Each feature's values fall into *bins*, numbered upwards; exact search has a bin per distinct
value. The bins of all features lie on one line of *cells*:

    | bin 0 | bin 1 | ... | bin size - 1 | missing |  the next feature ...
    ^ feature.first

A sparse feature stores no entry for its most common value. The sums of that *implied* bin are
the node's total less the other bins.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.jit import Array

G, H, COUNT, CLASSES = range(4)  # lanes
NARROW, WIDE, SPARSE = range(3)  # how a feature's bins are stored: see `Bins`
NARROW_CELLS = 256
VALID, FEW_ROWS, LIGHT, NOT_MONOTONE = range(4)  # verdicts on a candidate
# The phases of a growth step. New nodes that will stay leaves get CLOSE in place of a search.
OPEN, PARTITION, BUILD, SUBTRACT, SCAN, CLOSE = 1, 2, 4, 8, 16, 32
SEARCH = BUILD | SUBTRACT | SCAN


def _record(integers: str, floats: str = "") -> np.dtype:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


# `missing` and `implied` are bins, or -1; `column` is the feature's place in its `storage`.
FEATURE = _record("first size missing implied categorical storage column")

# `left` is 0 in a leaf, and the right child is left + 1. `slot` is where the node's histogram
# is kept, or -1. Its weight must lie in [lower, upper] (monotone constraints).
NODE = _record("parent left depth slot", "lower upper")

# Bins up to `cut` go left; `above` is the next bin, or -1 for present against missing. `feature`
# is -1 when there is no split. Splits compete on `merit`: the gain before γ, less any noise
# and any cost of categories.
SPLIT = _record("feature cut above missing_left", "gain merit")

# One row of a trace. `missing_left` is -1 when the node has no missing value in the feature.
CANDIDATE = _record("node feature cut above missing_left verdict g h count", "gain")

# One unit of an integer sum is worth `g_unit` or `h_unit`; `lightest` is the least h of a row.
# `criterion` is the address of a compiled function, or 0 for the Newton gain.
RULES = _record(
    "min_samples criterion n_classes gini noise_key fixed_order local_bins",
    "g_unit h_unit lightest reg_lambda reg_alpha gamma min_weight smoothing noise category_cost",
)

# A finished tree. `categories` is the node's row in the tree's category sets, or -1.
TREE_NODE = _record("feature left missing_left categories n", "threshold gain G H value")

# Neighbouring columns of one storage, with their cells and their range of `Bins.order`.
BLOCK = _record("storage column column_end cell cell_end place place_end")


class Table(NamedTuple):
    """Raw values in exactly one of three forms, so that one compiled kernel reads them all."""

    n_rows: int
    single: Array  # float32 [row, feature]
    double: Array  # float64 [row, feature]
    starts: Array  # compressed sparse rows: where each row's entries start,
    indices: Array  # their features,
    entries: Array  # and their values
    absent: Array  # [feature] the value that is not worth storing: 0, or NaN


class Bins(NamedTuple):
    """Binned values. Histograms read them by row, and partitions by column."""

    narrow_rows: Array  # uint8 [row, column]; column c owns cells 256c to 256c + 255
    narrow_columns: Array
    wide_rows: Array  # uint32 [row, column] cells, for columns of more than 256
    wide_columns: Array
    row_starts: Array  # sparse features by row,
    row_cells: Array
    column_starts: Array  # and by column
    column_rows: Array
    column_cells: Array
    order: Array  # features in the order of their cells
    blocks: Array  # BLOCK


class Growth(NamedTuple):
    """The tree while it grows. Every array is indexed by node."""

    nodes: Array  # NODE
    sums: Array  # [node, lane]
    splits: Array  # SPLIT: the best that the search found
    left_sums: Array  # [node, lane]
    members: Array  # [node, word] bits of the categories that go against the missing values


class Rows(NamedTuple):
    """A node is a range of one index array: `order[spans[node, 0]:spans[node, 1]]`."""

    order: Array
    spare: Array
    spans: Array


class Search(NamedTuple):
    """What the scan reads, then scratch space whose first index is the task."""

    rules: Array  # RULES, one element
    features: Array  # FEATURE
    monotone: Array  # [feature] -1, 0 or 1
    drawn: Array  # [node of the batch, feature], or one row for all: may it be split on?
    ranks: Array  # [cell] the order of categories, when `rules.fixed_order`
    best: Array  # SPLIT [task, node of the batch]
    best_sums: Array  # [task, node of the batch, lane]
    best_members: Array  # [task, node of the batch, word]
    running: Array  # [task, lane] the left sums so far
    real: Array  # [task, :] floats for a criterion, then the keys that order categories
    ordered: Array  # [task, place, lane] categories' sums in that order,
    ordered_bins: Array  # [task, place] and which they are
    trace: Array  # CANDIDATE [task, :], empty unless someone is looking
    counters: Array  # [task, SCORED or TRACED or FAULTS]
    feature_gains: Array  # [node of the batch, feature] each one's best; empty unless voting


SCORED, TRACED, FAULTS = range(3)
