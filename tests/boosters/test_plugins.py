import numpy as np
import pytest
from numba.core import event

import gbt
from tests.agreement import assert_same_tree, textbook_nodes
from tests.tables import METHODS, assert_same_model, classes, numbers

X, Y = numbers(120, gaps=0.1)


def contrast(g_left, h_left, g_right, h_right):
    return abs(g_left / h_left - g_right / h_right) * min(h_left, h_right) ** 0.7


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_a_criterion_is_compiled_into_the_scan(method):
    model = gbt.BoostingRegressor(
        split_method=method, n_estimators=1, max_depth=3, min_samples_leaf=4
    )
    model.fit(X, Y)
    g, h = Y.mean() - Y, np.ones(120)
    propose = None if method == "exact" else lambda f, _: model.explain_round(X, Y).thresholds(f)

    def score(left, right):
        return contrast(g[left].sum(), len(left), g[right].sum(), len(right))

    nodes = textbook_nodes(X, g, h, propose, score, reg_lambda=1, min_samples_leaf=4)
    assert_same_tree(model.set_params(criterion=contrast).fit(X, Y).trees_[0], nodes, X, g, h, 0.1)
    with event.install_recorder("numba:compile") as compiled:
        model.set_params(criterion=lambda a, b, c, d: a * a / b + len(method)).fit(X, Y)
    modules = {own.data["dispatcher"].py_func.__module__ for _, own in compiled.buffer}
    assert __name__ in modules and not any(own.startswith("gbt.kernels") for own in modules)


def test_a_criterion_of_class_weights():
    def gini(left, right):
        both = left + right
        return (
            (left**2).sum() / left.sum()
            + (right**2).sum() / right.sum()
            - (both**2).sum() / both.sum()
        )

    own, built_in = (
        gbt.DecisionTreeClassifier(criterion=c, max_depth=2).fit(X, classes(Y, 3))
        for c in (gini, "gini")
    )
    np.testing.assert_array_equal(own.predict_proba(X), built_in.predict_proba(X))


def raises_rarely(g_left, h_left, g_right, h_right):
    if h_left == 17:
        raise ValueError("seventeen")
    return g_left**2


@pytest.mark.parametrize(
    "criterion, message",
    [
        (lambda a, b, c, d: a / 0, "ZeroDivisionError"),
        (lambda a, b: a, "must return a number"),
        (lambda a, b, c, d: float(format(a, ".1f")), "cannot compile"),
        (raises_rarely, "raised an error"),
    ],
)
def test_a_faulty_criterion_is_named(criterion, message):
    with pytest.raises(ValueError, match=message):
        gbt.BoostingRegressor(criterion=criterion).fit(X, Y)


class Worst(gbt.Sampler):
    def __init__(self, count=40):
        self.count = count

    def sample(self, g, h, random):
        return np.argsort(np.argsort(-np.abs(g) * random.uniform(0.9, 1, len(g)))) < self.count


@pytest.mark.parametrize("method", METHODS)
def test_a_sampler(method):
    model = gbt.BoostingRegressor(
        sampler=Worst(), split_method=method, n_estimators=3, random_state=0
    )
    seen = model.set_params(sampler__count=30).fit(X, Y).explain_round(X, Y, 2)
    assert model.trees_[2].nodes["G"][0] == pytest.approx(seen.g[seen.rows].sum())
    assert len(seen.rows) == 30
    assert_same_model(model, model.start(X, Y).step(2).undo(1).step(2).model)


@pytest.mark.parametrize("again", [False, True])
def test_a_proposer(again):
    class Mean(gbt.Proposer):
        every_tree = again

        def propose(self, values, weights, feature):
            return [values @ weights, -1.0]

    y = classes(Y)
    model = gbt.BoostingClassifier(split_method=Mean(), n_estimators=4).fit(X, y)
    seen, present = model.explain_round(X, y, 3), ~np.isnan(X[:, 1])
    mean = np.average(X[present, 1], weights=seen.h[present] if again else None)
    np.testing.assert_allclose(seen.thresholds(1), [-1, mean])
    assert set(model.trees_[3].to_frame().query("feature == 1")["threshold"]) <= {
        *seen.thresholds(1),
        np.inf,
    }


def test_the_first_score_of_log_loss_takes_one_pass():
    class Counted(gbt.Objective):
        calls = []

        def gradients(self, y, score):
            self.calls.append(len(y))
            p = 1 / (1 + np.exp(-score))
            return p - y, p * (1 - p)

    labels = np.arange(len(X)) % 4 == 0
    model = gbt.BoostingClassifier(objective=Counted(), n_estimators=1).fit(X, labels)
    assert model.base_score_ == np.log(labels.mean() / (1 - labels.mean()))
    assert len(Counted.calls) == 3  # the first score, and before and after the round


def test_faulty_losses_and_samplers_are_named():
    class Wrong(gbt.Objective):
        def __init__(self, found):
            self.found = found

        def gradients(self, y, score):
            return self.found(score - y)

        def loss(self, y, score):
            return (score - y) ** 2

    class Short(gbt.Sampler):
        def sample(self, g, h, random):
            return g[1:]

    with pytest.raises(ValueError, match="g is"):
        gbt.check_objective(Wrong(lambda r: r))
    with pytest.raises(ValueError, match="h is"):
        gbt.check_objective(Wrong(lambda r: (2 * r, 1.0)))
    for params, message in [
        ({"objective": Wrong(lambda r: r[1:])}, "shape"),
        ({"objective": Wrong(lambda r: (r, -1.0))}, "negative hessian"),
        ({"objective": Wrong(lambda r: (r * np.nan, 1.0))}, "not finite"),
        ({"sampler": Short()}, "Short.sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            gbt.BoostingRegressor(**params).fit(X, Y)
