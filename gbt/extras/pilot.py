"""The small pilot model, and the residuals whose means order rare categories.

Such a column can get three kinds of order. The first is by the residual from a constant: all that
the category says of y. Where other columns say far more, they drown that. So the second is by the
residual from a small pilot model of the other columns. The third is by a slope on another column.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.loop import RoundLoop
from gbt.core import keys
from gbt.core.notices import forwarded
from gbt.data.checked import Data
from gbt.data.table import dense_columns
from gbt.growth.distributed import shared_splitter
from gbt.growth.grower import MakeSplitter, local_splitter
from gbt.kernels.types import Floats

PILOT_ROUNDS = 10
PILOT_RATE = 0.5
PILOT_DEPTH = 4
PILOT_LEAF_ROWS = 100  # On small tables the pilot is shallower, so that it leaves residuals.
SEPARATE_SCORES = 5  # With more, the pilot grows one tree for all of them.
MOST_SCORES = 16  # More scores are mixed into this many, so that the columns stay few.
MOST_TILTS = 48  # pairs of a column and a score that are tried for a slope
AFTER_PILOT = "mean residual after the other columns"


class Residual(NamedTuple):
    name: str
    g: Floats  # [row]
    h: Floats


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
        learning_rate=PILOT_RATE,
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


def pilot_residuals(
    config: Config, data: Data, rare: list[int]
) -> tuple[list[Residual], list[Residual]]:
    """g and h at the best constant, and after the pilot, which does not search the rare columns."""
    # Training notes the columns that have gaps in its schema, so the pilot gets a copy.
    others = replace(data, schema=replace(data.schema), unsearched=tuple(rare), recent=None)
    with forwarded(lambda message: None):  # The model itself gives any warning.
        recipe = GradientBoosting(pilot_config(config, data), others, 0, splitter_for(data))
        recipe.fitter.weighs_nodes = False
        pilot = RoundLoop(recipe, None)
        pilot.step(0)
    found = _named(data, "mean residual", *recipe.gradients())
    if len(rare) == data.n_features:
        return found, []
    pilot.step(PILOT_ROUNDS)
    return found, _named(data, AFTER_PILOT, *recipe.gradients())


def tilted_residuals(data: Data, residuals: list[Residual], rare: list[int]) -> Iterator[Residual]:
    """Each residual, with its sign turned in the rows that lie low in one of the other columns.

    A category's mean of that is its slope on the column. Slopes that cancel over all the categories
    give no first split any gain, and only after such a split could a set pay its price.
    """
    others = [feature for feature in range(data.schema.n_inputs) if feature not in rare]
    for feature, residual in itertools.islice(itertools.product(others, residuals), MOST_TILTS):
        values = dense_columns(data.table, [feature])[:, 0]
        is_known = np.abs(values) < 1e100
        values = np.where(is_known, values, 0.0)
        middle = data.mean(values) / (data.mean(is_known.astype(float)) or 1.0)
        sides = np.sign(values - middle) * is_known
        sides -= data.mean(sides)  # Or else what a category does alone would look like a slope.
        name = residual.name.replace(AFTER_PILOT, f"slope on {data.schema.title(feature)}")
        yield Residual(name, residual.g * sides, residual.h * sides * sides)


def _named(data: Data, name: str, g: Floats, h: Floats) -> list[Residual]:
    """A residual for each score. g and h are [score, row], and are copied."""
    if len(g) == 1:
        return [Residual(name, g[0].copy(), h[0].copy())]
    if len(g) <= MOST_SCORES:
        labels = range(len(g)) if data.classes is None else data.classes
        return [
            Residual(f"{name}, {label}", g[k].copy(), h[k].copy()) for k, label in enumerate(labels)
        ]
    draws = keys.uniform(keys.key("mixed scores"), MOST_SCORES * len(g))
    mixed = np.zeros((MOST_SCORES, data.n_rows))
    mean_h = np.zeros(data.n_rows)
    for k, signs in enumerate(np.sign(draws - 0.5).reshape(len(g), MOST_SCORES)):
        mixed += signs[:, None] * g[k]  # A matrix product's bits would depend on the threads.
        mean_h += h[k] / len(g)
    return [
        Residual(f"{name}, mixture {k} of the scores", mixed[k], mean_h) for k in range(MOST_SCORES)
    ]
