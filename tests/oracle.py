"""Trees grown the slow way, straight from the formulas: a mask and a sum for every candidate."""

from dataclasses import dataclass

import numpy as np


def midpoints(values):
    distinct = np.unique(values[~np.isnan(values)])
    return (distinct[:-1] + distinct[1:]) / 2


def weighted_cuts(values, weights, n_bins):
    """Runs of about equal weight. A value heavier than a fair share has a run to itself."""
    cuts, distinct = midpoints(values), np.unique(values[~np.isnan(values)])
    mass = np.array([weights[values == own].sum() for own in distinct])
    heavy = mass >= mass.sum() / n_bins
    chosen, start, light_runs = [], 0, n_bins - heavy.sum()
    for k in range(len(cuts)):
        light = np.where(heavy, 0, mass)[start:]
        run, fair = light[: k + 1 - start].sum(), light.sum() / max(light_runs, 1)
        spare = len(distinct) - k <= n_bins - len(chosen)
        if spare or heavy[k : k + 2].any() or run + mass[k + 1] / 2 >= fair:
            chosen, start, light_runs = [*chosen, cuts[k]], k + 1, light_runs - (run > 0)
    return np.array(chosen[: n_bins - 1])


@dataclass
class Oracle:
    X: np.ndarray
    g: np.ndarray
    h: np.ndarray
    propose: object = None  # (feature, mask of the node's rows) -> thresholds; exact by default
    score: object = None  # (left mask, right mask) -> gain; Newton's by default
    growth: str = "depthwise"
    max_depth: int = 3
    max_leaves: int = 10**6
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    min_split_gain: float = 0.0
    min_samples_leaf: int = 1
    min_child_weight: float = 0.0

    def weight(self, rows):
        G = self.g[rows].sum()
        return (
            -np.sign(G) * max(abs(G) - self.reg_alpha, 0) / (self.h[rows].sum() + self.reg_lambda)
        )

    def gain(self, left, right):
        if self.score is not None:
            return self.score(left, right) - self.min_split_gain
        a, b, both = (
            self.weight(rows) ** 2 * (self.h[rows].sum() + self.reg_lambda)
            for rows in (left, right, left | right)
        )
        return (a + b - both) / 2 - self.min_split_gain

    def sides(self, rows, f, threshold, missing_left):
        x = self.X[:, f]
        left = rows & np.where(np.isnan(x), missing_left, x <= threshold)
        return left, rows & ~left

    def allowed(self, *sides):
        return all(
            own.sum() >= self.min_samples_leaf and self.h[own].sum() >= self.min_child_weight
            for own in sides
        )

    def candidates(self, rows):
        """In the order that breaks ties."""
        for f, x in enumerate(self.X[rows].T):
            for t in midpoints(x) if self.propose is None else self.propose(f, rows):
                if (x <= t).any() and (x > t).any():
                    yield from ((f, t, True), (f, t, False))
            yield f, np.inf, False

    def best(self, rows):
        best = (1e-9, None)
        for split in self.candidates(rows):
            sides = self.sides(rows, *split)
            if self.allowed(*sides) and self.gain(*sides) > best[0] + 1e-9:
                best = self.gain(*sides), split
        return best

    def grow(self):
        """A dict for each node, in order of creation."""
        nodes, leaves = [], 1

        def add(rows, depth):
            gain, split = self.best(rows) if depth < self.max_depth else (0, None)
            nodes.append({"rows": rows, "depth": depth, "gain": gain, "split": split, "left": -1})

        add(self.h > 0, 0)
        while leaves < self.max_leaves:
            open_ = [own for own in nodes if own["split"] and own["left"] < 0]
            ranked = sorted(open_, key=lambda own: -own["gain"])
            taken = ranked[: 1 if self.growth == "leafwise" else self.max_leaves - leaves]
            if not taken:
                break
            for node in [own for own in open_ if any(own is other for other in taken)]:
                node["left"], leaves = len(nodes), leaves + 1
                for side in self.sides(node["rows"], *node["split"]):
                    add(side, node["depth"] + 1)
        return nodes

    def check(self, tree, rate=1.0, values=True):
        nodes, frame = self.grow(), tree.to_frame()
        assert frame["left"].tolist() == [own["left"] for own in nodes]
        for node, found in zip(nodes, frame.itertuples()):
            rows = node["rows"]
            assert found.n == rows.sum()
            if values:
                assert np.allclose([found.G, found.H], [self.g[rows].sum(), self.h[rows].sum()])
                assert np.isclose(found.value, rate * self.weight(rows))
            if node["left"] >= 0:
                f, threshold, missing_left = node["split"]
                if not np.isnan(self.X[rows, f]).any():
                    left, right = self.sides(rows, *node["split"])
                    missing_left = self.h[left].sum() >= self.h[right].sum() - 1e-9
                assert (found.feature, found.missing_goes == "left") == (f, missing_left)
                assert np.allclose([found.threshold, found.gain], [threshold, node["gain"]])
        return nodes

    def oblivious_leaves(self):
        """The rows of each leaf, when a level takes the split of the largest summed gain."""
        level = [self.h > 0]
        everywhere = list(self.candidates(level[0]))
        for _ in range(self.max_depth):
            options = [[self.sides(rows, *split) for rows in level] for split in everywhere]
            totals = [sum(self.gain(*own) for own in one if self.allowed(*own)) for one in options]
            if max(totals) <= 1e-9:
                break
            chosen = options[np.argmax(np.array(totals) > max(totals) - 1e-9)]
            level = [
                side
                for own in chosen
                for side in (own if self.allowed(*own) else [own[0] | own[1]])
            ]
        return level
