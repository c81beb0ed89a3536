"""Growth with the rows, the histogram pool, and how near gbt is to a bare loop."""

from typing import Any

import numba
import numpy as np

import gbt
from bench import data
from bench.contenders import boosters
from bench.measure import best_time, race, run_cases, watched
from bench.phases import profile
from gbt.kernels.runtime.intrinsics import add_pair


def growth(run: Any) -> None:
    makers = {"gbt": boosters(run.threads, rounds=30)["gbt"]}
    small, large = (
        race(f"{n}M × 28, 30 rounds", data.dense(n * 10**6), makers, run) for n in (1, 10)
    )
    seconds, _, megabytes = (large / small).iloc[0]
    print(f"time × {seconds:.1f}, memory × {megabytes:.1f}")


def pool(run: Any) -> None:
    makers = boosters(run.threads, rounds=1, depth=14)
    race("one tree of depth 14, 20k × 2,000", data.dense(20_000, 2000), {"gbt": makers["gbt"]}, run)


@numba.njit
def _bare_adds(codes: np.ndarray, hist: np.ndarray, passes: int) -> None:
    """The same 128-bit adds with nothing to fetch: all of it is in the first-level cache."""
    for turn in range(passes):
        for k in range(len(codes)):
            add_pair(hist, codes[k], turn, 1)


def _rows_built(tree: gbt.Tree, max_depth: int | None) -> int:
    """The root's, and the smaller child's of each split whose children were searched."""
    n = tree.nodes["n"][tree.depths < max_depth] if max_depth else tree.nodes["n"][:-2]
    return n[0] + np.minimum(n[1::2], n[2::2]).sum()


def limit(run: Any) -> None:
    codes, hist = (
        2 * np.random.default_rng(0).integers(1024, size=2048, dtype="u2"),
        np.zeros(2048, int),
    )
    bare = 2048 * 50_000 / best_time(lambda: _bare_adds(codes, hist, 50_000), 4)
    print(f"\nA bare loop: {bare / 1e9:.2f} billion updates a second on one thread")
    table = data.dense(10**6)
    for title, shape in {"depth 6": {}, "255 leaves": {"depth": None, "leaves": 255}}.items():
        model = boosters(run.threads, **shape)["gbt"]().fit(table.X[:300], table.y[:300])
        seconds = profile(model, table.X, table.y)
        rows = sum(_rows_built(tree, model.max_depth) for tree in model.trees_)
        rate = 28 * rows / seconds["build"] / run.threads
        print(f"\n1M × 28, {title}: {rate / 1e9:.2f} billion a thread, {rate / bare:.0%} of that")
        print((seconds / seconds.sum()).head(8).map("{:.1%}".format).to_string())


def explain(run: Any) -> None:
    for rows in 100_000, 200_000:
        X, y, *_ = data.dense(rows, 20)
        model = gbt.BoostingClassifier(split_method="exact", n_estimators=1)
        model.fit(X[:20_000], y[:20_000]).explain_split(X[:20_000], y[:20_000])
        model.fit(X, y)
        seconds, megabytes = watched(lambda: model.explain_split(X, y).candidates)  # noqa: B023
        print(
            f"every candidate of an exact root, {rows:,} × 20: {seconds:.1f} s, {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    run_cases(__doc__, growth, pool, limit, explain)
