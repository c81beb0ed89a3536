"""Each library, set to grow the same trees: λ = 1, learning rate 0.1, 255 bins, no other limit."""

from collections.abc import Callable
from typing import Any

import gbt


def boosters(
    threads: int, rounds: int = 100, depth: int | None = 6, leaves: int | None = None,
    classes: int = 2, growth: str | None = None,
    ours: Any = None, xgboost: Any = None, lightgbm: Any = None,
) -> dict[str, Callable[[], Any]]:  # fmt: skip
    """With `leaves`, trees grow leaf-wise. The last three hold extra parameters."""
    common = {"n_estimators": rounds, "learning_rate": 0.1, "reg_lambda": 1.0, "n_jobs": threads}
    common |= {"min_child_weight": 1e-3, "random_state": 0}

    def scaled(factor: float) -> dict[str, Any]:
        """With several classes the peers multiply h by a factor; this takes it out again."""
        names = ["learning_rate", "reg_lambda", "min_child_weight"] * (classes > 2)
        return common | {name: common[name] * factor for name in names}

    def make_gbt() -> Any:
        order = growth or ("leafwise" if leaves else "depthwise")
        return gbt.BoostingClassifier(
            growth=order, max_depth=depth, max_leaves=leaves, verbose=False, **common, **ours or {}
        )

    def make_xgboost() -> Any:
        from xgboost import XGBClassifier

        shape = {"grow_policy": "lossguide", "max_leaves": leaves} if leaves else {}
        extra = {"tree_method": "hist", "enable_categorical": True} | (xgboost or {})
        return XGBClassifier(max_depth=depth or 0, **shape, **scaled(2), **extra)

    def make_lightgbm() -> Any:
        from lightgbm import LGBMClassifier

        return LGBMClassifier(
            max_depth=depth or -1, num_leaves=leaves or 2 ** (depth or 1), min_child_samples=1,
            verbose=-1, **scaled(classes / (classes - 1)), **lightgbm or {},
        )  # fmt: skip

    def make_quantised() -> Any:
        """Four bins of gradient, which is its default; leaves from the true gradients, as gbt's."""
        return make_lightgbm().set_params(use_quantized_grad=True, quant_train_renew_leaf=True)

    def make_catboost() -> Any:
        from catboost import CatBoostClassifier

        return CatBoostClassifier(
            iterations=rounds, depth=depth, learning_rate=0.1, l2_leaf_reg=1, border_count=254,
            bootstrap_type="No", random_strength=0, leaf_estimation_iterations=1,
            boost_from_average=True, boosting_type="Plain", thread_count=threads, verbose=0,
            allow_writing_files=False,
        )  # fmt: skip

    def make_sklearn() -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=rounds, max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=1,
            l2_regularization=1.0, early_stopping=False, random_state=0,
        )  # fmt: skip

    def make_hessboost() -> Any:
        from hessboost.sklearn import HessboostClassifier

        shape = {"grow_policy": "lossguide", "max_leaves": leaves} if leaves else {}
        return HessboostClassifier(max_depth=depth or 0, tree_method="hist", **shape, **scaled(2))

    def make_quantised_hessboost() -> Any:
        quantised = {"use_quantized_grad": True, "quant_train_renew_leaf": True}
        return make_hessboost().set_params(params=quantised)

    return {
        "gbt": make_gbt,
        "hessboost": make_hessboost,
        "hessboost quantised": make_quantised_hessboost,
        "XGBoost": make_xgboost,
        "LightGBM": make_lightgbm,
        "LightGBM quantised": make_quantised,
        "CatBoost": make_catboost,
        "scikit-learn": make_sklearn,
    }
