"""A question and its solution, written once and shown as Markdown or as LaTeX."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from gbt.core import latex

Number = int | Fraction


class Table(NamedTuple):
    """The first row is the header. A cell that is a number is set as a formula."""

    rows: Sequence[Sequence[object]]


# A paragraph is plain ASCII with formulas between dollars, which both formats read in one way.
Block = str | Table


def tex(value: Number) -> str:
    """A number within a formula, as a whole number or an exact fraction."""
    if value.denominator == 1:
        return str(value.numerator)
    sign = "-" if value < 0 else ""
    return rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


def term(value: Number) -> str:
    """A number after an operator or under a power, where a negative one needs brackets."""
    return f"({tex(value)})" if value < 0 else tex(value)


def added(values: Iterable[Number]) -> str:
    """A sum with its terms, such as "2 - 3 = -1"."""
    values = list(values)
    total = tex(sum(values))
    if len(values) < 2:
        return total
    return " + ".join(map(tex, values)).replace("+ -", "- ") + f" = {total}"


def decimal(value: Number) -> str:
    """A threshold, which is a whole number or a half."""
    return f"{float(value):g}"


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def by_row(**columns: Sequence[str | Number]) -> Table:
    """A table of data that lies on its side, with the rows numbered from 1."""
    n_rows = len(next(iter(columns.values())))
    lines = [[f"${name}$", *values] for name, values in columns.items()]
    return Table([["row", *range(1, n_rows + 1)], *lines])


def _cells(table: Table) -> list[list[str]]:
    def text(cell: object) -> str:
        return f"${tex(cell)}$" if isinstance(cell, Number) else str(cell)

    return [[text(cell) for cell in row] for row in table.rows]


def _as_markdown(block: Block) -> str:
    if isinstance(block, str):
        return block
    header, *rows = _cells(block)
    lines = [header, [":-:"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _as_latex(block: Block) -> str:
    if isinstance(block, str):
        return rf"\noindent {block}\par\smallskip"
    table = latex.tabular("c" * len(block.rows[0]), _cells(block))
    return f"\\begin{{center}}\\renewcommand{{\\arraystretch}}{{1.4}}\n{table}\n\\end{{center}}"


@dataclass(frozen=True)
class Question:
    """One exam question, from `gbt.course.quiz`.

    Attributes
    ----------
    kind : str
        What `quiz` was asked for.
    data : dict
        The numbers that the question is made from, by name.
    answer : dict
        The numbers that it asks for, by name. They are exact, as `int` or `Fraction`, except for
        logarithms. Rows are numbered from 1, as in the question.
    """

    kind: str
    data: dict[str, object]
    answer: dict[str, object] = field(repr=False)
    _asked: Sequence[Block] = field(repr=False)
    _steps: Sequence[Block] = field(repr=False)

    def to_markdown(self, solution: bool = False) -> str:
        """The question as Markdown with `$` formulas, and if asked, every step of its solution."""
        blocks = [*self._asked, "**Solution.**", *self._steps] if solution else self._asked
        return "\n\n".join(map(_as_markdown, blocks)) + "\n"

    def to_latex(self, solution: bool = False) -> str:
        """The same as LaTeX, to put in a document. It needs no package."""
        # The box keeps a question on one page.
        lines = [r"\par\noindent\begin{minipage}{\linewidth}", *map(_as_latex, self._asked)]
        lines.append(r"\end{minipage}\par\medskip")
        if solution:
            lines.append(r"\noindent\textbf{Solution.}\par\nopagebreak\smallskip")
            lines += map(_as_latex, self._steps)
        return "\n".join(lines) + "\n"

    def __str__(self) -> str:
        return self.to_markdown()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()
