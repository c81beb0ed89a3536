"""The README, the manual and the notebooks run, and name only what exists."""

import inspect
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import gbt
from docs.draw import run_examples
from gbt.boosters.parameters import FACTS
from gbt.course.exercises import ANSWERS
from tests.tables import numbers

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))


def name(path):
    return path.stem


@pytest.mark.parametrize(
    "page", [own for own in PAGES if "```python" in own.read_text("utf-8")], ids=name
)
def test_examples_run_and_draw_their_pictures(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page, tmp_path)
    drawn = {own.name for own in tmp_path.glob("*.png")}
    assert drawn == set(re.findall(r"  # ([\w-]+\.png)", page.read_text("utf-8")))


@pytest.mark.slow
def test_the_dask_example_runs_as_a_script(tmp_path):
    """Each worker process imports the script again, which a notebook or `exec` would not show."""
    page = (ROOT / "docs" / "dask.md").read_text("utf-8")
    (script,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    (tmp_path / "train.py").write_text(script, "utf-8")
    X, y = numbers(900)
    loans = pd.DataFrame(X).add_prefix("x").assign(bad=y > 0)
    (tmp_path / "loans").mkdir()
    loans[:500].to_parquet(tmp_path / "loans" / "a.parquet")
    loans[500:].to_parquet(tmp_path / "loans" / "b.parquet")
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "train.py"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr
    alone = gbt.BoostingClassifier().fit(loans.drop(columns="bad"), loans["bad"])
    saved = gbt.load(tmp_path / "loans.json")
    assert (saved.raw_score(loans.iloc[:, :-1]) == alone.raw_score(loans.iloc[:, :-1])).all()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_and_names_exist(page):
    text = page.read_text("utf-8")
    for link in re.findall(r'(?:\]\(|src=")([\w./-]+)[)#"]', text):
        assert (page.parent / link).exists(), link
    for path in re.findall(r"`(gbt/[\w/]+\.py)`", text):
        assert (ROOT / path).exists(), path
    for dotted in re.findall(r"`(gbt(?:\.\w+)+)", text):
        assert pkgutil.resolve_name(dotted)


def test_every_parameter_and_public_name_is_documented():
    page = (ROOT / "docs" / "parameters.md").read_text("utf-8")
    assert [own for own in FACTS if f"`{own}`" not in page] == []
    public = [
        getattr(module, own)
        for module in (gbt, gbt.dask, gbt.presets, gbt.datasets)
        for own in module.__all__
    ]
    for kind in filter(inspect.isclass, list(public)):
        members = (getattr(kind, own) for own in dir(kind) if not own.startswith("_"))
        public += [own for own in members if inspect.isroutine(own) or isinstance(own, property)]
    assert [own for own in public if not inspect.getdoc(own)] == []


@pytest.fixture
def first_cells(tmp_path, monkeypatch):
    """With GBT_CLASS_CACHE set to what `--compile` left, a notebook may compile no more kernels."""
    prepared = os.environ.get("GBT_CLASS_CACHE")
    if not prepared:
        yield []
        return
    cache = tmp_path / "kernels"
    shutil.copytree(prepared, cache)
    before = set(cache.glob("gbt/*/*"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache))
    # Otherwise a tiny job would hide a missing kernel, by running it as plain Python.
    yield [nbformat.v4.new_code_cell("import gbt; gbt.kernels.runtime.interpreter.BUDGET = 0")]
    assert sorted(entry.name for entry in set(cache.glob("gbt/*/*")) - before) == []


def solved_exercises(notebook):
    """Each exercise's worked solution, followed by the line that checks the student's answer."""
    return [
        re.findall(r"```python\n(.*?)```", solution.source, re.DOTALL)[-1]
        + exercise.source.splitlines()[-1]
        for exercise, solution in zip(notebook.cells, notebook.cells[1:])
        if exercise.cell_type == "code" and "check_answer(" in exercise.source
    ]


@pytest.mark.parametrize("path", LESSONS, ids=name)
def test_a_lesson_links_to_what_exists_and_shows_no_check(path):
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            assert not re.search(r"^\s*assert ", cell.source, re.MULTILINE)
            assert "error" not in [own.output_type for own in cell.outputs]
        else:
            for link in re.findall(r"\]\(([\w./-]+)[)#]", cell.source):
                assert (path.parent / link).exists(), link


@pytest.mark.slow
@pytest.mark.parametrize("path", LESSONS, ids=name)
def test_a_lesson_runs_and_its_prose_and_solutions_hold(path, first_cells, tmp_path, monkeypatch):
    def pictures():
        outputs = [own for cell in notebook.cells for own in cell.get("outputs", ())]
        return sum("image/png" in own.get("data", ()) for own in outputs)

    notebook = nbformat.read(path, 4)
    committed = pictures()
    claims = (ROOT / "tests" / "course_checks" / f"lesson_{path.name[:2]}.py").read_text("utf-8")
    solved = [nbformat.v4.new_code_cell(own) for own in solved_exercises(notebook)]
    notebook.cells = [*first_cells, *notebook.cells, nbformat.v4.new_code_cell(claims), *solved]
    monkeypatch.delenv("MPLBACKEND")
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    assert pictures() == committed > 0
    # On a busy machine, one printed line may arrive in several pieces.
    printed = ["".join(part.get("text", "") for part in cell.outputs) for cell in solved]
    n_exercises = sum(key.startswith(f"{int(path.name[:2])}.") for key in ANSWERS)
    assert printed == ["Right.\n"] * n_exercises
