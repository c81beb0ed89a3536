"""A tree's nodes show the rows that reach them, and the textbook's trees are drawn too."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import gbt
from gbt.plot.classes import class_colours
from gbt.plot.style import number
from gbt.textbook import c45, cart, id3

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.uniform(0, 6, 60), "town": RANDOM.choice(list("ABC"), 60)})
Y = 4.0 * (X["size"] > 3) + (X["town"] == "B") + RANDOM.normal(0, 0.1, 60)
LABELS = np.where(X["town"] == "B", "dear", "cheap")


def panels(ax):
    return {int(panel.get_label().split()[1]): panel for panel in ax.child_axes}


def test_each_node_draws_its_own_rows_and_its_threshold():
    gappy = X.assign(size=X["size"].mask(np.arange(60) < 5))
    model = gbt.DecisionTreeRegressor(max_depth=2).fit(gappy, Y)
    (tree,) = model.trees_
    drawn = panels(gbt.plot_tree(model, X=gappy, y=Y))
    paths = [tree.path_to(leaf) for leaf in tree.apply(gappy)]
    for node, panel in drawn.items():
        dots = panel.collections[0].get_offsets()
        assert np.isfinite(dots).all()
        assert sorted(dots[:, 1]) == sorted(Y[[node in path for path in paths]])
    assert len(drawn) == 7
    assert drawn[0].lines[-1].get_xdata()[0] == tree.nodes["threshold"][0]
    assert drawn[0].get_xticklabels()[-1].get_text() == "missing"


def test_leaves_count_each_class_in_its_colour():
    model = gbt.DecisionTreeClassifier(max_depth=1).fit(X, LABELS)
    ax = gbt.plot_tree(model, X=X, y=LABELS)
    for leaf in 1, 2:
        reached = LABELS[model.apply(X)[:, 0] == leaf]
        bars = panels(ax)[leaf].patches
        assert [bar.get_height() for bar in bars] == [sum(reached == c) for c in model.classes_]
        assert [to_hex(bar.get_facecolor()).upper() for bar in bars] == list(class_colours(2))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["cheap", "dear"]
    assert len(set(class_colours(30))) == 30


@pytest.mark.parametrize(
    "root", [id3.grow(X[["town"]], LABELS), c45.grow(X[["town"]], cart.one_hot(LABELS))]
)
def test_a_many_way_node_has_a_named_branch_for_each_value(root):
    ax = gbt.plot_tree(root, X=X[["town"]], y=LABELS)
    first_lines = sorted(text.get_text().split("\n")[0] for text in ax.texts)
    assert first_lines == ["A", "B", "C", "cheap", "cheap", "dear", "town"]
    sizes = [sum(bar.get_height() for bar in panels(ax)[leaf].patches) for leaf in (1, 2, 3)]
    assert sorted(sizes) == sorted(X["town"].value_counts())


def test_a_binary_tree_of_the_textbook_is_drawn_without_data():
    root = cart.grow([[1], [2], [3], [4]], [-9420, -9420, 5, 5])
    texts = {text.get_text() for text in gbt.plot_tree(root, feature_names=["age"]).texts}
    assert {"age ≤ 2.5\nn 4", "−9,420\nn 2", "+5\nn 2"} < texts


def test_numbers_read_as_in_a_book():
    values = -9417.3, 999.7, 1234567, 0.012345, -0.0, 12.5
    assert list(map(number, values)) == ["−9,420", "1,000", "1,230,000", "0.0123", "0", "12.5"]


def test_text_follows_the_font_size_and_no_setting_is_changed():
    model = gbt.DecisionTreeRegressor(max_depth=2).fit(X, Y)
    sizes = []
    for size in 10, 20:
        with matplotlib.rc_context({"font.size": size}):
            settings = matplotlib.rcParams.copy()
            sizes.append(gbt.plot_tree(model).texts[0].get_fontsize())
            assert matplotlib.rcParams == settings
    assert sizes[1] == pytest.approx(2 * sizes[0], rel=0.1)
