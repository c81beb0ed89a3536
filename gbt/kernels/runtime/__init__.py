"""How kernels are compiled, cached and given threads. No algorithm of boosting is in here.

To write a kernel, `jit.py` and `arrays.py` are enough. To see how one runs, read on:

    jit          the decorators, and the choice between compiling and interpreting
    interpreter  runs a kernel as plain Python
    compiler     compiles one kernel, or loads it from the `cache`
    helpers      compile several kernels at once, in other processes
    threads      how many threads a job gets, of the `cores` that it may use
    crew         shares out whole jobs, and stops them all if one fails
    loops        rewrites a `prange` loop, so that the `pool` of threads can share it
    intrinsics   processor instructions that Numba does not offer; the pool's are in `atomics`
    callbacks    split criteria, which kernels call by their addresses
    internals    every private name of Numba's that gbt uses
"""
