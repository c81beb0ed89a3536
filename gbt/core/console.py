"""Let gbt's formulas be printed where the output's encoding has no Greek letters.

On Windows, output that is redirected to a file or a pipe is encoded as cp1252 or the like, and
`print` raises an error for a λ or a ≤. The stream is the user's and is left alone, so gbt's text
spells such symbols out for itself.
"""

import sys
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

SPELLINGS = {
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "≈": "~",
    "−": "-",
    "×": "x",
    "·": "*",
    "÷": "/",
    "½": "1/2",
    "±": "+/-",
    "√": "sqrt",
    "∞": "inf",
    "∈": "in",
    "∉": "not in",
    "→": "->",
    "←": "<-",
    "─": "-",
    "│": "|",
    "├": "+",
    "└": "+",
    "…": "...",
    "Σ": "sum ",
    "λ": "lambda",
}


def _spell(character: str) -> str:
    if character in SPELLINGS:
        return SPELLINGS[character]
    form, _, base = unicodedata.decomposition(character).partition(" ")
    if form in ("<sub>", "<super>") and " " not in base:
        return ("_" if form == "<sub>" else "^") + _spell(chr(int(base, 16)))
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER "):
        return name.removeprefix("GREEK SMALL LETTER ").lower()
    return character.encode("ascii", "backslashreplace").decode()


def _can_print(text: str) -> bool:
    try:
        text.encode(getattr(sys.stdout, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return False
    return True


def spelled(text: str) -> str:
    """The text, with a spelling for each character that the standard output lacks."""
    lacking = [character for character in set(text) if not _can_print(character)]
    return text.translate({ord(character): _spell(character) for character in lacking})


class _Printable(str):
    """Text that keeps its symbols, except where it is shown."""

    def __str__(self) -> str:
        return spelled(self)

    def __repr__(self) -> str:
        return repr(spelled(self))

    def __format__(self, specification: str) -> str:
        return format(spelled(self), specification)


def printable(text: str) -> str:
    """A string that equals the text on every system, and that can be printed on this one."""
    return text if _can_print(text) else _Printable(text)


def printable_index(texts: Sequence[str]) -> "pd.Index":
    """The same for a table. Only a column of objects holds the very strings that it is given."""
    import pandas as pd  # The course uses this module where there is only NumPy.

    dtype = None if _can_print("".join(texts)) else object
    return pd.Index([printable(text) for text in texts], dtype)
