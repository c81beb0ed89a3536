"""A rare value that lies far from the rest gets a bin of its own."""

import numpy as np
import pytest
from scipy import sparse

import gbt
from gbt.data.edges import quantile_thresholds


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("code", [-999.0, 0.0, 50.0, 9999.0, np.inf])
def test_a_code_is_told_from_the_real_values_beside_it(code, form):
    x = np.concatenate([np.full(12, code), np.linspace(1, 2, 9000), np.linspace(98, 99, 9000)])
    model = gbt.BoostingRegressor(n_estimators=50, max_depth=2)
    model.fit(form(x[:, None]), 5.0 * (x == code))
    found = model.predict([[code], [1.0001], [1.9999], [98.0001], [98.9999]])
    np.testing.assert_allclose(found, [5, 0, 0, 0, 0], atol=0.1)


def test_each_of_a_family_of_codes_has_a_bin():
    random = np.random.default_rng(0)
    values = np.concatenate([[-9, -8, -7], np.sort(random.uniform(18, 90, 20_000))])
    thresholds = quantile_thresholds(values, np.ones(len(values), np.int64), 255)
    assert np.searchsorted(thresholds, values[:4]).tolist() == [0, 1, 2, 3]
    assert len(thresholds) == 254


@pytest.mark.parametrize("n_bins", [2, 5, 16, 255])
def test_many_clusters_get_no_more_bins_than_were_asked_for(n_bins):
    random = np.random.default_rng(0)
    values = np.unique(1000 * random.integers(300, size=20_000) + random.random(20_000))
    thresholds = quantile_thresholds(values, np.ones(len(values), np.int64), n_bins)
    assert 0.7 * n_bins <= len(thresholds) + 1 <= n_bins


@pytest.mark.parametrize("shape", ["normal", "exponential", "lognormal"])
def test_an_ordinary_tail_keeps_bins_of_even_weight(shape):
    draw = getattr(np.random.default_rng(0), shape)
    values = np.sort(draw(size=25_500))
    thresholds = quantile_thresholds(values, np.ones(len(values), np.int64), 255)
    assert set(np.bincount(np.searchsorted(thresholds, values))) == {100}


@pytest.mark.parametrize("weights", [None, np.arange(60) % 2, 1.0 + np.arange(60)])
@pytest.mark.parametrize("missing", [np.nan, 0])
def test_columns_of_flags_get_the_bins_that_a_dense_table_does(weights, missing):
    random = np.random.default_rng(0)
    X = (random.random((60, 10)) < 0.3) * 1.0
    X[:, 0], X[:, 1], X[:, 9] = 0, 1, 0
    X[:, 2] *= 3
    X[59, 3], X[0, 4], X[7, 5] = 2, -1, np.nan
    X[:, 6] = np.arange(60) == 0  # Its only 1 may be in a row of no weight.
    model = gbt.BoostingRegressor(missing=missing)
    dense, stored = (
        model.start(table, X[:, 7], weights).step()._recipe.grower.fixed.layout
        for table in (X, sparse.csr_array(X))
    )
    for f in range(10):
        np.testing.assert_array_equal(stored.values_of(f), dense.values_of(f))
