"""Everything that training is told, checked and frozen. An estimator makes one for each fit."""

import inspect
import math
import numbers
from dataclasses import dataclass, fields
from typing import ClassVar, Protocol

import numpy as np
from sklearn.base import BaseEstimator

from gbt.boosters.leaves import LeafRule
from gbt.boosters.parameters import FACTS, Parameters, Params, check_kind_of_part
from gbt.boosters.sampling import read_sampler
from gbt.core.limits import MAX_DEPTH
from gbt.core.part import Part, Unsaved, check_number, is_users_own
from gbt.data.checked import Data
from gbt.data.reading import Reader
from gbt.data.table import is_sparse
from gbt.growth import category_cost
from gbt.growth.choosing.questions import Translator
from gbt.growth.constraints import read_interactions, read_monotone
from gbt.growth.criteria import Criterion, read_criterion
from gbt.growth.methods import Proposer, read_method
from gbt.growth.settings import Settings, TreeOptions
from gbt.kernels.runtime.threads import JobThreads, this_thread
from gbt.model.ensemble import Ensemble, Setup


class Owner(Protocol):
    """The class of the estimator. Training reads a few facts of it, and never makes one."""

    __name__: str
    _booster: str  # "gradient", "bagging", "samme" or "r2"

    def _defaults(self) -> Params:
        """Each of its parameters, with its default."""

    def _reader_for(self, params: Params) -> Reader:
        """How it reads rows, with these parameters."""

    # The layers above training make estimators by these two.

    def _configure(self, params: Params, **changed: object) -> "Config":
        """The configuration of an estimator with these parameters, of which a user changed some."""

    def _holding(self, params: Params, ensemble: Ensemble) -> BaseEstimator:
        """A fitted estimator with these parameters and these rounds."""


@dataclass(frozen=True, kw_only=True)
class Config(Parameters):
    """A parameter that an estimator lacks stays at the value that switches it off."""

    # What "auto" is for each amount of H, where weights and h are of an ordinary size.
    AMOUNTS_OF_H: ClassVar[Params] = {
        name: facts.usual_h for name, facts in FACTS.items() if facts.usual_h is not None
    }

    # What "auto" is for these, unless the loss needs a guard: see `small_leaves`.
    UNGUARDED: ClassVar[Params] = {"min_split_gain": 0.0, "min_samples_leaf": 1}

    owner: Owner
    params: Params  # as the user gave them, which is how each round records them
    reader: Reader
    booster: str  # "gradient", "bagging", "samme" or "r2"
    auto: frozenset[str] = frozenset()  # the parameters that are still to be tuned
    scaled: frozenset[str] = frozenset()  # the amounts of H that follow its unit: see `units`
    guards: frozenset[str] = frozenset()  # those of `UNGUARDED` that follow the loss

    @classmethod
    def of(cls, params: Params, owner: Owner) -> "Config":
        """Check an estimator's parameters, and freeze them."""
        booster = owner._booster
        given = {name: value for name, value in params.items() if name in FACTS}
        left_at_auto = frozenset(
            name for name, value in given.items() if isinstance(value, str) and value == "auto"
        )
        if booster != "gradient":  # Of the others' parameters, only a single tree's α can be tuned.
            left_at_auto &= set() if "n_estimators" in params else {"ccp_alpha"}
        auto = frozenset(name for name in left_at_auto if FACTS[name].is_tuned)
        scaled = left_at_auto.intersection(cls.AMOUNTS_OF_H)
        guards = left_at_auto.intersection(cls.UNGUARDED)
        given |= {name: cls.UNGUARDED[name] for name in guards}
        if "reg_lambda" not in scaled:  # Whoever gives λ has taken the penalties in hand.
            guards = frozenset()
        for name, value in given.items():
            check_kind_of_part(name, value)
            check = FACTS[name].check
            if check is not None and name not in auto | scaled:
                check(name, value)
        given |= {name: cls.AMOUNTS_OF_H[name] for name in scaled}
        if isinstance(given.get("calibration"), np.bool_):
            given["calibration"] = bool(given["calibration"])
        return cls(
            **given,
            owner=owner,
            params=params,
            reader=owner._reader_for(params),
            booster=booster,
            auto=auto,
            scaled=scaled,
            guards=guards,
        )

    @staticmethod
    def recorded(setup: Setup, owner: Owner, present: Params) -> "Config":
        """What some earlier rounds were trained with.

        A model file holds no code, so any plug-in is taken from the `present` parameters.
        """
        plug_ins = {
            name: present[name]
            for name, value in setup.params.items()
            if isinstance(value, Unsaved)
        }
        return Config.of({**owner._defaults(), **setup.params, **plug_ins}, owner)

    def changed(self, **params: object) -> "Config":
        """A copy with some parameters changed, and checked again.

        A parameter that the estimator lacks stays switched off.
        """
        known = {name: value for name, value in params.items() if name in self.params}
        if all(value is self.params[name] for name, value in known.items()):
            return self
        return Config.of({**self.params, **known}, self.owner)

    def __post_init__(self) -> None:
        """Refuse the pairs of choices that have no meaning on any table."""
        method = read_method(self.split_method)
        read_sampler(self.sampler, self.subsample)
        if self.max_conflict_rate:
            without_bundles = {
                "bundling=False": not self.bundling,
                method._has_no_bins: bool(method._has_no_bins),
            }
            _refuse("max_conflict_rate needs bundles of bins, so it", without_bundles)
        if self.gradient_bits and isinstance(self.criterion, Criterion):
            raise ValueError("gradient_bits cannot be combined with a Criterion")
        if self.validation_fraction == "cv" and self.reader.cv is None:
            raise ValueError("validation_fraction='cv' holds out the last split of cv: give one")
        if self.crosses and "crosses" not in self.auto and self.interaction_constraints is not None:
            raise ValueError("crosses=True cannot be combined with interaction_constraints")
        if self.ccp_alpha and not isinstance(self.criterion, str):
            raise ValueError("ccp_alpha cannot be combined with a criterion of your own")
        asked = inspect.signature(method.propose).parameters if isinstance(method, Proposer) else ()
        if self.holds_class_shares and "g_by_value" in asked:
            raise ValueError("g_by_value has no meaning for a tree of class shares")
        if self.holds_class_shares and self.reg_lambda:
            raise ValueError("reg_lambda has no meaning for a tree of class shares")
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            name = "oob_score" if self.oob_score else "max_samples"
            raise ValueError(f"{name} needs bootstrap=True, and has no use with bootstrap=False")
        if self.growth == "oblivious":
            # All the nodes of a level must see the same candidates, and add up their gains.
            differs_by_node = {
                method._differs_by_node: bool(method._differs_by_node),
                "trees of all classes at once": self.holds_class_shares,
                "a chooser": self.chooser is not None,
            }
            _refuse("growth='oblivious'", differs_by_node)

    @property
    def holds_class_shares(self) -> bool:
        """Whether a tree holds the shares of all the classes, as in a forest or in SAMME."""
        return self.reader.task == "classes" and self.booster != "gradient"

    @property
    def plugs_into_trees(self) -> bool:
        """Whether a plug-in runs for each tree."""
        parts = self.leaf, self.criterion, self.split_method
        has_part = any(isinstance(part, LeafRule | Criterion | Proposer) for part in parts)
        return has_part or self.chooser is not None

    @property
    def has_users_code(self) -> bool:
        """Whether training calls anything that the user wrote."""
        metrics = self.eval_metric
        values = [*self.params.values(), *(metrics if isinstance(metrics, list | tuple) else ())]
        is_users = any(isinstance(value, Part) and is_users_own(value) for value in values)
        is_plugged_in = isinstance(self.criterion, Criterion) or any(map(callable, values))
        return is_users or is_plugged_in or bool(self.callbacks)

    def check_data(self, data: Data) -> None:
        if self.crosses and "crosses" not in self.auto and is_sparse(data.table):
            raise ValueError("crosses=True cannot be combined with a sparse table")
        if data.offset is not None and self.booster != "gradient":
            raise ValueError(f"an offset is for gradient boosting, not for {self.reader.owner}")

    @property
    def against_sharing(self) -> dict[str, bool]:
        """The choices that a tree of vector leaves cannot have, and whether each one was made."""
        return {
            "monotone_constraints": self.monotone_constraints is not None,
            "gradient_bits": bool(self.gradient_bits),
            "a criterion of one G and H: use gbt.Criterion": callable(self.criterion),
        }

    def check_shared(self) -> None:
        _refuse("outputs='shared'", self.against_sharing)

    @property
    def most_leaves(self) -> int:
        if self.max_leaves == "auto":
            return 31 if self.growth == "leafwise" else MAX_DEPTH
        return int(self.max_leaves or MAX_DEPTH)

    @property
    def prices_sets(self) -> bool:
        """Whether `category_penalty` is "auto", and is not 0 for that."""
        is_auto = self.category_penalty == self.category_search == "auto"
        return is_auto and self.criterion in category_cost.CRITERIA

    def leaf_rows(self, data: Data) -> float:
        """The mean rows of a leaf, if the tree grows as large as it may."""
        by_depth = 2 ** min(self.max_depth or 64, 64)
        return data.n_rows / min(self.most_leaves, by_depth)

    def threads(self, data: Data) -> JobThreads:
        return JobThreads(self.n_jobs, data.n_values, self.seconds_as_python(data))

    def seconds_as_python(self, data: Data) -> float:
        """How long a fit would take with no kernel compiled, within a factor of about three.

        Each level of each tree adds up every value, and scans every feature.
        """
        n_levels = min(self.max_depth or 64, math.log2(data.n_rows + 1))
        has_tree_per_class = data.n_classes > 2 and not self.holds_class_shares
        n_trees = self.n_estimators * (data.n_classes if has_tree_per_class else 1)
        return n_trees * n_levels * (1e-5 * data.n_values + 3e-4 * data.n_features)

    def settings(self, data: Data) -> Settings:
        """The rules that trees grow by on this data."""
        given = {option.name: getattr(self, option.name) for option in fields(TreeOptions)}
        sizes = map(len, data.schema.categories.values())
        has_priced_sets = self.prices_sets and max(sizes, default=0) > category_cost.FREE_CATEGORIES
        if self.category_penalty == "auto":
            given["category_penalty"] = category_cost.PENALTY if has_priced_sets else 0.0
        # Users may give NumPy's scalars, but kernels are compiled for Python's int and float.
        options = {
            option.name: type(option.default)(given[option.name])  # type: ignore[misc]
            for option in fields(TreeOptions)
        }
        feature_share = _feature_share(self.max_features, data.schema.n_columns)
        if feature_share < 1 and self.growth == "oblivious":
            raise ValueError("growth='oblivious' cannot be combined with max_features")
        options["colsample_bynode"] = float(self.colsample_bynode) * feature_share
        if self.min_weight_fraction_leaf:
            lightest_leaf = self.min_weight_fraction_leaf * data.total_weight
            options["min_child_weight"] = max(float(self.min_child_weight), lightest_leaf)

        monotone = read_monotone(self.monotone_constraints, data.schema)
        interactions = read_interactions(self.interaction_constraints, data.schema)
        origins = data.schema.origins if data.schema.orders else None
        if origins is not None:
            monotone = None if monotone is None else monotone[origins]
            interactions = None if interactions is None else interactions[:, origins]

        custom = self.criterion if isinstance(self.criterion, Criterion) else None
        is_plain = isinstance(self.criterion, str) and not (self.min_split_gain or self.reg_lambda)
        n_classes = data.n_classes if self.holds_class_shares else 0
        return Settings(
            **options,  # type: ignore[arg-type]
            splits_at_no_gain=is_plain and self.booster == "bagging",
            draws_ties=self.booster == "bagging" and "n_estimators" in self.params,  # a forest
            gain_is_ratio=self.criterion == "gain_ratio",
            tries_orders=custom is not None,
            free_categories=category_cost.FREE_CATEGORIES if has_priced_sets else 2,
            n_copies=data.n_copies if has_priced_sets else None,
            origins=origins,
            max_depth=int(self.max_depth or MAX_DEPTH),
            max_leaves=self.most_leaves,
            leaf_rows=this_thread.leaf_rows or self.leaf_rows(data),
            scoring=read_criterion(self.criterion, n_classes),
            custom=custom,
            chooser=None if self.chooser is None else Translator(self.chooser, data),
            gradient_bits=int(self.gradient_bits or 0),
            redraw=feature_share < 1,
            n_classes=n_classes,
            monotone=monotone,
            interactions=interactions,
        )


def _refuse(choice: str, conflicts: dict[str, bool]) -> None:
    """Raise an error that names the first of the conflicting choices that was made."""
    for name, is_made in conflicts.items():
        if is_made:
            raise ValueError(f"{choice} cannot be combined with {name}")


def _feature_share(max_features: int | float | str | None, n_features: int) -> float:
    """scikit-learn's `max_features`, as the share of the columns that a node draws."""
    if isinstance(max_features, str):
        count = math.sqrt(n_features) if max_features == "sqrt" else math.log2(n_features)
        return max(1, int(count)) / n_features
    if isinstance(max_features, numbers.Integral):
        check_number("max_features", max_features, 1, n_features)
        return int(max_features) / n_features
    return 1.0 if max_features is None else float(max_features)
