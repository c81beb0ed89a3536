"""Refuse what a strategy cannot do, by name, before any data is moved."""

import inspect

from gbt.boosters.config import Config
from gbt.boosters.sampling import Sampler, read_sampler
from gbt.core.part import check_choice, check_number
from gbt.growth.methods import read_method
from gbt.objectives import losses, metrics


def refuse_what_cannot_work(config: Config, strategy: str, top_k: int, has_groups: bool) -> None:
    check_choice("strategy", strategy, ["data", "feature", "voting"])
    check_number("top_k", top_k, 1, whole=True)
    if config.booster != "gradient":
        raise ValueError(f"gbt.dask.fit trains gradient boosting, not {config.reader.owner}")
    refusal = f"strategy={strategy!r} cannot be combined with"
    if config.base_learner == "linear":
        raise ValueError(f"{refusal} base_learner='linear'")
    if config.chooser is not None:  # Each worker would ask a copy of it, and they might disagree.
        raise ValueError(f"{refusal} a chooser")
    if config.growth == "oblivious" and strategy == "voting":
        raise ValueError(f"{refusal} growth='oblivious'")

    if strategy == "feature":  # Each worker has all the rows, as one machine would.
        return
    choices = _choices_that_need_all_rows(config) + ["groups"] * has_groups
    if choices:
        raise ValueError(
            f"{refusal} {choices[0]}, which needs all the rows in one place: use strategy='feature'"
        )


def _choices_that_need_all_rows(config: Config) -> list[str]:
    """The model's choices that cannot be worked out from sums over each worker's rows."""
    method = read_method(config.split_method)
    sampler = read_sampler(config.sampler, config.subsample)
    given = config.objective
    objective = losses.FOR_NUMBERS.get(given) if isinstance(given, str) else given

    # A built-in sampler overrides `_weights`, and finds its thresholds together with the others.
    has_users_sampler = sampler is not None and type(sampler)._weights is Sampler._weights
    # A generator gives its numbers in turn, so they would depend on how the rows are shared out.
    plug_ins = getattr(config.criterion, "statistics", None), getattr(objective, "gradients", None)
    draws_numbers = any(
        function is not None and "random" in inspect.signature(function).parameters
        for function in plug_ins
    )
    is_chosen = {
        f"objective={config.objective!r}": getattr(objective, "needs_all_rows", False),
        f"leaf={config.leaf!r}": config.leaf != "constant",
        "a plug-in that names `random`": draws_numbers,
        method._needs_all_rows: bool(method._needs_all_rows),
        "a user's own sampler": has_users_sampler,
        "max_conflict_rate": config.max_conflict_rate > 0,
        "crosses": bool(config.crosses),
        "cv": config.reader.cv is not None,
        "BoostingRanker": config.reader.task == "ranks",
    }
    choices = [name for name, chosen in is_chosen.items() if chosen]
    choices += [f"{name}='auto'" for name in sorted(config.auto)]
    choices += [f"eval_metric={metric!r}" for metric in _metrics_that_are_not_means(config)]
    return choices


def _metrics_that_are_not_means(config: Config) -> list[object]:
    """A mean can be summed worker by worker. AUC, R² and a user's function cannot."""
    built_in = metrics.FOR_NUMBERS + metrics.FOR_CLASSES
    means = ["logloss", *(metric.name for metric in built_in if metric.is_mean)]
    wanted = config.eval_metric
    listed = wanted if isinstance(wanted, list | tuple) else [wanted]
    return [metric for metric in listed if metric is not None and metric not in means]
