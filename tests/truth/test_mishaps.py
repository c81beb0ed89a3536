"""Each kind of model is near the truth, and stays so whatever happens to real tables.

A seeded share of the grid runs by default. `GBT_WHOLE_GRID=1` runs all of it.
"""

import os
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters
from sklearn.base import is_classifier

from tests.truth.worlds import N_NEW, SUBJECTS

N_ROWS = 1500
SHARE = 1.0 if os.environ.get("GBT_WHOLE_GRID") else 0.12


def some_of(cases):
    is_drawn = np.random.default_rng(0).random(len(cases)) < SHARE
    return [case for case, drawn in zip(cases, is_drawn) if drawn]


@cache
def clean_error(name):
    subject = SUBJECTS[name]
    return subject.error(subject.fit(subject.rows(N_ROWS, 0)), subject.rows(N_NEW, 1))


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_clean_table_gives_the_truth(name):
    assert clean_error(name) < SUBJECTS[name].bound


# A mishap takes the training rows and the new ones, and returns both with any parameters.


def with_noise(draw):
    def mishap(rows, new):
        column = pd.Series(draw(np.random.default_rng(2), len(rows.f) + N_NEW))
        return (
            rows.with_column(noise=column[:-N_NEW].values),
            new.with_column(noise=column[-N_NEW:].values),
            {},
        )

    return mishap


def noise_categories(n_levels):
    return with_noise(lambda random, n: pd.Categorical(random.integers(n_levels, size=n)))


def copied_rows(rows, new):
    """A join has repeated a third of the rows, each with its order number."""
    rows, new, _ = MISHAPS["an id as text"](rows, new)
    return rows.take(np.r_[0:N_ROWS, np.tile(np.arange(0, N_ROWS, 3), 2)]), new, {}


def mistyped(rows, new):
    return replace(rows, y=np.where(np.arange(N_ROWS) == 7, 1e4, rows.y)), new, {}


def sorted_rows(rows, new):
    return rows.take(np.argsort(rows.y, kind="stable")), new, {}


def reordered_columns(rows, new):
    return replace(rows, X=rows.X.iloc[:, ::-1]), replace(new, X=new.X.iloc[:, [2, 0, 3, 1]]), {}


def rare_class(rows, new):
    return replace(rows, y=np.where(np.isin(np.arange(N_ROWS), [5, 900]), 9, rows.y)), new, {}


def weighted(weights):
    return lambda rows, new: (replace(rows, more=rows.more | {"sample_weight": weights}), new, {})


def split_by(cv, has_groups=False):
    more = {"groups": np.arange(N_ROWS) // 20 * 7 % 25} if has_groups else {}
    return lambda rows, new: (replace(rows, more=rows.more | more), new, {"cv": cv})


MISHAPS = {
    "a column of noise": with_noise(lambda random, n: random.normal(size=n)),
    "8 categories of noise": noise_categories(8),
    "30 categories of noise": noise_categories(30),
    "300 categories of noise": noise_categories(300),
    "an id as a number": with_noise(lambda random, n: np.arange(n)),
    "an id as text": with_noise(lambda random, n: pd.Categorical([f"id{k}" for k in range(n)])),
    "copied rows": copied_rows,
    "a mistyped y": mistyped,
    "sorted rows": sorted_rows,
    "reordered columns": reordered_columns,
    "a rare class": rare_class,
    "small weights": weighted(np.full(N_ROWS, 1e-7)),
    "uneven small weights": weighted(np.random.default_rng(0).uniform(1e-4, 2e-4, N_ROWS)),
}
SPLITTERS = {
    "KFold": split_by(splitters.KFold(4)),
    "ShuffleSplit": split_by(splitters.ShuffleSplit(3, test_size=0.2, random_state=0)),
    "RepeatedKFold": split_by(splitters.RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)),
    "TimeSeriesSplit": split_by(splitters.TimeSeriesSplit(4)),
    "PredefinedSplit": split_by(splitters.PredefinedSplit((np.arange(N_ROWS) >= 1100) - 1)),
    "GroupKFold": split_by(splitters.GroupKFold(4), has_groups=True),
    "groups": split_by(None, has_groups=True),
}


def applies(subject, mishap):
    model = subject.model
    if mishap in SPLITTERS:
        values = [getattr(model, name, None) for name in ("n_estimators", "ccp_alpha")]
        is_narrow = "Quantile" in str(model) or "normal" in str(model)
        stops = getattr(model, "early_stopping_rounds", None)
        return "auto" in values or model.calibration is True or is_narrow or stops
    takes_more_classes = is_classifier(model) and "exponential" not in str(model)
    needs = {"a mistyped y": subject.is_robust, "a rare class": takes_more_classes}
    return needs.get(mishap, True)


# How far the error may rise, where that is more than a tenth of the best constant's.
TOLERANCES = {
    # Every new id lies beyond the old ones, and so shares the leaves of the last few rows.
    "an id as a number": 0.3,
    # A third class makes it another model: a softmax, or AdaBoost with another level of chance.
    "a rare class": 0.15,
    "copied rows": 0.15,  # They are uneven weights, which leave fewer rows' worth of data.
}
GRID = [
    (name, mishap)
    for name, subject in SUBJECTS.items()
    for mishap in MISHAPS | SPLITTERS
    if applies(subject, mishap)
]


@pytest.mark.parametrize(("name", "mishap"), some_of(GRID))
def test_a_mishap_costs_little(name, mishap):
    subject = SUBJECTS[name]
    rows, new, params = (MISHAPS | SPLITTERS)[mishap](
        subject.rows(N_ROWS, 0), subject.rows(N_NEW, 1)
    )
    error = subject.error(subject.fit(rows, **params), new)
    assert error < max(clean_error(name) + TOLERANCES.get(mishap, 0.1), subject.bound)
    if mishap == "small weights":
        assert error == pytest.approx(clean_error(name), abs=0.03)


# The numbers of rows at which some rule changes.
CUT_OFFS = [
    ("intervals", 5000),  # ten folds, or five
    ("accurate", 1000),  # crosses are tried
    ("accurate", 3000),  # four folds, or two
    ("accurate", 15_000),  # two folds, or one
    ("squared", 256),  # a bin for each value
    ("band", 256),
]


@pytest.mark.parametrize(("name", "n_rows"), CUT_OFFS if SHARE == 1 else CUT_OFFS[1::3])
def test_one_more_row_makes_no_jump(name, n_rows):
    subject = SUBJECTS[name]
    rows, new = subject.rows(n_rows + 1, 0), subject.rows(N_NEW, 1)
    errors = [
        subject.error(subject.fit(rows.take(np.arange(n))), new) for n in (n_rows - 1, n_rows + 1)
    ]
    assert errors[0] == pytest.approx(errors[1], abs=0.06)


@pytest.mark.parametrize(
    "name", some_of(["squared", "logistic", "forest", "poisson", "softmax"]) or ["squared"]
)
def test_one_more_category_makes_no_jump(name):
    subject = SUBJECTS[name]
    for n_levels in 3, 5, 6, 9, 12, 16, 17, 20, 33, 65, 129:
        rows, new, _ = noise_categories(n_levels)(subject.rows(N_ROWS, 0), subject.rows(N_NEW, 1))
        assert subject.error(subject.fit(rows), new) == pytest.approx(clean_error(name), abs=0.06)
