"""Losses: their derivatives, their best constant and their best leaf values.

Start with `interface`, which says what a loss is, and `losses`, which has the built-in ones.
`evaluation` runs a loss over the rows, and `minimise` finds its best constants from the gradients.
`base` joins those three into `Objective`.
"""
