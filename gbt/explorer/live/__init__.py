"""The explorer in a notebook, where the page asks the running kernel for what it shows.

widget.py       the notebook's two outputs, and the messages
session.py      the page's questions, and the changes that stand
answers.py      one model's rounds and rows, as they are asked for
searches.py     one node's candidates, as they are asked for
controls.py     the parameters that the page can change
refits.py       a changed model, and its loss on rows that it did not see
outcome.py      what came of a change, in words
jobs.py         long work, on a thread of its own
"""
