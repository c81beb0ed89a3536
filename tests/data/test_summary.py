import numpy as np
import pytest

from gbt import QuantileSummary


def random_summary(random, depth):
    """A summary made by random merges and prunes, its data, and the error that the paper allows."""
    if depth == 0:
        size = random.integers(0, 200)
        values = random.normal(random.normal(), size=size).round(random.integers(4))
        weights = random.lognormal(sigma=2, size=size) * (random.random(size) > 0.1)
        return QuantileSummary(values, weights), values, weights, 0.0
    (a, *one, error), (b, *other, second) = (random_summary(random, depth - 1) for _ in range(2))
    merged, error = a.merge(b), max(error, second)
    if random.random() < 0.7:
        size = int(random.integers(3, 60))
        merged, error = merged.prune(size), error + 1 / size
        assert len(merged) <= size + 1
    return merged, *map(np.append, one, other), error


@pytest.mark.parametrize("seed", range(40))
def test_the_rank_error_bound_holds_after_any_merges_and_prunes(seed):
    summary, values, weights, allowed = random_summary(np.random.default_rng(seed), 1 + seed % 4)
    total, probes = weights.sum(), np.append(values[::7], np.linspace(-6, 6, 40))
    below, upto = (values < probes[:, None]) @ weights, (values <= probes[:, None]) @ weights
    low, high, on = summary.rank_bounds(probes)
    slack = 1e-9 * total
    assert summary.total_weight == pytest.approx(total)
    assert (low <= below + slack).all() and (high >= upto - slack).all()
    assert (on <= upto - below + slack).all()
    assert (high - low - on <= allowed * total + slack).all()
    assert summary.error <= allowed + 1e-9
    for q in np.linspace(0, 1, 11):
        value = summary.quantile(q)
        assert weights[values < value].sum() <= (q + allowed / 2) * total + slack
        assert weights[values <= value].sum() >= (q - allowed / 2) * total - slack


def test_by_hand():
    summary = QuantileSummary([3, 1, 3, np.nan, 2], [1, 2, 4, 9, 0])
    assert summary.values.tolist() == [1, 3]
    assert (summary.rank_min.tolist(), summary.rank_max.tolist()) == ([0, 2], [2, 7])
    with pytest.raises(ValueError, match="negative"):
        QuantileSummary([1], [-1])
