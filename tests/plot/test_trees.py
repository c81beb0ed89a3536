"""A picture of a tree tells a cut branch from a leaf, and pictures show dates in their zone."""

import numpy as np
import pandas as pd
import pytest

import gbt
from tests.tables import numbers

X, Y = numbers()


def boxes(ax):
    """Each node's text, by the node's number."""
    texts = [text for text in ax.texts if text.get_bbox_patch()]
    return {int(text.get_text().rpartition("#")[2].split()[0]): text for text in texts}


@pytest.mark.parametrize("cut", [{"max_depth": 2}, {"splits": 3}])
def test_a_cut_branch_is_dashed_and_counts_its_leaves_in_place_of_a_value(cut):
    tree = gbt.BoostingRegressor(n_estimators=1).fit(X, Y).trees_[0]
    drawn, n_leaves = boxes(gbt.plot_tree(tree, **cut)), 0
    for node, box in drawn.items():
        left = tree.nodes["left"][node]
        is_cut = left >= 0 and left not in drawn
        assert (box.get_bbox_patch().get_linestyle() == "dashed") == is_cut
        assert (box.get_text()[0] in "+−") == (left < 0)
        n_leaves += int(box.get_text().split()[0]) if is_cut else left < 0
    assert n_leaves == tree.n_leaves > len(drawn)


@pytest.mark.parametrize("cut", [{}, {"max_depth": 0}, {"splits": 1}])
def test_a_followed_row_is_drawn_to_its_leaf(cut):
    model = gbt.DecisionTreeRegressor(max_depth=7).fit(X, Y)
    row = int(model.trees_[0].depths[model.apply(X)[:, 0]].argmax())
    drawn = boxes(gbt.plot_tree(model, X=X, row=row, **cut))
    marked = [node for node, box in drawn.items() if box.get_bbox_patch().get_linewidth() == 2]
    assert sorted(marked) == list(model.path(X, row).index) and len(marked) == 8
    printed = float(drawn[max(marked)].get_text().split()[0].replace("−", "-"))
    assert printed == pytest.approx(model.predict(X)[row], rel=5e-3)


def test_an_axis_of_dates_reads_as_a_clock_in_their_zone():
    hours = pd.date_range("2024-07-01", periods=20, freq="h", tz="Asia/Kolkata")
    table, y = pd.DataFrame({"at": hours}), np.arange(20.0) // 10
    model = gbt.BoostingRegressor(n_estimators=1, split_method="hist").fit(table, y)
    why, done = model.explain_split(table, y), model.explain_round(table, y, 0)
    for ax in gbt.plot_fit(model, table, y), why.plot(), done.plot_thresholds("at"):
        read = [pd.Timestamp(label.get_text(), tz=hours.tz) for label in ax.get_xticklabels()]
        assert [time.timestamp() for time in read] == list(ax.get_xticks()) and len(read) > 1
        assert all(time.minute == 0 for time in read)
    assert why.plot_histogram().get_xticklabels()[0].get_text() == "2024-07-01\n00:30:00"
