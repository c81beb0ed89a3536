"""The stated limits. Input that passes one is refused before any work is done."""

MAX_ROWS = 2**31 - 1  # Row numbers have 32 bits, and the integer sums leave room for so many rows.
MAX_BINS = 2**20
MAX_CATEGORIES = 2**17
MAX_CLASSES = 10_000
MAX_FOLDS = 1_000
MAX_INTERACTIONS = 2**28  # So many numbers take 2 GB.
MAX_PROXIMITY_ROWS = 10_000  # Their matrix takes 800 MB.
MAX_DEPTH = 2**31 - 1
MAX_TARGET = 1e140  # A gain squares the target, and the square must fit in a float64.
MAX_WEIGHT = 1e100
MIN_WEIGHT = 1e-250  # The heaviest row must weigh this much, or the integer sums lose digits.
MAX_GAIN = 1e300  # This limits the total weight times the largest y².

# A row with a smaller share of the total weight would be less than 1 in an integer sum.
LIGHTEST_SHARE = 1e-18

# The memory for the histograms that are kept for subtraction. At least four are kept in any case.
POOL_BYTES = 256 * 2**20
