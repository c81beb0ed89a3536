"""Graded assignments and exam questions. They need only NumPy.

`check` grades a student's function for one of the `tasks`, and `python -m gbt.course` marks a
folder of submissions. `quiz` draws questions to work by hand, and `paper` sets them in LaTeX.
"""

from gbt.course.assignments import solution, tasks
from gbt.course.exams.papers import paper, quiz
from gbt.course.exams.question import Question
from gbt.course.exercises import check_answer
from gbt.course.grader import Verdict, check
from gbt.course.statements import INTRODUCTION as INTRODUCTION
from gbt.course.task import Task

__all__ = [
    "check",
    "check_answer",
    "tasks",
    "solution",
    "quiz",
    "paper",
    "Task",
    "Verdict",
    "Question",
]
