"""The time and the size of the explorer's default page. Its limits are 5 s and 3 MB."""

import argparse

import gbt
from bench import data
from bench.measure import best_time, run_cases


def _measure(run: argparse.Namespace, private: bool) -> None:
    X, y, *_ = data.dense(100_000)
    model = gbt.BoostingClassifier(n_jobs=run.threads).fit(X, y)
    page = gbt.explore(model, X, y, private=private)  # This also loads the kernels.
    seconds = best_time(lambda: gbt.explore(model, X, y, private=private), run.repeats)
    megabytes = len(page._repr_html_().encode()) / 1e6
    print(f"explore, 100k × 28, private={private}: {seconds:.1f} s, {megabytes:.2f} MB")


def default(run: argparse.Namespace) -> None:
    _measure(run, private=True)


def public(run: argparse.Namespace) -> None:
    _measure(run, private=False)


if __name__ == "__main__":
    run_cases(__doc__, default, public)
