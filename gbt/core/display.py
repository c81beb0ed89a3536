"""HTML for Jupyter, in which users' text stays text."""

import decimal
import html
import math
import sys
from typing import Any

import numpy as np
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


def shortest_between(low: float, high: float, near: float | None = None) -> float:
    """The number of the fewest digits in [low, high), and of those the nearest to `near`.

    If the two ends may have come from float32, the number also lies between them as a float32.
    """
    if not (math.isfinite(low) and math.isfinite(high)):
        # With no value on one side, the threshold's own distance from the other sets the scale.
        near = (low if math.isfinite(low) else 0.0) if near is None else near
        reach = max(abs(near), 1.0) if math.isfinite(near) else 1.0
        if high == math.inf:
            high = min(max(near, low if math.isfinite(low) else near) + reach, sys.float_info.max)
        if low == -math.inf:
            low = max(min(near, high) - reach, -sys.float_info.max)
        if not -math.inf < low < high < math.inf:
            return near
    if low <= 0 < high:
        return 0.0
    near = low / 2 + high / 2 if near is None else near
    with np.errstate(over="ignore"):
        is_single = float(np.float32(low)) == low and float(np.float32(high)) == high

    def parts_alike(number: float) -> bool:
        if not low <= number < high:
            return False
        return not is_single or low <= float(np.float32(number)) < high

    for digits in range(1, 18):
        roundings = [decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR, decimal.ROUND_CEILING]
        for rounding in roundings:
            number = float(decimal.Context(digits, rounding).create_decimal(repr(float(near))))
            if parts_alike(number):
                return number
    return float(low)


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")
