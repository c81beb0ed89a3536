"""What version 3 added to the model file: orders of rare categories, calibration, gaps, shares."""

import copy
import json

import numpy as np
import pytest

import gbt
from gbt.io import model_file
from tests.io.test_files import SAVED, mutations
from tests.io.test_pickles import assert_replays_or_advises
from tests.saved import record

NAMES = [*record.unfitted_models(), *record.models_since_format_3()]
TABLE, Y = record.shops()


def saved(name):
    return SAVED / "v3" / f"{name.replace(' ', '_')}.json"


@pytest.mark.parametrize("name", NAMES)
def test_models_of_format_3_open(name):
    expected = json.loads((SAVED / "v3" / "expected.json").read_text())[name]
    model, rows = gbt.load(saved(name)), record.training_rows(name)
    np.testing.assert_allclose(model.raw_score(rows["X"][:8]), expected, rtol=1e-14)
    assert_replays_or_advises(model, rows)


def test_the_stored_shares_make_the_expected_score_the_mean_score():
    model, rows = gbt.load(saved("small weights")), record.training_rows("small weights")
    mean_score = np.average(model.raw_score(TABLE), weights=rows["sample_weight"])
    assert model.contributions(TABLE[:1])[0, -1] == pytest.approx(mean_score, rel=1e-9)


def test_the_stored_gaps_give_short_thresholds_that_part_the_rows_alike():
    model, shortened = gbt.load(saved("forest")), 0
    for tree in model.trees_:
        for node, split in tree.to_frame().dropna(subset="threshold").iterrows():
            values, printed = TABLE[split["feature"]], float(tree.threshold_text(node))
            assert (values <= printed).equals(values <= split["threshold"])
            shortened += printed != split["threshold"]
    assert shortened


def test_the_stored_calibration_is_what_the_manual_says(tmp_path):
    document = json.loads(saved("normal").read_text("utf-8"))
    shift, scale = np.array(document["rounds"][-1]["calibration"])
    document["rounds"][-1]["calibration"] = None
    (tmp_path / "plain.json").write_text(json.dumps(document))
    plain = gbt.load(tmp_path / "plain.json").raw_score(TABLE)
    assert shift.any()
    np.testing.assert_allclose(gbt.load(saved("normal")).raw_score(TABLE), scale * plain + shift)


def test_xgboost_gets_the_scale_of_a_calibration_too(tmp_path):
    import xgboost

    table = TABLE[["price", "size"]].astype("f4")
    model = gbt.BoostingRegressor(objective="quantile", n_estimators=2, max_depth=2).fit(table, Y)
    model.save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text("utf-8"))
    document["rounds"][-1]["calibration"] = [[0.5], [2.0]]
    (tmp_path / "model.json").write_text(json.dumps(document))
    model = gbt.load(tmp_path / "model.json")
    served = model.to_xgboost().predict(xgboost.DMatrix(table))
    np.testing.assert_allclose(served, model.predict(table), rtol=1e-6)


@pytest.mark.parametrize("name", ["normal", "small weights"])
def test_packed_nodes_keep_their_gaps_and_shares(name, tmp_path, monkeypatch):
    listed = gbt.load(saved(name))
    monkeypatch.setattr(model_file, "MOST_LISTED", 0)
    listed.save(tmp_path / "packed.json")
    assert "packed" in json.loads((tmp_path / "packed.json").read_text("utf-8"))
    packed = gbt.load(tmp_path / "packed.json")
    assert list(map(str, packed.trees_)) == list(map(str, listed.trees_))
    np.testing.assert_array_equal(packed.contributions(TABLE[:5]), listed.contributions(TABLE[:5]))


# Where to damage the file, what to put there, and what the error must say. The first tree of the
# normal model splits on means at its root, and on a number at node NUMERIC.
NUMERIC = "numeric node"
DAMAGES = [
    ("orders features 0", 0, "column that has no categories"),
    ("orders features 0", 99, "column that has no categories"),
    ("orders features 0", 2, "more means than"),
    ("orders features", [3], "needs one column"),
    ("orders means 0", [0.0] * 31, "more means than"),
    ("orders means 0", [[0.0]], "more means than"),
    ("orders means 0 0", "nan", "mean is not finite"),
    ("orders means 0 0", None, "holds null"),
    ("tree by_means orders", "others", "orders that the file lacks"),
    ("tree by_means nodes 0", -1, "node of a split on means is out of range"),
    ("tree by_means nodes 0", 99, "node of a split on means is out of range"),
    ("tree by_means nodes 0", NUMERIC, "has no category set"),
    ("tree by_means nodes 0", 0.5, "holds something else"),
    ("tree by_means columns 0", -1, "order is out of range"),
    ("tree by_means columns 0", 99, "order is out of range"),
    ("tree by_means thresholds 0", "nan", "not a number"),
    ("tree by_means thresholds", [], "one node, one order and one threshold"),
    ("tree feature 0", 2, "order of another column"),
    ("tree categories 0", 99, "has no category set"),
    ("tree sets", [], "has no category set"),
    ("tree shares 1", 1.5, "between 0 and 1"),
    ("tree shares 1", -0.5, "between 0 and 1"),
    ("tree shares 1", "nan", "between 0 and 1"),
    ("tree shares", [1.0], "'shares' has the wrong length"),
    ("tree shares", "AAAAAAAAAAA=", "'shares' has the wrong length"),
    ("tree gaps", [[0.0, 1.0]], "'gaps' has the wrong length"),
    ("tree gaps", "not base64!", "base64"),
    ("tree gaps numeric", [1e9, 2e9], "outside its gap"),
    ("tree gaps numeric", ["nan", "nan"], "outside its gap"),
    ("round calibration", [[0.0], [1.0]], "a shift and a scale for each score"),
    ("round calibration", [0.0, 1.0], "a shift and a scale for each score"),
    ("round calibration 0 1", "inf", "calibration is not finite"),
    ("round calibration 1 1", 1e199, "calibration is not finite, or is too large"),
    ("file combine", "mean", "only gradient boosting and classifiers can have a calibration"),
    ("file setups 0 version", 99, "unknown version 99"),
    ("file extras", {"column_means": [0.0, 0.0, "nan", 0.0]}, "column means"),
]


@pytest.mark.parametrize("where, value, message", DAMAGES)
def test_a_damaged_field_is_named(where, value, message, tmp_path):
    document = json.loads(saved("normal").read_text("utf-8"))
    tree = document["rounds"][0]["trees"][0]
    numeric = next(node for node, feature in enumerate(tree["feature"]) if feature in (0, 1))
    parts = {
        "file": document,
        "orders": next(iter(document["orders"].values())),
        "round": document["rounds"][-1],
        "tree": tree,
    }
    keys = [numeric if key == "numeric" else key for key in where.split()]
    *path, last = [int(key) if str(key).isdigit() else key for key in keys]
    for key in path:
        parts = parts[key]
    parts[last] = numeric if value == NUMERIC else copy.deepcopy(value)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        gbt.load(tmp_path / "model.json")


@pytest.mark.parametrize("name", ["normal", "small weights", "crosses", "intervals", "survival"])
def test_a_mutated_file_of_format_3_is_refused_or_safe(name, tmp_path):
    """Interpreted kernels check their bounds, so a stray index would raise an IndexError."""
    text, path, outcomes = saved(name).read_text("utf-8"), tmp_path / "model.json", set()
    start = text.index('"columns"' if name == "crosses" else '"orders"')
    for tail in mutations(text[start:], 150):
        path.write_text(text[:start] + tail, "utf-8")
        try:
            model = gbt.load(path)
        except ValueError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        with gbt.interpreted():
            try:
                scores = model.raw_score(TABLE[:3])
            except ValueError as error:  # a sound file, but of other columns than the table's
                assert name == "crosses" and "column" in str(error)
                continue
            contributions = model.contributions(TABLE[:3])
            if model._ensemble.spreads:
                assert (np.diff(model.predict_interval(TABLE[:3], 0.5)) >= 0).all()
            if {"event_times", "log_hazard"} <= model._ensemble.extras.keys():
                assert (np.diff(model.predict_survival(TABLE[:3], [3, 6, 9])) <= 0).all()
        assert np.isfinite(scores).all() and np.isfinite(contributions).all()
        assert all(str(tree) for tree in model.trees_)
    assert outcomes == {"read", "refused"}
