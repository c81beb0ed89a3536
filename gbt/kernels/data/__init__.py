"""Kernels that read, sort, bin and sum a table.

Kernels allocate nothing, so the caller passes arrays for their results and for scratch space. A
parallel kernel cuts its rows into *tasks*, and such an array then has the task as its first index.
`u(i)` makes an index unsigned, which spares the test for a negative one in an inner loop.
"""
