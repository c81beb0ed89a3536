"""Find out how a peer made its leaves, so that `refit` can make new ones in the same way.

Nothing here affects predictions. So where a model does not tell, it is imported all the same, and
only `refit` asks for more.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import cast

import numpy as np
from scipy.optimize import minimize_scalar

from gbt.io.validation import READING_ERRORS
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble
from gbt.objectives.losses import Huber, Quantile, Tweedie

# The peers' losses that gbt has too.
LIGHTGBM_TWINS = """regression regression_l1 huber quantile poisson gamma tweedie binary multiclass
    lambdarank""".split()
XGBOOST_TWINS = """reg:squarederror count:poisson reg:gamma reg:tweedie binary:logistic
    multi:softmax multi:softprob rank:ndcg""".split()

MOST_TREES = 50  # The splits of so many are enough to tell η and λ.
AGREEMENT = 1e-3  # Half the splits must give the same η to within this share.


def _note_rates(ensemble: Ensemble, by_tree: Floats) -> None:
    ensemble.extras["learning_rates"] = by_tree[:: len(ensemble.rounds[0].trees)].copy()


def of_lightgbm(
    ensemble: Ensemble, objective: str, trees: list[dict[str, str]], footer: str
) -> dict[str, object]:
    """LightGBM's file has each tree's shrinkage, and the parameters of training."""
    found = dict(re.findall(r"^\[(\w+): (.*)\]$", footer, re.MULTILINE))
    with suppress(*READING_ERRORS):
        params: dict[str, object] = {
            "reg_lambda": float(found["lambda_l2"]),
            "reg_alpha": float(found["lambda_l1"]),
            "softmax_hessian": "friedman",
        }
        if objective == "quantile":
            params["objective"] = Quantile(float(found["alpha"]))
        elif objective == "huber":
            params["objective"] = Huber(float(found["alpha"]))
        elif objective == "tweedie":
            params["objective"] = Tweedie(float(found["tweedie_variance_power"]))
        is_plain = found["boosting"] != "rf" and float(found["sigmoid"]) == 1
        if is_plain and objective in LIGHTGBM_TWINS:
            _note_rates(ensemble, np.array([float(tree["shrinkage"]) for tree in trees]))
        return params
    return {}


def _last_splits(ensemble: Ensemble, weights: Floats) -> Floats:
    """Of the splits into two leaves: the gains, the leaves' values, and the leaves' H."""
    found = []
    for tree, weight in zip(ensemble.trees[:MOST_TREES], weights):
        nodes = tree.nodes
        splits = nodes[nodes["left"] >= 0]
        splits = splits[
            (nodes["left"][splits["left"]] < 0) & (nodes["left"][splits["left"] + 1] < 0)
        ]
        left = nodes[splits["left"]]
        right = nodes[splits["left"] + 1]
        values = left["value"] / weight, right["value"] / weight
        found.append([splits["gain"], *values, left["H"], right["H"]])
    return np.hstack(found)


def of_xgboost(
    ensemble: Ensemble, objective: Mapping[str, object], weights: Floats
) -> dict[str, object]:
    """XGBoost's file has neither η nor λ, but its trees give them away.

    A leaf's value is -η G / (H + λ). So for any λ, two sibling leaves tell the gain of their split
    times η², while the file has the gain itself. Under the true λ, all the splits agree on η.
    """
    with suppress(*READING_ERRORS):
        if objective["name"] not in XGBOOST_TWINS:
            return {}
        gains, left, right, h_left, h_right = _last_splits(ensemble, weights)

        def log_rates(reg_lambda: float) -> Floats:
            g_left = left * (h_left + reg_lambda)
            g_right = right * (h_right + reg_lambda)
            parent = (g_left + g_right) ** 2 / (h_left + h_right + reg_lambda)
            squares = (g_left * left + g_right * right - parent) / (2 * gains)
            return (
                np.log(squares[(squares > 0) & (squares < np.inf)]) / 2
            )  # A wrong λ may give none.

        def disagreement(reg_lambda: float) -> float:
            logs = log_rates(reg_lambda)
            return (
                float(np.median(np.abs(logs - np.median(logs))))
                if len(logs) > len(gains) / 2
                else 1e9
            )

        if not len(gains):
            return {}
        reg_lambda = 1.0  # its default
        if disagreement(reg_lambda) > AGREEMENT / 1000:
            grid = np.append(0, np.logspace(-3, 5, 65))
            best = int(np.argmin([disagreement(point) for point in grid]))
            bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
            search = minimize_scalar(disagreement, bounds=bounds, options={"xatol": 1e-7})
            reg_lambda = min([0.0, float(f"{search.x:.4g}")], key=disagreement)
        if disagreement(reg_lambda) > AGREEMENT:
            return {}

        params: dict[str, object] = {"reg_lambda": reg_lambda, "softmax_hessian": "doubled"}
        if objective["name"] == "reg:tweedie":
            options = cast(Mapping[str, str], objective["tweedie_regression_param"])
            params["objective"] = Tweedie(float(options["tweedie_variance_power"]))
        rate = float(f"{np.exp(np.median(log_rates(reg_lambda))):.5g}")
        _note_rates(ensemble, rate * weights)
        return params
    return {}
