"""Gradient-boosted trees that you can see inside.

    import gbt
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = gbt.BoostingClassifier(n_estimators=20, max_depth=2).fit(X, y)
    model.predict(X)                  # For a number, use gbt.BoostingRegressor.
    gbt.plot_tree(model, X=X, y=y)    # the first tree, with the rows in each node
    gbt.plot_round(model, X, y, 0)    # the fit, the residuals and the sum
    print(model.explain_split(X, y))  # why the root splits where it does

The public names are listed in `gbt/public.py`. They are imported when the first of them is used,
so `import gbt` changes nothing outside gbt, and `gbt.textbook` and `gbt.course` need only NumPy.
"""

import importlib
import sys
from typing import TYPE_CHECKING

from gbt import forks, moved

__version__ = "0.3.0"
# Each of these is imported without the other names.
_MODULES = "course", "dask", "datasets", "presets", "textbook"
_ASKED_BY_PYTHON = "__all__", "_unpickle"  # by `import *`, and by a model's pickle

moved.install()
if sys.platform != "emscripten":  # A browser has no processes.
    # scikit-learn imports these, which fails in a thread that has outlived the main one.
    importlib.import_module("concurrent.futures.process")
    importlib.import_module("concurrent.futures.thread")


def _find(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"gbt.{name}")
    # Tools try many names with an underscore on every module. Those must import nothing.
    if not name.startswith("_") or name in _ASKED_BY_PYTHON:
        with forks.imports_lock:
            public = importlib.import_module("gbt.public")
        if hasattr(public, name):
            globals()[name] = getattr(public, name)
        if name in globals():  # The import has also put the engine's packages here.
            return globals()[name]
    raise AttributeError(f"module 'gbt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*importlib.import_module("gbt.public").__all__, *globals()})


if TYPE_CHECKING:  # Editors and type checkers see the names as plain imports.
    from gbt import dask as dask
    from gbt.public import *  # noqa: F403
else:
    __getattr__ = _find
