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
