"""How much of a model a page holds."""

from typing import Any, NamedTuple

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import Data
from gbt.explain.replay import place

ROWS, TREE_NODES, FEATURES = 400, 255, 40  # the most that a page draws
FINE = 8  # an overlaid feature's curves have this many times the points
# Of a whole page: about 2 MB of candidates, and a few seconds of replay.
CANDIDATES, NODES, VALUES = 110_000, 240, 12_000_000


class Selection(NamedTuple):
    rounds: list[int]
    nodes: int
    points: int
    overlays: int


def spread(count: int, wanted: int) -> list[int]:
    """The first and the last of `count`, and most of the others early, when the fit moves fast."""
    wanted = min(wanted, count)
    extra = np.linspace(0, 1, wanted) ** 2.5 * (count - wanted)
    return (np.arange(wanted) + extra.round().astype(int)).tolist()


def select(
    data: Data, n_rounds: int, largest_tree: int, n_models: int, rounds: Any = None,
    nodes: int | None = None, points: int = 32, overlays: int | None = None,
) -> Selection:  # fmt: skip
    check_number("points", points, 2, whole=True)
    features = min(data.n_features, FEATURES)
    if overlays is None:
        overlays = features if features <= 8 and data.n_values < 100_000 else 2
    check_number("overlays", overlays, 0, whole=True)
    each = features * min(data.n_rows, points) + 2.2 * overlays * min(data.n_rows, FINE * points)
    room = int(min(NODES, CANDIDATES / each, 7 * VALUES / data.n_values) / n_models)
    if rounds is None:
        rounds = min(30, room // min(largest_tree, nodes or 7), VALUES // data.n_values // n_models)
        rounds = max(2, rounds)
    if np.iterable(rounds):
        rounds = sorted({place("rounds", index, n_rounds) for index in rounds})
        check_number("the number of rounds", len(rounds), 1)
    else:
        check_number("rounds", rounds, 1, whole=True)
        rounds = spread(n_rounds, rounds)
    if nodes is None:
        nodes = max(3, (room // len(rounds) - 1) | 1)
    check_number("nodes", nodes, 0, whole=True)
    return Selection(rounds, nodes, points, overlays)
