"""The explorer's page, in Chromium. Without a browser, the tests that need one are skipped."""

import base64
import gzip
import json
import os
import re
import shutil

import nbconvert
import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy import sparse

import gbt
from tests.tables import classes, frame, numbers

pytestmark = pytest.mark.xdist_group("browser")
X, Y = frame(200)
FEW = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("GBT_BROWSER") or shutil.which("chromium")
    if not path:
        pytest.skip("the explorer is not tested in a browser: install chromium, or set GBT_BROWSER")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page offline. Any error in its script, or any request, fails the test."""
    faults, contexts = [], []

    def visit(explorer, **options):
        path = tmp_path / "page.html"
        path.write_text(explorer, "utf-8") if isinstance(explorer, str) else explorer.save(path)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))
        page.goto(path.as_uri())
        page.locator(".heading").first.wait_for()
        page.wait_for_timeout(100)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def content(explorer):
    packed = re.search(r'data-numbers="(.*?)"', explorer._repr_html_())[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def shown(page):
    pairs = "cells => cells.map((cell) => [cell.dataset.name, Number(cell.dataset.value)])"
    return dict(page.locator("[data-value]").evaluate_all(pairs))


def slide(page, name, value):
    page.get_by_role("slider", name=name, exact=True).fill(str(value))


def assert_shows(page, candidate):
    found, names = shown(page), ["G_left", "H_left", "G_right", "H_right", "n_left", "gain"]
    expected = candidate[names].to_numpy(float)
    np.testing.assert_allclose([found[name] for name in names], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "extra",
    [
        {"split_method": "exact"},
        {"reg_lambda": 3.0, "reg_alpha": 2.0, "min_split_gain": 0.2, "sampler": "goss"},
        {"monotone_constraints": {"height": 1, "age": 1}, "min_samples_leaf": 15},
    ],
    ids=str,
)
def test_the_pages_arithmetic_is_the_engines(visit, extra):
    model = gbt.BoostingRegressor(**FEW, **extra).fit(X, Y)
    page = visit(gbt.explore(model, X, Y, rounds=4, points=200, nodes=15))
    slide(page, "round", 2)
    for node in 0, 1:
        page.locator(f'[data-node="{node}"]').click()
        candidates = model.explain_split(X, Y, 2, node).candidates
        assert_shows(page, candidates[candidates["chosen"]].iloc[0])
        expect(page.locator(".verdict")).to_contain_text("It won")
        page.locator(".features button", has_text="height").click()
        some = candidates[candidates["feature"] == "height"]
        places = some["threshold"].unique()
        for place in 0, len(places) // 3, len(places) - 2:
            slide(page, "threshold", place)
            flip, pair = (
                page.get_by_role("button", name="missing go"),
                some[some["threshold"] == places[place]],
            )
            assert flip.count() == len(pair) - 1 >= (node == 0)
            for _ in range(2 * flip.count()):
                wanted = pair[pair["missing_goes"] == flip.inner_text().split()[2]]
                assert_shows(page, wanted.iloc[0])
                is_barred = wanted["reason"].item() in ("too few rows", "monotone constraint")
                assert ("barred" in page.locator(".verdict").inner_text()) == is_barred
                flip.click()


def test_other_penalties_give_what_a_refit_would(visit):
    X, y = gbt.datasets.five_people()
    page = visit(gbt.explore(gbt.BoostingRegressor(n_estimators=1).fit(X, y), X, y))
    assert (shown(page)["gain"], shown(page)["weight_left"]) == (23.625, 3)
    page.get_by_label("λ, as a number").fill("2.5")
    page.get_by_label("γ, as a number").fill("4")
    refit = gbt.BoostingRegressor(n_estimators=1, reg_lambda=2.5, min_split_gain=4).fit(X, y)
    for place, candidate in refit.explain_split(X, y).candidates.iterrows():
        slide(page, "threshold", place)
        assert_shows(page, candidate)
    expect(page.locator(".maths")).to_contain_text("not refitted")
    page.get_by_role("button", name="Back to").click()
    assert shown(page)["gain"] == 23.625


def test_what_a_method_gives_up_is_its_regret(visit):
    X, y = numbers(2000)
    X = X[:, 1:2]
    model = gbt.BoostingRegressor(split_method=gbt.Approx(0.3), **FEW).fit(X, y)
    page, regret = visit(gbt.explore(model, X, y)), model.explain_split(X, y).regret
    cells = page.locator('[data-method="approximate"] td').all_inner_texts()
    assert cells[0] == "3" and float(cells[2].split()[0]) == pytest.approx(regret, rel=0.01)
    assert page.locator('[data-method="exact"] td').first.inner_text() == "1,999"
    dots = page.locator(".question .dot").count()
    page.get_by_role("checkbox", name="histogram").uncheck()
    assert dots - page.locator(".question .dot").count() == 254


def test_a_tree_grows_in_a_layout_that_stays_still(visit):
    model = gbt.BoostingRegressor(growth="leafwise", max_leaves=8, n_estimators=1).fit(X, Y)
    page = visit(gbt.explore(model, X, Y))
    places = "nodes => nodes.map((node) => node.getAttribute('transform'))"
    whole = page.locator(".node").evaluate_all(places)
    for splits in range(7):
        slide(page, "splits made", splits)
        assert page.locator(".node:not(.unborn)").evaluate_all(places) == whole[: 2 * splits + 1]
    page.get_by_role("button", name="Grow").click()
    expect(page.get_by_text("7 of 7 splits")).to_be_visible()


def test_keyboard_touch_and_a_phone(visit):
    explorer = gbt.explore(gbt.BoostingRegressor(n_estimators=3).fit(X, Y), X, Y)
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
    page = visit(explorer, color_scheme="dark", **phone)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator('[data-node="0"]').focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".heading").first).to_contain_text("node 2")
    page.locator('[data-node="0"]').tap()
    page.locator(".features button", has_text="age").tap()
    before = shown(page)["n_left"]
    page.locator(".question .draggable").tap(position={"x": 70, "y": 100})
    assert shown(page)["n_left"] != before
    expect(page.locator(".page.dark")).to_have_count(1)
    page.get_by_role("button", name="Light").tap()
    expect(page.locator(".page.dark")).to_have_count(0)


def test_several_survive_nbconvert_and_users_text_stays_text(visit):
    names = ["</script><img src=x onerror=alert(1)>", "$a_{$", "年龄", "<b>", "&amp;"]
    table, y = X.set_axis(names, axis=1), np.array(["<i>", "$"])[classes(Y)]
    models = gbt.BoostingClassifier(**FEW), gbt.AdaBoostClassifier(n_estimators=3)
    pages = [gbt.explore(model.fit(table, y), table, y)._repr_html_() for model in models]
    outputs = [nbformat.v4.new_output("display_data", {"text/html": text}) for text in pages]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    text = nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    page = visit('<meta charset="utf-8">' + text)
    first, second = page.locator(".page").all()
    assert set(first.locator(".features span:first-child").all_inner_texts()) == set(names)
    assert page.locator("img").count() == 0
    slide(second, "round", 2)
    expect(first.locator("output").first).to_have_text("round 0")
    alpha = models[1].estimator_weights_[2]
    expect(second.locator(".figures .steps")).to_contain_text(f"= {alpha:.5g}")


def test_a_comparison_side_by_side(visit):
    result = gbt.compare(gbt.BoostingRegressor(**FEW), X, Y, split_method=["exact", gbt.Hist(4)])
    page = visit(result.explore(rounds=2))
    slide(page, "round", 1)
    gains = [float(c.get_attribute("data-value")) for c in page.locator("[data-name=gain]").all()]
    assert gains == pytest.approx([model.trees_[3].nodes["gain"][0] for model in result.models])
    left, right = (tree.bounding_box() for tree in page.locator(".tree").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]


DATES = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200), "empty": np.nan})
THIN = sparse.random_array((200, 60), density=0.2, format="csr", rng=0)
KINDS = {
    "forest": (gbt.RandomForestClassifier(**FEW), X, classes(Y, 3), {}),
    "deep tree": (gbt.DecisionTreeRegressor(), X, Y, {}),
    "no split": (gbt.BoostingRegressor(**FEW), X[["town"]], 0 * Y, {}),
    "R2": (gbt.AdaBoostRegressor(**FEW), X[["town", "age"]], Y, {}),
    "classes": (gbt.BoostingClassifier(dropout="dart", **FEW), X, classes(Y, 3), {}),
    "vectors": (gbt.BoostingClassifier(outputs="shared", **FEW), X, classes(Y, 3), {}),
    "oblivious": (gbt.BoostingRegressor(growth="oblivious", subsample=0.5, **FEW), X, Y, {}),
    "normal": (gbt.BoostingRegressor(objective="normal", **FEW), DATES, Y, {}),
    "linear": (gbt.BoostingRegressor(leaf=gbt.LinearLeaves(), **FEW), THIN, Y, {"offset": Y / 2}),
    "ranks": (gbt.BoostingRanker(**FEW), X, classes(Y, 3), {"qid": np.arange(200) // 10}),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_model_has_a_page(visit, name):
    model, table, y, given = KINDS[name]
    page = visit(gbt.explore(model.fit(table, y, **given), table, y, **given))
    if model.trees_[0].n_leaves > 1:
        gain = model.trees_[0].nodes["gain"][0]
        assert name in ("classes", "ranks") or shown(page)["gain"] == pytest.approx(gain, rel=1e-6)
    for node in page.locator(".node").all()[::-1][:: 1 + model.trees_[0].n_leaves // 2]:
        node.dispatch_event("click")
        assert not re.search("NaN|undefined|null", page.locator(".page").inner_text())


def test_the_page_holds_the_fit_the_residuals_and_the_rows():
    X, y = numbers(100)
    X = X[:, :1]
    model = gbt.BoostingRegressor(n_estimators=9, sampler="goss", random_state=0).fit(X, y)
    page = content(gbt.explore(model, X, y, rounds=[3, -1], nodes=1))
    (found,), seen = page["models"], model.explain_round(X, y, 8)
    last, grid = found["rounds"][1], np.array(found["fit"]["axes"][0]["grid"])[:, None]
    np.testing.assert_allclose(last["fit"], model.predict(grid), rtol=1e-4)
    np.testing.assert_allclose(last["residuals"], -seen.g, rtol=1e-3)
    assert last["sample"]["counts"] == [70, 20, 10]
    assert last["sample"]["factors"] == seen.weights.tolist()
    assert "2 of the 9 rounds" in page["leftOut"][0] and "first 1 nodes" in page["leftOut"][1]


def test_refusals():
    model = gbt.BoostingRegressor(**FEW).fit(X, Y)
    for wrong in {"rounds": [9]}, {"rounds": []}, {"nodes": -1}, {"features": "no"}, {"output": 1}:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            gbt.explore(model, X, Y, **wrong)
    with pytest.raises(ValueError, match="not the data"):
        gbt.explore(model, X, -Y)
    with pytest.raises(ValueError, match="no trees"):
        gbt.explore(gbt.BoostingRegressor(base_learner="linear").fit(THIN, Y), THIN, Y)
