"""Each kind of plug-in against its built-in twin, on 200k and on 1M rows of 28 columns.

A chooser costs the same for each node however many rows that has, so it is raced on 20k rows.
"""

from argparse import Namespace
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


class Engine(gbt.Chooser):
    def choose(self, node: gbt.Node) -> gbt.Split | None:
        return node.best


TWINS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "loss": ({}, {"objective": Logistic()}),
    "criterion": ({}, {"criterion": newton}),
    "sampler": ({"subsample": 0.5}, {"sampler": Half()}),
    "proposer": ({}, {"split_method": Quantiles()}),
}


def race_chooser(run: Namespace) -> None:
    models = {
        "depth-wise": gbt.BoostingClassifier,
        "leaf-wise": partial(gbt.BoostingClassifier, growth="leafwise"),
        "exact": partial(gbt.BoostingClassifier, split_method="exact", n_estimators=20),
        "a full tree": gbt.DecisionTreeClassifier,
        "a forest": partial(gbt.RandomForestClassifier, n_estimators=8),
    }
    table = data.dense(20_000)
    for name, model in models.items():
        plain = partial(model, n_jobs=run.threads, random_state=0, verbose=False)
        makers = {"built in": plain, "plugged in": partial(plain, chooser=Engine())}
        race(f"chooser, {name}, 20,000 rows", table, makers, run)


def main() -> None:
    run = options(__doc__, [*TWINS, "chooser"])
    if "chooser" in run.cases:
        race_chooser(run)
    twins = [name for name in run.cases if name in TWINS]
    make = partial(gbt.BoostingClassifier, n_jobs=run.threads, random_state=0, verbose=False)
    for rows, rounds in (200_000, 100), (10**6, 30):
        for name in twins:
            built_in, own = (partial(make, n_estimators=rounds, **params) for params in TWINS[name])
            makers = {"built in": built_in, "plugged in": own}
            race(f"{name}, {rows:,} rows", data.dense(rows), makers, run)


if __name__ == "__main__":
    main()
