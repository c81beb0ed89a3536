"""The papers' own ablations, on one-hot data; and a very large sparse table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gbt
from bench import data
from bench.measure import race, run_cases


def ours(run: Any, **params: Any) -> Callable[[], Any]:
    return partial(
        gbt.BoostingClassifier, n_jobs=run.threads, random_state=0, verbose=False, **params
    )


def scan(run: Any) -> None:
    """Adding 1 to every value leaves the same trees, and no zero for the scan to skip."""
    whole, makers = (
        data.one_hot(200_000),
        {"exact": ours(run, split_method="exact", n_estimators=10)},
    )
    part = data.Split(whole.X[:10_000], whole.y[:10_000], whole.X_test[:2000], whole.y_test[:2000])
    filled = part._replace(X=part.X.toarray() + 1, X_test=part.X_test.toarray() + 1)
    aware = race("sparsity-aware scan, 10k × 4,000", part, makers, run)
    dense = race("dense scan of the same rows", filled, makers, run)
    print(f"dense time / sparse time: {dense['seconds'].iloc[0] / aware['seconds'].iloc[0]:.1f}")


def ablation(run: Any) -> None:
    makers = {
        "EFB": ours(run),
        "no EFB": ours(run, bundling=False),
        "EFB and GOSS": ours(run, sampler="goss"),
        "EFB and 30% uniform": ours(run, subsample=0.3),
    }
    race("one-hot, 200k × 4,000", data.one_hot(200_000), makers, run)


def huge(run: Any) -> None:
    table = data.scattered(10**6, 10**5, 2 * 10**7)
    makers = {own: ours(run, split_method=own, n_estimators=5) for own in ("hist", "exact")}
    race("1M × 100k with 20M entries, 5 rounds", table, makers, run)


if __name__ == "__main__":
    run_cases(__doc__, scan, ablation, huge)
