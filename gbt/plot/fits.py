"""Draw the fit, round by round, of a model of one or two columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.table import dense_rows
from gbt.data.targets import encode_labels, is_table
from gbt.data.types import ColumnLike
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble
from gbt.objectives.links import LINKS
from gbt.plot.dates import time_ticks
from gbt.plot.style import (
    COLOURS,
    GREY,
    Panels,
    finish,
    line_style,
    low_to_high,
    panels,
    short,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.fitted import FittedModel


def _stages(ensemble: Ensemble, grid: Floats, rounds: Sequence[int]) -> dict[int, Floats]:
    """Predict the grid after each number of rounds, as [output, row].

    A classifier gives the second class's probability, or of more classes the likeliest.
    """
    stages = {}
    with JobThreads(1, len(grid) * max(rounds)).at_work():
        scores = ensemble.staged(ensemble.schema.made_up(grid))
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


def _even_grid(values: Floats, points: int) -> Floats:
    finite = values[np.isfinite(values)]
    margin = 0.03 * np.ptp(finite) or 0.5
    return np.linspace(finite.min() - margin, finite.max() + margin, points)


def _rounds_text(count: int) -> str:
    return "1 round" if count == 1 else f"{count} rounds"


def _draw_on_one(ax: Axes, ensemble: Ensemble, x: Floats, y: Floats, rounds: Sequence[int]) -> Axes:
    # An even grid would miss the steps where the rows are dense, so both sides of each are added.
    grid = _even_grid(x, 800)
    thresholds = ensemble.predictor.nodes["threshold"] if ensemble.trees else np.empty(0)
    steps = thresholds[(grid[0] < thresholds) & (thresholds < grid[-1])]
    grid = np.unique(np.concatenate([grid, steps, np.nextafter(steps, np.inf)]))
    ax.scatter(x, y, 7, GREY, alpha=0.5, linewidths=0)
    for k, (count, fit) in enumerate(_stages(ensemble, grid[:, None], rounds).items()):
        ax.plot(grid, fit.T, **line_style(k, len(rounds)))[0].set_label(_rounds_text(count))
    time_ticks(ax.xaxis, ensemble.schema, 0)
    return finish(ax, short(ensemble.schema.title(0)), "y", legend=True)


def _draw_on_two(
    row_of_axes: np.ndarray, ensemble: Ensemble, points: Floats, y: Floats, rounds: Sequence[int]
) -> None:
    from matplotlib.colors import ListedColormap

    n_classes = 0 if ensemble.classes is None else len(ensemble.classes)
    colours = ListedColormap(np.resize(COLOURS, n_classes)) if n_classes > 2 else low_to_high()
    alpha = 0.55 if n_classes > 2 else 0.85
    low, high = y.min(), y.max()
    if low < 0 < high:  # The colour then changes where the sign does.
        high = max(-low, high)
        low = -high
    scale = {"cmap": colours, "vmin": low, "vmax": high}
    across, up = np.meshgrid(_even_grid(points[:, 0], 160), _even_grid(points[:, 1], 160))
    stages = _stages(ensemble, np.column_stack([across.ravel(), up.ravel()]), rounds)
    xlabel, ylabel = (short(ensemble.schema.title(feature)) for feature in range(2))
    for ax, (count, fit) in zip(row_of_axes, stages.items()):
        ax.pcolormesh(across, up, fit[0].reshape(up.shape), alpha=alpha, rasterized=True, **scale)
        ax.scatter(*points.T, 9, y, edgecolors="#444444", linewidths=0.4, **scale)
        ax.set_title(_rounds_text(count))
        time_ticks(ax.xaxis, ensemble.schema, 0)
        time_ticks(ax.yaxis, ensemble.schema, 1)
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
    points = dense_rows(table, np.arange(table.n_rows))[:, :n_features]
    given_y = Given(X, y).opened().y
    if is_table(given_y) or (n_features == 2 and ensemble.link == "sorted"):
        raise ValueError(
            "plot_fit cannot draw several targets, or several quantiles on two columns"
        )
    targets = np.asarray(given_y).ravel()
    if ensemble.classes is not None:
        targets = encode_labels(targets, ensemble.classes)
    if n_features == 1:
        return _draw_on_one(panels(ax, (6.4, 3.8), 1)[0], ensemble, points[:, 0], targets, rounds)
    row_of_axes = panels(ax, (3 * len(rounds), 3.1), len(rounds))
    _draw_on_two(row_of_axes, ensemble, points, targets, rounds)
    return row_of_axes
