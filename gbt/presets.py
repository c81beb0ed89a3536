"""Sets of parameters. Each suits both estimators: `BoostingClassifier(**presets.xgboost())`."""

from gbt.growth.methods import Hist

__all__ = ["accurate", "friedman", "lightgbm", "xgboost"]


def xgboost() -> dict[str, object]:
    """XGBoost's defaults."""
    return {
        "step": "newton",
        "learning_rate": 0.3,
        "max_depth": 6,
        "reg_lambda": 1.0,
        "min_split_gain": 0.0,
        "min_samples_leaf": 1,
        "min_child_weight": 1.0,
        "split_method": Hist(256),
        "softmax_hessian": "doubled",
        "category_smoothing": 0.0,
        "category_search": "sets",
        "calibration": None,
    }


def lightgbm() -> dict[str, object]:
    """LightGBM's defaults."""
    return {
        "step": "newton",
        "growth": "leafwise",
        "max_leaves": 31,
        "max_depth": None,
        "reg_lambda": 0.0,
        "min_split_gain": 0.0,
        "min_samples_leaf": 20,
        "min_child_weight": 1e-3,
        "calibration": None,
        "softmax_hessian": "friedman",
    }


def friedman() -> dict[str, object]:
    """Friedman's gradient boosting machine (2001), with scikit-learn's defaults for it."""
    return {
        "step": "gradient",
        "split_method": "exact",
        "max_depth": 3,
        "reg_lambda": 0.0,
        "min_split_gain": 0.0,
        "min_samples_leaf": 1,
        "min_child_weight": 0.0,
        "calibration": None,
        "softmax_hessian": "friedman",
    }


def accurate() -> dict[str, object]:
    """The lowest held-out loss without tuning, at the price of a cross-validation in `fit`."""
    return {
        "n_estimators": "auto",
        "learning_rate": "auto",
        "max_depth": "auto",
        "outputs": "auto",
        "crosses": "auto",
        "subsample": 0.7,
        "colsample_bynode": "auto",
        "gain_noise": 0.8,
    }
