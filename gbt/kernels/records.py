"""The data structures that kernels and Python share.

Each row's statistics, and every sum of them, are int64 *lanes*:

    [g, h]                                  the fast path
    [g, h, count, 0]                        when rows must be counted
    [g, h, count, s₀, s₁, ...]              a criterion's own statistics (padded to an even length)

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

from gbt.kernels.runtime.arrays import Array, Record

G, H, COUNT, STATISTICS = range(4)  # lanes
NARROW, WIDE, SPARSE = range(3)  # how a feature's bins are stored: see `Bins`
NARROW_CELLS = 256
ROW = 2**32 - 1  # the bits of a presorted entry that hold its row
VALID, FEW_ROWS, LIGHT, NOT_MONOTONE, FAULTY, NO_CANDIDATE = range(6)  # verdicts on a boundary
# What a search is for: each node's best split, each feature's, an explanation, or one of the
# two passes over an oblivious level.
BEST, BY_FEATURE, TRACE, SUM_LEVEL, TAKE_LEVEL = range(5)
# The phases of a growth step. New nodes that will stay leaves get CLOSE in place of a search.
OPEN, PARTITION, BUILD, SUBTRACT, SCAN, CLOSE = 1, 2, 4, 8, 16, 32
SEARCH = BUILD | SUBTRACT | SCAN


def _record(integers: str, floats: str = "") -> np.dtype:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


# `missing` and `implied` are bins, or -1; `column` is the feature's place in its `storage`.
FEATURE = _record("first size missing implied categorical storage column monotone")

# `left` is 0 in a leaf, and the right child is left + 1. `slot` is where the node's histogram
# is kept, or -1. Its weight must lie in [lower, upper] (monotone constraints).
NODE = _record("parent left depth slot", "lower upper")

# Bins up to `cut` go left; `above` is the next bin, or -1 for present against missing. `feature`
# is -1 when there is no split. Splits compete on `merit`: the gain before γ, less any noise
# and any cost of categories.
SPLIT = _record("feature cut above missing_left", "gain merit")

# One row of a trace. `missing_left` is -1 when the node has no missing value in the feature.
CANDIDATE = np.dtype(
    {
        "names": "gain g h count feature cut above missing_left verdict".split(),
        "formats": "f8 i8 i8 i4 i4 i4 i4 i1 i1".split(),
    }
)
SCORE = _record("verdict", "gain")
TALLY = _record("scored faults traced", "a b c d e")  # padded to a cache line

# One unit of an integer sum is worth `g_unit` or `h_unit`; `lightest` is the least h of a row.
# `criterion` is the address of a compiled function of `n_read` lanes from `first_read`, or 0 for
# the Newton gain. With `shares` those lanes add up to H. `ceiling` and `slope` are its bounds
# (see `pruned`), or 0. With vector leaves, the first `n_scores` statistics are each score's g.
# With `tries_orders`, categories are ordered by whichever statistic serves the criterion best.
RULES = _record(
    "min_samples criterion first_read n_read shares n_scores noise_key fixed_order local_bins "
    "purpose level_cut level_missing_left tries_orders",
    "g_unit h_unit lightest reg_lambda reg_alpha gamma min_weight smoothing noise category_cost "
    "ceiling slope level_scale",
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


class OtherBins(NamedTuple):
    """The columns that do not fit in a byte, and those that are mostly absent."""

    wide_rows: Array  # uint16 or uint32 [row, column]
    wide_firsts: Array  # [column] the cell that its codes count from
    row_starts: Array  # sparse features' cells by row,
    row_cells: Array
    column_starts: Array  # and by column
    column_rows: Array
    column_cells: Array


class Bins(NamedTuple):
    """Binned values. Histograms read them by row, and partitions by column."""

    narrow_rows: Array  # uint8 [row, column]; column c owns cells 256c to 256c + 255
    narrow_columns: Array
    other: OtherBins | None  # None, here and below, leaves its branches uncompiled
    order: Array  # features in the order of their cells
    blocks: Array  # BLOCK
    used: Array  # [narrow column] how many of its cells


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


class Best(NamedTuple):
    """Each task's best split so far, indexed by [task, node of the batch]."""

    splits: Array  # SPLIT
    sums: Array  # [..., lane] those of the left side
    members: Array  # [..., word]


class Categories(NamedTuple):
    ranks: Array  # [cell] an oblivious tree's order, from 1; empty for other trees
    keys: Array  # [task, place] what they are sorted by,
    buckets: Array  # [task, place, lane] their sums in that order,
    bins: Array  # [task, place] and which they are
    spare: Array  # [task, 3, :] for sorting


class ScanLog(NamedTuple):
    """What the plain scan writes down, and what is made of it."""

    scores: Array  # SCORE [task, missing_left, bucket]
    trace: Array  # CANDIDATE [task, :]
    level: Array  # [missing_left, cut] how a level's summed gain changes from cut to cut,
    starts: Array  # [feature] and where each feature's cuts start in that
    feature_gains: Array  # [node of the batch, feature]


class Search(NamedTuple):
    """What the scan reads, then space whose first index is the task."""

    rules: Array  # RULES, one element
    features: Array  # FEATURE
    units: Array  # [lane] what one unit of each is worth
    best: Best
    running: Array  # [task, lane] the left sums so far
    real: Array  # [task, :] a criterion's arguments
    tallies: Array  # TALLY [task]
    categories: Categories | None
    scan_log: ScanLog | None


class NodeFeature(NamedTuple):
    """One feature of one node, as the scan sees it."""

    rules: Record
    node: Record
    feature: Record
    total: Array  # [lane] the node's sums
    weight: float  # the node's own
    cost: float  # of a set of its categories
    noise_key: int
    units: Array
    real: Array


class Winner(NamedTuple):
    """The best candidate of a scan: the boundary after `bucket`. Its gain is NaN if none won."""

    merit: float
    bucket: int
    missing_left: int
    gain: float


class Feature:
    """Where one feature's bins are, and how it may be split."""

    first: int  # the cell of its bin 0
    size: int  # how many bins it has, without the one for missing values
    missing: int  # the bin of the missing values, which is `size`, or -1 if there are none
    implied: int  # the bin that is not stored, or -1
    categorical: int  # 1 if each bin is a category
    storage: int  # NARROW, WIDE or SPARSE
    column: int  # its column among those of its storage; a bundle's features share one
    monotone: int  # 1 or -1 if predictions may only rise or fall with it, and otherwise 0


class TreeNode:
    """A node of a finished tree. Model files hold these fields, in this order."""

    feature: int  # or -1 in a leaf
    left: int  # or -1 in a leaf; the right child is left + 1
    missing_left: int
    categories: int  # its row in the tree's sets of categories, or -1
    n: int  # how many rows it was grown on
    threshold: float
    gain: float
    G: float
    H: float
    value: float  # its weight times the learning rate
