"""Print a hash of each named model, which must be the same on every platform.

python bits.py hist exact categories sparse forest replay
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import gbt
from gbt.kernels.runtime.interpreter import compiled

# Uniform numbers and arithmetic are exact everywhere, while a system's exp and log may differ.
random = np.random.default_rng(0)
X = random.random((20_000, 4))
y = X[:, 0] * X[:, 1] + X[:, 2]
X[::7, 1] = np.nan
shop = (X[:, 0] * 7).astype(int) * 3 % 7
street = (X[:, 2] * 1500).astype(int) * 77 % 1500
frame = pd.DataFrame({"x": X[:, 1], "shop": pd.Categorical(shop), "street": pd.Categorical(street)})
mostly_zero = csr_array(np.where(X > 0.8, X, 0))

boosting = {"n_estimators": 20, "n_jobs": 2, "random_state": 0, "verbose": False}
CASES = {
    "hist": (gbt.BoostingRegressor(split_method="hist", subsample=0.8, **boosting), X),
    "exact": (gbt.BoostingRegressor(split_method="exact", **boosting), X),
    "categories": (gbt.BoostingRegressor(**boosting), frame),
    "sparse": (gbt.BoostingRegressor(**boosting), mostly_zero),
    "forest": (gbt.RandomForestRegressor(max_depth=8, max_features=2, **boosting), X),
}


def fit(name: str) -> list[np.ndarray]:
    model, table = CASES[name]
    arrays = [model.fit(table, y).predict(table)]
    for tree in model.trees_:
        splits = tree.nodes[tree.nodes["left"] >= 0]
        arrays += [splits["feature"], splits["threshold"], splits["gain"]]
    return arrays


def replay() -> list[np.ndarray]:
    """Search some nodes again in the classifier that the first run in this folder saved.

    Its gradients use exp, so the gains may differ by a hair, but the same splits must be chosen.
    """
    labels = y > 0.8
    if not Path("replayed.json").exists():
        gbt.BoostingClassifier(**boosting).fit(frame, labels).save("replayed.json")
    model = gbt.load("replayed.json")
    arrays = [model.raw_score(frame)]
    for index in 0, 9, 19:
        for node in 0, 1, 2:
            candidates = model.explain_split(frame, labels, tree=index, node=node).candidates
            (gain,) = candidates["gain"][candidates["chosen"]]
            np.testing.assert_allclose(gain, model.trees_[index].nodes["gain"][node], rtol=1e-9)
            arrays.append(np.flatnonzero(candidates["chosen"]))
    return arrays


for name in sys.argv[1:]:
    with compiled():
        arrays = replay() if name == "replay" else fit(name)
    print(name, hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest(), flush=True)
