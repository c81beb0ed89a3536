"""Grow a fitted tree again, and search any of its nodes with the trace switched on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gbt.boosters.config import Config, Owner
from gbt.boosters.rare_categories import searched_table
from gbt.boosters.recipe import Recipe
from gbt.boosters.recipes import recipe_of
from gbt.boosters.searched import SearchedTable
from gbt.boosters.start import training_rows
from gbt.core.part import Part, check_number
from gbt.data.checked import Data
from gbt.data.dataset import Given, RecentCache
from gbt.data.table import dense_columns
from gbt.growth.grower import Grower
from gbt.growth.methods import Exact
from gbt.growth.sources import source_for
from gbt.growth.splitter import ROOT, Splitter
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.search.nodes import trace_thresholds
from gbt.model.ensemble import Ensemble

OTHER_DATA = (
    "this is not the data that the model was trained on: pass the same X, y, sample_weight, qid, "
    "offset and side"
)


def place(name: str, index: Any, count: int) -> int:
    """An index into `count` things; a negative one counts from the end."""
    check_number(name, index, -count, count - 1, whole=True)
    return int(index) % count


class Replay:
    """A model beside the data that it was trained on."""

    def __init__(
        self, owner: Owner, params: Mapping[str, Any], ensemble: Ensemble, rows: Given | Data
    ) -> None:
        self.owner, self.params, self.rows, self.ensemble = owner, params, rows, ensemble.snapshot()
        if self.ensemble.schema.origin != "gbt":
            raise ValueError(
                f"this model was imported from {self.ensemble.schema.origin}, and gbt can only "
                "replay its own training"
            )
        if any(done.setup is None for done in self.ensemble.rounds):
            raise ValueError(
                "this model came from from_trees, and gbt can only replay its own training"
            )
        self.data: Data | None = None
        self.tables: dict[str, SearchedTable] = {}  # by `category_search`

    def threads(self) -> Any:
        size = self.rows.n_values if isinstance(self.rows, Data) else np.prod(np.shape(self.rows.X))
        return JobThreads(self.params["n_jobs"], int(size), 4e-4 * size).at_work()

    def recipe(self, index: int) -> Recipe:
        """The training state just before round `index`."""
        setup: Any = self.ensemble.rounds[index].setup
        config = Config.recorded(setup, self.owner, self.params)
        if self.data is None:
            try:
                if not isinstance(self.rows, Data):
                    self.rows = config.reader.read(self.rows, self.ensemble).owned()
                self.data = training_rows(config, self.rows, self.ensemble.seed)[0]
            except ValueError as error:
                raise ValueError(f"{OTHER_DATA} ({error})") from None
            if self.data.recent is None:  # so that each tree finds the bins of the last
                self.data = replace(self.data, recent=RecentCache())
        if self.data.fingerprint != setup.fingerprint:
            raise ValueError(OTHER_DATA)
        if config.category_search not in self.tables:
            table = searched_table(config, self.data)
            table.data.recent = table.data.recent if table.orders is None else RecentCache()
            self.tables[config.category_search] = table
        recipe = recipe_of(config)(config, self.tables[config.category_search], setup.seed)
        recipe.settings = replace(recipe.settings, counted=True)
        recipe.restore(self.ensemble, self.ensemble.rounds[:index])
        return recipe

    def tree(self, index: int) -> "GrownTree":
        if self.ensemble.linear is not None:
            raise ValueError("a model with base_learner='linear' has no trees to explain")
        index = place("tree", index, len(self.ensemble.trees))
        return GrownTree(self, index)


class GrownTree:
    """One tree, grown again, with the state that the splitter was left in.

    `tree` is the model's. Traces, layouts and `values` number the columns as `searched` does, and
    so does `as_grown`. The two differ where categories are rare: see `SearchedTable`.
    """

    def __init__(self, replay: Replay, index: int) -> None:
        self.replay, self.index, self.tree = replay, index, replay.ensemble.trees[index]
        round_index, output = divmod(index, len(replay.ensemble.rounds[0].trees))
        self.round = replay.ensemble.rounds[round_index]
        self.rivals: dict[str, Splitter] = {}
        with replay.threads():
            self.recipe = replay.recipe(round_index)
            self.problems = self.recipe.problems(self.round.rate)
            self.problem = self.problems[output]
            self.grower = self.recipe.grower
            again, self.settings = self.grower.grow(self.problem).nodes, self.grower.settings
        self.searched, self.as_grown = self.recipe.table.data, self.recipe.table.as_grown(self.tree)
        if not all(
            np.array_equal(again[name], self.as_grown.nodes[name], equal_nan=True)
            for name in ("feature", "threshold", "gain")
        ):
            raise ValueError(f"tree {index} did not grow the same way again. {self._cause()}")
        splitter = self.grower.splitter
        self.growth = type(splitter.growth)(*(own.copy() for own in splitter.growth))
        self.order, self.spans = splitter.rows.order.copy(), splitter.rows.spans.copy()
        self.units = float(splitter.rules["g_unit"]), float(splitter.rules["h_unit"])
        splitter.drop_scratch()

    def _cause(self) -> str:
        earlier = "It predicts as it did, but fit it again to look inside. Otherwise: "
        cause = ""
        if self.settings.growth == "oblivious":
            cause = "An earlier gbt ended an oblivious node that could not take its level's split. "
        elif "gamma" in repr(self.recipe.config.objective).lower():
            cause = "An earlier gbt took other steps for a gamma loss over many scales. "
        return (cause and cause + earlier) + (
            "A plug-in must depend on its arguments alone, and voting or merged summaries cannot "
            "be replayed on one machine"
        )

    @property
    def origins(self) -> np.ndarray:
        """For each searched column, the user's column that it comes from."""
        origins = self.settings.origins
        return np.arange(self.searched.n_features) if origins is None else origins

    def rows(self, node: int) -> np.ndarray:
        return np.sort(self.order[slice(*self.spans[node])])

    def columns(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Which columns the node could split on, and which the interaction constraints allow."""
        grower, draws = self.grower, self.grower.draws
        for held, saved in zip(grower.splitter.growth, self.growth):
            held[0] = saved[0]  # `plant` borrows the root
        drawn = draws.redrawn.get(node, draws.of_node(node, grower.levels[node]))
        return drawn, draws.allowed_below(self.growth.nodes["parent"][node])

    def rival(self, method: Part) -> Splitter:
        """A splitter of another method, on the same integer g and h."""
        if repr(method) not in self.rivals:
            plain: Any = {"growth": "depthwise", "gain_noise": 0.0, "category_penalty": 0.0}
            config = self.recipe.config
            source = source_for(self.searched, method, config.bundling, 0.0)
            grower = Grower(source, replace(self.settings, **plain))
            self.rivals[repr(method)] = grower.start(self.problem, 0)
        return self.rivals[repr(method)]

    def set_root(self, splitter: Splitter, node: int) -> Splitter:
        """Make the node's rows the splitter's root."""
        record = self.growth.nodes[node]
        splitter.set_root(self.rows(node), self.growth.sums[node], record["lower"], record["upper"])
        return splitter

    def best_gain(self, splitter: Splitter, node: int) -> float:
        drawn = self.columns(node)[0][None].copy()
        self.set_root(splitter, node).search_nodes(ROOT, drawn)
        return float(splitter.gains[0])

    def trace(
        self, node: int, drawn: np.ndarray, method: Part | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The node's candidates on the `drawn` columns, in the order of ties; their thresholds."""
        with self.replay.threads():
            splitter = self.grower.splitter if method is None else self.rival(method)
            trace, layout = self.set_root(splitter, node).trace(drawn[None].copy()), splitter.layout
            features = trace["feature"].astype(np.int64)
            places = features << 32 | trace["cut"] * (layout.features["categorical"] == 0)[features]
            if (places[1:] < places[:-1]).any():
                trace = trace.take(np.argsort(places, kind="stable"))
            thresholds = np.empty(len(trace))
            trace_thresholds(trace, layout.features, layout.values, layout.exact, thresholds)
        return trace, thresholds

    def regret(self, node: int) -> float:
        """The gain lost against exact search of the same rows and columns."""
        with self.replay.threads():
            best, won = self.best_gain(self.rival(Exact()), node), self.tree.nodes["gain"][node]
            if self.tree.nodes["left"][node] < 0:
                won = max(self.best_gain(self.grower.splitter, node), 0.0)
        return max(best - float(won), 0.0)

    def values(self, f: int, rows: np.ndarray) -> np.ndarray:
        """One column's values in some rows."""
        return dense_columns(self.searched.table, [f])[rows, 0]
