"""What gbt hands out cannot be edited. What it was handed can be, and so can its formulas."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbt
from gbt.growth import edits
from tests.tables import classes, frame, numbers


def test_arrays_are_read_only(tmp_path):
    X, y = frame(200)
    y = classes(y, 3)
    model = gbt.RandomForestClassifier(n_estimators=2, oob_score=True).fit(X, y)
    model.save(tmp_path / "model.json")
    seen = model.explain_round(X, y)
    arrays = [seen.g, seen.h, seen.rows, seen.weights, model.explain_split(X, y).rows]
    copies = (
        gbt.load(tmp_path / "model.json"),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
    )
    for own in model, *copies:
        tree = own.trees_[0]
        arrays += [tree.nodes, tree.values, tree.sets, own.classes_, own.oob_decision_function_]
    assert not any(own.flags.writeable for own in arrays)
    with pytest.raises(AttributeError):
        model.trees_[0].nodes = None


@pytest.mark.parametrize(
    "form", [np.array, sparse.csr_array, lambda X: pd.DataFrame(X, copy=False)]
)
def test_what_stays_open_keeps_its_own_rows(form):
    X, y = numbers()
    model = gbt.BoostingRegressor(n_estimators=6, split_method="exact", subsample=0.7)
    model.set_params(random_state=0).fit(X, y, eval_set=[(X, y)])
    edited = form(own := X.copy())
    run, why = (
        model.start(edited, y, eval_set=[(edited, y)]).step(3),
        model.explain_split(edited, y),
    )
    stages = model.staged_predict(edited)
    (edited.data if sparse.issparse(edited) else own if form is not np.array else edited)[:] = 1
    assert run.step(3).model.history_.equals(model.history_)
    assert why.histogram().equals(model.explain_split(X, y).histogram())
    np.testing.assert_array_equal(list(stages)[-1], model.predict(X))


SCALE = 1.0


@numba.njit
def compiled_helper():
    return SCALE


def test_a_criterion_reads_what_was_last_written(monkeypatch):
    settings, long, X = types.ModuleType("settings"), np.ones(5000), numbers()[0]

    def plain_helper():
        return long[2500]

    def gain(g_left, h_left, g_right, h_right):
        scale = settings.scale * plain_helper() * compiled_helper()
        return scale * (g_left**2 / h_left + g_right**2 / h_right)

    def root_gain():
        model = gbt.BoostingRegressor(n_estimators=1, criterion=gain).fit(X, X[:, 0])
        return model.trees_[0].nodes["gain"][0]

    settings.scale = 1.0
    first = root_gain()
    settings.scale = 2.0
    assert root_gain() == 2 * first
    long[2500] = 2
    assert root_gain() == 4 * first
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert root_gain() == 8 * first


def test_the_formulas_as_they_stand_keep_their_shortcuts():
    assert edits.bounds_hold()
    edits.check_vector_leaves()


# These tables are so small that the edited kernels are interpreted, but with their shortcuts.
TABLE = """
import numpy as np, pytest, gbt
from gbt.growth import edits

random = np.random.default_rng(0)
X = random.normal(size=(40, 3))
y = np.where(X[:, 0] > 1.2, 4.0, 0.0) + X[:, 2] + random.normal(size=40)
g = y.mean() - y
STUMP = dict(n_estimators=1, max_depth=1, learning_rate=1, reg_lambda=1, verbose=False)

def best_by(gain):
    sides = [(f, X[:, f] <= x) for f in range(3) for x in np.sort(X[:, f])[:-1]]
    return max((gain(left), f, left.sum()) for f, left in sides)

def root_of(model):
    nodes = model.trees_[0].nodes
    return nodes["gain"][0], nodes["feature"][0], nodes["n"][1]
"""


def run_after_editing(file, old, new, program, folder):
    """Make one edit in a copy of the package, as a student would, and run the program there."""
    package = folder / "gbt"
    shutil.copytree(Path(gbt.__file__).parent, package, ignore=shutil.ignore_patterns("*.pyc"))
    path = package / "kernels" / "search" / file
    source = path.read_text("utf-8")
    assert source.count(old) == 1
    path.write_text(source.replace(old, new), "utf-8")
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", TABLE + program]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_an_edited_gain_is_not_pruned_by_the_bound_of_the_old_one(tmp_path):
    program = """
def balanced_gain(left):
    scores = [g[rows].sum() ** 2 / (rows.sum() + 1) for rows in (left, ~left)]
    return sum(scores) / 2 + 5 * min(left.sum(), (~left).sum())

expected = pytest.approx(best_by(balanced_gain))
for method in "hist", "exact":
    assert root_of(gbt.BoostingRegressor(split_method=method, **STUMP).fit(X, y)) == expected
with pytest.raises(RuntimeError, match="vector.py"):
    gbt.BoostingClassifier(outputs="shared", **STUMP).fit(X, np.arange(40) % 3)

edits.bounds_hold = lambda: True  # Without the probe, this split would have been missed.
assert root_of(gbt.BoostingRegressor(**STUMP).fit(X, y)) != expected
"""
    old = "return left + right - penalty"
    run_after_editing("gain.py", old, old + " + 5 * min(h_left, h_right)", program, tmp_path)


def test_an_edited_leaf_weight_sets_every_kind_of_leaf(tmp_path):
    program = """
for params in {}, {"split_method": "exact"}, {"gradient_bits": 8}, {"step": "gradient"}:
    model = gbt.BoostingRegressor(**STUMP, **params).fit(X, y)
    leaves = model.apply(X)[:, 0]
    assert len(set(leaves)) == 2
    expected = [-g[leaves == leaf].sum() / ((leaves == leaf).sum() + 1 + 7) for leaf in leaves]
    assert model.predict(X) - y.mean() == pytest.approx(expected), params
with pytest.raises(RuntimeError, match="vector.py"):
    gbt.BoostingClassifier(outputs="shared", **STUMP).fit(X, np.arange(40) % 3)
"""
    old = "-shrunk_g / (h + rules.reg_lambda"
    run_after_editing("gain.py", old, old + " + 7", program, tmp_path)


def test_an_edited_gini_is_not_screened_by_the_old_one(tmp_path):
    program = """
for n_classes in 2, 4:
    labels = y.argsort().argsort() * n_classes // 40

    def impurity(rows):
        return rows.sum() * (1 - ((np.bincount(labels[rows]) / rows.sum()) ** 2).sum())

    def balanced_gain(left):
        drop = impurity(left | ~left) - impurity(left) - impurity(~left)
        return drop + 5 * min(left.sum(), (~left).sum())

    tree = gbt.DecisionTreeClassifier(max_depth=1).fit(X, labels)
    assert root_of(tree)[0] == pytest.approx(best_by(balanced_gain)[0])
"""
    old = "return squares / (left * right * (left + right) * scale)"
    run_after_editing("impurity.py", old, old + " + 5 * min(left, right)", program, tmp_path)
