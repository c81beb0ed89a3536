"""What the prose of lesson 12 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert total_gain["leafwise"] > total_gain["depthwise"]
lead = sizes.xs("depthwise", level=1) - sizes.xs("leafwise", level=1)
assert (lead["training loss"] > 0).all()
assert lead["held-out loss"]["500 rows"] < 0 < lead["held-out loss"]["50,000 rows"]
assert (abs(estimates.mean() - g.sum()) < 4 * estimates.sem()).all()
assert estimates["GOSS"].std() < estimates["plain sampling"].std() / 2
assert sampled.max() < 1.015 * sampled["all rows"] and sampled.iloc[2] > 0.997 * sampled.iloc[1]
assert bundles == [[1, 0, 3], [2, 4]]
assert bundling.merge(cells[:, bundles[0]])[0].tolist() == [4, 5, 1, 3, 6, 7]
assert sorted(map(len, bundled.bundles_)) == [12, 31]
apart = gbt.BoostingClassifier(n_estimators=5, bundling=False).fit(one_hot, late)
assert np.array_equal(apart.predict_proba(one_hot), bundled.predict_proba(one_hot))
few = X[:1000], late[:1000]
engine = gbt.BoostingClassifier(sampler=gbt.GOSS(0.1, 0.2), n_estimators=1).fit(*few)
assert np.isclose(engine.explain_round(*few).weights.max(), ANSWERS["12.1"])
