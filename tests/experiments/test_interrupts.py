"""An interrupted experiment keeps its fits, and compares them only on splits that they share."""

import itertools

import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

import gbt
from gbt.experiments import benchmarking, comparison
from tests.tables import numbers

X, Y = numbers(120)
PAIRED = ["difference", "low", "high"]


def interrupted(monkeypatch, module, n_fits, job):
    """Run the job, and press Stop once it has timed so many fits. Returns what a user is shown."""
    calls = itertools.count()
    timed = module.timed

    def until_stopped(fit):
        if next(calls) >= n_fits:
            raise KeyboardInterrupt
        return timed(fit)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(module, "timed", until_stopped)
        job()
    return str(caught.value)


def compare(folds=4, n_jobs=1):
    model = gbt.BoostingRegressor(n_estimators=3, n_jobs=n_jobs)
    return gbt.compare(model, X, Y, folds=folds, max_depth=[1, 2, 3])


def test_compare_keeps_every_fit_and_pairs_the_shared_splits(monkeypatch):
    said = interrupted(monkeypatch, comparison, 7, compare)
    assert said.startswith("7 of the fits") and said.endswith("gbt.Comparison.interrupted")
    kept, whole = gbt.Comparison.interrupted, compare()
    assert kept.scores.count(axis=1).tolist() == [3, 2, 2] and len(kept.predictions) == 7 * 30
    pd.testing.assert_frame_equal(kept.scores, whole.scores.where(kept.scores.notna()))
    columns = ["rmse", "rmse_std", *PAIRED, "leaves"]
    pd.testing.assert_frame_equal(kept.table[columns], compare(whole.folds[:2]).table[columns])
    assert "Interrupted after 7 of 12 fits" in repr(kept) and "2 of 4 splits" in repr(kept)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_compare_within_its_first_split(monkeypatch, n_jobs):
    interrupted(monkeypatch, comparison, 2, lambda: compare(n_jobs=n_jobs))
    kept = gbt.Comparison.interrupted
    if n_jobs > 1 and kept is None:  # The stop may reach the other thread before its fit ends.
        return
    assert kept.table["rmse"].count() == len(kept.trials) <= 2 and kept.models[2] is None
    assert kept.table["low"].isna().all() and "more than noise" not in repr(kept)
    assert kept.plot()[0].lines and kept._repr_html_() and kept.to_latex()


def test_with_no_fit_no_older_result_is_offered(monkeypatch):
    interrupted(monkeypatch, comparison, 1, compare)
    assert interrupted(monkeypatch, comparison, 0, compare) == ""
    assert gbt.Comparison.interrupted is None


@pytest.mark.parametrize("n_further, ranks", [(5, [2, 1]), (1, [])])
def test_benchmark_keeps_every_fit(monkeypatch, n_further, ranks):
    models = {"mean": DummyRegressor(), "ridge": Ridge()}
    tables = {"first": (X, Y), "second": (X, -2 * Y), "third": (X, Y)}
    whole = gbt.benchmark(models, tables, seeds=1)
    n_fits = 2 + 6 + n_further  # Each model is warmed up once.
    said = interrupted(
        monkeypatch, benchmarking, n_fits, lambda: gbt.benchmark(models, tables, seeds=1)
    )
    assert said.endswith("gbt.Benchmark.interrupted")
    kept = gbt.Benchmark.interrupted
    assert len(kept.scores) == 6 + n_further and "table 2 of 3" in repr(kept)
    columns = ["loss", *PAIRED, "rank"]
    pd.testing.assert_frame_equal(kept.table[columns][:2], whole.table[columns][:2])
    assert kept.table["rank"][2:].dropna().tolist() == ranks and kept.plot() and kept.to_latex()
    if ranks:
        shared = whole.scores.query("table == 'second' and split < 2").groupby("model")["loss"]
        assert kept.table["loss"][2:].tolist() == pytest.approx(shared.mean().tolist())
