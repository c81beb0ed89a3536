"""A printed threshold is the model's own, and sends rows the way that the model does."""

import numpy as np
import pandas as pd
import pytest

import gbt


def stump(values):
    X = pd.DataFrame({"x": values})
    return gbt.DecisionTreeRegressor(max_depth=1).fit(X, np.arange(len(X)) > 0).trees_[0]


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ([14, 34], "24"),
        ([0.1, 0.2], "0.15"),
        (np.float32([0.1, 0.2]), "0.15"),
        (np.float32([1234.56, 1234.57]), "1234.565"),
        ([-1, 100], "49.5"),
        ([-0.1 - 0.2, 0.3], "0"),
        ([1999, 2000], "1999.5"),
        ([1_700_000_000, 1_700_000_001], "1700000000.5"),
        ([0, 2 / 3], "0.33333"),
        (pd.to_datetime(["2024-01-01", "2024-01-02"]), "2024-01-01 12:00:00"),
        (pd.to_datetime(["2024-01-01", "2024-01-03"]), "2024-01-02"),
        (pd.to_timedelta([1, 2], unit="s"), "0 days 00:00:01.500000"),
    ],
)
def test_the_midpoint_is_printed(values, printed):
    assert stump(values).describe(0) == f"x ≤ {printed}"


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_printed_thresholds_part_training_rows_alike_and_nearly_all_new_ones(method):
    random = np.random.default_rng(0)
    X, new = (
        pd.DataFrame(
            {
                "wide": np.exp(8 * random.normal(size=n)),
                "single": random.normal(size=n).astype("f4"),
                "close": 1 + 1e-14 * random.normal(size=n),
            }
        )
        for n in (60, 5000)
    )
    model = gbt.DecisionTreeRegressor(split_method=method).fit(X, random.normal(size=60))
    tree = model.trees_[0]
    for node, split in tree.to_frame().dropna(subset="threshold").iterrows():
        name, threshold = split["feature"], split["threshold"]
        printed = float(tree.threshold_text(node))
        assert (X[name] <= printed).equals(X[name].astype(float) <= threshold)
        assert ((new[name] <= printed) != (new[name].astype(float) <= threshold)).mean() < 1e-3
        assert printed == pytest.approx(threshold, rel=1e-5)


@pytest.mark.parametrize("search", ["sets", "means"])
def test_a_split_names_only_the_categories_that_reach_it(search):
    level = np.arange(400) % 4
    X = pd.DataFrame({"town": pd.Categorical.from_codes(level, list("abcd"))})
    model = gbt.DecisionTreeRegressor(max_depth=2, category_search=search).fit(X, 1.0 * level)
    tree = model.trees_[0]
    assert tree.describe(0) in ("town ∈ {a, b}", "town ∈ {c, d}")
    assert {len(tree.describe(node)) for node in (1, 2)} == {len("town ∈ {a}")}


def test_a_leaf_says_that_it_is_one():
    X = pd.DataFrame({"x": [0, 0], "town": pd.Categorical(["a", "b"])})
    tree = gbt.DecisionTreeRegressor().fit(X, [3, 3.5]).trees_[0]
    for leaf in 1, 2:
        assert tree.describe(leaf) == f"a leaf, with value {tree.values[leaf, 0]:g}"
        assert (tree.column_of(leaf), tree.threshold_text(leaf)) == (-1, "")
        assert tree.categories_left(leaf) is None and not len(tree.set_codes(leaf))
