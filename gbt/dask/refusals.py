"""What a strategy cannot do is refused by name, before any work starts."""

from typing import Any

from gbt import metrics, sampling
from gbt.boosters.tuning import AUTO
from gbt.estimators.boosting import Boosting
from gbt.part import check_choice, check_number
from gbt.splitters.methods import Exact, is_local, read_method


def _needs_all_rows(model: Any) -> dict[str, Any]:
    method, sampler = (
        read_method(model.split_method),
        sampling.read_sampler(model.sampler, model.subsample),
    )
    means = [own.name for own in metrics.FOR_NUMBERS + metrics.FOR_CLASSES if own.is_mean]
    wanted = (
        model.eval_metric if isinstance(model.eval_metric, list | tuple) else [model.eval_metric]
    )
    return {
        "split_method='exact'": isinstance(method, Exact),
        "local proposals": is_local(method),
        "a Proposer with every_tree": getattr(method, "every_tree", False),
        "a user's own sampler": sampler is not None
        and type(sampler)._weights is sampling.Sampler._weights,
        "max_conflict_rate": model.max_conflict_rate,
        "BoostingRanker": model._ranks,
        **{f"{name}='auto'": model._is_auto(name) for name in AUTO},
        **{f"eval_metric={own!r}": own not in [None, "logloss", *means] for own in wanted},
    }


def refuse_what_cannot_work(model: Any, strategy: str, top_k: int) -> None:
    check_choice("strategy", strategy, ["data", "feature", "voting"])
    check_number("top_k", top_k, 1, whole=True)
    if not isinstance(model, Boosting):
        raise ValueError(f"gbt.dask.fit trains gradient boosting, not {type(model).__name__}")
    model._check()
    found = {
        "base_learner='linear'": model.base_learner == "linear",
        "growth='oblivious'": model.growth == "oblivious" and strategy == "voting",
    }
    for name in filter(found.get, found):
        raise ValueError(f"strategy={strategy!r} cannot be combined with {name}")
    found = {} if strategy == "feature" else _needs_all_rows(model)
    for name in filter(found.get, found):
        raise ValueError(
            f"strategy={strategy!r} cannot be combined with {name}, which needs all the rows "
            "in one place: use strategy='feature'"
        )
