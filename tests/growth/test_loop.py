"""The growth loop gives the same tree however it runs: compiled, as Python, or with pauses."""

import threading
from functools import partial

import numpy as np
import pytest

import gbt
from gbt.core.comm import LOCAL
from gbt.growth import splitter
from gbt.growth.distributed import shared_splitter
from gbt.growth.grower import Grower
from gbt.growth.methods import SplitMethod
from gbt.growth.splitter import Splitter
from gbt.kernels.growth import loop
from gbt.kernels.growth.heap import HEAP_ITEM, heap_pop, heap_push
from gbt.kernels.runtime import interpreter
from tests.tables import assert_same_model

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 8))
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + RANDOM.normal(size=1500)
FEW = {"n_estimators": 3, "random_state": 0}
MODELS = {
    "depth-wise": gbt.BoostingRegressor(max_depth=9, max_leaves=150, **FEW),
    "leaf-wise": gbt.BoostingRegressor(growth="leafwise", max_leaves=40, max_depth=7, **FEW),
    "sampled": gbt.BoostingRegressor(
        subsample=0.6,
        colsample_bylevel=0.8,
        colsample_bynode=0.5,
        interaction_constraints=[[0, 1, 2], [2, 3, 4]],
        **FEW,
    ),
    "forest": gbt.RandomForestRegressor(max_features=2, max_depth=8, **FEW),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_loop_grows_the_same_tree_as_python(name, monkeypatch):
    compiled = MODELS[name]._unfitted().fit(X.round(), Y)
    monkeypatch.setattr(Splitter, "talks_in_steps", True)
    assert_same_model(MODELS[name]._unfitted().fit(X.round(), Y), compiled)


@pytest.mark.parametrize("name", MODELS)
def test_pauses_change_nothing(name, monkeypatch):
    monkeypatch.setattr(splitter, "FIRST_NODES", 4096)
    unpaused = MODELS[name]._unfitted().fit(X, Y)
    monkeypatch.setattr(splitter, "FIRST_NODES", 2)
    monkeypatch.setattr(splitter, "LONG_TREE", 0)
    assert_same_model(MODELS[name]._unfitted().fit(X, Y), unpaused)


def count_calls(monkeypatch):
    calls = []
    call = loop.on_histograms.unchecked

    def counted(*args, **options):
        calls.append(1)
        return call(*args, **options)

    monkeypatch.setattr(loop.on_histograms, "unchecked", counted)
    return calls


def test_a_tree_is_one_call(monkeypatch):
    calls = count_calls(monkeypatch)
    MODELS["sampled"]._unfitted().fit(X, Y)
    assert len(calls) == 3


def test_a_tree_on_a_large_table_lets_python_in_at_each_level(monkeypatch):
    calls = count_calls(monkeypatch)
    monkeypatch.setattr(splitter, "LONG_TREE", X.size - 1)
    gbt.BoostingRegressor(n_estimators=1, max_depth=4).fit(X, Y)
    assert len(calls) >= 5


def test_the_heap_gives_the_highest_priority_and_then_the_lowest_node():
    priorities = np.random.default_rng(1).integers(6, size=40).astype(float)
    heap = np.zeros(40, HEAP_ITEM)
    for size, node in enumerate(np.random.default_rng(2).permutation(40).tolist()):
        interpreter.run(heap_push.py_func, heap, size, priorities[node], node)
    popped = [interpreter.run(heap_pop.py_func, heap, size) for size in range(40, 0, -1)]
    assert popped == np.argsort(-priorities, kind="stable").tolist()


@pytest.mark.parametrize(
    "model",
    [
        gbt.BoostingClassifier(n_estimators=4),
        gbt.RandomForestRegressor(n_estimators=40, max_features=2),
    ],
    ids=["classes", "forest"],
)
def test_trees_grow_side_by_side_to_the_same_bits(model, monkeypatch):
    y = np.digitize(Y, [-1, 0, 1])
    alone = model._unfitted().set_params(n_jobs=1, random_state=0).fit(X, y)
    grow = Grower.grow
    trees = iter(range(1000))
    both_growing = threading.Barrier(2)

    def meet(grower, *args):
        if next(trees) in (4, 5):  # the first two trees of a classifier's second round
            both_growing.wait(60)
        return grow(grower, *args)

    monkeypatch.setattr(Grower, "grow", meet)
    together = model._unfitted().set_params(n_jobs=2, random_state=0).fit(X, y)
    assert_same_model(together, alone)
    assert together.history_.equals(alone.history_)


def test_a_split_method_needs_only_its_own_class():
    class Signs(SplitMethod):
        def _columns(self, cutter):
            return cutter.cut_at([np.zeros(1) for _ in cutter.numeric])

    model = gbt.BoostingRegressor(split_method=Signs(), **FEW).fit(X, Y)
    thresholds = np.concatenate([tree.to_frame()["threshold"].dropna() for tree in model.trees_])
    assert set(thresholds) == {0.0}


@pytest.mark.parametrize("strategy", ["data", "voting", "feature"])
def test_a_shared_search_on_one_machine_is_the_plain_one(strategy):
    recipe = MODELS["sampled"]._unfitted().start(X, Y)._loop.recipe
    recipe.restore(recipe.begin(), [])
    (problem,) = recipe.problems(1.0)
    shared = partial(shared_splitter, strategy, LOCAL, X.shape[1])
    plain = Grower(recipe.source, recipe.settings).grow(problem)
    tree = Grower(recipe.source, recipe.settings, shared).grow(problem)
    assert plain.n_leaves > 10
    assert tree.nodes.tobytes() == plain.nodes.tobytes()
