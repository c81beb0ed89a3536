"""What one tree is fitted to, and the rules that it grows by."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gbt.limits import MAX_DEPTH


@dataclass(frozen=True)
class Settings:
    """An estimator's tree parameters, checked and with every "auto" and None resolved."""

    growth: str = "depthwise"
    max_depth: int = MAX_DEPTH
    max_leaves: int = MAX_DEPTH
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    min_split_gain: float = 0.0
    min_samples_leaf: int = 1
    min_child_weight: float = 0.0
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    redraw: bool = False  # a node that finds no split draws more columns
    category_smoothing: float = 0.0
    category_penalty: float = 0.0
    gain_noise: float = 0.0
    criterion: int = 0  # the address of a compiled criterion, or 0 for the Newton gain
    n_classes: int = 0  # for a tree that predicts all classes at once
    gini: bool = False  # the criterion is Gini's, for which the scan has bounds
    monotone: np.ndarray | None = None  # [feature] -1, 0 or 1
    interactions: np.ndarray | None = None  # bool [group, feature]
    counted: bool = False  # count rows even if no rule needs it

    @property
    def lanes(self) -> int:
        if self.n_classes:
            return (self.n_classes + 4) // 2 * 2
        return 4 if self.counted or self.min_samples_leaf > 1 else 2


class Sample(NamedTuple):
    """The rows of one round."""

    weights: np.ndarray  # [row], or empty for all 1
    rows: np.ndarray  # those that were drawn, ascending
    idle: np.ndarray  # the others


class Problem(NamedTuple):
    """All that decides one tree, beside the table and the settings."""

    g: np.ndarray
    h: np.ndarray
    sample: Sample
    key: int  # for the draws of columns
    max_weight: float = np.inf
