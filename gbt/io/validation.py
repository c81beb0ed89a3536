"""Kernels have no bounds checks, so all that comes from a file is checked here first."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gbt.core.limits import MAX_CATEGORIES, MAX_CLASSES
from gbt.data import columns
from gbt.data.layout import ragged_range
from gbt.data.schema import Schema
from gbt.kernels.records import TREE_NODE
from gbt.model.ensemble import MEAN, MEDIAN, SUM, Ensemble, Round
from gbt.model.tree import NO_SETS, Tree
from gbt.objectives import links

KINDS = {columns.NUMBER, columns.CATEGORY, columns.DATETIME, columns.DURATION, columns.EMPTY}
LARGEST = 1e200  # of a leaf's value, so that no sum of them overflows
MAX_IMPORTED_FEATURES = 2**24


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Whatever is wrong with a document, say so as one kind of error."""
    try:
        yield
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        fault = f"it lacks or misuses {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot read {what}: {fault}") from error


def _check_schema(schema: Schema) -> None:
    count = len(schema.kinds)
    require(count and set(schema.kinds) <= KINDS, "a column is of an unknown kind")
    require(schema.origin in ("gbt", "xgboost", "lightgbm"), "its origin is unknown")
    if schema.names is not None:
        require(
            len(schema.names) == len(set(schema.names)) == count,
            "it needs one name for each column",
        )
    categorical = {f for f, kind in enumerate(schema.kinds) if kind == columns.CATEGORY}
    require(set(schema.categories) == categorical, "the categories do not match the columns")
    most = MAX_CATEGORIES if schema.origin == "gbt" else MAX_IMPORTED_FEATURES
    for known in schema.categories.values():
        plain = all(isinstance(own, str | int | float) for own in known)
        require(
            plain and known.is_unique and len(known) <= most,
            "a column's categories are faulty",
        )


def _check_trees(trees: list[Tree], categorical: np.ndarray, n_outputs: int, votes: bool) -> None:
    """All at once, with their nodes end to end."""
    for tree in trees:
        width, size = n_outputs if votes else 1, len(tree.nodes)
        require(tree.vector == trees[0].vector, "its trees are of two kinds")
        require(tree.values.shape == (size, width), "a tree has the wrong number of values")
        require(0 <= tree.output <= n_outputs - width, "a tree's class is out of range")
        require(size, "a tree has no nodes")
        if tree._shares is not None:
            require(((tree._shares >= 0) & (tree._shares <= 1)).all(), "a node's share is faulty")
        if tree._gaps is not None:
            thresholds, (low, high) = tree.nodes["threshold"], tree._gaps.T
            holds = (low <= thresholds) & (thresholds < high)
            require(holds[np.isfinite(thresholds)].all(), "a threshold lies outside its gap")
    nodes = np.frombuffer(b"".join(tree.nodes.data for tree in trees), TREE_NODE)
    sizes, n_sets = np.array([(len(tree.nodes), len(tree.sets)) for tree in trees]).T
    is_inner = nodes["left"] >= 0
    inner, owner = np.flatnonzero(is_inner), np.repeat(np.arange(len(trees)), sizes)[is_inner]
    left, features, sets = (nodes[name][inner] for name in ("left", "feature", "categories"))
    roots = sizes.cumsum() - sizes
    require((left < sizes[owner] - 1).all(), "a child index is out of range")
    require((left + roots[owner] > inner).all(), "a tree has a cycle")
    arrivals = np.concatenate([roots, left + roots[owner], left + roots[owner] + 1])
    require(
        (np.bincount(arrivals, minlength=len(nodes)) == 1).all(), "a node does not have one parent"
    )
    require(((features >= 0) & (features < len(categorical))).all(), "a feature is out of range")
    require(
        all((is_inner | (nodes[name] == -1)).all() for name in ("left", "feature", "categories")),
        "a leaf has a split",
    )
    require(not (nodes["missing_left"] >> 1).any(), "a default direction is not 0 or 1")
    require(np.array_equal(sets >= 0, categorical[features]), "a split does not suit its column")
    require(
        np.array_equal(np.bincount(owner[sets >= 0], minlength=len(trees)), n_sets)
        and np.array_equal(sets[sets >= 0], ragged_range(0 * n_sets, n_sets)),
        "a category set is out of range",
    )
    values = np.concatenate([tree.values for tree in trees])
    require((np.abs(values) <= LARGEST).all(), "a leaf's value is not finite, or too large")
    require(
        ((nodes["H"] >= 0) & (nodes["H"] <= LARGEST) & (nodes["n"] >= 0)).all(), "a cover is faulty"
    )


def _check_round(own: Round, index: int, ensemble: Ensemble) -> None:
    first, shape = ensemble.rounds[0], (len(ensemble.base), len(ensemble.schema.kinds) + 1)
    require(len(own.trees) == len(first.trees), "rounds have different numbers of trees")
    require((own.linear is None) == bool(own.trees), "a round needs either trees or coefficients")
    if own.linear is not None:
        require(
            own.linear.shape == shape and (np.abs(own.linear) <= LARGEST).all(),
            "coefficients are faulty",
        )
    if own.calibration is not None:
        is_sound = own.calibration.shape == (2, shape[0]) and ensemble.combine == SUM
        require(is_sound and (np.abs(own.calibration) <= LARGEST).all(), "a calibration is faulty")
    one_each = (1, len(ensemble.base) if ensemble.classes is None else 1)
    require(
        ensemble.combine == SUM or len(own.trees) in one_each, "a round of a forest needs one tree"
    )
    lowest = -1e50 if ensemble.combine == SUM and own.setup is None else 0
    require(
        lowest < own.weight < 1e50 and 0 <= own.shrink <= 1 and 0 < own.rate < 1e50,
        "a round's weight is faulty",
    )
    require(all(0 <= other < index for other in own.dropped), "a dropped round is out of range")
    replayable = ensemble.schema.origin == "gbt" and first.setup is not None
    require((own.setup is not None) == replayable, "a round lacks its parameters")


def check_ensemble(ensemble: Ensemble) -> Ensemble:
    schema, base, classes, link = ensemble.schema, ensemble.base, ensemble.classes, ensemble.link
    _check_schema(schema)
    require(
        ensemble.combine in (SUM, MEAN, MEDIAN) and link in links.LINKS,
        "its link or combine is unknown",
    )
    require(base.ndim == 1 and (np.abs(base) <= LARGEST).all(), "its first score is faulty")
    if classes is None:
        most = 1 if ensemble.combine == MEDIAN else MAX_CLASSES
        require(
            link in links.FOR_NUMBERS and 0 < len(base) <= most,
            "its link or scores do not suit numbers",
        )
    else:
        require(
            classes.ndim == 1 and 0 < len(set(classes)) == len(classes) <= MAX_CLASSES,
            "its classes are faulty",
        )
        two = link in links.FOR_TWO_CLASSES and len(base) == 1 and len(classes) <= 2
        require(
            two or (link in links.FOR_CLASSES and len(base) == len(classes)),
            "its scores and classes differ",
        )
        require(ensemble.combine != MEDIAN, "classes have no median")
    require(
        ensemble.best is None or 0 <= ensemble.best < len(ensemble.rounds),
        "its best round is out of range",
    )
    require(
        all(0 <= f < len(schema.kinds) for own in ensemble.bundles for f in own),
        "a bundle is out of range",
    )
    means = ensemble.extras.get("column_means")
    require(means is None or means.shape == (len(schema.kinds),), "its column means are faulty")
    categorical = np.array(schema.kinds) == columns.CATEGORY
    for index, own in enumerate(ensemble.rounds):
        _check_round(own, index, ensemble)
    if trees := [tree for done in ensemble.rounds for tree in done.trees]:
        _check_trees(trees, categorical, len(base), trees[0].vector or link in ("shares", "samme"))
    return ensemble


def pack_sets(sets: list[Any], schema: Schema) -> np.ndarray:
    """Lists of category codes as rows of bits."""
    if not sets:
        return NO_SETS
    room = max(map(len, schema.categories.values()), default=0) + 1
    flags = np.zeros((len(sets), -(-room // 64) * 64), bool)
    for row, codes in zip(flags, sets):
        require(((codes >= 0) & (codes < room)).all(), "a category code is out of range")
        row[codes] = True
    return np.packbits(flags, axis=1, bitorder="little").view("<i8")
