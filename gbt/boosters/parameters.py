"""Every parameter, stated once: its type, its meaning, and the values that it may have.

An estimator offers a parameter by naming it as a field, with a default of its own.
"""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from gbt.boosters import checks
from gbt.boosters.checks import Check, RandomState
from gbt.boosters.dropout import DART
from gbt.boosters.leaves import LeafRule
from gbt.boosters.sampling import Sampler
from gbt.core.part import Part, check_number
from gbt.data.types import ColumnKey, FoldsLike
from gbt.growth import methods
from gbt.growth.choosing.chooser import Chooser
from gbt.growth.criteria import Criterion
from gbt.growth.settings import GROWTH_POLICIES
from gbt.objectives import metrics
from gbt.objectives.base import Objective

# An estimator's parameters by name, as scikit-learn's `get_params` gives them. Each name has a
# type of its own, which the estimator's fields state.
Params: TypeAlias = Mapping[str, Any]

ObjectiveLike: TypeAlias = str | Objective
SplitMethod: TypeAlias = str | methods.SplitMethod
ChooserLike: TypeAlias = Chooser | None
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

Value = TypeVar("Value")


class Facts(NamedTuple):
    """What is known of one parameter."""

    meaning: str  # for the docstrings of the estimators
    check: Check | None  # Without one, the code that reads the parameter checks it.
    is_of_trees: bool  # The linear learner has no use for it.
    is_fixed: bool  # Rounds that differed in it could not be added up into one model.
    is_tuned: bool  # Its "auto" is found by cross-validation.
    usual_h: float | None  # For an amount of H: its "auto", where weights and h are ordinary.


def _parameter(
    off: Value,
    meaning: str,
    *,
    check: Check | None = None,
    is_of_trees: bool = False,
    is_fixed: bool = False,
    is_tuned: bool = False,
    usual_h: float | None = None,
) -> Value:
    """`off` is its value for an estimator that does not offer it."""
    facts = Facts(meaning, check, is_of_trees, is_fixed, is_tuned, usual_h)
    return field(default=off, metadata={"facts": facts})


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """The types are those of training, by which time each "auto" that is tuned has a value."""

    objective: ObjectiveLike | None = _parameter(
        None,
        "The loss: a name or an `Objective`. For numbers: 'squared', 'absolute', 'huber', "
        "'quantile', 'poisson', 'gamma', 'tweedie', 'normal', 'cox'. For classes: 'log_loss' "
        "('logistic' for two, 'softmax' for more), 'exponential'. For rankings: 'lambdamart'.",
        is_fixed=True,
    )
    n_estimators: int = _parameter(
        1,
        "The number of rounds. In gradient boosting, 'auto' chooses it by cross-validation.",
        check=checks.count,
        is_tuned=True,
    )
    learning_rate: float = _parameter(
        1.0,
        "Multiplies each round's step. In gradient boosting, 'auto' chooses it from the data.",
        check=partial(check_number, low=0, high=100, above=True),
        is_tuned=True,
    )
    step: str = _parameter(
        "newton",
        "'newton' splits on g and h. 'gradient' splits on g alone, then refits each leaf. 'auto' "
        "is 'newton', but under absolute, quantile and Huber loss the g that is split on also "
        "grows a little with the residual, so that steep targets converge.",
        check=checks.one_of("auto", "newton", "gradient"),
    )
    base_learner: str = _parameter(
        "tree",
        "'tree', or 'linear' for coordinate descent on a linear model.",
        check=checks.one_of("tree", "linear"),
        is_fixed=True,
    )
    outputs: str = _parameter(
        "separate",
        "With several classes, targets or scores: 'separate' grows a tree for each, and 'shared' "
        "one tree with a vector in each leaf. In gradient boosting, 'auto' shares from six "
        "classes on, where the other parameters allow it.",
        check=checks.one_of("separate", "shared"),
        is_of_trees=True,
        is_fixed=True,
        is_tuned=True,
    )
    leaf: LeafLike = _parameter(
        "constant",
        "'constant', or a `LinearLeaves`, `HonestLeaves` or `LeafRule`.",
        check=checks.either(["constant"], checks.part_of(LeafRule, "'constant' or a LeafRule")),
        is_of_trees=True,
    )
    crosses: bool = _parameter(
        False,
        "Whether to add the sums, products and linear scores of columns that a trial finds "
        "useful. 'auto' keeps them only if they lower the held-out loss.",
        check=checks.flag,
        is_of_trees=True,
        is_fixed=True,
        is_tuned=True,
    )
    split_method: SplitMethod = _parameter(
        "hist",
        "'hist', 'exact', 'approx', 'local', 'random', or a `Hist`, `Approx`, `Random` or "
        "`Proposer`.",
        is_of_trees=True,
    )
    chooser: ChooserLike = _parameter(
        None,
        "A `Chooser`, which is shown each node and returns its split. None takes the split of the "
        "largest gain.",
        check=checks.either([None], checks.part_of(Chooser, "None or a Chooser")),
        is_of_trees=True,
    )
    growth: str = _parameter(
        "depthwise",
        "'depthwise', 'leafwise' (the largest gain first) or 'oblivious' (one split for each "
        "level).",
        check=checks.one_of(*GROWTH_POLICIES),
        is_of_trees=True,
    )
    max_depth: int | None = _parameter(
        None,
        "The most splits between the root and a leaf; None is no limit. In gradient boosting, "
        "'auto' chooses it by cross-validation.",
        check=checks.either([None], checks.count),
        is_of_trees=True,
        is_tuned=True,
    )
    max_leaves: int | str | None = _parameter(
        None,
        "None is no limit. 'auto' is 31 for leaf-wise growth, and otherwise None.",
        check=checks.either([None, "auto"], partial(checks.count, low=2)),
        is_of_trees=True,
    )
    criterion: CriterionLike = _parameter(
        "newton",
        "How a split is scored. On gradients: 'newton', or its special case 'variance', or a "
        "function of (g_left, h_left, g_right, h_right). On classes: 'gini', 'entropy', "
        "'gain_ratio', 'error', or a function of the (left, right) arrays of class weights. On "
        "statistics of your own: a `Criterion`.",
        is_of_trees=True,
    )
    min_split_gain: float = _parameter(
        0.0,
        "γ, the price of a leaf: a split must gain more. In gradient boosting, 'auto' is 0, or up "
        "to 1.5 times the dispersion under a log link while λ is 'auto' too.",
        check=checks.amount,
        is_of_trees=True,
    )
    prune: bool = _parameter(
        False,
        "Whether to grow without γ, and then remove from below the splits that gain less, as "
        "XGBoost's exact method does. A weak split then stays if a strong one lies below it.",
        check=checks.flag,
        is_of_trees=True,
    )
    ccp_alpha: float = _parameter(
        0.0,
        "α of cost-complexity pruning, as in scikit-learn: a branch must lower the mean impurity "
        "by more than this for each split. For a single tree, 'auto' chooses it by "
        "cross-validation.",
        check=checks.amount,
        is_tuned=True,
    )
    min_samples_leaf: int = _parameter(
        1,
        "The fewest drawn rows in a leaf, whatever their weights. In gradient boosting, 'auto' is "
        "1, or up to 30 with more than three classes while λ is 'auto' too.",
        check=checks.count,
        is_of_trees=True,
    )
    min_child_weight: float = _parameter(
        0.0,
        "The least H in a leaf. In gradient boosting, 'auto' is 0.001, or less where H is small.",
        check=checks.amount,
        is_of_trees=True,
        usual_h=0.001,
    )
    min_weight_fraction_leaf: float = _parameter(
        0.0,
        "The least H in a leaf, as a share of the total sample weight.",
        check=partial(check_number, low=0, high=0.5),
    )
    reg_lambda: float = _parameter(
        0.0,
        "λ, the L2 penalty on leaf weights or coefficients. In gradient boosting, 'auto' is 1, or "
        "less in proportion where the weights or the loss's h are small. Under a log link it is "
        "up to 100 times the dispersion.",
        check=checks.amount,
        usual_h=1.0,
    )
    reg_alpha: float = _parameter(
        0.0,
        "α, the L1 penalty on leaf weights or coefficients.",
        check=checks.amount,
    )
    category_smoothing: float = _parameter(
        0.0,
        "When categories are ordered, each is pulled towards the node's G/H as if by this much "
        "more H. In gradient boosting, 'auto' is 10 times the default λ.",
        check=checks.amount,
        is_of_trees=True,
        usual_h=10.0,
    )
    category_search: str = _parameter(
        "sets",
        "'sets' orders a node's categories by its own G/H, as the papers do. 'means' orders them "
        "once, by cross-fitted mean residuals. 'auto' takes sets, which pay for their chance gain "
        "if a node has over 6 categories, and adds the means where categories are rare.",
        check=checks.one_of("auto", "sets", "means"),
        is_of_trees=True,
    )
    calibration: str | bool | None = _parameter(
        None,
        "True trains more models on folds of the rows, by which a regressor gives "
        "`predict_interval`, and a classifier corrects its probabilities. 'auto' corrects only "
        "'normal' and quantile models, so that their intervals hold on new rows. None does "
        "nothing.",
        check=checks.either(["auto", None], checks.flag),
    )
    subsample: float = _parameter(
        1.0,
        "The share of rows that each round draws, uniformly and without replacement.",
        check=checks.share,
    )
    sampler: SamplerLike = _parameter(
        None,
        "'goss', 'mvs', or a `GOSS`, `MVS` or `Sampler`; in place of `subsample`.",
    )
    colsample_bytree: float = _parameter(
        1.0,
        "The share of columns that a tree draws.",
        check=checks.share,
    )
    colsample_bylevel: float = _parameter(
        1.0,
        "The share of the tree's columns that a level draws.",
        check=checks.share,
        is_of_trees=True,
    )
    colsample_bynode: float = _parameter(
        1.0,
        "The share of the level's columns that a node draws. In gradient boosting, 'auto' is half, "
        "but all on a narrow table of little noise, and fewer where shared trees tell many classes "
        "well apart.",
        check=checks.share,
        is_of_trees=True,
        is_tuned=True,
    )
    max_features: int | float | str | None = _parameter(
        None,
        "The columns that a node draws: a count, a share, 'sqrt', 'log2' or None. One that finds "
        "no split draws again, twice as many.",
        check=checks.either([None, "sqrt", "log2"], checks.count_or_share),
    )
    dropout: DropoutLike = _parameter(
        None,
        "'dart' or a `DART`, to fit each round with some earlier ones left out.",
        check=checks.either([None, "dart"], checks.part_of(DART, "None, 'dart' or a DART")),
        is_of_trees=True,
    )
    category_penalty: float | str = _parameter(
        "auto",
        "When candidates compete, a set of categories loses this many times the gain that so many "
        "categories would reach by chance. 'auto' is 2 for each category beyond 6, or 0 if "
        "`category_search` is 'sets'.",
        check=checks.either(["auto"], checks.amount),
        is_of_trees=True,
    )
    gain_noise: float = _parameter(
        0.0,
        "When candidates compete, each gain is cut by a random share of up to this much.",
        check=partial(check_number, low=0, high=1, below=True),
        is_of_trees=True,
    )
    gradient_bits: int | None = _parameter(
        None,
        "Find splits from g and h rounded at random to so many bits, 2 to 16. Leaves still come "
        "from the true ones.",
        check=checks.either([None], partial(checks.count, low=2, high=16)),
        is_of_trees=True,
    )
    monotone_constraints: Monotone = _parameter(
        None,
        "{feature: 1 or -1}, by name or position, or a list for all columns: every raw score "
        "rises, or falls, with that feature.",
        is_of_trees=True,
    )
    interaction_constraints: Interactions = _parameter(
        None,
        "Lists of features. Those on one path must all lie in one list; a feature in no list is "
        "split only with itself.",
        is_of_trees=True,
    )
    softmax_hessian: str = _parameter(
        "diagonal",
        "With K > 2 classes, h is p(1 - p) times 1 ('diagonal'), K / (K - 1) ('friedman', as in "
        "LightGBM) or 2 ('doubled', as in XGBoost).",
        check=checks.one_of("diagonal", "friedman", "doubled"),
    )
    base_score: BaseScore = _parameter(
        None,
        "The first raw score. None is the constant of the lowest loss.",
        check=checks.either([None], checks.passes(checks.is_finite, "None or a finite raw score")),
        is_fixed=True,
    )
    loss: str = _parameter(
        "linear",
        "How a row's error becomes its loss: 'linear', 'square' or 'exponential'.",
        check=checks.one_of("linear", "square", "exponential"),
    )
    bootstrap: bool = _parameter(
        False,
        "Whether each tree draws its rows, with replacement.",
        check=checks.flag,
    )
    max_samples: int | float | None = _parameter(
        None,
        "How many draws: a count, a share of the rows, or None for one for each row.",
        check=checks.either([None], checks.count_or_share),
    )
    oob_score: bool = _parameter(
        False,
        "Whether to score each row by the trees that did not draw it.",
        check=checks.flag,
    )
    class_weight: ClassWeight = _parameter(
        None,
        "{label: weight} or 'balanced'; it multiplies the training rows' weights. Early stopping "
        "watches the held-out rows as so weighted.",
        is_fixed=True,
    )
    bundling: bool = _parameter(
        False,
        "Whether sparse columns may share a column of bins (EFB).",
        check=checks.flag,
        is_of_trees=True,
    )
    max_conflict_rate: float = _parameter(
        0.0,
        "The share of rows in which a bundle's columns may collide.",
        check=partial(check_number, low=0, high=1, below=True),
        is_of_trees=True,
    )
    missing: float = _parameter(
        math.nan,
        "A value to read as missing, beside NaN. With 0, absent sparse entries are missing.",
        check=checks.passes(lambda value: isinstance(value, numbers.Real), "a number or NaN"),
        is_fixed=True,
    )
    categorical_features: Sequence[ColumnKey] | None = _parameter(
        None,
        "The columns, by name or position, whose integers are categories.",
        is_fixed=True,
    )
    eval_metric: EvalMetric = _parameter(
        None,
        "What `history_` records in place of the loss: 'rmse', 'mse', 'mae', 'r2'; 'log_loss', "
        "'error', 'accuracy', 'brier', 'auc'; 'ndcg@k'; a function of (y, prediction), maximised "
        "if its name ends in `_score`; or a list of them.",
    )
    early_stopping_rounds: int | None = _parameter(
        None,
        "Stop after so many rounds in which the first metric on the last evaluation set did not "
        "improve, and predict with the best round.",
        check=checks.either([None], checks.count),
    )
    validation_fraction: float | str | None = _parameter(
        None,
        "The share of rows to hold out as the last evaluation set. With `cv`, its last split is "
        "held out in place of a share; 'cv' says just that.",
        check=checks.either([None, "cv"], partial(checks.share, below=True)),
        is_fixed=True,
    )
    cv: FoldsLike | None = _parameter(
        None,
        "How rows are split wherever a fit or an experiment holds some out: a scikit-learn "
        "splitter such as `TimeSeriesSplit`, a number of folds, or a list of (train, test) rows.",
        check=checks.either([None], checks.check_folds),
        is_fixed=True,
    )
    callbacks: Callbacks = _parameter(
        None,
        "Functions that are called with the `Run` after each round. One can set its "
        "`learning_rate`, or return True to stop.",
        check=checks.either([None], checks.passes(checks.is_function_list, "a list of functions")),
    )
    warm_start: bool = _parameter(
        False,
        "Whether `fit` goes on from the rounds that are done, up to `n_estimators`.",
        check=checks.flag,
    )
    n_jobs: int | None = _parameter(
        None,
        "Threads; None is all the cores allowed. The model does not depend on it.",
        check=checks.check_n_jobs,
    )
    random_state: RandomState = _parameter(
        None,
        "The seed. With None one is drawn, and kept in `seed_`.",
    )
    verbose: bool | None = _parameter(
        None,
        "The progress bar: True always, False never, None once a fit has run for 3 seconds.",
        check=checks.either([None], checks.passes(checks.is_verbosity, "None, True or False")),
    )


FACTS: dict[str, Facts] = {each.name: each.metadata["facts"] for each in fields(Parameters)}


PART_KINDS: dict[str, type[Part]] = {  # the parameters that take a part
    "objective": Objective,
    "split_method": methods.SplitMethod,
    "chooser": Chooser,
    "criterion": Criterion,
    "leaf": LeafRule,
    "sampler": Sampler,
    "dropout": DART,
}
TO_SUBCLASS = {  # those of them that a user might give a plain function
    "split_method": "gbt.Proposer",
    "chooser": "gbt.Chooser, define choose(self, node)",
    "leaf": "gbt.LeafRule",
    "sampler": "gbt.Sampler",
}


def check_kind_of_part(name: str, value: object) -> None:
    """Say what to write in place of a class, of another parameter's part, or of a function."""
    if name not in PART_KINDS or isinstance(value, str | None | PART_KINDS[name]):
        return
    given = value if isinstance(value, type) else type(value)
    for owner in name, *PART_KINDS:
        if issubclass(given, PART_KINDS[owner]):
            fault = "an instance, not a class" if owner == name else "another kind of part"
            raise ValueError(f"{name} must be {fault}: write {owner}={given.__name__}(...)")
    if name in TO_SUBCLASS and callable(value):
        raise ValueError(
            f"{name} cannot be a function: subclass {TO_SUBCLASS[name]}, and pass an instance; "
            f"got {value!r}"
        )
