"""Resolve the parameters that are "auto", from the training data alone."""

from typing import Any

from gbt.data.dataset import Dataset

AUTO = ("n_estimators", "learning_rate")


def tune(model: Any, data: Dataset, seed: int) -> Any:
    return model
