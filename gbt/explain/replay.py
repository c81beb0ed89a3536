"""Grow a fitted tree again, so that any of its nodes can be searched with a trace.

A *trace* is a list of all the candidate splits of one node, with their sums and gains. Keeping the
traces of a whole fit would take far more memory than the model. But every random draw is keyed by
the seed and the round, and all sums are integers, so the same data gives the same search again:

    Replay      checks that the data is the training data, and restores the state before a round
    GrownTree   grows one tree from that state, and checks that it equals the stored one
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import cast

import numpy as np

from gbt.boosters.config import Config, Owner
from gbt.boosters.recipe import Recipe
from gbt.boosters.recipes import recipe_of
from gbt.boosters.start import training_rows
from gbt.core.cached import cached_property
from gbt.data.checked import Data
from gbt.data.dataset import Given, RecentCache
from gbt.data.table import dense_columns
from gbt.explain.indices import read_index
from gbt.extras.category_means import with_category_means
from gbt.growth.candidates import in_order_of_ties
from gbt.growth.grower import Grower
from gbt.growth.methods import Exact, SplitMethod
from gbt.growth.newton import gain_of
from gbt.growth.settings import Problem
from gbt.growth.sources import source_for
from gbt.growth.splitter import ROOT, Splitter
from gbt.kernels.records import G, Growth, H
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Bools, Floats, Indices, Ints, Records, UInt32s
from gbt.model.ensemble import VERSION, Ensemble, Round, Setup
from gbt.model.tree import Tree

OTHER_DATA = (
    "this is not the data that the model was trained on: pass the same X, y, sample_weight, qid, "
    "offset, side and groups"
)
OLDER_RULES = (
    "an earlier gbt trained this model, by rules that have changed since. It predicts as it did, "
    "but to look inside it you must fit it again"
)
# About how long a replay takes for each value of the table if its kernels run as plain Python.
# `JobThreads` weighs that against the time that it would take to compile them.
PYTHON_SECONDS_PER_VALUE = 4e-4


class Replay:
    """A fitted model together with the data that it was trained on."""

    def __init__(
        self, owner: Owner, params: Mapping[str, object], ensemble: Ensemble, rows: Given | Data
    ) -> None:
        """`owner` is the estimator's class, and `params` are its parameters as they are now."""
        if ensemble.schema.origin != "gbt":
            raise ValueError(
                f"this model was imported from {ensemble.schema.origin}, and gbt can only "
                "replay its own training"
            )
        if any(fitted_round.setup is None for fitted_round in ensemble.rounds):
            raise ValueError(
                "this model came from from_trees or refit, and gbt can only replay its own training"
            )
        self.owner = owner
        self.params = params
        self.rows = rows
        self.ensemble = ensemble.snapshot()  # A later fit of the model must not change this one.
        self.data: Data | None = None  # the rows as training weighed them, once they are read
        self._prepared: dict[Setup, Data] = {}

    def threads(self, n_trees: int = 1) -> AbstractContextManager[object]:
        """The context in which the kernels must run, to replay so many trees."""
        if isinstance(self.rows, Data):
            n_values = self.rows.n_values
        else:
            n_values = int(np.prod(np.shape(self.rows.X)))
        n_jobs = cast(int | None, self.params["n_jobs"])
        seconds_as_python = PYTHON_SECONDS_PER_VALUE * n_values * n_trees
        return JobThreads(n_jobs, n_values, seconds_as_python).at_work()

    def recipe(self, index: int, counted: bool = True) -> Recipe:
        """The state of training just before round `index`.

        Training skips the count of rows where no rule needs it. An explanation always shows it.
        """
        # After a warm start or a fork, rounds differ in their parameters, so each has a `Setup`.
        setup = self.ensemble.rounds[index].setup
        assert setup is not None
        config = Config.recorded(setup, self.owner, self.params)
        data = self._training_data(config)
        if data.fingerprint != setup.fingerprint:
            is_old = setup.version < VERSION
            raise ValueError(f"{OTHER_DATA}. Or else {OLDER_RULES}" if is_old else OTHER_DATA)
        recipe = recipe_of(config)(config, self._with_means(setup, config, data), setup.seed)
        recipe.settings = replace(recipe.settings, counted=counted)
        recipe.restore(self.ensemble, self.ensemble.rounds[:index])
        stored = self.ensemble.rounds[index]
        if setup.version < VERSION and stored.trees:
            # Even its g and h may have been others. Growing a tree again raises an error if so.
            GrownTree(self, recipe, recipe.problems(stored.rate), index, 0, {})
        return recipe

    def recipes(self) -> Iterator[tuple[int, Recipe]]:
        """Each kept round's index, with the state before it. It takes one pass over the rounds."""
        setup = None
        for index, stored in enumerate(self.ensemble.kept):
            if stored.setup is not setup:
                setup = stored.setup
                recipe = self.recipe(index, counted=False)
            yield index, recipe
            recipe.follow(stored)

    def _training_data(self, config: Config) -> Data:
        """The rows with their class weights, and with no weight on any that `fit` held out."""
        if self.data is not None:
            return self.data
        try:
            if not isinstance(self.rows, Data):
                self.rows = config.reader.read(self.rows, self.ensemble).owned()
            data, _ = training_rows(
                config, self.rows.read_as(self.ensemble.schema), self.ensemble.seed
            )
        except ValueError as error:
            raise ValueError(f"{OTHER_DATA} ({error})") from None
        if data.recent is None:
            # With a cache, the table is binned or sorted once for all the trees that are replayed.
            data = replace(data, recent=RecentCache())
        self.data = data
        return data

    def _with_means(self, setup: Setup, config: Config, data: Data) -> Data:
        """The rows with their cross-fitted means of any rare categories, which are dear to find."""
        if setup not in self._prepared:
            rows = with_category_means(config, data)
            self._prepared[setup] = rows if rows is data else replace(rows, recent=RecentCache())
        return self._prepared[setup]

    def tree(self, index: int) -> "GrownTree":
        """Grow `model.trees_[index]` again."""
        self.require_trees()
        index = read_index("tree", index, len(self.ensemble.trees))
        round_index, output = divmod(index, len(self.ensemble.rounds[0].trees))
        with self.threads():
            recipe = self.recipe(round_index)
            problems = recipe.problems(self.ensemble.rounds[round_index].rate)
            grown = GrownTree(self, recipe, problems, round_index, output, {})
        grown.grower.splitter.drop_scratch()
        return grown

    def trees(self) -> Iterator["GrownTree"]:
        """Grow every tree again, within `threads`. Each can be searched only until the next."""
        self.require_trees()
        rivals: dict[Recipe, dict[str, Grower]] = {}
        for round_index, recipe in self.recipes():
            rivals = {recipe: rivals.get(recipe, {})}  # The trees of one recipe share theirs.
            problems = recipe.problems(self.ensemble.rounds[round_index].rate)
            for output in range(len(problems)):
                yield GrownTree(self, recipe, problems, round_index, output, rivals[recipe])

    def require_trees(self) -> None:
        if not self.ensemble.rounds or not self.ensemble.rounds[0].trees:
            raise ValueError("a model with base_learner='linear' has no trees to explain")


def _has_same_splits(regrown: Tree, stored: Tree) -> bool:
    """Gains may differ by rounding, since `exp` and `log` have other last bits on other systems."""
    for name in "feature", "threshold":
        if not np.array_equal(regrown.nodes[name], stored.nodes[name], equal_nan=True):
            return False
    gains = stored.nodes["gain"]
    rounding = 1e-10 * np.abs(gains[np.isfinite(gains)]).max(initial=0)
    return np.allclose(regrown.nodes["gain"], gains, rtol=0, atol=rounding, equal_nan=True)


def _why_it_differs(stored: Round) -> str:
    """The known causes for which a stored tree cannot be grown again."""
    if stored.setup is not None and stored.setup.version < VERSION:
        return OLDER_RULES
    return (
        "a plug-in must depend on its arguments alone, and voting or merged summaries cannot be "
        "replayed on one machine"
    )


class GrownTree:
    """One tree that was grown again, with all that the splitter knew about its nodes.

    Features are numbered as in the tree's `nodes`, so the means of rare categories are among them.
    `origins` leads from each to the column that users see.

    Attributes
    ----------
    tree, round
        The stored tree, and the round that it belongs to.
    nodes
        The tree's nodes, with this system's last bits in their gains.
    recipe, problems, problem
        The state before that round, what each of its trees was fitted to, and what this one was.
    growth : Growth
        Each node's parent, bounds and integer sums.
    units : (float, float)
        What 1 is worth in an integer sum of g, and in one of h.
    """

    def __init__(
        self,
        replay: Replay,
        recipe: Recipe,
        problems: list[Problem],
        round_index: int,
        output: int,
        rival_growers: dict[str, Grower],
    ) -> None:
        self.replay = replay
        self.recipe = recipe
        self.problems = problems
        self.problem = problems[output]
        self.index = round_index * len(problems) + output
        self.round = replay.ensemble.rounds[round_index]
        self.tree = self.round.trees[output]
        # Both are by the repr of their split method. The splitters have this tree's g and h.
        self._rival_growers = rival_growers
        self._rivals: dict[str, Splitter] = {}
        self._unrounded_sums: dict[Splitter, Ints] = {}

        recipe.turn_to(output)
        self.grower = recipe.grower
        regrown = self.grower.grow(self.problem, output=output)
        self.settings = self.grower.settings
        self.searched = recipe.data.searched
        if not _has_same_splits(regrown, self.tree):
            why = _why_it_differs(self.round)
            raise ValueError(f"tree {self.index} did not grow the same way again: {why}")
        # The winner is found among the candidates by its gain, so take this system's bits for it.
        self.nodes = self.tree.nodes.copy()
        self.nodes["gain"] = regrown.nodes["gain"]

        # Each later search reuses the splitter's buffers, so what they hold now is copied.
        splitter = self.grower.splitter
        self.growth = Growth._make(array.copy() for array in splitter.growth)
        self._row_order = splitter.rows.order.copy()
        self._row_spans = splitter.rows.spans.copy()
        self.units = float(splitter.rules["g_unit"]), float(splitter.rules["h_unit"])

    @property
    def origins(self) -> Ints:
        """For each searched column, the user's column that it comes from."""
        return self.searched.schema.origins

    def rows(self, node: int) -> UInt32s:
        """The drawn rows that reach a node, in ascending order."""
        start, stop = self._row_spans[node]
        return np.sort(self._row_order[start:stop])

    def values(self, feature: int, rows: Indices) -> Floats:
        """One searched column's values in some rows."""
        return dense_columns(self.searched.table, [feature])[rows, 0]

    def columns(self, node: int) -> tuple[Bools, Bools]:
        """Which columns the node could split on, and which the interaction constraints allow."""
        draws = self.grower.splitter.draws
        drawn = draws.of_node(self.growth, node, int(self.grower.levels[node]))
        allowed = draws.allowed_below(self.growth, int(self.growth.nodes["parent"][node]))
        return drawn, allowed

    @cached_property
    def may_split(self) -> Bools:
        """[node] False in a leaf that any search would have left one, whatever it found there."""
        grower = self.grower
        has_room = grower.levels < self.settings.max_depth
        if self.settings.ccp_alpha:
            has_room[list(grower.pruned)] = False
        return (self.tree.nodes["left"] >= 0) | (has_room & (not grower.is_out_of_leaves))

    def rival(self, method: SplitMethod, unrounded: bool = False) -> Splitter:
        """A splitter for another split method, which works on the same integer g and h.

        With `unrounded`, it works on g and h as they were before any `gradient_bits`.
        """
        bits = 0 if unrounded else self.settings.gradient_bits
        key = repr((method, bits))
        # Under a log link the penalties change with the rounds, and outdate a kept grower.
        penalties = attrgetter("reg_lambda", "min_split_gain")
        kept = self._rival_growers.get(key)
        if kept is None or penalties(kept.settings) != penalties(self.settings):
            source = source_for(self.searched, method, self.recipe.config.bundling, 0.0)
            # A rival is to find each node's best gain, so nothing else may sway its choice.
            settings = replace(
                self.settings,
                growth="depthwise",
                gain_noise=0.0,
                category_penalty=0.0,
                gradient_bits=bits,
            )
            self._rival_growers[key] = Grower(source, settings)
        if key not in self._rivals:
            self._rivals[key] = self._rival_growers[key].start(self.problem, self.tree.output)
        return self._rivals[key]

    def sums_in(self, splitter: Splitter) -> Ints:
        """[node, lane] the nodes' sums, in the integers of this splitter or rival."""
        if splitter.settings.gradient_bits == self.settings.gradient_bits:
            return self.growth.sums
        if splitter not in self._unrounded_sums:
            self._unrounded_sums[splitter] = np.array(
                [
                    splitter.stats[self.rows(node)].sum(axis=0)
                    for node in range(len(self.tree.nodes))
                ]
            )
        return self._unrounded_sums[splitter]

    @cached_property
    def true_gains(self) -> Floats:
        """[node] what its split gains, and 0 in a leaf.

        The gains that are stored with `gradient_bits` are those of the rounded g and h. They
        flatter a split, which was chosen partly for the luck of the rounding.
        """
        nodes = self.nodes
        gains = np.where(nodes["left"] >= 0, nodes["gain"], 0.0)
        if not self.settings.gradient_bits:
            return gains
        splitter = self.rival(Exact(), unrounded=True)
        units = splitter.rules["g_unit"], splitter.rules["h_unit"]
        sums = self.sums_in(splitter)[:, [G, H]] * units
        for node in np.flatnonzero(nodes["left"] >= 0):
            left, right = sums[nodes["left"][node] :][:2]
            gains[node] = gain_of(left, right, self.settings, self.growth.nodes[node])
        return gains

    def _move_to_root(self, splitter: Splitter, node: int) -> None:
        """Make a node the splitter's root, since a root can be searched without its ancestors."""
        bounds = self.growth.nodes[node]
        sums = self.sums_in(splitter)[node]
        splitter.set_root(self.rows(node), sums, bounds["lower"], bounds["upper"])

    def best_gain(self, splitter: Splitter, node: int) -> float:
        """The best gain that a splitter finds on the node's rows and columns, or -inf."""
        drawn, _ = self.columns(node)
        drawn = drawn[None].copy()
        self._move_to_root(splitter, node)
        with self.any_gain_if_pruned(splitter) as gamma:
            splitter.search_nodes(ROOT, drawn)
        return float(splitter.gains[0]) - gamma

    @contextmanager
    def any_gain_if_pruned(self, splitter: Splitter) -> Iterator[float]:
        """Search without γ, if the tree was grown so. This gives the γ that gains then lack."""
        gamma = self.settings.min_split_gain if self.settings.prune else 0.0
        splitter.rules["gamma"] = self.settings.min_split_gain - gamma
        yield gamma
        splitter.rules["gamma"] = self.settings.min_split_gain

    def trace(
        self, node: int, drawn: Bools, method: SplitMethod | None = None
    ) -> tuple[Records, Floats]:
        """The node's CANDIDATE records on the `drawn` columns, and their thresholds.

        They are the candidates of the model's own split method, unless another is given.
        """
        with self.replay.threads():
            splitter = self.grower.splitter if method is None else self.rival(method)
            self._move_to_root(splitter, node)
            layout = splitter.layout
            trace = in_order_of_ties(splitter.trace(drawn[None].copy()), layout.features)
            thresholds = splitter.thresholds_of(trace)
        return trace, thresholds

    def regret(self, node: int) -> float:
        """The gain of the exact search on the node's rows and columns, less the gain it got."""
        if not self.may_split[node]:
            return 0.0
        with self.replay.threads():
            exact_gain = self.best_gain(self.rival(Exact(), unrounded=True), node)
            if self.settings.gradient_bits and exact_gain == -np.inf:
                exact_gain = 0.0  # It would have left a leaf, where the split may have lost.
            return max(exact_gain - float(self.true_gains[node]), 0.0)
