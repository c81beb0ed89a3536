"""Quicker ways to the leaves that `gbt.kernels.score.predict` finds. None changes a result.

They serve many trees at once. Read `forest` for the arrays, and then `packed`, `tiles` and `walk`.
`packing` fills those arrays, `sweep` and `tables` spare steps of the walk, and `ladders` finds keys
of one byte. SHAP reads the same forest and tiles.
"""
