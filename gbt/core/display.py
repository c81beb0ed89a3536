"""HTML for Jupyter, in which users' text stays text."""

import html
from typing import Any

import pandas as pd


def as_text(text: str) -> str:
    """Users' text for HTML: escaped, and hidden from MathJax."""
    safe = html.escape(text).replace("$", "<span>$</span>")
    return f'<span class="tex2jax_ignore mathjax_ignore">{safe}</span>'


def as_html(frame: pd.DataFrame, **options: Any) -> str:
    """A table in which users' text stays text: escaped, and hidden from MathJax."""
    table = frame.to_html(max_rows=40, na_rep="", float_format="{:.5g}".format, **options)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{table.replace("$", "<span>$</span>")}</div>'
    )


Step = tuple[str, str]  # of a derivation: what is worked out, and how


def steps_as_text(headline: str, steps: list[Step], table: pd.DataFrame) -> str:
    width = max((len(name) for name, _ in steps), default=0)
    lines = "\n".join([headline, *(f"  {name:{width}}  {text}" for name, text in steps)])
    if table.empty:
        return lines
    return f"{lines}\n\n{table.to_string(max_rows=40, na_rep='', float_format='{:.5g}'.format)}"


def steps_as_html(headline: str, steps: list[Step], table: pd.DataFrame) -> str:
    cell = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {cell}>{as_text(name)}</th><td {cell}>{as_text(text)}</td></tr>"
        for name, text in steps
    )
    shown = "" if table.empty else as_html(table)
    return f"<p><b>{as_text(headline)}</b></p><table>{rows}</table>{shown}"
