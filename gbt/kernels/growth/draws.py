"""Which columns a node may split on: sampling, and interaction constraints.

Columns are sampled for the tree, from those for each level, and from those for each node (XGBoost
paper, section 2.3). Every draw is keyed by what it is for, so it can be asked for again and gives
the same columns.
"""

from typing import NamedTuple

from gbt.kernels.random import keep_share
from gbt.kernels.records import dtype_of
from gbt.kernels.runtime.arrays import copy, fill
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Bools, Ints, Records

# The scopes of a draw. After these come those of a node that draws again: see `retries`.
TREE, LEVEL, NODE = range(3)


class Scope:
    rate: float  # the share of the columns that is kept
    key: int  # this tree's


SCOPE = dtype_of(Scope)


class Draws(NamedTuple):
    """Several features may stand for one of the user's columns, and those are drawn together."""

    scopes: Records  # [scope] of Scope
    of_tree: Bools  # [feature]
    of_level: Bools  # [feature] scratch
    n_columns: int  # how many the user gave; they are the first features
    origins: Ints  # [feature] the user's column that it stands for
    is_constrained: bool
    groups: Bools  # [group, feature] those of the interaction constraints
    is_oblivious: bool


@inline
def _follow_origins(draws: Draws, is_drawn: Bools) -> None:
    for f in range(draws.n_columns, len(is_drawn)):
        is_drawn[f] = is_drawn[draws.origins[f]]


@kernel
def draw(draws: Draws, scope: int, item: int, is_drawn: Bools) -> None:
    """Keep the scope's share of the columns that are set. `item` is the level or the node."""
    rate = draws.scopes[scope].rate
    if rate < 1:
        keep_share(draws.scopes[scope].key, item, rate, is_drawn[: draws.n_columns])
        _follow_origins(draws, is_drawn)


@loop
def _holds_path(group: Bools, nodes: Records, splits: Records, node: int) -> bool:
    """Whether a group has the features that the node and all its ancestors split on."""
    while node >= 0 and group[splits[node].feature]:
        node = nodes[node].parent
    return node < 0


@kernel
def allow_below(
    draws: Draws, nodes: Records, splits: Records, node: int, is_allowed: Bools
) -> None:
    """Mark the features that interaction constraints leave to the children of a split node.

    All the features on a path from the root must lie in one group.
    """
    fill(is_allowed, False)
    for k in range(len(draws.groups)):
        if _holds_path(draws.groups[k], nodes, splits, node):
            for f in range(len(is_allowed)):
                is_allowed[f] |= draws.groups[k, f]
    while node >= 0:  # A feature that is in no group may still be split on again.
        is_allowed[draws.origins[splits[node].feature]] = True
        node = nodes[node].parent
    _follow_origins(draws, is_allowed)


@kernel
def draw_for_children(
    draws: Draws,
    nodes: Records,
    splits: Records,
    parents: Ints,
    children: Ints,
    depth: int,
    drawn: Bools,
) -> None:
    """Fill `drawn[child, feature]` for the children of `parents`, or for the root if none."""
    of_level = draws.of_level
    copy(draws.of_tree, of_level)
    draw(draws, LEVEL, depth, of_level)
    if draws.is_oblivious:  # A level is one split, so it makes one draw.
        draw(draws, NODE, depth, of_level)

    for j in range(min(len(children), len(drawn))):
        is_drawn = drawn[j]
        fill(is_drawn, True)
        if draws.is_constrained and len(parents):
            allow_below(draws, nodes, splits, parents[j >> 1], is_drawn)
        for f in range(len(is_drawn)):
            is_drawn[f] &= of_level[f]
        if not draws.is_oblivious:
            draw(draws, NODE, children[j], is_drawn)
