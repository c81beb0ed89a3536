"""The chooser of a model whose splits were overruled by hand, in the explorer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbt.data.types import Category, ColumnKey
from gbt.growth.choosing.chooser import Chooser, Split

if TYPE_CHECKING:
    from gbt.growth.choosing.node import Node


class Ruling(NamedTuple):
    """A place in the model, and the fields of the `Split` to make there."""

    round: int
    output: int
    path: str
    feature: ColumnKey
    threshold: float | None
    categories: list[Category] | None
    missing: str | None

    @classmethod
    def of(cls, round: int, output: int, path: str, split: Split) -> "Ruling":
        threshold = None if split.threshold is None else float(split.threshold)  # type: ignore[arg-type]
        categories = None if split.categories is None else list(split.categories)
        return cls(round, output, path, split.feature, threshold, categories, split.missing)

    @property
    def split(self) -> Split:
        return Split(self.feature, self.threshold, categories=self.categories, missing=self.missing)

    def follows(self, other: "Ruling", booster: str) -> bool:
        """Whether its node is the other's, or depends on that. A forest's trees grow apart."""
        is_in_same_tree = (self.round, self.output) == (other.round, other.output)
        is_later = self.round > other.round and booster != "bagging"
        return is_later or (is_in_same_tree and self.path.startswith(other.path))


class Overruled(Chooser):
    """Makes the given splits at the given places, and leaves every other node to the engine.

    It is plain data, so a model file holds it whole. On other rows, a place may be unable to take
    its split. That node is then left to the engine too.

    Parameters
    ----------
    splits : list of tuples
        Each has the fields of a `Ruling`.
    """

    def __init__(self, splits: Sequence[tuple[object, ...]] = ()) -> None:
        self.splits = splits

    @property
    def rulings(self) -> list[Ruling]:
        return [Ruling._make(fields) for fields in self.splits]

    def check(self) -> None:
        try:
            for ruling in self.rulings:
                _ = ruling.split
        except TypeError:
            fields = ", ".join(Ruling._fields)
            raise ValueError(f"each of Overruled's splits must be a tuple ({fields})") from None

    def wants_tree(self, round: int, output: int) -> bool:
        return any(ruling[:2] == (round, output) for ruling in self.rulings)

    def choose(self, node: "Node") -> Split | None:
        for ruling in self.rulings:
            if ruling[:3] == (node.round, node.output, node.path):
                with suppress(ValueError):  # These rows lack its category, or its crossed column.
                    if node.gain(ruling.split) > -np.inf:
                        return ruling.split
        return node.best
