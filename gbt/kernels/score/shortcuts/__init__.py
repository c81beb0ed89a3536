"""Quicker ways to the leaf that the plain walk finds. None changes a result."""
