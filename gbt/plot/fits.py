"""Draw the fit, round by round, of a model of one or two columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.targets import encode_labels, is_table
from gbt.data.types import ColumnLike
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble
from gbt.objectives.links import LINKS
from gbt.plot import views
from gbt.plot.classes import class_colours, name_classes
from gbt.plot.style import GREY, Panels, finish, line_style, name_ticks, panels, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.fitted import FittedModel


def _stages(ensemble: Ensemble, view: views.View, rounds: Sequence[int]) -> dict[int, Floats]:
    """Predict the grid after each number of rounds, as [output, row].

    A classifier gives the second class's probability, or of more classes the likeliest.
    """
    stages = {}
    with JobThreads(1, len(view.grid) * max(rounds)).at_work():
        scores = ensemble.staged(view.table)
        for count, score in zip(range(1, max(rounds) + 1), scores):
            if count not in rounds:
                continue
            prediction = LINKS[ensemble.link](score)
            if ensemble.classes is None:
                stages[count] = prediction
            elif len(prediction) <= 2:
                stages[count] = prediction[-1:]
            else:
                stages[count] = prediction.argmax(axis=0)[None].astype(float)
    return stages


def _rounds_text(count: int) -> str:
    return "1 round" if count == 1 else f"{count} rounds"


def _draw_on_one(
    ax: Axes, ensemble: Ensemble, view: views.View, y: Floats, rounds: Sequence[int]
) -> Axes:
    classes = ensemble.classes
    colours = GREY if classes is None else class_colours(len(classes))[y.astype(int)].tolist()
    ax.scatter(view.points[:, 0], y, 7, colours, alpha=0.5, linewidths=0)
    lines = []
    for k, (count, fit) in enumerate(_stages(ensemble, view, rounds).items()):
        style = line_style(k, len(rounds))
        if classes is not None:  # The colours then belong to the classes.
            style["color"] = str(0.7 - 0.5 * (k + 1) / len(rounds))
        lines.append(ax.plot(view.grid[:, 0], fit.T, **style)[0])
        lines[-1].set_label(_rounds_text(count))
    (xlabel,) = views.mark_axes(ax, ensemble, view)
    if classes is None:
        return finish(ax, xlabel, "y", legend=True)
    name_classes(ax, classes, lines)
    if len(classes) <= 2:
        return finish(ax, xlabel, f"P({short(classes[-1])})")
    name_ticks(ax.yaxis, classes)
    return finish(ax, xlabel, "the likeliest class")


def _draw_on_two(
    row_of_axes: np.ndarray, ensemble: Ensemble, view: views.View, y: Floats, rounds: Sequence[int]
) -> None:
    n_classes = 0 if ensemble.classes is None else len(ensemble.classes)
    scale = views.colour_scale(y, n_classes)
    if ensemble.classes is not None:
        name_classes(row_of_axes[0], ensemble.classes, place="upper left")
    for ax, (count, fit) in zip(row_of_axes, _stages(ensemble, view, rounds).items()):
        views.paint(ax, view, fit[0], scale, 0.55 if n_classes > 2 else 0.85)
        views.dot(ax, view, y, scale, 9)
        ax.set_title(_rounds_text(count))
        xlabel, ylabel = views.mark_axes(ax, ensemble, view)
        finish(ax, xlabel, ylabel if ax is row_of_axes[0] else "")


def plot_fit(
    model: FittedModel,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    rounds: Sequence[int] | None = None,
    *,
    ax: Panels | None = None,
) -> Panels:
    """Draw the data, and the model's fit after several numbers of rounds. Any offset is left out.

    Parameters
    ----------
    model : fitted estimator
        Of one or two columns.
    X, y
        The points to draw.
    rounds : list of int, optional
        By default up to four, from the first to the last.
    ax : Axes, or for two columns one for each of `rounds`, optional

    Returns
    -------
    Axes, or for two columns an array of them
    """
    ensemble, table = model._fitted, model._table(X)
    n_features = model.n_features_in_
    if n_features > 2:
        raise ValueError(f"plot_fit needs a model of one or two columns, not {n_features}")
    if rounds is None:
        most = 4 if ax is None or n_features == 1 else np.asarray(ax, object).size
        rounds = np.unique(np.geomspace(ensemble.n_kept, 1, most).round().astype(int)).tolist()
    for count in rounds:
        check_number("rounds", count, 1, ensemble.n_kept, whole=True)
    view = views.on_columns(ensemble, table, np.arange(table.n_rows))
    given_y = Given(X, y).opened().y
    if is_table(given_y) or (n_features == 2 and ensemble.link == "sorted"):
        raise ValueError(
            "plot_fit cannot draw several targets, or several quantiles on two columns"
        )
    targets = np.asarray(given_y).ravel()
    if ensemble.classes is not None:
        targets = encode_labels(targets, ensemble.classes)
    if n_features == 1:
        return _draw_on_one(panels(ax, (6.4, 3.8), 1)[0], ensemble, view, targets, rounds)
    row_of_axes = panels(ax, (3 * len(rounds), 3.1), len(rounds))
    _draw_on_two(row_of_axes, ensemble, view, targets, rounds)
    return row_of_axes
