import numpy as np
import pandas as pd
import pytest

import gbt
from tests.tables import METHODS, frame, numbers

EXTRAS = [
    {},
    {"objective": "absolute"},
    {"step": "gradient", "objective": "poisson", "growth": "leafwise"},
    {"sampler": "goss", "dropout": "dart", "reg_alpha": 0.2},
    {"growth": "oblivious"},
]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", METHODS)
def test_predictions_are_monotone(method, seed):
    X, y = frame(300, seed)
    extra = EXTRAS[seed % (4 if method is METHODS[2] else 5)]
    directions = {"age": 1 - 2 * (seed % 2), 1: 1}
    model = gbt.BoostingRegressor(
        split_method=method, n_estimators=8, learning_rate=0.5, monotone_constraints=directions,
        random_state=seed, **extra,
    ).fit(X, np.exp(y / 3))  # fmt: skip
    rows = X.loc[np.repeat(X.index[:60], 50)]
    for name, direction in zip(X.columns, directions.values()):
        sweep = model.predict(rows.assign(**{name: np.tile(np.linspace(-3, 3, 50), 60)}))
        assert (direction * np.diff(sweep.reshape(60, 50)) >= -1e-12).all()
    assert np.ptp(sweep.reshape(60, 50), axis=1).max() > 0


@pytest.mark.parametrize("growth", ["depthwise", "leafwise", "oblivious"])
@pytest.mark.parametrize("method", ["exact", "hist"])
def test_features_of_different_groups_never_interact(method, growth):
    X, y = numbers(gaps=0.1)
    model = gbt.BoostingRegressor(split_method=method, growth=growth, n_estimators=20)

    def interaction(groups):
        model.set_params(interaction_constraints=groups).fit(X, y)
        a, b, first = X[:150], X[150:], np.arange(5) < 2
        mixed = model.predict(np.where(first, a, b)) + model.predict(np.where(first, b, a))
        return np.abs(model.predict(a) + model.predict(b) - mixed).max()

    assert interaction([[0, 1], [2, 3]]) < 1e-12 < 0.1 < interaction([[0, 1], [1, 2]])


@pytest.mark.parametrize(
    "wanted, message",
    [
        ({"aeg": 1}, "aeg"),
        ({"town": 1}, "no order"),
        ({"age": 2}, "-1, 0 or 1"),
        ([1], "list of 5"),
    ],
)
def test_bad_constraints_are_named(wanted, message):
    with pytest.raises(ValueError, match=message):
        gbt.BoostingRegressor(monotone_constraints=wanted).fit(*frame())


@pytest.mark.parametrize("growth", ["depthwise", "oblivious"])
@pytest.mark.parametrize("method", ["exact", "hist", "approx"])
@pytest.mark.parametrize("direction", [1, -1])
def test_an_ordered_category_is_monotone_in_its_own_order(direction, method, growth, tmp_path):
    levels, random = ["none", "low", "medium", "high", "extreme"], np.random.default_rng(0)
    code, other = random.choice([0, 1, 3, 4], 400), random.normal(size=400)
    X = pd.DataFrame({"risk": pd.Categorical.from_codes(code, levels, ordered=True), "z": other})
    y = direction * (code % 2 + code / 4) + other * (code == 1)
    shared = {"split_method": method, "growth": growth, "n_estimators": 20}
    model = gbt.BoostingRegressor(monotone_constraints={"risk": direction}, **shared).fit(X, y)
    model.save(tmp_path / "model.json")
    assert gbt.load(tmp_path / "model.json").explain_split(X, y).candidates["chosen"].any()
    curves = np.array([model.predict(X.assign(risk=own)) for own in levels])
    assert (direction * np.diff(curves, axis=0) >= 0).all() and np.ptp(curves.mean(axis=1)) > 0.5
    free, unordered = (
        gbt.BoostingRegressor(**shared).fit(own, y) for own in (X, X.astype({"risk": str}))
    )
    np.testing.assert_array_equal(free.predict(X), unordered.predict(X))
