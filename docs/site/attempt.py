"""Run a student's boxes and grade the last of them. This runs in the browser, in Pyodide."""

import contextlib
import io
import json
import linecache
import traceback

import numpy as np

import gbt.course

MOST_PRINTED = 5000  # characters


def run(name: str, code: str, namespace: dict[str, object]) -> tuple[str, str]:
    """Run one box. Returns what it printed, and its error if it had one."""
    file = f"{name}.py"
    # With this entry, a traceback or a verdict can quote the student's line.
    linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
    failure = ""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            exec(compile(code, file, "exec"), namespace)
        except BaseException as error:  # A call of `exit` too must leave Python running.
            frames = error.__traceback__.tb_next  # The first frame is this function's.
            failure = "".join(traceback.format_exception(type(error), error, frames))
    return output.getvalue()[:MOST_PRINTED], failure


def attempt(request: str) -> str:
    """From JSON with the boxes' names and code, make JSON with the report and the marks."""
    *earlier, (name, code) = json.loads(request)
    namespace = {"__name__": "__main__", "np": np, "gbt": gbt}
    paragraphs = []
    for earlier_name, earlier_code in earlier:
        _, failure = run(earlier_name, earlier_code, namespace)
        if failure:
            paragraphs.append(f"Your box for {earlier_name} has an error:\n{failure}")

    printed, failure = run(name, code, namespace)
    paragraphs += [printed, failure]
    marks = 0
    if not failure and name in [task.name for task in gbt.course.tasks()]:
        if callable(namespace.get(name)):
            verdict = gbt.course.check(name, namespace[name], quiet=True)
            paragraphs.append(str(verdict))
            marks = verdict.marks
        else:
            paragraphs.append(f"Your code must define a function named {name}.")
    report = "\n\n".join(text.rstrip() for text in paragraphs if text)
    return json.dumps({"report": report, "marks": marks})
