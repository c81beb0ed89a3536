"""Kernels for scores: predictions, losses and their gradients, and SHAP values.

To follow a prediction, read `forest` for the arrays, then `predict`, `tiles` and `walk`.
`packing` fills those arrays, and `sweep`, `tables`, `ladders` and `one_tree` are shortcuts.
Linear leaves are fitted by `leaf_moments` and `leaf_slopes`.
"""
