"""Race every public operation beside its quickest peer, and list the worst gap first.

A ratio is the peer's time over gbt's, and a gap is that ratio over the case's target. Fits have 100
rounds of depth 6, unless a title says otherwise. The losses are those on held-out rows.
"""

import cProfile
import pstats
import time
import warnings
from typing import Any

import pandas as pd

from bench import model_races, training_races
from bench.measure import options
from bench.races import Job, Race
from gbt.kernels.runtime import interpreter

CASES = training_races.CASES | model_races.CASES
SHORTEST_TURN = 0.05  # seconds. A shorter job is called again, and its best time counts.
LONG_JOB = 1.0  # Beside so many seconds, loading code counts for little, so no call is discarded.
CLOSE = 1.1  # A peer that takes so many times as long as the quickest is not timed again.


def take_turn(job: Job) -> tuple[float, Any]:
    """The job's best seconds, and what it returns."""
    time.sleep(0.02)  # The last contender's threads are still spinning.
    times: list[float] = []
    while sum(times) < SHORTEST_TURN:
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return min(times), result


def best_times(race: Race, repeats: int) -> tuple[dict[str, float], dict[str, Any]]:
    """The contenders take turns, so that a slow spell of the machine falls on them all."""
    seconds = {}
    results = {}
    for name, job in race.jobs.items():
        seconds[name], results[name] = take_turn(job)
    n_turns = repeats - 1 if min(seconds.values()) > LONG_JOB else repeats
    ours, *peers = race.jobs
    for _ in range(n_turns):
        quickest = min(seconds[name] for name in peers)
        for name in ours, *(name for name in peers if seconds[name] <= CLOSE * quickest):
            seconds[name] = min(seconds[name], take_turn(race.jobs[name])[0])
    return seconds, results


def run_race(race: Race, repeats: int) -> dict[str, Any]:
    """The costs are in milliseconds, or else in megabytes."""
    if race.weighs_memory:
        costs = results = {name: job() for name, job in race.jobs.items()}
    else:
        seconds, results = best_times(race, repeats)
        costs = {name: 1000 * taken for name, taken in seconds.items()}
    ours, *peers = costs
    peer = min(peers, key=lambda name: costs[name])
    row = {"peer": peer, "gbt": costs[ours], "its": costs[peer], "ratio": costs[peer] / costs[ours]}
    if race.loss is not None:
        row |= {"gbt's loss": race.loss(results[ours]), "its loss": race.loss(results[peer])}
    return row


def print_profile(job: Job) -> None:
    """The functions in which the calling thread spends most time. `unchecked` is any kernel."""
    with cProfile.Profile() as profile:
        job()
    pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(30)


def main() -> None:
    run = options(__doc__, CASES, {"profile": "print where gbt's time goes in each case"})
    warnings.simplefilter("ignore")
    interpreter.BUDGET = 0  # Even the smallest job is to run compiled.
    rows = {}
    for name in run.cases:
        case = CASES[name]
        race = case.prepare(run.threads)
        row = rows[name] = run_race(race, run.repeats) | {
            "target": float(case.target),
            "": case.title,
        }
        figures = {key: f"{value:.4g}" for key, value in row.items() if isinstance(value, float)}
        print(f"{name}: {row['peer']},", *map(" ".join, figures.items()), sep="  ", flush=True)
        if run.profile:
            print_profile(race.jobs["gbt"])

    table = pd.DataFrame.from_dict(rows, "index")
    order = (table["ratio"] / table["target"]).sort_values().index
    columns = ["ratio", "target", "peer", "gbt", "its", "gbt's loss", "its loss", ""]
    print("\nThe worst gap first. Times are in milliseconds.")
    print(table.reindex(order, columns=columns).to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    main()
