"""Let a user's `Chooser` decide each node's split, inside the one growth loop.

Read the files in this order:

    chooser.py      `Chooser` and `Split`: what a user writes
    node.py         what the chooser is shown, worked out only when it asks
    questions.py    a `Split` in the engine's terms, and the way back
    judging.py      the sums and the gain of a chosen split, or why it is impossible
    choices.py      the chooser's turns in the growth loop, for one tree
    overruled.py    the chooser that the explorer makes of the splits that a reader has taken
"""
