"""What all pictures share. Ink follows matplotlib's style, so dark themes work too."""

from functools import cache
from typing import Any

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#8C8C8C"
COLOURS = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]
NEGATIVE, POSITIVE = ORANGE, BLUE  # in every picture; on a scale, low and high
DASHES = ["-", "--", "-.", ":"]
WIDE_FONTS = ("Noto Sans CJK", "PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode")


def line_style(k: int) -> dict[str, str]:
    return {"color": COLOURS[k % len(COLOURS)], "linestyle": DASHES[k % len(DASHES)]}


def low_to_high(middle: str = "#F4F4F4") -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("low_to_high", [NEGATIVE, middle, POSITIVE])


def axes(ax: Any, size: tuple[float, float] = (6.4, 3.8), columns: int = 1) -> Any:
    """The Axes that the caller gave, or new ones."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(1, columns, figsize=size, layout="constrained")[1]


def short(text: Any, most: int = 32) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= most else text[: most - 1] + "…"


@cache
def _wide_fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    return sorted(name for name in fontManager.get_font_names() if name.startswith(WIDE_FONTS))[:1]


def finish(ax: Any, xlabel: str = "", ylabel: str = "", legend: bool = False) -> Any:
    """Label the axes, and keep all text as text: no `$` starts a formula."""
    from matplotlib.text import Text

    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        ax.legend(frameon=False, fontsize="small")
    ticks = [*ax.xaxis.get_major_ticks(), *ax.yaxis.get_major_ticks()]
    numbers = {tick.label1 for tick in ticks} | {ax.xaxis.offsetText, ax.yaxis.offsetText}
    for text in ax.findobj(Text):
        if text not in numbers:  # a log scale writes its ticks as formulas
            text.set_parse_math(False)
        text.set_fontfamily([*text.get_fontfamily(), *_wide_fonts()])
    return ax


def name_ticks(axis: Any, names: Any, **options: Any) -> None:
    axis.set_ticks(range(len(names)), [short(name) for name in names], parse_math=False, **options)
