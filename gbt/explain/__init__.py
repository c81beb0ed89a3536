"""Look inside a model by replaying the kernels that trained it."""
