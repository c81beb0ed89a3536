"""What `import gbt` brings in, and what it leaves alone. Each test has a fresh process."""

import os
import subprocess
import sys

import pytest


def python(code, encoding="utf-8"):
    env = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr.decode(encoding)
    return done.stdout.decode(encoding).splitlines()


def test_the_textbook_needs_only_numpy():
    code = """
import sys, numpy.random, numpy.typing
before = set(sys.modules)
import gbt.textbook
from gbt import textbook
assert not hasattr(gbt, "__wrapped__") and 0.2 < textbook.c45.upper_limit(0, 6) < 0.21
brought = {name.split(".")[0] for name in set(sys.modules) - before}
print(brought - sys.stdlib_module_names - {"__mp_main__", "numpy"})
print("gbt.kernels" in sys.modules)
"""
    assert python(code) == ["{'gbt'}", "False"]


def test_the_course_needs_only_numpy_and_prints_where_there_is_no_greek():
    code = """
import sys, numpy.random, numpy.typing
before = set(sys.modules)
import gbt
gbt.course.check("leaf_weight", lambda G, H, lam: -G / H)
print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    *_, reason, imported = python(code, "cp1252")
    assert reason.endswith("Did you leave out lambda?") and imported == "['__mp_main__', 'gbt']"


def test_the_names_are_found_in_every_way_and_bring_no_optional_package():
    code = """
import pickle, sys
assert pickle.loads(b"cgbt.splitters.methods\\nHist\\n.")().max_bins > 0
import gbt
assert "Tree" in dir(gbt) and gbt.kernels.runtime and not hasattr(gbt, "Shrub")
from gbt import *
assert load is gbt.load and presets.friedman
print([name for name in ("dask", "matplotlib", "xgboost") if name in sys.modules])
"""
    assert python(code) == ["[]"]


def test_neither_the_import_nor_a_fit_changes_the_process():
    code = """
import gc, logging, multiprocessing, os, signal, sys, threading, warnings
import matplotlib, numba, numpy, pandas, scipy.stats, sklearn.ensemble
def state():
    return (
        sys.stdout.errors, sys.stderr.errors, dict(os.environ), list(warnings.filters),
        list(sys.path), list(sys.meta_path), sys.getrecursionlimit(), gc.isenabled(),
        signal.getsignal(signal.SIGINT), list(logging.root.handlers), threading.active_count(),
        multiprocessing.get_start_method(allow_none=True), numpy.geterr(), sklearn.get_config(),
        dict.copy(matplotlib.rcParams), dict(vars(numba.config)), numpy.random.get_state()[2],
    )
before = state()
import gbt
X, y = gbt.datasets.five_people()
str(gbt.BoostingRegressor(n_estimators=2, verbose=True, random_state=0).fit(X, y).trees_[0])
print([(was, now) for was, now in zip(before, state()) if was != now])
"""
    assert python(code, "cp1252") == ["[]"]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_formulas_can_be_printed_where_there_is_no_greek(encoding):
    code = """
import gbt
X, y = gbt.datasets.five_people()
print(gbt.textbook.source(gbt.textbook.objective), "THE END OF THE SOURCE", sep="\\n")
model = gbt.BoostingRegressor(n_estimators=1, max_depth=2).fit(X, y)
timid = gbt.BoostingRegressor(n_estimators=1, min_split_gain=1e9).fit(X, y)
boosted = gbt.AdaBoostClassifier(n_estimators=1).fit(X, y > y.mean())
tree, split, leaf = model.trees_[0], model.explain_split(X, y), timid.explain_split(X, y)
first_round = boosted.explain_round(X, y > y.mean())
for shown in tree, split, leaf, first_round, gbt.diverge(model, timid, X, y):
    print(shown, repr(shown), f"{shown}")
print(tree.describe(0), [tree.describe(0)], leaf.stopped)
print(leaf.candidates, leaf.candidates["reason"])
print(tree.to_frame(), model.path(X), model.regrets(X, y), model.importances_)
assert "≤" in tree.describe(0) and (leaf.candidates["reason"] == "below γ").all()
"""
    lines = python(code, encoding)
    said = "\n".join(lines[lines.index("THE END OF THE SOURCE") :])
    assert all(word in said for word in ("lambda", "below gamma", " <= ")) and "\\" not in said
