"""Feature-, data- and voting-parallel training on `dask.distributed`. It needs the `dask` extra.

Each worker runs one long task, which is an ordinary `Run` whose sums are exchanged directly with
the other workers. The client only collects the finished rounds, so that training can go on from
them if a worker is lost.

    on the client    driver → refusals, partitions → attempts → placement, progress
    on each worker   worker → agreement, transport
"""

from gbt.dask.driver import fit
from gbt.dask.prediction import predict

__all__ = ["fit", "predict"]
