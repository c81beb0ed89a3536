"""Each parameter is described once; an estimator's docstring lists those that it has."""

import inspect
import textwrap
from dataclasses import fields
from typing import TypeVar

from gbt.estimators.base import Model

Estimator = TypeVar("Estimator", bound=Model)

PARAMETERS = {
    "objective": "The loss: a name or an `Objective`. For numbers: 'squared', 'absolute', 'huber', "
    "'quantile', 'poisson', 'gamma', 'tweedie', 'normal', 'cox'. "
    "For classes: 'log_loss' ('logistic' for two, "
    "'softmax' for more), 'exponential'. For rankings: 'lambdamart'.",
    "n_estimators": "The number of rounds. In gradient boosting, 'auto' chooses it by "
    "cross-validation.",
    "learning_rate": "Multiplies each round's step. In gradient boosting, 'auto' chooses it from "
    "the data.",
    "step": "'newton' splits on g and h. 'gradient' splits on g alone, then refits each leaf.",
    "base_learner": "'tree', or 'linear' for coordinate descent on a linear model.",
    "outputs": "With several classes, targets or scores: 'separate' grows a tree for each, and "
    "'shared' one tree with a vector in each leaf. In gradient boosting, 'auto' shares from six "
    "classes on, where the other parameters allow it.",
    "leaf": "'constant', or a `LinearLeaves`, `HonestLeaves` or `LeafRule`.",
    "crosses": "Whether to add the sums, products and linear scores of columns that a trial "
    "finds useful. 'auto' keeps them only if they lower the held-out loss.",
    "split_method": "'hist', 'exact', 'approx', 'local', or a `Hist`, `Approx` or `Proposer`.",
    "growth": "'depthwise', 'leafwise' (the largest gain first) or 'oblivious' (one split for "
    "each level).",
    "max_depth": "The most splits between the root and a leaf; None is no limit. In gradient "
    "boosting, 'auto' chooses it by cross-validation.",
    "max_leaves": "None is no limit. 'auto' is 31 for leaf-wise growth, and otherwise None.",
    "criterion": "How a split is scored. On gradients: 'newton', or its special case 'variance', "
    "or a function of (g_left, h_left, g_right, h_right). On classes: 'gini', 'entropy', "
    "'gain_ratio', 'error', or a function of the (left, right) arrays of class weights. "
    "On statistics of your own: a `Criterion`.",
    "min_split_gain": "γ, the price of a leaf: a split must gain more.",
    "prune": "Whether to grow without γ, and then remove from below the splits that gain less, as "
    "XGBoost's exact method does. A weak split then stays if a strong one lies below it.",
    "ccp_alpha": "α of cost-complexity pruning, as in scikit-learn: a branch must lower the mean "
    "impurity by more than this for each split. For a single tree, 'auto' chooses it by "
    "cross-validation.",
    "min_samples_leaf": "The fewest drawn rows in a leaf, whatever their weights.",
    "min_child_weight": "The least H in a leaf. In gradient boosting, 'auto' is 0.001 times the "
    "default λ.",
    "min_weight_fraction_leaf": "The least H in a leaf, as a share of the total sample weight.",
    "reg_lambda": "λ, the L2 penalty on leaf weights or coefficients. In gradient boosting, "
    "'auto' is 1, or less in proportion where the weights or the loss's h are small.",
    "reg_alpha": "α, the L1 penalty on leaf weights or coefficients.",
    "category_smoothing": "When categories are ordered, each is pulled towards the node's G/H as "
    "if by this much more H. In gradient boosting, 'auto' is 10 times the default λ.",
    "category_search": "'sets' orders a node's categories by its own G/H. 'means' orders them "
    "once, by cross-fitted mean residuals. 'auto' takes the means where categories are rare.",
    "calibration": "True trains more models on folds of the rows, by which a regressor gives "
    "`predict_interval`, and a classifier corrects its probabilities. 'auto' corrects only "
    "'normal' and quantile models, so that their intervals hold on new rows. None does nothing.",
    "subsample": "The share of rows that each round draws, uniformly and without replacement.",
    "sampler": "'goss', 'mvs', or a `GOSS`, `MVS` or `Sampler`; in place of `subsample`.",
    "colsample_bytree": "The share of columns that a tree draws.",
    "colsample_bylevel": "The share of the tree's columns that a level draws.",
    "colsample_bynode": "The share of the level's columns that a node draws.",
    "max_features": "The columns that a node draws: a count, a share, 'sqrt', 'log2' or None. "
    "One that finds no split draws again, twice as many.",
    "dropout": "'dart' or a `DART`, to fit each round with some earlier ones left out.",
    "category_penalty": "When candidates compete, a set of categories loses this many times the "
    "gain that so many categories would reach by chance.",
    "gain_noise": "When candidates compete, each gain is cut by a random share of up to this much.",
    "gradient_bits": "Find splits from g and h rounded at random to so many bits, 2 to 16. Leaves "
    "still come from the true ones.",
    "monotone_constraints": "{feature: 1 or -1}, by name or position, or a list for all columns: "
    "every raw score rises, or falls, with that feature.",
    "interaction_constraints": "Lists of features. Those on one path must all lie in one list; a "
    "feature in no list is split only with itself.",
    "softmax_hessian": "With K > 2 classes, h is p(1 - p) times 1 ('diagonal'), K / (K - 1) "
    "('friedman', as in LightGBM) or 2 ('doubled', as in XGBoost).",
    "base_score": "The first raw score. None is the constant of the lowest loss.",
    "loss": "How a row's error becomes its loss: 'linear', 'square' or 'exponential'.",
    "bootstrap": "Whether each tree draws its rows, with replacement.",
    "max_samples": "How many draws: a count, a share of the rows, or None for one for each row.",
    "oob_score": "Whether to score each row by the trees that did not draw it.",
    "class_weight": "{label: weight} or 'balanced'; it multiplies the training rows' weights.",
    "bundling": "Whether sparse columns may share a column of bins (EFB).",
    "max_conflict_rate": "The share of rows in which a bundle's columns may collide.",
    "missing": "A value to read as missing, beside NaN. With 0, absent sparse entries are missing.",
    "categorical_features": "The columns, by name or position, whose integers are categories.",
    "eval_metric": "What `history_` records in place of the loss: 'rmse', 'mse', 'mae', 'r2'; "
    "'log_loss', 'error', 'accuracy', 'brier', 'auc'; 'ndcg@k'; a function of (y, prediction), "
    "maximised if its name ends in `_score`; or a list of them.",
    "early_stopping_rounds": "Stop after so many rounds in which the first metric on the last "
    "evaluation set did not improve, and predict with the best round.",
    "validation_fraction": "The share of rows to hold out as the last evaluation set. With `cv`, "
    "its last split is held out in place of a share; 'cv' says just that.",
    "cv": "How rows are split wherever a fit or an experiment holds some out: a scikit-learn "
    "splitter such as `TimeSeriesSplit`, a number of folds, or a list of (train, test) rows.",
    "callbacks": "Functions that are called with the `Run` after each round. One can set its "
    "`learning_rate`, or return True to stop.",
    "warm_start": "Whether `fit` goes on from the rounds that are done, up to `n_estimators`.",
    "n_jobs": "Threads; None is all the cores allowed. The model does not depend on it.",
    "random_state": "The seed. With None one is drawn, and kept in `seed_`.",
    "verbose": "The progress bar: True always, False never, None once a fit has run for 3 seconds.",
}


def documented(estimator: type[Estimator]) -> type[Estimator]:
    """Add a NumPy-style Parameters section to an estimator's docstring."""
    defaults = {field.name: field.default for field in fields(estimator)}
    lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
    for name in sorted(defaults, key=list(PARAMETERS).index):
        text = textwrap.fill(PARAMETERS[name], 92, initial_indent="    ", subsequent_indent="    ")
        lines += [f"{name} : default {defaults[name]!r}", text]
    estimator.__doc__ = "\n".join(lines)
    return estimator
