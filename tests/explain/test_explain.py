import numpy as np
import pytest
from scipy import sparse

import gbt
from gbt.textbook import sparsity_aware
from gbt.textbook.objective import Objective
from gbt.textbook.tree import Split, best
from tests.tables import METHODS, awkward, classes, frame, numbers

SETTINGS = [
    {},
    {"sampler": "goss", "colsample_bynode": 0.5, "growth": "leafwise", "max_leaves": 5},
    {"subsample": 0.7, "colsample_bytree": 0.8, "colsample_bylevel": 0.6, "min_samples_leaf": 9},
    {"sampler": "mvs", "dropout": gbt.DART(0.5), "min_split_gain": 0.5, "step": "gradient"},
    {"monotone_constraints": {"age": 1}, "interaction_constraints": [["age", "town"], [1, 2]]},
    {"validation_fraction": 0.2, "class_weight": "balanced", "gain_noise": 0.3},
    {"growth": "oblivious"},
    {"category_penalty": 2.0, "subsample": 0.8},
]


def check_every_node(model, X, y, index, **given):
    nodes = model.trees_[index].to_frame()
    for node in nodes.itertuples():
        why = model.explain_split(X, y, index, node.Index, **given)
        chosen = why.candidates[why.candidates["chosen"]]
        assert len(why.rows) == node.n and why._repr_html_()
        assert (len(chosen), why.stopped is None) == (node.left >= 0, node.left >= 0)
        if node.left >= 0:
            assert (chosen["gain"].item(), chosen["feature"].item()) == (node.gain, node.feature)
            assert chosen["n_left"].item() in nodes["n"][[node.left, node.right]].tolist()
            assert (why.candidates["reason"] == "").sum() == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("extra", SETTINGS, ids=lambda own: "-".join(own))
def test_the_chosen_candidate_is_the_trees_bit_for_bit(method, extra):
    X, y = frame(300)
    model = gbt.BoostingClassifier(
        split_method=method, n_estimators=3, max_depth=3, random_state=0, **extra
    )
    if extra.get("growth") == "oblivious" and method is METHODS[2]:
        with pytest.raises(ValueError, match="local proposals"):
            model.fit(X, classes(y, 3))
    else:
        check_every_node(model.fit(X, classes(y, 3)), X, classes(y, 3), 7)


@pytest.mark.parametrize(
    "model",
    [
        gbt.RandomForestClassifier(n_estimators=3, max_depth=3),
        gbt.AdaBoostClassifier(n_estimators=3, max_depth=2),
        gbt.AdaBoostRegressor(n_estimators=3),
        gbt.DecisionTreeRegressor(max_depth=3),
        gbt.BoostingRegressor(objective="absolute", n_estimators=3, max_depth=3, missing=0),
        gbt.BoostingRanker(n_estimators=3, max_depth=3),
    ],
    ids=lambda own: type(own).__name__,
)
def test_every_estimator_can_be_asked_after_saving(model, tmp_path):
    X, y, w = awkward(0, 200)
    X, y, given = sparse.csr_array(X), classes(y, 3), {"sample_weight": w}
    given |= {"qid": np.arange(200) % 9} if isinstance(model, gbt.BoostingRanker) else {}
    model.set_params(random_state=0).fit(X, y, **given).save(tmp_path / "model.json")
    check_every_node(gbt.load(tmp_path / "model.json"), X, y, -1, **given)


def test_candidates_and_regret_equal_the_textbooks():
    X, y, _ = awkward(1)
    model = gbt.BoostingRegressor(split_method=gbt.Hist(5), n_estimators=1, max_depth=2).fit(X, y)
    why = model.explain_split(X, y, 0, 1)
    g, h, gain = y.mean() - y, np.ones(70), Objective(lam=1).gain
    rows = np.flatnonzero(model.apply(X)[:, 0] < 5)
    np.testing.assert_array_equal(why.rows, rows)
    for found in why.candidates.itertuples():
        split = Split(found.feature, found.threshold, found.gain, found.missing_goes == "left")
        left, right = split.sides(X, rows)
        sums = g[left].sum(), len(left), g[right].sum(), len(right)
        assert (found.G_left, found.n_left, found.G_right, found.H_right) == pytest.approx(sums)
        assert found.gain == pytest.approx(gain(*sums))
    exact = best(sparsity_aware.candidates(X, g, h, rows, gain))
    assert why.regret == pytest.approx(exact.gain - why.candidates["gain"].max())
    assert why.regret > 0
    assert why.histogram(0).sum().tolist() == pytest.approx([g[rows].sum(), len(rows), len(rows)])


@pytest.mark.parametrize(
    "params, reason, stopped",
    [
        ({"min_samples_leaf": 3}, "too few rows", "min_samples_leaf"),
        ({"min_child_weight": 3}, "too little hessian", "min_child_weight"),
        ({"min_split_gain": 30}, "below γ", "min_split_gain"),
        ({"monotone_constraints": [1]}, "monotone constraint", "monotone"),
    ],
)
def test_why_a_leaf_stopped(params, reason, stopped):
    X, y = gbt.datasets.five_people()
    why = gbt.BoostingRegressor(n_estimators=1, **params).fit(X, y).explain_split(X, y)
    assert why.candidates["reason"].tolist() == [reason] * 4 and stopped in why.stopped


def test_the_limits_of_shape_and_of_columns_are_named():
    X, y = numbers()
    for name in "max_depth", "max_leaves":
        model = gbt.BoostingRegressor(
            n_estimators=1, colsample_bytree=0.6, random_state=0, **{name: 2}
        )
        assert name in model.fit(X, y).explain_split(X, y, 0, -1).stopped
    why = model.explain_split(X, y)
    undrawn = why.candidates.query("reason == 'column not drawn'")["feature"]
    assert set(undrawn) == set(range(5)) - set(why.columns) and len(why.columns) == 3


def test_the_derivation_holds_the_nodes_numbers():
    X, y = gbt.datasets.five_people()
    shown = gbt.BoostingRegressor(n_estimators=1).fit(X, y).explain_split(X, y)._repr_html_()
    assert all(own in shown for own in ["(-9)² / (2 + 1) = 27", "20.25", "23.625", "= -2.25"])


def test_other_data_is_refused():
    X, y = frame()
    model = gbt.BoostingRegressor(n_estimators=2).fit(X, y)
    nudged = X.assign(income=X["income"].where(X.index != 7, 0.5))
    for other in (
        (X[:-1], y[:-1]),
        (X[::-1], y[::-1]),
        (nudged, y),
        (X, -y),
        (X, y, 0, 0, np.abs(y)),
    ):
        with pytest.raises(ValueError, match="not the data"):
            model.explain_split(*other)
    assert model.explain_split(X[X.columns[::-1]], list(y)).candidates["chosen"].any()
    with pytest.raises(ValueError, match="node"):
        model.explain_split(X, y, 0, 9999)


def test_a_rows_path():
    X, y = frame()
    model = gbt.BoostingRegressor(n_estimators=2).fit(X, y)
    for row in range(20):
        path = model.path(X, row, 1)
        assert path.index[-1] == model.apply(X)[row, 1]
        for node in path[:-1].itertuples():
            if node.x is None or node.x != node.x:
                assert node.goes == node.missing_goes
            else:
                left = (
                    node.x in node.categories
                    if isinstance(node.x, str)
                    else node.x <= node.threshold
                )
                assert node.x == X[node.feature][row] and (node.goes == "left") == left


def test_a_sum_that_is_only_rounding_is_shown_as_zero():
    X, y = numbers()
    shown = gbt.BoostingRegressor(n_estimators=1).fit(X, y).explain_split(X, y)._repr_html_()
    assert "G = 0, H = 300" in shown and "(0)² / (300 + 1) = 0" in shown
