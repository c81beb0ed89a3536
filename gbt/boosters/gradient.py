"""Gradient boosting: each round takes one step down the loss, in function space."""

from dataclasses import replace
from functools import partial

import numpy as np

from gbt.boosters import small_leaves, units
from gbt.boosters.config import Config
from gbt.boosters.dropout import DART
from gbt.boosters.recipe import SMALL_TABLE, Recipe
from gbt.core.cached import cached_property
from gbt.data.checked import Data
from gbt.growth.grower import Grower, MakeSplitter, local_splitter
from gbt.growth.settings import Problem
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats
from gbt.model.ensemble import SUM, Ensemble, Round
from gbt.model.tree import Tree
from gbt.objectives.distances import Slopes, far_slopes, with_distances
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.losses import read_objective
from gbt.objectives.minimise import ignores_shift
from gbt.objectives.missing_targets import evaluation_of
from gbt.objectives.outliers import drawn_in

FEW_CANDIDATES = 2**14  # in a tree


class GradientBoosting(Recipe):
    """Each round fits a tree for each raw score to the loss's g and h at the present scores.

    `loss` holds that g and h. `accept` updates them while it measures the loss, in one pass.
    """

    def __init__(
        self,
        config: Config,
        data: Data,
        seed: int,
        make_splitter: MakeSplitter = local_splitter,
    ) -> None:
        super().__init__(config, data, seed, make_splitter)
        assert config.objective is not None
        self.objective = read_objective(config.objective, self.data, config.reader.owner)
        self.loss = self.evaluation(self.data)
        self.n_outputs = self.loss.n_outputs
        if self.loss.has_loss:
            self.loss_name = self.loss.metric
        self.limits = self.objective._limits(self.n_outputs)
        self.dropout = DART() if isinstance(config.dropout, str) else config.dropout
        self.hessian_scale = self._softmax_scale()
        self._has_first_gradients = False
        self.h_unit = self._hessian_unit()
        self.change_settings(units.amounts(config, self.data, self.h_unit))
        self.noise_penalties = self._noise_penalties()
        self.lambdas = self._lambdas()
        if "min_samples_leaf" in config.guards and config.outputs == "separate":
            leaf_rows = small_leaves.leaf_rows_for_classes(self.data)
            self.change_settings({"min_samples_leaf": leaf_rows})

    def _softmax_scale(self) -> float:
        """The K trees of a round all step at once, so the peers shorten each by raising its h."""
        if min(self.n_outputs, self.n_classes) <= 1:
            return 1.0
        friedmans = self.n_outputs / (self.n_outputs - 1)
        scales = {"diagonal": 1.0, "friedman": friedmans, "doubled": 2.0}
        return scales[self.config.softmax_hessian]

    def _hessian_unit(self) -> float:
        """The size of h at the first score, where that is small: see `units`."""
        if self.loss.unit_free:
            return 1.0
        self.loss.at(self.loss.constant(self.first_score), loss=False)
        self._has_first_gradients = True
        is_log = self.objective.link == "log" or self.data.is_of_classes
        return units.hessian_unit(self.data, self.loss.g, self.loss.h, is_log)

    def _noise_penalties(self) -> list[small_leaves.NoisePenalties]:
        """Each output's, for Newton's trees under a log link. `loss` is at the first score."""
        config = self.config
        is_left_at_auto = "reg_lambda" in config.scaled
        has_newtons_trees = config.base_learner == "tree" and not self.first_order
        if not (self.objective.link == "log" and is_left_at_auto and has_newtons_trees):
            return []
        return [
            small_leaves.NoisePenalties(config, self.data.of_output(output), g, h)
            for output, (g, h) in enumerate(zip(self.loss.g, self.loss.h))
        ]

    def _lambdas(self) -> list[float]:
        """Each output's λ, where it is left at "auto" and the loss wants more of it for some."""
        config = self.config
        has_own_trees = config.base_learner == "tree" and config.outputs == "separate"
        if not (has_own_trees and "reg_lambda" in config.scaled):
            return []
        return [factor * self.settings.reg_lambda for factor in self.objective._lambda_factors]

    def turn_to(self, output: int) -> None:
        if self.lambdas:
            self.change_settings({"reg_lambda": self.lambdas[output]})
        if not self.noise_penalties:
            return
        if self.config.outputs == "shared":  # The least noisy target decides for them all.
            outputs = range(self.n_outputs)
        else:
            outputs = range(output, output + 1)
        found = [self.noise_penalties[k].at(self.loss.g[k], self.h[k]) for k in outputs]
        self.change_settings({name: min(own[name] for own in found) for name in found[0]})

    @cached_property
    def far_slopes(self) -> dict[int, Slopes]:
        """The outputs whose g is told the rows' distances: see `gbt.objectives.distances`."""
        is_wanted = self.config.step == "auto" and self.config.base_learner == "tree"
        return far_slopes(self.loss) if is_wanted and not self.shift_free else {}

    @cached_property
    def loss_of_leaves(self) -> Evaluation:
        """A small leaf's median may be one row's residual, so it must not see a mistyped y."""
        if not self.far_slopes:
            return self.loss
        y = drawn_in(self.data)
        is_same = np.array_equal(y, self.data.y, equal_nan=True)
        if all(self.data.comm.gather(is_same)):
            return self.loss
        return self.evaluation(replace(self.data, y=y))

    @property
    def first_order(self) -> bool:
        """Whether trees split on g alone, and have their leaves refitted."""
        return self.config.step == "gradient" or not self.loss.has_hessian

    @cached_property
    def shift_free(self) -> bool:
        """Whether adding a constant to all the scores leaves the loss as it is, as with Cox's."""
        return ignores_shift(self.evaluation(self.data))

    def evaluation(self, data: Data) -> Evaluation:
        return evaluation_of(self.objective, data)

    @cached_property
    def first_score(self) -> Floats:
        """[output] the user's `base_score`, or else the constant of the lowest loss."""
        given = self.config.base_score
        if given is not None and np.shape(given) not in ((), (self.n_outputs,)):
            raise ValueError(
                f"base_score must be one raw score, or {self.n_outputs}; got {given!r}"
            )
        self.loss.move_to(0, self.seed)
        base = self.objective._first_score(self.loss) if given is None else given
        return np.full(self.n_outputs, base, float)

    def begin(self) -> Ensemble:
        data = self.data
        link = self.objective._link(data)
        units.review_amounts(data, self.config, self.h_unit)
        base = self.first_score
        return Ensemble(data.schema, base, SUM, link, data.classes, self.seed, labels=data.labels)

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        if rounds or not self._has_first_gradients:
            self._evaluate(loss=False)
        self._has_first_gradients = False

    def _evaluate(self, loss: bool = True) -> float | None:
        """Find the next round's g and h, and return the loss after these rounds."""
        self.loss.move_to(len(self.stage.rounds), self.seed)
        return self.loss.at(self.stage.total, loss=loss)

    def gradients(self) -> tuple[Floats, Floats]:
        return self.loss.g, self.loss.h * self.hessian_scale

    def _drop_rounds(self) -> None:
        """Set `score`, at which g and h are taken. DART leaves some rounds out of it."""
        self.score = self.stage.total
        self.dropped: list[int] = []
        if self.dropout is not None:
            self.dropped = self.dropout._dropped(self.key("dropout"), len(self.stage.rounds))
        if self.dropped:
            self.dropped_score = self.stage.part(self.dropped)
            self.score = self.score - self.dropped_score
            self.loss.at(self.score, loss=False)

    def problems(self, rate: float) -> list[Problem]:
        self._drop_rounds()
        g = self.loss.g
        self.h = self.loss.h if self.hessian_scale == 1 else self.loss.h * self.hessian_scale
        offers = self.round_values(len(self.stage.rounds), g, self.h, self.score)
        sample = self.draw_rows(offers, rate)
        if self.first_order:
            # With h = 1, the Newton gain is the least-squares fit to -g of Friedman's Algorithm 1.
            searched = with_distances(self.data, g, self.score, self.far_slopes)
            offers = offers | {"g": searched, "h": np.ones_like(g)}
            return self.make_problems(sample, offers, "tree {}")
        max_weights = [limit / rate for limit in self.limits.tolist()]
        return self.make_problems(sample, offers, "tree {}", max_weights)

    def advance(self, most: int, rate: float) -> list[Round]:
        problems = self.problems(rate)
        new_round = Round([])
        if self.dropped:
            # DART shares the dropped rounds' say between them and the new round.
            n_dropped = len(self.dropped)
            new_round.dropped = self.dropped
            new_round.shrink = n_dropped / (n_dropped + rate)
            rate = rate / (n_dropped + rate)
            self.stage.shrink(self.dropped, new_round.shrink, self.dropped_score)
        elif len(problems) > 1 and (not self.loss.has_hessian or self.config.plugs_into_trees):
            # Each tree is added to the scores at once, but all must start from the same ones.
            self.score = self.stage.total.copy()
            problems = [
                problem._replace(offers={**problem.offers, "score": self.score})
                for problem in problems
            ]
        if len(problems) > 1 and self._gains_side_by_side(len(problems)):
            fitted = self.grow_side_by_side(
                lambda grower, output: self._add_tree(grower, problems[output], rate, output),
                range(len(problems)),
            )
        else:
            fitted = []
            for output, problem in enumerate(problems):
                self.turn_to(output)
                fitted.append(self._add_tree(self.grower, problem, rate, output))
        for tree, n_scored in fitted:
            new_round.trees.append(tree)
            new_round.scored += n_scored
        return [new_round]

    def _gains_side_by_side(self, n_trees: int) -> bool:
        """Whether each thread should grow whole trees of this round, and not a share of each."""
        rounds = self.stage.rounds
        if not (1 < this_thread.n_tasks <= n_trees and self.data.n_values <= SMALL_TABLE):
            return False
        # A tree of few candidates is nearly all Python, so threads would only wait for the GIL.
        is_worthwhile = bool(rounds) and rounds[-1].scored >= FEW_CANDIDATES * n_trees
        # Machines exchange sums in one order, and a user's code may not be safe on several threads.
        is_plain = self.make_splitter is local_splitter and not self.has_users_code
        are_independent = self.loss.has_hessian and not (self.noise_penalties or self.lambdas)
        return is_worthwhile and is_plain and are_independent

    def _add_tree(
        self, grower: Grower, problem: Problem, rate: float, output: int
    ) -> tuple[Tree, int]:
        """Fit a tree and add it to the scores. Returns it, and how many candidates it scored."""
        outputs = slice(None) if problem.g.ndim == 2 else output  # Vector leaves have them all.
        true_h = None
        line_search = None
        if self.loss.has_hessian:
            true_h = self.h[outputs] if self.first_order else None
        elif not self.shift_free:  # If it were, the leaves could not be searched one by one.
            line_search = partial(self.objective._leaf_steps, self.loss_of_leaves, self.score)
        limits = self.limits[outputs]
        tree = self.fitter.fit(grower, problem, rate, output, limits, true_h, line_search)
        self.fitter.add_tree(grower, tree, self.stage.total)
        return tree, grower.scored

    def accept(self, new_round: Round) -> float | None:
        self.stage.note(new_round)
        return self._evaluate(loss=self.is_loss_wanted)

    def follow(self, stored: Round) -> None:
        self.stage.add(stored)
        self._evaluate(loss=False)

    def summary(self, ensemble: Ensemble) -> dict[str, Floats]:
        data = self.data.as_predicted
        return self.objective._summary(data, lambda: ensemble.raw(data.table, data.offset))
