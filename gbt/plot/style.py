"""What all pictures share. Ink follows matplotlib's style, so dark themes work too."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeAlias, TypedDict

import numpy as np

from gbt.kernels.types import Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.colors import Colormap

# Several Axes, as `pyplot.subplots` gives them, or a single one.
Panels: TypeAlias = "Axes | Sequence[Axes] | np.ndarray"

# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#8C8C8C"
COLOURS = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]
NEGATIVE, POSITIVE = ORANGE, BLUE  # They mean this in every picture, and on a scale low and high.
DASHES = ["-", "--", "-.", ":"]
# These start the names of the usual Chinese fonts of Linux, macOS and Windows, best first.
CJK_FONTS = (
    *("Noto Sans CJK", "Noto Sans SC", "Source Han Sans", "PingFang", "Microsoft YaHei"),
    *("Hiragino Sans", "Heiti", "STHeiti", "SimHei", "DengXian", "Microsoft JhengHei"),
    *("WenQuanYi", "Droid Sans Fallback", "Arial Unicode", "Noto Serif CJK", "Noto Serif SC"),
    *("Source Han Serif", "Songti", "SimSun", "AR PL"),
)


class LineStyle(TypedDict):
    color: str
    linestyle: str


def line_style(k: int, count: int) -> LineStyle:
    """Give the k-th of `count` lines a colour that no other has, and dashes for print."""
    dashes = DASHES[k % len(DASHES)]
    if count <= len(COLOURS):
        return {"color": COLOURS[k], "linestyle": dashes}

    from matplotlib.colors import LinearSegmentedColormap, to_hex

    scale = LinearSegmentedColormap.from_list(
        "lines", [BLUE, SKY, GREEN, ORANGE, RED, PURPLE], count
    )
    return {"color": to_hex(scale(k)), "linestyle": dashes}


def low_to_high(middle: str = "#F4F4F4") -> Colormap:
    """Make the colour scale from low values, through `middle`, to high ones."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("low_to_high", [NEGATIVE, middle, POSITIVE])


def axes(ax: Axes | None, inches: tuple[float, float] = (6.4, 3.8)) -> Axes:
    """Return the Axes that the caller gave, or new ones."""
    return panels(ax, inches, 1)[0]


def panels(given: Panels | None, inches: tuple[float, float], count: int) -> np.ndarray:
    """Return as a flat array the Axes that the caller gave, or so many new ones in a row."""
    if given is not None:
        return np.asarray(given, object).ravel()
    from matplotlib import pyplot

    return pyplot.subplots(1, count, figsize=inches, layout="constrained", squeeze=False)[1][0]


def short(name: object, most: int = 32) -> str:
    """Put a name on one line of at most so many letters."""
    text = " ".join(str(name).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    """Round a number, and write it as a book would: −9,420, and not -9.42e+03."""
    sign = "+" if signed else ""
    text = f"{value:{sign}z.{digits}g}"
    if "e+" in text and abs(value) < 1e12:
        text = f"{float(text):{sign},.0f}"
    elif "e" not in text:
        text = f"{float(text):{sign},.{digits}g}"
    return text.replace("-", "−")


def some_rows(count: int, most: int) -> Ints:
    """Choose at most so many rows at random, the same ones every time, in ascending order."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def font_size() -> float:
    """Return matplotlib's `font.size`, which all text follows."""
    from matplotlib import rcParams

    return float(rcParams["font.size"])


def for_font(across: float, down: float) -> tuple[float, float]:
    """Scale the inches of a figure that is full of text, from a font of 10 points to this one."""
    scale = font_size() / 10
    return across * scale, down * scale


@cache
def _cjk_fonts() -> list[str]:
    """Find an installed font for Chinese, Japanese and Korean, which matplotlib's lacks."""
    from matplotlib.font_manager import fontManager

    installed = sorted(fontManager.get_font_names())
    return [name for start in CJK_FONTS for name in installed if name.startswith(start)][:1]


def finish(ax: Axes, xlabel: str = "", ylabel: str = "", legend: bool = False) -> Axes:
    """Label the axes, and keep all text as text: no `$` starts a formula."""
    from matplotlib.text import Text

    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        ax.legend(frameon=False, fontsize="small")
    ticks = [*ax.xaxis.get_major_ticks(), *ax.yaxis.get_major_ticks()]
    numbers = {tick.label1 for tick in ticks} | {ax.xaxis.offsetText, ax.yaxis.offsetText}
    for text in ax.findobj(Text):
        if text not in numbers:  # A log scale writes its ticks as formulas.
            text.set_parse_math(False)
        text.set_fontfamily([*text.get_fontfamily(), *_cjk_fonts()])
    return ax


def name_ticks(
    axis: Axis, names: Iterable[object], fontsize: float | None = None, rotation: float = 0
) -> None:
    """Write a name at each of the places 0, 1, 2 and so on."""
    labels = [short(name) for name in names]
    axis.set_ticks(range(len(labels)), labels, parse_math=False, rotation=rotation)
    if fontsize is not None:
        axis.set_tick_params(labelsize=fontsize)


def whole_ticks(axis: Axis) -> None:
    """Put ticks at whole numbers only."""
    from matplotlib.ticker import MaxNLocator

    steps = [1, 2, 2.5, 5, 10]
    axis.set_major_locator(MaxNLocator("auto", steps=steps, integer=True, min_n_ticks=1))
