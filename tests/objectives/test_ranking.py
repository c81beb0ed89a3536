import lightgbm
import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import gbt
from tests.tables import classes, numbers

X, Y = numbers(24_000, 8)
GRADES, QID = (classes(Y + X[:, 3] / 2, 8) - 3).clip(0), np.arange(24_000) // 30


def test_ndcg_is_within_reach_of_lightgbms():
    ours = gbt.BoostingRanker(**gbt.presets.lightgbm()).fit(X[:9000], GRADES[:9000], qid=QID[:9000])
    theirs = lightgbm.LGBMRanker(verbose=-1, n_jobs=1).fit(
        X[:9000], GRADES[:9000], group=[30] * 300
    )
    gains = (2 ** GRADES[9000:] - 1).reshape(-1, 30)
    found, expected = (
        ndcg_score(gains, own.predict(X[9000:]).reshape(-1, 30), k=10) for own in (ours, theirs)
    )
    assert found == pytest.approx(expected, abs=0.005)
    assert ours.score(X[9000:], GRADES[9000:], QID[9000:]) == pytest.approx(found)


def test_queries_may_be_interleaved_and_named():
    mixed = np.arange(900).reshape(30, 30).T.ravel()
    names = np.array([f"q{own:03}" for own in QID[:900]])
    a, b = (
        gbt.BoostingRanker(n_estimators=5, eval_metric="ndcg@3").fit(
            X[rows], GRADES[rows], qid=names[rows], eval_set=[(X[-90:], GRADES[-90:], QID[-90:])]
        )
        for rows in (np.arange(900), mixed)
    )
    np.testing.assert_array_equal(a.predict(X), b.predict(X))
    assert a.history_["valid_ndcg@3"].iloc[-1] == pytest.approx(
        a.score(X[-90:], GRADES[-90:], QID[-90:], k=3)
    )
    with pytest.raises(ValueError, match="qid"):
        a.fit(X, GRADES)
