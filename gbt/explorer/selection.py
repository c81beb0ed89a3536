"""Decide how much of a model a page holds. Every round is there; the candidates are rationed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from gbt.core.notices import warn
from gbt.core.part import check_choice, check_number
from gbt.data.checked import Data
from gbt.data.types import ColumnKey
from gbt.explain.indices import read_index
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.model.ensemble import Ensemble

DOTS = 400  # A public page draws so many rows.
FEATURES = 40  # At most so many features have a gain curve in one node.
ROUNDS = 300  # Of a longer fit, so many rounds can be scrubbed.
POINTS = 24  # A thinned curve has so many thresholds,
FINE = 8  # and one of a node's leading features has so many times more.

# A whole page has these budgets. They come to under 3 MB, and to a few seconds of replay.
TREE_NODES = 26_000  # These are drawn over all the rounds,
MORE_TREE_NODES = 8191  # and these over the rounds that have candidates.
CANDIDATES = 110_000
PUBLIC_CANDIDATES = 260_000
SEARCHED_NODES = 160
SEARCHED_VALUES = 80_000_000  # The table's values are counted once for each searched node.
SEARCHED_ROUNDS = 12  # Unless all the trees fit in the budget, at most so many are searched.


class Options(TypedDict, total=False):
    """The keywords that choose what a page holds. `gbt.explore` describes them."""

    private: bool
    dots: int | None
    rounds: int | Iterable[int] | None
    nodes: int | None
    points: int | None
    overlays: int | None
    features: ColumnKey | Iterable[ColumnKey] | None
    output: int | None


@dataclass(frozen=True)
class Request:
    """The `Options` that the user gave, with the defaults of the others."""

    private: bool = True
    dots: int | None = None
    rounds: int | Iterable[int] | None = None
    nodes: int | None = None
    points: int | None = None
    overlays: int | None = None
    features: ColumnKey | Iterable[ColumnKey] | None = None
    output: int | None = None

    def __post_init__(self) -> None:
        check_choice("private", self.private, [True, False])
        for name, least in {"dots": 0, "nodes": 0, "points": 2, "overlays": 0}.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least, whole=True)
        if self.private and self.dots:
            warn(
                f"dots={self.dots} draws nothing: a private page has cells of at least "
                f"{FEWEST_ROWS} rows, and no dots. If the data is public, pass private=False"
            )


@dataclass(frozen=True)
class Selection:
    """What a page holds, once the budgets have filled in what the user left open."""

    private: bool
    dots: int
    rounds: list[int]  # These can be scrubbed.
    searched: dict[int, int]  # For some of them, so many of the first nodes have candidates.
    points: int | None  # None keeps every candidate.
    overlays: int
    tree_nodes: int  # A tree is cut after so many nodes,
    searched_tree_nodes: int  # and one that has candidates after so many.

    def rounds_of(self, ensemble: Ensemble) -> list[int]:
        """List the rounds that can be scrubbed, as far as one model goes."""
        return [index for index in self.rounds if index < ensemble.n_kept]

    def nodes_drawn(self, index: int) -> int:
        """Say how many nodes of a round's tree are drawn."""
        if index not in self.searched:
            return _odd(self.tree_nodes)
        return _odd(max(self.tree_nodes, self.searched_tree_nodes, 2 * self.searched[index]))


def _odd(count: int) -> int:
    """Round up to an odd number of nodes, since children come in pairs."""
    return count | 1


def spread(count: int, wanted: int) -> list[int]:
    """Choose the first and the last round, and most of the others early, when the fit moves."""
    wanted = min(wanted, count)
    skipped = np.linspace(0, 1, wanted) ** 2.5 * (count - wanted)
    return (np.arange(wanted) + skipped.round().astype(int)).tolist()


def read_rounds(rounds: int | Iterable[int], n_rounds: int) -> list[int]:
    if not isinstance(rounds, Iterable):
        check_number("rounds", rounds, 1, whole=True)
        return spread(n_rounds, rounds)
    indices = sorted({read_index("rounds", index, n_rounds) for index in rounds})
    check_number("the number of rounds", len(indices), 1)
    return indices


def _share_out(room: int, rounds: list[int], sizes: list[int]) -> dict[int, int]:
    """Share so many nodes among the rounds' trees, which have these sizes.

    The first tree is the one that a reader meets, so it gets at least half of the room.
    """
    first, *later = rounds
    room_for_later = room - min(sizes[first], room // 2)
    each = max(3, _odd(room_for_later // max(len(later), 1) - 1))
    searched = {index: min(each, sizes[index]) for index in later}
    left_over = max(3, _odd(room - sum(searched.values()) - 1))
    return {first: min(left_over, sizes[first])} | searched


def _node_cost(ensemble: Ensemble, n_named: int) -> float:
    """Estimate the size of a node of these trees in the file, where a plain one is 1."""
    tree = ensemble.trees[0]
    n_slopes = 0 if tree.linear is None else tree.linear.slopes.shape[1]
    return 1 + (tree.values.shape[1] - 1 + n_slopes) / 5 + n_named / 400


def _searched_nodes(request: Request, ensembles: list[Ensemble], room: int) -> dict[int, int]:
    """Choose the rounds that have candidates, and for each its number of nodes."""
    n_rounds = max(ensemble.n_kept for ensemble in ensembles)
    sizes = [1] * n_rounds
    for ensemble in ensembles:
        for index, done in enumerate(ensemble.kept):
            sizes[index] = max(sizes[index], *(len(tree.nodes) for tree in done.trees))
    rounds, nodes = request.rounds, request.nodes
    if rounds is None and nodes is None and sum(sizes) <= room:
        return dict(enumerate(sizes))
    if rounds is None:
        # Half of the room is for the later rounds, and each of them needs at least three nodes.
        n_later = room // 2 // 3 if nodes is None else room // max(nodes, 1) - 1
        rounds = int(np.clip(1 + n_later, 2, SEARCHED_ROUNDS))
    indices = read_rounds(rounds, n_rounds)
    if nodes is not None:
        return dict.fromkeys(indices, nodes)
    return _share_out(room, indices, sizes)


def select(
    request: Request, data: Data, ensembles: list[Ensemble], n_named: int, n_candidates: int
) -> Selection:
    """Fill in from the budgets whatever the user left open.

    `n_named` is the most categories that a column names, and `n_candidates` about how many
    candidates a root has on all the features that it shows.
    """
    n_rows = len(data.rows)
    n_curves = min(data.n_features, FEATURES)
    overlays = request.overlays
    if overlays is None:
        overlays = n_curves if n_curves <= 8 and data.n_values < 100_000 else 2
    n_overlaid = min(overlays, n_curves)

    # A public page keeps every candidate if that leaves room for at least three nodes.
    budget = (CANDIDATES if request.private else PUBLIC_CANDIDATES) / len(ensembles)
    node_candidates = n_candidates + n_overlaid * (n_rows + min(n_rows, 300))
    points = request.points
    if points is None and (request.private or node_candidates > budget / 3):
        points = POINTS
    if points is not None:
        n_cuts = n_rows // FEWEST_ROWS + 1 if request.private else n_rows
        n_fine_curves = 1 + 2 * n_overlaid
        node_candidates = n_curves * min(n_cuts, points) + n_fine_curves * min(
            n_cuts, FINE * points
        )
    nodes_by_size = budget / (node_candidates + n_named / 3)
    nodes_by_time = min(SEARCHED_NODES, SEARCHED_VALUES / max(data.n_values, 1)) / len(ensembles)
    searched = _searched_nodes(request, ensembles, int(min(nodes_by_size, nodes_by_time)))

    last_rounds = [ensemble.n_kept - 1 for ensemble in ensembles]
    scrubbed = sorted({*spread(max(last_rounds) + 1, ROUNDS), *searched, *last_rounds})
    node_cost = sum(_node_cost(ensemble, n_named) for ensemble in ensembles)
    n_dots = DOTS if request.dots is None else request.dots
    return Selection(
        private=request.private,
        dots=0 if request.private else n_dots,
        rounds=scrubbed,
        searched=searched,
        points=points,
        overlays=overlays,
        tree_nodes=max(15, int(TREE_NODES / node_cost / len(scrubbed))),
        searched_tree_nodes=int(MORE_TREE_NODES / node_cost / len(searched)),
    )
