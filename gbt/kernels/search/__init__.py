"""Kernels that find splits and move rows. `gbt.kernels.records` explains their words.

    the papers' formulas      gain, impurity, vector
    one feature of one node   scan, categories, level, feature, counting
    presorted columns         entries, buckets, column, sorted_step
    histograms                histogram, partition, histogram_pool, cells, histogram_step
    the tree's records        nodes

The files in `shortcuts/` change no result, and can be left for a second reading.
"""
