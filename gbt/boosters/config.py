"""All that training is told, checked and frozen. An estimator makes one for each fit."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from gbt.boosters.checks import CHECKS
from gbt.boosters.leaves import LeafRule
from gbt.boosters.sampling import read_sampler
from gbt.core.limits import MAX_DEPTH
from gbt.core.part import Unsaved, check_number
from gbt.data.checked import Data
from gbt.data.reading import Reader
from gbt.growth.constraints import read_interactions, read_monotone
from gbt.growth.criteria import Criterion, read_criterion
from gbt.growth.methods import Exact, Proposer, is_local, read_method
from gbt.growth.settings import Settings, TreeOptions
from gbt.kernels.runtime.threads import this_thread
from gbt.model.ensemble import VERSION, Ensemble, Setup

AUTO = ("n_estimators", "learning_rate", "max_depth", "outputs")


class Owner(Protocol):
    """The class of the estimator, so that a `Run` can be forked and can hand out models."""

    def _configure(self, params: Mapping[str, Any], **changed: Any) -> "Config": ...

    def _holding(self, params: Mapping[str, Any], ensemble: Ensemble) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Config(TreeOptions):
    """A parameter that an estimator lacks stays at the value that switches it off."""

    # What "auto" is for each amount of H, where weights and h are of an ordinary size.
    AMOUNTS_OF_H: ClassVar[dict[str, Any]] = {
        "reg_lambda": 1.0,
        "min_child_weight": 1e-3,
        "category_smoothing": 10.0,
    }

    owner: Owner
    params: Mapping[str, Any]  # as the user gave them: each round records these
    reader: Reader
    booster: str  # "gradient", "bagging", "samme" or "r2"
    auto: frozenset[str] = frozenset()  # the parameters that are still to be tuned
    scaled: frozenset[str] = frozenset()  # the amounts of H that follow its unit: see `units`
    version: int = VERSION  # the model format whose rules it trains by
    n_estimators: int = 1
    calibration: str | None = None
    category_search: str = "sets"
    learning_rate: float = 1.0
    objective: Any = None
    step: str = "newton"
    base_learner: str = "tree"
    base_score: Any = None
    softmax_hessian: str = "diagonal"
    loss: str = "linear"
    outputs: str = "separate"
    leaf: Any = "constant"
    gradient_bits: int | None = None
    split_method: Any
    criterion: Any
    max_depth: int | None
    max_leaves: int | str | None
    max_features: int | float | str | None = None
    min_weight_fraction_leaf: float = 0.0
    monotone_constraints: Any = None
    interaction_constraints: Any = None
    bundling: bool
    max_conflict_rate: float
    subsample: float = 1.0
    sampler: Any = None
    dropout: Any = None
    bootstrap: bool = False
    max_samples: int | float | None = None
    oob_score: bool = False
    class_weight: Any = None
    eval_metric: Any
    early_stopping_rounds: int | None = None
    validation_fraction: float | None = None
    callbacks: Any = None
    n_jobs: int | None
    random_state: Any
    verbose: bool | None

    @classmethod
    def of(cls, params: Mapping[str, Any], **others: Any) -> "Config":
        is_auto = {n for n, value in params.items() if isinstance(value, str) and value == "auto"}
        if others["booster"] != "gradient":
            is_auto = set()
        auto, scaled = frozenset(is_auto & set(AUTO)), frozenset(is_auto & set(cls.AMOUNTS_OF_H))
        for name, value in params.items():
            if name in CHECKS and name not in auto | scaled:
                CHECKS[name](name, value)
        given = {f.name: params[f.name] for f in fields(cls) if f.name in params}
        given |= {name: cls.AMOUNTS_OF_H[name] for name in scaled}
        return cls(**given, **others, params=params, auto=auto, scaled=scaled)

    @staticmethod
    def recorded(setup: Setup, owner: Owner, present: Mapping[str, Any]) -> "Config":
        """What some rounds were trained with. Code that no file holds is taken from `present`."""
        code = [name for name, value in setup.params.items() if isinstance(value, Unsaved)]
        config = owner._configure(setup.params, **{name: present[name] for name in code})
        return replace(config, version=setup.version)

    def __post_init__(self) -> None:
        method = read_method(self.split_method)
        read_sampler(self.sampler, self.subsample)
        if self.max_conflict_rate and (
            not self.bundling or isinstance(method, Exact) or is_local(method)
        ):
            other = "local proposals" if is_local(method) else "exact splits"
            other = other if self.bundling else "bundling=False"
            raise ValueError(
                f"max_conflict_rate needs bundles of bins, so it cannot be combined with {other}"
            )
        if self.gradient_bits and isinstance(self.criterion, Criterion):
            raise ValueError("gradient_bits cannot be combined with a Criterion")
        if self.holds_class_shares and self.reg_lambda:
            raise ValueError("reg_lambda has no meaning for a tree of class shares")
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            name = "oob_score" if self.oob_score else "max_samples"
            raise ValueError(f"{name} needs bootstrap=True, and has no use with bootstrap=False")
        apart = {
            "local proposals": is_local(method),
            "colsample_bynode": self.colsample_bynode < 1,
            "gain_noise": self.gain_noise,
            "trees of all classes at once": self.holds_class_shares,
        }
        for name in filter(apart.get, apart) if self.growth == "oblivious" else ():
            raise ValueError(f"growth='oblivious' cannot be combined with {name}")

    @property
    def holds_class_shares(self) -> bool:
        """Whether a tree holds the shares of all the classes."""
        return self.reader.task == "classes" and self.booster != "gradient"

    @property
    def plugs_into_trees(self) -> bool:
        """Whether code of the user's runs for each tree."""
        parts = self.leaf, self.criterion, self.split_method
        return any(isinstance(part, LeafRule | Criterion | Proposer) for part in parts)

    def check_data(self, data: Data) -> None:
        if data.offset is not None and self.booster != "gradient":
            raise ValueError(f"an offset is for gradient boosting, not for {self.reader.owner}")

    @property
    def against_sharing(self) -> list[str]:
        """The choices that a tree of vector leaves cannot have."""
        apart = {
            "monotone_constraints": self.monotone_constraints is not None,
            "gradient_bits": self.gradient_bits,
            "a criterion of one G and H: use gbt.Criterion": callable(self.criterion),
        }
        return list(filter(apart.get, apart))

    def check_shared(self) -> None:
        for name in self.against_sharing:
            raise ValueError(f"outputs='shared' cannot be combined with {name}")

    def changed(self, **params: Any) -> "Config":
        return self.owner._configure(self.params, **params)

    @property
    def most_leaves(self) -> int:
        if self.max_leaves == "auto":
            return 31 if self.growth == "leafwise" else MAX_DEPTH
        return int(self.max_leaves or MAX_DEPTH)

    def leaf_rows(self, data: Data) -> float:
        return data.n_rows / min(self.most_leaves, 2 ** min(self.max_depth or 64, 64))

    def settings(self, data: Data, origins: np.ndarray | None = None) -> Settings:
        """The rules that trees grow by on this data. `origins` is as in `SearchedTable`."""
        given = {f.name: f.type(getattr(self, f.name)) for f in fields(TreeOptions)}  # type: ignore
        share = _feature_share(self.max_features, data.n_features)
        if share < 1 and self.growth == "oblivious":
            raise ValueError("growth='oblivious' cannot be combined with max_features")
        given["colsample_bynode"] *= share
        if self.min_weight_fraction_leaf:
            least = self.min_weight_fraction_leaf * data.total_weight
            given["min_child_weight"] = max(given["min_child_weight"], least)
        is_custom = isinstance(self.criterion, Criterion)
        is_plain = isinstance(self.criterion, str) and not (self.min_split_gain or self.reg_lambda)
        monotone = read_monotone(self.monotone_constraints, data.schema)
        interactions = read_interactions(self.interaction_constraints, data.schema)
        if origins is not None:
            monotone = None if monotone is None else monotone[origins]
            interactions = None if interactions is None else interactions[:, origins]
        # Three rules came with format 3. A round that was stored before it replays without them.
        is_current = self.version >= 3
        return Settings(
            **given,
            splits_at_no_gain=is_current and is_plain and self.booster == "bagging",
            tries_orders=is_current and is_custom,
            spares_outliers=is_current,
            origins=origins,
            max_depth=int(self.max_depth or MAX_DEPTH),
            max_leaves=self.most_leaves,
            leaf_rows=this_thread.leaf_rows or self.leaf_rows(data),
            scoring=read_criterion(self.criterion, data.n_classes * self.holds_class_shares),
            custom=self.criterion if is_custom else None,
            gradient_bits=int(self.gradient_bits or 0),
            redraw=share < 1,
            n_classes=data.n_classes * self.holds_class_shares,
            monotone=monotone,
            interactions=interactions,
        )


def _feature_share(wanted: Any, count: int) -> float:
    if isinstance(wanted, str):
        wanted = max(1, int(math.sqrt(count) if wanted == "sqrt" else math.log2(count)))
    if isinstance(wanted, numbers.Integral):
        check_number("max_features", wanted, 1, count)
        return int(wanted) / count
    return 1.0 if wanted is None else float(wanted)
