"""One step after another: the model stays near the truth, or the step is refused by name."""

import pickle

import numpy as np
import pandas as pd
import pytest

import gbt
from tests.combinations import is_refused
from tests.io.test_onnx import assert_served
from tests.truth.test_mishaps import SHARE
from tests.truth.worlds import SUBJECTS, of_intervals

N_ROWS = 1200
NAMES = [name for name in SUBJECTS if name not in ("accurate", "importances")]


class Journey:
    """A model, and the steps that it may take. Each step leaves the result in `model`."""

    def __init__(self, seed, folder):
        self.random = random = np.random.default_rng(seed)
        self.path = folder / "model.json"
        self.subject = SUBJECTS[NAMES[seed % len(NAMES)]]
        self.n_levels = random.choice([3, 40, 400])
        self.rows, self.new = self.draw(N_ROWS), self.draw(1000)
        crosses = hasattr(self.subject.model, "crosses") and random.random() < 0.3
        self.model = self.subject.fit(self.rows, **({"crosses": True} if crosses else {}))
        self.is_refitted = False

    def draw(self, n_rows):
        rows = self.subject.rows(n_rows, self.random.integers(2**31))
        shops = self.random.integers(self.n_levels, size=n_rows)
        return rows.with_column(shop=pd.Series(shops).map("shop {}".format))

    def go_on(self, rows):
        model = self.model
        if hasattr(model, "warm_start") and not self.is_refitted:
            model.set_params(warm_start=True, n_estimators=len(model.history_) + 5)
            is_refused(lambda: model.fit(rows.X, rows.y, **rows.more))

    def warm_start(self):
        self.go_on(self.rows)

    def warm_start_on_other_rows(self):
        self.go_on(self.draw(N_ROWS))

    def refit_on(self, rows, decay_rate):
        def refit():
            self.model = self.model.refit(rows.X, rows.y, **rows.more, decay_rate=decay_rate)
            self.is_refitted = True

        is_refused(refit)

    def refit_on_its_own_rows(self):
        self.refit_on(self.rows, 0.5)

    def refit_on_other_rows(self):
        self.refit_on(self.draw(N_ROWS), self.random.choice([0, 0.9]))

    def become(self, other):
        np.testing.assert_array_equal(other.raw_score(self.new.X), self.model.raw_score(self.new.X))
        self.model = other

    def save(self):
        self.model.save(self.path)
        self.become(gbt.load(self.path))

    def pickle(self):
        self.become(pickle.loads(pickle.dumps(self.model)))

    def export(self):
        assert_served(self.model, self.new.X[:200])

    def explain(self):
        if not isinstance(self.model, gbt.AdaBoostRegressor):  # A median is no sum.
            X = self.new.X[:20]
            total = self.model.contributions(X).sum(axis=-1)
            np.testing.assert_allclose(total, self.model.raw_score(X), atol=1e-9)

    def error(self):
        if self.is_refitted and self.subject.error is of_intervals:
            with pytest.raises(ValueError, match="refit"):
                self.model.predict_interval(self.new.X)
            return 0.0
        return self.subject.error(self.model, self.new)


STEPS = [
    Journey.warm_start,
    Journey.warm_start_on_other_rows,
    Journey.refit_on_its_own_rows,
    Journey.refit_on_other_rows,
    Journey.save,
    Journey.pickle,
    Journey.export,
    Journey.explain,
]


@pytest.mark.filterwarnings("ignore:.*warm.start.*:UserWarning")
@pytest.mark.parametrize("seed", range(3 * len(NAMES)) if SHARE == 1 else range(0, 40, 4))
def test_drawn_steps(seed, tmp_path):
    journey = Journey(seed, tmp_path)
    first_error = journey.error()
    for step in journey.random.choice(STEPS, 5):
        print(journey.model, journey.n_levels, step.__name__)  # It is shown if the test fails.
        step(journey)
        assert journey.error() < max(first_error + 0.1, journey.subject.bound)
