"""How much of a model a page holds. Every round is there; the candidates are rationed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gbt.core.part import check_choice, check_number
from gbt.data.checked import Data
from gbt.explain.replay import place
from gbt.model.ensemble import Ensemble

FEATURES = 40  # the most that have a gain curve in one node
ROUNDS = 300  # of a longer fit, so many can be scrubbed
POINTS = 24  # thresholds on a thinned curve,
FINE = 8  # and so many times more for a node's leading features
# A whole page has these budgets. They come to under 3 MB, and to a few seconds of replay.
TREE_NODES = 26_000  # over all the rounds
MORE_TREE_NODES = 8191  # over the rounds that have candidates
CANDIDATES = 110_000
PUBLIC_CANDIDATES = 260_000
SEARCHED_NODES = 160
SEARCHED_VALUES = 140_000_000  # the table's values, counted once for each searched node
SEARCHED_ROUNDS = 12


@dataclass(frozen=True)
class Selection:
    private: bool
    dots: int
    rounds: list[int]  # those that can be scrubbed
    searched: dict[int, int]  # for some of them, how many of the first nodes have candidates
    points: int | None  # None keeps every candidate
    overlays: int
    tree_nodes: int  # where a tree is cut,
    searched_tree_nodes: int  # and where one that has candidates is

    def nodes_drawn(self, index: int) -> int:
        """An odd number, since children come in pairs."""
        if index not in self.searched:
            return self.tree_nodes | 1
        return max(self.tree_nodes, self.searched_tree_nodes, 2 * self.searched[index]) | 1


def spread(count: int, wanted: int) -> list[int]:
    """The first and the last of `count`, and most of the others early, when the fit moves fast."""
    wanted = min(wanted, count)
    extra = np.linspace(0, 1, wanted) ** 2.5 * (count - wanted)
    return (np.arange(wanted) + extra.round().astype(int)).tolist()


def _read_rounds(rounds: int | Iterable[int], n_rounds: int) -> list[int]:
    if not isinstance(rounds, Iterable):
        check_number("rounds", rounds, 1, whole=True)
        return spread(n_rounds, rounds)
    found = sorted({place("rounds", index, n_rounds) for index in rounds})
    check_number("the number of rounds", len(found), 1)
    return found


def _share_out(room: int, rounds: list[int], sizes: list[int]) -> dict[int, int]:
    """The first tree is the one that a reader meets, so it gets at least half of the room."""
    first, *later = rounds
    each = max(3, (room - min(sizes[first], room // 2)) // max(len(later), 1) - 1 | 1)
    searched = {index: min(each, sizes[index]) for index in later}
    left_over = max(3, room - sum(searched.values()) - 1 | 1)
    return {first: min(left_over, sizes[first])} | searched


def _node_cost(ensemble: Ensemble, n_named: int) -> float:
    """The size of a node of these trees, where a plain one is 1."""
    tree = ensemble.trees[0]
    slopes = 0 if tree.linear is None else tree.linear.slopes.shape[1]
    return 1 + (tree.values.shape[1] - 1 + slopes) / 5 + n_named / 400


def select(
    data: Data,
    ensembles: list[Ensemble],
    n_named: int,
    n_candidates: int,
    private: bool = True,
    dots: int = 400,
    rounds: int | Iterable[int] | None = None,
    nodes: int | None = None,
    points: int | None = None,
    overlays: int | None = None,
) -> Selection:
    """Check what the user asked for, and fill in the rest from the budgets.

    `n_named` is the most categories that a column names, and `n_candidates` about how many
    candidates a root has on all the features that it shows.
    """
    check_choice("private", private, [True, False])
    check_number("dots", dots, 0, whole=True)
    features = min(data.n_features, FEATURES)
    if overlays is None:
        overlays = features if features <= 8 and data.n_values < 100_000 else 2
    check_number("overlays", overlays, 0, whole=True)

    budget = (CANDIDATES if private else PUBLIC_CANDIDATES) / len(ensembles)
    overlaid, n_rows = min(overlays, features), len(data.rows)
    cost = n_candidates + overlaid * (n_rows + min(n_rows, 300))
    if points is None and (private or cost > budget / 3):
        points = POINTS
    if points is not None:
        check_number("points", points, 2, whole=True)
        cuts = n_rows // 5 + 1 if private else n_rows
        cost = features * min(cuts, points) + (1 + 2 * overlaid) * min(cuts, FINE * points)
    time_for = min(SEARCHED_NODES, SEARCHED_VALUES / data.n_values) / len(ensembles)
    room = int(min(budget / (cost + n_named / 3), time_for))

    n_rounds = max(ensemble.n_kept for ensemble in ensembles)
    sizes = [1] * n_rounds
    for ensemble in ensembles:
        for index, done in enumerate(ensemble.kept):
            sizes[index] = max(sizes[index], *(len(tree.nodes) for tree in done.trees))
    if nodes is not None:
        check_number("nodes", nodes, 0, whole=True)
    if rounds is None:
        later = room // 2 // 3 if nodes is None else room // max(nodes, 1) - 1
        rounds = int(np.clip(1 + later, 2, SEARCHED_ROUNDS))
    listed = _read_rounds(rounds, n_rounds)
    searched = _share_out(room, listed, sizes) if nodes is None else dict.fromkeys(listed, nodes)

    lasts = [ensemble.n_kept - 1 for ensemble in ensembles]
    scrubbed = sorted({*spread(n_rounds, ROUNDS), *searched, *lasts})
    node_cost = sum(_node_cost(ensemble, n_named) for ensemble in ensembles)
    return Selection(
        private=private,
        dots=dots,
        rounds=scrubbed,
        searched=searched,
        points=points,
        overlays=overlays,
        tree_nodes=max(15, int(TREE_NODES / node_cost / len(scrubbed))),
        searched_tree_nodes=int(MORE_TREE_NODES / node_cost / len(searched)),
    )
