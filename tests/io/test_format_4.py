"""What version 4 changed in the model file: the columns that are looked up by category."""

import json

import numpy as np
import pytest

import gbt
from tests.io.test_files import SAVED, mutations
from tests.saved import record

ROWS = record.training_rows("common categories")


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("format 4") / "model.json"
    record.models_since_format_4()["common categories"].fit(**ROWS).save(path)
    return path.read_text("utf-8")


def test_the_file_is_what_the_manual_says(text):
    document = json.loads(text)
    table = ROWS["X"]
    (orders,) = document["orders"].values()
    codes = [document["columns"]["categories"]["1"].index(shop) for shop in table["shop"]]
    common = [orders["common"].index(c) if c in orders["common"] else np.nan for c in codes]
    rows = np.column_stack([table["price"], codes, *np.array(orders["means"])[:, codes], common])

    def value(tree, row, node=0):
        if tree["left"][node] < 0:
            return tree["value"][node]
        x = row[tree["feature"][node]]
        if tree["categories"][node] >= 0:
            goes_left = (x in tree["sets"][tree["categories"][node]]) != tree["missing_left"][node]
        else:
            goes_left = x <= float(tree["threshold"][node])
        return value(tree, row, tree["left"][node] + (not goes_left))

    trees = [tree for each in document["rounds"] for tree in each["trees"]]
    assert {2, rows.shape[1] - 1} <= {feature for tree in trees for feature in tree["feature"]}
    expected = [document["base"][0] + sum(value(tree, row) for tree in trees) for row in rows]
    model = record.models_since_format_4()["common categories"].fit(**ROWS)
    np.testing.assert_allclose(model.predict(table), expected)


DAMAGES = [
    ("feature", lambda _: 0, "column that has no categories"),
    ("feature", lambda _: 2, "column that has no categories"),
    ("means", lambda means: [each[:5] for each in means], "a mean for each category"),
    ("means", lambda means: [[*each, 0.0] for each in means], "a mean for each category"),
    ("means", lambda means: means[1:], "a mean for each category"),
    ("means", lambda means: [["nan", *each[1:]] for each in means], "mean is not finite"),
    ("names", lambda names: [1] * len(names), "has no name"),
    ("default", lambda _: 3.0, "is not 0 or NaN"),
    ("common", lambda codes: [*codes, 999], "common categories are out of range"),
    ("common", lambda codes: [-1, *codes], "common categories are out of range"),
    ("common", lambda codes: codes[::-1], "do not ascend"),
    ("common", lambda _: None, "feature is out of range"),
]


@pytest.mark.parametrize("key, damage, message", DAMAGES)
def test_damaged_orders_are_named(key, damage, message, text, tmp_path):
    document = json.loads(text)
    (orders,) = document["orders"].values()
    orders[key] = damage(orders[key])
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        gbt.load(tmp_path / "model.json")


def test_a_mutated_file_is_refused_or_safe(text, tmp_path):
    """Interpreted kernels check their bounds, so a stray index would raise an IndexError."""
    start, path, outcomes = text.index('"orders"'), tmp_path / "model.json", set()
    for tail in mutations(text[start:], 100):
        path.write_text(text[:start] + tail, "utf-8")
        try:
            model = gbt.load(path)
        except ValueError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        with gbt.interpreted():
            assert np.isfinite(model.raw_score(ROWS["X"][:3])).all()
        assert all(str(tree) for tree in model.trees_)
    assert outcomes == {"read", "refused"}


def test_a_split_on_means_in_format_3_still_shows_its_categories():
    path = SAVED / "v3" / "rare_categories.json"
    document = json.loads(path.read_text("utf-8"))
    splits = document["rounds"][0]["trees"][0]["by_means"]
    shops = np.array(document["columns"]["categories"]["3"])
    means = np.array(document["orders"][splits["orders"]]["means"])
    tree = gbt.load(path).trees_[0]
    for node, order, threshold in zip(splits["nodes"], splits["columns"], splits["thresholds"]):
        assert tree.categories_left(node) == shops[means[order] <= threshold].tolist()
        assert tree.describe(node).startswith("shop ∈")


@pytest.mark.parametrize("name", json.loads((SAVED / "v4" / "expected.json").read_text()))
def test_models_of_format_4_open_and_replay(name):
    expected = json.loads((SAVED / "v4" / "expected.json").read_text())[name]
    model = gbt.load(SAVED / "v4" / f"{name.replace(' ', '_')}.json")
    rows = record.training_rows(name)
    np.testing.assert_allclose(model.raw_score(rows["X"][:8]), expected, rtol=1e-14)
    assert len(model.explain_split(**rows, tree=len(model.trees_) - 1).rows)
