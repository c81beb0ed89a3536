"""Quickselect on one machine finds what radix selection finds on any number of them."""

import numpy as np
import pytest

from gbt.core import ranks
from gbt.core.comm import LOCAL
from gbt.kernels.runtime.threads import JobThreads


@pytest.mark.parametrize("n_rows, n_groups", [(1, 1), (40, 20), (300, 1), (5000, 7)])
@pytest.mark.parametrize("weighing", ["none", "even", "whole", "real"])
def test_both_ways_give_the_same_keys(n_rows, n_groups, weighing):
    random = np.random.default_rng(n_rows)
    groups = random.permutation(np.arange(n_rows) % n_groups)
    weights = {
        "none": np.empty(0),
        "even": np.full(n_rows, 0.3),
        "whole": 1.0 + random.integers(3, size=n_rows),
        "real": random.exponential(size=n_rows),
    }[weighing]
    normal = random.normal(size=n_rows)
    for values in normal, normal.round(), np.sort(normal), 0 * normal, 1e300 * normal.clip(0):
        for q in 0.5, 0.1, 0.999:
            with JobThreads(2, 10**6).at_work():
                here = ranks._quantile_keys_here(values, weights, groups, n_groups, q, LOCAL)
                anywhere = ranks._quantile_keys_anywhere(
                    values, weights, groups, n_groups, q, LOCAL
                )
            np.testing.assert_array_equal(here, anywhere)


def test_quantiles_are_numpys():
    values = np.random.default_rng(0).normal(size=200)
    groups = np.arange(200) % 2
    for q in 0.25, 0.5, 0.333:
        expected = np.quantile(values.reshape(-1, 2), q, 0, method="averaged_inverted_cdf")
        found = ranks.group_quantiles(values, np.empty(0), groups, 2, q, LOCAL)
        np.testing.assert_allclose(found, expected)
