"""The shortcuts inside kernels, as the bits of `Rules.shortcuts`.

They are all on, except while a test or `bench/shortcuts.py` compares one with the plain way.
"""

BUCKET_SCREEN = 1
ONE_HOT_BOUND = 2
STRIDE_SCREEN = 4
STRIDE_TRIAL = 8
GINI_SCREEN = 16
ROUGH_SORT = 32
FOUR_COLUMNS = 64
ALL_SHORTCUTS = 127
