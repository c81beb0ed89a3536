"""Measure the explorer's page as a browser draws it. Without the browser, a test is skipped."""

import re
from functools import cache

import nbconvert
import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import gbt
from gbt.plot.style import COLOURS
from tests import pages
from tests.pages import real_table
from tests.tables import classes, frame, numbers

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
X, Y = frame(200)
FEW = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
PHONE = {"width": 360, "height": 700}

# Each text's rectangles: one for each line. A text must lie within its card or its chart, on no
# other text, and be large enough to read. A number must not be broken between two lines.
MEASURE_LABELS = """
const faults = [];
let count = 0;
for (const picture of all(".stage, .plot svg").filter(isShown)) {
  const boxes = [];
  const walker = document.createTreeWalker(picture, NodeFilter.SHOW_TEXT);
  for (let text; (text = walker.nextNode()); ) {
    const parent = text.parentElement;
    if (!text.data.trim() || !isShown(parent) || parent.matches(".fold")) continue;
    const range = new Range();
    for (const number of text.data.matchAll(/\\d[\\d.,]*\\d/g)) {
      range.setStart(text, number.index);
      range.setEnd(text, number.index + number[0].length);
      if (range.getClientRects().length > 1) faults.push(`broken: ${text.data}`);
    }
    range.selectNode(text);
    const frame = parent.closest(".face, svg").getBoundingClientRect();
    for (const { left, right, top, bottom, height } of range.getClientRects()) {
      // A line's rectangle is taller than its ink.
      const box = { left, right, top: top + height / 5, bottom: bottom - height / 5, text };
      const beyond = [frame.left - left, right - frame.right];
      beyond.push(frame.top - box.top, box.bottom - frame.bottom);
      if (Math.max(...beyond) > 1) faults.push(`cut: ${text.data}`);
      if (parent.closest(".face") && height < 10) faults.push(`tiny: ${text.data}`);
      boxes.push(box);
    }
  }
  const cards = [...picture.querySelectorAll(".node")].map((card) => card.getBoundingClientRect());
  const meet = (a, b) =>
    a.left + 1 < b.right && b.left + 1 < a.right && a.top < b.bottom && b.top < a.bottom;
  for (const group of [boxes, cards]) {
    group.forEach((a, k) => {
      const b = group.slice(0, k).find((b) => meet(a, b));
      if (b) faults.push(`overprinted: ${a.text?.data} and ${b.text?.data}`);
    });
  }
  count += boxes.length;
}
if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
return [count, faults];
"""

# At each place of the threshold's slider: the missing values' way, and the state of their button.
DRAG_ALONG = """
const [input, flip] = [one('[aria-label="threshold"]'), one(".gains button")];
return Array.from({ length: +input.max + 1 }, (_, place) => {
  input.value = place;
  input.dispatchEvent(new Event("input"));
  return [flip.textContent, flip.disabled, isShown(one(".stuck"))];
});
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with pages.chromium(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with pages.firefox(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture
def tab(request):
    """Chromium, unless the test asks for both. Any error in a script, or any request, fails it."""
    tab = request.getfixturevalue(getattr(request, "param", "chromium"))
    tab.faults.clear()
    yield tab
    assert tab.faults == []


in_both_browsers = pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)


def as_number(text):
    return float(re.search(r"-?[\d.]+(e-?\d+)?", text.replace("−", "-").replace(",", ""))[0])


def shown(tab):
    """The chosen node's numbers, as they are printed."""
    pairs = tab.run("return all('[data-value]').map((cell) => [cell.dataset.name, cell.innerText])")
    return {name: as_number(text) for name, text in pairs}


def assert_shows(tab, candidate):
    found, names = shown(tab), ["G_left", "H_left", "G_right", "H_right", "n_left", "gain"]
    expected = candidate[names].to_numpy(float)
    np.testing.assert_allclose([found[name] for name in names], expected, rtol=1e-4, atol=1e-5)


def assert_readable(tab, least):
    count, faults = tab.run(MEASURE_LABELS)
    assert faults == [] and count >= least


@cache
def real_page(name, private=False):
    if name == "credit":
        table = real_table("modeldata", "credit_data")
        X, y = table.drop(columns="Status"), table["Status"]
        model = gbt.BoostingClassifier(n_estimators=3)
    elif name == "houses":
        table = real_table("modeldata", "ames")
        X, y = table.drop(columns="Sale_Price"), table["Sale_Price"]
        model = gbt.DecisionTreeRegressor(max_depth=14, min_samples_leaf=5)
    else:
        table = real_table("ggplot2", "diamonds")[::30]
        cuts = dict(zip(table["cut"].unique(), ["理想切工", "优质", "良好", "很好", "一般"]))
        X = pd.DataFrame({"克拉重量": table["carat"], "切工等级": table["cut"].map(cuts)})
        X["净度（十倍放大镜下观察到的内含物）"], y = table["clarity"], table["price"]
        model = gbt.BoostingRegressor(n_estimators=2, max_depth=5)
    features = ["切工等级", "克拉重量"] if name == "chinese" else None
    options = {"nodes": 3, "rounds": 1, "points": 24, "features": features}
    return model.fit(X, y), gbt.explore(model, X, y, private=private, **options)


@in_both_browsers
@pytest.mark.parametrize("name", ["credit", "houses", "chinese"])
def test_labels_are_whole_and_apart(tab, name):
    for size in {}, PHONE:
        tab.open(real_page(name, private=True)[1], **size)
        assert_readable(tab, 150)
    for _ in range(2):
        tab.click(".tools button", "Turn")
        assert_readable(tab, 150)


@in_both_browsers
def test_a_default_tree_is_all_there_at_1280_pixels(tab):
    model, explorer = real_page("credit")
    tree = model.trees_[0]
    tab.open(explorer)
    assert tab.run("return one('.tree').scrollWidth <= one('.tree').clientWidth")
    cards = tab.run("return all('.node').map((card) => [+card.dataset.node, card.innerText])")
    assert len(cards) == len(tree.nodes) > 100
    for node, text in cards:
        record, text = tree.nodes[node], " ".join(text.split())
        assert f"{record['n']:,} row" in text
        if record["left"] < 0:
            assert as_number(text) == pytest.approx(record["value"], rel=5e-3)
        elif record["categories"] < 0:
            assert text.startswith(tree.describe(node))
    rings = tab.run("return all('.edge').map((edge) => edge.querySelectorAll('.missing').length)")
    by_child = dict(zip([node for node, _ in cards[1:]], rings))
    splits = tree.nodes[tree.nodes["left"] >= 0]
    assert [by_child[left] for left in splits["left"]] == splits["missing_left"].tolist()

    places = "return all('.node').map((card) => card.style.top + card.style.left)"
    whole = tab.run(places)
    tab.set("splits made", 9)
    assert len(tab.texts(".node")) == 19 and tab.run(places) == whole


def test_a_deep_tree_folds_zooms_and_lists_its_sets(tab):
    model, explorer = real_page("houses")
    tree = model.trees_[0]
    tab.open(explorer)
    folded = tab.texts(".below")
    assert sum(map(as_number, folded)) + len(tab.texts(".leaf")) == tree.n_leaves
    tab.run("one('[aria-expanded=false] .fold').click()")
    assert len(tab.texts(".below")) != len(folded)
    tab.click(".tools button", "Unfold all")
    assert len(tab.texts(".node")) == len(tree.nodes) and tree.depths.max() >= 12
    assert_readable(tab, 1500)

    width = tab.box(".sizer")["width"]
    tab.click(".tools button", "+")
    assert tab.box(".sizer")["width"] == pytest.approx(1.25 * width, abs=2)
    card = tab.box('[data-node="1"]')
    tab.drag((card["x"] + 20, card["y"] + 9), (card["x"] - 60, card["y"] + 9))
    moved = tab.run("""return one('[data-node="1"]').getBoundingClientRect().x""")
    assert moved == pytest.approx(card["x"] - 80, abs=3)
    tab.click(".tools button", "Fit")
    assert tab.run("return one('.tree').scrollHeight <= one('.tree').clientHeight + 1")

    splits = np.flatnonzero(tree.nodes["left"] >= 0).tolist()
    node = max(splits, key=lambda node: tree.describe(node, 99).count(","))
    tab.click(f'[data-node="{node}"]')
    tab.click("summary", "All the categories")
    named = tab.text(".sets td")
    assert tree.describe(node, 99).endswith(f" ∈ {named}") and named.count(",") > 9


def test_a_tree_that_was_cut_looks_cut(tab):
    table, y = numbers(600)
    model = gbt.RandomForestRegressor(n_estimators=40, random_state=0).fit(table, y)
    tab.open(gbt.explore(model, table, y, private=False, nodes=0, rounds=[0], dots=20))
    assert tab.text(".play") == "▸ Add trees" and "Boost" not in tab.text()
    tab.set("tree", 5)
    tab.click(".tools button", "Unfold all")
    cut = tab.texts(".cut .below")
    assert cut and "✂" in tab.texts("output")[-1]
    assert sum(map(as_number, cut)) + len(tab.texts(".leaf")) == model.trees_[5].n_leaves


def values_at(tab, figure, pixels):
    """Read heights off a chart by its grid lines, as a reader would."""
    script = (
        f"return all('{figure} .grid').map((line) => [line.y1.baseVal.value, +line.dataset.at])"
    )
    return np.polyval(np.polyfit(*np.transpose(tab.run(script)), 1), pixels)


def heights(tab, selector):
    return tab.run(f"return all('{selector}').map((dot) => dot.cy.baseVal.value)")


@in_both_browsers
def test_drawn_values_are_pythons(tab):
    table = real_table("ISLR", "Auto")
    power, y = table[["horsepower"]], table["mpg"].to_numpy()
    model = gbt.BoostingRegressor(early_stopping_rounds=5, random_state=0)
    model.fit(power[::2], y[::2], eval_set=[(power[1::2], y[1::2])])
    power, y = power[::2], y[::2]
    tab.open(gbt.explore(model, power, y, private=False, nodes=0))
    tab.set("round", 3)
    stages = np.array(list(model.staged_predict(power)))
    np.testing.assert_allclose(
        values_at(tab, ".fit", heights(tab, ".fit circle.row")), y, atol=0.01
    )
    residuals = values_at(tab, ".residuals", heights(tab, ".residuals .dot"))
    np.testing.assert_allclose(residuals, y - stages[2], atol=0.01)
    assert "before this round" in tab.text(".residuals figcaption")

    line = re.findall(r"([\d.]+),([\d.]+)", tab.run("return one('.steps').getAttribute('d')"))
    xs, ys = np.array(line, float).T
    across = tab.run("return all('.fit circle.row').map((dot) => dot.cx.baseVal.value)")
    fit = values_at(tab, ".fit", ys[np.searchsorted(xs, across).clip(max=len(xs) - 1)])
    np.testing.assert_allclose(fit, stages[3], atol=0.02)

    def curve(selector):
        points = tab.run(f"return one('{selector}').getAttribute('points')").split()
        return [float(point.split(",")[1]) for point in points]

    loss = values_at(tab, ".loss", curve(".loss .line.series1"))
    np.testing.assert_allclose(loss, model.history_["valid_rmse"], 1e-4)
    assert f"best in round {len(stages) - 1}. The 5 shaded" in tab.text(".loss .note")

    row = int(y.argmax())
    dot = tab.box(f'.residuals [data-row="{row}"]')
    tab.drag(*[(dot["x"] + 2, dot["y"] + 2)] * 2)
    assert tab.text(".follow b") == f"Row {power.index[row]}"
    followed = values_at(tab, ".history", curve(".history .line"))
    np.testing.assert_allclose(followed, stages[:, row], atol=0.01)
    trodden = tab.run("return all('.node.trodden').map((card) => +card.dataset.node)")
    assert trodden == model.path(power, row, 3).index.tolist()


@pytest.mark.parametrize(
    "extra",
    [
        {"reg_lambda": 3.0, "reg_alpha": 2.0, "min_split_gain": 0.2, "sampler": "goss"},
        {"monotone_constraints": {"height": 1}, "min_samples_leaf": 15, "split_method": "exact"},
    ],
    ids=str,
)
def test_the_pages_arithmetic_is_the_engines(tab, extra):
    model = gbt.BoostingRegressor(**FEW, **extra).fit(X, Y)
    tab.open(gbt.explore(model, X, Y, private=False, rounds=[2], nodes=3))
    tab.set("round", 2)
    for node in 0, 1:
        tab.click(f'[data-node="{node}"]')
        candidates = model.explain_split(X, Y, 2, node).candidates
        assert_shows(tab, candidates[candidates["chosen"]].iloc[0])
        assert "It won" in tab.text(".verdict")
        tab.click(".features button", "height")
        some = candidates[candidates["feature"] == "height"]
        places = some["threshold"].unique()
        for place in 0, len(places) // 3, len(places) - 2:
            tab.set("threshold", place)
            pair = some[some["threshold"] == places[place]]
            for _ in range(len(pair)):
                flip = [text for text in tab.texts(".gains button") if "missing go" in text]
                assert len(flip) == len(pair) - 1
                way = "left" if flip and "yes" in flip[0] else "right"
                wanted = pair[pair["missing_goes"] == way] if flip else pair
                assert_shows(tab, wanted.iloc[0])
                is_barred = wanted["reason"].item() in ("too few rows", "monotone constraint")
                assert ("barred" in tab.text(".verdict")) == is_barred
                tab.click(".gains button", "missing go")


@in_both_browsers
def test_other_penalties_give_what_a_refit_would(tab):
    X, y = gbt.datasets.five_people()
    model = gbt.BoostingRegressor(n_estimators=1).fit(X, y)
    tab.open(gbt.explore(model, X, y, private=False))
    assert (shown(tab)["gain"], shown(tab)["weight_left"]) == (23.625, 3)
    tab.set("λ, as a number", 2.5)
    tab.set("γ, as a number", 4)
    refit = gbt.BoostingRegressor(n_estimators=1, reg_lambda=2.5, min_split_gain=4).fit(X, y)
    candidates = refit.explain_split(X, y).candidates
    for place, candidate in candidates.iterrows():
        tab.set("threshold", place)
        assert_shows(tab, candidate)
    plot = tab.box(".gains .plot")
    tab.drag((plot["right"] - 20, plot["y"] + 90), (plot["left"] + 45, plot["y"] + 90))
    assert_shows(tab, candidates.iloc[0])
    tab.set("γ, as a number", 30)
    assert "not worth making" in tab.text(".outcome")

    tab.click('[data-node="1"]')  # Nothing that was set above may carry over to this leaf.
    assert "learning rate × weight = 0.1 × 3 = 0.3" in tab.text(".maths")
    tab.click('[data-node="0"]')
    assert shown(tab)["gain"] == 23.625


def test_a_node_without_candidates_has_a_verdict_under_the_models_lambda(tab):
    weights = np.full(200, 1e-3)
    model = gbt.BoostingRegressor(**FEW).fit(X, Y, sample_weight=weights)
    tab.open(gbt.explore(model, X, Y, sample_weight=weights, nodes=0))
    record = model.trees_[0].nodes[2]
    tab.click('[data-node="2"]')
    assert shown(tab)["gain"] == pytest.approx(record["gain"], 1e-4)
    assert tab.run("""return one('[aria-label="λ, as a number"]').value""") == "0.001"
    assert f"missing value goes to “{'yes' if record['missing_left'] else 'no'}”" in tab.text()
    assert "so it is worth making" in tab.text(".outcome")
    tab.set("γ, as a number", 1.01 * record["gain"])
    assert "not worth making" in tab.text(".outcome")
    assert "H is the rows' total weight" in tab.text() and "H counts the rows" not in tab.text()
    tab.open(gbt.explore(model, X, Y, sample_weight=weights, nodes=0, private=False))
    tab.set("row to follow", 1)
    assert "its weight\t0.001" in tab.text(".follow .steps")


@in_both_browsers
def test_a_private_page_draws_cells_and_says_what_it_withholds(tab):
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=5).fit(X, Y)
    explorer = gbt.explore(model, X, Y, features="height")
    (held,) = pages.decoded(explorer)["models"]
    done = held["rounds"][0]
    tab.open(explorer)
    middles = "return all('.fit .cell').map((cell) => cell.getBBox().y + cell.getBBox().height / 2)"
    np.testing.assert_allclose(
        values_at(tab, ".fit", tab.run(middles)), held["fit"]["targets"], atol=0.01
    )
    assert "Follow a row" not in tab.text()

    n_stuck = n_least = 0
    for node, search in zip(done["tree"]["numbers"][:5], done["searches"]):
        tab.click(f'[data-node="{node}"]')
        marked = {text.split()[0] for text in tab.texts(".features button") if "at least" in text}
        assert marked == {curve["name"] for curve in search["curves"] if curve["lacksBest"]}
        n_least += len(marked)
        if not any(
            curve["name"] == "age" and 1 in curve["missingLeft"] for curve in search["curves"]
        ):
            continue
        tab.click(".features button", "age")
        steps = tab.run(DRAG_ALONG)
        assert len({way for way, _, _ in steps}) == 1
        assert all(is_stuck == says_why for _, is_stuck, says_why in steps)
        n_stuck += sum(is_stuck for _, is_stuck, _ in steps)
    assert n_stuck and n_least

    node = done["tree"]["numbers"][int(next(iter(done["tree"]["folded"])))]
    tab.click(f'[data-node="{node}"]')
    assert "split folded" in tab.text(f'[data-node="{node}"]')
    rows = model.trees_[0].nodes["n"][node]
    assert f"node {node} has {rows} rows, and is not a leaf" in tab.text(".heading")


def test_dates_are_on_their_own_clocks(tab):
    table = pd.DataFrame(
        {"at": pd.date_range("2024-07-01", periods=200, freq="h", tz="Asia/Tokyo")}
    )
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(table, Y)
    tab.open(gbt.explore(model, table, Y))
    ticks = tab.run(
        "return all('.fit .tick').map((at) => [+at.dataset.at, at.nextSibling.textContent])"
    )
    assert ticks and all(
        pd.Timestamp(text, tz="Asia/Tokyo").timestamp() == at for at, text in ticks
    )


def test_a_split_at_no_gain_says_so(tab):
    table = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    y = 0.1 + 0.7 * (table[:, 0] ^ table[:, 1])
    tab.open(gbt.explore(gbt.DecisionTreeRegressor().fit(table, y), table, y))
    assert shown(tab)["gain"] == 0 and "gains nothing" in tab.text(".outcome")


def test_what_a_method_gives_up_is_its_regret(tab):
    table, y = numbers(2000)
    model = gbt.BoostingRegressor(split_method=gbt.Approx(0.3), **FEW).fit(table, y)
    tab.open(gbt.explore(model, table, y, private=False, nodes=1, rounds=1))
    regret = model.explain_split(table, y).regret
    tab.click(".features button:last-child")  # The node's regret is the same on any feature.
    assert as_number(tab.texts('[data-method="approximate"] td')[1]) == pytest.approx(regret, 1e-3)
    assert "ε = 0.3, global; trained" in tab.text('[data-method="approximate"]')
    dots = len(heights(tab, ".gains .dot"))
    tab.click('[data-key="histogram"]')
    assert dots - len(heights(tab, ".gains .dot")) == 254


def test_on_a_phone_the_view_follows_the_growth_and_a_scroll_moves_nothing(tab):
    tab.open(real_page("credit")[1], has_touch=True, color_scheme="dark", **PHONE)
    assert len(tab.texts(".page.dark")) == 1
    tab.box(".tree")
    for splits in 0, 1, 14, 30, 55:
        tab.set("splits made", splits)
        assert len(tab.texts(".node")) == 2 * splits + 1
        is_on_top = f"""const card = one('[data-node="{2 * splits}"]');
            const {{ x, y, height }} = card.getBoundingClientRect();
            return card.contains(host.shadowRoot.elementFromPoint(x + 30, y + height / 2));"""
        assert tab.run(is_on_top)

    tab.click('[data-node="0"]')
    tab.click(".features button", "Income")
    before = shown(tab)["n_left"]
    for selector in ".gains .plot", '[aria-label="threshold"]':
        box = tab.box(selector)
        top, start = tab.run("return scrollY"), (box["right"] - 40, box["y"] + box["height"] / 2)
        tab.swipe(start, (start[0] - 6, start[1] + 150))
        assert tab.run("return scrollY") < top - 50 and shown(tab)["n_left"] == before
    box = tab.box(".gains .plot")
    tab.swipe((box["x"] + 100, box["y"] + 100), (box["x"] + 220, box["y"] + 100))
    assert shown(tab)["n_left"] > before


def test_on_a_phone_a_drag_shows_its_numbers(tab):
    tab.open(real_page("credit")[1], has_touch=True, **PHONE)
    tab.click(".features button", "Income")
    # The curve's top is under the pinned bar, and the sums are far below the screen.
    tab.run("scrollBy(0, one('.gains .plot').getBoundingClientRect().top - 20)")
    before = tab.text(".readout")
    tab.swipe((100, 200), (230, 200))
    found, said = shown(tab), tab.text(".readout")
    assert said != before and f"{found['n_left']:,.0f} yes" in said
    assert as_number(said.split("gain")[1]) == found["gain"]
    top, bottom, sums = tab.run(
        """const { top, bottom } = one(".readout").getBoundingClientRect();
        return [top, bottom, one(".formula").getBoundingClientRect().top]"""
    )
    assert 48 <= top < bottom < 150 and sums > PHONE["height"]


@in_both_browsers
def test_a_tall_tree_stays_where_it_is_while_it_plays(tab):
    tab.open(real_page("credit")[1])
    assert tab.box(".tree")["height"] > 1000
    places = tab.run(
        """const places = [];
        const steps = { "splits made": [0, 1, 2, 3, 30, 31, 55], round: [1, 2, 0] };
        for (const [label, values] of Object.entries(steps)) {
          for (const value of values) {
            one(`[aria-label="${label}"]`).value = value;
            one(`[aria-label="${label}"]`).dispatchEvent(new Event("input"));
            const { top, bottom } = one(".tree").getBoundingClientRect();
            places.push([top, bottom]);
          }
        }
        return places;"""
    )
    assert np.ptp(places, axis=0).max() < 1.5


def ticks_of(tab, figure):
    """The ticks along a chart, as their values, their pixels and their texts."""
    return tab.run(
        f"""return all("{figure} .tick").map((tick) => {{
          return [+tick.dataset.at, tick.x1.baseVal.value, tick.nextSibling.textContent];
        }})"""
    )


@cache
def patients():
    """A skewed column, a boolean and a duration, and hazard ratios over several powers of ten."""
    random = np.random.default_rng(0)
    seconds = random.uniform(0, 3e5, 300).round()
    columns = {"income": random.lognormal(10, 1.5, 300), "smoker": random.random(300) < 0.4}
    table = pd.DataFrame(columns | {"wait": pd.to_timedelta(seconds, "s")})
    table.index = [f"patient {k}" for k in range(300)]
    risk = np.log(table["income"]) + 6 * table["smoker"] + seconds / 1e5
    days = random.exponential(np.exp(15 - risk))
    model = gbt.BoostingRegressor(objective="cox", n_estimators=15, max_depth=2, learning_rate=1.0)
    return model.set_params(reg_lambda=1.0), table, days, {"event": np.arange(300) % 5 > 0}


@in_both_browsers
def test_ratios_and_skewed_columns_have_log_scales(tab):
    model, table, days, side = patients()
    ratios = model.fit(table, days, side=side).predict(table)
    assert ratios.max() > 1e4 * ratios.min()
    options = {"private": False, "features": "income", "rounds": 1, "nodes": 1}
    tab.open(gbt.explore(model, table, days, side=side, **options))
    tab.click(".features button", "income")
    for figure in ".fit", ".gains":
        values, pixels, _ = zip(*(tick for tick in ticks_of(tab, figure) if tick[0] >= 1e4))
        assert len(values) > 1 and "log scale" in tab.text(f"{figure} .across")
        assert np.diff(pixels).min() > 40 and np.diff(np.log10(values)).min() > 0.3

    tab.set("round", 14)
    assert tab.text(".fit .up") == "↑ hazard ratio (log scale)"
    grid = tab.run("return all('.fit .grid').map((at) => [at.y1.baseVal.value, +at.dataset.at])")
    pixels, values = np.transpose(grid)
    logs = np.polyval(np.polyfit(pixels, np.log(values), 1), heights(tab, ".fit circle.row"))
    np.testing.assert_allclose(logs, np.log(ratios), atol=1e-3)
    tab.set("row to follow", ratios.argmin() + 1)
    assert as_number(tab.texts(".follow td")[1]) == pytest.approx(ratios.min(), 1e-3)
    assert_readable(tab, 30)


@pytest.mark.parametrize("private", [True, False])
def test_booleans_and_durations_read_as_they_were_given(tab, private):
    model, table, days, side = patients()
    model.fit(table, days, side=side)
    options = {"private": private, "features": ["smoker", "wait"], "rounds": 1, "nodes": 1}
    tab.open(gbt.explore(model, table, days, side=side, **options))
    assert tab.text(".verdict b") == "smoker is False" in tab.text('[data-node="0"]')
    for figure in ".fit", ".gains":
        assert [text for *_, text in ticks_of(tab, figure)] == ["False", "True"]
    tab.click(".features button", "wait")
    ticks = ticks_of(tab, ".gains")
    assert len(ticks) > 2 and all(
        pd.Timedelta(text.replace("d", "D")).total_seconds() == at for at, _, text in ticks
    )
    if not private:
        tab.set("row to follow", 1)
        assert tab.texts(".follow td")[:2] == [str(value) for value in table.iloc[0, 1:]]


def test_a_comparison_follows_one_row_by_its_name_and_says_that_it_is_one_fold(tab):
    model, table, days, side = patients()
    result = gbt.compare(model, table, days, side=side, split_method=["exact", gbt.Hist(8)])
    tab.open(result.explore(private=False, dots=50, rounds=1, nodes=0, features="income"))
    assert "2 models, on one fold of 3: 200 rows" in tab.text("header")
    tab.set("round", 14)
    for place in 1, 30:
        tab.set("row to follow", place)
        (name,) = {text.removeprefix("Row ") for text in tab.texts(".follow > div > b")}
        for fitted, facts in zip(result.models, tab.texts(".follow .steps"), strict=True):
            income, ratio, _ = (as_number(line.split("\t")[1]) for line in facts.splitlines())
            assert income == table.loc[name, "income"]
            assert ratio == pytest.approx(fitted.predict(table.loc[[name]])[0], 1e-3)

    # A model has the colour that it has in the plots.
    strokes = tab.run("return all('.loss .line').map((line) => getComputedStyle(line).stroke)")
    assert strokes == [f"rgb{tuple(bytes.fromhex(colour[1:]))}" for colour in COLOURS[:2]]


@in_both_browsers
def test_the_demos_page_speaks_to_a_beginner(tab):
    table, y = load_breast_cancer(return_X_y=True, as_frame=True)
    y = y.map({0: "malignant", 1: "benign"}).rename("diagnosis")
    model = gbt.BoostingClassifier(n_estimators=1, max_depth=3).fit(table, y)
    tab.open(gbt.explore(model, table, y, private=False, nodes=1))
    assert "whether its diagnosis is benign or malignant" in tab.text("header + p")
    assert tab.run("return one('.page').lastElementChild.matches('.notice')")
    terms = " ".join(tab.texts(".words b"))
    assert all(term in terms for term in ["residual", "gain", "g, ", "h, ", "λ", "γ"])

    why = model.explain_split(table, y)
    best = why.candidates.groupby("feature", observed=True)["gain"].max().nlargest(3)
    gains = [as_number(text) for text in tab.texts(".features button > span:last-child")[:3]]
    assert best.round().nunique() == 1 and len(set(gains)) == 3
    assert gains == pytest.approx(best.tolist(), abs=0.005)
    assert why.regret > 0 and "inside a bin, so they never tried it" in tab.text(".missed")

    assert "towards malignant" in tab.text(".tools")
    tab.set("row to follow", 1)
    row = int(tab.text(".follow b").removeprefix("Row "))
    assert f"class\t{y[row]}" in tab.text(".follow .steps")


def test_a_split_of_categories_is_one_set_wherever_it_is_listed(tab):
    table = pd.DataFrame({"town": list("abcdefgh") * 25})
    y = np.tile([7, 0, 30, 2, 21, 5, 25, 20], 25) + Y / 10
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=2, reg_lambda=0).fit(table, y)
    tab.open(gbt.explore(model, table, y))
    for node in 1, 2:
        tab.click(f'[data-node="{node}"]')
        tab.click("summary", "All the categories")
        places = f'[data-node="{node}"] .rule', ".chosen", ".heading", ".verdict", ".sets td"
        listed = {re.search("{.*?}", tab.text(place))[0] for place in places}
        assert listed == {model.trees_[0].describe(node).removeprefix("town ∈ ")}
        both_sides = re.findall("[a-h]", "".join(tab.texts(".sets td")))
        assert len(both_sides) == 4


def test_a_leafs_gamma_reaches_as_far_as_its_gains(tab):
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(X, 1000 * Y)
    tab.open(gbt.explore(model, X, 1000 * Y, private=False))
    tab.click('[data-node="1"]')
    gain = shown(tab)["gain"]
    tab.set("γ", 100)
    assert gain > 1000 and shown(tab)["gain"] == pytest.approx(-gain / 2, 0.02)


def test_the_keyboard_and_the_play_buttons(tab):
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=2).fit(X, Y)
    tab.open(gbt.explore(model, X, Y, private=False))
    tab.page.locator('[data-node="0"]').focus()
    tab.page.keyboard.press("ArrowRight")
    assert "node 2" in tab.text(".heading")
    tab.click(".play", "Boost")
    tab.page.get_by_text("round 1", exact=True).wait_for()
    tab.click(".play", "Grow")
    assert "0 of 3 splits" in tab.texts("output")
    tab.page.get_by_text("1 of 3 splits").wait_for()


def test_several_survive_nbconvert_and_users_text_stays_text(tab):
    names = ["</script><img src=x onerror=alert(1)>", "$a_{$", "年龄", "<b>", "&amp;"]
    table, y = X.set_axis(names, axis=1), np.array(["<i>", "$"])[classes(Y)]
    models = gbt.BoostingClassifier(**FEW), gbt.AdaBoostClassifier(n_estimators=3)
    htmls = [gbt.explore(model.fit(table, y), table, y)._repr_html_() for model in models]
    outputs = [nbformat.v4.new_output("display_data", {"text/html": text}) for text in htmls]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    text = nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    tab.open('<meta charset="utf-8">' + text)
    assert set(tab.texts(".features span:first-child")) == set(names)
    assert tab.page.locator("img").count() == 0
    second = tab.page.locator(".page").nth(1)
    second.get_by_role("slider", name="round", exact=True).fill("2")
    assert tab.text("output") == "round 0"
    assert f"= {models[1].estimator_weights_[2]:.5g}" in second.locator(".wide").inner_text()


def test_a_comparison_side_by_side(tab):
    result = gbt.compare(gbt.BoostingRegressor(**FEW), X, Y, split_method=["exact", gbt.Hist(4)])
    tab.open(result.explore(private=False, rounds=2, nodes=3))
    tab.set("round", 3)
    gains = [as_number(text) for text in tab.texts("[data-name=gain]")]
    expected = [model.trees_[3].nodes["gain"][0] for model in result.models]
    assert gains == pytest.approx(expected, 1e-4)
    left, right = tab.run("return all('.tree').map((tree) => tree.getBoundingClientRect())")
    assert left["y"] == right["y"] and left["right"] < right["left"]
    assert_readable(tab, 100)


def regressor(**params):
    return gbt.BoostingRegressor(**FEW, **params)


DATES = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200), "empty": np.nan})
THIN = sparse.random_array((200, 60), density=0.2, format="csr", rng=0)
SHOPS = pd.DataFrame({"shop": [f"shop {k % 50}" for k in range(200)]})
ORDERED = X[["kind"]].astype(pd.CategoricalDtype(["c", "a", "b"], ordered=True))
THREE = classes(Y, 3)
# Each has a model, its data, and words that the page must have once a leaf is chosen.
KINDS = {
    "forest": (gbt.RandomForestClassifier(**FEW), X, THREE, {}, "share"),
    "no split": (regressor(), X[["town"]], 0 * Y, {}, "is a leaf of 200 rows"),
    "R2": (gbt.AdaBoostRegressor(**FEW), X[["town", "age"]], Y, {}, "weighted median"),
    "dart": (gbt.BoostingClassifier(dropout="dart", **FEW), X, THREE, {}, "score of class 0"),
    "vectors": (gbt.BoostingClassifier(outputs="shared", **FEW), X, THREE, {}, "\n2: "),
    "oblivious": (regressor(growth="oblivious", subsample=0.5), X, Y, {}, "left out: 100"),
    "normal": (regressor(objective="normal"), DATES, Y, {}, "the calibration then"),
    "quantile": (regressor(objective=gbt.Quantile(0.9)), X, Y, {}, "quantile at α = 0.9"),
    "linear": (regressor(leaf=gbt.LinearLeaves()), THIN, Y, {"offset": Y / 2}, "its slopes"),
    "ranks": (gbt.BoostingRanker(**FEW), X, THREE, {"qid": np.arange(200) // 10}, "ranking score"),
    "rare": (regressor(), SHOPS, np.sin(np.arange(200) % 50), {}, "cross-fitted on shop"),
    "ordered": (regressor(monotone_constraints={"kind": 1}), ORDERED, Y, {}, "kind ∈ {c"),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_model_has_a_page(tab, name):
    model, table, y, given, words = KINDS[name]
    model.fit(table, y, **given)
    tab.open(gbt.explore(model, table, y, rounds=1, **given))
    tab.run("all('.node').at(-1).click()")
    assert not re.search("NaN|undefined|null|Infinity", tab.text())
    assert not re.search("NaN|undefined", tab.run("return one('.page').innerHTML"))
    assert tab.run("return all('.residuals .cell').length && !one('.fit .dot')")
    tab.open(gbt.explore(model, table, y, private=False, rounds=1, nodes=3, **given))
    tree = model.trees_[0]
    if tree.n_leaves > 1:
        assert shown(tab)["gain"] == pytest.approx(tree.nodes["gain"][0], rel=1e-4)
    tab.set("row to follow", 7)
    for node in 0, len(tree.nodes) // 3, len(tree.nodes) - 1:
        tab.click(f'[data-node="{node}"]')
        assert not re.search("NaN|undefined|null|Infinity", tab.text())
    assert words in tab.text()
    assert_readable(tab, 20)
