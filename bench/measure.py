"""Time one contender in a process of its own, so that none inherits another's memory or threads."""

import argparse
import os
import platform
import threading
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pandas as pd
import psutil
from joblib.externals.loky import ProcessPoolExecutor
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

from bench.data import Split


class Result(NamedTuple):
    seconds: float
    loss: float  # held out
    megabytes: float  # the peak above what the process held with the input loaded


def options(description: str | None, cases: Any = ()) -> argparse.Namespace:
    """Read the command line, and print what the figures are measured on."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"any of: {', '.join(cases)} (default: all)")
    parser.add_argument("--threads", type=int, default=numba.get_num_threads())
    parser.add_argument("--repeats", type=int, default=3)
    chosen = parser.parse_args()
    if unknown := set(chosen.cases) - set(cases):
        parser.error(f"unknown cases {sorted(unknown)}")
    chosen.cases = chosen.cases or list(cases)
    import lightgbm
    import xgboost

    info = Path("/proc/cpuinfo")
    models = (
        [own for own in info.read_text().splitlines() if "model name" in own]
        if info.exists()
        else []
    )
    cpu = models[0].partition(": ")[2] if models else platform.processor()
    print(
        f"{cpu}, {chosen.threads} of {os.cpu_count()} threads; XGBoost {xgboost.__version__}, "
        f"LightGBM {lightgbm.__version__}, scikit-learn {version('scikit-learn')}, "
        f"Numba {version('numba')}"
    )
    return chosen


def best_time(job: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def watched(job: Callable[[], Any]) -> tuple[float, float]:
    """The seconds of one call, and the megabytes by which resident memory peaked during it."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.004):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    seconds = best_time(job, 1)
    done.set()
    return seconds, (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e6


def held_out_loss(model: Any, data: Split) -> float:
    if hasattr(model, "predict_proba"):
        return log_loss(data.y_test, model.predict_proba(data.X_test).astype(float))
    return root_mean_squared_error(data.y_test, model.predict(data.X_test))


def measure(make: Callable[[], Any], data: Split, threads: int, repeats: int) -> Result:
    model = make()
    with threadpool_limits(threads, "openmp"):
        make().fit(data.X[:300], data.y[:300])  # loads libraries and kernels
        seconds, megabytes = watched(lambda: model.fit(data.X, data.y))
        extra = repeats - 1 if seconds > 0.3 else 5 * repeats  # short fits are the noisiest
        seconds = min(
            seconds, best_time(lambda: model.fit(data.X, data.y), extra) if extra else np.inf
        )
    return Result(seconds, held_out_loss(model, data), megabytes)


def isolated(job: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, env={"PYTHONWARNINGS": "ignore"}) as pool:
        return pool.submit(job, *args).result()


def race(title: str, data: Split, makers: dict[str, Callable[[], Any]], run: Any) -> pd.DataFrame:
    """Print each contender's figures, and their ratios to those of the first."""
    results = {
        name: isolated(measure, make, data, run.threads, run.repeats)
        for name, make in makers.items()
    }
    table = pd.DataFrame(results.values(), list(results))
    ratios = (table / table.iloc[0]).set_axis(["time ×", "loss ×", "memory ×"], axis=1)
    print(f"\n{title}\n{table.join(ratios).to_string(float_format='{:.4f}'.format)}", flush=True)
    return table
