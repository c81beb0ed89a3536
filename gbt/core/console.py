"""Let gbt's formulas be printed where the output's encoding has no Greek letters.

On Windows, output that is redirected to a file or a pipe is encoded as cp1252 or the like, and
`print` raises an error for a λ or a ≤. Such text comes from many places, plain strings and
pandas' tables among them, so the cure is applied once, to the stream.
"""

import codecs
import io
import sys
import unicodedata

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


def _spell_out(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    if "\udc80" <= character <= "\udcff":  # a raw byte, as "surrogateescape" would write it
        return character.encode("ascii", "surrogateescape"), error.start + 1
    return _spell(character), error.start + 1


def spell_out_symbols() -> None:
    """Only what would have raised an error is written differently."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper) or stream.encoding.lower().startswith("utf"):
        return
    if stream.errors in ("strict", "surrogateescape"):
        codecs.register_error("gbt.spell_out", _spell_out)
        stream.reconfigure(errors="gbt.spell_out")
