"""How kernels are compiled, cached and given threads."""
