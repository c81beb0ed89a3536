"""Choose the residuals whose means order rare categories (see `gbt.data.category_means`).

Each such column gets two orders. The first is by the residual from a constant, which is all that
the category says of y. Where other columns say far more, they drown that. So the second is by the
residual from a small pilot model of the other columns.
"""

import itertools
import math
from functools import partial

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.searched import SearchedTable
from gbt.core import keys
from gbt.core.notices import forwarded
from gbt.data import category_means
from gbt.data.category_means import CategoryOrders, cross_fitted_means, with_numbers
from gbt.data.checked import Data
from gbt.data.folds import cross_fitting_folds
from gbt.growth.distributed import shared_splitter
from gbt.growth.grower import MakeSplitter, local_splitter
from gbt.kernels.types import Floats

PILOT_ROUNDS = 10
PILOT_RATE = 0.5
PILOT_DEPTH = 4
PILOT_LEAF_ROWS = 100  # On small tables the pilot is shallower, so that it leaves residuals.
SEPARATE_SCORES = 5  # With more, the pilot grows one tree for all of them.
MOST_SCORES = 16  # More scores are mixed into this many, so that the columns stay few.

Residual = tuple[str, Floats, Floats]  # its name, g and h


def searched_table(config: Config, data: Data) -> SearchedTable:
    """The table to grow trees on. It depends on the rows and the loss, and not on the seed."""
    rare = category_means.columns_for_means(data, config.category_search)
    if not rare or config.base_learner != "tree":
        return SearchedTable(data, data)
    residuals = _residuals(config, data, rare)
    folds = cross_fitting_folds(data, category_means.FOLDS, "category means")
    features: list[int] = []
    places: list[int] = []
    means: list[Floats] = []
    columns: dict[int, Floats] = {}
    names: dict[int, str] = {}
    new_places = itertools.count(data.n_features)
    for feature in rare:
        codes = category_means.category_codes(data, feature)
        n_categories = len(data.schema.categories[feature])
        for k, (name, g, h) in enumerate(residuals):
            # The first order takes the column's own place, and the others are appended.
            place = next(new_places) if k else feature
            by_category, by_row = cross_fitted_means(data, folds, codes, n_categories, g, h)
            columns[place] = by_row
            names[place] = f"{data.schema.title(feature)}: {name}"
            features.append(feature)
            places.append(place)
            means.append(by_category)
    orders = CategoryOrders(f"{data.fingerprint} {rare}", features, means)
    return SearchedTable(data, with_numbers(data, columns, names), orders, places)


def pilot_config(config: Config, data: Data) -> Config:
    """Plain boosting on the model's own loss. Forests and AdaBoost take the usual one."""
    usual = "log_loss" if data.n_classes else "squared"
    depth = int(math.log2(max(data.n_active / PILOT_LEAF_ROWS, 2)))
    n_scores = max(data.n_classes, len(data.y), getattr(config.objective, "n_scores", 1))
    return Config(
        owner=config.owner,
        params={},
        reader=config.reader,
        booster="gradient",
        objective=config.objective if config.booster == "gradient" else usual,
        outputs="separate" if n_scores <= SEPARATE_SCORES else "shared",
        split_method="hist",
        criterion="newton",
        max_depth=min(depth, PILOT_DEPTH),
        max_leaves=None,
        **Config.AMOUNTS_OF_H,
        scaled=frozenset(Config.AMOUNTS_OF_H),
        bundling=True,
        max_conflict_rate=0.0,
        eval_metric=None,
        n_jobs=config.n_jobs,
        random_state=0,
        verbose=False,
    )


def splitter_for(data: Data) -> MakeSplitter:
    """A small model inside a fit sums its histograms over the machines that share its rows."""
    if data.comm.size > 1:
        return partial(shared_splitter, "data", data.comm, 0)
    return local_splitter


def _residuals(config: Config, data: Data, rare: list[int]) -> list[Residual]:
    """g and h at the best constant, and after the pilot, to which the rare columns are blank."""
    blank = np.zeros(data.n_rows)
    others = with_numbers(data, dict.fromkeys(rare, blank), dict.fromkeys(rare, ""))
    with forwarded(lambda message: None):  # The model itself gives any warning.
        table = SearchedTable(others, others)
        pilot = GradientBoosting(pilot_config(config, data), table, 0, splitter_for(data))
        pilot.fitter.weighs_nodes = False
        pilot.restore(pilot.begin(), [])
    found = _named(data, "mean residual", *pilot.gradients())
    if len(rare) == data.n_features:
        return found
    for _ in range(PILOT_ROUNDS):
        pilot.accept(pilot.advance(1, PILOT_RATE)[0])
    return found + _named(data, "mean residual after the other columns", *pilot.gradients())


def _named(data: Data, name: str, g: Floats, h: Floats) -> list[Residual]:
    """A residual for each score. g and h are [score, row], and are copied."""
    if len(g) == 1:
        return [(name, g[0].copy(), h[0].copy())]
    if len(g) <= MOST_SCORES:
        labels = range(len(g)) if data.classes is None else data.classes
        return [(f"{name}, {label}", g[k].copy(), h[k].copy()) for k, label in enumerate(labels)]
    draws = keys.uniform(keys.key("mixed scores"), MOST_SCORES * len(g))
    mixed = np.zeros((MOST_SCORES, data.n_rows))
    mean_h = np.zeros(data.n_rows)
    for k, signs in enumerate(np.sign(draws - 0.5).reshape(len(g), MOST_SCORES)):
        mixed += signs[:, None] * g[k]  # A matrix product's bits would depend on the threads.
        mean_h += h[k] / len(g)
    return [(f"{name}, mixture {k} of the scores", mixed[k], mean_h) for k in range(MOST_SCORES)]
