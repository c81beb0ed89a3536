"""Save a small model of each kind, with what it predicts, for later releases to open.

Run it once for each release, with that release installed:

    python tests/saved/record.py pickles 5db3b82    writes pickles/5db3b82.joblib and .json
    python tests/saved/record.py files v4           writes v4/*.json

What a release wrote is never written again.
"""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

import gbt

SAVED = Path(__file__).parent


def shops():
    """Ninety rows with gaps, three kinds and thirty shops, whose categories are therefore rare.

    They come from integer arithmetic, so that every machine has the same bits.
    """
    row = np.arange(90)
    price, size, shop = row * 37 % 101, row * 53 % 47, row * 7 % 30
    table = pd.DataFrame(
        {
            "price": price / 10,
            "size": np.where(row % 11 == 0, np.nan, size / 4),
            "kind": [["a", "b", "c"][k] for k in row // 4 % 3],
            "shop": [f"s{k:02}" for k in shop],
        }
    )
    y = 1 + price / 32 + (size > 20) + shop * 11 % 7 + (row // 4 % 3 == 1) + row * 29 % 13 / 16
    return table, y


def training_rows(name):
    """What the model of this kind was fitted to, as the arguments of `fit`."""
    table, y = shops()
    if name in ("classes", "calibrated forest"):
        return {"X": table, "y": np.array(["low", "mid", "high"])[np.digitize(y, [5, 8])]}
    if name == "small weights":
        return {"X": table, "y": y, "sample_weight": (1 + np.arange(90) % 4) / 1024}
    if name == "unlimited tree":  # XOR of two columns: no first split gains anything.
        bits = pd.DataFrame({"a": np.arange(16) % 2, "b": np.arange(16) // 2 % 2})
        return {"X": bits.assign(c=np.arange(16) // 4), "y": (bits.a ^ bits.b) + (bits.index > 7)}
    if name == "common categories":  # Some shops have many rows, and y is a wave in each.
        row = np.arange(400)
        price, shop = row * 37 % 101 / 10, (row * 53 % 97) ** 2 // 250
        y = shop * 11 % 7 + 6 * (shop % 2) * (abs(price - 5) < 2) + row * 29 % 13 / 16
        return {"X": pd.DataFrame({"price": price, "shop": [f"s{k:02}" for k in shop]}), "y": y}
    if name == "labels":
        return {"X": table, "y": np.column_stack([y > 5, y > 8])}
    if name == "survival":
        return {"X": table, "y": y, "side": {"event": np.arange(90) % 4 > 0}}
    if name == "intervals":
        return {"X": table, "y": y, "groups": np.arange(90) // 3}
    if name == "ranks":
        return {"X": table, "y": np.digitize(y, [5, 8]), "qid": np.arange(90) // 9}
    return {"X": table, "y": y}


def unfitted_models():
    small = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
    regressor = gbt.BoostingRegressor
    return {
        "rare categories": regressor(**small),
        "small weights": regressor(**small),
        "normal": regressor(objective="normal", **small),
        "quantiles": regressor(objective=gbt.Quantile([0.1, 0.9]), **small),
        "parts": regressor(
            objective=gbt.Huber(),
            split_method=gbt.Hist(15),
            sampler=gbt.GOSS(0.4, 0.3),
            dropout=gbt.DART(0.5),
            **small,
        ),
        "linear leaves": regressor(leaf=gbt.LinearLeaves(), split_method=gbt.Exact(), **small),
        "honest leaves": regressor(
            objective=gbt.Tweedie(), leaf=gbt.HonestLeaves(), split_method=gbt.Approx(0.2), **small
        ),
        "few bits": regressor(gradient_bits=4, **small),
        "classes": gbt.BoostingClassifier(outputs="shared", sampler=gbt.MVS(0.6), **small),
        "ranks": gbt.BoostingRanker(objective=gbt.LambdaMART(), **small),
        "forest": gbt.RandomForestRegressor(**small),
        "adaboost": gbt.AdaBoostRegressor(**small),
        "unlimited tree": gbt.DecisionTreeRegressor(random_state=0),
    }


def models_since_format_3():
    """The kinds that an earlier release cannot fit."""
    small = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
    return {
        "crosses": gbt.BoostingRegressor(crosses=True, **small),
        "intervals": gbt.BoostingRegressor(calibration=True, cv=GroupKFold(3), **small),
        "labels": gbt.BoostingClassifier(calibration=True, **small),
        "survival": gbt.BoostingRegressor(objective="cox", **small),
        "pruned tree": gbt.DecisionTreeRegressor(ccp_alpha=0.2, random_state=0),
    }


def models_since_format_4():
    regressor = gbt.BoostingRegressor(
        n_estimators=4, max_depth=3, learning_rate=0.8, random_state=0
    )
    forest = gbt.RandomForestClassifier(n_estimators=3, calibration=True, random_state=0)
    return {"common categories": regressor, "calibrated forest": forest}


def fitted_models():
    models = unfitted_models() | models_since_format_3() | models_since_format_4()
    return {name: model.fit(**training_rows(name)) for name, model in models.items()}


def write_pickles(release):
    models = fitted_models()
    joblib.dump(models, SAVED / "pickles" / f"{release}.joblib", compress=9)
    expected = {}
    for name, model in models.items():
        rows = training_rows(name)
        expected[name] = {"scores": model.raw_score(rows["X"][:8]).tolist()}
    (SAVED / "pickles" / f"{release}.json").write_text(json.dumps(expected))


def write_files(folder):
    (SAVED / folder).mkdir()
    expected = {}
    for name, model in fitted_models().items():
        model.save(SAVED / folder / f"{name.replace(' ', '_')}.json")
        expected[name] = model.raw_score(training_rows(name)["X"][:8]).tolist()
    (SAVED / folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    {"pickles": write_pickles, "files": write_files}[sys.argv[1]](sys.argv[2])
