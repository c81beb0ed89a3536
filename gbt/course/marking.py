"""Mark a folder of submissions. This runs the students' code, and is no sandbox.

A submission is marked in a process of its own, step by step: each of its statements, and then
each task. If a step runs out of time or kills the process, another process starts again without
that step.
"""

import ast
import csv
import multiprocessing
import os
import sys
import tempfile
import types
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, TextIO

from gbt.course import submission
from gbt.course.assignments import tasks
from gbt.course.grader import Verdict, check

START_SECONDS = 120  # Starting Python on a busy machine is not the student's time.
READING = "the file"  # the first step


class Marked(NamedTuple):
    marks: dict[str, int]  # by task
    notes: dict[str, str]  # by step, what went wrong in it


class Report(NamedTuple):
    """What the process says when it begins a step, and again with its outcome."""

    step: str
    note: str = ""
    marks: int | None = None


def _calls_the_grader(code: ast.stmt) -> bool:
    """The notebook's own checks would only spend the time again, or hang again."""
    call = code.value if isinstance(code, ast.Expr) else getattr(code, "test", None)
    return isinstance(call, ast.Call) and ast.unparse(call.func).endswith("course.check")


def _run(code: ast.stmt | SyntaxError, module: types.ModuleType, name: str) -> str:
    """Run one statement, and say what it raised."""
    if isinstance(code, SyntaxError):
        return f"SyntaxError: {code.msg}"
    try:
        if not _calls_the_grader(code):
            exec(compile(ast.Module([code], []), name, "exec"), vars(module))
    except BaseException as error:
        return f"{type(error).__name__}: {error}"
    return ""


def _note(verdict: Verdict) -> str:
    return f"{verdict.mistake} {verdict.slip}".strip()


def _steps(path: Path, seed: int, skipped: set[str]) -> Iterator[Report]:
    yield Report(READING)
    try:
        statements = submission.statements(path)
    except (OSError, ValueError, SyntaxError, LookupError, TypeError) as error:
        yield Report(READING, f"cannot be read as {path.suffix} ({type(error).__name__}: {error})")
        return

    # The notebook's first cell defines these two names, and a student may hand in only the rest.
    module = sys.modules["submission"] = types.ModuleType("submission")
    exec("import numpy as np, gbt.course", vars(module))
    for place, code in statements:
        if place not in skipped:
            yield Report(place)
            yield Report(place, _run(code, module, "the submission"))

    for task in tasks():
        if task.name in skipped:
            continue
        yield Report(task.name)
        if hasattr(module, task.name):
            verdict = check(task.name, getattr(module, task.name), seed=seed, quiet=True)
            yield Report(task.name, _note(verdict), verdict.marks)
        else:
            yield Report(task.name, "no such function", 0)


def _work(pipe: Connection, path: Path, folder: str, seed: int, skipped: set[str]) -> None:
    """The process of one submission. What it prints is dropped, and its files go to `folder`."""
    os.chdir(folder)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    os.environ["MPLBACKEND"] = "Agg"  # `plt.show()` must not wait for a window to be closed.
    for report in _steps(path, seed, skipped):
        pipe.send(report)
    pipe.send(None)


def _attempt(
    path: Path, seed: int, seconds: float, skipped: set[str], marked: Marked
) -> str | None:
    """Run one process, and add what it reports to `marked`. Returns the step that ended it."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with receiver, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        process = context.Process(target=_work, args=(sender, path, folder, seed, skipped))
        process.start()
        sender.close()
        step = READING
        limit: float = START_SECONDS
        try:
            while receiver.poll(limit):
                report = receiver.recv()
                if report is None:
                    return None
                step = report.step
                limit = seconds
                if report.note:
                    marked.notes[step] = report.note
                if report.marks is not None:
                    marked.marks[step] = report.marks
            marked.notes[step] = f"still running after {limit:g} s"
        except (EOFError, BrokenPipeError):
            marked.notes[step] = "Python crashed or quit"
        finally:
            process.kill()
            process.join()
    return step


def mark(path: Path, seed: int, seconds: float) -> Marked:
    """One submission's marks. `seconds` is the limit for each statement and for each task."""
    marked = Marked({}, {})
    failed: set[str] = set()
    while True:
        culprit = _attempt(path.resolve(), seed, seconds, failed | set(marked.marks), marked)
        if culprit in (None, READING):
            return marked
        assert culprit is not None
        failed.add(culprit)


def submissions(folder: Path) -> list[Path]:
    """The files in the folder and below it, without hidden ones such as Jupyter's checkpoints."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".py", ".ipynb")
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def write_marks(folder: Path, output: TextIO, seed: int, seconds: float) -> None:
    """Write a row of CSV for each submission, as soon as it is marked."""
    names = [task.name for task in tasks()]
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["submission", *names, "total", "notes"])
    for path in submissions(folder):
        marked = mark(path, seed, seconds)
        marks = [marked.marks.get(name, 0) for name in names]
        notes = " | ".join(f"{step}: {note[:300]}" for step, note in marked.notes.items())
        name = path.relative_to(folder).as_posix()
        if not name[0].isalnum():  # A spreadsheet would take "=..." for a formula.
            name = f"./{name}"
        writer.writerow([name, *marks, sum(marks), " ".join(notes.split())])
        output.flush()
