"""Quicker ways to the split that the plain search finds. None changes a result.

Most are *screens*: they rule out candidates by the upper bounds in `bounds`, and leave the rest to
the plain scan, which alone chooses a split.

    this shortcut                   spares                                 and is chosen in
    bucket_screen                   judging most boundaries                feature
    four_columns                    waiting for a histogram's cells        histogram
    one_hot                         setting up a search                    cells
    rough_sort                      most of sorting many categories        categories
    stride_screen, gini_screen      a bucket for each value                sorted_screens
    bin_screen, column_group        sorting most rows of a large node      gbt.growth.sources
"""
