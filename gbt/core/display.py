"""Text, HTML for Jupyter and LaTeX, in which users' text stays text."""

import html
from collections.abc import Collection

import pandas as pd

from gbt.core import latex
from gbt.core.console import spelled

Step = tuple[str, str]  # One step of a derivation says what is worked out, and how.

MOST_ROWS = 40
LATEX_ROWS = 20
LATEX_WIDTH = 78  # digits of a table that fit across a page of LaTeX's narrowest class
POWERS = {  # AdaBoost's steps, which plain text can only write with a caret
    "e^α": r"\(e^\alpha\)",
    "e^−α": r"\(e^{-\alpha}\)",
    "β^(1 − loss)": r"\(\beta^{1 - \mathrm{loss}}\)",
}
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"  # the classes of an element that MathJax leaves alone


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


def latex_tables(
    columns: list[list[str]],
    repeated: str,
    bold: Collection[tuple[int, int]] = (),
    fit_page: bool = True,
) -> list[str]:
    """Columns of text under their names, as a table; or as several, to `fit_page`.

    Each begins with the first columns, for each of which `repeated` has an alignment, such as "l".
    `bold` holds pairs of a row and a column.
    """
    widths = [max(map(latex.width, column)) + 2 for column in columns]
    first = list(range(len(repeated)))
    groups = [first.copy()]
    for place in range(len(first), len(columns)):
        is_full = sum(widths[other] for other in groups[-1]) + widths[place] > LATEX_WIDTH
        if fit_page and is_full and groups[-1] != first:
            groups.append(first.copy())
        groups[-1].append(place)

    def cell(row: int, column: int) -> str:
        text = latex.escaped(columns[column][row])
        return rf"\textbf{{{text}}}" if (row, column) in bold else text

    spacing = r"\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.15}"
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
