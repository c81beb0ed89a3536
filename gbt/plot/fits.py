"""The fit, round by round, of a model of one or two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import Given
from gbt.data.table import dense_rows, dense_table
from gbt.data.targets import encode_labels, is_table
from gbt.kernels.runtime.threads import JobThreads
from gbt.objectives.links import LINKS
from gbt.plot.style import COLOURS, GREY, axes, finish, line_style, low_to_high, short


def _stages(model: Any, grid: np.ndarray, rounds: Sequence[int]) -> dict[int, np.ndarray]:
    """The prediction, the second class's probability or the likeliest class, after each count."""
    ensemble, found = model._fitted, {}
    with JobThreads(1, len(grid) * max(rounds)).at_work():
        stages = ensemble.staged(dense_table(grid, np.zeros(grid.shape[1])))
        for count, score in zip(range(1, max(rounds) + 1), stages):
            if count in rounds:
                own = LINKS[ensemble.link](score)
                labels = own[-1:] if len(own) <= 2 else own.argmax(axis=0)[None]
                found[count] = own if ensemble.classes is None else labels
    return found


def _span(values: np.ndarray, points: int) -> np.ndarray:
    finite = values[np.isfinite(values)]
    margin = 0.03 * np.ptp(finite) or 0.5
    return np.linspace(finite.min() - margin, finite.max() + margin, points)


def _rounds(count: int) -> str:
    return f"{count} round{'s' * (count > 1)}"


def plot_fit(
    model: Any, X: Any, y: Any = None, rounds: Sequence[int] | None = None, *, ax: Any = None
) -> Any:
    """Draw the data, and the model's fit after several numbers of rounds.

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
    if model.n_features_in_ > 2:
        raise ValueError(
            f"plot_fit needs a model of one or two columns, not {model.n_features_in_}"
        )
    if rounds is None:
        most = 4 if ax is None or model.n_features_in_ == 1 else np.size(ax)
        rounds = np.unique(np.geomspace(ensemble.n_kept, 1, most).round().astype(int)).tolist()
    for count in rounds:
        check_number("rounds", count, 1, ensemble.n_kept, whole=True)
    points = dense_rows(table, np.arange(table.n_rows))
    y, classes = Given(X, y).opened().y, ensemble.classes
    if is_table(y) or (points.shape[1] == 2 and ensemble.link == "sorted"):
        raise ValueError(
            "plot_fit cannot draw several targets, or several quantiles on two columns"
        )
    y = np.ravel(y)
    y = y if classes is None else encode_labels(y, classes)
    names = [short(ensemble.schema.title(f)) for f in range(points.shape[1])]
    if len(names) == 1:
        ax, grid = axes(ax), _span(points[:, 0], 800)
        ax.scatter(points[:, 0], y, 7, GREY, alpha=0.5, linewidths=0)
        for k, (count, fit) in enumerate(_stages(model, grid[:, None], rounds).items()):
            ax.plot(grid, fit.T, **line_style(k))[0].set_label(_rounds(count))
        return finish(ax, names[0], "y", legend=True)

    from matplotlib.colors import ListedColormap

    panels = np.atleast_1d(axes(ax, (3 * len(rounds), 3.1), columns=len(rounds)))
    across, up = np.meshgrid(_span(points[:, 0], 160), _span(points[:, 1], 160))
    many = classes is not None and len(classes) > 2
    colours = ListedColormap(np.resize(COLOURS, len(classes))) if many else low_to_high()
    low, high = y.min(), y.max()
    if low < 0 < high:  # the colour changes where the sign does
        low, high = -max(-low, high), max(-low, high)
    scale = {"cmap": colours, "vmin": low, "vmax": high}
    stages = _stages(model, np.column_stack([across.ravel(), up.ravel()]), rounds)
    for own, (count, fit) in zip(panels, stages.items()):
        own.pcolormesh(
            across,
            up,
            fit[0].reshape(up.shape),
            alpha=0.55 if many else 0.85,
            rasterized=True,
            **scale,
        )
        own.scatter(*points.T, 9, y, edgecolors="#444444", linewidths=0.4, **scale)
        own.set_title(_rounds(count))
        finish(own, names[0], names[1] if own is panels[0] else "")
    return panels
