"""Statistics around a fit: tuning, derived columns, calibration, intervals and refits.

They prepare a table for the round loop, or run more round loops beside it. The core never calls
them, and each is either right or refused by name.
"""
