"""Names for arrays by their dtypes, which every layer uses in its annotations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Int8s = NDArray[np.int8]
Int16s = NDArray[np.int16]
UInt64s = NDArray[np.uint64]
UInt32s = NDArray[np.uint32]
UInt16s = NDArray[np.uint16]
Bytes = NDArray[np.uint8]
Bools = NDArray[np.bool_]
Indices = NDArray[np.integer]  # of any width
Records = NDArray[np.void]  # a structured array; `gbt.kernels.records` has their fields
