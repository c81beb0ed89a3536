"""Losses: their derivatives, their best constant and their best leaf values."""
