"""What an experiment says in words, in LaTeX and in a diagram of ranks, and whether it is so."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import gbt
from gbt.core.display import latex_tables
from gbt.experiments import report, significance
from gbt.experiments.splits import Split
from tests.latex import compiled
from tests.plot.test_plots import svg_text
from tests.tables import numbers

X, Y = numbers(600)
SPLITS = [Split(train, held, 0) for train, held in KFold(5).split(X)]


def words(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(
    "value, digits, text",
    [
        (1.9236e6, 3, "1,920,000"),
        (0.01234, 2, "0.012"),
        (9.996, 2, "10"),
        (0, 2, "0"),
        (np.nan, 2, ""),
    ],
)
def test_round_numbers(value, digits, text):
    assert report.rounded(value, digits) == text


@pytest.mark.parametrize("metric, scale", [("rmse", 1e6), ("r2", 1)])
def test_the_table_says_which_differences_are_more_than_noise(metric, scale):
    model = gbt.BoostingRegressor(
        n_estimators=20, learning_rate=0.3, max_depth=3, eval_metric=metric
    )
    result = gbt.compare(model, X, scale * Y, folds=5, n_estimators=[6, 1, 30, 6], reg_lambda=1)
    text = words(result)
    assert "n_estimators=30 is better, and n_estimators=1 is worse than the first row" in text
    assert "On every split, n_estimators=6 scores as the first row does" in text
    assert ("Higher is better" in text) == (metric == "r2") and text.count("*") == 3
    for shown in text, result._repr_html_():
        assert not re.search(r"\de[+-]\d|\blow\b|\bhigh\b", shown) and "more than noise" in shown
    assert all(f"\n  {name} " in repr(result) for name in ("bins", "cpu_seconds", "95% interval"))


def test_a_seed_is_not_called_better_and_one_split_proves_nothing():
    model = gbt.BoostingRegressor(n_estimators=5, subsample=0.5)
    assert "No difference from the first row" in words(
        gbt.compare(model, X, Y, random_state=range(8))
    )
    one = gbt.compare(model, X, Y, folds=[SPLITS[0][:2]], max_depth=[1, 6])
    assert "One split cannot tell" in words(one) and "*" not in words(one)


def test_of_many_equal_choices_one_is_seldom_marked():
    """Without Holm's allowance, a third of these experiments would report a difference."""
    random = np.random.default_rng(0)
    p_values = random.uniform(size=(4000, 8))
    false_alarms = np.mean([significance.beyond_noise(own).any() for own in p_values])
    assert false_alarms == pytest.approx(0.05, abs=0.012)
    found = significance.beyond_noise(np.array([0.04, np.nan, 0.01, 0.03, 0.015]))
    assert found.tolist() == [False, False, True, False, True]


def test_the_p_value_is_that_of_the_interval_unless_there_is_no_variance():
    scores = np.array([1.0, 1.4, 1.1, 1.3, 1.2])
    found = significance.paired_test(scores, np.ones(5), SPLITS)
    plain_t = stats.ttest_rel(scores, np.ones(5)).statistic
    assert found.p_value == pytest.approx(2 * stats.t.sf(plain_t / (1 + 5 / 4) ** 0.5, 4))
    at_edge = significance.paired_test(scores - found.low, np.ones(5), SPLITS)
    assert at_edge.p_value == pytest.approx(0.05)
    assert significance.paired_test(scores + 0.01, scores, SPLITS).p_value == 2 / 2**5


def test_choosers_have_readable_names():
    class Engine(gbt.Chooser):
        def choose(self, node):
            return node.best

    class Shallow(gbt.Chooser):
        def __init__(self, depth=2):
            self.depth = depth

        def choose(self, node):
            return node.best if node.depth < self.depth else None

    model = gbt.BoostingRegressor(n_estimators=2, max_depth=3)
    result = gbt.compare(model, X, Y, regret=True, chooser=[None, Engine(), Shallow(), Shallow(1)])
    assert result.table["chooser"].tolist() == [None, "Engine", "Shallow", "Shallow(depth=1)"]
    assert "chooser=Engine scores as the first row does" in words(result)
    assert result.table["regret"].is_monotonic_increasing


def test_latex_compiles_with_any_names(tmp_path):
    def odd_loss(y, predicted):
        return np.abs(y - predicted).mean()

    odd_loss.__name__ = "50%_of_$"
    model = gbt.BoostingRegressor(n_estimators=3, eval_metric=odd_loss)
    methods = ["exact", gbt.Approx(0.1, "local"), gbt.Hist(10)]
    result = gbt.compare(model, X, Y, regret=True, split_method=methods, max_depth=[1, 4])
    models = {r"\input{x}": Ridge(), "R&D #1": DummyRegressor(), "[fails]": Ridge(alpha=-1)}
    with pytest.warns(UserWarning, match="failed"):
        race = gbt.benchmark(models, {"a_b^2": (X, Y), "100% ~": (X, 1e3 * Y)}, seeds=2)
    plain = gbt.compare(model.set_params(eval_metric=None), X, Y, split_method=methods).to_latex()
    assert plain.count(r"\begin{tabular}") == 1
    assert result.to_latex(fit_page=False).count(r"\begin{tabular}") == 1
    assert rf"\textbf{{{race.table['loss'][0]:.3g}" in race.to_latex()

    everything = result.to_latex(["seconds", "candidates", "leaves", "megabytes"])
    text = compiled(result.to_latex() + everything + plain + race.to_latex(), tmp_path)
    for shown in (
        "Approx(0.1, local)",
        "50%",
        "R&D #1",
        "input{x}",
        "[fails]",
        "failed",
        "mean rank",
    ):
        assert shown in text
    with pytest.raises(ValueError, match="each of columns must be one of"):
        result.to_latex(["variance"])


# The ranks of table 6 in Demšar (2006): four forms of C4.5 on fourteen tables.
DEMSAR = pd.DataFrame(
    {
        "C4.5": [4, 1, 4, 4, 4, 1, 3, 2.5, 4, 2.5, 4, 3, 4, 3],
        "C4.5+m": [3, 2, 1, 1, 2, 2.5, 2, 2.5, 3, 2.5, 2.5, 2, 1, 1],
        "C4.5+cf": [2, 3, 2, 3, 3, 4, 4, 4, 2, 2.5, 1, 4, 2, 4],
        "C4.5+m+cf": [1, 4, 3, 2, 1, 2.5, 1, 1, 1, 2.5, 2.5, 1, 3, 2],
    }
)


class OffBy(RegressorMixin, BaseEstimator):
    """Its error is whatever a column of X holds."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column]


def ranked(ranks):
    models = {name: OffBy(place) for place, name in enumerate(ranks)}
    tables = {title: (np.tile(row, (4, 1)), np.zeros(4)) for title, row in ranks.iterrows()}
    return gbt.benchmark(models, tables, seeds=1, folds=2)


def drawn(ax, kind):
    return [line.get_xdata() for line in ax.lines if line.get_gid() == kind]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_demsars_example():
    result = ranked(DEMSAR)
    assert result.ranks.round(3).tolist() == [1.964, 2.000, 2.893, 3.143]
    by_formula = stats.friedmanchisquare(*DEMSAR.to_numpy().T).pvalue  # near, on fourteen tables
    assert result._friedman_p_value() == pytest.approx(by_formula, abs=0.006)
    assert result.critical_difference() == pytest.approx(1.25, abs=0.005)
    assert result.critical_difference(0.1) == pytest.approx(1.12, abs=0.005)
    # At 5% he can tell no two apart. At 10% there are the two groups of his figure 1a.
    np.testing.assert_allclose(drawn(result.plot_ranks(), "group"), [[1.964, 3.143]], atol=1e-3)
    assert "no gap between two of them" in words(result)
    ax = result.plot_ranks(alpha=0.1)
    np.testing.assert_allclose(drawn(ax, "group"), [[1.964, 2.893], [2.893, 3.143]], atol=1e-3)
    assert np.ptp(drawn(ax, "ruler")) == pytest.approx(1.12, abs=0.005)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_few_tables_that_agree_prove_little():
    result = ranked(pd.DataFrame({"$a$": [1, 1], "b": [2, 2]}))
    text = svg_text(result.plot_ranks())
    assert "p = 0.5" in text and "$a$" in text
    with pytest.raises(ValueError, match="two models and two finished tables"):
        ranked(DEMSAR[:1]).plot_ranks()


@pytest.mark.parametrize("last", [[1, 2, 3, 4], [2, 1, 3, 4], [4, 1.5, 1.5, 3], [4, 3, 2, 1]])
def test_friedmans_p_is_the_share_of_all_deals_of_few_tables(last):
    ranks = np.array([[1, 2, 3, 4]] * 3 + [last], float)
    sums = ranks[:1]
    for of_table in ranks[1:]:
        sums = (sums[:, None] + list(itertools.permutations(of_table))).reshape(-1, 4)
    exact = np.mean(sums.var(axis=1) >= ranks.sum(axis=0).var() - 1e-9)
    error = np.sqrt(exact / significance.SHUFFLES)
    assert significance.friedman_p_value(ranks) == pytest.approx(exact, abs=3 * error)


def test_a_wide_table_is_set_smaller_or_cut_evenly(tmp_path):
    def widths(tables):
        return [len(re.search(r"tabular\}\{(\w+)", table)[1]) - 1 for table in tables]

    every_table = []
    for n_columns, joined, expected in [(5, [], [5]), (6, [], [3, 3]), (6, [4], [4, 2])]:
        columns = [["0" * 20, "a"], *[["0" * 11, "b"]] * n_columns]
        tables = latex_tables(columns, "l", joined=joined)
        assert widths(tables) == expected
        every_table += tables
    compiled("".join(rf"\noindent {table}\par" for table in every_table), tmp_path)


@pytest.mark.parametrize("n_rounds", [2, 4])
def test_rounds_are_ticked_at_whole_numbers(n_rounds):
    model = gbt.BoostingRegressor(n_estimators=n_rounds)
    by_round, _ = gbt.compare(model, X, Y, max_depth=[1, 2]).plot()
    for ax in by_round, gbt.cv(model, X, Y).plot(), gbt.plot_loss(model.fit(X, Y)):
        assert not np.any(ax.get_xticks() % 1)
