"""Refuse held-out rows that a scikit-learn `Pipeline` has handed on without transforming them."""

from traceback import walk_stack

from sklearn.pipeline import Pipeline


def refuse_untransformed(name: str, rows: object) -> None:
    """`rows` were given to `fit` as the argument of this name.

    Their values cannot tell: a mild scaler looks like drift, and yet ruins early stopping. What
    tells is that a pipeline among the callers was itself given this very object.
    """
    if rows is None:
        return
    for frame, _ in walk_stack(None):
        if frame.f_globals.get("__name__", "").rpartition(".")[2] != "pipeline":
            continue
        pipeline = frame.f_locals.get("self")
        params = frame.f_locals.get("params")
        if not (isinstance(pipeline, Pipeline) and isinstance(params, dict)):
            continue
        transforms = any(hasattr(step, "transform") for _, step in pipeline.steps[:-1])
        is_handed_on = any(value is rows for value in params.values())
        if transforms and is_handed_on and name not in (pipeline.transform_input or ()):
            raise ValueError(
                f"the Pipeline transforms X, but not {name}. Use validation_fraction; or enable "
                "metadata routing, give the Pipeline transform_input=['X_val'], and pass X_val "
                "and y_val to its fit"
            )
