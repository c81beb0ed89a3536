import io
import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import gbt
from tests.tables import classes, frame, numbers

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")  # where no CJK font is installed
ODD = ["a$b_{", "<b>", "年龄", r"$\no$", "&"]


def svg_text(ax):
    out = io.StringIO()
    with pyplot.rc_context({"svg.fonttype": "none"}):
        np.ravel(ax)[0].figure.savefig(out, format="svg")
    return "".join(ElementTree.fromstring(out.getvalue()).itertext())


@pytest.mark.parametrize("size", [None, (7, 4)])
def test_a_tree_of_depth_four_has_no_overlaps(size):
    X, y = frame(3000)
    X = X.rename(columns={"height": "a rather long name for the height of a person"})
    model = gbt.BoostingRegressor(max_depth=4, n_estimators=1).fit(X, y)
    given = size and pyplot.subplots(figsize=size)[1]
    ax = gbt.plot_tree(model, ax=given)
    ax.figure.draw_without_rendering()
    boxes = [
        text.get_bbox_patch().get_window_extent() for text in ax.texts if text.get_bbox_patch()
    ]
    assert len(boxes) == 31 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert given in (None, ax) and all(
        word in svg_text(ax) for word in ("gain", "missing", "n 3,000")
    )


def test_users_text_stays_text():
    X, y = frame()
    X.columns, y = ODD, np.array(ODD[3:])[classes(y)]
    X["&"] = X["&"].cat.rename_categories(ODD[1:4])
    model = gbt.BoostingClassifier(n_estimators=5, sampler="goss", random_state=0).fit(
        X, y, eval_set={"$v$": (X, y)}
    )
    why, seen = model.explain_split(X, y), model.explain_round(X, y)
    tree = gbt.DecisionTreeClassifier(max_depth=3).fit(X, y)
    result = gbt.compare(model, X, y, monotone_constraints=[None, {ODD[0]: 1}])
    one_hot = pd.DataFrame(np.eye(5)[np.arange(600) % 5], columns=ODD)
    for ax in (
        gbt.plot_importance(model),
        gbt.plot_contributions(model, X),
        gbt.plot_contributions(model, X, 3),
        gbt.plot_bundles(model._unfitted().fit(one_hot, y), one_hot),
    ):
        assert all(name in svg_text(ax) for name in ODD)
    pair = X[[ODD[3], ODD[0]]]
    for ax, name in [
        (gbt.plot_tree(tree, X=X, row=2), ODD[3]),
        (gbt.plot_loss(model), "$v$"),
        (result.plot(), ODD[0]),
        (seen.plot_thresholds(ODD[0]), ODD[0]),
        (seen.plot_sample(), "kept: 120"),
        (gbt.plot_fit(model._unfitted().fit(pair, y), pair, y), ODD[3]),
        *((draw(name), name) for name in ODD for draw in (why.plot, why.plot_histogram)),
    ]:
        assert name in svg_text(ax)
    named = gbt.BoostingRegressor(n_estimators=1).fit(X[["<b>"]], np.arange(600))
    for shown in named._repr_mimebundle_()["text/html"], named.trees_[0]._repr_html_():
        assert "&lt;b&gt;" in shown
    assert "on &lt;b&gt;" in named.explain_split(X[["<b>"]], np.arange(600))._repr_html_()
    assert "a$b" not in result._repr_html_()


def test_pictures_show_the_models_numbers():
    X, y = numbers()
    model = gbt.BoostingRegressor(growth="leafwise", max_leaves=9).fit(
        X[:200], y[:200], eval_set=[(X[200:], y[200:])]
    )
    train, valid, best = gbt.plot_loss(model).lines
    np.testing.assert_array_equal(
        np.column_stack([train.get_ydata(), valid.get_ydata()]), model.history_
    )
    assert best.get_xdata()[0] == model.history_["valid_rmse"].idxmin()
    assert sorted(int(text.get_text()) for text in gbt.plot_growth(model).texts) == list(
        range(1, 9)
    )
    assert len(gbt.plot_tree(model, max_depth=1).texts) == 3 + 2  # with yes and no
    line = gbt.BoostingRegressor(n_estimators=9).fit(X[:, :1], y)
    grid, fit = gbt.plot_fit(line, X[:, :1], y).lines[-1].get_data()
    np.testing.assert_array_equal(fit, line.predict(grid[:, None]))


def test_a_zero_is_shown_without_a_minus():
    X, y = gbt.datasets.five_people()
    model = gbt.BoostingRegressor(n_estimators=1, min_split_gain=99).fit(X, y)
    assert "-0" not in model.explain_split(X, y)._repr_html_()
    assert gbt.plot_tree(model).texts[0].get_text().startswith("+0\n")


def test_a_comparison_on_one_axes():
    X, y = gbt.datasets.five_people()
    result = gbt.compare(gbt.BoostingRegressor(n_estimators=2), X, y, max_depth=[1, 2])
    ax = gbt.plot_loss(result.models[0]).figure.add_subplot()
    assert result.plot(ax=ax) is ax and len(ax.lines) == 2


def test_a_long_name_never_cuts_a_threshold():
    X = pd.DataFrame({"a name " * 12: 1234.5678 + np.arange(40) / 1e4})
    model = gbt.DecisionTreeRegressor(max_depth=1).fit(X, np.arange(40) > 16)
    words = [word for text in gbt.plot_tree(model).texts for word in text.get_text().split()]
    assert model.trees_[0].threshold_text(0) in words and len(words) < 40


def test_a_tree_alone_shows_a_rows_path():
    X, y = numbers()
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=3).fit(X, y)
    marked = [
        [line.get_linewidth() for line in gbt.plot_tree(drawn, X=X, row=5).lines]
        for drawn in (model, model.trees_[0])
    ]
    assert marked[0] == marked[1] and marked[0].count(2.5) == 3


def test_the_fit_has_the_steps_of_a_skewed_column():
    x = np.exp(np.linspace(0, 12, 300))
    model = gbt.BoostingRegressor(n_estimators=3).fit(x[:, None], np.sin(np.log(x)))
    grid, fit = gbt.plot_fit(model, x[:, None], np.sin(np.log(x))).lines[-1].get_data()
    np.testing.assert_allclose(np.interp(x, grid, fit), model.predict(x[:, None]))


def test_a_loss_is_least_at_the_best_round_whatever_its_name():
    class Brier(gbt.Objective):
        metric_name = "brier_score"

        def gradients(self, y, score):
            return score - y, np.ones_like(y)

        def loss(self, y, score):
            return (score - y) ** 2

    X, y = numbers()
    model = gbt.BoostingRegressor(objective=Brier(), n_estimators=9)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])])
    best = gbt.plot_loss(model).lines[-1].get_xdata()[0]
    assert best == model.history_["valid_brier_score"].idxmin() > 0


def test_cumulative_shares_reach_one_under_tiny_weights():
    X, y = numbers()
    weights = np.full(len(y), 1e-6)
    model = gbt.BoostingRegressor(n_estimators=1).fit(X, y, sample_weight=weights)
    ax = model.explain_round(X, y, sample_weight=weights).plot_thresholds(0)
    assert ax.lines[1].get_ydata()[-1] == pytest.approx(1)
