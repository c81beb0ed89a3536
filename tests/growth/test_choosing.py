"""A chooser's splits are made as they are given, and the engine's own come back to the bit."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import gbt
from gbt.explain.replay import GrownTree
from gbt.growth.splitter import Splitter
from gbt.kernels.records import SCAN
from tests.tables import METHODS, assert_same_model, classes, frame, numbers

FEW = {"n_estimators": 3, "random_state": 0, "n_jobs": 1}
X, Y = numbers(400, gaps=0.1)
FRAME, FRAME_Y = frame()
SHOPS = np.random.default_rng(0).integers(150, size=len(FRAME)) ** 2 // 150
RARE = FRAME.assign(shop=pd.Categorical([f"s{shop:03}" for shop in SHOPS]))
RARE_Y = FRAME_Y + 2 * np.sin(SHOPS)


class Engine(gbt.Chooser):
    def choose(self, node):
        return node.best


class Rebuilt(gbt.Chooser):
    """Spells the engine's split out, so that its sums, gain and rows are all found again."""

    def choose(self, node):
        return node.best and replace(node.best, missing=None)


class Greedy(gbt.Chooser):
    def choose(self, node):
        gains = node.candidates["gain"]
        return node.candidate(gains.idxmax()) if gains.max() > 1e-9 else None


class Wild(gbt.Chooser):
    """Draws its splits, with a share of the engine's among them."""

    def __init__(self, engine=0.3):
        self.engine = engine

    def choose(self, node):
        random = node.random
        if random.random() < self.engine:
            return node.best
        feature = node.columns[random.integers(len(node.columns))]
        values = node.values(feature)
        missing = [None, "left", "right"][random.integers(3)]
        if isinstance(values, pd.Categorical):
            left = values.categories[random.random(len(values.categories)) < 0.5]
            split = gbt.Split(feature, categories=left, missing=missing)
        else:
            split = gbt.Split(feature, np.nan_to_num(random.choice(values)) + 1e-3, missing=missing)
        return split if node.gain(split) > -np.inf else None


class At(gbt.Chooser):
    def __init__(self, split, path=""):
        self.split = split
        self.path = path

    def choose(self, node):
        return self.split if node.path == self.path else node.best


class Watching(gbt.Chooser):
    def __init__(self, look):
        self.look = look

    def choose(self, node):
        self.look(node)
        return node.best


def with_chooser(model, chooser):
    return clone(model).set_params(chooser=chooser)


BOOSTER = gbt.BoostingRegressor(max_depth=4, **FEW)
MODELS = {
    **{f"method {k}": clone(BOOSTER).set_params(split_method=m) for k, m in enumerate(METHODS)},
    "random": clone(BOOSTER).set_params(split_method="random"),
    "few bins": clone(BOOSTER).set_params(split_method=gbt.Hist(4), subsample=0.6),
    "leaf-wise": gbt.BoostingRegressor(growth="leafwise", max_leaves=12, sampler="goss", **FEW),
    "pruned": clone(BOOSTER).set_params(prune=True, min_split_gain=2.0, min_samples_leaf=5),
    "constrained": clone(BOOSTER).set_params(
        colsample_bynode=0.7,
        monotone_constraints={1: 1},
        interaction_constraints=[[0, 1], [1, 2, 3, 4]],
    ),
    "classes": gbt.BoostingClassifier(max_depth=3, **FEW),
    "vector leaves": gbt.BoostingClassifier(max_depth=3, outputs="shared", **FEW),
    "tree": gbt.DecisionTreeRegressor(random_state=0),
    "forest": gbt.RandomForestClassifier(max_features=1, **FEW),
    "adaboost": gbt.AdaBoostClassifier(max_depth=2, **FEW),
}


def target_for(model, y):
    return classes(y, 3) if "Classifier" in type(model).__name__ else y


@pytest.mark.parametrize("name", MODELS)
def test_the_engines_choice_gives_the_same_bits(name):
    model = MODELS[name]
    y = target_for(model, Y)
    plain = clone(model).fit(X, y)
    assert_same_model(plain, with_chooser(model, Engine()).fit(X, y))
    if name not in ("tree", "forest", "adaboost"):  # These also split at no gain.
        assert_same_model(plain, with_chooser(model, Rebuilt()).fit(X, y))


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("chooser", [Engine(), Rebuilt(), Greedy()], ids=repr)
def test_sets_come_back_to_the_bit(method, chooser):
    model = clone(BOOSTER).set_params(
        split_method=method, category_search="sets", max_depth=3, min_samples_leaf=20
    )
    plain = clone(model).fit(FRAME, FRAME_Y)
    assert any(len(tree.sets) for tree in plain.trees_)
    chosen = with_chooser(model, chooser).fit(FRAME, FRAME_Y)
    np.testing.assert_array_equal(plain.predict(FRAME), chosen.predict(FRAME))
    if not isinstance(chooser, Rebuilt):  # Its absent categories may not follow the missing values.
        assert_same_model(plain, chosen)


def test_a_split_on_means_is_shown_as_a_set_and_kept_as_it_was():
    plain = clone(BOOSTER).fit(RARE, RARE_Y)
    assert plain.trees_[0].nodes["feature"][0] >= RARE.shape[1]
    seen = []
    assert_same_model(
        plain, with_chooser(BOOSTER, Watching(lambda n: seen.append(n.best))).fit(RARE, RARE_Y)
    )
    assert (seen[0].feature, [*seen[0].categories]) == ("shop", plain.trees_[0].categories_left(0))
    stump = clone(BOOSTER).set_params(max_depth=1, n_estimators=1)
    assert_same_model(
        with_chooser(stump, Greedy()).fit(RARE, RARE_Y), clone(stump).fit(RARE, RARE_Y)
    )


def assert_trained_as_it_predicts(model, X, y):
    """Each node has the rows that `apply` sends there, and their sums."""
    for index, tree in enumerate(model.trees_):
        grown: GrownTree = model.explain_split(X, y, tree=index)._grown
        leaves = tree.apply(X)
        drawn = grown.rows(0)
        weights = grown.problem.sample.weights
        h = np.atleast_2d(grown.problem.h).mean(axis=0) * (weights if len(weights) else 1)
        for leaf in np.flatnonzero(tree.nodes["left"] < 0):
            rows = drawn[leaves[drawn] == leaf]
            np.testing.assert_array_equal(grown.rows(leaf), rows)
            assert tree.nodes["H"][leaf] == pytest.approx(h[rows].sum())


@pytest.mark.parametrize("name", MODELS)
def test_any_split_is_trained_as_it_predicts_and_can_be_explained(name):
    model = with_chooser(MODELS[name], Wild())
    y = target_for(model, Y)
    model.fit(X, y)
    assert sum(tree.n_leaves for tree in model.trees_) > 1.5 * len(model.trees_)
    assert_trained_as_it_predicts(model, X, y)

    regrets = model.regrets(X, y).query("tree == 0").set_index("node")
    nodes = model.trees_[0].nodes
    for node in np.flatnonzero(nodes["left"] >= 0)[:4]:
        why = model.explain_split(X, y, node=node)
        (chosen,) = why.candidates.query("chosen").itertuples()
        assert (chosen.threshold, chosen.gain) == nodes[["threshold", "gain"]][node].tolist()
        assert chosen.n_left == nodes["n"][nodes["left"][node]]
        assert why.regret == pytest.approx(regrets["regret"][node], abs=1e-9)


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("engine", [0.0, 0.5])
def test_gains_and_scores_agree_with_plain_numpy(method, engine):
    """The rows that were not drawn get their scores by the chosen thresholds too."""
    model = clone(BOOSTER).set_params(
        chooser=Wild(engine), split_method=method, subsample=0.7, category_search="sets"
    )
    model.fit(FRAME, FRAME_Y)
    rmse = np.sqrt(np.mean((model.predict(FRAME) - FRAME_Y) ** 2))
    assert model.history_["train_rmse"].iloc[-1] == pytest.approx(rmse, rel=1e-12)

    tree = model.trees_[0]
    drawn = model.explain_round(FRAME, FRAME_Y).rows
    g = FRAME_Y.mean() - FRAME_Y[drawn]
    paths = [tree.path_to(leaf) for leaf in tree.apply(FRAME)[drawn]]

    def score(node):
        is_inside = np.array([node in path for path in paths])
        return g[is_inside].sum() ** 2 / (is_inside.sum() + 1)

    for node in np.flatnonzero(tree.nodes["left"] >= 0):
        left = tree.nodes["left"][node]
        gain = (score(left) + score(left + 1) - score(node)) / 2
        assert tree.nodes["gain"][node] == pytest.approx(gain)


def test_the_search_below_a_threshold_inside_a_bin_is_that_of_its_rows():
    bins = gbt.Hist(4)
    model = gbt.BoostingRegressor(split_method=bins, max_depth=2, **FEW)
    model.set_params(chooser=At(gbt.Split(0, 0.205, missing="right"))).fit(X, Y)
    tree = model.trees_[0]
    assert tree.nodes["threshold"][0] == 0.205 and "0.205" in tree.describe(0)
    is_left = X[:, 0] <= 0.205
    for child, is_inside in (1, is_left), (2, ~is_left):
        g = (Y.mean() - Y) * is_inside
        stump = gbt.grow_tree(X, g, 1.0 * is_inside, split_method=bins, max_depth=1)
        assert stump.nodes["threshold"][0] == tree.nodes["threshold"][child]
        assert stump.nodes["gain"][0] == pytest.approx(tree.nodes["gain"][child])


def test_a_set_of_rare_categories_is_taken_as_it_is_given(tmp_path):
    left = list(RARE["shop"].cat.categories[1::3])
    split = gbt.Split("shop", categories=left, missing="left")
    model = with_chooser(BOOSTER, At(split)).fit(RARE, RARE_Y)
    for tree in model.trees_:
        assert tree.categories_left(0) == left and tree.goes_left(0)[-1]
        assert tree.nodes["n"][1] == RARE["shop"].isin(left).sum()

    why = model.explain_split(RARE, RARE_Y)
    assert why.candidates.query("chosen")["feature"].tolist() == ["shop"]
    assert "chooser" in str(why) and why.plot() and why.plot_histogram()
    regrets = model.regrets(RARE, RARE_Y).query("tree == 0")
    each = [model.explain_split(RARE, RARE_Y, node=node).regret for node in regrets["node"][:3]]
    np.testing.assert_allclose(regrets["regret"][:3], each, atol=1e-9)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        gbt.load(tmp_path / "model.json").predict(RARE), model.predict(RARE)
    )


@pytest.mark.parametrize("missing", [np.nan, 0])
def test_a_sparse_table_gives_what_a_dense_one_does(missing):
    dense = np.where(np.abs(X) > 1.3, X, 0.0)
    model = with_chooser(BOOSTER, Wild()).set_params(missing=missing)
    stored = clone(model).fit(sparse.csr_array(dense), Y)
    assert_same_model(stored, model.fit(dense, Y))
    assert_trained_as_it_predicts(stored, sparse.csr_array(dense), Y)


def test_threads_change_nothing():
    X, y = numbers(6000)
    for name in "method 0", "method 3", "forest":
        model = with_chooser(MODELS[name], Wild()).set_params(max_depth=4)
        target = target_for(model, y)
        assert_same_model(clone(model).set_params(n_jobs=3).fit(X, target), model.fit(X, target))


def test_a_date_is_a_threshold():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=len(Y))})
    model = with_chooser(BOOSTER, At(gbt.Split("day", pd.Timestamp("2020-01-31")))).fit(days, Y)
    assert model.trees_[0].nodes["n"][1] == 31


def test_a_node_tells_what_its_explanation_does():
    seen = {}

    class Noting(gbt.Chooser):
        def choose(self, node, y, dose):
            assert np.array_equal(y, FRAME_Y[node.rows]) and np.array_equal(dose, node.rows)
            asked = "rows X g h depth columns candidates".split()
            seen[node.round, node.path] = {name: getattr(node, name) for name in asked}
            return node.best

    data = gbt.Dataset(FRAME, FRAME_Y, side={"dose": np.arange(len(FRAME))})
    model = with_chooser(BOOSTER, Noting()).set_params(sampler="goss", colsample_bynode=0.6)
    model.set_params(learning_rate=1.0).fit(data)
    node = seen[2, "R"]
    why = model.explain_split(data, tree=2, node=2)
    np.testing.assert_array_equal(node["rows"], why.rows)
    np.testing.assert_array_equal(node["X"][:, :3], FRAME.iloc[why.rows, :3])
    assert (node["depth"], node["columns"]) == (1, why.columns)
    sums = model.trees_[2].nodes[["G", "H"]][2].tolist()
    assert (node["g"].sum(), node["h"].sum()) == pytest.approx(sums)
    allowed = why.candidates[why.candidates["feature"].isin(why.columns)]
    pd.testing.assert_frame_equal(
        node["candidates"].reset_index(drop=True),
        allowed[node["candidates"].columns].reset_index(drop=True),
    )


def test_the_g_of_a_tree_of_classes_counts_them():
    seen = []
    model = gbt.DecisionTreeClassifier(max_depth=1, chooser=Watching(lambda n: seen.append(n.g)))
    model.fit(X, classes(Y, 3))
    np.testing.assert_array_equal(-seen[0].sum(axis=0), np.bincount(classes(Y, 3)))


def test_nothing_is_searched_that_nobody_asks_for(monkeypatch):
    searched = []
    run_step = Splitter.run_step

    def counting(self, phases, parents, nodes, drawn):
        searched.append(bool(phases & SCAN and drawn.any()))
        run_step(self, phases, parents, nodes, drawn)

    monkeypatch.setattr(Splitter, "run_step", counting)
    for method in "hist", "exact":
        with_chooser(BOOSTER, Wild(engine=0)).set_params(split_method=method).fit(X, Y)
    assert searched and not any(searched)


def test_a_tree_that_is_not_wanted_is_left_to_the_engine():
    class Second(At):
        def wants_tree(self, round, output):
            return (round, output) == (1, 2)

    model = with_chooser(MODELS["classes"], Second(None)).fit(X, classes(Y, 3))
    assert [tree.n_leaves == 1 for tree in model.trees_] == [index == 5 for index in range(9)]
    assert model.explain_split(X, classes(Y, 3), tree=5).stopped == "the chooser made it one"


def test_a_node_that_was_kept_says_that_it_has_grown_on():
    seen = []
    with_chooser(BOOSTER, Watching(seen.append)).fit(X, Y)
    assert seen[1].path == "L"
    with pytest.raises(ValueError, match="inside choose"):
        seen[1].rows  # noqa: B018


ORDERED = FRAME.assign(kind=FRAME["kind"].cat.as_ordered())


@pytest.mark.parametrize(
    ("chooser", "params", "message"),
    [
        (At(gbt.Split("wage", 1)), {}, "'wage', which is not a column"),
        (
            At(gbt.Split("age", 99, missing="left")),
            {},
            "root of round 0, but no row would go right",
        ),
        (At(gbt.Split("kind", categories=[], missing="left")), {}, "no row would go left"),
        (At(gbt.Split("age", np.nan)), {}, "must be a number"),
        (At(gbt.Split("age", "old")), {}, "must be a number"),
        (At(gbt.Split("town", 3)), {}, "'town' holds categories"),
        (At(gbt.Split("age", categories=[3])), {}, "'age' has none"),
        (At(gbt.Split("town", categories=["Oz"])), {}, "'Oz', which is not a category"),
        (At(gbt.Split("age", 2)), {"min_samples_leaf": 150}, "min_samples_leaf=150"),
        (At(gbt.Split("age", 2)), {"min_child_weight": 150}, "min_child_weight=150"),
        (At(gbt.Split("height", 0)), {"monotone_constraints": {"height": -1}}, "break monotone"),
        (At(gbt.Split("kind", categories=["b"])), {"monotone_constraints": {"kind": 1}}, "lowest"),
        (
            At(gbt.Split("income", 0), "L"),
            {"interaction_constraints": [["income"]]},
            "interaction_constraints do not allow 'income'",
        ),
        (Engine(), {"growth": "oblivious"}, "cannot be combined with a chooser"),
        (3, {}, "chooser must be None or a Chooser"),
        (Engine, {}, "not a class: write chooser=Engine"),
        (lambda node: node.best, {}, "subclass gbt.Chooser"),
        (None, {"split_method": gbt.Random}, "not a class: write split_method=Random"),
        (None, {"split_method": Engine()}, "another kind of part: write chooser=Engine"),
    ],
)
def test_what_is_impossible_is_refused_by_name(chooser, params, message):
    with pytest.raises(ValueError, match=message):
        gbt.BoostingRegressor(chooser=chooser, **FEW, **params).fit(ORDERED, FRAME_Y)


def test_an_answer_that_is_no_split_is_refused():
    with pytest.raises(TypeError, match=r"At.choose must give a gbt.Split or None"):
        with_chooser(BOOSTER, At(("age", 0))).fit(FRAME, FRAME_Y)
    for wrong in {}, {"threshold": 1, "missing": "up"}, {"categories": "ab"}:
        with pytest.raises(ValueError, match="categories|missing"):
            gbt.Split("age", **wrong)


def test_a_file_needs_the_chooser_again_and_a_pickle_does_not(tmp_path):
    model = with_chooser(BOOSTER, Wild()).fit(X, Y)
    regrets = model.regrets(X, Y)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).regrets(X, Y), regrets)
    model.save(tmp_path / "model.json")
    loaded = gbt.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="Wild: code is not saved"):
        loaded.regrets(X, Y)
    pd.testing.assert_frame_equal(loaded.set_params(chooser=Wild()).regrets(X, Y), regrets)


def test_diverge_and_compare_see_the_chosen_split():
    chooser = At(gbt.Split(4, 0.0), "R")
    plain = clone(BOOSTER).fit(X, Y)
    parting = gbt.diverge(plain, with_chooser(BOOSTER, chooser).fit(X, Y), X, Y)
    assert (parting.tree, parting.node) == (0, 2) and "chooser" in str(parting)
    assert "chooser" in parting.explanations[1].candidates["reason"].tolist()
    exact = clone(BOOSTER).set_params(split_method="exact")
    regrets = gbt.compare(exact, X, Y, regret=True, chooser=[None, chooser]).table["regret"]
    assert regrets.iloc[0] == 0 < regrets.iloc[1]


def test_grow_tree_takes_a_chooser_and_columns():
    data = gbt.Dataset(FRAME)
    g = FRAME_Y.mean() - FRAME_Y
    tree = gbt.grow_tree(data, g, chooser=Wild(), random_state=0)
    np.testing.assert_array_equal(tree.predict(data), tree.predict(FRAME))

    everything = gbt.grow_tree(data, g)
    for names in ["age"], ["income", "town"]:
        alone = gbt.grow_tree(FRAME[names], g)
        limited = gbt.grow_tree(data, g, columns=names)
        np.testing.assert_array_equal(limited.predict(data), alone.predict(FRAME[names]))
    np.testing.assert_array_equal(gbt.grow_tree(data, g).predict(data), everything.predict(data))
    drawn = gbt.grow_tree(data, g, columns=[0, 2], colsample_bytree=0.5)
    assert set(drawn.nodes["feature"]) in ({-1, 0}, {-1, 2})

    with pytest.raises(ValueError, match="'height' is not among the tree's columns"):
        gbt.grow_tree(data, g, columns=["age"], chooser=At(gbt.Split("height", 0)))
    for wrong in "age", ["wage"], [], [False] * FRAME.shape[1]:
        with pytest.raises(ValueError, match="columns"):
            gbt.grow_tree(data, g, columns=wrong)


def test_a_leaf_gains_nothing():
    gains = []

    class Asking(gbt.Chooser):
        def choose(self, node):
            gains.append(node.gain(node.best))

    gbt.grow_tree(X, np.zeros(len(X)), chooser=Asking())
    assert gains == [0]


WITHOUT_JIT = """
import gbt

class Given(gbt.Chooser):
    def choose(self, node):
        return gbt.Split(0, 0.25)

tree = gbt.grow_tree([[0], [1], [2]], [0, 0, 9], chooser=Given(), max_depth=1, min_samples_leaf=1)
assert tree.nodes["threshold"][0] == 0.25
"""


def test_a_split_is_chosen_with_numba_switched_off():
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", WITHOUT_JIT], env=environment, check=True)
