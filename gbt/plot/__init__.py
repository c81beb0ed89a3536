"""Pictures, in matplotlib alone. It is imported only when one is drawn."""
