"""Give each class one colour and its name, the same in every picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from gbt.plot.style import GREEN, NEGATIVE, POSITIVE, PURPLE, RED, SKY, short

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

Classes: TypeAlias = "Sequence[object] | np.ndarray"  # their names, in the order of `classes_`
Corner: TypeAlias = Literal["best", "upper left"]

# Of two classes, a positive score speaks for the second, so they have the colours of the signs.
FIRST_COLOURS = [NEGATIVE, POSITIVE, GREEN, PURPLE, RED, SKY, "#F0E442"]
GOLDEN_RATIO = 0.618034
MOST_NAMED = 20  # A legend of more classes would cover the picture.


def class_colour(code: int) -> str:
    """Return the colour of the class at this place in `classes_`."""
    from matplotlib.colors import hsv_to_rgb, to_hex

    if code < len(FIRST_COLOURS):
        return FIRST_COLOURS[code]
    # Steps of the golden ratio around the colour wheel never come back to the same hue.
    red, green, blue = hsv_to_rgb((code * GOLDEN_RATIO % 1, 0.7, 0.45 + 0.15 * (code % 3)))
    return to_hex((red, green, blue))


def class_colours(count: int) -> np.ndarray:
    """Return the colours of so many classes, as an array that their codes can index."""
    return np.array([class_colour(code) for code in range(count)])


def class_scale(count: int) -> Colormap:
    """Make the colour scale on which each class's code has its colour."""
    from matplotlib.colors import ListedColormap

    return ListedColormap(class_colours(count).tolist())


def class_tint(code: int) -> str:
    """Return a class's colour, made pale enough to write on."""
    from matplotlib.colors import to_hex, to_rgb

    red, green, blue = 0.72 + 0.28 * np.array(to_rgb(class_colour(code)))
    return to_hex((red, green, blue))


def name_classes(
    ax: Axes, classes: Classes, others: Sequence[Artist] = (), place: Corner = "best"
) -> None:
    """Add a legend of the classes' colours, after any `others`. Call `finish` afterwards."""
    from matplotlib.lines import Line2D

    dots = [
        Line2D([], [], color=class_colour(code), marker="o", linestyle="", label=short(name, 20))
        for code, name in enumerate(classes[:MOST_NAMED])
    ]
    handles = [*others, *dots]
    legend = ax.legend(
        handles,
        [""] * len(handles),
        loc=place,
        fontsize="small",
        framealpha=0.8,
        ncols=1 + len(dots) // 11,
    )
    # The names are set afterwards, since a legend would drop one that starts with an underscore.
    for text, handle in zip(legend.get_texts(), handles):
        text.set_text(str(handle.get_label()))
