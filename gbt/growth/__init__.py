"""Grow one tree. `grower` has the loop, and the rest plugs into it.

what a tree is fitted to     settings, lanes, quantised
the rules for a split        criteria, user_criteria, constraints, draws, newton, edits
the columns to search        methods, sources
who searches them            splitter, buffers, histogram, sorted, distributed
which node is split next     queues, oblivious, no_gain
which splits are taken back  pruning
"""
