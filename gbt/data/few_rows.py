"""A shortcut for a frame of few rows: read it cell by cell, and not column by column.

pandas takes longer to hand over one column than the trees take to score a row. Only plain numbers,
and categories that training had, are read here. A column with any other cell is left to
`gbt.data.conversion`, which has all the rules and all the messages.
"""

import math
from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd

FEW_ROWS = 32

# A category's code, by its type and its value. Without the type, True would pass for 1.
CodeBook: TypeAlias = dict[tuple[type, object], float]
PLAIN_NUMBERS = frozenset([float, int, bool])
PLAIN_CATEGORIES = PLAIN_NUMBERS | {str}


def code_book(categories: pd.Index) -> CodeBook:
    return {(type(value), value): float(code) for code, value in enumerate(categories.tolist())}


def read_numbers(cells: list[object]) -> list[object] | None:
    return cells if PLAIN_NUMBERS.issuperset(map(type, cells)) else None


def read_codes(cells: Iterable[object], book: CodeBook) -> list[float] | None:
    codes = []
    for cell in cells:
        if type(cell) in PLAIN_CATEGORIES and (type(cell), cell) in book:
            codes.append(book[type(cell), cell])
        elif type(cell) is float and math.isnan(cell):
            codes.append(math.nan)
        else:
            return None
    return codes
