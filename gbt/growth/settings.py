"""What one tree is fitted to, and the rules that it grows by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gbt.growth import edits
from gbt.kernels.records import RULES, STATISTICS
from gbt.kernels.runtime.callbacks import BuiltInCallback, Callback
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.search.shortcuts.switches import ALL_SHORTCUTS
from gbt.kernels.types import Bools, Floats, Ints, Records, UInt32s

if TYPE_CHECKING:
    from gbt.growth.choosing.questions import Translator
    from gbt.growth.criteria import Criterion

GROWTH_POLICIES = ("depthwise", "leafwise", "oblivious")
SHORTCUTS = ALL_SHORTCUTS  # Tests and `bench/shortcuts.py` clear one bit at a time.

# What a user's function may ask for by name, such as "g", "score" or "round". Each name has a type
# of its own: see `gbt.data.plugins`.
Offers = Mapping[str, Any]


class Scoring(NamedTuple):
    """A criterion, as the scan knows it. `Rules` explains the fields. The default is equation 7."""

    criterion: Callback | None = None
    first_read: int = 0
    n_read: int = 2
    reads_classes: bool = False
    ceiling: float = 1.0
    is_gini: bool = False

    def address(self) -> int:
        """What `Rules.criterion` is set to."""
        return self.criterion.address() if self.criterion else 0

    @property
    def is_users(self) -> bool:
        """Whether the user wrote the criterion."""
        return self.criterion is not None and not isinstance(self.criterion, BuiltInCallback)


@dataclass(frozen=True, kw_only=True)
class TreeOptions:
    """The tree parameters that mean the same on any table."""

    growth: str = "depthwise"
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    min_split_gain: float = 0.0
    prune: bool = False
    ccp_alpha: float = 0.0
    min_samples_leaf: int = 1
    min_child_weight: float = 0.0
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    category_smoothing: float = 0.0
    category_penalty: float = 0.0
    gain_noise: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Settings(TreeOptions):
    """All the tree parameters for one table, with every "auto" and None resolved."""

    max_depth: int
    max_leaves: int
    leaf_rows: float  # the rows of an average leaf, if the tree has as many leaves as it may
    scoring: Scoring
    gradient_bits: int  # or 0 if gradients are not quantised
    redraw: bool  # whether a node that finds no split draws more columns
    n_classes: int  # for a tree that predicts all classes at once, and otherwise 0
    monotone: Ints | None  # [feature] -1, 0 or 1
    interactions: Bools | None  # [group, feature]
    splits_at_no_gain: bool = False  # whether an impure node may, as XOR needs
    draws_ties: bool = False  # whether a draw breaks a tie between features, as in a forest
    gain_is_ratio: bool = False  # whether the criterion is C4.5's
    tries_orders: bool = False  # whether categories are ordered by the statistic that gains most
    free_categories: int = 2  # So many of a node's categories pay no `category_penalty`.
    n_copies: Ints | None = None  # [row] if copies and weights raise that: how many rows equal it
    origins: Ints | None = None  # [feature] the user's column that it was made from
    counted: bool = False  # whether rows are counted even if no rule needs that
    custom: "Criterion | None" = None  # Its statistics are the last lanes.
    chooser: "Translator | None" = None  # It holds the user's `Chooser`.

    # The `Grower` sets these two, once it has seen what a tree is fitted to.
    n_scores: int = 0  # for vector leaves
    n_statistics: int = 0  # the lanes of those scores, and of a `Criterion`

    @property
    def uses_bounds(self) -> bool:
        """Whether the search may rule candidates out by a bound on their gain."""
        is_debugged = this_thread.interprets and this_thread.rehearsed is None
        if is_debugged:  # Whoever steps through the code should meet the paper's scan.
            return False
        return bool(self.scoring.ceiling or self.scoring.is_gini) and edits.bounds_hold()

    @property
    def suits_bin_screen(self) -> bool:
        """Whether G_L and H_L alone bound a candidate's merit, whatever its threshold is."""
        has_plain_merit = self.lanes == 2 and not self.gain_noise and self.growth != "oblivious"
        return has_plain_merit and bool(self.scoring.ceiling) and self.uses_bounds

    @property
    def lanes(self) -> int:
        """How many lanes a row has. The number is always even."""
        n_further = self.n_classes + self.n_statistics
        if not (n_further or self.counted or self.min_samples_leaf > 1):
            return 2
        needed = STATISTICS + n_further
        return needed + needed % 2

    def as_rules(self) -> Records:
        """One `Rules` record for kernels. A splitter fills in what changes from tree to tree."""
        rules = np.zeros(1, RULES)
        rules["reg_lambda"] = self.reg_lambda
        rules["reg_alpha"] = self.reg_alpha
        rules["gamma"] = self.min_split_gain
        rules["min_samples"] = self.min_samples_leaf
        rules["min_weight"] = self.min_child_weight
        rules["noise"] = self.gain_noise
        rules["draws_ties"] = self.draws_ties
        rules["first_read"] = self.scoring.first_read
        rules["n_read"] = self.scoring.n_read
        rules["reads_classes"] = self.scoring.reads_classes
        rules["n_scores"] = self.n_scores
        rules["category_smoothing"] = self.category_smoothing
        rules["free_categories"] = self.free_categories
        rules["tries_orders"] = self.tries_orders
        rules["shortcuts"] = SHORTCUTS
        return rules


class Sample(NamedTuple):
    """The rows of one round."""

    weights: Floats  # [row], or empty if all are 1
    rows: UInt32s  # those that were drawn, ascending
    idle: UInt32s  # those that were not


class Problem(NamedTuple):
    """All that decides one tree, beside the table and the settings."""

    g: Floats  # [row], or [score, row] for vector leaves
    h: Floats
    sample: Sample
    key: int  # for the tree's random draws
    max_weight: float = np.inf  # the largest size of a leaf's weight
    offers: Offers = {}  # what a user's function may ask for in this round
    columns: Bools | None = None  # [feature] those that the tree may split on, if not all
