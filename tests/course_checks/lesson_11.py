"""What the prose of lesson 11 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert np.allclose(gappy.explain_split(x, y).candidates["gain"], [0, 50 / 3, 6, 32, 50 / 3])
assert bad_share[True] > 2 * bad_share[False] and losses["gaps kept"] < losses["gaps filled"]
first = gbt.BoostingClassifier(max_depth=2, n_estimators=1).fit(income, is_bad).trees_[0]
assert first.to_frame()["missing_goes"][0] == "left"
assert gains.idxmax() == "Brest, Dijon" and len(gains) == 7
assert np.allclose(gains[["Brest", "Brest, Dijon", "Brest, Dijon, Caen"]], [16 / 3, 196 / 15, 12])
places = pd.DataFrame({"town": towns.index.repeat(towns["H"])})
engine = gbt.BoostingRegressor(**stump, category_smoothing=0).fit(
    places, steps[places["town"]].to_numpy()
)
assert np.isclose(engine.trees_[0].nodes["gain"][0], gains.max())
assert by_chance.is_monotonic_increasing
assert errors.iloc[0] < errors.iloc[1:].min() / 1.5
root = gbt.BoostingRegressor(**stump).fit(x, [0, 2, 8, -2]).trees_[0].to_frame().loc[0]
assert root["missing_goes"] == ANSWERS["11.1"] and np.isclose(root["gain"], ANSWERS["11.2"])
