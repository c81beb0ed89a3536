"""Each kind of plug-in against its built-in twin, on 200k and on 1M rows of 28 columns."""

from functools import partial
from typing import Any

import numpy as np

import gbt
from bench import data
from bench.measure import options, race


class Logistic(gbt.Objective):
    by_row = True

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        p = 1 / (1 + np.exp(-score))
        return p - y, p * (1 - p)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return np.log(1 + np.exp(score)) - y * score


def newton(g_left: float, h_left: float, g_right: float, h_right: float) -> float:
    both = (g_left + g_right) ** 2 / (h_left + h_right + 1)
    return (g_left**2 / (h_left + 1) + g_right**2 / (h_right + 1) - both) / 2


class Half(gbt.Sampler):
    def sample(self, g: np.ndarray, h: np.ndarray, random: np.random.Generator) -> Any:
        return random.random(len(g)) < 0.5


class Quantiles(gbt.Proposer):
    def propose(self, values: np.ndarray, weights: np.ndarray, feature: Any) -> Any:
        return values[np.searchsorted(weights.cumsum(), np.arange(1, 255) / 255)]


TWINS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "loss": ({}, {"objective": Logistic()}),
    "criterion": ({}, {"criterion": newton}),
    "sampler": ({"subsample": 0.5}, {"sampler": Half()}),
    "proposer": ({}, {"split_method": Quantiles()}),
}


def main() -> None:
    run = options(__doc__, TWINS)
    make = partial(gbt.BoostingClassifier, n_jobs=run.threads, random_state=0, verbose=False)
    for rows, rounds in (200_000, 100), (10**6, 30):
        table = data.dense(rows)
        for name in run.cases:
            built_in, own = (partial(make, n_estimators=rounds, **params) for params in TWINS[name])
            race(f"{name}, {rows:,} rows", table, {"built in": built_in, "plugged in": own}, run)


if __name__ == "__main__":
    main()
