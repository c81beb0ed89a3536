"""Several labels for a row, and gaps in several targets: each column as if it were alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score

import gbt
from tests.tables import numbers

X, Y = numbers(400)
LABELS = np.column_stack([Y > 0, X[:, 3] > 0.5, Y + X[:, 4] > 1]).astype(int)
TARGETS = np.exp(np.column_stack([Y / 3, X[:, 3]]))
GAPPY = np.where(np.random.default_rng(0).random(TARGETS.shape) < 0.3, np.nan, TARGETS)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda y: pd.DataFrame(y == 1)])
def test_each_label_is_a_model_of_two_classes(form):
    model = gbt.BoostingClassifier(n_estimators=10).fit(X, form(LABELS))
    alone = [
        gbt.BoostingClassifier(n_estimators=10).fit(X, y).predict_proba(X)[:, 1] for y in LABELS.T
    ]
    np.testing.assert_allclose(model.predict_proba(X), np.transpose(alone), atol=1e-12)
    np.testing.assert_array_equal(model.predict(X), model.decision_function(X) > 0)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X, LABELS) == (model.predict(X) == LABELS).all(axis=1).mean()


def test_labels_have_names_metrics_and_files(tmp_path):
    labels = pd.DataFrame(LABELS, columns=["a", "b", "c"])
    is_single = LABELS.sum(axis=1) == 1  # These rows alone would look like class probabilities.
    model = gbt.BoostingClassifier(
        n_estimators=5, eval_metric=["log_loss", "auc"], calibration=True
    )
    model.fit(X, labels, eval_set=[(X[is_single], labels[is_single][["c", "a", "b"]])])
    p = model.predict_proba(X)
    last = model.history_.iloc[-1]
    assert last["train_auc"] == pytest.approx(roc_auc_score(LABELS, p))
    by_label = [log_loss(y[is_single], of_label[is_single]) for y, of_label in zip(LABELS.T, p.T)]
    assert last["valid_log_loss"] == pytest.approx(np.mean(by_label))
    model.save(tmp_path / "model.json")
    for other in gbt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(other.predict_proba(X), p)
        assert other.classes_.tolist() == ["a", "b", "c"] and other.explain_split(X, labels, 4)
    found = model.contributions(X[:5], background=X[5:50], output="probability")
    np.testing.assert_allclose(found.sum(axis=2), p[:5])


def test_labels_go_through_scikit_learn():
    model = gbt.BoostingClassifier(n_estimators=20)
    assert cross_val_score(model, X, LABELS, scoring="roc_auc").mean() > 0.9
    assert cross_val_predict(model, X, LABELS, method="predict_proba").shape == LABELS.shape
    assert gbt.compare(model, X, LABELS).table["log_loss"][0] < 0.4


def test_rows_that_all_sum_to_one_are_still_classes():
    model = gbt.BoostingClassifier(n_estimators=2).fit(
        X, np.eye(3, dtype=int)[LABELS.sum(axis=1) % 3]
    )
    assert model.predict(X).shape == (400,)


@pytest.mark.parametrize(
    "model",
    [
        gbt.BoostingRegressor(n_estimators=8, objective=name, split_method="exact")
        for name in ("squared", "absolute", "gamma")
    ]
    + [gbt.DecisionTreeRegressor(outputs="separate", min_samples_leaf=5)],
    ids=range(4),
)
def test_a_gap_leaves_the_row_out_for_that_target_alone(model):
    together = model.fit(X, pd.DataFrame(GAPPY).astype("Float64")).predict(X)
    score = model.score(X, GAPPY)
    scores = []
    for k, y in enumerate(GAPPY.T):
        known = ~np.isnan(y)
        np.testing.assert_allclose(
            together[:, k], model.fit(X[known], y[known]).predict(X), rtol=1e-9
        )
        scores.append(r2_score(y[known], together[known, k]))
    assert score == pytest.approx(np.mean(scores))


def test_a_shared_tree_has_the_means_of_the_rows_that_it_knows():
    tree = gbt.DecisionTreeRegressor(min_samples_leaf=2).fit(X, GAPPY)
    grown = tree.trees_[0]
    paths = [grown.path_to(leaf) for leaf in grown.apply(X)]
    for node, values in enumerate(grown.values):
        for k, value in enumerate(values):
            known = [y for y, path in zip(GAPPY[:, k], paths) if node in path and y == y]
            assert value == pytest.approx(
                np.mean(known) if known else grown.values[grown.parents[node], k]
            )


def test_the_history_skips_gaps():
    model = gbt.BoostingRegressor(n_estimators=5, outputs="shared")
    last = model.fit(X, GAPPY, eval_set=[(X, TARGETS)]).history_.iloc[-1]
    for name, y in ("train", GAPPY), ("valid", TARGETS):
        expected = np.sqrt(np.nanmean((model.predict(X) - y) ** 2, axis=0).mean())
        assert last[f"{name}_rmse"] == pytest.approx(expected)


def test_a_target_needs_some_value():
    with pytest.raises(ValueError, match="column 1 of y"):
        gbt.BoostingRegressor().fit(X, GAPPY * [1, np.nan])
    with pytest.raises(ValueError, match="NaN"):
        gbt.BoostingRegressor().fit(X, GAPPY[:, 0])
