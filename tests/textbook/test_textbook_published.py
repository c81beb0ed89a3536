"""The textbook against published worked examples, scikit-learn, and the papers' own claims."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gbt.textbook import (
    adaboost,
    bundling,
    c45,
    cart,
    forest,
    friedman,
    goss,
    id3,
    newton,
    objective,
    pruning,
    quantiles,
    tree,
)
from tests.tables import classes, numbers

# Quinlan's fourteen Saturdays, in the order of his 1986 paper.
OUTLOOK = [{"s": "sunny", "o": "overcast", "r": "rain"}[letter] for letter in "ssorrrossrsoor"]
WINDY = [letter == "t" for letter in "ftfffttfffttft"]
PLAY = np.array(list("NNPPPNPNPPPPPN"))


def saturdays(temperature, humidity):
    return np.array(list(zip(OUTLOOK, temperature, humidity, WINDY)), object)


IN_WORDS = saturdays("hhhmcccmcmmmhm", "hhhhnnnhnnnhnh")  # Hot, mild or cool; high or normal.
IN_NUMBERS = saturdays(
    [85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
    [85, 90, 78, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 80],
)


def test_id3_finds_quinlans_gains_and_tree():
    gains = [id3.gain(A, PLAY) for A in IN_WORDS.T]
    assert id3.information(PLAY) == pytest.approx(0.940, abs=1e-3)
    assert gains == pytest.approx([0.246, 0.029, 0.151, 0.048], abs=1e-3)
    P, N = id3.Node("P"), id3.Node("N")
    sunny = id3.Node("N", 2, {"h": N, "n": P})
    rain = id3.Node("P", 3, {True: N, False: P})
    root = id3.grow(IN_WORDS, PLAY)
    assert root == id3.Node("P", 0, {"sunny": sunny, "overcast": P, "rain": rain})
    assert [id3.classify(root, x) for x in IN_WORDS] == list(PLAY)
    assert id3.classify(root, ["sunny", "h", "unheard of", False]) == "N"


def test_c45_finds_the_books_gain_ratio_and_tree():
    y, T = cart.one_hot(PLAY), np.ones(14)
    outlook = c45.Test(0, ("sunny", "overcast", "rain"))
    assert c45.gain(outlook, IN_NUMBERS, y, T) == pytest.approx(0.246, abs=1e-3)
    assert c45.gain_ratio(outlook, IN_NUMBERS, y, T) == pytest.approx(0.156, abs=1e-3)
    root = c45.prune(c45.grow(IN_NUMBERS, y, continuous=[1, 2]))
    sunny, overcast, rain = root.branches
    assert root.test == outlook and overcast.test is None and rain.test.attribute == 3
    assert sunny.test == c45.Test(2, threshold=75)
    np.testing.assert_array_equal([c45.classify(root, x) for x in IN_NUMBERS], y)


@pytest.mark.parametrize("unknown", [None, np.nan])
def test_c45_shares_out_an_unknown_value_as_in_chapter_3(unknown):
    X, y, T = IN_NUMBERS.copy(), cart.one_hot(PLAY), np.ones(14)
    X[11, 0] = unknown
    root = c45.grow(X, y, continuous=[1, 2])
    assert c45.gain(root.test, X, y, T) == pytest.approx(0.199, abs=1e-3)
    assert c45.gain_ratio(root.test, X, y, T) == pytest.approx(0.110, abs=1e-3)
    assert root.branches[0].branches[1].freq == pytest.approx([3, 5 / 13])
    assert c45.classify(root, ["sunny", 70, unknown, False]) == pytest.approx([0.56, 0.44], 0.01)


def test_c45_prunes_the_subtree_of_chapter_4():
    leaves = tuple(c45.Node(np.array(freq)) for freq in ([6.0, 0], [9.0, 0], [0, 1.0]))
    subtree = c45.Node(np.array([15.0, 1]), c45.Test(0, ("n", "y", "u")), leaves)
    limits = [c45.upper_limit(0, N) for N in (6, 9, 1)]
    assert limits == pytest.approx([0.206, 0.143, 0.750], abs=1e-3)
    assert c45.predicted_errors(subtree) == pytest.approx(3.273, abs=1e-3)
    # The book's program approximates the binomial limit when E > 0, and prints 0.157.
    assert c45.upper_limit(1, 16) == pytest.approx(0.157, abs=3e-3)
    assert stats.binom.cdf(1, 16, c45.upper_limit(1, 16)) == pytest.approx(0.25)
    assert c45.prune(subtree).test is None


@pytest.mark.parametrize("CF", [0.01, 0.25, 0.9])
def test_c45s_limit_is_scipys_for_parts_of_cases_too(CF):
    for E, N in (0, 0.05), (0.2, 0.5), (0, 1), (2.5, 7.25), (0, 5000), (900, 1000), (2400, 5000):
        expected = stats.beta.isf(CF, E + 1, N - E)
        assert c45.upper_limit(E, N, CF) == pytest.approx(expected, rel=1e-5)


def test_c45_passes_over_a_high_ratio_of_low_gain():
    y = cart.one_hot([0] * 10 + [1] * 10)
    X = np.array([list("a" * 4 + "b" * 16), list("aaabbbccdd" + "ccddeeefff")], object).T
    lopsided, many = c45.Test(0, tuple("ab")), c45.Test(1, tuple("abcdef"))
    ratios = [c45.gain_ratio(test, X, y, np.ones(20)) for test in (lopsided, many)]
    assert ratios[0] > ratios[1] and c45.grow(X, y).test == many


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [DecisionTreeRegressor, DecisionTreeClassifier])
def test_pruning_is_scikit_learns(kind, seed):
    X, target = numbers(80, 3, seed)
    X, w = X.astype("f4"), np.random.default_rng(seed).uniform(0.5, 2, 80)
    y, impurity = target, cart.variance
    if kind is DecisionTreeClassifier:
        target = classes(target, 3)
        y, impurity = cart.one_hot(target), cart.gini
    root, R = cart.grow(X, y, impurity, w, max_depth=4), pruning.resubstitution(y, impurity, w)
    subtrees = pruning.sequence(root, R)
    path = kind(max_depth=4, random_state=0).cost_complexity_pruning_path(X, target, w)
    real = (path.ccp_alphas == 0) | (path.ccp_alphas > 1e-12)  # It splits some pure nodes.
    np.testing.assert_allclose([alpha for alpha, _ in subtrees], path.ccp_alphas[real])
    np.testing.assert_allclose([pruning.cost(T, R, 0) for _, T in subtrees], path.impurities[real])
    for alpha, T in subtrees:
        theirs = kind(max_depth=4, ccp_alpha=alpha * 1.0001, random_state=0).fit(X, target, w)
        predict = getattr(theirs, "predict_proba", theirs.predict)
        for ours in T, pruning.prune(root, R, alpha * 1.0001):
            np.testing.assert_allclose(tree.predict(ours, X), predict(X), atol=1e-12)


def test_pruning_by_error_cuts_tied_links_together():
    X, y = np.c_[:8], cart.one_hot([0, 1, 1, 1, 0, 0, 0, 1])
    subtrees = pruning.sequence(cart.grow(X, y, cart.gini), pruning.resubstitution(y, cart.error))
    assert [alpha for alpha, _ in subtrees] == pytest.approx([0, 1 / 8, 2 / 8])
    assert [len(T.leaves()) for _, T in subtrees] == [4, 2, 1]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_cart_fits_xor_in_any_unit(unit):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], unit * np.array([0, 1, 1, 0])
    np.testing.assert_array_equal(tree.predict(cart.grow(X, y), X), y)


def test_a_forests_draws():
    random = np.random.default_rng(0)
    samples = forest.bootstrap(500, 40, random)
    assert (samples.sum(axis=1) == 500).all()
    assert (samples == 0).mean() == pytest.approx(1 / np.e, abs=0.01)
    draw = forest.feature_draws(4, 2, random)
    assert {tuple(draw()) for _ in range(99)} == {(a, b) for b in range(4) for a in range(b)}


def test_adaboost_is_li_hangs_example_8_1():
    """His α is half of c, since he also shrinks the rows that are right."""
    X, y = np.c_[:10], np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
    rounds = adaboost.discrete(X, y, 3)
    assert [f.split.threshold for _, f, _ in rounds] == [2.5, 8.5, 5.5]
    assert [c / 2 for c, _, _ in rounds] == pytest.approx([0.4236, 0.6496, 0.7514], abs=1e-3)
    assert rounds[1].w[5:7] == pytest.approx([0.07143, 0.16667], abs=1e-5)
    np.testing.assert_array_equal(np.sign(adaboost.score(rounds, X)), y)


def test_real_adaboost_is_scikit_learns_samme_r():
    """The figures are from version 1.5.2, the last to have it: decision_function × rounds / 2."""
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3)).round(1)
    y = np.where(X[:, 0] + X[:, 1] + random.logistic(size=200) > 0, 1, -1)
    theirs = [-0.063921, -0.695504, 1.77186, -1.70929, -1.077706, -0.695504, 0.919905, 0.156451]
    assert adaboost.score(adaboost.real(X, y, 4), X[:8]) == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("boost", [adaboost.discrete, adaboost.real])
def test_adaboost_survives_a_perfect_tree(boost):
    X, y = np.c_[:4], [-1, -1, 1, 1]
    F = adaboost.score(boost(X, y, 5), X)
    assert np.isfinite(F).all() and np.sign(F).tolist() == y


def test_least_squares_boosting_is_li_hangs_example_8_2():
    X, y = np.c_[1:11], np.array([5.56, 5.70, 5.91, 6.40, 6.80, 7.05, 8.90, 8.70, 9.00, 9.05])
    F0, trees = friedman.boost(X, y, friedman.LeastSquares(), M=6, nu=1, max_depth=1)
    assert [root.split.threshold for root in trees] == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    losses = [np.sum((y - friedman.predict(F0, trees[:m], X)) ** 2) for m in range(1, 7)]
    assert losses == pytest.approx([1.93, 0.79, 0.47, 0.30, 0.23, 0.17], abs=0.011)


@pytest.mark.parametrize("alpha", [0, 0.4, 2])
def test_the_weights_and_the_score_are_the_expansions_minimum(alpha):
    penalties = objective.Objective(lam=0.7, gamma=0.3, alpha=alpha)
    G, H = np.array([-3.0, 1.5]), np.array([2.0, 0.5])
    lowest = optimize.minimize(
        lambda w: penalties.expansion(G, H, w), [1, 1], method="Nelder-Mead", tol=1e-10
    )
    assert list(map(penalties.weight, G, H)) == pytest.approx(lowest.x, abs=1e-6)
    assert sum(map(penalties.score, G, H)) == pytest.approx(lowest.fun)


@pytest.mark.parametrize("eps", [0.05, 0.1, 0.3])
def test_proposed_thresholds_are_eps_apart_in_rank(eps):
    random = np.random.default_rng(0)
    x, h = random.normal(size=500), random.exponential(size=500)
    ranks = [quantiles.rank(x, h, z) for z in quantiles.by_rank(x, h, eps)]
    wanted = eps * np.arange(1, np.ceil(1 / eps - 1e-9))
    assert ranks == pytest.approx(wanted, abs=h.max() / h.sum() / 2)
    assert quantiles.by_rank(np.arange(1.0, 7), np.array([1, 1, 1, 1, 2, 6]), 0.5) == [5.5]


def test_goss_is_unbiased():
    random = np.random.default_rng(0)
    g = random.exponential(size=100)
    sums = [goss.sample(g, 0.2, 0.1, random) @ g for _ in range(2000)]
    assert abs(np.mean(sums) - g.sum()) < 3 * stats.sem(sums)


def test_merging_is_the_papers_example():
    """A takes up to 10 and B up to 20, so B is moved up by 10, and the bundle takes up to 30."""
    F = np.zeros((31, 2), int)
    F[1:11, 0], F[11:, 1] = range(1, 11), range(1, 21)
    merged, offsets = bundling.merge(F)
    assert merged.tolist() == list(range(31)) and offsets.tolist() == [0, 10]


def test_bundling_by_degree_starts_with_the_most_conflicts():
    F = np.array([[1, 0, 0]] * 5 + [[1, 0, 1], [0, 1, 1], [0, 1, 1]])
    assert bundling.by_degree(F).tolist() == [2, 1, 0]
    assert bundling.greedy_bundling(F, bundling.by_degree(F), 0) == [[2], [1, 0]]
    assert bundling.greedy_bundling(F, bundling.by_degree(F), 2) == [[2, 1], [0]]


def test_a_shuffled_frame_is_read_by_position():
    X, y = numbers(30, 3)
    index = np.random.default_rng(0).permutation(30)
    frame, series = pd.DataFrame(X, index), pd.Series(y, index)
    for fit in (
        lambda X, y: tree.predict(cart.grow(X, y), X),
        lambda X, y: friedman.predict(*friedman.boost(X, y, friedman.LeastSquares(), 2), X),
        lambda X, y: newton.predict(newton.boost(X, y, objective.squared, 2), X),
        lambda X, y: adaboost.score(adaboost.real(X, np.sign(y), 2), X),
    ):
        np.testing.assert_array_equal(fit(frame, series), fit(X, y))


@pytest.mark.parametrize(
    "fit, labels, message",
    [
        (lambda X, y: cart.grow(X, y, cart.gini), [0, 1], "one_hot"),
        (c45.grow, [0, 1], "one_hot"),
        (lambda X, y: adaboost.real(X, y, 1), [0, 1], "−1 and"),
        (lambda X, y: friedman.boost(X, y, friedman.TwoClassLogistic(), 1), [0, 1], "−1 and"),
        (lambda X, y: newton.boost(X, y, objective.logistic, 1), [-1, 1], "0 and 1"),
        (lambda X, y: id3.grow(X * np.nan, y), [0, 1], "NaN"),
    ],
)
def test_input_in_another_papers_form_is_refused(fit, labels, message):
    with pytest.raises(ValueError, match=message):
        fit(np.c_[:2], labels)
