"""Kernels that read, sort, bin and sum a table."""
