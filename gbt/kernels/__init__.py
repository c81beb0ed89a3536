"""Every compiled loop, a file per algorithm. Kernels allocate nothing and check no bounds."""
