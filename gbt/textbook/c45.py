"""C4.5: Quinlan, "C4.5: Programs for Machine Learning" (1993), chapters 2 to 4.

It adds four things to ID3: the gain ratio, thresholds on continuous attributes, unknown values
(None or NaN), and pruning. A case whose value is unknown goes down every branch in part, so a
set of cases T is a weight for each training case, which is 0 for those outside it.

    root = prune(grow(X, cart.one_hot(labels), continuous=[1, 2]))
    shares = [classify(root, x) for x in X_new]

Windowing, grouped values, and raising a branch into its parent's place are left out.
"""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Values = NDArray[np.object_]


class Test(NamedTuple):
    """A branch for each of `values`, or else two: x ≤ threshold and x > threshold."""

    attribute: int
    values: tuple[Hashable, ...] = ()
    threshold: float = np.nan

    def outcomes(self, X: Values) -> NDArray[np.bool_]:
        """A row for each branch, which marks its cases. An unknown value is marked in none."""
        x = X[:, self.attribute]
        if self.values:
            return np.array([x == value for value in self.values])
        numbers = x.astype(float)
        return np.array([numbers <= self.threshold, numbers > self.threshold])


@dataclass
class Node:
    """A node and all that hangs from it. A leaf has no test and no branches."""

    freq: Floats  # freq(C_j, T): the weight of each class among its cases.
    test: Test | None = None
    branches: tuple["Node", ...] = ()


def info(freq: Floats) -> float:
    """−Σ p log₂ p, where p is each frequency's share of their sum."""
    p = freq[freq > 0] / freq.sum()
    return -np.sum(p * np.log2(p))


def gain(test: Test, X: Values, y: Floats, T: Floats) -> float:
    """F × (info(T) − info_X(T)), over the share F of the cases whose value is known."""
    freq = (test.outcomes(X) * T) @ y  # A row for each branch, and a column for each class.
    known = freq.sum()
    info_X = sum(branch.sum() / known * info(branch) for branch in freq)
    return known / T.sum() * (info(freq.sum(axis=0)) - info_X)


def gain_ratio(test: Test, X: Values, y: Floats, T: Floats) -> float:
    """The gain over the split info, in which the unknown cases count as one more branch."""
    sizes = test.outcomes(X) @ T
    unknown = T.sum() - sizes.sum()
    return gain(test, X, y, T) / info(np.append(sizes, unknown))


def tests_on(attribute: int, X: Values, T: Floats, is_continuous: bool) -> Iterator[Test]:
    """The one test on a discrete attribute, or each threshold on a continuous one."""
    x = X[:, attribute]
    known = np.array([value is not None and value == value for value in x])
    values = tuple(dict.fromkeys(x[known & (T > 0)]))
    if is_continuous:
        v = np.sort(np.array(values, float))
        numbers = x[known].astype(float)
        for midpoint in (v[:-1] + v[1:]) / 2:
            # A threshold is always a value that occurs somewhere in the training set.
            yield Test(attribute, threshold=numbers[numbers <= midpoint].max())
    elif len(values) > 1:
        yield Test(attribute, values)


def choose_test(
    X: Values, y: Floats, T: Floats, continuous: Collection[int], min_cases: float
) -> Test | None:
    """The test of the largest gain ratio, among those whose gain is at least the average."""
    gains = {}
    for attribute in range(X.shape[1]):
        tests = tests_on(attribute, X, T, attribute in continuous)
        sensible = [test for test in tests if np.sum(test.outcomes(X) @ T >= min_cases) >= 2]
        if sensible:
            test = max(sensible, key=lambda test: gain(test, X, y, T))
            gains[test] = gain(test, X, y, T)

    rounding = 1e-12
    if not gains or max(gains.values()) < rounding:
        return None
    # The ratio alone would favour a test that hardly splits, since its split info is near 0.
    average = sum(gains.values()) / len(gains)
    good = [test for test in gains if gains[test] >= average - rounding]
    return max(good, key=lambda test: gain_ratio(test, X, y, T))


def grow(X: Values, y: Floats, continuous: Collection[int] = (), min_cases: float = 2) -> Node:
    """Divide and conquer. y has a column for each class; two branches must hold `min_cases`."""
    X = np.asarray(X, object)
    y = np.asarray(y, float)
    if y.ndim != 2:
        raise ValueError("y needs a column for each class: pass cart.one_hot(labels).")

    def divide(T: Floats) -> Node:
        test = choose_test(X, y, T, continuous, min_cases)
        if test is None:
            return Node(T @ y)
        outcomes = test.outcomes(X)
        unknown = ~outcomes.any(axis=0)
        sizes = outcomes @ T
        subsets = [T * (cases + unknown * p) for cases, p in zip(outcomes, sizes / sizes.sum())]
        return Node(T @ y, test, tuple(divide(subset) for subset in subsets))

    return divide(np.ones(len(y)))


def classify(node: Node, x: Values) -> Floats:
    """Each class's probability for one case. With no branch to take, it takes all in part."""
    if node.test is None:
        return node.freq / node.freq.sum()
    weights = node.test.outcomes(np.array([x], object))[:, 0].astype(float)
    if not weights.any():
        weights = np.array([branch.freq.sum() for branch in node.branches]) / node.freq.sum()
    parts = [p * classify(branch, x) for p, branch in zip(weights, node.branches) if p > 0]
    return np.sum(parts, axis=0)


def upper_limit(E: float, N: float, CF: float = 0.25) -> float:
    """U_CF(E, N): the error rate at which E errors or fewer in N cases have probability CF.

    That rate has the share CF of a beta distribution above it, which holds for parts of cases
    too. The density is added up on a grid of log-odds, where it is one smooth hill.
    """
    a = E + 1
    b = N - E
    width = np.sqrt(1 / a + 1 / b) + 1 / b
    log_odds = np.log(a / b) + width * np.linspace(-4, 4, 20_001) ** 3  # finest at the top
    log_density = a * log_odds - (a + b) * np.logaddexp(0, log_odds)
    density = np.exp(log_density - log_density.max())
    area = np.cumsum(np.diff(log_odds) * (density[1:] + density[:-1]) / 2)
    limit = np.interp((1 - CF) * area[-1], area, log_odds[1:])
    return float(1 / (1 + np.exp(-limit)))


def predicted_errors(node: Node, CF: float = 0.25) -> float:
    """N × U_CF(E, N), summed over the leaves: a pessimist's count of errors on N new cases."""
    if node.test is not None:
        return sum(predicted_errors(branch, CF) for branch in node.branches)
    N = node.freq.sum()
    E = N - node.freq.max()
    return N * upper_limit(E, N, CF)


def prune(node: Node, CF: float = 0.25) -> Node:
    """From the bottom up, put a leaf in place of any subtree that predicts no fewer errors."""
    leaf = Node(node.freq)
    subtree = Node(node.freq, node.test, tuple(prune(branch, CF) for branch in node.branches))
    return min(leaf, subtree, key=lambda choice: predicted_errors(choice, CF))
