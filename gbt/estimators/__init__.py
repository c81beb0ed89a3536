"""The scikit-learn estimators: they take parameters and data, and call the layers below."""
