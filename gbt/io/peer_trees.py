"""What the two importers share: renumbering a peer's trees, and making a model of them."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gbt.core.limits import MAX_CATEGORIES
from gbt.data import columns
from gbt.data.schema import Schema
from gbt.io.validation import MAX_IMPORTED_FEATURES, pack_sets, require
from gbt.kernels.records import TREE_NODE
from gbt.model.ensemble import SUM, Ensemble, Round
from gbt.model.tree import Tree


class Imported(NamedTuple):
    ensemble: Ensemble
    objective: Any  # gbt's, where it has one of the same link
    ranks: bool


def require_known(fields: Iterable[str], known: Collection[str], owner: str) -> None:
    """A field that a later release of the peer adds may change its predictions."""
    unknown = sorted(set(fields).difference(known))
    require(
        not unknown,
        f"{owner} has the field {', '.join(map(repr, unknown[:5]))}, which this gbt does not know",
    )


class Codes(list[int]):
    """The categories of a column that the peer knew by their codes alone."""

    def __init__(self, used: np.ndarray) -> None:
        """All codes up to the highest; or, if those would be too many, only the ones in use."""
        highest = int(used.max(initial=0))
        require(used.min(initial=0) >= 0 and highest < 2**31, "a category code is out of range")
        super().__init__(
            range(highest + 1) if highest < MAX_CATEGORIES else np.unique(used).tolist()
        )


def places_of(codes: np.ndarray, feature: int, schema: Schema) -> np.ndarray:
    """Where these codes of the peer's stand among a column's categories."""
    known = schema.categories[feature]
    return known.get_indexer(codes.astype(object)) if feature in schema.coded else codes


def peer_schema(
    origin: str, count: int, names: list[str] | None, categories: dict[int, Any], missing: float
) -> Schema:
    require(0 < count <= MAX_IMPORTED_FEATURES, f"it has {count} features")
    kinds = [columns.NUMBER] * count
    for f in categories:
        kinds[f] = columns.CATEGORY
    known = {f: pd.Index(list(own), dtype=object) for f, own in categories.items()}
    coded = tuple(f for f, own in categories.items() if isinstance(own, Codes))
    return Schema(
        None if names is None else list(names), kinds, known, missing, origin, coded=coded
    )


def link_for(role: str | None, link: str) -> str:
    """A peer's estimator, and not its objective, decides whether it predicts labels."""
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


def role_of(source: Any) -> str | None:
    """ "classifier", "regressor" or "ranker" for a peer's estimator, and otherwise None."""
    names = " ".join(kind.__name__.lower() for kind in type(source).__mro__)
    return next((own for own in ("classifier", "regressor", "ranker") if own in names), None)


def peer_ensemble(
    schema: Schema, base: np.ndarray, link: str, trees: list[Tree], per_round: int
) -> Ensemble:
    """A peer's file holds no labels, so its classes are numbered."""
    rounds = [Round(trees[start : start + per_round]) for start in range(0, len(trees), per_round)]
    classes = np.arange(max(len(base), 2)) if link in ("logit", "softmax") else None
    return Ensemble(schema, base, SUM, link, classes, rounds=rounds)


def renumbered(
    lefts: np.ndarray, rights: np.ndarray, fields: dict[str, np.ndarray],
    sets: dict[int, np.ndarray], output: int, schema: Schema,
) -> Tree:  # fmt: skip
    """A tree whose children are neighbours. In the peer's, node 0 is the root and -1 no child."""
    size, order, new_lefts = len(lefts), [0], []
    require(
        all(own.shape == (size,) for own in (rights, *fields.values())),
        "a tree's lists differ in length",
    )
    for node in order:
        require(0 <= node < size, "a child index is out of range")
        new_lefts.append(-1 if lefts[node] == -1 else len(order))
        order += [] if lefts[node] == -1 else [int(lefts[node]), int(rights[node])]
        require(len(order) <= size, "a tree has a cycle")
    require(len(set(order)) == len(order), "a node has two parents")
    nodes = np.zeros(len(order), TREE_NODE)
    nodes["left"], nodes["categories"], nodes["G"] = new_lefts, -1, np.nan
    for name, values in fields.items():
        nodes[name] = values[order]
    leaves = nodes["left"] < 0
    with_sets = [new for new, old in enumerate(order) if old in sets and not leaves[new]]
    nodes["categories"][with_sets], nodes["threshold"][with_sets] = (
        np.arange(len(with_sets)),
        np.nan,
    )
    for name, blank in (
        ("feature", -1),
        ("missing_left", 0),
        ("threshold", np.nan),
        ("gain", np.nan),
    ):
        nodes[name][leaves] = blank
    return Tree(
        nodes, pack_sets([sets[order[new]] for new in with_sets], schema), None, output, schema
    )
