"""What a user writes to choose splits."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from gbt.core.part import Part, check_choice
from gbt.data.types import Category, ColumnKey

if TYPE_CHECKING:
    from gbt.growth.choosing.node import Node


@dataclass(frozen=True)
class Split:
    """A way to part a node's rows, for a `Chooser` to return. It is taken just as it is given.

    Parameters
    ----------
    feature : name or position
    threshold : float, date or duration, optional
        A value up to this goes left. It need not be a candidate, or the edge of a bin. With
        `np.inf`, only missing values can go right.
    categories : list, optional
        For a column of categories: those that go left. All other known ones go right.
    missing : {"left", "right"}, optional
        Where missing values and unseen categories go. By default, that is the side on which they
        gain more, or the heavier side if the node has none.
    """

    feature: ColumnKey
    threshold: float | datetime | timedelta | None = None
    _: KW_ONLY
    categories: Collection[Category] | None = None
    missing: str | None = None

    def __post_init__(self) -> None:
        if (self.threshold is None) == (self.categories is None):
            raise ValueError("a Split takes either a threshold, or categories=[...] that go left")
        if self.missing not in ("left", "right"):
            check_choice("missing", self.missing, ["left", "right", None])
        if self.categories is not None:
            if isinstance(self.categories, str) or not np.iterable(self.categories):
                raise ValueError(f"a Split's categories must be a list; got {self.categories!r}")
            object.__setattr__(self, "categories", tuple(self.categories))

    def __repr__(self) -> str:
        where = self.threshold if self.categories is None else f"categories={[*self.categories]}"
        missing = "" if self.missing is None else f", missing={self.missing!r}"
        return f"Split({self.feature!r}, {where}{missing})"


class Chooser(Part):
    """Subclass this to decide each node's split yourself.

    It is shown every node that `max_depth` and `max_leaves` leave room to split, and that has rows
    enough for two leaves. Its split is made even if that gains less than γ, or is on a column that
    the node did not draw. One that a size of leaf or a constraint forbids stops the fit.

    `choose` may also name side columns, `y`, `score` and `sample_weight`. It gets the node's rows
    of each.
    """

    def choose(self, node: "Node") -> Split | None:
        """Return the node's `Split`, or None to make it a leaf. `node.best` is the engine's."""
        raise NotImplementedError(f"{type(self).__name__} must define choose()")

    def wants_tree(self, round: int, output: int) -> bool:
        """Return False to leave a whole tree to the engine, at its full speed. Optional."""
        return True
