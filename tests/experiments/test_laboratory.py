"""Regrets, divergence, what `compare` reports, and proposals that see the gradients."""

import time

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import sparse, stats
from sklearn.model_selection import KFold

import gbt
from gbt.explain import regrets as following
from tests.combinations import fitted_draws
from tests.tables import awkward, classes, frame, numbers

X, Y = numbers(400)
COLUMNS = """tree node depth rows feature threshold gain exact_feature exact_threshold exact_gain
    regret""".split()


def best_split(X, g, h, reg_lambda=1.0):
    """The gain, the column and the threshold, by trying every one."""
    best = 0.0, None, np.nan
    for column, x in enumerate(X.T):
        values = np.unique(x)
        for threshold in (values[1:] + values[:-1]) / 2:
            sides = x <= threshold, x > threshold, x == x
            left, right, both = (g[s].sum() ** 2 / (h[s].sum() + reg_lambda) for s in sides)
            if (left + right - both) / 2 > best[0] + 1e-12:
                best = (left + right - both) / 2, column, threshold
    return best


def test_regrets_equal_a_search_of_every_threshold():
    X, y = numbers(60, 3)
    model = gbt.BoostingRegressor(n_estimators=3, max_depth=4, split_method=gbt.Hist(3)).fit(X, y)
    found = model.regrets(X, y)
    assert list(found) == COLUMNS
    expected = []
    for index, tree in enumerate(model.trees_):
        seen = model.explain_round(X, y, index)
        paths = [tree.path_to(leaf) for leaf in tree.apply(X)]
        for node in np.flatnonzero(tree.depths < 4):
            rows = [node in path for path in paths]
            gain, column, threshold = best_split(X[rows], seen.g[rows], seen.h[rows])
            if gain > 0:
                made = np.nan_to_num(tree.nodes["gain"][node])
                expected.append([index, node, sum(rows), column, threshold, gain, gain - made])
    names = "tree node rows exact_feature exact_threshold exact_gain regret".split()
    np.testing.assert_allclose(found[names].astype(float), expected, atol=1e-9)
    assert found["feature"].isna().any() and found["depth"].max() == 3


@pytest.mark.parametrize("shape", [{"max_depth": 2}, {"growth": "leafwise", "max_leaves": 5}])
def test_a_leaf_at_a_limit_has_no_regret(shape):
    model = gbt.BoostingRegressor(n_estimators=2, split_method=gbt.Hist(4), **shape).fit(X, Y)
    assert model.regrets(X, Y)["feature"].notna().all()
    assert model.explain_split(X, Y, 0, -1).regret == 0 < model.regrets(X, Y)["regret"].sum()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(1000, 1120, 30))
def test_following_a_tree_equals_searching_its_nodes_one_by_one(first):
    compared = 0
    for _, model, given in fitted_draws(range(first, first + 30), most_rows=400):
        if not model.trees_:
            continue
        quick = model.regrets(**given)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(following, "exact_splits_by_following", following.exact_splits_one_by_one)
            pd.testing.assert_frame_equal(model.regrets(**given), quick)
        for row in quick.tail(2).itertuples():
            assert model.explain_split(tree=row.tree, node=row.node, **given).regret == row.regret
        compared += 1
    assert compared > 18


def test_exact_search_loses_nothing_on_awkward_data():
    X, y, weights = awkward(0, 200)
    data = gbt.Dataset(X, y, weights)
    model = gbt.BoostingRegressor(n_estimators=4, split_method="exact", sampler="goss").fit(data)
    found = model.regrets(data)
    assert (found["regret"] == 0).all() and found["threshold"].equals(found["exact_threshold"])
    with pytest.raises(ValueError, match="not the data"):
        model.regrets(X, y)


def test_plot_regret_draws_shares():
    X, y = frame()
    model = gbt.BoostingClassifier(n_estimators=4, split_method=gbt.Hist(4))
    found = model.fit(X, classes(y, 3)).regrets(X, classes(y, 3))
    sums = found.groupby("depth")[["regret", "exact_gain"]].sum()
    heights = [bar.get_height() for bar in gbt.plot_regret(found).patches]
    np.testing.assert_allclose(heights, 100 * sums["regret"] / sums["exact_gain"])
    assert gbt.plot_regret(found, by="round").lines[0].get_xdata().tolist() == [0, 1, 2, 3]
    widths = [bar.get_width() for bar in gbt.plot_regret(found, by="feature").patches]
    assert sum(widths) == pytest.approx(100 * sums["regret"].sum() / sums["exact_gain"].sum())


def boosted(**params):
    return gbt.BoostingRegressor(**{"n_estimators": 5, "max_depth": 3} | params).fit(X, Y)


def test_diverge_finds_the_first_node_and_its_rows():
    a, b = boosted(split_method="exact"), boosted(split_method=gbt.Hist(8))
    found = gbt.diverge(a, b, X, Y)
    assert found and (found.tree, found.node) == (0, 0)
    left = [
        X[:, root["feature"]] <= root["threshold"]
        for root in (m.trees_[0].nodes[0] for m in (a, b))
    ]
    assert found.rows.tolist() == np.flatnonzero(left[0] != left[1]).tolist() != []
    gaps = np.abs(np.array(list(a.staged_predict(X))) - list(b.staged_predict(X)))
    np.testing.assert_allclose(found.gaps, np.column_stack([gaps.mean(axis=1), gaps.max(axis=1)]))
    for text in str(found), found._repr_html_():
        assert all(f"{m.trees_[0].nodes['gain'][0]:.5g}" in text for m in (a, b))
    np.testing.assert_allclose(found.plot().lines[0].get_ydata(), gaps.mean(axis=1))


def test_models_that_part_the_rows_alike_do_not_part_on_them():
    exact = boosted(split_method="exact")
    for twin in (
        boosted(split_method=gbt.Hist(400)),
        boosted(split_method="exact", growth="leafwise"),
    ):
        found = gbt.diverge(exact, twin, X, Y)
        assert not found and found.tree is None and found.gaps["largest"].max() < 1e-12
        assert ("never" in str(found)) == (twin.split_method == "exact") and found.plot()


def test_other_ways_to_part():
    model = boosted()
    deeper = gbt.diverge(model, boosted(max_depth=4), X, Y)
    assert (deeper.tree, deeper.node, deeper.reason) == (0, 7, "only b splits there")
    longer = gbt.diverge(model, boosted(n_estimators=7), X, Y)
    assert (longer.tree, longer.explanations[0], len(longer.gaps)) == (5, None, 7) and str(longer)
    assert "values" in gbt.diverge(model, boosted(learning_rate=0.3), X, Y).reason
    forked = model.start(X, Y).step(2).fork(split_method=gbt.Hist(4)).step(3).model
    assert gbt.diverge(model, forked, X, Y).tree == 2
    with pytest.raises(ValueError, match="linear"):
        gbt.diverge(model, gbt.BoostingRegressor(base_learner="linear").fit(X, Y), X, Y)


def test_compare_reports_paired_differences_and_the_share_lost():
    model = gbt.BoostingRegressor(n_estimators=8, split_method=gbt.Hist(4))
    result = gbt.compare(model, X, Y, folds=KFold(4), regret=True, max_depth=[2, 5])
    differences = result.scores.iloc[1] - result.scores.iloc[0]
    half_width = stats.t.ppf(0.975, 3) * np.sqrt(differences.var() * (1 / 4 + 1 / 3))
    expected = differences.mean() + np.array([0, -half_width, half_width])
    np.testing.assert_allclose(
        result.table.loc[1, ["difference", "low", "high"]].astype(float), expected
    )
    assert result.table.loc[0, "difference"] == 0
    lost = result.models[1].regrets(X[100:], Y[100:])
    share = lost["regret"].sum() / lost["exact_gain"].sum()
    assert result.trials.loc[(1, 0), "regret"] == pytest.approx(share)


def test_compare_counts_the_memory_of_presorted_columns():
    X, y = numbers(30_000, 10)
    model = gbt.BoostingRegressor(n_estimators=2)
    table = gbt.compare(model, X, y, split_method=["hist", "exact"]).table
    entries = 3 * 8 * 20_000 * 10 / 1e6  # They are kept once, and handed down in two buffers.
    assert table["megabytes"][0] < entries < table["megabytes"][1] < 4 * entries


def test_compare_counts_only_the_histograms_that_a_tree_uses():
    X, y = numbers(3000, 20)
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=10, n_jobs=1)
    result = gbt.compare(model, X, y, folds=2, min_split_gain=[1e9, 0])
    one_histogram = 20 * 256 * 16 / 1e6
    stump, deep = result.table["megabytes"] / one_histogram
    widest = max(np.bincount(tree.depths)[:10].max() for tree in result.models[1].trees_)
    assert stump < 25 and 0.7 * widest < deep - stump < 1.3 * widest < 1024 / 2


def test_compare_counts_the_copy_of_a_frame():
    X, y = numbers(6000, 20)
    model = gbt.BoostingRegressor(n_estimators=2, max_depth=1, n_jobs=1)
    tables = X, pd.DataFrame(X).astype({0: int})
    plain, framed = (gbt.compare(model, own, y, folds=2).table["megabytes"][0] for own in tables)
    assert framed - plain == pytest.approx(X.nbytes / 2 / 1e6, rel=0.2)


def test_bins_are_the_budget_or_else_the_values():
    class Thirds(gbt.Proposer):
        every_tree = True

        def propose(self, values, weights, feature):
            return np.quantile(values, [1 / 3, 2 / 3])

    methods = ["exact", "hist", gbt.Hist(8), gbt.Approx(0.1), "local", gbt.Random(3), Thirds()]
    model = gbt.BoostingRegressor(n_estimators=2)
    result = gbt.compare(model, X, Y, folds=2, split_method=methods)
    np.testing.assert_array_equal(result.table["bins"], [200, 200, 8, 10, 34, np.nan, 3])
    assert "unequal bins" in repr(result)
    alike = gbt.compare(
        model, X, Y, split_method=["exact", gbt.Hist(10), gbt.Approx(0.1), "random"]
    )
    assert "unequal bins" not in repr(alike)
    assert "bins" not in repr(gbt.compare(model, X, Y, base_learner=["linear"]))


def test_cpu_seconds_leave_out_waiting():
    model = gbt.BoostingRegressor(n_estimators=2, callbacks=[lambda run: time.sleep(0.1)])
    table = gbt.compare(model, X, Y, folds=2).table
    assert 0 <= table["cpu_seconds"][0] < table["seconds"][0] - 0.1


def test_fits_side_by_side_are_not_charged_for_one_anothers_work():
    model = gbt.BoostingRegressor(n_estimators=60, n_jobs=2)
    started = time.process_time()
    result = gbt.compare(model, X, Y, folds=6, max_depth=[5, 6])
    assert 0 < result.trials["cpu_seconds"].sum() < time.process_time() - started


def test_compare_shows_what_sampling_costs():
    model = gbt.BoostingRegressor(n_estimators=3, split_method="exact")
    result = gbt.compare(model, X, Y, folds=KFold(4), regret=True, subsample=[1, 0.1])
    lost = result.models[1].regrets(X[100:], Y[100:], against="all")
    share = lost["regret"].sum() / (lost["regret"].sum() + lost["gain"].clip(lower=0).sum())
    assert result.trials.loc[(1, 0), "regret"] == pytest.approx(share) and share > 0.1
    assert result.table["regret"][0] == 0 and result.table["regret_drawn"].tolist() == [0, 0]


def test_bias_and_variance_of_a_mean_are_the_known_ones():
    """A tree that may not split predicts the mean, whose variance is σ² / n."""
    y = np.random.default_rng(0).normal(0, 2, len(X))
    model = gbt.DecisionTreeRegressor()
    table = gbt.compare(model, X, y, folds=2, bias_variance=100, min_split_gain=[1e9, 0]).table
    assert table["variance"][0] == pytest.approx(y.var() / 200, rel=0.25)
    assert table["bias2"][0] == pytest.approx(table["rmse"][0] ** 2, rel=0.02)
    assert table["variance"][1] > 0.5 * y.var()
    with pytest.raises(ValueError, match="no meaning"):
        gbt.compare(gbt.BoostingRegressor(objective="quantile"), X, y, bias_variance=True)


def test_a_sweep_has_a_line_for_each_other_choice():
    methods = ["exact", gbt.Hist(8), gbt.Approx(0.2, "local"), gbt.Hist()]
    result = gbt.compare(
        gbt.DecisionTreeRegressor(), X, Y, split_method=methods, max_leaves=[32, 2, 8]
    )
    assert result.table["split_method"][::3].tolist() == [
        "exact",
        "Hist(8)",
        "Approx(0.2, local)",
        "Hist",
    ]
    ax = result.plot(by="max_leaves", y="leaves")
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[2, 2], [8, 8], [32, 32]]] * 4
    assert len(ax.collections) == 4
    assert [ax.get_xlabel() for ax in result.plot()] == ["split_method"] * 2
    with pytest.raises(ValueError, match="max_leaves"):
        result.plot(by="max_depth")


def test_colours_never_repeat():
    result = gbt.compare(
        gbt.BoostingRegressor(n_estimators=2), X, Y, folds=2, max_depth=range(1, 13)
    )
    for ax in result.plot():
        assert len({to_hex(line.get_color()) for line in ax.lines}) == 12


def test_fits_side_by_side_give_the_results_of_fits_in_turn():
    def results(n_jobs):
        model = gbt.BoostingRegressor(
            n_estimators=150, subsample=0.7, n_jobs=n_jobs, random_state=0
        )
        compared = gbt.compare(model, X, Y, max_depth=[1, 3])
        return compared.scores, gbt.cv(model, X, Y, early_stopping_rounds=20).history

    for alone, together in zip(results(1), results(3)):
        pd.testing.assert_frame_equal(alone, together, check_exact=True)


class Recording(gbt.Proposer):
    every_tree = True
    seen = []

    def propose(self, values, weights, feature, g_by_value, h_by_value):
        self.seen.append((feature, values, g_by_value, h_by_value))
        return values[np.abs(np.cumsum(g_by_value, axis=0)).reshape(len(values), -1).argmax(axis=0)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_proposer_gets_the_sums_of_each_value(form, n_classes):
    X, y, weights = awkward(1, 200)
    X[X < 0.5] = 0
    data = gbt.Dataset(form(X), classes(y, n_classes), weights)
    model = gbt.BoostingClassifier(
        split_method=Recording(), n_estimators=2, sampler="goss", outputs="shared"
    )
    model.fit(data)
    proposed = Recording.seen[-4:]
    seen = model.explain_round(data, round=1)
    for feature, values, g_by_value, h_by_value in proposed:
        members = (X[:, feature] == values[:, None]) * seen.weights
        np.testing.assert_allclose(g_by_value, members @ seen.g, atol=1e-12)
        np.testing.assert_allclose(h_by_value, members @ seen.h, atol=1e-12)


def test_sums_by_value_need_a_tree_of_gradients():
    once = type("Once", (Recording,), {"every_tree": False})
    with pytest.raises(ValueError, match="every_tree = True"):
        gbt.BoostingRegressor(split_method=once()).fit(X, Y)
    with pytest.raises(ValueError, match="class shares"):
        gbt.DecisionTreeClassifier(split_method=Recording()).fit(X, Y > 0)
