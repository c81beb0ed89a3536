"""What the prose of lesson 0 claims. It runs after the notebook, in its kernel."""

assert right > always_good + 0.03
assert len(loans) == 4454 and len(model.trees_) == 100
