"""The live page in a real JupyterLab, with its figures held to those of the same kernel.

One launch serves all the tests. They follow one notebook in order, to the death of its kernel.
"""

import json
import re

import nbconvert
import nbformat
import pytest
from playwright.sync_api import expect

from tests import pages
from tests.lab import jupyter_lab

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("lab")]

EXPLORE = """
import numpy as np, gbt
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_val_score

gbt.kernels.runtime.interpreter.BUDGET = 0
X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X.index = [f"patient-{k}" for k in X.index]
folds = KFold(5, shuffle=True, random_state=0)
model = gbt.BoostingRegressor(n_estimators=20, max_depth=3, cv=folds, random_state=0).fit(X, y)
predicted = model.predict(X)

def held_out(own):
    unfitted = clone(own).set_params(cv=None)
    return -cross_val_score(unfitted, X, y, cv=folds, scoring="neg_root_mean_squared_error").mean()

explorer = gbt.explore(model, X, y, dots=200, nodes=3)
explorer
"""
WAIT = """
import os, time
while not os.path.exists("go on"):
    time.sleep(0.05)
"""
SLOW = """
import threading

class Slow(gbt.Sampler):
    def sample(self, g, h, random):
        time.sleep(threading.current_thread().name == "refit")
        return np.ones(len(g))

slow = gbt.explore(clone(model).set_params(sampler=Slow()).fit(X, y), X, y, nodes=1)
slow
"""


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.open("lesson.ipynb", EXPLORE, WAIT, SLOW)
        lab.run_cell(0)
        expect(lab.live().locator(".heading")).to_contain_text("Tree 0, node 0")
        yield lab


@pytest.fixture
def lab(started):
    yield started
    assert started.faults == []


def go_to(live, index, node, model=0):
    """Choose a node, and return its panel once that is there."""
    live.get_by_role("slider", name="round", exact=True).fill(str(index))
    expect(live.locator("output").first).to_have_text(f"round {index}")
    live.locator(".stage").nth(model).locator(f'[data-node="{node}"]').click()
    panel = live.locator("section", has_text="Why there?").last.locator(".model").nth(model)
    expect(panel.locator(".heading").first).to_contain_text(f"Tree {index}, node {node} ")
    return panel


def figure(panel, name):
    return float(panel.locator(f'[data-name="{name}"]').first.get_attribute("data-value"))


def losses(live):
    scores = live.locator(".bench .score b")
    expect(scores).to_have_count(2)
    return [float(score.get_attribute("data-value")) for score in scores.all()]


def test_any_node_and_any_row_have_pythons_figures(lab):
    live = lab.live()
    panel = go_to(live, 17, 5)
    chosen = "model.explain_split(X, y, 17, 5).candidates.query('chosen')"
    for name in "gain", "G_left", "n_left":
        assert figure(panel, name) == pytest.approx(lab.ask(f"float({chosen}.{name}.item())"))
    panel.locator(".features button", has_text="s4").click()
    values = "X.s4.iloc[model.explain_split(X, y, 17, 5).rows]"
    n_exact = lab.ask(f"{values}.nunique() - 1")
    expect(panel.locator('[data-switch="exact"]')).to_have_text(f"exact: {n_exact} tried")
    leaf = go_to(live, 17, lab.ask("len(model.trees_[17].nodes) - 1"))
    expect(leaf.locator(".heading")).to_contain_text("it is at max_depth")

    live.get_by_label("label of the row to follow").fill("nobody")
    lab.page.keyboard.press("Enter")
    expect(live.locator(".bench .status")).to_contain_text("That did not work")
    live.locator('[data-node="0"]').click()
    expect(live.locator(".status.trouble")).to_have_count(0)

    for label in "patient-3", "patient-4", "patient-441":
        live.get_by_label("label of the row to follow").fill(label)
        lab.page.keyboard.press("Enter")
        expect(live.locator(".follow")).to_contain_text(f"Row {label}")
        staged = lab.ask(f"list(model.staged_predict(X.loc[[{label!r}]]))[17].item()")
        said = live.locator(".follow tr", has_text="prediction after").locator("td").inner_text()
        assert float(said) == pytest.approx(staged, abs=0.01)


def test_a_change_is_refitted_beside_the_original_and_undone(lab):
    live = lab.live()
    live.get_by_label("refit with bins").fill("1")
    lab.page.keyboard.press("Enter")
    expect(live.locator(".bench .status")).to_contain_text("number of bins must be")
    expect(live.get_by_label("refit with bins")).to_have_value("255")

    live.get_by_label("refit with bins").fill("6")
    lab.page.keyboard.press("Enter")
    other = "clone(model).set_params(split_method=gbt.Hist(6))"
    assert losses(live) == pytest.approx(lab.ask(f"[held_out(model), held_out({other})]"))
    tree, node = lab.ask(f"[(d := gbt.diverge(model, {other}.fit(X, y), X, y)).tree, d.node]")
    expect(live.locator(".bench .parting")).to_contain_text(f"tree {tree}, at node {node}")
    live.get_by_role("button", name="Show me").first.click()
    expect(live.locator(".heading").last).to_contain_text(f"Tree {tree}, node {node} ")
    assert lab.ask("explorer.model.split_method.max_bins") == 6

    live.get_by_role("button", name="Undo").first.click()
    expect(live.locator(".stage")).to_have_count(1)
    assert lab.ask("bool((explorer.model.predict(X) == predicted).all())")


def test_a_dragged_split_is_taken(lab):
    live = lab.live()
    panel = go_to(live, 1, 2)
    expect(panel.locator(".take")).to_be_disabled()
    panel.locator(".features button", has_text="age").click()
    expect(panel.locator('[data-switch="exact"]')).to_be_visible()
    plot = panel.locator(".gains .plot")
    plot.drag_to(plot, source_position={"x": 300, "y": 99}, target_position={"x": 200, "y": 99})
    n_left, gain = figure(panel, "n_left"), figure(panel, "gain")
    panel.get_by_role("button", name="Take this split").click()

    assert losses(live) == pytest.approx(lab.ask("[held_out(model), held_out(explorer.model)]"))
    expect(live.locator(".verdict").last).to_contain_text("taken in place of")
    expect(live.locator('[data-method="taken"]')).to_contain_text("by hand; trained")
    expect(live.locator('[data-method="histogram"]').last).not_to_contain_text("trained")
    expect(live.locator(".node.overruled")).to_have_attribute("data-node", "2")
    chosen = "explorer.model.explain_split(X, y, 1, 2).candidates.query('chosen')"
    found = lab.ask(f"{chosen}[['feature', 'n_left', 'gain']].to_numpy().tolist()")
    assert found == [["age", n_left, pytest.approx(gain, rel=1e-4)]]
    assert lab.ask("bool((model.predict(X) == predicted).all()) and model.chooser is None")


def test_the_theme_is_followed_and_plain_keys_stay_in_the_page(lab):
    page = lab.live().locator(".page")
    for theme, colour in ("Dark", "rgb(22, 25, 29)"), ("Light", "rgb(253, 252, 249)"):
        lab.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(page).to_have_css("background-color", colour)
    page.get_by_label("label of the row to follow").press_sequentially("2ddm")
    assert lab.page.locator(".jp-CodeCell").count() == 3
    page.get_by_label("label of the row to follow").fill("")


def test_a_busy_kernel_is_said_and_waited_for(lab):
    live = lab.live()
    lab.page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
    lab.command("notebook:run-cell")
    live.get_by_role("slider", name="round", exact=True).fill("9")
    expect(live.locator(".bench .status")).to_contain_text("The kernel is busy with a cell")
    (lab.folder / "go on").touch()
    expect(live.locator("output").first).to_have_text("round 9")
    expect(live.locator(".bench .status")).to_have_text("", use_inner_text=True)


def test_a_long_refit_shows_its_progress_and_is_stopped(lab):
    lab.run_cell(2)
    live = lab.live(2)
    live.get_by_label("refit with split method").select_option("exact")
    expect(live.locator(".bench .status")).to_contain_text(re.compile("Refitting: [1-9] of 20"))
    live.get_by_role("button", name="Stop").first.click()
    expect(live.locator(".bench .status")).to_contain_text("Stopped")
    expect(live.get_by_label("refit with split method")).to_have_value("hist")
    assert lab.ask("slow.model.split_method") == "hist"
    lab.command("notebook:clear-cell-output")
    expect(live).to_have_count(0)
    assert lab.ask("slow._session.answers") == []


def test_ctrl_s_saves_only_the_private_page_which_shows_with_no_kernel(lab):
    live, saved = lab.live(), lab.page.locator(".jp-Cell").first.locator("[data-numbers]")
    expect(saved).to_be_attached()
    expect(saved).to_be_hidden()
    live.get_by_role("slider", name="round", exact=True).focus()
    with lab.page.expect_response(
        lambda response: response.request.method == "PUT" and "contents" in response.url
    ):
        lab.page.keyboard.press("Control+s")
    text = (lab.folder / "lesson.ipynb").read_text("utf-8")
    notebook = nbformat.reads(text, 4)
    view, page = notebook.cells[0].outputs
    assert len(json.dumps(view)) < 300 and "widgets" not in notebook.metadata
    numbers = pages.decoded(page.data["text/html"])
    assert numbers["private"] and "patient-" not in json.dumps([numbers, view, page])
    exported = nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    assert pages.decoded(exported) == numbers and "widget-view" not in exported

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(live.locator(".bench .status")).to_contain_text("The kernel has stopped")
    lab.open("lesson.ipynb")
    expect(saved.locator(".heading")).to_contain_text("Tree 0, node 0")
    expect(saved.locator(".heading")).to_be_visible()
    expect(lab.page.get_by_text("model not found")).to_be_attached()
    expect(lab.page.get_by_text("model not found")).to_be_hidden()
