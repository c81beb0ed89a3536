"""What one tree is fitted to, and the rules that it grows by."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gbt.kernels.runtime.callbacks import BuiltInCallback, Callback
from gbt.kernels.runtime.threads import this_thread


class Scoring(NamedTuple):
    """A criterion, as the scan knows it: see `RULES`. By default it is the Newton gain."""

    criterion: Callback | None = None
    first_read: int = 0
    n_read: int = 2
    shares: bool = False
    ceiling: float = 1.0
    slope: float = 0.0

    @property
    def is_users(self) -> bool:
        return self.criterion is not None and not isinstance(self.criterion, BuiltInCallback)


@dataclass(frozen=True, kw_only=True)
class TreeOptions:
    """The tree parameters that mean the same on any table."""

    growth: str = "depthwise"
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    min_split_gain: float = 0.0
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
    """All of them, for one table, with every "auto" and None resolved."""

    max_depth: int
    max_leaves: int
    leaf_rows: float  # how many rows a leaf has on average, at the least
    scoring: Scoring
    gradient_bits: int  # or 0
    redraw: bool  # a node that finds no split draws more columns
    n_classes: int  # for a tree that predicts all classes at once, and otherwise 0
    monotone: np.ndarray | None  # [feature] -1, 0 or 1
    interactions: np.ndarray | None  # bool [group, feature]
    splits_at_no_gain: bool = False  # an impure node may, as XOR needs
    tries_orders: bool = False  # categories are ordered by whichever statistic serves best
    spares_outliers: bool = False  # `gradient_bits` takes its step from the ordinary rows
    origins: np.ndarray | None = None  # [feature] the user's column, which is what gets drawn
    counted: bool = False  # count rows even if no rule needs it
    custom: Any = None  # a `Criterion`, whose statistics come last among the lanes
    # These follow from what a tree is fitted to.
    n_scores: int = 0  # for vector leaves
    n_statistics: int = 0  # the lanes of those scores, and of a `Criterion`

    @property
    def pruned(self) -> bool:
        """Whether the search may take the shortcut. A debugger is to see the plain scan."""
        debugged = this_thread.interprets and this_thread.rehearsed is None
        return bool(self.scoring.ceiling or self.scoring.slope) and not debugged

    @property
    def is_bounded(self) -> bool:
        """Whether G_L and H_L alone put a ceiling on a candidate's merit, and it may be used."""
        is_pruned = self.pruned and self.growth != "oblivious" and self.lanes == 2
        return is_pruned and bool(self.scoring.ceiling) and not self.gain_noise

    @property
    def lanes(self) -> int:
        if self.n_classes or self.n_statistics:
            return (self.n_classes + self.n_statistics + 4) // 2 * 2
        return 4 if self.counted or self.min_samples_leaf > 1 else 2


class Sample(NamedTuple):
    """The rows of one round."""

    weights: np.ndarray  # [row], or empty for all 1
    rows: np.ndarray  # those that were drawn, ascending
    idle: np.ndarray  # the others


class Problem(NamedTuple):
    """All that decides one tree, beside the table and the settings."""

    g: np.ndarray  # [row], or [score, row] for vector leaves
    h: np.ndarray
    sample: Sample
    key: int  # for the draws of columns
    max_weight: float = np.inf
    now: Mapping[str, Any] = {}  # what else a plug-in may name


class Root(NamedTuple):
    """The drawn rows in integers: what `Lanes` made of a problem."""

    totals: list[int]  # [lane]
    units: list[float]  # [lane] what one unit of each is worth
    lightest: float  # the least h of a row
    n_h: int = 0  # for vector leaves: how many lanes of h follow those of g
    fits_bits: bool = False  # whether every row's g and h fit in `gradient_bits`
