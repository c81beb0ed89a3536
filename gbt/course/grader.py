"""Try a student's function on many inputs, and say what is wrong with it and probably why."""

import contextlib
import copy
import dataclasses
import inspect
import io
import itertools
import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gbt.core.console import spelled
from gbt.course.answers import Mistake
from gbt.course.assignments import find
from gbt.course.cases import Draws, Inputs
from gbt.course.rules import Rules
from gbt.course.slips import RIGHT, Slip
from gbt.course.task import Task

# Most inputs are small, so that a mistake shows first where it can be followed by hand.
SIZES = [1] * 3 + [2] * 9 + [3] * 10 + [4] * 10 + [5] * 6 + [6] * 6 + [8] * 6 + [12, 20, 40] * 3
N_DRAWS = 200  # how often a random function is called on one input
MOST_PRINTED = 600  # characters of the student's own output

Solve = Callable[..., object]


@dataclass(frozen=True, repr=False)
class Verdict:
    """What `gbt.course.check` found. Print it to see the reasons.

    Attributes
    ----------
    task : str
        The task's name.
    passed : bool
        Whether every input was answered rightly.
    marks, out_of : int
        The marks that were earned, and the most that the task gives. A function that fails gets
        half the marks times the share of the inputs that it answered rightly, rounded down.
    failing_input : dict or None
        The arguments of the smallest input that was found to fail: `solve(**failing_input)`.
    mistake : str
        The first quantity that is wrong there, or the exception.
    slip : str
        The likely cause, as a question. It is empty if none is known.
    printed : str
        The start of what the function printed on that input.
    """

    task: str
    passed: bool
    marks: int
    out_of: int
    failing_input: Inputs | None = None
    mistake: str = ""
    slip: str = ""
    printed: str = ""

    @property
    def _headline(self) -> str:
        outcome = "passed" if self.passed else "not yet"
        return f"{self.task}: {outcome}, {self.marks} of {self.out_of} marks"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<{self._headline}>"

    def __str__(self) -> str:
        lines = [f"{self._headline}."]
        if self.failing_input is not None:
            lines.append("The smallest input that fails:")
            lines += [f"    {name} = {_as_code(own)}" for name, own in self.failing_input.items()]
        if self.printed:
            lines += ["On it, your code printed:", textwrap.indent(self.printed.rstrip(), "    ")]
        if self.mistake:
            lines.append(f"{self.mistake} {self.slip}".rstrip())
        return spelled("\n".join(lines))


def _as_code(value: object) -> str:
    """An input as text that a student can paste into a cell."""
    if isinstance(value, np.ndarray):
        listed = str(value.tolist()).replace("nan", "np.nan").replace("inf", "np.inf")
        return f"np.array({listed})"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_code, value))}]"
    return repr(value)


class Unwritten(Exception):
    """The student has not replaced a stub yet. The argument is the name of its function."""


class Trial(NamedTuple):
    """One call of the student's function."""

    inputs: Inputs
    is_answered: bool  # It is not if the function raised, or returned the wrong kind of thing.
    answer: object
    mistake: Mistake | None
    printed: str


def _as_mistake(error: BaseException) -> Mistake:
    """An exception, with the last line of the student's own code that it passed through."""
    if isinstance(error, SystemExit):
        return Mistake("Your code called exit.", "Did you mean to return the answer?")
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if not frame.filename.startswith(np.__path__[0])]
    if isinstance(error, NotImplementedError) and own:
        raise Unwritten(own[-1].name)
    said = traceback.format_exception_only(error)[-1].strip()[:300].rstrip(".")
    where = f" in {own[-1].name}, line {own[-1].lineno}" if own else ""
    code = f" ({own[-1].line})" if own and own[-1].line else ""
    hints = {
        NameError: "Is that name spelled rightly, and has the code that defines it been run?",
        RecursionError: "Does your recursion always reach a leaf?",
        ZeroDivisionError: "Can a side be empty, or did you leave out λ?",
    }
    return Mistake(f"Your code raised {said}{where}{code}.", hints.get(type(error), ""))


def _try(task: Task, solve: Solve, inputs: Inputs) -> Trial:
    """Call the function on a copy of the inputs, since it may change them."""
    arguments = copy.deepcopy(inputs).values()
    output = io.StringIO()
    is_answered = False
    answer = None
    mistake = None
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            returned = solve(*arguments)
            answer = task._grading.read(returned)
        is_answered = True
    except KeyboardInterrupt:
        raise
    except Mistake as error:
        mistake = error
    except BaseException as error:
        mistake = _as_mistake(error)
    if is_answered:
        mistake = _judge(task, RIGHT, inputs, answer)
    printed = "" if output.closed else output.getvalue()[:MOST_PRINTED]
    return Trial(inputs, is_answered, answer, mistake, printed)


def _judge(task: Task, rules: Rules, inputs: Inputs, answer: object) -> Mistake | None:
    try:
        task._grading.judge(rules, answer, **inputs)
    except Mistake as mistake:
        return mistake
    return None


def _try_draws(task: Task, solve: Solve, inputs: Inputs) -> Trial:
    """Call a random function many times, each with a generator of its own."""
    assert task._grading.judge_draws is not None
    trials = [_try(task, solve, inputs | {"rng": Draws(seed)}) for seed in range(N_DRAWS)]
    for trial in trials:
        if trial.mistake is not None:
            return trial
    try:
        task._grading.judge_draws([trial.answer for trial in trials], **inputs)
    except Mistake as mistake:
        return Trial(inputs, False, None, mistake, "")
    return trials[0]


def _without_a_row(task: Task, inputs: Inputs) -> Iterator[Inputs]:
    columns = {name: np.asarray(inputs[name]) for name in task._grading.by_row}
    n_rows = min(map(len, columns.values()), default=0)
    for row in range(n_rows if n_rows > 1 else 0):
        yield inputs | {name: np.delete(values, row, axis=0) for name, values in columns.items()}


def _shrink(task: Task, solve: Solve, failure: Trial) -> Trial:
    """Drop rows for as long as the function still fails."""
    for inputs in _without_a_row(task, failure.inputs):
        trial = _try(task, solve, inputs)
        if trial.mistake is not None:
            return _shrink(task, solve, trial)
    return failure


def _diagnose(task: Task, failure: Trial, trials: Sequence[Trial]) -> str:
    """Ask about the slip, or the two, under which the most of the answers would be right."""
    assert failure.mistake is not None
    answered = [trial for trial in trials if trial.is_answered]
    wrong = [trial for trial in answered if trial.mistake is not None]
    if not wrong:
        return failure.mistake.hint

    def n_explained(slips: Sequence[Slip], among: Sequence[Trial]) -> int:
        changes = {name: value for slip in slips for name, value in slip.changes.items()}
        rules = dataclasses.replace(RIGHT, **changes)  # type: ignore[arg-type]
        return sum(_judge(task, rules, trial.inputs, trial.answer) is None for trial in among)

    known = task._grading.slips
    witness = failure if failure.is_answered else wrong[0]
    suspects = [(slip,) for slip in known] + list(itertools.combinations(known, 2))
    best: Sequence[Slip] = ()
    # One answer may fit a slip by chance, so a slip must account for most of the wrong ones.
    most = len(answered) - len(wrong) / 4
    for slips in suspects:
        # A look at two answers spares the many suspects that cannot be it.
        if n_explained(slips, [witness, wrong[-1]]) < len(slips):
            continue
        count = n_explained(slips, answered)
        if count > most:
            best, most = slips, count
        if count == len(answered):
            break
    questions = " ".join(dict.fromkeys(slip.question for slip in best))
    if questions and not failure.is_answered:  # The slip is then not the cause of this failure.
        return f"{failure.mistake.hint} Other inputs get wrong numbers. {questions}".lstrip()
    return questions or failure.mistake.hint


def _wrong_signature(task: Task, solve: Solve) -> str:
    names = list(inspect.signature(task._function).parameters)
    if not callable(solve):
        return f"That is not a function. Pass {task.name} itself, with no brackets after it."
    try:
        inspect.signature(solve).bind(*names)
    except TypeError:
        return f"Your function must take {len(names)} arguments: {task.name}({', '.join(names)})."
    except ValueError:
        pass  # A built-in function may have no signature.
    return ""


def _grade(task: Task, solve: Solve, seed: int) -> Verdict:
    random = np.random.default_rng(seed)
    inputs = [task._grading.draw(random, size) for size in sorted(SIZES)]
    trials = [_try(task, solve, own) for own in inputs]
    failures = [trial for trial in trials if trial.mistake is not None]
    if not failures and task._grading.judge_draws is not None:
        trials = [_try_draws(task, solve, inputs[index]) for index in (0, len(inputs) // 2, -1)]
        failures = [trial for trial in trials if trial.mistake is not None]
    if not failures:
        return Verdict(task.name, True, task.marks, task.marks)

    marks = task.marks * (len(trials) - len(failures)) // (2 * len(trials))
    failure = _shrink(task, solve, failures[0])
    assert failure.mistake is not None
    slip = _diagnose(task, failure, trials)
    return Verdict(
        task.name,
        False,
        marks,
        task.marks,
        failure.inputs,
        failure.mistake.what,
        slip,
        failure.printed,
    )


def check(name: str, solve: Solve, *, seed: int = 0, quiet: bool = False) -> Verdict:
    """Grade a student's function for one task, and print the reasons.

    The function is tried on about sixty inputs. It may raise, print or change its arguments, but
    an endless loop must be interrupted.

    Parameters
    ----------
    name : str
        The name of one of `gbt.course.tasks()`, such as `"best_split"`.
    solve : callable
        The function. Its arguments are passed by position.
    seed : int
        Another seed tries other inputs.
    quiet : bool
        Whether to print nothing.

    Returns
    -------
    Verdict
    """
    task = find(name)
    verdict = Verdict(name, False, 0, task.marks, mistake=_wrong_signature(task, solve))
    if not verdict.mistake:
        try:
            # A division by zero shows in the answer, and would otherwise warn on every input.
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                verdict = _grade(task, solve, seed)
        except Unwritten as stub:
            said = f"{stub} is not written yet: it raises NotImplementedError."
            verdict = dataclasses.replace(verdict, mistake=said)
    if not quiet:
        print(verdict)
    return verdict
