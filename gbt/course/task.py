"""What a task is: the words for the student, and the means to grade an answer."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.random import Generator

from gbt.course import solutions
from gbt.course.cases import Inputs
from gbt.course.slips import Slip
from gbt.textbook import Source


class Grading(NamedTuple):
    draw: Callable[[Generator, int], Inputs]
    read: Callable[[object], object]
    judge: Callable[..., None]
    slips: tuple[Slip, ...]
    by_row: tuple[str, ...] = ()  # the inputs from which a row can be dropped
    judge_draws: Callable[..., None] | None = None  # for many answers of a random function


@dataclass(frozen=True)
class Task:
    """One assignment, from `gbt.course.tasks`.

    Attributes
    ----------
    name : str
        The name of the task, and of the function that the student writes.
    title : str
        A few words for a heading.
    marks : int
        What a right answer earns.
    lesson : int
        The number of the notebook that teaches it.
    """

    name: str
    title: str
    marks: int
    lesson: int
    _text: str = field(repr=False)
    _grading: Grading = field(repr=False)

    @property
    def statement(self) -> str:
        """What to write, with its formula, conventions and an example, as Markdown."""
        return f"{self._text.strip()}\n\nLesson {self.lesson} teaches this."

    @property
    def _function(self) -> Callable[..., object]:
        return getattr(solutions, self.name)

    @property
    def _head(self) -> str:
        parameters = ", ".join(inspect.signature(self._function).parameters)
        return f'def {self.name}({parameters}):\n    """{self._function.__doc__}"""\n'

    @property
    def stub(self) -> str:
        """The code that a student starts from."""
        return f"{self._head}    raise NotImplementedError  # Write your code in place of this.\n"

    @property
    def solution(self) -> Source:
        """The worked solution's code. It needs NumPy as `np`, and the functions in `needs`."""
        _, _, body = inspect.getsource(self._function).split('"""', 2)
        return Source(self._head + body.removeprefix("\n").replace(": Tree =", " ="))

    @property
    def needs(self) -> tuple[str, ...]:
        """The earlier tasks that the solution calls, directly or not, in their order."""
        called = {self.name}
        functions = [name for name, thing in vars(solutions).items() if inspect.isfunction(thing)]
        for name in reversed(functions):
            if name in called:
                called.update(getattr(solutions, name).__code__.co_names)
        return tuple(name for name in functions if name in called - {self.name})
