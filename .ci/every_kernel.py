"""Fail unless the cache has each kernel of gbt, which shows that the tests have called them all."""

import gc
import importlib
import pkgutil
import sys

import gbt.kernels
from gbt.kernels.runtime import cache
from gbt.kernels.runtime.jit import kernel

for module in pkgutil.walk_packages(gbt.kernels.__path__, "gbt.kernels."):
    importlib.import_module(module.name)
functions = [each.function for each in gc.get_objects() if type(each) is kernel]
kernels = {f"{each.__module__.rpartition('.')[2]}.{each.__name__}" for each in functions}
called = {entry.name.rpartition("-")[0] for entry in cache.FOLDER.iterdir()}
# Python never calls a step by itself. It is compiled into the growth loop that takes it in.
TAKEN_IN = {
    "loop.on_histograms": "histogram_step.histogram_step",
    "loop.on_sorted_columns": "sorted_step.sorted_step",
}
called |= {step for loop, step in TAKEN_IN.items() if loop in called}
if not kernels or kernels - called:
    sys.exit(f"No test with bounds checks calls {sorted(kernels - called)}.")
print(f"All {len(kernels)} kernels were called with bounds checks.")
