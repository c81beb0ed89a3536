"""Check a model that came from a file, whether gbt wrote it or XGBoost or LightGBM did.

Kernels check no bounds. One wrong index in a damaged file would read other memory, or send a row
round a cycle forever. So every index and every size is checked here before any kernel sees it.

The messages complete the sentence "cannot read such a file: …", so "it" in them is the file.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from gbt.core.limits import MAX_CATEGORIES, MAX_CLASSES
from gbt.data import columns
from gbt.data.crosses import Cross, Pair
from gbt.data.layout import ragged_range
from gbt.data.schema import Schema
from gbt.kernels.types import Bools, Floats, Ints, Records
from gbt.model.ensemble import FLOOR, MEAN, MEDIAN, SCALE, SHIFT, SUM, Ensemble, Round
from gbt.model.structure import joined_nodes
from gbt.model.tree import NO_SETS, Tree
from gbt.objectives import links

KINDS = {columns.NUMBER, columns.CATEGORY, columns.DATETIME, columns.DURATION, columns.EMPTY}
MAX_IMPORTED_FEATURES = 2**24
TREES_AT_ONCE = 128  # They are checked end to end, and stay in the cache meanwhile.

# A score is a sum of values, each times a round's weight and a calibration's scale. Within these
# limits it stays below the largest float, which is about 1e308.
LARGEST_VALUE = 1e200
LARGEST_FACTOR = 1e50

# What Python and NumPy raise when a document has a wrong key, type or shape.
READING_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


def require(condition: object, fault: str) -> None:
    """Raise a ValueError that names the fault, unless the condition holds."""
    if not condition:
        raise ValueError(fault)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Whatever goes wrong while a document is read, raise it as a ValueError that names `what`."""
    try:
        yield
    except READING_ERRORS as error:
        fault = f"it lacks or misuses {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot read {what}: {fault}") from error


def _all_within(values: Floats, limit: float) -> bool:
    """Whether no value is larger in size than the limit. NaN fails, as it fails any comparison."""
    return bool((np.abs(values) <= limit).all())


def check_ensemble(ensemble: Ensemble) -> Ensemble:
    """Return the ensemble if it is safe to predict with, and otherwise raise a ValueError."""
    schema = ensemble.schema
    n_features = schema.n_columns
    _check_schema(schema)
    _check_scores(ensemble)
    require(
        ensemble.best is None or 0 <= ensemble.best < len(ensemble.rounds),
        "its best round is out of range",
    )
    for bundle in ensemble.bundles:
        require(all(0 <= feature < n_features for feature in bundle), "a bundle is out of range")
    means = ensemble.extras.get("column_means")
    require(
        means is None or (means.shape == (n_features,) and np.isfinite(means).all()),
        "its column means are not one finite number for each column",
    )
    _check_baseline_hazard(ensemble)
    _check_spreads(ensemble)
    for index in range(len(ensemble.rounds)):
        _check_round(ensemble, index)

    trees = [tree for fitted_round in ensemble.rounds for tree in fitted_round.trees]
    if trees:
        n_outputs = len(ensemble.base)
        has_all_outputs = trees[0].vector or (
            ensemble.combine == MEAN and ensemble.classes is not None
        )
        is_categorical = schema.holds_codes
        for tree in trees:
            require(tree.vector == trees[0].vector, "only some of its trees have vector leaves")
            _check_tree(tree, n_outputs, n_outputs if has_all_outputs else 1)
        for start in range(0, len(trees), TREES_AT_ONCE):
            _check_nodes(trees[start : start + TREES_AT_ONCE], is_categorical)
    return ensemble


def _check_cross(cross: Cross, n_inputs: int) -> None:
    require(max(cross.features, default=n_inputs) < n_inputs, "a cross names no column of X")
    if isinstance(cross, Pair):
        require(np.isfinite([cross.a, cross.b]).all(), "a cross's constant is not finite")
        return
    constants = cross.centres, cross.slopes, cross.spreads
    require(
        all(len(each) == len(cross.features) and np.isfinite(each).all() for each in constants),
        "a linear score needs a finite centre, slope and spread for each feature",
    )
    require(
        len(cross.floors) in (0, len(cross.features))
        and all(0 <= floor < np.inf for floor in cross.floors),
        "a linear score needs no floors, or a finite one of 0 or more for each feature",
    )
    largest_term = max(abs(slope * spread) for slope, spread in zip(cross.slopes, cross.spreads))
    require(1e-100 < largest_term < 1e100, "a linear score is flat, or too steep")


def _check_baseline_hazard(ensemble: Ensemble) -> None:
    times = ensemble.extras.get("event_times", np.empty(0))
    logs = ensemble.extras.get("log_hazard", np.empty(0))
    require(
        times.ndim == 1
        and times.shape == logs.shape
        and (np.diff(times) > 0).all()
        and (logs[1:] >= logs[:-1]).all()
        and np.isfinite([times, logs]).all(),
        "its baseline hazard does not rise through ascending times",
    )


def _check_spreads(ensemble: Ensemble) -> None:
    n_targets = 1 if ensemble.link in ("first", "sorted") else len(ensemble.base)
    require(len(ensemble.spreads) in (0, n_targets), "it needs one spread for each target")
    for model, ratios, n_rows in ensemble.spreads:
        check_ensemble(model)
        kinds = [*ensemble.schema.kinds[: ensemble.schema.n_columns], columns.NUMBER]
        reads_the_prediction = model.schema.kinds[: model.schema.n_inputs] == kinds
        require(reads_the_prediction and len(model.base) == 1, "a spread has other columns")
        require(
            ratios.ndim == 1 and 0 < len(ratios) <= n_rows and np.isfinite(ratios).all(),
            "a spread's ratios are not a list of finite numbers",
        )
        require((np.diff(ratios, prepend=0) >= 0).all(), "a spread's ratios do not ascend from 0")


def _check_schema(schema: Schema) -> None:
    kinds = schema.kinds
    require(kinds, "it has no columns")
    if not set(kinds) <= KINDS:
        unknown = next(kind for kind in kinds if kind not in KINDS)
        raise ValueError(f"a column's kind is {unknown!r}, which is not one of {sorted(KINDS)}")
    require(
        schema.origin in ("gbt", "xgboost", "lightgbm"), f"its origin {schema.origin!r} is unknown"
    )
    if schema.names is not None:
        require(
            len(schema.names) == len(set(schema.names)) == schema.n_inputs,
            "it needs one name for each column, and no name twice",
        )
    require(set(kinds[schema.n_inputs :]) <= {columns.NUMBER}, "a cross is not a number")
    for cross in schema.crosses:
        _check_cross(cross, schema.n_inputs)

    for feature, zone in (schema.zones or {}).items():
        has_dates = 0 <= feature < len(kinds) and kinds[feature] == columns.DATETIME
        require(has_dates and isinstance(zone, str), "the time zones do not match the columns")

    categorical = {feature for feature, kind in enumerate(kinds) if kind == columns.CATEGORY}
    require(set(schema.categories) == categorical, "the categories do not match the columns")
    most = MAX_CATEGORIES if schema.origin == "gbt" else MAX_IMPORTED_FEATURES
    for categories in schema.categories.values():
        require(
            all(isinstance(category, str | int | float) for category in categories),
            "a category is neither text nor a number",
        )
        require(categories.is_unique, "a column lists a category twice")
        require(len(categories) <= most, f"a column has more than {most:,} categories")


def _check_scores(ensemble: Ensemble) -> None:
    """The number of raw scores, the link and the classes must suit one another."""
    link = ensemble.link
    classes = ensemble.classes
    require(link in links.LINKS, f"its link {link!r} is unknown")
    require(ensemble.combine in (SUM, MEAN, MEDIAN), "its way to combine the trees is unknown")
    require(
        ensemble.base.ndim == 1 and _all_within(ensemble.base, LARGEST_VALUE),
        "its first score is not a list of finite numbers",
    )
    n_scores = len(ensemble.base)
    if ensemble.labels is not None:
        suits_labels = classes is None and link == "sigmoid"
        require(suits_labels and ensemble.labels.shape == (n_scores,), "a label has no score")
    if classes is None:
        most_scores = 1 if ensemble.combine == MEDIAN else MAX_CLASSES
        require(link in links.FOR_NUMBERS, "its link is for classes, but it has none")
        require(0 < n_scores <= most_scores, "it has no scores, or too many")
        return

    require(
        classes.ndim == 1 and 0 < len(set(classes)) == len(classes) <= MAX_CLASSES,
        f"its classes are not a list of 1 to {MAX_CLASSES:,} different labels",
    )
    one_score_for_two = link in links.FOR_TWO_CLASSES and n_scores == 1 and len(classes) <= 2
    one_score_for_each = link in links.FOR_CLASSES and n_scores == len(classes)
    require(one_score_for_two or one_score_for_each, "its scores do not match its classes")
    require(ensemble.combine != MEDIAN, "classes have no median")


def _check_round(ensemble: Ensemble, index: int) -> None:
    this = ensemble.rounds[index]
    first = ensemble.rounds[0]
    n_scores = len(ensemble.base)
    require(len(this.trees) == len(first.trees), "its rounds have different numbers of trees")
    require((this.linear is None) == bool(this.trees), "a round needs either trees or coefficients")
    if ensemble.combine != SUM:
        # A forest of several targets may have a tree for each. One of classes never has.
        allowed = (1, n_scores) if ensemble.classes is None else (1,)
        require(len(this.trees) in allowed, "a round of a forest needs one tree")
    if this.linear is not None:
        shape = n_scores, len(ensemble.schema.kinds) + 1
        require(
            this.linear.shape == shape and _all_within(this.linear, LARGEST_VALUE),
            "a round's coefficients have the wrong shape, or are not finite",
        )
    if this.calibration is not None:
        can_have_one = ensemble.combine == SUM or ensemble.classes is not None
        require(can_have_one, "only gradient boosting and classifiers can have a calibration")
        _check_calibration(this.calibration, n_scores, ensemble.link == "shares")
    _check_weights(this, ensemble.combine)
    require(all(0 <= other < index for other in this.dropped), "a dropped round is out of range")

    # Either gbt trained all the rounds, or it trained none.
    was_trained_here = ensemble.schema.origin == "gbt" and first.setup is not None
    require((this.setup is not None) == was_trained_here, "a round lacks its parameters")


def _check_calibration(calibration: Floats, n_scores: int, is_of_shares: bool) -> None:
    require(
        calibration.shape == (3 if is_of_shares else 2, n_scores),
        "a calibration needs a shift and a scale for each score, and that of shares a floor too",
    )
    if is_of_shares:
        is_positive = (calibration[[SCALE, FLOOR]] > 0).all()
        require(
            bool(is_positive) and _all_within(calibration[FLOOR], LARGEST_FACTOR),
            "a calibration of shares needs a scale and a floor that are positive and finite",
        )
    require(
        _all_within(calibration[SHIFT], LARGEST_VALUE)
        and _all_within(calibration[SCALE], LARGEST_FACTOR),
        "a calibration is not finite, or is too large",
    )


def _check_weights(fitted_round: Round, combine: str) -> None:
    # `from_trees` lets a user subtract a tree. Any other weight is positive, so that a mean or a
    # median is defined.
    may_be_negative = combine == SUM and fitted_round.setup is None
    lowest = -LARGEST_FACTOR if may_be_negative else 0
    require(lowest < fitted_round.weight < LARGEST_FACTOR, "a round's weight is out of range")
    require(0 < fitted_round.rate < LARGEST_FACTOR, "a round's learning rate is out of range")
    require(0 <= fitted_round.shrink <= 1, "the factor of a round's dropped trees is out of range")


def _check_tree(tree: Tree, n_outputs: int, n_values: int) -> None:
    """All but the nodes' records. Each node must hold `n_values` values."""
    n_nodes = len(tree.nodes)
    require(n_nodes > 0, "a tree has no nodes")
    shape = (n_nodes, 1) if tree.votes is None else tree.votes.shape
    require(shape == (n_nodes, n_values), "a tree has the wrong number of values")
    require(0 <= tree.output <= n_outputs - n_values, "a tree's class is out of range")


def _check_nodes(trees: list[Tree], is_categorical: Bools) -> None:
    """Check the nodes of many trees at once, end to end, which is far quicker than by tree."""
    nodes = joined_nodes(trees)
    sizes = np.array([len(tree.nodes) for tree in trees])
    _check_gaps_and_shares(trees, nodes["threshold"], sizes)
    _check_links(nodes, sizes)

    is_inner = nodes["left"] >= 0
    for name in "left", "feature", "categories":
        require((is_inner | (nodes[name] == -1)).all(), "a leaf has a split")
    require(not (nodes["missing_left"] >> 1).any(), "a default direction is not 0 or 1")

    inner = np.flatnonzero(is_inner)
    features = nodes["feature"][inner]
    has_set = nodes["categories"] >= 0
    require(((features >= 0) & (features < len(is_categorical))).all(), "a feature is out of range")
    require(
        np.array_equal(has_set[inner], is_categorical[features]),
        "a split has a threshold on categories, or a set of categories on numbers",
    )
    # Within each tree, the categorical splits must number its sets 0, 1, 2 and so on.
    n_sets = np.array([len(tree.sets) for tree in trees])
    require(
        np.array_equal(np.add.reduceat(has_set, sizes.cumsum() - sizes, dtype=int), n_sets)
        and np.array_equal(nodes["categories"][has_set], ragged_range(0 * n_sets, n_sets)),
        "a category set is out of range",
    )

    votes = [tree.votes.ravel() for tree in trees if tree.votes is not None]
    values = np.concatenate([nodes["value"], *votes])
    require(_all_within(values, LARGEST_VALUE), "a leaf's value is not finite, or is too large")
    require(
        ((nodes["H"] >= 0) & (nodes["H"] <= LARGEST_VALUE) & (nodes["n"] >= 0)).all(),
        "a node's H or its count of rows is negative, or is not finite",
    )


def _check_gaps_and_shares(trees: list[Tree], thresholds: Floats, sizes: Ints) -> None:
    shares = np.concatenate([[], *(tree._shares for tree in trees if tree._shares is not None)])
    require(((shares >= 0) & (shares <= 1)).all(), "a node's share is not between 0 and 1")

    gaps = [tree._neighbours for tree in trees if tree._neighbours is not None]
    if gaps:
        thresholds = thresholds[np.repeat([tree._neighbours is not None for tree in trees], sizes)]
        below, above = np.concatenate(gaps).T
        is_in_gap = (below <= thresholds) & (thresholds < above)
        require((is_in_gap | ~np.isfinite(thresholds)).all(), "a threshold lies outside its gap")


def _check_links(nodes: Records, tree_sizes: Ints) -> None:
    """The children must make trees, so that every walk from a root ends in a leaf."""
    roots = tree_sizes.cumsum() - tree_sizes
    inner = np.flatnonzero(nodes["left"] >= 0)
    tree_of_inner = np.repeat(np.arange(len(tree_sizes)), tree_sizes)[inner]
    lefts = nodes["left"][inner]  # These count from their own tree's root.
    require((lefts < tree_sizes[tree_of_inner] - 1).all(), "a child index is out of range")

    lefts = lefts + roots[tree_of_inner]
    require((lefts > inner).all(), "a tree has a cycle, or a child that comes before its parent")
    # Each node must be reached in exactly one way: as a root, a left child or a right child.
    times_reached = np.bincount(np.concatenate([roots, lefts, lefts + 1]), minlength=len(nodes))
    require((times_reached == 1).all(), "a node does not have exactly one parent")


def _count_codes(schema: Schema) -> int:
    return max((len(known) for known in schema.categories.values()), default=0) + 1


def check_set_words(sets: Ints, schema: Schema) -> None:
    """For sets that a file holds as bits already."""
    n_words = sets.shape[1]
    bits_in_last = _count_codes(schema) - 64 * (n_words - 1)
    is_in_range = bits_in_last >= 64 or (
        bits_in_last > 0 and not (sets[:, -1] >> bits_in_last).any()
    )
    require(is_in_range, "a category code is out of range")


def pack_sets(sets: Sequence[Ints], schema: Schema) -> Ints:
    """Turn lists of category codes into `Tree.sets`, which has a row of 64-bit words for each."""
    if not sets:
        return NO_SETS
    n_codes = _count_codes(schema)
    listed = np.concatenate(sets)
    require(((listed >= 0) & (listed < n_codes)).all(), "a category code is out of range")
    # A code past the last word is in no set, so the words need reach only the largest that is.
    n_words = int(listed.max(initial=0)) // 64 + 1
    is_member = np.zeros((len(sets), 64 * n_words), bool)
    for row, codes in zip(is_member, sets):
        row[codes] = True
    return np.packbits(is_member, axis=1, bitorder="little").view("<i8")
