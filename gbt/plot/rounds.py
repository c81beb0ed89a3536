"""Draw one round of training as three panels, or play many rounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.types import ColumnLike
from gbt.kernels.types import Floats
from gbt.model.ensemble import MEDIAN, SUM
from gbt.plot import views
from gbt.plot.classes import class_colour, class_colours, name_classes
from gbt.plot.round_steps import Step, Story, tell
from gbt.plot.style import BLUE, GREY, RED, Panels, finish, for_font, number, panels, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

    from gbt.estimators.fitted import FittedModel
    from gbt.plot.player import Player

INCHES = 11.5, 3.7
MOST_FRAMES = 30
LARGEST_DOT = 400.0


class Painter:
    """Draws any step of a story, on scales that hold all its steps."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.view = story.view
        ensemble = story.ensemble
        self.classes = ensemble.classes
        self.n_classes = 0 if self.classes is None else len(self.classes)
        self.is_sum = ensemble.combine == SUM
        self.is_adaboost = ensemble.kept[0].error is not None
        self.score = min(story.output, len(ensemble.base) - 1)  # Two classes may share a score.
        self.area = float(np.clip(2500 / len(story.y), 6, 36))
        # A classifier's curve is one class's probability, so the rows of that class lie at 1.
        self.heights = story.y if self.classes is None else (story.y == story.output) * 1.0

        steps = story.steps
        fits = [fit for step in steps for fit in (step.before, step.after) if fit is not None]
        self.fit_range = _extremes([self.heights, *(fit[story.output] for fit in fits)])
        trees = [self._tree(step) for step in steps]
        if self.is_sum:
            self.tree_range = _extremes([*trees, *(step.residuals for step in steps)])
        else:
            self.tree_range = self.fit_range = _extremes([self.fit_range, *trees])

    def _tree(self, step: Step) -> Floats:
        """What the new tree says, before the learning rate. A vote is 1 or 0."""
        if self.is_sum:
            return step.tree[self.score] / (self.story.ensemble.kept[step.round].rate or 1)
        if self.is_adaboost and self.n_classes:
            return (step.tree.argmax(axis=0) == self.story.output) * 1.0
        return step.tree[self.score]

    def _residual_scale(self) -> ScalarMappable:
        """A residual that speaks for a class has that class's colour."""
        from matplotlib.colors import LinearSegmentedColormap

        scale = views.colour_scale(np.append(self.tree_range, -self.tree_range))
        if self.n_classes:
            code = self.story.output
            against = class_colour(1 - code) if self.n_classes == 2 else GREY
            colours = [against, "#F4F4F4", class_colour(code)]
            scale.set_cmap(LinearSegmentedColormap.from_list("residuals", colours))
        return scale

    def _areas(self, weights: Floats) -> Floats:
        """Make each dot's area proportional to its row's weight."""
        areas = self.area * weights / (weights.mean() or 1)
        return areas * min(1, LARGEST_DOT / (areas.max() or 1))

    def _dots(self, ax: Axes, heights: Floats, areas: Floats | float, label: str) -> None:
        colours = [GREY]
        if self.n_classes:
            colours = class_colours(self.n_classes)[self.story.y.astype(int)].tolist()
        x = self.view.points[:, 0]
        order = 3 if self.n_classes else 1  # A vote of 0 or 1 would hide the rows that lie there.
        ax.scatter(x, heights, areas, colours, alpha=0.6, linewidths=0, label=label, zorder=order)

    def _curve(self, ax: Axes, values: Floats, colour: str, label: str, dashes: str = "-") -> None:
        x = self.view.grid[:, 0]
        if self.view.is_lined_up:
            ax.plot(x, values, ".", color=colour, markersize=self.area**0.5, label=label)
        else:
            ax.plot(
                x, values, dashes, color=colour, linewidth=1.6 if dashes == "-" else 1, label=label
            )

    def _plane(self, ax: Axes, fit: Floats | None, areas: Floats | float) -> ScalarMappable:
        """Draw y over a prediction, which of more than two classes is the likeliest."""
        scale = views.colour_scale(self.fit_range, self.n_classes)
        if fit is not None:
            if self.n_classes > 2:
                values = fit.argmax(axis=0)
            else:
                values = fit[-1 if self.n_classes else min(self.story.output, len(fit) - 1)]
            views.paint(ax, self.view, values, scale, 0.45 if self.n_classes else 0.85)
        views.dot(ax, self.view, self.story.y, scale, areas)
        return scale

    def _ink(self, ax: Axes) -> str:
        """The colour of the fit. It is not one that a class has."""
        from matplotlib.colors import to_hex

        return to_hex(ax.xaxis.label.get_color()) if self.n_classes else BLUE

    def _draw_fit(self, ax: Axes, fit: Floats | None, earlier: Floats | None = None) -> None:
        if self.view.shape:
            self._plane(ax, fit, self.area)
            return
        self._dots(ax, self.heights, self.area, "_y")
        if earlier is not None and not self.view.is_lined_up:
            self._curve(ax, earlier[self.story.output], GREY, "before", "--")
        if fit is not None:
            self._curve(ax, fit[self.story.output], self._ink(ax), "fit")
        _set_heights(ax, self.fit_range)

    def _draw_tree(self, ax: Axes, step: Step) -> None:
        tree = self._tree(step)
        if self.view.shape and self.is_sum:
            scale = self._residual_scale()
            views.paint(ax, self.view, tree, scale, 0.85)
            views.dot(ax, self.view, step.residuals, scale, self.area)
        elif self.view.shape:
            fit = step.tree.clip(0, 1) if self.n_classes else step.tree
            self._plane(ax, fit, self._areas(step.weights))
        else:
            if self.is_sum:
                ax.axhline(0, color=GREY, linewidth=0.6)
                self._dots(ax, step.residuals, self.area, "_residuals")
            else:
                self._dots(ax, self.heights, self._areas(step.weights), "_weights")
            self._curve(ax, tree, self._ink(ax) if self.n_classes else RED, "new tree")
            _set_heights(ax, self.tree_range)

    def _titles(self, step: Step) -> list[str]:
        ensemble = self.story.ensemble
        added = ensemble.kept[step.round]
        so_far = f"The fit before round {step.round}"
        if step.before is None:
            so_far = "Before round 0: no trees yet"
        if self.is_sum:
            whose = ""
            if self.classes is not None:
                whose = f" of {short(self.classes[self.story.output], 12)}"
            tree = f"The residuals{whose}, and the new tree"
            summed = "fit" if ensemble.link == "identity" else "score"
            result = f"The sum: {summed} + {number(added.rate * added.weight)} × tree"
            if added.dropped:
                result += f", {len(added.dropped)} shrunk"
        elif self.is_adaboost:
            tree = "The weights (as areas), and the new tree"
            how = "median" if ensemble.combine == MEDIAN else "vote"
            result = f"The weighted {how}, with α = {number(added.weight)}"
        else:
            tree = "The rows drawn, and the new tree"
            result = f"The mean of {step.round + 1} trees" if step.round else "The first tree"
        if added.calibration is not None:
            result += ", calibrated"
        return [so_far, tree, result]

    def draw(self, three: np.ndarray, step: Step) -> None:
        """Draw the fit so far, the new tree over what it was fitted to, and the two together."""
        left, middle, right = three
        self._draw_fit(left, step.before)
        self._draw_tree(middle, step)
        self._draw_fit(right, step.after, step.before)
        if self.classes is not None:
            name_classes(left, self.classes, place="upper left" if self.view.shape else "best")
        height = "y" if self.story.output_name == "prediction" else self.story.output_name
        for ax, title in zip(three, self._titles(step)):
            ax.set_title(title, fontsize="medium")
            labels = views.mark_axes(ax, self.story.ensemble, self.view)
            labels.append("residual, −g" if ax is middle and self.is_sum else height)
            finish(ax, labels[0], labels[1])

    def add_colour_bars(self, three: np.ndarray) -> None:
        """Say what the colours of a plane mean, where they are numbers."""
        if self.view.shape and self.is_sum:
            scale = self._residual_scale()
            three[1].figure.colorbar(scale, ax=three[1], label="residual, −g")
        if self.view.shape and not self.n_classes:
            three[2].figure.colorbar(views.colour_scale(self.fit_range), ax=three[2], label="y")


def _extremes(arrays: list[Floats]) -> Floats:
    values = np.concatenate(arrays)
    return np.array([np.nanmin(values), np.nanmax(values)])


def _set_heights(ax: Axes, extremes: Floats) -> None:
    low, high = extremes
    margin = 0.08 * (high - low) or 0.5
    ax.set_ylim(low - margin, high + margin)


def plot_round(
    model: FittedModel,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    round: int = 0,
    *,
    output: int | None = None,
    sample_weight: ColumnLike | None = None,
    ax: Panels | None = None,
) -> np.ndarray:
    """Draw the fit before a round, the residuals with the round's tree over them, and the sum.

    The residuals are −g, and the tree is drawn before the learning rate shrinks it. For AdaBoost
    and forests, the middle panel has y instead, and each dot's area is its row's weight.

    A model of one column is a curve, and one of two is a plane of colours. These leave out any
    offset, and rows with a missing value. With more columns, the rows are lined up in order of y.
    At most 2,000 rows are drawn.

    Parameters
    ----------
    model : fitted estimator
    X, y, sample_weight
        What `fit` was given. A `Dataset` can hold any offset, `qid` or groups too.
    round : int, default 0
    output : int, optional
        The place of the class, target or quantile. By default the first, or of two classes the
        second.
    ax : three Axes, optional

    Returns
    -------
    array of three Axes
    """
    if ax is not None and np.asarray(ax, object).size != 3:
        raise ValueError("ax must be three Axes, as pyplot.subplots(1, 3) gives them")
    story = tell(model, Given(X, y, sample_weight), [round], output)
    three = panels(ax, for_font(*INCHES), 3)
    painter = Painter(story)
    painter.draw(three, story.steps[0])
    painter.add_colour_bars(three)
    return three


def _default_rounds(n_rounds: int) -> list[int]:
    """Choose every early round, where the fit changes fast, and ever fewer of the later ones."""
    if n_rounds <= MOST_FRAMES:
        return list(range(n_rounds))
    spread = np.geomspace(1, n_rounds, MOST_FRAMES).round().astype(int) - 1
    return np.maximum(spread, np.arange(MOST_FRAMES)).tolist()


def animate(
    model: FittedModel,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    rounds: Sequence[int] | None = None,
    *,
    output: int | None = None,
    sample_weight: ColumnLike | None = None,
    seconds: float = 0.7,
) -> Player:
    """Play `plot_round` over the rounds, on axes that stay still.

    Parameters
    ----------
    model, X, y, output, sample_weight
        As in `plot_round`.
    rounds : list of int, optional
        By default all of them, or of more than 30 the early ones and ever fewer of the rest.
    seconds : float, default 0.7
        How long each round is shown.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        A notebook plays it, and `.save("rounds.gif")` writes it to a file.
    """
    from matplotlib.figure import Figure

    from gbt.plot.player import Player

    check_number("seconds", seconds, 0.02)
    if rounds is None:
        rounds = _default_rounds(model._fitted.n_kept)
    elif not np.iterable(rounds) or len(rounds) == 0:
        raise ValueError(f"rounds must be a list of rounds, such as range(10); got {rounds!r}")
    story = tell(model, Given(X, y, sample_weight), rounds, output)
    painter = Painter(story)
    # pyplot does not know this figure, so a notebook shows no still copy of it.
    figure = Figure(for_font(*INCHES), layout="constrained")
    three = np.asarray(figure.subplots(1, 3))

    def show(step: Step) -> list[Axes]:
        for ax in three:
            ax.clear()
        painter.draw(three, step)
        return list(three)

    # The figure is laid out once, so that the panels do not move.
    show(story.steps[-1])
    painter.add_colour_bars(three)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    return Player(figure, show, story.steps, list, interval=1000 * seconds)
