import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import softmax, xlogy
from sklearn import linear_model, metrics
from sklearn.ensemble import GradientBoostingClassifier

import gbt
from gbt.objectives import losses
from tests.agreement import assert_same_splits, textbook_nodes
from tests.tables import METHODS, classes, numbers

BUILT_IN = [kind() for kind in (losses.FOR_NUMBERS | losses.FOR_CLASSES).values()]
BUILT_IN = [loss for loss in BUILT_IN if repr(loss) not in ("Normal()", "Cox()")]  # test_scores
BUILT_IN += [gbt.Quantile(0.9), gbt.Huber(0.3), gbt.Tweedie(1.2)]
X, Y = numbers(151)


def problem(objective):
    if objective.link == "softmax":
        return gbt.BoostingClassifier, classes(np.exp(Y).round(), 3)
    if "logit" in objective.link:
        return gbt.BoostingClassifier, (Y > 0.5) * 1
    return gbt.BoostingRegressor, np.exp(Y / 2)


@pytest.mark.parametrize("objective", BUILT_IN, ids=repr)
def test_derivatives_and_first_score(objective):
    assert gbt.check_objective(objective).max() < 1e-4
    kind, y = problem(objective)
    w = np.random.default_rng(0).uniform(0.5, 2, len(y))
    start = np.atleast_1d(kind(objective=objective, n_estimators=1).fit(X, y, w).base_score_)
    y = np.eye(len(start))[y] if len(start) > 1 else y

    def total(constant):
        return w @ objective.loss(y, np.broadcast_to(constant, y.shape))

    best = optimize.minimize(total, np.zeros(len(start)), method="Nelder-Mead", tol=1e-10)
    assert total(start) <= best.fun * (1 + 1e-9)


@pytest.mark.parametrize("objective", BUILT_IN, ids=repr)
@pytest.mark.parametrize("step", ["newton", "gradient"])
def test_a_users_copy_gives_the_built_ins_model(objective, step):
    class Copy(gbt.Objective):
        link = objective.link

        def gradients(self, y, score):
            return objective.gradients(y, score)

    kind, y = problem(objective)
    shared = {"step": step, "n_estimators": 5, "max_depth": 2, "min_samples_leaf": 10}
    shared["calibration"] = None  # Only built-in losses have one.
    built_in, copy = (kind(objective=own, **shared).fit(X, y) for own in (objective, Copy()))
    np.testing.assert_allclose(copy.raw_score(X), built_in.raw_score(X), atol=1e-9)
    assert built_in.history_.iloc[-1, 0] < built_in.history_.iloc[0, 0]


def huber_step(residuals):
    return np.median(residuals) + (residuals - np.median(residuals)).clip(-0.3, 0.3).mean()


@pytest.mark.parametrize(
    "objective, refit",
    [
        (losses.Absolute(), np.median),
        (gbt.Quantile(0.77), lambda r: np.quantile(r, 0.77, method="averaged_inverted_cdf")),
        (gbt.Huber(0.3), huber_step),
        *((own, None) for own in (losses.Poisson(), losses.Gamma(), gbt.Tweedie())),
        *((own, None) for own in (losses.Logistic(), losses.Exponential())),
    ],
)
def test_first_order_trees_have_friedmans_leaves(objective, refit):
    kind, y = problem(objective)
    rules = {"max_depth": 2, "min_samples_leaf": 5}
    model = kind(objective=objective, n_estimators=3, **gbt.presets.friedman() | rules).fit(X, y)
    score = np.full(len(y), model.base_score_)
    for tree, leaves in zip(model.trees_, model.apply(X).T):
        found = objective.gradients(y, score)
        g, h = (found, None) if refit else found
        nodes = textbook_nodes(X, g, np.ones(len(y)), **rules)
        assert_same_splits(tree, nodes, X, np.ones(len(y)))
        for at, node in enumerate(nodes):
            if node.split is None:
                rows = node.rows
                step = refit((y - score)[rows]) if refit else -g[rows].sum() / h[rows].sum()
                assert tree.nodes["value"][at] == pytest.approx(0.1 * step)
        score += tree.nodes["value"][leaves]


def test_multiclass_is_scikit_learns():
    X, y = numbers(2000)
    X, y, shared = X.astype("f4"), classes(y, 3), {"n_estimators": 3, "max_depth": 2}
    ours = gbt.BoostingClassifier(**gbt.presets.friedman() | shared).fit(X, y)
    theirs = GradientBoostingClassifier(random_state=0, **shared).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("step", ["newton", "gradient"])
def test_rows_of_probabilities(step):
    model, hard = gbt.BoostingClassifier(step=step, n_estimators=30), classes(Y, 3)
    np.testing.assert_allclose(
        model.fit(X, np.eye(3)[hard]).raw_score(X), model.fit(X, hard).raw_score(X)
    )
    soft = softmax(X[:, :3], axis=1)
    divergence = xlogy(soft, soft / model.fit(X, soft).predict_proba(X)).sum(axis=1).mean()
    assert model.history_.iloc[-1, 0] == pytest.approx(divergence) and divergence < 0.03


def test_history_equals_scikit_learns_metrics():
    y, w = np.exp(Y / 2), np.linspace(1, 2, len(Y))
    for name, metric in {
        "squared": metrics.root_mean_squared_error,
        "absolute": metrics.mean_absolute_error,
        "quantile": metrics.mean_pinball_loss,
        "poisson": metrics.mean_poisson_deviance,
        "gamma": metrics.mean_gamma_deviance,
    }.items():
        model = gbt.BoostingRegressor(objective=name, n_estimators=3).fit(
            X, y, w, [(X[:50], y[:50])]
        )
        expected = [
            [metric(y, p, sample_weight=w), metric(y[:50], p[:50])] for p in model.staged_predict(X)
        ]
        np.testing.assert_allclose(model.history_, expected)
    y = classes(Y)
    model = gbt.BoostingClassifier(
        n_estimators=3, max_depth=2, eval_metric=["auc", "log_loss", "error", "brier"]
    )
    p = model.fit(X, y).predict_proba(X)[:, 1]
    expected = [metrics.roc_auc_score(y, p), metrics.log_loss(y, p), 1 - model.score(X, y)]
    np.testing.assert_allclose(model.history_.iloc[-1], [*expected, metrics.brier_score_loss(y, p)])


@pytest.mark.parametrize("method", METHODS)
def test_an_absolute_loss_shrugs_off_an_outlier(method):
    y = np.append(Y[:-1], 1e15)
    model = gbt.BoostingRegressor(objective="absolute", split_method=method, min_samples_leaf=5)
    assert np.abs(model.fit(X, y).predict(X) - Y)[:-1].mean() < 0.4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_linear_learner_converges_to_scikit_learns_solutions(form):
    X, y = numbers(300)
    X, linear = X * (X > -0.5) + [0, 0, 0, 0, 50], {"base_learner": "linear", "learning_rate": 1}
    pairs = [
        (gbt.BoostingRegressor(reg_lambda=20, **linear), linear_model.Ridge(20), y),
        (
            gbt.BoostingRegressor(reg_lambda=15, reg_alpha=15, **linear),
            linear_model.ElasticNet(0.1, l1_ratio=0.5, tol=1e-12),
            y,
        ),
        *(
            (
                gbt.BoostingClassifier(
                    reg_lambda=2, n_estimators=1500, **linear | {"learning_rate": 0.6}
                ),
                linear_model.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10),
                classes(y, count),
            )
            for count in (2, 3)
        ),
    ]
    for ours, theirs, target in pairs:
        ours.fit(form(X), target), theirs.fit(X, target)
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
        intercept = ours.intercept_ - (
            np.mean(ours.intercept_) if np.size(ours.intercept_) > 1 else 0
        )
        np.testing.assert_allclose(intercept, theirs.intercept_, atol=1e-3)


@pytest.mark.parametrize("kind", [losses.Squared, losses.Logistic, losses.Softmax])
def test_an_edit_to_a_compiled_loss_takes_effect(kind, monkeypatch):
    estimator, y = problem(kind())
    model = estimator(objective=kind(), n_estimators=2, min_child_weight=0)
    assert type(model.start(X, y)._recipe.loss).__name__ == "CompiledEvaluation"
    before, gradients = model.fit(X, y).raw_score(X), kind.gradients

    def edited(self, y, score):
        g, h = gradients(self, y, score)
        return g.clip(-0.2, 0.2), h

    subclass = type("Edited", (kind,), {"gradients": edited, "__module__": __name__})
    expected = model._unfitted().set_params(objective=subclass()).fit(X, y).raw_score(X)
    monkeypatch.setattr(kind, "gradients", edited)
    with pytest.warns(UserWarning, match="differs from its compiled copy"):
        after = model.fit(X, y).raw_score(X)
    np.testing.assert_array_equal(after, expected)
    assert not np.allclose(after, before)
