"""Text, HTML for Jupyter and LaTeX, in which users' text stays text."""

import html
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from gbt.core import latex
from gbt.core.console import spelled

Step = tuple[str, str]  # One step of a derivation says what is worked out, and how.

MOST_ROWS = 40
LATEX_ROWS = 20
BOLD_WIDTH = 1.15  # beside plain type
POWERS = {  # AdaBoost's steps, which plain text can only write with a caret
    "e^α": r"\(e^\alpha\)",
    "e^−α": r"\(e^{-\alpha}\)",
    "β^(1 − loss)": r"\(\beta^{1 - \mathrm{loss}}\)",
}
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"  # the classes of an element that MathJax leaves alone


class TypeSize(NamedTuple):
    commands: str
    page: float  # how many digits fit across a page of LaTeX's narrowest class
    gap: float  # and between two columns


USUAL_TYPE = TypeSize(r"\footnotesize\setlength{\tabcolsep}{4pt}", 78, 2)
SMALL_TYPE = TypeSize(r"\scriptsize\setlength{\tabcolsep}{3pt}", 84, 1.5)


def _hide_dollars(markup: str) -> str:
    """Put each $ in an element of its own, so that no two of them can enclose a formula."""
    return markup.replace("$", "<span>$</span>")


def as_text(text: str) -> str:
    """Return a user's text as HTML, escaped and hidden from MathJax."""
    return f'<span class="{NO_MATHJAX}">{_hide_dollars(html.escape(text))}</span>'


def as_html(frame: pd.DataFrame, **options: object) -> str:
    """Return a table as HTML, escaped and hidden from MathJax. The options are `to_html`'s."""
    table = frame.to_html(max_rows=MOST_ROWS, na_rep="", float_format="{:.5g}".format, **options)
    return f'<div class="{NO_MATHJAX}">{_hide_dollars(table)}</div>'


def steps_as_text(headline: str, steps: list[Step], table: pd.DataFrame) -> str:
    width = max((len(name) for name, _ in steps), default=0)
    lines = [headline]
    lines += [f"  {name:{width}}  {text}" for name, text in steps]
    if not table.empty:
        lines.append("")
        lines.append(table.to_string(max_rows=MOST_ROWS, na_rep="", float_format="{:.5g}".format))
    return spelled("\n".join(lines))


def steps_as_html(headline: str, steps: list[Step], table: pd.DataFrame) -> str:
    style = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {style}>{as_text(name)}</th><td {style}>{as_text(text)}</td></tr>"
        for name, text in steps
    )
    table_html = "" if table.empty else as_html(table)
    return f"<p><b>{as_text(headline)}</b></p><table>{rows}</table>{table_html}"


def _cell_text(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    return f"{value:z.5g}" if isinstance(value, float) else str(value)


def _columns_as_text(table: pd.DataFrame) -> list[list[str]]:
    """The index and each column, under their names. A long table shows only its two ends."""
    half = LATEX_ROWS // 2
    is_long = len(table) > LATEX_ROWS
    shown = pd.concat([table.head(half), table.tail(half)]) if is_long else table
    columns = []
    for name, values in [(table.index.name, shown.index), *shown.items()]:
        cells = [_cell_text(value) for value in values.tolist()]
        if is_long:
            cells.insert(half, "…")
        columns.append([_cell_text(name), *cells])
    return columns


def _cut_to_fit(
    widths: list[float], n_repeated: int, joined: Collection[int], size: TypeSize
) -> list[list[int]]:
    """Deal the columns after the repeated ones into as few tables as fit, of about equal widths."""

    def width_of(places: list[int]) -> float:
        return sum(widths[place] + size.gap for place in places)

    room = size.page - width_of(list(range(n_repeated)))
    blocks: list[list[int]] = []  # columns that stay together
    for place in range(n_repeated, len(widths)):
        if blocks and place in joined and width_of([*blocks[-1], place]) <= room:
            blocks[-1].append(place)
        else:
            blocks.append([place])

    def filled_to(limit: float) -> list[list[int]]:
        groups: list[list[int]] = [[]]
        for block in blocks:
            if groups[-1] and width_of(groups[-1] + block) > limit:
                groups.append([])
            groups[-1] += block
        return groups

    # Of the ways that give the fewest tables, the first has the narrowest.
    return min((filled_to(limit) for limit in [*range(int(room)), room]), key=len)


def latex_tables(
    columns: list[list[str]],
    repeated: str,
    bold: Collection[tuple[int, int]] = (),
    fit_page: bool = True,
    joined: Collection[int] = (),
) -> list[str]:
    """Columns of text under their names, as a table. To `fit_page`, it may be smaller, or several.

    Each begins with the first columns, for each of which `repeated` has an alignment, such as "l".
    `bold` holds pairs of a row and a column. A column in `joined` stays with the one before it.
    """
    widths = [max(map(latex.width, column)) for column in columns]
    for row, column in bold:
        widths[column] = max(widths[column], BOLD_WIDTH * latex.width(columns[column][row]))
    size = USUAL_TYPE
    parts = [list(range(len(repeated), len(columns)))]
    if fit_page:
        cuts = {own: _cut_to_fit(widths, len(repeated), joined, own) for own in (size, SMALL_TYPE)}
        size, parts = min(cuts.items(), key=lambda cut: len(cut[1]))
    groups = [[*range(len(repeated)), *part] for part in parts]

    def cell(row: int, column: int) -> str:
        text = latex.escaped(columns[column][row])
        return rf"\textbf{{{text}}}" if (row, column) in bold else text

    spacing = size.commands + r"\renewcommand{\arraystretch}{1.15}"
    tables = []
    for group in groups:
        rows = [[cell(row, column) for column in group] for row in range(len(columns[0]))]
        tables.append(f"{{{spacing}%\n{latex.tabular(repeated.ljust(len(group), 'r'), rows)}}}")
    return tables


def _step_as_latex(name: str, text: str) -> list[str]:
    working = latex.escaped(text)
    for plain, formula in POWERS.items():
        working = working.replace(latex.escaped(plain), formula)
    wrapped = rf"\parbox[t]{{0.68\linewidth}}{{\raggedright\strut {working}\strut}}"
    return [latex.escaped(name), wrapped]


def steps_as_latex(headline: str, steps: list[Step], table: pd.DataFrame) -> str:
    tables = []
    if steps:
        rows = [_step_as_latex(name, text) for name, text in steps]
        tables.append(latex.tabular("@{}ll@{}", rows, has_header=False))
    if not table.empty:
        tables += latex_tables(_columns_as_text(table), "r")
    lines = [rf"\par{{\raggedright\textbf{{{latex.escaped(headline)}}}\par}}\nopagebreak\smallskip"]
    lines += [rf"\noindent {own}\par\medskip" for own in tables]
    return "\n".join(lines) + "\n"
