"""A judge for each task. It raises a `Mistake` at the first quantity that is wrong.

A judge takes the rules, the student's answer and the inputs. It follows the student's own splits
down a tree, and the student's own trees from round to round. So any of several tied splits is
right, and all that follows from it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from gbt.course import answers
from gbt.course.answers import Mistake, Tree, expect, is_close
from gbt.course.rules import Rules
from gbt.textbook.tree import Floats, Rows, Split

Search = Callable[[Floats, Floats, Floats], Iterable[Split]]  # from a node's X, g and h
Sample = Callable[[Floats], Floats]


def _expect_all(name: str, given: Floats, right: Floats, hint_if_short: str = "") -> None:
    if len(given) != len(right):
        what = f"{name} has length {len(given)}, where {len(right)} is right."
        raise Mistake(what, hint_if_short if len(given) < len(right) else "")
    for index, pair in enumerate(zip(given, right)):
        expect(f"{name}[{index}] is", *pair)


def gini(rules: Rules, answer: float, labels: Floats) -> None:
    expect("impurity", answer, rules.impurity(labels))


def gradients(rules: Rules, answer: tuple[Floats, Floats], y: Floats, score: Floats) -> None:
    for name, given, right in zip("gh", answer, rules.derivatives(y, score)):
        _expect_all(name, given, right)


def leaf_weight(rules: Rules, answer: float, G: float, H: float, lam: float) -> None:
    expect("weight", answer, rules.weight(G, H, lam))


def split_gain(rules: Rules, answer: float, lam: float, gamma: float, **sums: float) -> None:
    right = rules.gain(lam, gamma)(sums["G_L"], sums["H_L"], sums["G_R"], sums["H_R"])
    expect("gain", answer, right)


def _hint_at_ties(split: Split, X: Floats | None) -> str:
    """This slip's gains depend on how the student's sort orders equal values, unlike any rule's."""
    if X is None or not 0 <= split.feature < X.shape[1]:
        return ""
    is_at_ties = np.sum(X[:, split.feature] == split.threshold) > 1
    return "Did you split between two equal values?" if is_at_ties else ""


def _judge_choice(
    rules: Rules,
    given: Split | None,
    candidates: Iterable[Split],
    words: Callable[[Split], str],
    X: Floats | None = None,
) -> None:
    """The split must be a candidate, its gain must be that candidate's, and none may beat it."""
    candidates = list(candidates)
    choose = min if rules.takes_least else max
    best = choose(candidates, key=lambda split: split.gain, default=None)
    if given is None:
        if best is not None and best.gain > answers.TOLERANCE:
            raise Mistake(f"no split, where {words(best)} gains {best.gain:.4g}.")
        return
    if best is None:
        what = f"a split at {words(given)}, where no threshold can part the rows."
        raise Mistake(what, _hint_at_ties(given, X))

    same = [
        split
        for split in candidates
        if (split.feature, split.missing_left) == (given.feature, given.missing_left)
        and is_close(split.threshold, given.threshold)
    ]
    if not same:
        swapped = is_close(given.threshold, best.gain) and is_close(given.gain, best.threshold)
        hint = "Did you swap the threshold and the gain?" if swapped else _hint_at_ties(given, X)
        raise Mistake(f"{words(given)} is not a candidate. The best is {words(best)}.", hint)
    own = min(same, key=lambda split: abs(split.gain - given.gain))
    expect("gain", given.gain, own.gain)
    if not is_close(own.gain, best.gain):
        raise Mistake(
            f"{words(own)} gains {own.gain:.6g}, but {words(best)} gains {best.gain:.6g}.",
            "Did you try every candidate, and keep the largest gain?",
        )


def _exact_search(rules: Rules, lam: float, X: Floats, g: Floats, h: Floats) -> Iterable[Split]:
    return rules.search(X, g, h, rules.gain(lam))


def best_split(
    rules: Rules, answer: Split | None, x: Floats, g: Floats, h: Floats, lam: float
) -> None:
    X = x[:, None]
    candidates = _exact_search(rules, lam, X, g, rules.hessians(h))
    _judge_choice(rules, answer, candidates, lambda split: f"threshold {split.threshold:g}", X)


def _sides(rules: Rules, split: Split, X: Floats, rows: Rows) -> tuple[Rows, Rows]:
    x = X[rows, split.feature]
    missing_left = rules.missing_goes_left(split.missing_left)
    goes_left = np.where(np.isnan(x), missing_left, rules.goes_left(x, split.threshold))
    return rows[goes_left], rows[~goes_left]


def _predict(rules: Rules, tree: Tree, X: Floats) -> Floats:
    values = np.full(len(X), tree.value)
    if tree.split is not None:
        for child, rows in zip(tree.children, _sides(rules, tree.split, X, np.arange(len(X)))):
            values[rows] = _predict(rules, child, X[rows])
    return values


def predict_tree(rules: Rules, answer: Floats, tree: object, X: Floats) -> None:
    _expect_all("prediction", answer, _predict(rules, answers.tree(tree), X))


def _question(split: Split) -> str:
    missing = " or missing" if split.missing_left else ""
    return f"X[:, {split.feature}] ≤ {split.threshold:g}{missing}"


def _judge_tree(
    rules: Rules,
    root: Tree,
    X: Floats,
    g: Floats,
    h: Floats,
    lam: float,
    max_depth: int,
    search: Search,
    leaf_factor: float = 1.0,
) -> None:
    """Judge each node on the rows that reach it. They are numbered level by level, from 0."""
    h = rules.hessians(h)

    def judge_node(node: Tree, rows: Rows, depth: int) -> None:
        if rules.depth_factor * depth < max_depth + rules.extra_depth:
            candidates = search(X[rows, : rules.n_columns], g[rows], h[rows])
            _judge_choice(rules, node.split, candidates, _question, X[rows])
        elif node.split is not None:
            raise Mistake(f"a split at depth {depth}, where max_depth={max_depth} makes a leaf.")
        if node.split is None:
            weight = rules.weight(g[rows].sum(), h[rows].sum(), lam)
            expect("value", node.value, leaf_factor * weight)
        elif node.split.gain < -answers.TOLERANCE:
            what = f"a split that gains {node.split.gain:.4g}, where a leaf is right."
            raise Mistake(what, "Did you split though no gain is positive?")

    waiting: deque[tuple[Tree, Rows, tuple[str, ...]]] = deque([(root, np.arange(len(X)), ())])
    index = 0
    while waiting:
        node, rows, path = waiting.popleft()
        try:
            judge_node(node, rows, len(path))
        except Mistake as mistake:
            where = f" ({', then '.join(path)}, with rows {rows.tolist()})" if path else ""
            raise Mistake(f"node {index}{where}: {mistake.what}", mistake.hint) from None
        if node.split is not None:
            sides = _sides(rules, node.split, X, rows)
            for child, side, turn in zip(node.children, sides, ("left", "right")):
                waiting.append((child, side, (*path, turn)))
        index += 1


def grow_tree(
    rules: Rules, answer: Tree, X: Floats, g: Floats, h: Floats, lam: float, max_depth: int
) -> None:
    _judge_tree(rules, answer, X, g, h, lam, max_depth, partial(_exact_search, rules, lam))


def _judge_rounds(
    rules: Rules,
    trees: list[Tree],
    search: Search,
    sample: Sample,
    X: Floats,
    y: Floats,
    n_rounds: int,
    eta: float,
    lam: float,
    max_depth: int,
) -> None:
    if len(trees) != n_rounds:
        raise Mistake(f"the number of trees is {len(trees)}, where {n_rounds} is right.")
    leaf_factor = eta if rules.shrinks_leaves else 1.0
    score = np.zeros(len(y))
    for index, tree in enumerate(trees):
        g, h = rules.derivatives(y, score)
        if index == 0 or not rules.samples_once:
            w = sample(g)
        try:
            _judge_tree(rules, tree, X, *rules.weigh(g, h, w), lam, max_depth, search, leaf_factor)
        except Mistake as mistake:
            raise Mistake(f"tree {index}, {mistake.what}", mistake.hint) from None
        f = _predict(rules, tree, X) / leaf_factor
        if rules.moves_sample_only:
            f[w == 0] = 0
        score = rules.next_score(score, f, eta)


def boost(
    rules: Rules,
    answer: list[Tree],
    X: Floats,
    y: Floats,
    n_rounds: int,
    eta: float,
    lam: float,
    max_depth: int,
) -> None:
    search = partial(_exact_search, rules, lam)
    _judge_rounds(rules, answer, search, np.ones_like, X, y, n_rounds, eta, lam, max_depth)


def _histogram(rules: Rules, x: Floats, values: Floats, edges: Floats) -> Floats:
    sums = rules.sum_by_bin(rules.find_bins(edges, x), values, len(edges) + 1)
    sums[-1] *= rules.missing_factor
    return sums


def histogram(
    rules: Rules, answer: tuple[Floats, Floats], x: Floats, g: Floats, h: Floats, edges: Floats
) -> None:
    hint = "Did you leave out an empty bin, or the bin of the missing values?"
    for name, given, values in zip("GH", answer, (g, rules.hessians(h))):
        _expect_all(name, given, _histogram(rules, x, values, edges), hint)


def _histogram_candidates(rules: Rules, G: Floats, H: Floats, lam: float) -> Iterator[Split]:
    """A split after each bin v, for each direction. v stands in for the threshold."""
    gain = rules.gain(lam)
    sums = np.column_stack([G, H])
    missing = rules.missing_factor * sums[-1]
    below = np.cumsum(sums[:-1], axis=0)
    for v in range(len(below) - rules.last_bins_skipped):
        for missing_left in rules.directions:
            G_L, H_L = below[v] + missing * missing_left
            G_R, H_R = below[-1] - below[v] + missing * (not missing_left)
            # With no rows on one side nothing is gained, even by a formula that lacks λ.
            yield Split(0, v, gain(G_L, H_L, G_R, H_R) if H_L and H_R else 0.0, missing_left)


def histogram_split(rules: Rules, answer: Split | None, G: Floats, H: Floats, lam: float) -> None:
    def words(split: Split) -> str:
        return f"v={split.threshold:g} with missing_left={split.missing_left}"

    _judge_choice(rules, answer, _histogram_candidates(rules, G, H, lam), words)


def _histogram_search(
    rules: Rules, edges: list[Floats], lam: float, X: Floats, g: Floats, h: Floats
) -> Iterator[Split]:
    for feature, x in enumerate(X.T):
        G = _histogram(rules, x, g, edges[feature])
        H = _histogram(rules, x, h, edges[feature])
        for split in _histogram_candidates(rules, G, H, lam):
            yield split._replace(feature=feature, threshold=edges[feature][int(split.threshold)])


def histogram_tree(
    rules: Rules,
    answer: Tree,
    X: Floats,
    g: Floats,
    h: Floats,
    edges: list[Floats],
    lam: float,
    max_depth: int,
) -> None:
    search = partial(_histogram_search, rules, edges, lam)
    _judge_tree(rules, answer, X, g, h, lam, max_depth, search)


def booster(
    rules: Rules,
    answer: list[Tree],
    X: Floats,
    y: Floats,
    edges: list[Floats],
    sample: Sample,
    n_rounds: int,
    eta: float,
    lam: float,
    max_depth: int,
) -> None:
    search = partial(_histogram_search, rules, edges, lam)
    _judge_rounds(rules, answer, search, sample, X, y, n_rounds, eta, lam, max_depth)


def goss_weights(
    rules: Rules, answer: Floats, g: Floats, a: float, b: float, rng: np.random.Generator
) -> None:
    """Any draw is right, if it has the right rows to draw from, number and weight."""
    n = len(g)
    if len(answer) != n:
        what = f"w has length {len(answer)}, where {n} is right."
        raise Mistake(what, "Did you return only the sample? Every row needs a weight.")
    largest_first = np.argsort(-rules.size(g))
    kept, rest = np.split(largest_first, [round(a * n)])
    for row in sorted(kept):
        expect(f"row {row} is among the largest |g|, but has weight", answer[row], 1)
    drawn = np.sort(rest[answer[rest] != 0])
    for row in drawn:
        expect(f"row {row} was drawn, but has weight", answer[row], rules.amplify(a, b))
    wanted = rules.share_drawn(a, b) * n
    if abs(len(drawn) - wanted) > 0.99:  # A slip's number need not be whole.
        hint = "Did you draw with replacement, or toss a coin for each row?"
        raise Mistake(f"the number of drawn rows is {len(drawn)}, where {wanted:g} is right.", hint)


def goss_draws(draws: list[Floats], g: Floats, a: float, b: float, rng: object) -> None:
    """Over many draws from the same input, each of the rest must have had its chance."""
    rest = np.argsort(-np.abs(g))[round(a * len(g)) :]
    chance = b / (1 - a)
    spread = np.sqrt(len(draws) * chance * (1 - chance))
    for row in sorted(rest):
        count = sum(w[row] != 0 for w in draws)
        if abs(count - len(draws) * chance) > 6 * spread:
            raise Mistake(
                f"in {len(draws)} calls row {row} was drawn {count} times, "
                f"where about {len(draws) * chance:.0f} is right.",
                "Did you draw the rest at random, with rng, and each with the same chance?",
            )
