"""The picture of a round draws the model's own numbers."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import gbt
from gbt.plot.classes import class_colour

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 6, (60, 3))
Y = np.sin(X[:, 0]) + RANDOM.normal(0, 0.3, 60)
LABELS = np.where(Y > 0, "up", "down")
ONE, TWO = X[:, :1], X[:, :2]
SMALL = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1}


def curve(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return line.get_data()


def heights(ax):
    return np.asarray(ax.collections[-1].get_offsets()[:, 1])


@pytest.mark.parametrize("index", [0, 2])
def test_the_fit_plus_the_shrunk_tree_is_the_next_fit(index):
    model = gbt.BoostingRegressor(learning_rate=0.5, **SMALL).fit(ONE, Y)
    left, middle, right = gbt.plot_round(model, ONE, Y, index)
    grid, before = curve(left, "fit")
    after = curve(right, "fit")[1]
    np.testing.assert_allclose(before + 0.5 * curve(middle, "new tree")[1], after, atol=1e-12)
    np.testing.assert_allclose(after, list(model.staged_predict(grid[:, None]))[index])
    so_far = [Y.mean(), *model.staged_predict(ONE)][index]
    np.testing.assert_allclose(heights(middle), Y - so_far, atol=1e-6)


@pytest.mark.parametrize("output", [0, 1])
def test_a_classifier_has_the_residuals_of_the_class_that_is_drawn(output):
    model = gbt.BoostingClassifier(**SMALL).fit(ONE, LABELS)
    left, middle, _ = gbt.plot_round(model, ONE, LABELS, 1, output=output)
    name = model.classes_[output]
    so_far = next(model.staged_predict_proba(ONE))[:, output]
    np.testing.assert_allclose(heights(middle), (name == LABELS) - so_far, atol=1e-6)
    assert left.get_ylabel() == f"P({name})"
    assert [text.get_text() for text in left.get_legend().get_texts()] == ["down", "up"]
    colours = [to_hex(colour) for colour in left.collections[0].get_facecolors()]
    assert colours == [class_colour(int(label == "up")).lower() for label in LABELS]


def test_the_rows_that_adaboost_got_wrong_have_half_of_the_area():
    model = gbt.AdaBoostClassifier(n_estimators=3, max_depth=1, learning_rate=1).fit(TWO, LABELS)
    areas = gbt.plot_round(model, TWO, LABELS, 1)[1].collections[-1].get_sizes()
    is_wrong = next(model.staged_predict(TWO)) != LABELS
    assert areas[is_wrong].sum() == pytest.approx(areas.sum() / 2)


def test_a_forest_of_many_columns_starts_from_nothing_and_ends_at_its_mean():
    model = gbt.RandomForestRegressor(**SMALL).fit(X, Y)
    assert not gbt.plot_round(model, X, Y)[0].lines
    places, mean = curve(gbt.plot_round(model, X, Y, 3)[2], "fit")
    np.testing.assert_allclose(mean, model.predict(X))
    assert (np.argsort(places) == np.argsort(Y)).all()


def test_a_column_of_categories_is_named_along_its_axis():
    towns = pd.DataFrame({"town": np.where(Y > 0, "Ash", "Bay")})
    model = gbt.BoostingRegressor(**SMALL).fit(towns, Y)
    right = gbt.plot_round(model, towns, Y, 3)[2]
    names = [label.get_text() for label in right.get_xticklabels()]
    drawn = np.interp(right.get_xticks(), *curve(right, "fit"))
    np.testing.assert_allclose(drawn, model.predict(pd.DataFrame({"town": names})))


def test_an_animation_has_a_frame_for_each_round_on_axes_that_stay_still(tmp_path):
    model = gbt.BoostingRegressor(learning_rate=0.8, **SMALL).fit(ONE, Y)
    film = gbt.animate(model, ONE, Y, [0, 3])
    seen = []

    def note(*_):
        seen.append([(ax.axis(), ax.get_position().bounds) for ax in film._fig.axes])

    film.save(tmp_path / "rounds.gif", dpi=30, progress_callback=note)
    with Image.open(tmp_path / "rounds.gif") as gif:
        assert gif.n_frames == 2
    assert seen[0] == seen[1]
    assert "data:image/gif" in film._repr_html_()


def test_a_round_that_the_model_lacks_is_refused():
    with pytest.raises(ValueError, match=r"round must be an integer in \[0, 3\]"):
        gbt.plot_round(gbt.BoostingRegressor(**SMALL).fit(ONE, Y), ONE, Y, 4)


@pytest.mark.parametrize(
    ("kind", "y"), [(gbt.AdaBoostClassifier, LABELS), (gbt.AdaBoostRegressor, Y)]
)
def test_the_sample_of_adaboost_is_drawn_by_weight(kind, y):
    seen = kind(**SMALL).fit(TWO, y).explain_round(TWO, y, 1)
    drawn = np.concatenate([dots.get_offsets()[:, 1] for dots in seen.plot_sample().collections])
    np.testing.assert_allclose(np.sort(drawn), np.sort(seen.table["weight"]))
    assert np.ptp(drawn) > 0


def test_the_pictures_and_explanation_of_a_tree_name_its_class():
    y = np.where(X[:, 1] > 4, "far", LABELS)
    model = gbt.BoostingClassifier(**SMALL).fit(TWO, y)
    assert "of far" in gbt.plot_tree(model, 4).get_title()
    assert "of far" in gbt.plot_round(model, TWO, y, output=1)[1].get_title()
    assert "(class far)" in str(model.explain_split(TWO, y, tree=4))
    mean = gbt.plot_dependence(model, TWO, 0, output=2, points=3).lines[-1]
    assert mean.get_color() == class_colour(2)
