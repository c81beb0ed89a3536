"""Kernels for scores: predictions, losses and SHAP values."""
