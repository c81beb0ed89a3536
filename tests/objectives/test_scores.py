"""Several scores for each row: targets, vector leaves, distributions, quantiles; and Cox's loss."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.tree import DecisionTreeRegressor

import gbt
from tests.combinations import is_refused
from tests.tables import METHODS, assert_same_model, classes, frame, numbers

X, Y = numbers(500)
TARGETS = np.column_stack([Y, 100 * X[:, 3] - Y, 1e-3 * X[:, 4] ** 2])
NOISY = 3 * X[:, 0] + np.exp(X[:, 1] / 2) * np.random.default_rng(5).normal(size=500)


def regressor(**params):
    return gbt.BoostingRegressor(**{"n_estimators": 5, "max_depth": 3, "random_state": 0} | params)


@pytest.mark.parametrize(
    "model",
    [
        regressor(),
        regressor(objective="absolute"),
        regressor(objective="huber"),
        gbt.BoostingRegressor(base_learner="linear", n_estimators=3),
        gbt.RandomForestRegressor(
            n_estimators=3, outputs="separate", random_state=0, oob_score=True
        ),
    ],
)
def test_separate_outputs_equal_a_fit_for_each_target(model):
    each = [model._unfitted().fit(X, y).predict(X) for y in TARGETS.T]
    np.testing.assert_allclose(model.fit(X, TARGETS).predict(X).T, each, rtol=1e-9, atol=1e-12)


def test_a_tree_of_several_targets_is_scikit_learns():
    table, weights = X.astype("f4"), np.arange(500) % 3 + 0.5
    ours = gbt.DecisionTreeRegressor(max_depth=4).fit(table, TARGETS, weights)
    theirs = DecisionTreeRegressor(max_depth=4).fit(table, TARGETS, weights)
    np.testing.assert_allclose(ours.predict(table), theirs.predict(table), rtol=1e-9, atol=1e-12)
    steps = np.column_stack([X[:, 0] > 0, X[:, 0] > 0]) * [0.1, 1e6 / 3]
    assert gbt.DecisionTreeRegressor().fit(X, steps, weights).trees_[0].n_leaves == 2


@pytest.mark.parametrize("alpha", [0, 0.4])
def test_a_shared_tree_of_classes_by_brute_force(alpha):
    model = gbt.BoostingClassifier(
        outputs="shared", split_method="exact", n_estimators=3, max_depth=1, reg_alpha=alpha
    ).fit(X, y := classes(Y, 4))
    seen, tree = model.explain_round(X, y, 2), model.trees_[2]

    def best(rows):
        g = seen.g[rows].sum(axis=0)
        g, h = np.sign(g) * (abs(g) - alpha).clip(0), seen.h[rows].sum(axis=0) + 1
        return (g * g / h).sum() / 2, -0.1 * g / h

    sides = [X[:, f] <= t for f in range(5) for t in X[:, f]]
    gains = [best(left)[0] + best(~left)[0] - best(left | True)[0] for left in sides]
    left = sides[np.argmax(gains)]
    assert len(model.trees_) == 3 and tree.nodes["gain"][0] == pytest.approx(max(gains))
    np.testing.assert_allclose(
        tree.predict(X), np.where(left[:, None], best(left)[1], best(~left)[1])
    )


def test_a_shared_tree_orders_categories_by_the_target_that_they_explain():
    table, y = frame()
    odd = table["town"].isin(["t01", "t04", "t09"])
    model = gbt.DecisionTreeRegressor(max_depth=1).fit(table, np.column_stack([y, 50 * odd]))
    np.testing.assert_allclose(model.predict(table)[:, 1], 50 * odd)


KINDS = {
    "shared": (regressor(outputs="shared", subsample=0.7), lambda y: np.column_stack([y, y**2])),
    "oblivious": (regressor(outputs="shared", growth="oblivious"), lambda y: np.outer(y, [1, -2])),
    "classes": (gbt.BoostingClassifier(outputs="shared", n_estimators=3), lambda y: classes(y, 3)),
    "forest": (
        gbt.RandomForestRegressor(n_estimators=3, max_depth=3, max_features=2),
        lambda y: np.outer(y, [1, 2]),
    ),
    "normal": (regressor(objective="normal", dropout="dart"), lambda y: y),
    "quantiles": (regressor(objective=gbt.Quantile([0.1, 0.5, 0.9])), lambda y: y),
    "shared quantiles": (
        regressor(objective=gbt.Quantile([0.2, 0.8]), outputs="shared"),
        lambda y: y,
    ),
    "honest": (regressor(leaf=gbt.HonestLeaves(), outputs="shared"), lambda y: np.outer(y, [1, 2])),
    "linear": (regressor(leaf=gbt.LinearLeaves(), sampler="goss"), lambda y: y),
    "cox": (regressor(objective="cox"), lambda y: np.exp(y).round(1)),
}


def given(name, rows):
    table, y = frame(rows)
    return gbt.Dataset(table, KINDS[name][1](y), side={"event": np.arange(rows) % 4 > 0})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_explained_drawn_and_saved(name, method, tmp_path):
    if name == "oblivious" and getattr(method, "proposal", "") == "local":
        assert is_refused(
            lambda: KINDS[name][0]._unfitted().set_params(split_method=method)._config()
        )
        return
    data = given(name, 300)
    fitted = KINDS[name][0]._unfitted().set_params(split_method=method).fit(data)
    fitted.save(tmp_path / "model.json")
    model = gbt.load(tmp_path / "model.json")
    np.testing.assert_array_equal(model.predict(data), fitted.predict(data))
    np.testing.assert_array_equal(
        [*model.staged_predict(data)][-1].shape, model.predict(data).shape
    )
    why = model.explain_split(data, tree=-1)
    assert why.candidates["chosen"].sum() == 1 and why.regret >= 0 and "gain" in why._repr_html_()
    if method == "hist":
        assert (
            why.plot()
            and why.plot_histogram()
            and gbt.plot_tree(model, X=data)
            and gbt.plot_loss(model)
        )
    if name == "linear":
        with pytest.raises(ValueError, match="LinearLeaves"):
            model.contributions(data)
    else:
        np.testing.assert_allclose(
            model.contributions(data).sum(axis=-1), model.raw_score(data), atol=1e-9
        )


@pytest.mark.parametrize("name", KINDS)
def test_threads_and_the_interpreter_change_no_bit(name):
    model, data = KINDS[name][0]._unfitted().set_params(random_state=0), given(name, 5000)
    one, three = (model._unfitted().set_params(n_jobs=n).fit(data) for n in (1, 3))
    assert_same_model(one, three)
    np.testing.assert_array_equal(one.raw_score(data), three.raw_score(data))
    with gbt.interpreted():
        plain = model.fit(data[:30]).raw_score(data[:30])
    np.testing.assert_array_equal(plain, model.fit(data[:30]).raw_score(data[:30]))


def test_the_normal_loss_finds_the_scale_in_any_unit():
    model = regressor(objective="normal", n_estimators=60, max_depth=2).fit(X, NOISY)
    np.testing.assert_allclose(model.base_score_, [NOISY.mean(), np.log(NOISY.std())], atol=1e-9)
    found = model.predict_distribution(X)
    np.testing.assert_array_equal(found.mean(), model.predict(X))
    assert model.history_["train_nll"].iloc[-1] == pytest.approx(-found.logpdf(NOISY).mean())
    assert (
        -found.logpdf(NOISY).mean()
        < 0.1 - norm(3 * X[:, 0], np.exp(X[:, 1] / 2)).logpdf(NOISY).mean()
    )
    assert np.corrcoef(np.log(found.std()), X[:, 1])[0, 1] > 0.7
    larger = model._unfitted().fit(X, 1e6 * NOISY).predict_distribution(X)
    np.testing.assert_allclose(larger.std(), 1e6 * found.std(), rtol=1e-6)
    with pytest.raises(ValueError, match="no distribution"):
        regressor().fit(X, Y).predict_distribution(X)


def test_a_users_two_scores_reach_the_maximum_likelihood():
    class Likelihood(gbt.Objective):
        n_scores = 2

        def loss(self, y, score):
            return -norm(score[:, 0], np.exp(score[:, 1])).logpdf(y)

        def gradients(self, y, score):
            precision, gap = np.exp(-2 * score[:, 1]), score[:, 0] - y
            squared = gap**2 * precision
            return np.c_[gap * precision, 1 - squared], np.c_[precision, 2 * squared]

    gbt.check_objective(Likelihood())
    model = regressor(objective=Likelihood()).fit(X, y := 50 + NOISY)
    np.testing.assert_allclose(model.base_score_, [y.mean(), np.log(y.std())])
    assert (
        model.predict(X).shape == (500, 2) and model.history_["train_loss"].is_monotonic_decreasing
    )


def test_quantiles_are_the_separate_fits_in_order():
    alphas = [0.4, 0.5, 0.6]
    each = np.array(
        [
            regressor(objective=gbt.Quantile(a), n_estimators=40).fit(X, NOISY).predict(X)
            for a in alphas
        ]
    ).T
    assert (np.diff(each) < 0).any()
    together = regressor(objective=gbt.Quantile(alphas), n_estimators=40).fit(X, NOISY)
    np.testing.assert_array_equal(together.predict(X), np.sort(each))
    with pytest.raises(ValueError, match="ascending"):
        regressor(objective=gbt.Quantile([0.9, 0.1])).fit(X, Y)


@pytest.mark.parametrize("weights", [np.ones(500), np.arange(500) % 3 * 1.5])
def test_cox_equals_a_quadratic_oracle(weights):
    time, event = np.exp(NOISY / 3).round(1), X[:, 4] < 0.5
    run = regressor(objective="cox").start(X, time, weights, side={"event": event}).step(3)
    assert run.model.base_score_ == 0 and len(set(time)) < 150
    risk = run.model.predict(X)
    shares = (time >= time[:, None]) * risk * weights  # [whose event, who is at risk]
    shares, counts = shares[weights * event > 0], (weights * event)[weights * event > 0]
    shares /= shares.sum(axis=1, keepdims=True)
    g, h = (weights * values for values in run.gradients)
    np.testing.assert_allclose(g, counts @ shares - weights * event, atol=1e-10)
    np.testing.assert_allclose(h, counts @ (shares * (1 - shares)), atol=1e-10)
    with pytest.raises(ValueError, match="asks for 'event'"):
        regressor(objective="cox").fit(X, time)


def test_what_has_no_meaning_is_refused():
    with pytest.raises(ValueError, match="shared.*monotone"):
        regressor(outputs="shared", monotone_constraints={0: 1}).fit(X, TARGETS)
    with pytest.raises(ValueError, match="several targets"):
        regressor(objective="normal").fit(X, TARGETS)
    with pytest.raises(ValueError, match="1d array"):
        gbt.AdaBoostRegressor().fit(X, TARGETS)
    with pytest.raises(ValueError, match="3 score.*needs 1"):
        regressor(warm_start=True).fit(X, TARGETS).set_params(n_estimators=9).fit(X, Y)


def test_xgboost_serves_vector_leaves():
    model = regressor(outputs="shared").fit(table := X.astype("f4"), TARGETS)
    np.testing.assert_allclose(
        model.to_xgboost().inplace_predict(table), model.predict(table), atol=1e-4
    )


def test_auto_shares_the_trees_of_many_classes_where_it_can():
    table, y = frame()
    for count, extra, trees in (5, {}, 5), (6, {}, 1), (6, {"monotone_constraints": {0: 1}}, 6):
        model = gbt.BoostingClassifier(outputs="auto", n_estimators=1, category_penalty=1, **extra)
        assert len(model.fit(table, classes(y, count)).trees_) == trees
        assert model.explain_split(table, classes(y, count)).candidates["chosen"].any()
