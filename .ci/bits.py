"""Print a hash of two models, which must be the same on every platform."""

import hashlib

import numpy as np

import gbt

# Uniform numbers and arithmetic are exact everywhere, while a system's exp and log may differ.
X = np.random.default_rng(0).random((20_000, 4))
y = X[:, 0] * X[:, 1] + X[:, 2]
X[::7, 1] = np.nan
for method in "hist", "exact":
    model = gbt.BoostingRegressor(n_estimators=20, split_method=method, verbose=False).fit(X, y)
    digest = hashlib.sha256(model.predict(X).tobytes())
    for tree in model.trees_:
        splits = tree.nodes[tree.nodes["left"] >= 0]
        for field in "feature", "threshold", "gain":
            digest.update(splits[field].tobytes())
    print(method, digest.hexdigest())
