"""Let stored pickles find the classes whose modules have moved.

A pickle names each class by the module that it was in. Release 0.1 pickled a model as it stood,
with its trees, rounds and parts. Since 0.2 a model's pickle names no module but `gbt` itself (see
docs/model-file.md), though a `Dataset` or a part that is pickled alone still does.
"""

import importlib
import sys
from types import ModuleType

# Each module that a pickle may name and that is gone, and the classes that it had.
MOVED = {
    "gbt.ensemble": ["Ensemble", "Round", "Setup"],
    "gbt.tree": ["Tree"],
    "gbt.part": ["Unsaved"],  # in a model that was loaded and then pickled
    "gbt.sampling": ["GOSS", "MVS"],
    "gbt.dropout": ["DART"],
    "gbt.splitters": [],
    "gbt.splitters.methods": ["Exact", "Hist", "Approx"],
    "gbt.data.given": ["Dataset"],
}
# Where those classes are now, if they are not public names of `gbt` itself.
HOMES = {
    "Ensemble": "gbt.model.ensemble",
    "Round": "gbt.model.ensemble",
    "Setup": "gbt.model.ensemble",
    "Unsaved": "gbt.core.part",
}


class _MovedModule(ModuleType):
    """It imports nothing until one of its classes is asked for."""

    def __getattr__(self, name: str) -> type:
        if name not in MOVED[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(HOMES.get(name, "gbt")), name)


def install() -> None:
    """Enter the old names in `sys.modules`, which is where an import looks first."""
    for old_name in MOVED:
        sys.modules[old_name] = _MovedModule(old_name)
