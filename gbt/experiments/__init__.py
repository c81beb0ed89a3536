"""Experiments that fit many models on the same splits of the data.

`cv` chooses one model's number of rounds. `compare` tries the values of some parameters of one
model on one table. `benchmark` tries any scikit-learn estimators on many tables.
"""
