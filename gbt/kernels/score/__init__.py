"""Kernels for scores: predictions, losses and their gradients, and SHAP values.

To follow a prediction, read `predict`. The files in `shortcuts/` give its bits sooner.
Linear leaves are fitted by `leaf_moments` and `leaf_slopes`.
"""
