"""The notebook of stubs that a student fills in."""

import json

from gbt.course.assignments import tasks
from gbt.course.statements import INTRODUCTION

HOW_TO_WORK = """\
Run the next cell first. Then, for each task, write the function and run its cell, and run the cell
below it for your marks. To see a worked solution, run `gbt.course.solution("gini")` in a new cell,
with the task's name. If a cell never ends, stop it with *Kernel, Interrupt*."""

LAST_WORDS = """\
## Your library at work

This cell trains your booster on 2,000 points, of which those inside a circle have class 1. A tenth
of the values are missing, and each tree sees only 30% of the rows. About nine in ten new points
should be classed rightly. Run it when every task has passed."""

DEMONSTRATION = """\
if gbt.course.check("booster", booster):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 2))
    y = (X[:, 0] ** 2 + X[:, 1] ** 2 < 0.6).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    edges = [np.append(np.linspace(-0.9, 0.9, 19), np.inf)] * 2

    def sample(g):
        return goss_weights(g, 0.2, 0.1, rng)

    trees = booster(X[:2000], y[:2000], edges, sample, 30, 0.3, 1.0, 3)
    score = 0.3 * np.sum([predict_tree(tree, X[2000:]) for tree in trees], axis=0)
    print(f"Right on {np.mean((score > 0) == y[2000:]):.0%} of the new points.")"""


def _cell(kind: str, name: str, source: str) -> dict[str, object]:
    lines = source.rstrip().splitlines(keepends=True)
    cell: dict[str, object] = {"cell_type": kind, "id": name, "metadata": {}, "source": lines}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    return cell


def notebook() -> str:
    """The text of the .ipynb file."""
    cells = [
        _cell("markdown", "top", f"# Build your own XGBoost\n\n{INTRODUCTION}\n\n{HOW_TO_WORK}"),
        _cell("code", "imports", "import numpy as np\n\nimport gbt.course"),
    ]
    for number, task in enumerate(tasks(), 1):
        heading = f"## {number}. {task.title} ({task.marks} marks)"
        cells += [
            _cell("markdown", f"{task.name}-statement", f"{heading}\n\n{task.statement}"),
            _cell("code", f"{task.name}-stub", task.stub),
            _cell("code", f"{task.name}-check", f'gbt.course.check("{task.name}", {task.name});'),
        ]
    cells += [_cell("markdown", "end", LAST_WORDS), _cell("code", "at-work", DEMONSTRATION)]
    document = {
        "cells": cells,
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(document, indent=1, ensure_ascii=False, sort_keys=True) + "\n"
