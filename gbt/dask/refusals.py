"""What a strategy cannot do is refused by name, before any work starts."""

import inspect
from typing import Any

from gbt.boosters import sampling
from gbt.boosters.config import Config
from gbt.core.part import check_choice, check_number
from gbt.growth.methods import Exact, is_local, read_method
from gbt.objectives import losses, metrics


def _needs_all_rows(config: Config) -> dict[str, Any]:
    method, wanted = read_method(config.split_method), config.eval_metric
    sampler = sampling.read_sampler(config.sampler, config.subsample)
    means = [own.name for own in metrics.FOR_NUMBERS + metrics.FOR_CLASSES if own.is_mean]
    wanted = wanted if isinstance(wanted, list | tuple) else [wanted]
    objective, statistics = config.objective, getattr(config.criterion, "statistics", None)
    if isinstance(objective, str):
        objective = losses.FOR_NUMBERS.get(objective)
    functions = statistics, getattr(objective, "gradients", None)
    return {
        f"objective={config.objective!r}": getattr(objective, "needs_all_rows", False),
        f"leaf={config.leaf!r}": config.leaf != "constant",
        "a plug-in that names `random`": any(
            function and "random" in inspect.signature(function).parameters
            for function in functions
        ),
        "split_method='exact'": isinstance(method, Exact),
        "local proposals": is_local(method),
        "a Proposer with every_tree": getattr(method, "every_tree", False),
        "a user's own sampler": sampler is not None
        and type(sampler)._weights is sampling.Sampler._weights,
        "max_conflict_rate": config.max_conflict_rate,
        "BoostingRanker": config.reader.task == "ranks",
        **{f"{name}='auto'": True for name in sorted(config.auto)},
        **{f"eval_metric={own!r}": own not in [None, "logloss", *means] for own in wanted},
    }


def refuse_what_cannot_work(config: Config, strategy: str, top_k: int) -> None:
    check_choice("strategy", strategy, ["data", "feature", "voting"])
    check_number("top_k", top_k, 1, whole=True)
    if config.booster != "gradient":
        raise ValueError(f"gbt.dask.fit trains gradient boosting, not {config.reader.owner}")
    found = {
        "base_learner='linear'": config.base_learner == "linear",
        "growth='oblivious'": config.growth == "oblivious" and strategy == "voting",
    }
    for name in filter(found.get, found):
        raise ValueError(f"strategy={strategy!r} cannot be combined with {name}")
    found = {} if strategy == "feature" else _needs_all_rows(config)
    for name in filter(found.get, found):
        raise ValueError(
            f"strategy={strategy!r} cannot be combined with {name}, which needs all the rows "
            "in one place: use strategy='feature'"
        )
