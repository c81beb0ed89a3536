"""Copied rows share a fold, and rows that are equal by nature do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbt
from gbt.data import folds
from gbt.data.dataset import Given

RANDOM = np.random.default_rng(0)
ORIGINALS = RANDOM.integers(300, size=900)  # Each row is a copy of one of 300.
X = RANDOM.normal(size=(300, 3)) * (RANDOM.random((300, 3)) < [0.5, 1, 1])
Y = RANDOM.random(300) < 0.3


def read(table, y, **params):
    return gbt.BoostingClassifier(**params)._reader.read(Given(table, y))


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array, pd.DataFrame])
def test_each_row_is_led_to_its_first_copy(form):
    expected = [ORIGINALS.tolist().index(original) for original in ORIGINALS]
    assert read(form(X[ORIGINALS]), Y[ORIGINALS]).first_copies.tolist() == expected
    assert read(form(X), Y).first_copies is None


@pytest.mark.parametrize("cv", [None, 3])
def test_no_fold_parts_a_row_from_its_copies(cv):
    data = read(X[ORIGINALS], Y[ORIGINALS], cv=cv)
    found = folds.cross_fitting_folds(data, 5, "test")
    assert sorted(np.concatenate([held for _, held in found])) == list(range(900))
    found += folds.judging_folds(data, 5, "test") + folds.tuning_folds(data, 5, 0)
    trained, _ = folds.hold_out(data, 0.2, 0)
    for train, held in [*found, (trained.rows, trained.weightless)]:
        assert len(held) > 100 and not set(ORIGINALS[train]) & set(ORIGINALS[held])


@pytest.mark.parametrize("share", [0.03, 0.5])
def test_rows_that_are_equal_by_nature_have_targets_of_their_own(share):
    y = np.random.default_rng(1).random(900) < share
    assert read(X[ORIGINALS], y).first_copies is None


def test_a_table_of_a_few_categories_has_no_copies_even_without_noise():
    table = np.column_stack([ORIGINALS % 50, ORIGINALS // 50])
    assert read(table, Y[ORIGINALS]).first_copies is None
