"""The scikit-learn estimators: parameters, input, and the doors to everything below."""
