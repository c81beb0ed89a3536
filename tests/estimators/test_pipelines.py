"""Held-out rows behind a `Pipeline` are transformed as X is, or refused."""

import numpy as np
import pytest
import sklearn
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import gbt
from tests.tables import numbers

X, Y = numbers(600)
X = 0.3 + 1.2 * X  # So mild a scale that no look at the values could tell.
TRAIN, HELD = (X[:400], Y[:400]), (X[400:], Y[400:])


def stopping():
    return gbt.BoostingRegressor(max_depth=2, learning_rate=0.5, early_stopping_rounds=3)


def test_transform_input_gives_the_fit_on_transformed_rows():
    scaler = StandardScaler().fit(TRAIN[0])
    eval_set = scaler.transform(HELD[0]), HELD[1]
    by_hand = stopping().fit(scaler.transform(TRAIN[0]), TRAIN[1], eval_set=eval_set)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(StandardScaler(), stopping(), transform_input=["X_val"])
        steps.fit(*TRAIN, X_val=HELD[0], y_val=HELD[1])
    assert steps[-1].history_.equals(by_hand.history_)


def test_rows_that_the_pipeline_only_hands_on_are_refused():
    steps = Pipeline([("scale", StandardScaler()), ("rest", Pipeline([("gbt", stopping())]))])
    for given in {"eval_set": [HELD]}, {"X_val": HELD[0], "y_val": HELD[1]}:
        with pytest.raises(ValueError, match="Pipeline transforms X, but not"):
            steps.fit(*TRAIN, **{f"rest__gbt__{name}": rows for name, rows in given.items()})
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(StandardScaler(), stopping())
        with pytest.raises(ValueError, match="but not X_val"):
            steps.fit(*TRAIN, X_val=HELD[0], y_val=HELD[1])


def test_a_pipeline_that_transforms_nothing_hands_them_on():
    steps = Pipeline([("scale", "passthrough"), ("gbt", stopping())])
    steps.fit(*TRAIN, gbt__eval_set=[HELD])
    assert steps[-1].history_.equals(stopping().fit(*TRAIN, eval_set=HELD).history_)


def test_x_val_is_the_last_evaluation_set():
    weights = np.arange(200) % 3
    both = stopping().fit(*TRAIN, eval_set=[TRAIN, (*HELD, weights)])
    beside = stopping().fit(
        *TRAIN, eval_set=[TRAIN], X_val=HELD[0], y_val=HELD[1], sample_weight_val=weights
    )
    assert beside.history_.equals(both.history_) and beside.n_estimators_ < 100
    for half in {"X_val": HELD[0]}, {"y_val": HELD[1]}:
        with pytest.raises(ValueError, match="together"):
            stopping().fit(*TRAIN, **half)


def test_a_ranker_takes_the_held_out_queries():
    relevance, qid = (Y > 0).astype(int), np.arange(600) // 10
    model = gbt.BoostingRanker(n_estimators=3)
    expected = model.fit(
        X, relevance, qid=qid, eval_set=(X[:50], relevance[:50], qid[:50])
    ).history_
    model.fit(X, relevance, qid=qid, X_val=X[:50], y_val=relevance[:50], qid_val=qid[:50])
    assert model.history_.equals(expected)
