"""Quicker ways to the split that the plain search finds. None changes a result."""
