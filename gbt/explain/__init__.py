"""Look inside a fitted model.

A model stores its trees, but not the search that found them. Training is deterministic, so the
search can be run again on the same data, by the same kernels, with every candidate written down.
Read `replay` first. `splits` and `rounds` are what the user sees of it, `candidates` says why each
candidate lost, and `derivation` and `classic` write out the papers' formulas with a node's numbers.
`contributions` (TreeSHAP) and `paths` need only the stored trees.
"""
