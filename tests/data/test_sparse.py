import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbt
from tests.tables import METHODS, assert_same_model, frame


def thin(rows=500, seed=0):
    """Columns from nearly empty to full, some one-hot groups, and a few NaN."""
    random = np.random.default_rng(seed)
    shares = np.array([0.02, 0.05, 0.08, 0.2, 0.5, 0.9, 1, 0])
    X = random.normal(size=(rows, 8)) * (random.random((rows, 8)) < shares)
    X = np.column_stack([X, *(np.eye(k)[random.integers(k, size=rows)] for k in (5, 30))])
    y = X @ random.normal(size=X.shape[1]) + 0.1 * random.normal(size=rows)
    X[random.integers(rows, size=9), [1, 3, 5] * 3] = np.nan
    return X, y


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("extra", [{}, {"missing": 0}, {"subsample": 0.6, "min_samples_leaf": 3}])
def test_sparse_and_dense_give_one_model(method, extra):
    X, y = thin()
    model = gbt.BoostingRegressor(split_method=method, n_estimators=5, random_state=0, **extra)
    dense = model._unfitted().fit(X, y)
    columns = pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0))
    for form in sparse.csr_matrix(X), sparse.csc_array(X), sparse.coo_array(X), columns:
        assert_same_model(model.fit(form, y), dense)
        np.testing.assert_array_equal(model.predict(form), dense.predict(X))


def test_the_sparse_scan_equals_a_scan_of_every_row():
    X, y = thin()
    X = X.round(1)
    for method in "exact", "hist":  # after a shift, no value is the absent one
        model = gbt.BoostingRegressor(split_method=method, n_estimators=5)
        expected = model.fit(X + 100, y).predict(X + 100)
        np.testing.assert_array_equal(model.fit(sparse.csr_array(X), y).predict(X), expected)


def test_missing_zero_reads_absent_entries_as_nan():
    X, y = thin()
    gaps = np.where(X == 0, np.nan, X)
    model = gbt.BoostingRegressor(n_estimators=5, missing=0).fit(sparse.csr_array(X), y)
    assert_same_model(model, gbt.BoostingRegressor(n_estimators=5).fit(gaps, y))


def test_untidy_matrices():
    X, y = thin()
    tidy, order = sparse.coo_array(X), np.random.default_rng(0).permutation
    rows, columns = (np.tile(own, 3) for own in tidy.coords)
    values = np.concatenate([tidy.data / 2, tidy.data / 2, np.zeros(tidy.nnz)])
    columns[-tidy.nnz :] = 7  # explicit zeros
    at = np.lexsort((order(len(rows)), rows))
    starts = np.searchsorted(rows[at], np.arange(len(X) + 1))
    untidy = sparse.csr_array((values[at], columns[at].astype("i8"), starts), X.shape)
    before, model = untidy.indices.copy(), gbt.BoostingRegressor(n_estimators=3)
    assert_same_model(model._unfitted().fit(untidy, y), model.fit(X, y))
    np.testing.assert_array_equal(untidy.indices, before)


@pytest.mark.parametrize("method", METHODS)
def test_a_huge_empty_table_is_never_made_dense(method):
    X = sparse.random_array((200_000, 5_000), density=3e-5, rng=np.random.default_rng(0))
    y, model = (
        X.sum(axis=1),
        gbt.BoostingRegressor(split_method=method, n_estimators=1, max_depth=3),
    )
    model.fit(X, y).predict(X)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # one byte for each cell would be 1e9


@pytest.mark.parametrize("method", ["hist", "approx"])
def test_bundles_hold_exclusive_columns_and_change_nothing(method):
    X, y = thin()
    on, off = (
        gbt.BoostingRegressor(split_method=method, bundling=own, n_estimators=5).fit(X, y)
        for own in (True, False)
    )
    assert_same_model(on, off)
    assert off.bundles_ == [] and max(map(len, on.bundles_)) >= 5
    assert all((X[:, own] != 0).sum(axis=1).max() == 1 for own in on.bundles_)


def test_conflicts_stay_within_their_rate():
    random = np.random.default_rng(0)
    X = (random.random((2000, 40)) < 0.04) * 1.0
    y = X @ random.normal(size=40)
    model = gbt.BoostingRegressor(max_conflict_rate=0.02, n_estimators=5).fit(X, y)
    hidden = [(X[:, own].sum(axis=1) - 1).clip(0).sum() for own in model.bundles_]
    assert 0 < max(hidden) <= 40
    assert model.history_.iloc[-1, 0] == pytest.approx(np.std(model.predict(X) - y), rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_the_best_set_of_categories_is_found(method):
    random = np.random.default_rng(0)
    codes = random.integers(7, size=200)
    X, y = (
        pd.DataFrame({"c": list("abcdefg")}).iloc[codes],
        np.sin(5.0 * codes) + random.normal(size=200),
    )
    model = gbt.BoostingRegressor(
        split_method=method, n_estimators=1, reg_lambda=0, category_smoothing=0
    )
    sets = (np.isin(codes, own) for k in range(1, 7) for own in itertools.combinations(range(7), k))
    best = max(y.var() * 200 - y[m].var() * m.sum() - y[~m].var() * (~m).sum() for m in sets) / 2
    assert model.fit(X, y).trees_[0].nodes["gain"][0] == pytest.approx(best)


@pytest.mark.parametrize("method", METHODS)
def test_the_category_penalty_by_hand(method):
    """The set {a, b} gains 8 and the flag 2. With φ = Σg²/n = 2.5, four categories cost 5/π."""
    X = pd.DataFrame({"set": list("aabbccdd"), "flag": [0.0, 1] * 4})
    y = np.repeat([-1, 1], 4) * 2**0.5 + np.tile([-1, 1], 4) * 0.5**0.5

    def root(penalty, table=X):
        model = gbt.BoostingRegressor(
            split_method=method, n_estimators=1, max_depth=1, reg_lambda=0, category_penalty=penalty
        )
        return model.fit(table, y).explain_split(table, y, 0, 0)

    even = (8 - 2) / (5 / np.pi)
    assert root(0.99 * even).candidates.query("chosen")["gain"].item() == pytest.approx(8)
    found = root(1.01 * even).candidates
    assert found.query("chosen")["feature"].item() == "flag"
    assert found["reason"][found["gain"].idxmax()] == "category penalty"
    assert "category_penalty" in root(6, X[["set"]]).stopped


def test_categories_are_matched_by_value():
    X, y = frame()
    model = gbt.BoostingRegressor(n_estimators=20).fit(X, y)
    recoded = X.assign(
        kind=X["kind"].cat.set_categories(["z", "c", "a", "b"]), town=X["town"].astype("category")
    )
    np.testing.assert_array_equal(model.predict(recoded), model.predict(X))
    np.testing.assert_array_equal(
        model.predict(X.assign(town="new")), model.predict(X.assign(town=None))
    )


@pytest.mark.parametrize("method", METHODS)
def test_thousands_of_categories_and_smoothing_bars_none(method):
    codes = np.arange(9000) % 3000
    X, y = pd.DataFrame({"id": codes.astype(str)}), codes % 7 < 3
    model = gbt.BoostingClassifier(split_method=method, n_estimators=3, category_smoothing=100)
    assert model.fit(X, y).score(X, y) == 1
