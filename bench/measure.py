"""Time each contender in a process of its own, with memory and threads of its own."""

import argparse
import os
import platform
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cloudpickle
import numba
import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

from bench.data import Split
from gbt.kernels.runtime import interpreter


def options(
    description: str | None,
    cases: Any = (),
    flags: dict[str, str] | None = None,
    contenders: Any = (),
    **paths: str,
) -> argparse.Namespace:
    """Read the command line, and print what the figures are measured on.

    `flags` and `paths` have the help of any further options, which take nothing or a path.
    `contenders` has the names from which `--contenders` may choose.
    """
    parser = argparse.ArgumentParser(description=description)
    for name, help_text in (flags or {}).items():
        parser.add_argument(f"--{name}", action="store_true", help=help_text)
    for name, help_text in paths.items():
        parser.add_argument(f"--{name}", type=Path, help=help_text)
    if names := list(contenders):
        parser.add_argument("--contenders", nargs="+", choices=names, default=names)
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


def run_cases(description: str | None, *cases: Callable[[Any], None]) -> None:
    """Call those of the functions that the command line names."""
    by_name = {own.__name__: own for own in cases}
    run = options(description, by_name)
    for name in run.cases:
        by_name[name](run)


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
        return log_loss(data.y_test, model.predict_proba(data.X_test))
    return root_mean_squared_error(data.y_test, model.predict(data.X_test))


class Fitting:
    """What is timed. It is built, and stays, in its contender's process."""

    def __init__(self, make: Callable[[], Any], data: Split) -> None:
        self.model, self.data = make(), data
        make().fit(data.X[:300], data.y[:300])  # loads libraries and kernels

    def __call__(self) -> None:
        self.model.fit(self.data.X, self.data.y)


_held: dict[str, Any] = {}


def _begin(recipe: bytes, data: Split, threads: int) -> tuple[float, float]:
    warnings.simplefilter("ignore")
    interpreter.BUDGET = 0  # so that the small fit that warms gbt up loads its kernels
    kind, make = cloudpickle.loads(recipe)
    _held["job"] = kind(make, data)
    threadpool_limits(threads, "openmp")
    return watched(_held["job"])


def _again(repeats: int) -> float:
    time.sleep(0.1)  # the last contender's threads are still spinning
    return best_time(_held["job"], repeats)


def _loss() -> float:
    return held_out_loss(_held["job"].model, _held["job"].data)


def growth_of_a_process(data: Split, make: Callable[[], Any], threads: int) -> float:
    """The megabytes by which a new process grows during one fit."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        _, megabytes = pool.submit(
            _begin, cloudpickle.dumps((Fitting, make)), data, threads
        ).result()
    return megabytes


def measure(
    data: Split, makers: dict[str, Callable[[], Any]], threads: int, repeats: int,
    kind: Any = Fitting,
) -> pd.DataFrame:  # fmt: skip
    """The contenders take turns, so that a slow spell of the machine falls on them all."""
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for name in makers
        }
        found = {
            name: pool.submit(
                _begin, cloudpickle.dumps((kind, makers[name])), data, threads
            ).result()
            for name, pool in pools.items()
        }
        table = pd.DataFrame(found, ["seconds", "megabytes"]).T
        short = table["seconds"].min() < 0.6  # these are the noisiest
        for _ in range(2 * repeats if short else repeats - 1):
            turn = [pool.submit(_again, 3 if short else 1).result() for pool in pools.values()]
            table["seconds"] = np.minimum(table["seconds"], turn)
        table.insert(1, "loss", [pool.submit(_loss).result() for pool in pools.values()])
    return table


def race(
    title: str, data: Split, makers: dict[str, Callable[[], Any]], run: Any, kind: Any = Fitting
) -> pd.DataFrame:
    """Print each contender's figures, and their ratios to those of the first."""
    table = measure(data, makers, run.threads, run.repeats, kind)
    ratios = (table / table.iloc[0]).set_axis(["time ×", "loss ×", "memory ×"], axis=1)
    print(f"\n{title}\n{table.join(ratios).to_string(float_format='{:.4f}'.format)}", flush=True)
    return table
