import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gbt
from gbt.estimators.loading import ESTIMATORS
from gbt.io import atomic_write
from tests.tables import assert_same_model, classes, frame

SAVED = Path(__file__).parents[1] / "saved"  # never rewritten: every release must open these
X, Y = frame(200)


def rows_of(name):
    """What the model of this name is fitted to, here and in the files of formats 1 and 2."""
    if name == "linear":
        return {"X": X.iloc[:, :3].fillna(0), "y": Y}
    if name == "vectors":
        return {"X": X, "y": np.column_stack([Y, Y**2])}
    if name.endswith("Classifier"):
        return {"X": X, "y": np.array(["low", "mid", "高"])[classes(Y, 3)]}
    if name.endswith("Ranker"):
        return {"X": X, "y": classes(Y, 3), "qid": np.arange(200) % 10}
    return {"X": X, "y": Y}


def fitted(name):
    model = ESTIMATORS.get(name, gbt.BoostingRegressor)(random_state=0)
    if name == "linear":
        model.set_params(base_learner="linear")
    else:
        model.set_params(max_depth=3)
    if name == "dart":
        model.set_params(
            dropout=gbt.DART(0.9), sampler=gbt.GOSS(0.3), monotone_constraints={"age": 1}
        )
    if "Tree" not in name:
        model.set_params(n_estimators=3, **{"oob_score": True} if "Forest" in name else {})
    rows = rows_of(name)
    return model.fit(**rows, eval_set=[tuple(rows.values())]), rows["X"]


KINDS = [*ESTIMATORS, "linear", "dart"]


@pytest.mark.parametrize("name", KINDS)
def test_everything_comes_back_exactly(name, tmp_path):
    model, table = fitted(name)
    model.save(tmp_path / "model.json")
    loaded = gbt.load(str(tmp_path / "model.json"))
    assert repr(loaded) == repr(model) and loaded.history_.equals(model.history_)
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table), strict=True)
    np.testing.assert_array_equal(loaded.raw_score(table), model.raw_score(table))
    assert loaded.feature_names_in_.tolist() == table.columns.tolist()
    if name != "linear":
        assert_same_model(loaded, model)


@pytest.mark.parametrize("name", KINDS)
def test_models_of_format_1_still_open(name):
    expected = json.loads((SAVED / "v1" / "expected.json").read_text())
    model = gbt.load(SAVED / "v1" / f"{name}.json")
    rows = pd.DataFrame(expected["rows"])[model.feature_names_in_]
    found = model.raw_score(rows.fillna(0) if name == "linear" else rows)
    np.testing.assert_allclose(found, expected[name], rtol=1e-14)


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1, 1], [2.0, 7.0], np.array([3, 9], "u1"), np.array(["a", "b"], object)],
)
def test_odd_names_and_labels_come_back(labels, tmp_path):
    table, y = X.set_axis([("a", 1), 7, 'q"\n', "年龄", 2.5], axis=1), np.array(labels)[classes(Y)]
    model = gbt.BoostingClassifier(n_estimators=2).fit(table, y)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        gbt.load(tmp_path / "model.json").predict(table.iloc[:, ::-1]),
        model.predict(table),
        strict=True,
    )


def test_a_users_code_is_left_out(tmp_path):
    class Own(gbt.Objective):
        link = "log"

        def gradients(self, y, score):
            return np.exp(score) - y, np.exp(score)

    model = gbt.BoostingRegressor(objective=Own(), n_estimators=2).fit(X, np.abs(Y))
    model.save(tmp_path / "model.json")
    loaded = gbt.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="code is not saved"):
        loaded.explain_split(X, np.abs(Y))
    assert (
        loaded.set_params(objective=Own()).explain_split(X, np.abs(Y), 1).candidates["chosen"].any()
    )


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fitted("dart")[0].save(tmp_path / "model.json")
    assert [own.read_text() for own in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_what_a_killed_save_leaves_goes_with_the_next(step, tmp_path):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    script = (
        "import os, pathlib, runpy, sys;"
        f"os.{step} = lambda *_: os._exit(9);"
        "runpy.run_path(sys.argv[1])['replace_file'](pathlib.Path(sys.argv[2]), b'later')"
    )
    killed = subprocess.run([sys.executable, "-c", script, atomic_write.__file__, path])
    assert killed.returncode == 9 and path.read_text() == "earlier"
    if step == "fsync" and has_nameless_files(tmp_path):
        assert list(tmp_path.iterdir()) == [path]
    fitted("dart")[0].save(path)
    assert list(tmp_path.iterdir()) == [path]


def has_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        return False
    return True


def test_a_save_outlives_another_that_clears_its_file_away(tmp_path, monkeypatch):
    def overtaken(*_):
        monkeypatch.undo()
        atomic_write.replace_file(path, b"the other save")

    path = tmp_path / "model.json"
    path.write_text("earlier")
    monkeypatch.setattr(atomic_write.shutil, "copymode", overtaken)
    atomic_write.replace_file(path, b"this save")
    assert [own.read_text() for own in tmp_path.iterdir()] == ["this save"]


@pytest.mark.parametrize(
    "pattern, replacement, message",
    [
        (r".{40}$", "", "truncated"),
        (r'"format":"gbt"', '"format":"other"', "another kind"),
        (r'"version":\d+', '"version":99', "newer"),
        (r'"version":\d+', '"version":1.0', "1.0 for an index or a count"),
        (r'"number"', '"Number"', "kind is 'Number', which is not one of"),
        (r'"identity"', '"identity "', "link 'identity ' is unknown"),
        (r'"left":\[1,', '"left":[99,', "child index"),
        (r'"left":\[1,3', '"left":[1,1', "cycle"),
        (r'"feature":\[\d', '"feature":[5', "feature is out of range"),
    ],
)
def test_a_faulty_file_is_named(pattern, replacement, message, tmp_path):
    text = (SAVED / "v1" / "BoostingRegressor.json").read_text()
    (tmp_path / "model.json").write_text(re.sub(pattern, replacement, text, count=1))
    with pytest.raises(ValueError, match=message):
        gbt.load(tmp_path / "model.json")


def mutations(text, count):
    random, tokens = (
        np.random.default_rng(0),
        list(re.finditer(r'-?\d[\d.e+-]*|"[^"]*"|null|\[[^][]*\]', text)),
    )
    odd = [
        "-1",
        "0",
        "1",
        "2",
        "7",
        "-9",
        "4294967297",
        "1e999",
        "0.5",
        "null",
        '"nan"',
        "[]",
        "{}",
        "",
        "[[0]]",
    ]
    for _ in range(count):
        token = tokens[random.integers(len(tokens))]
        other = (
            random.choice(odd) if random.random() < 0.8 else tokens[random.integers(len(tokens))][0]
        )
        yield text[: token.start()] + other + text[token.end() :]
    yield from (text[:at] for at in random.integers(len(text), size=10))


@pytest.mark.parametrize(
    "source", ["dart", "AdaBoostClassifier", "AdaBoostRegressor", "linear", "xgboost", "lightgbm"]
)
def test_a_mutated_file_is_refused_or_safe(source, tmp_path):
    path, table, read = tmp_path / "model.json", X.astype({"town": "category"}), gbt.load
    small = {"n_estimators": 2, "max_depth": 3, "n_jobs": 1}
    if source == "xgboost":
        xgboost = pytest.importorskip("xgboost")
        read = gbt.from_xgboost
        xgboost.XGBClassifier(enable_categorical=True, **small).fit(
            table, classes(Y, 3)
        ).save_model(path)
    elif source == "lightgbm":
        lightgbm = pytest.importorskip("lightgbm")
        read, model = (
            gbt.from_lightgbm,
            lightgbm.LGBMClassifier(verbose=-1, min_data_per_group=5, **small),
        )
        model.fit(table, classes(Y, 3)).booster_.save_model(path)
    else:
        model, table = fitted(source)
        model.save(path)
    outcomes = set()
    for text in mutations(path.read_text(), 400):
        path.write_text(text)
        try:
            model = read(path)
        except ValueError:
            outcomes.add("refused")
            continue
        try:
            scores = model.raw_score(table[:70])
        except ValueError as error:  # a sound file, but of other columns than the table's
            assert re.search("column|feature", str(error))
            continue
        outcomes.add("read")
        assert np.isfinite(scores).all() and len(model.predict(table[:70])) == 70
        if source != "AdaBoostRegressor":  # a median has no contributions
            assert np.isfinite(model.contributions(table[:3])).all(axis=None)
        assert all(len(own.to_frame()) for own in model.trees_[:1])
    assert outcomes == {"read", "refused"}


FORMAT_2 = "vectors slopes normal quantiles offset packed".split()


@pytest.mark.parametrize("name", FORMAT_2)
def test_models_of_format_2_still_open(name):
    expected = json.loads((SAVED / "v2" / "expected.json").read_text())
    model = gbt.load(SAVED / "v2" / f"{name}.json")
    rows = pd.DataFrame(expected["rows"])[model.feature_names_in_]
    np.testing.assert_allclose(model.predict(rows, 0), expected[name], rtol=1e-14)
