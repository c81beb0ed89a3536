"""Give a column of rare categories further columns, in which trees find its effects and not noise.

The search over sets sorts a node's categories by the very rows that it then splits. With a few
rows in each category, that fits their noise. So each node is offered two things in its place:

- Each category's *mean residual*, as a number. A training row gets the mean of the other folds'
  rows (Micci-Barreca, 2001). This finds what a category does, however rare it is.
- Sets of the *common* categories, which pay for what they would gain by chance: see
  `gbt.growth.category_cost`. This finds what the means miss, in any part of the table.

`gbt.data.category_orders` looks these columns up for any other rows.
"""

from dataclasses import replace

import numpy as np

from gbt.boosters.config import Config
from gbt.data.category_orders import CategoryOrders, looked_up
from gbt.data.checked import Data
from gbt.data.folds import Folds, cross_fitting_folds
from gbt.data.table import with_columns
from gbt.extras.mean_residuals import Codes, MeanResiduals
from gbt.extras.pilot import Residual, pilot_residuals, tilted_residuals
from gbt.growth.category_cost import FREE_CATEGORIES
from gbt.kernels.types import Floats, Ints

FOLDS = 5
FEW_LEVELS = 12  # So many categories gain nothing from means,
AMPLE_ROWS = 500  # and in gradient boosting, nor do those that have so many rows each.
COMMON_ROWS = 10  # A category of fewer rows would add only to the price of a set.
BITS_A_ROW = 1024  # The sets of one tree take at most so many, however deep it grows.

# In standard errors. Means that differ less clearly would be one more column of noise.
CLEAR_EFFECT = 2.5
CLEAR_SLOPE = 4.0  # This is more, since so many slopes are tried.
MOST_SLOPES = 3


def with_category_means(config: Config, data: Data) -> Data:
    """The rows to train on. They depend on the rows and the loss, and not on the seed.

    Any orders that the data has already are those of a model's earlier rounds. They stay, so that
    its trees can be read, but are searched only if these rows give the very same ones again.
    """
    rare = _rare_columns(config, data) if config.base_learner == "tree" else {}
    if not (rare or data.schema.orders):
        return data
    plain = data.without_orders
    common = {feature: _common_categories(config, plain, sizes) for feature, sizes in rare.items()}
    # Sets are searched in the user's own column if all its categories are common.
    unsearched = [feature for feature, sizes in rare.items() if len(common[feature]) < len(sizes)]

    all_orders = list(data.schema.orders)
    means_of_rows: dict[int, Floats] = {}  # by place in `all_orders`
    folds = cross_fitting_folds(plain, FOLDS, "category means") if rare else []
    for feature, residuals in _choose_residuals(config, plain, list(rare)).items():
        needs_column = feature in unsearched and len(common[feature]) > 0
        if residuals or needs_column:
            own_column = common[feature] if needs_column else None
            orders, by_row = _cross_fitted(plain, folds, feature, residuals, own_column)
            if not any(map(orders.equals, all_orders)):
                all_orders.append(orders)
            means_of_rows[list(map(orders.equals, all_orders)).index(True)] = by_row

    schema = data.schema.with_orders(all_orders)
    columns = dict(zip(schema.looked_up, looked_up(plain.table, all_orders)))
    mean_columns: list[int] = []
    for place, features in enumerate(schema.features_of_orders):
        if place in means_of_rows:
            columns.update(zip(features, means_of_rows[place]))
            mean_columns += features[: len(means_of_rows[place])]
        else:
            unsearched += features
    rows = plain.with_table(schema, with_columns(plain.table, columns) if columns else plain.table)
    return replace(rows, mean_columns=tuple(mean_columns), unsearched=tuple(unsearched))


def without_rare_categories(config: Config, data: Data) -> Data:
    """The rows for a tree that cannot have means: a category that is not common is missing."""
    columns = {}
    for feature, sizes in _rare_columns(config, data).items():
        codes = Codes.of(data, feature).of_rows
        is_common = np.append(sizes >= COMMON_ROWS, False)
        columns[feature] = np.where(is_common[codes], codes, np.nan)
    return data.with_table(data.schema, with_columns(data.table, columns)) if columns else data


def _rare_columns(config: Config, data: Data) -> dict[int, Ints]:
    """For each column that may get means, its categories' numbers of rows. Copies count as one.

    A column that has an order of its own keeps that.
    """
    # A tree that is fitted to y itself prices its sets by all of y's variance, and not by that of
    # the noise. Where there is little noise, only means get past that price.
    is_forest = config.booster == "bagging" and "n_estimators" in config.params
    few_levels = FREE_CATEGORIES if is_forest else FEW_LEVELS
    ample_rows = AMPLE_ROWS if config.booster == "gradient" else np.inf
    rare = {}
    for feature, known in sorted(data.schema.categories.items()):
        is_wanted = config.category_search == "means"
        may_be_rare = config.category_search == "auto" and len(known) > few_levels
        if feature in data.schema.ordered or not (is_wanted or may_be_rare):
            continue
        sizes = Codes.of(data, feature).sizes(data.distinct_rows, data.comm)[:-1]
        levels = np.count_nonzero(sizes)
        suits_sets = sizes.sum() / max(levels, 1) >= ample_rows and levels <= BITS_A_ROW
        if is_wanted or (levels > few_levels and not suits_sets):
            rare[feature] = sizes
    return rare


def _common_categories(config: Config, data: Data, sizes: Ints) -> Ints:
    """The codes of the categories that sets are searched over: none, unless sets pay for chance.

    A set has a bit for each, so a tree that may have very many leaves gets only the largest.
    """
    penalty = config.category_penalty
    pays_for_chance = config.prices_sets if isinstance(penalty, str) else penalty >= 1
    if config.category_search == "means" or not pays_for_chance:
        return np.empty(0, np.int64)
    most_leaves = min(config.most_leaves, 2 ** min(config.max_depth or 64, 64))
    leaf_rows = max(data.n_active // most_leaves, int(config.min_samples_leaf))
    largest = np.argsort(-sizes, kind="stable")[: BITS_A_ROW * leaf_rows]
    return np.sort(largest[sizes[largest] >= COMMON_ROWS])


def _choose_residuals(config: Config, data: Data, rare: list[int]) -> dict[int, list[Residual]]:
    """For each rare column, the residuals in whose means its categories clearly differ."""
    if not rare:
        return {}
    first, last = pilot_residuals(config, data, rare)
    if config.category_search == "means":
        return dict.fromkeys(rare, first + last)

    columns = [Codes.of(data, feature) for feature in rare]

    def effects(residual: Residual) -> list[float]:
        return list(map(MeanResiduals(data, residual).effect, columns))

    chosen: dict[int, list[Residual]] = {feature: [] for feature in rare}
    for residual in first + last:
        for feature, effect in zip(rare, effects(residual)):
            if effect >= CLEAR_EFFECT:
                chosen[feature].append(residual)

    slopes: dict[int, list[tuple[float, Residual]]] = {feature: [] for feature in rare}
    for residual in tilted_residuals(data, last, rare):
        for feature, effect in zip(rare, effects(residual)):
            if effect >= CLEAR_SLOPE:
                found = [*slopes[feature], (effect, residual)]
                slopes[feature] = sorted(found, key=lambda pair: -pair[0])[:MOST_SLOPES]
    return {f: chosen[f] + [residual for _, residual in slopes[f]] for f in rare}


def _cross_fitted(
    data: Data, folds: Folds, feature: int, residuals: list[Residual], common: Ints | None
) -> tuple[CategoryOrders, Floats]:
    """What a model keeps of one column, and the training rows' own means as [order, row]."""
    codes = Codes.of(data, feature)
    by_category = np.empty((len(residuals), codes.n_categories))
    by_row = np.empty((len(residuals), data.n_rows))
    for order, residual in enumerate(residuals):
        by_category[order], by_row[order] = MeanResiduals(data, residual).cross_fitted(codes, folds)

    # An unseen category is read as missing. If trees learn no way for those, it counts as average.
    sizes = codes.sizes(data.rows, data.comm)
    default = np.nan if sizes[-1] else 0.0
    by_category[:, sizes[:-1] == 0] = default
    names = tuple(name for name, _, _ in residuals)
    orders = CategoryOrders(feature, names, by_category, default, common)

    # A row of no weight is in no sum, so it gets its category's mean, as a new row would.
    as_new = np.union1d(data.weightless, np.flatnonzero(codes.of_rows == codes.n_categories))
    by_row[:, as_new] = orders.look_up(codes.of_rows[as_new], slice(len(names)))
    return orders, by_row
