"""Every choice combines with every other, or the manual lists the pair as refused."""

import hashlib
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gbt
from gbt.core import ranks
from gbt.data import presort
from gbt.growth import cutter, histogram, sources
from gbt.io import model_file
from gbt.model import predictor
from tests.combinations import CHOICES, KINDS, SPECIAL, draw, fitted_draws, is_refused
from tests.tables import assert_same_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def scores(model, given):
    return model.raw_score(given["X"], given.get("offset"))


def test_the_draw_leaves_no_parameter_out():
    for name in set(KINDS):
        assert set(getattr(gbt, name)().get_params()) <= set(CHOICES | SPECIAL.get(name, {}))
    drawn = [draw(seed, most_rows=30)[0] for seed in range(520)]
    changed = {
        name
        for model in drawn
        for name, default in type(model)().get_params(deep=False).items()
        if repr(getattr(model, name)) != repr(default)
    }
    assert changed >= set(CHOICES) | {"objective"}


def test_a_refusal_that_the_manual_does_not_list_is_a_failure():
    X, y = np.eye(4), np.arange(4.0)
    assert is_refused(lambda: gbt.BoostingRegressor(subsample=0.5, sampler="goss").fit(X, y))
    with pytest.raises(ValueError, match="max_depth"):
        is_refused(lambda: gbt.BoostingRegressor(max_depth=0).fit(X, y))


def check_replay(seed, model, given):
    tree = model.trees_[-1]
    node = seed % len(tree.nodes)
    why = model.explain_split(tree=-1, node=node, **given)
    assert len(why.rows) == tree.nodes["n"][node]
    assert why.candidates["chosen"].sum() == (tree.nodes["left"][node] >= 0)
    assert f"node {node}" in str(why)
    is_on_means = tree.nodes["feature"].max() >= tree.schema.n_columns
    if not is_on_means and not model.max_conflict_rate:
        reached = model.apply(given["X"])[why.rows, -1]
        assert all(node in tree.path_to(leaf) for leaf in set(reached))


def check_shap(model, given, score):
    found = model.contributions(given["X"], given.get("offset"))
    np.testing.assert_allclose(found.sum(axis=-1), score, atol=1e-9 * (1 + abs(score).max()))
    if not getattr(model, "validation_fraction", None):
        has_a_target = pd.DataFrame(given["y"]).notna().any(axis=1).to_numpy()
        weights = has_a_target * given.get("sample_weight", 1.0)
        mean, expected = (np.average(values, 0, weights) for values in (score, found[..., -1]))
        if not model.max_conflict_rate:  # A row that lost a conflict trained on the other side.
            np.testing.assert_allclose(expected, mean, atol=1e-9 * (1 + abs(score).max()))


@pytest.mark.parametrize("first", range(0, 546, 42))
def test_drawn_models_predict_replay_and_come_back(first, tmp_path):
    fitted = 0
    for seed, model, given in fitted_draws(range(first, first + 42)):
        fitted, score = fitted + 1, scores(model, given)
        assert np.isfinite(score).all()
        *_, last = model.staged_predict(given["X"], given.get("offset"))
        np.testing.assert_allclose(last, model.predict(given["X"], given.get("offset")), atol=1e-9)
        model.save(tmp_path / "model.json")
        np.testing.assert_array_equal(scores(gbt.load(tmp_path / "model.json"), given), score)
        model = pickle.loads(pickle.dumps(model))
        if model.trees_:
            check_replay(seed, model, given)
        has_slopes = any(tree.linear for tree in model.trees_)
        if not has_slopes and not isinstance(model, gbt.AdaBoostRegressor):
            check_shap(model, given, score)
    assert fitted > 28


@pytest.mark.parametrize("first", range(600, 730, 26))
def test_stepping_and_a_warm_start_give_the_bits_of_fit(first):
    compared = 0
    for _, model, given in fitted_draws(range(first, first + 26), most_rows=400):
        if getattr(model, "n_estimators", 1) == 1:
            continue
        stepped = model._unfitted().start(**given).step(2).undo(1).step(model.n_estimators - 1)
        resumed = model._unfitted().set_params(n_estimators=1, warm_start=True).fit(**given)
        resumed = pickle.loads(pickle.dumps(resumed)).set_params(n_estimators=model.n_estimators)
        for other in stepped.model, resumed.fit(**given):
            assert_same_model(other, model)
            np.testing.assert_array_equal(scores(other, given), scores(model, given))
        compared += 1
    assert compared > 10


NEVER = 2**60
THRESHOLDS = [  # where it stands, a value at which the shortcut is always taken, and never
    (sources, "LARGE_LEAVES", 0, NEVER),
    (sources, "FEW_COLUMNS", 1, 0),
    (sources, "MANY_LANES", 0, NEVER),
    (presort, "LONG_COLUMN", 0, NEVER),
    (histogram, "SHARED_PARTITION", 0, NEVER),
    (predictor, "MANY_VISITS", 0, NEVER),
    (predictor, "MANY_ROWS", 0, NEVER),
    (ranks, "FEW_KEYS", NEVER, 0),
    (model_file, "MOST_LISTED", 0, NEVER),
]


@pytest.mark.parametrize("first", range(800, 904, 26))
def test_both_sides_of_each_shortcuts_threshold(first, monkeypatch):
    """Thresholds inside kernels lie between the drawn sizes, of 400 rows and of 2,500."""
    compared = 0
    for _, model, given in fitted_draws(range(first, first + 26)):
        for side in range(2):
            with monkeypatch.context() as patch:
                for module, name, *values in THRESHOLDS:
                    patch.setattr(module, name, values[side])
                patch.setattr(cutter, "MANY_CELLS", 0 if side else NEVER)
                other = pickle.loads(pickle.dumps(model._unfitted().fit(**given)))
                found = scores(other, given)
            if not model.max_conflict_rate:  # Sorted bins have no conflicts to lose.
                np.testing.assert_array_equal(found, scores(model, given))
        compared += 1
    assert compared > 18


def digests():
    return [
        hashlib.sha256(scores(model, given).tobytes()).hexdigest()
        for _, model, given in fitted_draws(range(3000, 3052), most_rows=30)
    ]


def test_an_empty_cache_gives_the_bits_of_a_warm_one(tmp_path):
    """Tiny jobs then run as plain Python, with the shortcuts that a debugger would not see."""
    script = (
        "from gbt.kernels.runtime import interpreter; interpreter.BUDGET = float('inf')\n"
        "from tests.estimators.test_combinations import digests; print(*digests())"
    )
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", script],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].split() == digests()
