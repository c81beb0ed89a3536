"""What gbt calls the parameters of XGBoost, LightGBM and scikit-learn."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

# What to use in gbt, and the peers' names that it answers.
_NAMES = {
    "max_leaves": "num_leaves max_leaf_nodes num_leaf",
    "learning_rate": "eta shrinkage_rate",
    "min_split_gain, at half the value": "gamma min_split_loss min_gain_to_split",
    "min_split_gain, at this value times the total sample weight (and halved, for a regressor)": (
        "min_impurity_decrease"
    ),
    "min_child_weight, at this value times the total H": "min_weight_fraction_leaf",
    "min_split_gain with prune=True": "ccp_alpha",
    "split_method": "tree_method updater splitter",
    "split_method=Hist(max_bins=...)": "max_bin max_bins",
    "split_method=Approx(eps=...)": "sketch_eps",
    "growth": "grow_policy",
    "n_estimators": "num_boost_round num_round num_iterations num_trees max_iter iterations",
    "reg_lambda": "lambda lambda_l2 l2_regularization l2_leaf_reg",
    "reg_alpha": "alpha lambda_l1",
    "min_samples_leaf": "min_child_samples min_data_in_leaf min_data",
    "min_child_weight": "min_sum_hessian_in_leaf",
    "subsample": "bagging_fraction bagging_freq subsample_freq",
    "colsample_bytree": "feature_fraction",
    "colsample_bynode": "feature_fraction_bynode max_features",
    "sampler": "data_sample_strategy sampling_method",
    "sampler=GOSS(...)": "top_rate other_rate",
    "base_learner, or dropout=DART()": "booster boosting boosting_type",
    "dropout=DART(...)": "rate_drop drop_rate skip_drop max_drop",
    "bundling": "enable_bundle",
    "objective": "loss loss_function",
    "eval_metric": "metric scoring",
    "early_stopping_rounds": "early_stopping_round early_stopping n_iter_no_change",
    "class_weight": "scale_pos_weight is_unbalance",
    "monotone_constraints": "monotonic_cst",
    "interaction_constraints": "interaction_cst",
    "category_smoothing": "cat_smooth",
    "a DataFrame column of dtype 'category'": "enable_categorical",
    "categorical_features": "categorical_feature cat_features",
    "outputs='shared'": "multi_strategy",
    "leaf=LinearLeaves()": "linear_tree linear_lambda",
    "gradient_bits": "use_quantized_grad num_grad_quant_bins",
    "missing=0": "zero_as_missing",
    "max_depth": "depth",
    "reg_lambda to shorten steps (a log link caps them)": "max_delta_step poisson_max_delta_step",
    "category_search, category_penalty or category_smoothing, which come nearest": (
        "cat_l2 min_data_per_group max_cat_threshold max_cat_to_onehot"
    ),
    "n_jobs": "nthread num_threads thread_count",
    "random_state": "seed random_seed",
    "verbose": "verbosity silent",
}
OF_ROWS = "sample_weight", "groups", "offset", "qid", "side"
MISSPELT = 0.8  # A name must be this like a known one to be taken for a misspelling of it.
OURS = {theirs: ours for ours, names in _NAMES.items() for theirs in names.split()}


def refuse_unknown(
    owner: str, given: Iterable[str], known: Collection[str], error: type[Exception]
) -> None:
    """Raise `error` for a parameter that is not known, with gbt's name for it if there is one."""
    for name in given:
        if name in known:
            continue
        hints = [OURS[name]] if name in OURS else get_close_matches(name, known, 1, MISSPELT)
        if name in OF_ROWS:
            hints = [f"fit(X, y, {name}=...)"]
        advice = f": in gbt, use {hints[0]}" if hints and hints[0] != name else ""
        raise error(f"Invalid parameter {name!r} for {owner}{advice}")
