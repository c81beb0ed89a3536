"""The stated limits. Input past one is refused before any work is done."""

MAX_ROWS = 2**31 - 1  # row numbers are 32-bit, and integer sums leave room for so many
MAX_BINS = 2**20
MAX_CATEGORIES = 2**17
MAX_CLASSES = 10_000
MAX_DEPTH = 2**31 - 1
MAX_TARGET = 1e140  # gains square it
MAX_WEIGHT = 1e100
MAX_GAIN = 1e300  # the total weight times the largest y²
LIGHTEST_SHARE = 1e-18  # of the total weight: a lighter row is below one unit of an integer sum
POOL_BYTES = 256 * 2**20  # the histograms kept for subtraction (at least four are kept)
