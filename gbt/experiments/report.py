"""An experiment's result for a reader: round numbers, a finding and a key, in three formats."""

import math
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbt.core import latex
from gbt.core.console import spelled
from gbt.core.display import as_html, as_text, latex_tables

LINE = 100  # characters
MOST_DECIMALS = 8  # A number that needs more, or that reaches `HUGE`, gets an exponent.
HUGE = 1e15
MOST_NAMES = 4  # in a sentence
INTERVAL = "95% interval"
MARK = "*"
IN_PRINT = {"cpu_seconds": "CPU s", "megabytes": "MB"}  # names that save room on a page

MARK_MEANS = "more than noise, even after allowing for the number of comparisons"
INTERVAL_MEANS = "where the true difference is likely to be. If it holds 0, that may be chance"
SECONDS_MEANS = "the time of one fit, by the clock"
CPU_SECONDS_MEANS = "one fit's seconds on all cores together; other programs hardly change it"


def _decimals(value: float, digits: int) -> int:
    """The decimals that show so many digits. For 1234 and two digits, that is -2."""
    return digits - 1 - math.floor(math.log10(abs(value)))


def fixed(value: float, decimals: int, sign: str = "") -> str:
    """A number with so many decimals and with commas. NaN is left blank."""
    if np.isnan(value):
        return ""
    if decimals > MOST_DECIMALS or abs(value) >= HUGE:
        return f"{value:{sign}z.4g}"
    return f"{round(value, decimals):{sign}z,.{max(decimals, 0)}f}"


def rounded(value: float, digits: int) -> str:
    """A number of so many digits: 1,920,000, and not 1.9236e+06."""
    short = float(f"{value:.{digits}g}")
    return fixed(short, _decimals(short, digits) if short and np.isfinite(short) else 0)


def score_cells(
    means: pd.Series, spreads: pd.Series, paired: pd.DataFrame, is_marked: Sequence[bool]
) -> pd.DataFrame:
    """The `mean`, `std`, `difference` and interval of one table's rows, with the same decimals.

    Those show three digits of a score, and up to five if the narrowest interval calls for that.
    """

    def decimals_of_least(values: pd.Series, digits: int) -> int | None:
        sizes = values[np.isfinite(values) & (values != 0)].abs()
        return _decimals(sizes.min(), digits) if len(sizes) else None

    fewest = decimals_of_least(means, 3) or 0
    wanted = decimals_of_least(paired["high"] - paired["low"], 2)
    decimals = fewest if wanted is None else min(max(wanted, fewest), fewest + 2)

    def signed(value: float) -> str:
        return fixed(value, decimals, "+" if value else "")

    cells = pd.DataFrame(index=means.index)
    cells["mean"] = [fixed(mean, decimals) for mean in means]
    cells["std"] = [fixed(spread, decimals) for spread in spreads]
    cells["difference"] = [
        signed(difference) + (MARK if marked else "")
        for difference, marked in zip(paired["difference"], is_marked)
    ]
    cells[INTERVAL] = [
        "" if np.isnan(low) or low == high == 0 else f"{signed(low)} to {signed(high)}"
        for low, high in zip(paired["low"], paired["high"])
    ]
    return cells


def with_spread(cells: pd.DataFrame) -> list[str]:
    """Each `mean` ± its `std`."""
    return [f"{mean} ± {std}" if std else mean for mean, std in zip(cells["mean"], cells["std"])]


def listed(names: Sequence[str], noun: str) -> str:
    """The names with commas and an "and", or if they are many, their number."""
    if len(names) > MOST_NAMES:
        return f"{len(names)} {noun}s"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Report:
    cells: pd.DataFrame  # of text. A column that is blank is left out.
    finding: list[str]  # sentences
    key: dict[str, str]  # what the columns mean, and the mark

    def __post_init__(self) -> None:
        is_blank = (self.cells == "").all()
        has_marks = any(cell.endswith(MARK) for cell in self.cells.to_numpy().ravel())
        unused = {*self.cells.columns[is_blank], *([] if has_marks else [MARK])}
        self.cells = self.cells.loc[:, ~is_blank]
        self.key = {name: meaning for name, meaning in self.key.items() if name not in unused}

    def as_text(self) -> str:
        width = max(map(len, self.key), default=0) + 2
        key = [
            textwrap.fill(
                meaning,
                LINE,
                initial_indent=f"  {name:{width}}",
                subsequent_indent=" " * (width + 2),
            )
            for name, meaning in self.key.items()
        ]
        finding = textwrap.fill(" ".join(self.finding), LINE, break_on_hyphens=False)
        table = self.cells.map(spelled).to_string(index=False)
        return spelled("\n\n".join(filter(None, [table, finding, "\n".join(key)])))

    def as_html(self) -> str:
        key = "".join(
            f"<li><b>{as_text(name)}</b>: {as_text(meaning)}</li>"
            for name, meaning in self.key.items()
        )
        finding = f"<p>{as_text(' '.join(self.finding))}</p>"
        return f'{as_html(self.cells, index=False)}{finding}<ul style="font-size:90%">{key}</ul>'

    def as_latex(self, n_names: int, fit_page: bool, bold: Collection[tuple[int, int]] = ()) -> str:
        """The first `n_names` columns name the rows. `bold` holds pairs of a row and a column."""
        columns = [[IN_PRINT.get(name, name), *cells] for name, cells in self.cells.items()]
        below_names = {(row + 1, column) for row, column in bold}
        intervals = [place for place, name in enumerate(self.cells) if name == INTERVAL]
        tables = latex_tables(columns, "l" * n_names, below_names, fit_page, joined=intervals)
        key = [f"{IN_PRINT.get(name, name)}: {meaning}." for name, meaning in self.key.items()]
        note = latex.escaped(" ".join([*self.finding, *key]))
        lines = [rf"\noindent {table}\par\smallskip" for table in tables]
        return "\n".join([*lines, rf"{{\footnotesize\raggedright {note}\par}}"]) + "\n"
