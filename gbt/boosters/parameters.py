"""Names for the types of the parameters that can be more than one kind of thing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from gbt.boosters.dropout import DART
from gbt.boosters.leaves import LeafRule
from gbt.boosters.sampling import Sampler
from gbt.data.types import ColumnKey
from gbt.growth.criteria import Criterion
from gbt.growth.methods import Approx, Exact, Hist, Proposer
from gbt.objectives import metrics
from gbt.objectives.base import Objective

# An estimator's parameters by name, as scikit-learn's `get_params` gives them. Each name has a
# type of its own, which the estimator's fields state.
Params: TypeAlias = Mapping[str, Any]

ObjectiveLike: TypeAlias = str | Objective
SplitMethod: TypeAlias = str | Exact | Hist | Approx | Proposer
CriterionLike: TypeAlias = str | Callable[..., float] | Criterion
LeafLike: TypeAlias = str | LeafRule
SamplerLike: TypeAlias = str | Sampler | None
DropoutLike: TypeAlias = str | DART | None
BaseScore: TypeAlias = float | Sequence[float] | None
ClassWeight: TypeAlias = str | Mapping[object, float] | None
Monotone: TypeAlias = Mapping[ColumnKey, int] | Sequence[int] | None
Interactions: TypeAlias = Sequence[Sequence[ColumnKey]] | None
EvalMetric: TypeAlias = metrics.EvalMetric
Callbacks: TypeAlias = Sequence[Callable[..., bool | None]] | None  # Each is handed the `Run`.
