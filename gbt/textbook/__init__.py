"""Each algorithm of the course as a short file of plain NumPy, to be read beside its paper.

Nothing here uses the engine, and nothing is fast: a few hundred rows are plenty. Copy a file into
a cell, change it, and see what happens. Read `tree` first, and then any of these lines in order:

    one tree         cart, pruning, id3, c45
    many trees       forest, extra_trees, adaboost, friedman
    XGBoost          objective, exact_greedy, newton, quantiles, approximate, sparsity_aware, sketch
    LightGBM         histogram, leafwise, goss, bundling
"""

import inspect
import sys
import textwrap
from collections.abc import Callable
from types import ModuleType

from gbt.textbook import (
    adaboost,
    approximate,
    bundling,
    c45,
    cart,
    exact_greedy,
    extra_trees,
    forest,
    friedman,
    goss,
    histogram,
    id3,
    leafwise,
    newton,
    objective,
    pruning,
    quantiles,
    sketch,
    sparsity_aware,
    tree,
)

__all__ = [
    "adaboost",
    "approximate",
    "bundling",
    "c45",
    "cart",
    "exact_greedy",
    "extra_trees",
    "forest",
    "friedman",
    "goss",
    "histogram",
    "id3",
    "leafwise",
    "newton",
    "objective",
    "pruning",
    "quantiles",
    "sketch",
    "source",
    "sparsity_aware",
    "tree",
]


class Source(str):
    """Python code, which Jupyter shows in colour."""

    def __str__(self) -> str:
        """What `print` shows. A symbol that the output lacks would raise an error."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return self.encode(encoding, "backslashreplace").decode(encoding)

    def _repr_markdown_(self) -> str:
        return f"```python\n{self}```"


def source(*parts: ModuleType | Callable[..., object]) -> Source:
    """The code of these files, classes or functions, to read in a notebook or to copy."""
    return Source("\n\n".join(textwrap.dedent(inspect.getsource(part)) for part in parts))
