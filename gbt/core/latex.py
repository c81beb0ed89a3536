"""LaTeX that needs no package, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Sequence

ESCAPES = {
    **{character: "\\" + character for character in "#%&_{}"},
    "$": r"\symbol{36}",
    "\\": r"\(\backslash\)",
    "^": r"\^{}",
    "~": r"\~{}",
    '"': r"\texttt{\symbol{34}}",
    "<": r"\(<\)",
    ">": r"\(>\)",
    "|": r"\(|\)",
    # At the start of a table's row, these would be read as part of the \\ before them.
    "[": "{[}",
    "*": "{*}",
    # Without the braces, two of these would be joined into a dash or a quotation mark.
    "-": "-{}",
    "'": "'{}",
    "`": "{}`",
    "…": r"\ldots{}",
    "–": "--{}",
    "—": "---{}",
    "’": "'{}",
}

MATHS = {
    "−": "-",
    "×": r"\times",
    "÷": r"\div",
    "·": r"\cdot",
    "±": r"\pm",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "≈": r"\approx",
    "∈": r"\in",
    "∉": r"\notin",
    "∞": r"\infty",
    "→": r"\to",
    "½": r"\frac12",
    "²": "^2",
    "³": "^3",
    "₂": "_2",
    "°": r"^\circ",
    "Σ": r"\Sigma",
    "Δ": r"\Delta",
    "α": r"\alpha",
    "β": r"\beta",
    "γ": r"\gamma",
    "δ": r"\delta",
    "ε": r"\varepsilon",
    "η": r"\eta",
    "λ": r"\lambda",
    "μ": r"\mu",
    "σ": r"\sigma",
}

# Unicode's combining accents, and the commands that pdfLaTeX's first fonts have for them.
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc")
)
OTHER_LETTERS = "ßøØæÆœŒłŁ"
NARROW, WIDE = " .,:;!'[]|fijl", "mw%&#@+-=<>"  # beside a digit

MINUS = re.compile(r"(?<![^\s(\[])-(?=\d|inf\b)")  # a hyphen that begins a number


def _known(character: str) -> str | None:
    """The character as any LaTeX can set it, if it can."""
    if character in ESCAPES:
        return ESCAPES[character]
    if character in MATHS:
        return rf"\({MATHS[character]}\)"
    if character.isspace():
        return " "
    if " " < character <= "~" or character in OTHER_LETTERS:
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in ACCENTS:
        return rf"\{ACCENTS[mark]}{{{letter}}}"
    return None


def escaped(text: str) -> str:
    """Text as LaTeX that prints it.

    pdfLaTeX stops at a character that it lacks, such as a Chinese one. It is given the character's
    number instead, while XeLaTeX and LuaLaTeX, which define \\Umathchar, get the character.
    """
    pieces = []
    for character in MINUS.sub("−", unicodedata.normalize("NFC", text)):
        number = f"{{[}}U+{ord(character):04X}]"
        either = rf"\ifdefined\Umathchar {character}\else{number}\fi\allowbreak{{}}"
        pieces.append(_known(character) or (either if character.isprintable() else number))
    return "".join(pieces)


def _width_of(character: str) -> float:
    if not _known(character):
        return 10
    if character in NARROW:
        return 0.7
    if character in "MW":
        return 2.1
    return 1.6 if character in WIDE or character.isupper() or not character.isascii() else 1


def width(text: str) -> float:
    """About how many digits take as much room as the text, even where it is set as numbers."""
    return sum(map(_width_of, text))


def tabular(columns: str, rows: Sequence[Sequence[str]], has_header: bool = True) -> str:
    """A table of cells that are LaTeX already. `columns` is as `tabular` takes it, such as "lr"."""
    lines = [" & ".join(row) + r" \\" for row in rows]
    if has_header:
        lines = [r"\hline", lines[0], r"\hline", *lines[1:], r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])
