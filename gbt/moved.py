"""Let stored pickles find the classes whose modules have moved.

A pickle names each class by the module that it was in. Release 0.1 pickled a model as it stood,
with its trees, rounds and parts. Since 0.2 a model's pickle names no module but `gbt` itself (see
docs/model-file.md), though a `Dataset` or a part that is pickled alone still does.
"""

import importlib
import sys
from types import ModuleType

# Each module that a pickle may name, and the module in which its classes are now.
MOVED = {
    "gbt.ensemble": "gbt.model.ensemble",  # Ensemble, Round, Setup
    "gbt.tree": "gbt.model.tree",  # Tree
    "gbt.part": "gbt.core.part",  # Unsaved, in a model that was loaded and then pickled
    "gbt.sampling": "gbt.boosters.sampling",  # GOSS, MVS
    "gbt.dropout": "gbt.boosters.dropout",  # DART
    "gbt.splitters.methods": "gbt.growth.methods",  # Exact, Hist, Approx
    "gbt.data.given": "gbt.data.dataset",  # Dataset
}


def install() -> None:
    """Enter the old names in `sys.modules`, which is where an import looks first."""
    sys.modules["gbt.splitters"] = ModuleType("gbt.splitters")  # This package is gone altogether.
    for old_name, new_name in MOVED.items():
        sys.modules[old_name] = importlib.import_module(new_name)
