"""Graded assignments and exam questions. They need only NumPy.

gbt.course.check("best_split", solve)    # marks, and the reasons for them
"""

from gbt.course.assignments import solution, tasks
from gbt.course.grader import Verdict, check
from gbt.course.statements import INTRODUCTION as INTRODUCTION
from gbt.course.task import Task

__all__ = ["check", "tasks", "solution", "Task", "Verdict"]
