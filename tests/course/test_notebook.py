"""The notebook of stubs is the one that the tasks make, and it runs before and after the work."""

from pathlib import Path

import nbformat
import pytest

from gbt.course import tasks
from gbt.course.__main__ import main

PATH = Path(__file__).parents[2] / "notebooks" / "assignments.ipynb"


def test_the_notebook_is_current_and_is_never_written_over(tmp_path):
    fresh = tmp_path / "fresh.ipynb"
    main(["--notebook", str(fresh)])
    is_current = fresh.read_text("utf-8") == PATH.read_text("utf-8")
    assert is_current, f"delete it, and run `python -m gbt.course --notebook {PATH}`"
    nbformat.validate(nbformat.read(fresh, 4))
    fresh.write_text("my work")
    with pytest.raises(SystemExit):
        main(["--notebook", str(fresh)])
    assert fresh.read_text() == "my work"


def run(edits):
    namespace = {}
    for cell in nbformat.read(PATH, 4).cells:
        if cell.cell_type == "code":
            exec(edits.get(cell.source, cell.source), namespace)


def test_it_runs_as_it_is_handed_out(capsys):
    run({})
    assert capsys.readouterr().out.count("is not written yet") == len(tasks()) + 1


def test_the_finished_library_learns_the_circle(capsys):
    run({task.stub.rstrip(): task.solution for task in tasks()})
    printed = capsys.readouterr().out
    assert printed.count("passed") == len(tasks()) + 1
    assert 87 <= int(printed.split("Right on ")[1][:2]) <= 94
