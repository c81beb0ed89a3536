"""A lecturer's table of marks, from a folder in which much is broken."""

import csv
import json

import pytest

from gbt.course import solution, tasks
from gbt.course.__main__ import main
from gbt.course.notebook import notebook
from gbt.course.submission import statements


def table(folder, *options):
    main([str(folder), "--output", str(folder / "marks.csv"), *options])
    with open(folder / "marks.csv", encoding="utf-8-sig", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}


def test_notebooks_and_scripts_are_marked(tmp_path):
    document = json.loads(notebook())
    for cell in document["cells"]:
        if cell["id"].endswith("-stub"):
            cell["source"] = "%%time\n" + solution(cell["id"].removesuffix("-stub"))
    (tmp_path / "ann" / ".ipynb_checkpoints").mkdir(parents=True)
    for name in "ann/work.ipynb", "ann/.ipynb_checkpoints/work.ipynb":
        (tmp_path / name).write_text(json.dumps(document), "utf-8")
    script = solution("gini") + solution("leaf_weight").replace("(H + lam)", "H")
    (tmp_path / "=李.py").write_text(script, "utf-8-sig", newline="\r\n")
    (tmp_path / "cut.ipynb").write_text(notebook()[:500], "utf-8")

    rows = table(tmp_path)
    totals = {name: row["total"] for name, row in rows.items()}
    assert totals == {"./=李.py": "4", "ann/work.ipynb": "100", "cut.ipynb": "0"}
    assert rows["ann/work.ipynb"]["notes"] == ""
    assert "Did you leave out λ?" in rows["./=李.py"]["notes"]
    assert "cannot be read as .ipynb" in rows["cut.ipynb"]["notes"]


def test_a_loop_a_crash_or_a_broken_statement_costs_only_its_task(tmp_path):
    pieces = [
        "import os, sys, no_such_package",
        "while True: pass",
        "name = input()",
        "def gini(labels):\n    while True: pass",
        solution("gradients"),
        "sys.exit()",
        "def histogram(x, g, h, edges)\n    return (",
        solution("leaf_weight"),
        "def predict_tree(tree, X):\n    os._exit(1)",
        "open('left_behind.txt', 'w').close()",
        solution("split_gain"),
    ]
    (tmp_path / "bob.py").write_text("\n".join(pieces), "utf-8")
    row = table(tmp_path, "--seconds", "2")["bob.py"]
    earned = {task.name for task in tasks() if row[task.name] != "0"}
    assert earned == {"gradients", "leaf_weight", "split_gain"} and row["total"] == "14"
    for note in "line 2: still running", "gini: still running", "predict_tree: Python crashed":
        assert note in row["notes"]
    assert "SyntaxError" in row["notes"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bob.py", "marks.csv"]


def test_statements_that_span_unindented_lines_survive_a_broken_neighbour(tmp_path):
    path = tmp_path / "a.py"
    path.write_text('def f(:\n  1\nif 1:\n  a = """\ndef g\n"""\nelse:\n  pass\n!pip list\nb = 1')
    found = [(place, type(code).__name__) for place, code in statements(path)]
    assert found == [("line 1", "SyntaxError"), ("line 3", "If"), ("line 10", "Assign")]


def test_a_folder_without_submissions_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path / "misspelled")])
    assert "is not a folder with .py or .ipynb files" in capsys.readouterr().err
