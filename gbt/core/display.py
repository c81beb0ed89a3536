"""Text and HTML for Jupyter, in which users' text stays text."""

import html

import pandas as pd

from gbt.core.console import spelled

Step = tuple[str, str]  # One step of a derivation says what is worked out, and how.

MOST_ROWS = 40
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
