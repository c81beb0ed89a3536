"""Read a student's .py or .ipynb file as statements, so that a broken one spoils no other."""

import ast
import importlib.util
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

JUPYTER_COMMAND = re.compile(r"\s*[%!]")  # such as `%time` or `!pip`


class Statement(NamedTuple):
    place: str  # such as "cell 3, line 2"
    code: ast.stmt | SyntaxError


def _sources(path: Path) -> Iterator[tuple[str, str]]:
    """Each piece of code, after the words that say where it is."""
    content = path.read_bytes()
    if path.suffix.lower() == ".py":
        yield "", importlib.util.decode_source(content)
        return
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        if cell["cell_type"] == "code":
            yield f"cell {number}, ", "".join(cell["source"])


def _parse(lines: list[str], start: int, stop: int) -> list[ast.stmt]:
    """The blank lines in front keep the numbers of the lines as the student sees them."""
    return ast.parse("\n" * start + "\n".join(lines[start:stop])).body


def _statements_of(source: str) -> Iterator[ast.stmt | SyntaxError]:
    """Take the longest run of blocks that parses. If even one block does not, go on after it."""
    lines = re.split(r"\r\n|\r|\n", source)
    starts = [index for index, line in enumerate(lines) if re.match(r"[^\s#)\]}]", line)]
    start = 0
    while start < len(lines):
        stops = [index for index in starts if index > start] + [len(lines)]
        for stop in reversed(stops):
            try:
                parsed = _parse(lines, start, stop)
            except SyntaxError as error:
                if stop == stops[0] and not JUPYTER_COMMAND.match(lines[start]):
                    error.lineno = error.lineno or start + 1  # A null byte is given no line.
                    yield error
            else:
                yield from parsed
                break
        start = stop


def statements(path: Path) -> list[Statement]:
    """The file's top-level statements in order, with an error in place of each broken one."""
    return [
        Statement(f"{where}line {code.lineno}", code)
        for where, source in _sources(path)
        for code in _statements_of(source)
    ]
