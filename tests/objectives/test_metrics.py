"""The metrics that run in every round, against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import gbt
from gbt.data.checked import Data
from gbt.data.schema import Schema
from gbt.objectives.metrics import read_metrics

N_ROWS = 300


def rows_with(y, weighing, **fields):
    random = np.random.default_rng(1)
    weights = {
        "none": np.empty(0),
        "some left out": 3.0 * (random.random(N_ROWS) < 0.7),
        "uneven": random.exponential(size=N_ROWS) * (random.random(N_ROWS) < 0.9),
    }[weighing]
    schema = Schema(None, ["number"])
    data = Data(schema, schema.made_up(np.zeros((N_ROWS, 1))), np.atleast_2d(y) * 1.0, weights)
    vars(data).update(fields)
    return data, weights if len(weights) else None


WEIGHINGS = pytest.mark.parametrize("weighing", ["none", "some left out", "uneven"])


@WEIGHINGS
@pytest.mark.parametrize("n_classes", [2, 4])
def test_auc_and_error(n_classes, weighing):
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=N_ROWS)
    data, weights = rows_with(y, weighing, classes=np.arange(n_classes))
    auc, error = read_metrics(["auc", "error"], data)
    signal = (y == np.arange(n_classes)[:, None]) + random.normal(size=(n_classes, N_ROWS))
    for score in signal, signal.round(), 0 * signal, -signal:
        p = softmax(score, axis=0)
        shown = p[1] if n_classes == 2 else p.T
        expected = metrics.roc_auc_score(y, shown, sample_weight=weights, multi_class="ovr")
        assert auc.measure(data, p) == pytest.approx(expected, rel=1e-12)
        expected = metrics.zero_one_loss(y, p.argmax(axis=0), sample_weight=weights)
        assert error.measure(data, p) == pytest.approx(expected, rel=1e-12)


def test_the_auc_of_rows_that_lack_a_class_is_nan():
    data, _ = rows_with(np.arange(N_ROWS) % 2, "none", classes=np.arange(3))
    with pytest.warns(UserWarning, match="lack a class"):
        assert np.isnan(read_metrics("auc", data)[0].measure(data, np.ones((3, N_ROWS)) / 3))


@WEIGHINGS
def test_r2(weighing):
    random = np.random.default_rng(0)
    y = np.vstack([1e6 + random.normal(size=N_ROWS), np.zeros((2, N_ROWS))])
    predicted = y + [[0.5], [1], [0]] * random.normal(size=y.shape)
    data, weights = rows_with(y, weighing)
    expected = metrics.r2_score(y.T, predicted.T, sample_weight=weights)
    assert read_metrics("r2", data)[0].measure(data, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("k", [1, 10, 500])
def test_ndcg_of_interleaved_queries_with_ties(k):
    random = np.random.default_rng(0)
    y = random.integers(4, size=N_ROWS)
    data, _ = rows_with(y, "none", qid=np.arange(N_ROWS) % 3)
    (ndcg,) = read_metrics(f"ndcg@{k}", data)
    signal = y + 2 * random.normal(size=N_ROWS)
    for score in signal, -signal, signal.round(), 0 * signal:
        gains, scores = (2.0**y - 1).reshape(-1, 3).T, score.reshape(-1, 3).T
        expected = metrics.ndcg_score(gains, scores, k=k)
        assert ndcg.measure(data, score[None]) == pytest.approx(expected, rel=1e-12)


def naive_lambdas(y, score, truncation):
    """One query's g and h, pair by pair, as Burges gives them and with LightGBM's dampings."""
    order = np.argsort(-score, kind="stable")
    gains, discounts = 2.0**y - 1, 1 / np.log2(np.argsort(order) + 2)
    ideal = (np.sort(gains)[::-1] / np.log2(np.arange(len(y)) + 2))[:truncation].sum()
    g, h, total = np.zeros(len(y)), np.zeros(len(y)), 0.0
    for better, worse in np.argwhere(y[:, None] > y):
        if better in order[:truncation] or worse in order[:truncation]:
            margin = score[better] - score[worse]
            delta = (gains[better] - gains[worse]) * abs(discounts[better] - discounts[worse])
            delta /= ideal * (0.01 + abs(margin) if np.ptp(score) else 1)
            rho = np.exp(-np.logaddexp(0, margin))
            g[[better, worse]] += [-delta * rho, delta * rho]
            h[[better, worse]] += delta * rho * (1 - rho)
            total += 2 * delta * rho
    return np.array([g, h]) * (np.log2(1 + total) / total if total else 1)


def test_lambdas_are_the_sums_over_pairs():
    random = np.random.default_rng(0)
    qid = random.permutation(np.repeat(np.arange(10), [1, 2, 7, 90, 20, 30, 30, 40, 40, 40]))
    y = random.integers(4, size=N_ROWS) * (qid != 4)
    data, _ = rows_with(y, "none", qid=qid)
    evaluation = gbt.LambdaMART(truncation=12)._evaluation(data)
    signal = random.normal(size=N_ROWS)
    for score in 0 * signal, signal, signal.round(), 500 * signal:
        evaluation.at(score[None])
        for rows in qid == np.arange(10)[:, None]:
            found = evaluation.g[0, rows], evaluation.h[0, rows]
            np.testing.assert_allclose(found, naive_lambdas(y[rows], score[rows], 12), 1e-9, 1e-14)
