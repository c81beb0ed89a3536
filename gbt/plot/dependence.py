"""How predictions depend on one column, with the others held as each row has them."""

from typing import Any

import numpy as np

from gbt.core.part import check_choice, check_number
from gbt.data.schema import Schema
from gbt.data.table import dense_columns, dense_rows, dense_table
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.ensemble import Ensemble
from gbt.objectives.links import LINKS
from gbt.plot.style import BLUE, GREY, axes, finish, short

MOST_CATEGORIES, MOST_VALUES = 30, 2**24


def some_rows(count: int, most: int) -> np.ndarray:
    """The same ones every time, ascending."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def grid_of(schema: Schema, f: int, values: np.ndarray, points: int) -> np.ndarray:
    """Values that the column really takes: its commonest categories, or its quantiles."""
    if f in schema.categories:
        codes, counts = np.unique(values[values < len(schema.categories[f])], return_counts=True)
        return np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) <= points:
        return distinct
    return np.unique(np.quantile(values, np.linspace(0, 1, points), method="nearest"))


def read_output(ensemble: Ensemble, output: Any) -> tuple[int, str]:
    """Which row of the predictions to show, and what to call it."""
    count, classes = len(LINKS[ensemble.link](ensemble.base[:, None])), ensemble.classes
    if output is None:
        output = int(classes is not None and len(classes) == 2)
    check_number("output", output, 0, (count if classes is None else len(classes)) - 1, whole=True)
    if classes is not None:
        return output, f"P({short(classes[output])})"
    return output, "prediction" + f" {output}" * (count > 1)


def plot_dependence(
    model: Any, X: Any, feature: Any, *, kind: str = "both", output: int | None = None,
    rows: int = 1000, points: int = 60, ax: Any = None,
) -> Any:  # fmt: skip
    """Draw each row's prediction as one column varies (Goldstein and others, 2015), and the mean.

    The mean is Friedman's partial dependence. Any offset is left out.

    Parameters
    ----------
    model : fitted estimator
    X : table
    feature : str or int
        If it has missing values, they get a place of their own at the right.
    kind : {"both", "partial", "individual"}, default "both"
        Up to 60 individual curves are drawn.
    output : int, optional
        The place of the class, target or quantile. By default the first, or of two classes the
        second.
    rows : int, default 1000
        The most rows to average over.
    points : int, default 60
        The most values to try. Of categories, the 30 commonest are tried.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_choice("kind", kind, ["both", "partial", "individual"])
    check_number("rows", rows, 1, whole=True)
    check_number("points", points, 2, whole=True)
    ensemble, table = model._fitted, model._table(X)
    schema, (output, ylabel) = ensemble.schema, read_output(ensemble, output)
    f = schema.position(feature)
    chosen = some_rows(table.n_rows, min(rows, 1 + MOST_VALUES // len(table.absent)))
    with JobThreads(model.n_jobs, len(chosen) * points * ensemble.n_kept).at_work():
        values, held = dense_columns(table, [f])[:, 0], dense_rows(table, chosen)
        grid, curves = grid_of(schema, f, values, points), []
        for held[:, f] in [*grid, *[np.nan] * int(np.isnan(values).any())]:  # noqa: B020
            curves.append(
                LINKS[ensemble.link](ensemble.raw(dense_table(held, table.absent)))[output]
            )
    return _draw(axes(ax), schema, f, grid, np.array(curves), kind, ylabel)


def _draw(
    ax: Any, schema: Schema, f: int, grid: np.ndarray, curves: np.ndarray, kind: str, ylabel: str
) -> Any:
    is_set, size = f in schema.categories, len(grid)
    x = np.arange(size) if is_set else grid
    low, high = (x[0], x[-1]) if size else (0, 0)
    aside = high + (1 if is_set else 0.12 * (high - low) or 1)
    places = [(x, curves[:size]), ([aside], curves[size:])][: 1 + (len(curves) > size)]
    for part, (at, found) in enumerate(places):
        line = "" if is_set or part else "-"
        if kind != "partial" and len(at):
            thin = {"color": GREY, "alpha": 0.35, "linewidth": 0.6, "markersize": 9}
            shown = found[:, some_rows(found.shape[1], 60)]
            ax.plot(at, shown, line or "_", **thin)[0].set_label("single rows" * (not part))
        if kind != "individual":
            style = line + "o" * (len(at) <= 25 or not line)
            ax.plot(at, found.mean(axis=1), style, color=BLUE, label="their mean" * (not part))
    is_whole = not (grid % 1).any()
    ax.xaxis.get_major_locator().set_params(integer=is_whole)
    if is_set or len(places) > 1 or schema.kinds[f] != "number":
        ticks = [
            tick for tick in (x if is_set else ax.get_xticks()) if size and low <= tick <= high
        ]
        names = [schema.words(f, float(value)) for value in (grid if is_set else ticks)]
        ticks, names = [*ticks, aside], [short(name, 14) for name in (*names, "missing")]
        count, crowded = len(ticks) - (len(places) == 1), sum(map(len, names)) > 60
        turned = {"rotation": 45, "ha": "right"} if crowded else {}
        ax.set_xticks(ticks[:count], names[:count], parse_math=False, **turned)
    return finish(ax, short(schema.title(f)), ylabel, legend=kind == "both")
