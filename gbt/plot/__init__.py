"""Pictures, in matplotlib alone. It is slow to import, so that waits until one is drawn."""
