"""Tell the user when the rounds that were asked for do not do what they seem to."""

from gbt.core.notices import warn


def review_warm_start(had_rounds: int, has_rounds: int, wanted: int) -> None:
    if had_rounds and has_rounds == had_rounds:
        cause = "raise n_estimators" if wanted <= had_rounds else "training had stopped early"
        warn(
            f"warm_start added nothing to the {had_rounds} rounds that were done, so the model is "
            f"as it was: {cause}, or set warm_start=False to fit anew"
        )
