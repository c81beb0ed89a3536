"""Many fits at once: comparisons and cross-validation."""
