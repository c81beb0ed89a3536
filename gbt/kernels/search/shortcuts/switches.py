"""The shortcuts inside kernels, as the bits of `Rules.shortcuts`.

They are all on, except while a test or `bench/shortcuts.py` compares one with the plain way.
"""

STRIPS = 1
STRIDE_SCREEN = 2
STRIDE_TRIAL = 4
GINI_SCREEN = 8
ONE_HOT_BOUND = 16
ROUGH_SORT = 32
COLUMN_SCREEN = 64
ALL_SHORTCUTS = 127
