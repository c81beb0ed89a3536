"""Decode a page's file, and try to get rows back. Each attack must succeed on a public page."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth

import gbt
from tests.pages import decoded

FIVE_A_LEAF = {"min_samples_leaf": 5, "random_state": 0}


def grades(rows=120, seed=0):
    """A class. Two columns are the same but for their unit, and a third nearly is."""
    random = np.random.default_rng(seed)
    hours = random.gamma(4, 3, rows)
    sizes = np.array([1, 1, 2, 3, 4, 6, 9, 20, 30, 44]) * rows // 120
    X = pd.DataFrame(
        {
            "hours": hours,
            "minutes left": 3000 - 60 * hours,
            "pages": 10 * hours + random.normal(size=rows),
            "sleep": np.where(np.arange(rows) < 2, np.nan, random.normal(7, 1, rows)),
            "quiz": np.where(random.random(rows) < 0.15, np.nan, random.uniform(0, 10, rows)),
            "tutor": random.permutation(
                [f"tutor of {n}-{k}" for k, n in enumerate(sizes) for _ in range(n)]
            ),
        },
        index=[f"student-{k}" for k in range(rows)],
    )
    y = 30 + 2 * hours + 3 * X["quiz"].fillna(2) + X["tutor"].str.len() + random.normal(0, 6, rows)
    return X, y.to_numpy()


def curves_of(search):
    for curve in search["curves"]:
        for method in curve, *curve["rivals"].values():
            yield curve["name"], method


def numbers_in(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in(part)]
    return [value] if isinstance(value, float) else []


def count_found(secrets, guesses, tolerance):
    guesses = np.sort(np.concatenate([[-np.inf, np.inf], guesses]))
    above = np.searchsorted(guesses, secrets)
    return (np.minimum(guesses[above] - secrets, secrets - guesses[above - 1]) < tolerance).sum()


def guess_residuals(page):
    """Subtract any two sums of the first tree that are one row apart, on any features and nodes.

    It needs nothing but the file. The model's own splits are not protected from each other, so
    one of the two is a candidate that lost.
    """
    first = page["models"][0]["rounds"][0]
    tree, sums = first["tree"], []
    for node, search in enumerate(first["searches"]):
        for _, curve in curves_of(search):
            for n, G in zip(curve["n"], curve["G"]):
                sums += [(n, G), (tree["n"][node] - n, tree["G"][node] - G)]
    n, G = np.unique(np.round([(0, 0), *sums], 6), axis=0).T
    is_node = np.abs(G[:, None] - [0, *tree["G"]]).min(axis=1) < 2e-5
    larger, smaller = np.nonzero((n[:, None] - n == 1) & ~(is_node[:, None] & is_node))
    # Unrelated sums would match a grade now and then, so a guess must hold to the file's digits.
    return G[smaller] - G[larger]


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_no_two_sums_give_a_grade(method):
    X, y = grades()
    X = X[["hours", "minutes left", "pages"]]
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=2, split_method=method, **FIVE_A_LEAF)
    model.fit(X, y)
    found = {}
    for private in True, False:
        page = decoded(gbt.explore(model, X, y, private=private, dots=0))
        found[private] = count_found(y - y.mean(), guess_residuals(page), 2e-5)
    assert found == {True: 0, False: 120}


def left_sides(model, X, y, tree, node, search):
    """The rows that each of a node's candidates sends left, found from the table itself."""
    why = model.explain_split(X, y, tree, node)
    inside = np.isin(np.arange(len(X)), why.rows)
    for name, curve in curves_of(search):
        column = X[name]
        for x, missing_left, n in zip(curve["x"], curve["missingLeft"], curve["n"]):
            if "order" in curve:
                order = why.candidates.query("feature == @name")["category"].unique()
                left = column.isin(order[:x])
            else:
                left = column <= (np.inf if x is None else x)
            left = (left | (column.isna() & (missing_left == 1))).to_numpy() & inside
            assert left.sum() == n
            yield name, left, inside


def published_sides(model, X, y, private, tree=0):
    options = {"dots": 0, "rounds": [tree], "nodes": 15, "points": 24 if len(X) < 999 else 8}
    page = decoded(gbt.explore(model, X, y, private=private, **options))
    searches = page["models"][0]["rounds"][tree]["searches"]
    return [
        side
        for node, search in enumerate(searches)
        for side in left_sides(model, X, y, tree, node, search)
    ]


def solved_rows(sides):
    """The rows whose g follows from the sums over these sets, by any additions and subtractions."""
    basis = orth(np.array(sides, float).T)
    return set(np.flatnonzero((basis**2).sum(axis=1) > 1 - 1e-9))


@pytest.mark.parametrize("seed", range(4))
def test_all_the_sums_along_a_feature_solve_for_no_row(seed):
    X, y = grades(seed=seed)
    method = ["hist", "exact", "approx", gbt.Hist(30)][seed]
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=3, split_method=method, **FIVE_A_LEAF)
    model.fit(X, y)
    leaves = model.trees_[0].apply(X)
    of_the_model = [leaves == leaf for leaf in np.unique(leaves)]
    sides = published_sides(model, X, y, private=True)
    assert len(sides) > 150
    for feature in X:
        along = [left for name, left, _ in sides if name == feature]
        assert solved_rows(along + of_the_model) == set(), feature
    public = [left for name, left, _ in published_sides(model, X, y, False) if name == "hours"]
    assert len(solved_rows(public + of_the_model)) == 120


@pytest.mark.parametrize("rows", [120, 2400])
def test_no_side_of_a_node_is_another_with_a_few_more_rows(rows):
    X, y = grades(rows)
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=2, subsample=0.8, **FIVE_A_LEAF)
    model.fit(X, y)

    def count_near(private):
        by_node = {}
        for _, left, inside in published_sides(model, X, y, private, tree=1):
            by_node.setdefault(inside.tobytes(), [inside & False]).extend([left, inside & ~left])
        count = 0
        for sides in by_node.values():
            sides = np.array(sides, np.float32)
            sizes = sides.sum(axis=1)
            more = sizes[:, None] - sizes
            count += ((sides @ sides.T == sizes) & (more > 0) & (more < 5)).sum()
        return count

    assert count_near(private=True) == 0
    assert rows > 120 or count_near(private=False) > 1000


def test_a_large_root_less_both_its_children_leaves_no_few_rows():
    X, y = grades(4800)
    X = X[["hours", "sleep"]].fillna(7.0)
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, split_method="exact").fit(X, y)
    searches = decoded(gbt.explore(model, X, y, dots=0))["models"][0]["rounds"][0]["searches"]

    def published(node, key):
        curves = [curve for name, curve in curves_of(searches[node]) if name == "sleep"]
        return np.concatenate([curve[key] for curve in curves])

    # Each child's nearest sum to each of the root's misses it by so many rows.
    left_over, leaves = 0, model.trees_[0].apply(X)
    for child in 1, 2:
        cuts = np.searchsorted(np.sort(X["sleep"][leaves == child]), published(0, "x"), "right")
        known = np.concatenate([[0, (leaves == child).sum()], published(child, "n")])
        assert len(known) > 50
        left_over += np.abs(cuts[:, None] - known).min(axis=1)
    assert not np.isin(left_over, [1, 2, 3, 4]).any()


def test_the_roots_of_all_the_rounds_keep_apart():
    X, y = grades()
    X = X[["hours"]]
    model = gbt.BoostingRegressor(n_estimators=8, max_depth=1, **FIVE_A_LEAF).fit(X, y)
    cuts = set()
    for done in decoded(gbt.explore(model, X, y))["models"][0]["rounds"]:
        for _, curve in curves_of(done["searches"][0]):
            cuts |= set(curve["n"]) - {done["tree"]["n"][1]}
    assert len(cuts) > 12 and np.diff(sorted({0, 120, *cuts})).min() >= 5


@pytest.mark.parametrize("search", ["auto", "sets"])
def test_names_and_small_categories_are_counted(search):
    X, y = grades()
    X = X[["tutor"]].assign(name=X.index)
    model = gbt.BoostingRegressor(n_estimators=3, category_search=search).fit(X, y)
    page = decoded(gbt.explore(model, X, y, features=["name", "tutor"]))
    text = json.dumps(page)
    assert "student-" not in text
    for tutor, size in X["tutor"].value_counts().items():
        assert (tutor in text) == (size >= 5)
    assert [kind["unnamed"] for kind in page["models"][0]["categories"].values()] == [5, 120]
    assert count_found(y - y.mean(), guess_residuals(page), 2e-5) <= small_leaves(model)
    assert "student-119" in json.dumps(decoded(gbt.explore(model, X, y, private=False)))


def small_leaves(model):
    nodes = model.trees_[0].nodes
    return nodes["n"][(nodes["left"] < 0) & (nodes["n"] < 5)].sum()


def test_the_means_of_rare_categories_stay_out():
    random = np.random.default_rng(0)
    family = np.arange(240) // 2
    X = pd.DataFrame({"family": pd.Categorical(family), "age": random.normal(size=240)})
    y = random.normal(size=120)[family] + 0.1 * random.normal(size=240)
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=2, **FIVE_A_LEAF).fit(X, y)
    assert model.trees_[0].describe(0).startswith("family ∈")

    def on_means(private):
        rounds = decoded(gbt.explore(model, X, y, private=private))["models"][0]["rounds"]
        searches = [search for done in rounds for search in done["searches"]]
        found = [curve for search in searches for name, curve in curves_of(search) if name != "age"]
        assert len(found) > 10
        return found

    assert all(curve["x"] == curve["n"] for curve in on_means(private=True))
    # A row's mean is its twin's residual, so the thresholds alone would give the targets away.
    thresholds = np.array(on_means(private=False)[0]["x"])
    assert count_found(y - y.mean(), thresholds, 0.03) > 150


MODELS = {
    "boosting": gbt.BoostingRegressor(n_estimators=6, max_depth=3, **FIVE_A_LEAF),
    "tree": gbt.DecisionTreeRegressor(max_depth=4, **FIVE_A_LEAF),
    "quantile": gbt.BoostingRegressor(objective="absolute", n_estimators=3, **FIVE_A_LEAF),
    "adaboost": gbt.AdaBoostClassifier(n_estimators=4, **FIVE_A_LEAF),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_file_is_the_same_for_any_order_of_the_rows(name):
    X, y = grades()
    y = y > np.median(y) if name == "adaboost" else y
    order = np.random.default_rng(1).permutation(len(y))

    def page(rows):
        table, targets = X.iloc[rows], y[rows]
        model = MODELS[name].fit(table, targets)
        return decoded(gbt.explore(model, table, targets, dots=40))

    assert page(order) == page(np.arange(len(y)))


def test_the_file_has_no_value_of_the_table():
    X, y = grades()
    model = MODELS["boosting"].fit(X, y)
    secrets = np.concatenate([X["hours"], X["pages"], X["quiz"].dropna(), y])
    private, public = (
        decoded(gbt.explore(model, X, y, private=flag, rounds=2)) for flag in (True, False)
    )
    assert count_found(secrets, numbers_in(private), 1e-9) == 0
    assert count_found(secrets, numbers_in(public), 1e-9) == 240


@pytest.mark.parametrize("features", ["hours", ["hours", "quiz"]], ids=str)
def test_only_the_dots_are_held_and_only_as_drawn(features):
    X, y = grades()
    model = gbt.BoostingRegressor(max_depth=2, **FIVE_A_LEAF).fit(X, y)
    (held,) = decoded(gbt.explore(model, X, y, dots=30, features=features, rounds=1))["models"]
    fit = held["fit"]
    assert held["rows"] is None and not any("leaves" in done for done in held["rounds"])
    assert fit["axes"][0]["rows"] == sorted(fit["axes"][0]["rows"])

    # No picture is 200 pixels high and 300 wide and can place a dot more finely than this.
    by_dot = [done[name] for done in held["rounds"] for name in ("predictions", "residuals")]
    assert np.shape([fit["targets"], *by_dot]) == (201, 30)
    steps = np.array([fit["targets"], *by_dot]) / fit["step"]
    np.testing.assert_allclose(steps, steps.round(), atol=1e-9)
    assert fit["step"] >= np.ptp(fit["range"]) / 200
    for axis in fit["axes"]:
        places = np.unique([place for place in axis["rows"] if place is not None])
        assert np.diff(places).min() >= np.ptp(axis["range"]) / 300

    # Had each residual been rounded by itself, a hundred of them would average to a finer target.
    for before, done in zip(held["rounds"], held["rounds"][1:]):
        np.testing.assert_allclose(np.add(before["predictions"], done["residuals"]), fit["targets"])


def test_no_dots_leaves_every_row_out():
    X, y = grades()
    for model, target in (MODELS["boosting"], y), (MODELS["adaboost"], y > 70):
        page = decoded(gbt.explore(model.fit(X, target), X, target, dots=0))
        (held,) = page["models"]
        lists = [held["fit"]["targets"], held["fit"]["axes"][0]["rows"]]
        for done in held["rounds"]:
            lists += [done["predictions"], done["residuals"], done.get("boost", {}).get("weights")]
        assert not any(lists) and "no dots" in page["holds"][0]


def test_luck_in_a_draw_is_not_told():
    """With the seed, a row's luck in many rounds would give its place in the table."""
    X, y = grades()
    model = gbt.BoostingRegressor(n_estimators=5, sampler="goss", **FIVE_A_LEAF).fit(X, y)
    for done in decoded(gbt.explore(model, X, y))["models"][0]["rounds"]:
        sample, sizes = done["sample"], np.abs(done["residuals"])
        is_kept = np.array(sample["kinds"]) == 1
        assert set(sample["kinds"]) == {1, 3} and "factors" not in sample
        assert sample["counts"] == [84, 24, 12] and is_kept.sum() == 24
        assert sizes[is_kept].mean() > 2 * sizes[~is_kept].mean()
    forest = gbt.RandomForestRegressor(n_estimators=2, **FIVE_A_LEAF).fit(X, y)
    assert set(decoded(gbt.explore(forest, X, y))["models"][0]["rounds"][0]["sample"]) == {"counts"}


def test_the_top_says_what_the_page_holds():
    X, y = grades()
    model = gbt.DecisionTreeRegressor().fit(X, y)
    said = " ".join(decoded(gbt.explore(model, X, y, dots=50, features="quiz", nodes=1))["holds"])
    for words in "50 of the 120 rows", "quiz, the target", "120 leaves of fewer", "private=False":
        assert words in said
    said = " ".join(decoded(gbt.explore(model, X, y, private=False, nodes=1))["holds"])
    assert "all 120 rows, with their labels" in said and "only if the data is public" in said
