"""The data structures that kernels and Python share, and the words that are used for them.

**Lanes.** A row's statistics are scaled to int64, so that sums of them are exact in any order.
Each statistic has a *lane*, which is its position in a short vector. A sum over rows has the same
lanes as one row:

    [g, h]                              the usual case, and the fastest
    [g, h, count, 0]                    when rows must be counted, as for `min_samples_leaf`
    [g, h, count, s₀, s₁, ...]          with the statistics of a criterion, such as class weights

The number of lanes is even, since they are added in pairs at least. A row that a tree is grown on
has h >= 1, so a sum is empty exactly when its h is 0.

**Bins and cells.** A feature's values fall into *bins*, numbered from the lowest values up. Exact
search has a bin for each distinct value. The bins of all features lie end to end, and a position
on that line is a *cell*:

    | bin 0 | bin 1 | ... | bin size - 1 | missing | bin 0 of the next feature | ...
    ^ feature.first

A sparse feature stores nothing for its most common value. That value's bin is *implied*: its sums
are the node's total less those of the other bins.

**Batches and tasks.** One kernel call searches a *batch* of nodes, such as a whole level. Its work
is cut into *tasks*, one for each thread. A task writes only to its own part of each scratch array,
so the first index of such an array is the task.

**Records.** The classes `Feature` to `Block` describe one element of a structured array, whose
dtype has the same name in capitals. They are never instantiated. A kernel reads and writes
`node.depth` in place, where Python writes `nodes["depth"]`.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.search.shortcuts.scratch import Screen
from gbt.kernels.types import Bytes, Float32s, Floats, Indices, Int32s, Ints, Records, UInt32s

# The lanes. STATISTICS is the first of a criterion's.
G, H, COUNT, STATISTICS = range(4)

# How a feature's bins are stored: in a byte for each row, in two or four bytes, or sparsely.
NARROW, WIDE, SPARSE = range(3)
NARROW_CODES = 256
# A narrow column has a few cells to spare. Exactly 4 kB apart, the first bins of all the columns
# would compete for the same few places in the cache, and columns of few values have no others.
NARROW_CELLS = NARROW_CODES + 4

# A presorted entry is `cell << 32 | row`, so `entry & ROW` is its row.
ROW = 2**32 - 1

# The verdicts on a candidate split.
VALID = 0
FEW_ROWS = 1  # A child would have fewer rows than `min_samples_leaf`.
LIGHT = 2  # A child would have less H than `min_child_weight`.
NOT_MONOTONE = 3  # The children's weights would break a monotone constraint.
FAULTY = 4  # The gain is NaN or +inf, which ends the fit with an error.
NO_CANDIDATE = 5  # The boundary parts no rows that an earlier one did not.

# The purposes of a search.
BEST = 0  # Find each node's best split.
BY_FEATURE = 1  # Find each feature's best gain, for the machines to vote on.
TRACE = 2  # Write down every candidate, for an explanation.
SUM_LEVEL = 3  # Add up each cut's gains over the nodes of an oblivious level.
TAKE_LEVEL = 4  # Give those nodes the cut that won.

# The phases of a growth step, as bits. They run in this order.
OPEN = 1  # Make the children's records.
PARTITION = 2  # Move the parents' rows to the children.
BUILD = 4  # Build the smaller children's histograms.
SUBTRACT = 8  # Derive the larger children's.
SCAN = 16  # Find the children's best splits.
CLOSE = 32  # In place of a search, if the children will stay leaves: free the parents' histograms.
SEARCH = BUILD | SUBTRACT | SCAN
LAST = 64  # With a search: nothing below these nodes will be searched, so keep no histograms.


def dtype_of(record: type) -> np.dtype:
    """The structured dtype that has an int64 or a float64 for each field of a record class."""
    widths = {int: np.int64, float: np.float64}
    fields = [(name, widths[kind]) for name, kind in record.__annotations__.items()]
    return np.dtype(fields, align=True)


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


class Node:
    """A node of the growing tree."""

    parent: int
    left: int  # its left child, or 0 in a leaf; the right child is left + 1
    depth: int
    slot: int  # where the pool keeps its histogram, or -1
    n_redraws: int  # how often it drew more columns, since it had found no split
    lower: float  # Monotone constraints and a log link keep its weight between these two.
    upper: float


class Split:
    """The best split that a search has found for a node."""

    feature: int  # or -1 if there is none
    cut: int  # the last bin that goes left
    above: int  # the next bin, or -1 if the split parts present from missing values
    missing_left: int  # the default direction
    gain: float  # equation 7, with γ taken off
    merit: float  # what splits compete on: the gain before γ, less any noise or category penalty
    tie_rank: int  # Of two features' splits with the same merit, the one of lower rank wins.
    threshold: float  # what the tree is to store, or NaN if that follows from `cut` and `above`


class Score:
    """What the plain scan made of one candidate."""

    verdict: int
    gain: float  # before γ


class Counters:
    """What one task has counted in this tree."""

    scored: int  # candidates, including those that a bound ruled out
    faults: int  # candidates whose verdict was FAULTY
    traced: int  # candidates that a trace was asked to hold


class Rules:
    """The settings that kernels read."""

    reg_lambda: float  # λ
    reg_alpha: float  # α
    gamma: float  # γ, or `min_split_gain`
    min_samples: int  # `min_samples_leaf`
    min_weight: float  # `min_child_weight`
    noise: float  # `gain_noise`
    noise_key: int  # the tree's key, for that noise and for the draws that break ties
    draws_ties: int  # 1 if a draw breaks a tie between features, and 0 if the lowest wins
    local_bins: int  # how many bins a node proposes for itself, or 0

    # Lanes hold integers, and an integer times its unit is the real number.
    g_unit: float
    h_unit: float
    lightest_h: float  # the least h of any row

    # A criterion takes the place of equation 7. It reads `n_read` lanes from `first_read` on.
    criterion: int  # the address of its compiled function, or 0 for equation 7
    first_read: int
    n_read: int
    reads_classes: int  # 1 if those lanes are class weights, which add up to H
    n_scores: int  # for vector leaves: how many of the statistics are the scores' g

    # What is known of the gain; see `gbt.kernels.search.shortcuts.bounds`. 0 means nothing.
    ceiling: float
    is_gini: int  # 1 if it is Gini's, which has a screen of its own
    shortcuts: int  # the bits of those that are on

    category_smoothing: float
    category_cost: float  # what each of a node's categories takes off the merit of a set,
    free_categories: int  # except for so many
    tries_orders: int  # 1 if categories are ordered by whichever statistic gains the most
    keeps_order: int  # 1 if they keep the order that they had in the root

    purpose: int
    level_scale: float  # for SUM_LEVEL: what turns a gain into an integer
    level_cut: int  # for TAKE_LEVEL: the cut that won,
    level_missing_left: int  # and its default direction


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


class Group:
    """A bundle, or a feature that is in none, and so one column of codes. Ranges lack their end."""

    storage: int
    column: int  # its column among those of its storage
    cell: int  # its range of cells,
    cell_end: int
    place: int  # and of `Bins.order`
    place_end: int


class Block:
    """Some groups of one storage, which one task handles together."""

    storage: int
    start: int  # its range of `Bins.groups`
    stop: int


FEATURE = dtype_of(Feature)
NODE = dtype_of(Node)
SPLIT = dtype_of(Split)
SCORE = dtype_of(Score)
RULES = dtype_of(Rules)
TREE_NODE = dtype_of(TreeNode)
GROUP = dtype_of(Group)
BLOCK = dtype_of(Block)

# Each task's counters fill a cache line of 64 bytes, so that threads do not fight over one.
COUNTERS = np.dtype(
    {"names": list(Counters.__annotations__), "formats": ["i8"] * 3, "itemsize": 64}, align=True
)

# One candidate in a trace. There may be millions, so the fields are narrow.
CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # with γ taken off
        ("g", "i8"),  # the lanes of the left child
        ("h", "i8"),
        ("count", "i4"),  # or -1 if rows are not counted
        ("feature", "i4"),
        ("cut", "i4"),
        ("above", "i4"),
        ("missing_left", "i1"),  # or -1 if the node has no missing value in the feature
        ("verdict", "i1"),
    ]
)


class Table(NamedTuple):
    """Raw values, in one of three forms: float32, float64, or compressed sparse rows.

    The arrays of the other two forms are empty. One compiled kernel can thus read any table.
    """

    n_rows: int
    single: Float32s  # [row, feature]
    double: Floats  # [row, feature]
    starts: Indices  # [row + 1] where each row's sparse entries start
    indices: Indices  # [entry] its feature
    entries: Floats  # [entry] its value
    absent: Floats  # [feature] the value that is not worth storing: 0, or NaN


class OtherBins(NamedTuple):
    """The columns whose bins do not fit in a byte, and those that are mostly absent."""

    wide_rows: Indices  # uint16 or uint32 [row, column] a cell, less the column's first
    wide_columns: Indices  # the same as [column, row]
    wide_firsts: Ints  # [column] its first cell
    # Sparse entries are stored by row for histograms, and by column for partitions.
    row_starts: Ints  # [row + 1]
    row_cells: UInt32s  # [entry]
    column_starts: Ints  # [feature + 1]
    column_rows: Int32s  # [entry]
    column_cells: UInt32s  # [entry]


class Bins(NamedTuple):
    """A binned table. It is stored twice, by row for histograms and by column for partitions.

    Narrow column c starts at cell c × NARROW_CELLS, so a byte needs no lookup to become a cell.
    """

    narrow_rows: Bytes  # [row, column]
    narrow_columns: Bytes  # [column, row]
    other: OtherBins | None  # If this is None, the code that reads it is not compiled.
    order: Ints  # the features in the order of their cells
    groups: Records  # of Group: those that histograms are built for, in the order of their cells
    blocks: Records  # of Block: the groups, cut so that each task can have equally many
    full_blocks: Records  # of Block: the same, for a task that takes them all


class Growth(NamedTuple):
    """The tree while it grows."""

    nodes: Records  # [node] of Node
    sums: Ints  # [node, lane]
    splits: Records  # [node] of Split
    left_sums: Ints  # [node, lane] the sums of that split's left child
    category_sets: Ints  # [node, word] a bit for each category that goes against the default


class Rows(NamedTuple):
    """Which rows each node has. They are one range of `order`, and ascend within it.

    Splitting a node reorders its range, so that each child is a range too:

        order    | 0 1 2 3 4 5 6 |   becomes   | 1 4 5 | 0 2 3 6 |
        spans      node 0: (0, 7)                node 1: (0, 3), node 2: (3, 7)
    """

    order: UInt32s
    spare: UInt32s  # scratch of the same length
    spans: Ints  # [node, start or stop]


class Best(NamedTuple):
    """The best split that each task has found, among its features, for each node of the batch."""

    splits: Records  # [task, node of the batch] of Split
    left_sums: Ints  # [task, node of the batch, lane]
    category_sets: Ints  # [task, node of the batch, word]


class Categories(NamedTuple):
    """Scratch for putting the categories of one node and feature in order."""

    ranks: Ints  # [cell] an oblivious tree's order, from 1; empty for other trees
    keys: Floats  # [task, position] what they are sorted by
    buckets: Ints  # [task, position, lane] their sums, in that order
    bins: Ints  # [task, position] which category is there
    spare: Ints  # [task, 3, :] for the sort


class ScanLog(NamedTuple):
    """What the plain scan writes down, and what each purpose makes of it."""

    scores: Records  # [task, missing_left, bucket] of Score
    trace: Records  # for TRACE: [task, :] of CANDIDATE
    level_steps: Ints  # for SUM_LEVEL: [missing_left, cut] the summed gain, less the last cut's
    first_cuts: Ints  # [feature] where its cuts start in `level_steps`
    feature_gains: Floats  # for BY_FEATURE: [node of the batch, feature]


class Search(NamedTuple):
    """What a search reads, and its scratch. The code for a part that is None is not compiled."""

    rules: Records  # one element, of Rules
    features: Records  # [feature] of Feature
    units: Floats  # [lane] what an integer 1 is worth
    best: Best
    running_sums: Ints  # [task, lane] G_L, H_L and the other lanes, as a scan moves right
    criterion_input: Floats  # [task, :] the left child's real statistics, then the right's
    counters: Records  # [task] of Counters
    bin_numbers: Ints  # 0, 1, 2, ...: the scan's `bins` for a histogram, whose bucket b is bin b
    screen: Screen
    categories: Categories | None
    scan_log: ScanLog | None


class SearchedNode(NamedTuple):
    """The node that a task is searching."""

    task: int
    node: int
    batch_index: int  # its position in the batch
    weight: float  # the weight that it would have as a leaf


class ScanContext(NamedTuple):
    """What stays the same while one feature of one node is scanned."""

    rules: Rules
    node: Node
    feature: Feature
    total: Ints  # [lane] the node's sums
    weight: float  # the weight that the node would have as a leaf
    category_cost: float  # what a split of this feature loses in merit
    noise_key: int
    units: Floats
    criterion_input: Floats


class Winner(NamedTuple):
    """The best candidate of a scan so far. It is the boundary after `bucket`."""

    merit: float
    bucket: int
    missing_left: int
    gain: float  # NaN until a candidate has beaten the features that were scanned earlier
