"""Feature, data and voting parallel training on `dask.distributed` (the `dask` extra)."""

from gbt.dask.driver import fit
from gbt.dask.prediction import predict

__all__ = ["fit", "predict"]
