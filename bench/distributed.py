"""On a local Dask cluster: the bytes sent against each strategy's formula, and a race."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import pandas as pd
from distributed import Client, LocalCluster, wait

import gbt
from bench import data
from bench.contenders import boosters
from bench.measure import best_time, held_out_loss, run_cases

DEPTH, BINS, TOP_K = 4, 255, 5


@contextmanager
def cluster(workers: int) -> Iterator[Client]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **local) as own,
        Client(own) as client,
    ):
        yield client


def spread(client: Client, table: data.Split) -> tuple[Any, Any]:
    """An equal share of the rows on each worker."""
    workers, found = list(client.nthreads()), []
    size = len(table.y) // len(workers)
    for values in table.X, table.y:
        parts = [values[k * size : (k + 1) * size] for k in range(len(workers))]
        placed = [client.scatter(own, workers=[at], hash=False) for own, at in zip(parts, workers)]
        found.append(
            da.concatenate(
                [da.from_delayed(own, parts[0].shape, values.dtype) for own in placed]
            ).persist()
        )
    wait(found)
    return found[0], found[1]


def formula(strategy: str, columns: int, workers: int) -> float:
    """The bytes that one worker sends for one tree; docs/dask.md derives it."""
    searched, built = 2**DEPTH - 1, 2 ** (DEPTH - 1)
    all_reduce, all_gather = 2 * (workers - 1) / workers, workers - 1
    return {
        "data": all_reduce * built * columns * BINS * 16,
        "voting": all_reduce * searched * 2 * TOP_K * BINS * 16
        + all_gather * searched * TOP_K * 12,
        "feature": all_gather * (searched * 72 + DEPTH * 450),
    }[strategy]


def traffic(run: Any) -> None:
    model, rows = gbt.BoostingClassifier(n_estimators=3, max_depth=DEPTH, verbose=False), []
    for workers, shapes in {
        2: [(12_000, 30), (120_000, 30), (12_000, 300)],
        4: [(12_000, 30), (12_000, 300)],
    }.items():
        with cluster(workers) as client:
            for shape in shapes:
                X, y = spread(client, data.dense(*shape))
                for strategy in "data", "voting", "feature":
                    sent = (
                        gbt.dask.fit(model, X, y, strategy, TOP_K).communication_["bytes"].iloc[-1]
                    )
                    rows.append(
                        (
                            strategy,
                            workers,
                            *shape,
                            sent,
                            sent / formula(strategy, shape[1], workers),
                        )
                    )
    table = pd.DataFrame(
        rows, columns=["strategy", "workers", "rows", "columns", "bytes", "bytes / formula"]
    )
    print(f"\n{table.sort_values('strategy', kind='stable').round(3).to_string(index=False)}")


def speed(run: Any) -> None:
    from lightgbm.dask import DaskLGBMClassifier
    from xgboost.dask import DaskXGBClassifier

    table, local = data.dense(2 * 10**6), {name: make() for name, make in boosters(1).items()}
    with cluster(2) as client:
        X, y = spread(client, table)
        peers = {
            "XGBoost": DaskXGBClassifier(**local["XGBoost"].get_params()),
            "LightGBM": DaskLGBMClassifier(**local["LightGBM"].get_params()),
        }
        gbt.dask.fit(local["gbt"], X[::1000], y[::1000])  # loads the kernels on the workers
        fits = []
        seconds = best_time(lambda: fits.append(gbt.dask.fit(local["gbt"], X, y)), run.repeats)
        found = {"gbt": (seconds, held_out_loss(fits[0], table))}
        for name, peer in peers.items():
            seconds = best_time(lambda peer=peer: peer.fit(X, y), run.repeats)  # type: ignore[misc]
            model = peer.to_local() if name == "LightGBM" else gbt.from_xgboost(peer.get_booster())
            found[name] = seconds, held_out_loss(model, table)
    result = pd.DataFrame(found, ["seconds", "loss"]).T
    result["time ×"] = result["seconds"] / found["gbt"][0]
    print(f"\n2M × 28 on two workers\n{result.round(4)}")


if __name__ == "__main__":
    run_cases(__doc__, traffic, speed)
