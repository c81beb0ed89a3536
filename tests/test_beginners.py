"""A beginner finds an example in `help(gbt)`, and the usual first mistakes are named."""

import textwrap

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import gbt

X = np.random.default_rng(0).normal(size=(120, 2))
Y = X[:, 0]


def test_help_opens_with_an_example_that_runs(capsys):
    code = "\n\n".join(gbt.__doc__.split("\n\n")[1:3])
    exec(textwrap.dedent(code), {})
    pyplot.close("all")
    assert "splits on" in capsys.readouterr().out


@pytest.mark.parametrize(
    "third", [[(X, Y)], (X, Y), {"new": (X, Y)}, [(pd.DataFrame(X), Y), (X[:5], Y[:5])]]
)
def test_an_eval_set_in_the_place_of_the_weights_is_named(third):
    with pytest.raises(ValueError, match=r"third argument.*eval_set="):
        gbt.BoostingRegressor().fit(X, Y, third)


def test_a_list_of_models_is_sent_to_benchmark():
    with pytest.raises(ValueError, match=r"one model.*gbt\.benchmark"):
        gbt.compare([gbt.BoostingRegressor(), gbt.RandomForestRegressor()], X, Y)


def test_a_classifier_of_a_measurement_is_sent_to_a_regressor():
    model = gbt.DecisionTreeClassifier(max_depth=1)
    with pytest.raises(ValueError, match="measurement use a regressor"):
        model.fit(X, Y)
    with pytest.warns(UserWarning, match="from 18 to 57.*measurement use a regressor"):
        model.fit(X, 18 + np.arange(120) % 40)


@pytest.mark.filterwarnings("error")
def test_many_classes_that_are_numbered_in_turn_draw_no_warning():
    assert len(gbt.DecisionTreeClassifier(max_depth=1).fit(X, np.arange(120) % 40).classes_) == 40
