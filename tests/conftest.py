import math
import os

os.environ.setdefault("NUMBA_NUM_THREADS", "4")  # so that thread counts can be compared anywhere
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # the peers may have more threads than cores
os.environ["MPLBACKEND"] = "Agg"

import pytest  # noqa: E402
from matplotlib import pyplot  # noqa: E402

from gbt.kernels.runtime import helpers, interpreter  # noqa: E402

interpreter.BUDGET = 0  # tiny tables too go through the compiled kernels
helpers.EFFORT_OF_STARTING = math.inf  # other tests have the other cores, so helpers only add work


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
