"""What gbt hands out cannot be edited, and what it was handed can be."""

import copy
import pickle
import types

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbt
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
