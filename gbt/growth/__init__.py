"""Grow one tree. Begin with `grower`, which runs the loop in `gbt.kernels.growth.loop`.

what a tree is fitted to     settings, lanes, quantised
the rules for a split        criteria, user_criteria, constraints, category_cost, newton, edits
the columns to search        methods, cutter, sources, draws
who searches them            splitter, buffers, histogram, sorted, distributed
which splits are made        oblivious, retries
which splits are taken back  pruning
"""
