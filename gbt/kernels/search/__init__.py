"""Kernels that find splits and move rows."""
