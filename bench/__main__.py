"""Race gbt against XGBoost, LightGBM, hessboost, CatBoost and scikit-learn.

A case whose name ends in "-2" runs on the second generator's data.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import gbt
from bench import data
from bench.contenders import boosters
from bench.measure import Fitting, options, race

BOOSTERS = ("XGBoost", "LightGBM", "hessboost")
ALL = (*BOOSTERS, "scikit-learn")
QUANTISED = ("LightGBM quantised", "hessboost quantised")


class Case(NamedTuple):
    title: str
    load: Callable[[], data.Split]
    shape: dict[str, Any] = {}
    peers: tuple[str, ...] = ALL
    predict: int = 0  # time predicting so many rows, not fitting


GOSS = {
    "ours": {"sampler": gbt.GOSS(rank_by="gh", warm_up=True)},
    "lightgbm": {"data_sample_strategy": "goss"},
}
EXACT = {
    "ours": {"split_method": "exact"},
    "xgboost": {"tree_method": "exact", "enable_categorical": False},
    "rounds": 20,
}
APPROX = {
    "ours": {"split_method": gbt.Approx(1 / 256)},
    "xgboost": {"tree_method": "approx"},
    "rounds": 20,
}
BITS = {"ours": {"gradient_bits": 4}}
OBLIVIOUS = {"growth": "oblivious"}
FIFTY = {"rounds": 50}
MANY_LEAVES = {"depth": None, "leaves": 255}
FEW_LEAVES = {"depth": None, "leaves": 31}
PREDICTED = 500_000


def on_both(name: str, title: str, rows: int, *rest: Any) -> dict[str, Case]:
    return {
        name: Case(f"{title}, normal", partial(data.dense, rows), *rest),
        f"{name}-2": Case(f"{title}, skewed", partial(data.skewed, rows), *rest),
    }


CASES = {
    **on_both("hist", "1M × 28, 50 rounds", 10**6, FIFTY, ALL + QUANTISED),
    **on_both("bits", "the same, gradient_bits=4", 10**6, FIFTY | BITS, QUANTISED[:1]),
    **on_both("100k", "100k × 28, 50 rounds", 10**5, FIFTY, ALL + QUANTISED[1:]),
    **on_both("10k", "10k × 28", 10**4, {}, BOOSTERS + QUANTISED[1:]),
    **on_both("500", "500 × 28", 500, {}, BOOSTERS),
    **on_both("leaves", "1M × 28, 255 leaves, 50 rounds", 10**6, FIFTY | MANY_LEAVES, BOOSTERS),
    **on_both("leaves-10k", "10k × 28, 31 leaves", 10**4, FEW_LEAVES, BOOSTERS),
    **on_both("leaves-2000", "2,000 × 28, 31 leaves", 2000, FEW_LEAVES, BOOSTERS),
    **on_both("leaves-500", "500 × 28, 31 leaves", 500, FEW_LEAVES, BOOSTERS),
    **on_both("exact", "exact, 200k × 28, 20 rounds", 200_000, EXACT, ("XGBoost",)),
    **on_both("approx", "approximate, 500k × 28, 20 rounds", 500_000, APPROX, ("XGBoost",)),
    **on_both(
        "oblivious", "oblivious, 1M × 28, 50 rounds", 10**6, FIFTY | OBLIVIOUS, ("CatBoost",)
    ),
    **on_both("predict", "predict 500k rows", PREDICTED, {}, BOOSTERS, PREDICTED),
    **on_both(
        "predict-oblivious", "the same, oblivious", PREDICTED, OBLIVIOUS, ("CatBoost",), PREDICTED
    ),
    "categories": Case(
        "100k × 16, with a column of 10,000 categories",
        partial(data.many_categories, 100_000, numbers=15),
        peers=("LightGBM",),
    ),
    "tiny": Case("500 × 30, depth 3", partial(data.dense, 500, 30), {"depth": 3}, BOOSTERS),
    "wide": Case("50k × 2,000, 30 rounds", partial(data.dense, 50_000, 2000), {"rounds": 30}),
    "classes": Case(
        "10 classes, 200k × 50, 30 rounds",
        partial(data.dense, 200_000, 50, 10),
        {"rounds": 30, "classes": 10},
        BOOSTERS,
    ),
    "flights": Case("nycflights13, 297k × 17", data.flights),
    "sparse": Case("one-hot, 200k × 4,000", partial(data.one_hot, 200_000), peers=BOOSTERS),
    "goss": Case("GOSS, 1M × 28", partial(data.dense, 10**6), GOSS, ("LightGBM",)),
    "one-row": Case(
        "predict one row, 1,000 times", partial(data.dense, 100_000), peers=BOOSTERS, predict=1
    ),
}


class Predicting(Fitting):
    """Each library's quickest way: the peers' boosters skip their estimators' checks."""

    def __init__(self, make: Callable[[], Any], data: data.Split, rows: int) -> None:
        model = make().fit(data.X[:100_000], data.y[:100_000])
        self.model = model
        self.data = data
        self.X = data.X[:rows]
        self.predict = model.predict_proba
        if hasattr(model, "get_booster"):
            booster = model.get_booster()
            self.predict = getattr(booster, "inplace_predict", booster.predict)
            if rows == 1 and hasattr(booster, "predict_row"):
                self.predict = lambda X: booster.predict_row(X[0])
        elif hasattr(model, "booster_"):
            self.predict = partial(model.booster_.predict, num_threads=model.n_jobs)
        self()

    def __call__(self) -> None:
        for _ in range(1000 if len(self.X) == 1 else 1):
            self.predict(self.X)


def main() -> None:
    run = options(__doc__, CASES)
    rows = {}
    for name in run.cases:
        case = CASES[name]
        makers = boosters(run.threads, **case.shape)
        makers = {contender: makers[contender] for contender in ("gbt", *case.peers)}
        kind = partial(Predicting, rows=case.predict) if case.predict else Fitting
        table = race(case.title, case.load(), makers, run, kind)
        ours = table.iloc[0]
        peers = table.iloc[1:]
        fastest = peers.loc[peers["seconds"].idxmin()]
        rows[case.title] = {
            "gbt's seconds": ours["seconds"],
            "loss / the fastest's": ours["loss"] / fastest["loss"],
            "memory / its": ours["megabytes"] / max(fastest["megabytes"], 0.1),
            **(peers["seconds"] / ours["seconds"]),
        }
    print("\nA peer's column has its time over gbt's.")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    main()
