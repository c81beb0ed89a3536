"""The growth loop, and the decisions that it makes between two searches.

the loop                             loop
who searches the nodes               steps
which node is split next             queues, heap
which columns a node may split on    draws
a node that found no split           retries
"""
