"""What the two importers share: renumbering a peer's trees, and making a model of them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from gbt.core.limits import MAX_CATEGORIES
from gbt.data import columns
from gbt.data.schema import Schema
from gbt.data.types import Category
from gbt.io.validation import MAX_IMPORTED_FEATURES, pack_sets, require
from gbt.kernels.records import TREE_NODE
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import SUM, Ensemble, Round
from gbt.model.tree import Tree


class Imported(NamedTuple):
    ensemble: Ensemble
    objective: str  # the name of gbt's nearest objective with the same link
    ranks: bool  # whether the peer trained it to rank
    params: dict[str, object]  # those with which `refit` makes leaves as the peer did, if known


def require_known(fields: Iterable[str], known: Collection[str], owner: str) -> None:
    """A field that a later release of the peer adds may change its predictions."""
    unknown = sorted(set(fields).difference(known))
    require(
        not unknown,
        f"{owner} has the field {', '.join(map(repr, unknown[:5]))}, which this gbt does not know",
    )


class Codes(list[Category]):
    """The categories of a column that the peer knew by their codes alone."""

    def __init__(self, used: Ints) -> None:
        """All codes up to the highest; or, if those would be too many, only the ones in use."""
        highest = int(used.max(initial=0))
        require(used.min(initial=0) >= 0 and highest < 2**31, "a category code is out of range")
        if highest < MAX_CATEGORIES:
            super().__init__(range(highest + 1))
        else:
            super().__init__(np.unique(used).tolist())


def places_of(codes: Ints, feature: int, schema: Schema) -> Ints:
    """Where these codes of the peer's stand among a column's categories."""
    if feature not in schema.coded:
        return codes
    return schema.categories[feature].get_indexer(codes.astype(object))


def peer_schema(
    origin: str,
    n_features: int,
    names: list[str] | None,
    categories: dict[int, list[Category]],
    missing: float,
) -> Schema:
    require(0 < n_features <= MAX_IMPORTED_FEATURES, f"it has {n_features} features")
    kinds = [columns.NUMBER] * n_features
    for feature in categories:
        kinds[feature] = columns.CATEGORY
    known = {f: pd.Index(list(levels), dtype=object) for f, levels in categories.items()}
    coded = tuple(f for f, levels in categories.items() if isinstance(levels, Codes))
    return Schema(None if names is None else [*names], kinds, known, missing, origin, coded=coded)


def link_for(role: str | None, link: str) -> str:
    """A peer's estimator, and not its objective, decides whether it predicts labels.

    The links "logit" and "sigmoid" are one function. The first predicts labels, and the second
    predicts the probability as a number.
    """
    if role == "classifier":
        require(
            link in ("logit", "sigmoid", "softmax"),
            "a classifier's objective must give probabilities",
        )
        return "logit" if link == "sigmoid" else link
    require(
        role is None or link != "softmax", f"a {role} with a multiclass objective is not supported"
    )
    return "sigmoid" if role and link == "logit" else link


def objective_for(link: str, objective: str) -> str:
    return {"logit": "logistic", "sigmoid": "squared"}.get(link, objective)


def role_of(source: object) -> str | None:
    """One of "classifier", "regressor" and "ranker" for a peer's estimator; otherwise None."""
    class_names = " ".join(base.__name__.lower() for base in type(source).__mro__)
    for role in "classifier", "regressor", "ranker":
        if role in class_names:
            return role
    return None


def peer_ensemble(
    schema: Schema, base: Floats, link: str, trees: list[Tree], per_round: int
) -> Ensemble:
    """A peer's file holds no labels, so its classes are numbered."""
    rounds = [Round(trees[start : start + per_round]) for start in range(0, len(trees), per_round)]
    classes = np.arange(max(len(base), 2)) if link in ("logit", "softmax") else None
    return Ensemble(schema, base, SUM, link, classes, rounds=rounds)


def _breadth_first(lefts: Ints, rights: Ints) -> tuple[list[int], list[int]]:
    """The peer's nodes from the root down, and the place of each one's left child in that order."""
    order = [0]
    new_lefts = []
    for node in order:  # The list grows as the loop goes through it.
        require(0 <= node < len(lefts), "a child index is out of range")
        if lefts[node] == -1:
            new_lefts.append(-1)
        else:
            new_lefts.append(len(order))
            order += [int(lefts[node]), int(rights[node])]
        require(len(order) <= len(lefts), "a tree has a cycle")
    require(len(set(order)) == len(order), "a node has two parents")
    return order, new_lefts


def renumbered(
    lefts: Ints,
    rights: Ints,
    fields: dict[str, np.ndarray],
    sets: dict[int, Ints],
    output: int,
    schema: Schema,
) -> Tree:
    """A peer's tree in gbt's numbering, in which a right child comes just after the left one.

    The arguments go by the peer's numbers, where node 0 is the root and -1 means no child.
    `fields` are those of `TREE_NODE`, and `sets` has the categories of each categorical split.
    """
    require(
        all(values.shape == (len(lefts),) for values in (rights, *fields.values())),
        "a tree's lists differ in length",
    )
    order, new_lefts = _breadth_first(lefts, rights)
    nodes = np.zeros(len(order), TREE_NODE)
    nodes["left"] = new_lefts
    nodes["categories"] = -1
    nodes["G"] = np.nan  # Neither peer keeps the sums of g.
    for name, values in fields.items():
        nodes[name] = values[order]

    is_leaf = nodes["left"] < 0
    nodes["feature"][is_leaf] = -1
    nodes["missing_left"][is_leaf] = 0
    nodes["threshold"][is_leaf] = np.nan
    nodes["gain"][is_leaf] = np.nan

    with_sets = [new for new, old in enumerate(order) if old in sets and not is_leaf[new]]
    nodes["categories"][with_sets] = np.arange(len(with_sets))
    nodes["threshold"][with_sets] = np.nan
    packed_sets = pack_sets([sets[order[new]] for new in with_sets], schema)
    return Tree(nodes, packed_sets, None, output, schema)
