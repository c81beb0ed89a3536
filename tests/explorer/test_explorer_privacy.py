"""Decode a page's file, and try to get rows back. Each attack must succeed on a public page."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth

import gbt
from gbt.explorer.ledger import Group, Ledger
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


def sums_in(done):
    """Every (rows, G) that a round holds: its nodes, and both sides of each candidate."""
    tree = done["tree"]
    sums = [(0, 0), *zip(tree["n"], tree["G"])]
    for node, search in enumerate(done["searches"]):
        for _, curve in curves_of(search):
            for n, G in zip(curve["n"], curve["G"]):
                sums += [(n, G), (tree["n"][node] - n, tree["G"][node] - G)]
    return np.unique(np.round(sums, 6), axis=0).T


def read_small_leaves(page):
    tree = page["models"][0]["rounds"][0]["tree"]
    return [-G for n, G in zip(tree["n"], tree["G"]) if n == 1]


def subtract_two_sums(page):
    """Take any two sums of the first tree that are one row apart, on any features and nodes."""
    n, G = sums_in(page["models"][0]["rounds"][0])
    larger, smaller = np.nonzero(n[:, None] - n == 1)
    return G[smaller] - G[larger]


def subtract_both_children(page):
    """Take from each of the root's sums the nearest one of each child, on the same feature."""
    done = page["models"][0]["rounds"][0]
    guesses = []
    for name in "hours", "pages":
        root, left, right = (
            [
                candidate
                for curve in search["curves"]
                if curve["name"] == name
                for candidate in zip(curve["x"], curve["n"], curve["G"])
            ]
            for search in done["searches"][:3]
        )
        for x, n, G in root:
            nearest = [sorted(child, key=lambda at: abs(at[0] - x))[:2] for child in (left, right)]
            for (_, n_left, G_left), (_, n_right, G_right) in product(*nearest):
                if abs(rest := n - n_left - n_right) == 1:
                    guesses.append((G_left + G_right - G) * rest)
    return guesses


@pytest.fixture(scope="module")
def default_pages(tmp_path_factory):
    """The saved files of a default model, private and public, as a stranger would read them."""
    X, y = grades()
    model = gbt.BoostingRegressor().fit(X, y)
    path = tmp_path_factory.mktemp("pages") / "page.html"
    gbt.explore(model, X, y).save(path)
    private = decoded(path.read_text("utf-8"))
    gbt.explore(model, X, y, private=False, rounds=[0], nodes=3).save(path)
    return private, decoded(path.read_text("utf-8"))


@pytest.mark.parametrize("attack", [read_small_leaves, subtract_two_sums, subtract_both_children])
def test_the_file_of_a_default_model_gives_no_grade(default_pages, attack):
    _, y = grades()
    if attack is read_small_leaves:
        assert (
            min(n for done in default_pages[0]["models"][0]["rounds"] for n in done["tree"]["n"])
            >= 5
        )
    # Unrelated sums would match a grade now and then, so a guess must hold to the file's digits.
    private, public = (count_found(y - y.mean(), attack(page), 1e-5) for page in default_pages)
    assert private == 0 < public


def test_the_file_of_a_default_model_has_no_value_and_no_name_of_a_row(default_pages):
    X, y = grades()
    secrets = np.concatenate([X["hours"], X["pages"], X["quiz"].dropna(), y])
    private, public = (count_found(secrets, numbers_in(page), 1e-9) for page in default_pages)
    assert private == 0 and public >= 240
    private, public = map(json.dumps, default_pages)
    for name in "student-7", "tutor of 1-0", "tutor of 4-4":
        assert name in public and name not in private
    (held,) = default_pages[0]["models"]
    n_cells = len(held["fit"]["counts"])
    assert n_cells <= 24 and not held["fit"]["axes"][0]["rows"] and held["rows"] is None
    for done in held["rounds"]:
        assert len(done["predictions"]) == len(done["residuals"]) == n_cells
        assert "leaves" not in done


@pytest.mark.parametrize("method", ["exact", "hist", "approx"])
def test_thresholds_give_no_rows_value(method):
    """A threshold is a row's value, or is halfway between two, and so one value gives the next."""
    X, y = grades()
    hours = np.sort(X["hours"])
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=2, split_method=method).fit(X, y)

    def share_found(private):
        page = decoded(gbt.explore(model, X, y, private=private))
        done = page["models"][0]["rounds"][0]
        (curve,) = (curve for curve in done["searches"][0]["curves"] if curve["name"] == "hours")
        above = np.searchsorted(hours, curve["x"], "right")
        assert above.tolist() == curve["n"]
        shares = (curve["x"] - hours[above - 1]) / (hours[above] - hours[above - 1])
        return np.mean(np.abs(shares[:, None] - [0, 0.5, 1]).min(axis=1) < 0.011)

    assert share_found(private=True) < 0.4 and share_found(private=False) > 0.9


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
    options = {"rounds": [tree], "nodes": 15, "points": 24 if len(X) < 999 else 8}
    page = decoded(gbt.explore(model, X, y, private=private, **options))
    done = page["models"][0]["rounds"][tree]
    return [
        side
        for node, search in zip(done["tree"]["numbers"], done["searches"])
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
    searches = decoded(gbt.explore(model, X, y))["models"][0]["rounds"][0]["searches"]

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


def test_a_large_root_less_one_child_leaves_no_few_rows_of_a_category():
    random = np.random.default_rng(0)
    town, is_old = np.arange(3000) % 6, np.arange(3000) % 7 < 3
    is_old[town == 2] = np.arange(500) == 0  # One town has a single old person.
    X = pd.DataFrame({"old": is_old, "town": pd.Categorical(town)})
    y = 50 * is_old + town + random.normal(size=3000)
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(X, y)

    def solved(private):
        sides = published_sides(model, X, y, private)
        along = [left for name, left, _ in sides if name == "town"]
        assert len(along) > 8
        return solved_rows([*along, is_old, ~is_old])

    assert solved(private=True) == set() and solved(private=False) == {2}


def test_the_ledger_of_a_large_table_finds_every_near_set_in_any_node():
    random = np.random.default_rng(0)
    everyone = Group(order := random.permutation(50_000), Ledger(order))
    for size in 9, 66, 700, 30_000:
        chosen = random.choice(50_000, size + 5, replace=False)
        assert everyone.ledger.admit([everyone.part(np.isin(order, chosen[:size]))])
        for more in -4, -1, 0, 1, 4, 5:
            is_inside = np.isin(order, chosen[: size + more])
            rows = everyone.part(is_inside).as_set()
            assert everyone.ledger.allows(rows) == (more in (0, 5))
            # A candidate's side is the same set, from whichever node it is cut.
            is_in_node = is_inside | (random.random(50_000) < 0.3)
            flags = is_inside[is_in_node][None]
            node = everyone.part(is_in_node)
            assert node.subsets(np.array([rows.size]), lambda _, n, at=flags: at[:, :n]) == [rows]
        other = everyone.part(np.isin(order, random.choice(50_000, size + 1, replace=False)))
        assert everyone.ledger.allows(other.as_set())


def cuts_along_the_only_feature(page):
    """Count the rows below every threshold in a page: of splits, root candidates and cells."""
    cuts = {0}
    for held in page["models"]:
        cuts |= set(np.cumsum(held["fit"].get("counts", [])).tolist())
        for done in held["rounds"]:
            tree, before = done["tree"], {0: 0}
            for node, left in enumerate(tree["left"]):
                if left >= 0:
                    before[left] = before[node]
                    before[left + 1] = before[node] + tree["n"][left]
            cuts |= set(before.values())
            for search in done["searches"][:1]:
                cuts |= {n for _, curve in curves_of(search) for n in curve["n"]}
    return sorted(cuts)


@pytest.mark.parametrize("rows", [120, 2400])
def test_the_sums_of_all_the_rounds_and_the_cells_keep_apart(rows):
    X, y = grades(rows)
    X = X[["hours"]]
    model = gbt.BoostingRegressor(n_estimators=12, max_depth=3, split_method="exact").fit(X, y)
    private, public = (
        cuts_along_the_only_feature(decoded(gbt.explore(model, X, y, private=flag, nodes=nodes)))
        for flag, nodes in ((True, 1), (False, 0))
    )
    assert len(private) > 12 and np.diff(private).min() >= 5 > np.diff(public).min()


def test_the_models_of_a_comparison_keep_apart():
    X, y = grades()
    model = gbt.BoostingRegressor(n_estimators=3, max_depth=2)
    result = gbt.compare(model, X[["hours"]], y, split_method=["exact", gbt.Hist(30), gbt.Hist(17)])
    private, public = (
        cuts_along_the_only_feature(decoded(result.explore(private=flag))) for flag in (True, False)
    )
    assert len(private) > 8 and np.diff(private).min() >= 5 > np.diff(public).min()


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
    assert count_found(y - y.mean(), subtract_two_sums(page), 1e-5) == 0
    assert "student-119" in json.dumps(decoded(gbt.explore(model, X, y, private=False)))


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
        return decoded(gbt.explore(model, table, targets))

    assert page(order) == page(np.arange(len(y)))


@pytest.mark.parametrize("kind", ["weights", "gaps in y", "sampled"])
def test_rows_that_are_in_no_sum_do_not_count(kind):
    X, y = grades()
    is_counted, given, params = np.arange(120) % 3 == 0, {}, {}
    if kind == "weights":
        given["sample_weight"] = is_counted.astype(float)
    elif kind == "gaps in y":
        y = np.column_stack([np.where(is_counted, y, np.nan), y])
    else:
        is_counted[:], params["subsample"] = True, 0.4
    model = gbt.BoostingRegressor(n_estimators=4, **params).fit(X, y, **given)
    (held,) = decoded(gbt.explore(model, X, y, **given))["models"]
    assert sum(held["fit"]["counts"]) == is_counted.sum() and min(held["fit"]["counts"]) >= 5
    # Under squared error, H counts the rows that are in a sum.
    for done in held["rounds"]:
        assert min(done["tree"]["H"]) > 4.99
        for H, search in zip(done["tree"]["H"], done["searches"]):
            sides = [min(left, H - left) for _, curve in curves_of(search) for left in curve["H"]]
            assert all(side > 4.99 or side < 0.01 for side in sides)
    assert len(held["rounds"][0]["tree"]["n"]) > 1


@pytest.mark.parametrize("features", ["hours", "sleep", "tutor", ["hours", "quiz"]], ids=str)
def test_cells_share_out_the_rows_and_have_their_means(features):
    X, y = grades()
    model = gbt.BoostingRegressor(n_estimators=3, max_depth=2).fit(X, y)
    (held,) = decoded(gbt.explore(model, X, y, features=features, nodes=0))["models"]
    fit = held["fit"]
    inside = np.ones((len(fit["counts"]), 120), bool)
    for axis in fit["axes"]:
        column = X.iloc[:, axis["feature"]]
        if "labels" in axis:
            places = {label: place for place, label in enumerate(axis["labels"])}
            column = column.map(lambda name, places=places: places.get(name, len(places)))
        else:
            low, high = axis["range"]
            assert column.min() < low or high < column.max()
            column = column.clip(np.nextafter(low, np.inf), high)
        for cell, (low, high, has_missing) in enumerate(axis["spans"]):
            is_within = low is not None and column.between(low, high, "right")
            inside[cell] &= is_within | (column.isna() & has_missing)
    assert (inside.sum(axis=0) == 1).all() and inside.sum(axis=1).tolist() == fit["counts"]
    assert min(fit["counts"]) >= 5 and len(fit["counts"]) > 3

    _, before, after = model.staged_predict(X)
    last = held["rounds"][-1]
    pairs = (fit["targets"], y), (last["predictions"], after), (last["residuals"], y - before)
    for drawn, values in pairs:
        np.testing.assert_allclose(drawn, inside @ values / fit["counts"], atol=np.ptp(y) / 200)


def test_a_small_split_is_folded_with_all_that_would_tell_of_it():
    X, y = grades()
    model = gbt.DecisionTreeRegressor().fit(X, y)
    page = decoded(gbt.explore(model, X, y))
    (done,) = page["models"][0]["rounds"]
    tree, nodes = done["tree"], model.trees_[0].nodes
    assert tree["n"] == nodes["n"][tree["numbers"]].tolist() and len(tree["n"]) > 10
    for place, node in enumerate(tree["numbers"]):
        left = nodes["left"][node]
        is_small = left >= 0 and nodes["n"][left : left + 2].min() < 5
        assert tree["folded"].get(str(place)) == ("few" if is_small else None)
        if is_small:
            told = [tree[name][place] for name in ("left", "feature", "test", "gain")]
            assert told == [-1, -1, None, None] and not any(done["searches"][place].values())
    assert f"folds {len(tree['folded'])} splits" in " ".join(page["holds"])
    said = " ".join(decoded(gbt.explore(model, X, y, private=False, nodes=1))["holds"])
    assert "all 120 rows, with their labels" in said and "only if the data is public" in said


def test_luck_in_a_draw_is_only_counted():
    X, y = grades()
    model = gbt.BoostingRegressor(n_estimators=2, sampler="goss").fit(X, y)
    for done in decoded(gbt.explore(model, X, y))["models"][0]["rounds"]:
        assert done["sample"] == {"counts": [84, 24, 12]}


def test_a_private_page_says_what_it_cannot_draw():
    X, y = grades()
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1).fit(X, y)
    with pytest.warns(UserWarning, match="dots=30 draws nothing.*private=False"):
        assert decoded(gbt.explore(model, X, y, dots=30)) == decoded(gbt.explore(model, X, y))
    with pytest.raises(ValueError, match="fitted to 4 rows.*private=False"):
        gbt.explore(model.fit(X[:4], y[:4]), X[:4], y[:4])
