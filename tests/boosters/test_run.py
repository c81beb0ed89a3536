"""Stepping, callbacks, early stopping, interrupts and progress."""

import numpy as np
import pytest

import gbt
from tests.tables import assert_same_model, classes, frame, numbers

X, Y = frame()
Y = classes(Y, 3)
MODELS = [
    gbt.BoostingClassifier(subsample=0.6, colsample_bynode=0.5),
    gbt.BoostingClassifier(sampler="goss", split_method="approx"),
    gbt.BoostingRegressor(dropout=gbt.DART(0.4), objective="huber", split_method="exact"),
    gbt.RandomForestClassifier(oob_score=True),
    gbt.AdaBoostClassifier(),
    gbt.AdaBoostRegressor(),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda own: type(own).__name__)
def test_stepping_undoing_and_warm_starts_give_the_bits_of_one_fit(model):
    model, sets = model._unfitted().set_params(n_estimators=8, random_state=3), [(X[:99], Y[:99])]
    run = model.start(X, Y, eval_set=sets).step(3).step(4).undo(5).step(1)
    early, forked = run.model, run.fork().step(5)
    warm = model._unfitted().set_params(n_estimators=3, warm_start=True).fit(X, Y, eval_set=sets)
    warm.set_params(n_estimators=8).fit(X, Y, eval_set=sets)
    model.fit(X, Y, eval_set=sets)
    for other in run.step(5).model, forked.model, warm:
        assert_same_model(model, other)
        assert other.history_.equals(model.history_)
        assert getattr(other, "oob_score_", None) == getattr(model, "oob_score_", None)
    assert early.n_estimators_ == 3


def test_a_fork_changes_only_what_follows_and_can_be_replayed():
    run = gbt.BoostingRegressor().start(X, Y).step(3)
    other = run.fork(learning_rate=0.03, max_depth=1, split_method="exact").step(2).model
    assert run.n_rounds == 3 and other.rounds_["learning_rate"].tolist() == [0.1] * 3 + [0.03] * 2
    assert [own.n_leaves > 2 for own in other.trees_] == [True] * 3 + [False] * 2
    for tree in 1, 4:
        chosen = other.explain_split(X, Y, tree).candidates.query("chosen")
        assert chosen["gain"].item() == other.trees_[tree].nodes["gain"][0]
    with pytest.raises(ValueError, match="objective cannot change"):
        run.fork(objective="absolute")


def test_callbacks_set_the_rate_and_stop():
    def halve(run):
        run.learning_rate /= 2
        return run.n_rounds == 3

    model = gbt.BoostingRegressor(callbacks=[halve], learning_rate=0.4).fit(X, Y)
    assert model.rounds_["learning_rate"].tolist() == [0.4, 0.2, 0.1]
    last = model.trees_[2].nodes
    np.testing.assert_allclose(last["value"], -0.1 * last["G"] / (last["H"] + 1))


@pytest.mark.parametrize("metric", [None, "auc"])
def test_early_stopping_predicts_with_the_best_round(metric):
    model = gbt.BoostingClassifier(n_estimators=500, early_stopping_rounds=7, eval_metric=metric)
    curve = model.fit(X[:400], Y[:400], eval_set=[(X[400:], Y[400:])]).history_.iloc[:, 1]
    best = curve.idxmax() if metric else curve.idxmin()
    assert (model.best_iteration_, len(curve)) == (best, best + 8)
    assert_same_model(model, gbt.BoostingClassifier(n_estimators=best + 1).fit(X[:400], Y[:400]))


def test_validation_fraction_holds_out_a_share_of_each_class():
    model = gbt.BoostingClassifier(
        n_estimators=500, early_stopping_rounds=5, validation_fraction=0.25, random_state=0
    )
    rows = model.fit(X, Y).explain_round(X, Y).rows
    assert np.bincount(Y[rows]).tolist() == [150] * 3 and model.n_estimators_ < 200
    held = np.setdiff1d(np.arange(600), rows)
    loss = -np.log(model.predict_proba(X.iloc[held])[np.arange(150), Y[held]]).mean()
    assert model.history_["holdout_log_loss"].min() == pytest.approx(loss)


def test_an_interrupt_within_a_round_leaves_the_finished_rounds(monkeypatch):
    grow, calls = gbt.growth.grower.Grower.grow, iter(range(1, 999))

    def interrupted(*args):
        if next(calls) in (8, 19):
            raise KeyboardInterrupt
        return grow(*args)

    whole = gbt.BoostingClassifier(n_estimators=5).fit(X, Y)
    monkeypatch.setattr(gbt.growth.grower.Grower, "grow", interrupted)
    model = gbt.BoostingClassifier()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba(X), list(whole.staged_predict_proba(X))[1])
    run = gbt.BoostingClassifier().start(X, Y)
    with pytest.raises(KeyboardInterrupt):
        run.step(5)
    assert run.n_rounds == 3
    assert_same_model(run.step(2).model, whole)


def test_the_progress_bar(capsys):
    for verbose in False, True:
        gbt.BoostingRegressor(n_estimators=7, verbose=verbose).fit(*numbers())
        assert ("/7" in capsys.readouterr().err) == verbose


def test_a_drawn_seed_is_kept():
    model = gbt.BoostingRegressor(subsample=0.5, n_estimators=3).fit(X, Y)
    assert_same_model(model, model._unfitted().set_params(random_state=model.seed_).fit(X, Y))
