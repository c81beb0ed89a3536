"""Draw questions, and set them as an exam paper."""

import numbers
from collections.abc import Iterable

import numpy as np

from gbt.core import latex
from gbt.course.exams import classic, lightgbm, xgboost
from gbt.course.exams.question import Question

KINDS = {
    "gini": classic.gini,
    "entropy": classic.entropy,
    "adaboost": classic.adaboost,
    "newton_split": xgboost.newton_split,
    "default_direction": xgboost.default_direction,
    "weighted_quantiles": xgboost.weighted_quantiles,
    "histogram_subtraction": lightgbm.histogram_subtraction,
    "goss": lightgbm.goss,
}
MOST_QUESTIONS = 1000  # Every kind has more than this, so drawing always ends.

PREAMBLE = r"""\documentclass[11pt]{article}
\setlength{\textwidth}{16cm}
\setlength{\textheight}{22.5cm}
\setlength{\oddsidemargin}{0cm}
\setlength{\topmargin}{-1cm}
\setlength{\emergencystretch}{3em}
\begin{document}
"""


def quiz(kind: str, n: int = 1, seed: int = 0) -> list[Question]:
    """Draw distinct exam questions that can be worked by hand, each with its solution.

    No tie makes an answer ambiguous.

    Parameters
    ----------
    kind : str
        `"gini"`, `"entropy"`, `"adaboost"`, `"newton_split"`, `"default_direction"`,
        `"weighted_quantiles"`, `"histogram_subtraction"` or `"goss"`.
    n : int
        How many, up to 1,000. A longer list begins with the shorter one.
    seed : int
        The same seed gives the same questions.

    Returns
    -------
    list of Question
    """
    if kind not in KINDS:
        raise ValueError(f"there is no kind {kind!r}. The kinds are {', '.join(KINDS)}")
    if not isinstance(n, numbers.Integral) or not 0 <= n <= MOST_QUESTIONS:
        raise ValueError(f"n must be a whole number from 0 to {MOST_QUESTIONS}, not {n!r}")
    random = np.random.default_rng([seed, *kind.encode()])  # Two kinds must not share a table.
    questions: dict[str, Question] = {}
    while len(questions) < n:
        question = KINDS[kind](random)
        if question is not None:
            questions.setdefault(str(question), question)
    return list(questions.values())


def paper(questions: Iterable[Question], title: str = "Exam", solution: bool = False) -> str:
    """A whole LaTeX document of these questions, numbered. It needs no package.

    Parameters
    ----------
    questions : list of Question
        They may be of several kinds.
    title : str
        Plain text for the top of the first page.
    solution : bool
        Whether each question is followed by its solution.
    """
    parts = [PREAMBLE, rf"\begin{{center}}\Large {latex.escaped(title)}\end{{center}}", "\n"]
    for number, question in enumerate(questions, 1):
        parts += [rf"\subsection*{{Question {number}}}", "\n", question.to_latex(solution)]
    return "".join(parts) + "\\end{document}\n"
