"""Splitters find the best split of each node in a batch, and move rows to the children."""
