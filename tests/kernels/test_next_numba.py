"""gbt on a Numba in which the private names that it uses are gone.

Each test copies the installed Numba, and renames them throughout the copy, as a release might.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import gbt
from gbt.kernels.runtime import internals

pytestmark = pytest.mark.slow

# These are common words in Numba's sources, or belong to llvmlite or to C code as well.
NOT_RENAMED = {"codegen", "library", "fndesc", "target_context", "target_data", "refresh", "dumps"}
PRIVATE = {re.split("[:.]", path)[-1] for path in internals.WANTED} - NOT_RENAMED

FIT = """
import hashlib, numpy as np, gbt
from gbt.kernels.runtime.interpreter import compiled
X = np.random.default_rng(0).normal(size=(9000, 3))
y = (X[:, 0] * X[:, 1] > 0) + 1 * (X[:, 2] > 0)
with compiled():
    model = gbt.DecisionTreeClassifier(split_method="hist", max_depth=3, criterion="entropy")
    model.fit(X, y).save("model.json")
    print(hashlib.sha256(gbt.load("model.json").predict_proba(X).tobytes()).hexdigest())
"""
ONE_KERNEL = """
from gbt.core import keys
from gbt.kernels.runtime.threads import JobThreads
with JobThreads(2, 10**6).at_work():
    print(keys.uniform(0, 10**6).sum())
"""
WATCHED = """
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    exec({!r})
from gbt.kernels.runtime import internals
print(len(internals.MISSING), len(compiles.buffer) > 0)
"""


def rename(names, folder):
    ignored = shutil.ignore_patterns("tests", "__pycache__")
    installed = Path(numba.__file__).parent
    shutil.copytree(installed, folder / "numba", ignore=ignored)
    for libraries in installed.parent.glob("numba.libs"):
        (folder / libraries.name).symlink_to(libraries)
    pattern = re.compile(rf"\b({'|'.join(names)})\b")
    for source in (folder / "numba").rglob("*.py"):
        source.write_text(pattern.sub(r"\1_renamed", source.read_text("utf-8")), "utf-8")


def run(code, folder):
    path = os.pathsep.join([str(folder), str(Path(gbt.__file__).parents[1])])
    env = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-c", WATCHED.format(code)]
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_this_numba_has_every_name():
    """When this fails, gbt is still right, but its first fit has become slower."""
    assert internals.MISSING == []


def test_without_any_of_them_a_fit_has_the_same_bits_and_is_cached(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(FIT, {})
    bits = capsys.readouterr().out.strip()
    rename(PRIVATE, tmp_path)
    assert run(FIT, tmp_path) == [bits, "5", "True"]  # each of the five groups is dropped
    assert run(FIT, tmp_path) == [bits, "5", "False"]


@pytest.mark.parametrize("name", ["_nrt", "_optimize_final_module", "unliteral", "_rebuild"])
def test_one_group_can_go_while_the_others_stay(name, tmp_path, capsys):
    exec(ONE_KERNEL, {})
    rename([name], tmp_path)
    assert run(ONE_KERNEL, tmp_path) == [capsys.readouterr().out.strip(), "1", "True"]


def test_no_other_module_imports_numbas_insides():
    public = {"numba", "numba.extending", "numba.core.errors"}  # Numba's manual lists these
    imported = set()
    for source in Path(gbt.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module)
            elif isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
    assert {name for name in imported if name.split(".")[0] == "numba"} <= public
