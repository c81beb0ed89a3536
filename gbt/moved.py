"""Import paths that a release documented or wrote into pickles, and where they lead now."""

import importlib
import sys
import types

MOVED = {
    "gbt": {
        "core": "part",
        "model": "tree ensemble predictor",
        "growth": "grower queues",
        "boosters": "sampling dropout",
        "experiments": "comparison cross_validation",
    },
    "gbt.splitters": {"growth": "methods oblivious distributed"},
    "gbt.kernels": {
        "kernels.runtime": "jit threads intrinsics",
        "kernels.data": "binning bundling proposals quantiles",
        "kernels.search": "gain impurity scan nodes entries sorted_step histogram histogram_step",
        "kernels.score": "predict losses ranking shap",
    },
}
MOVED_FUNCTIONS = {
    "order_categories": ("scan", "categories"),
    "gather_buckets": ("sorted_step", "buckets"),
    "propose_locally": ("sorted_step", "buckets"),
}


def install() -> None:
    sys.modules["gbt.splitters"] = vars(sys.modules["gbt"])["splitters"] = types.ModuleType(
        "gbt.splitters"
    )
    for before, homes in MOVED.items():
        for home, names in homes.items():
            for name in names.split():
                module = importlib.import_module(f"gbt.{home}.{name}")
                sys.modules[f"{before}.{name}"] = vars(sys.modules[before])[name] = module
    for name, files in MOVED_FUNCTIONS.items():
        old, new = (importlib.import_module(f"gbt.kernels.search.{own}") for own in files)
        vars(old)[name] = vars(new)[name]
