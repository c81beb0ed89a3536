"""A tree's splits in words, and the whole tree as indented text."""

import itertools
import math

import numpy as np

from gbt.core.console import printable, spelled
from gbt.kernels.types import Bools
from gbt.model.structure import TreeStructure

DEEPEST_INDENT = 40  # Without a limit, the text of a long chain would grow with its length squared.


def reachable_categories(tree: TreeStructure, node: int) -> Bools | bool:
    """[category, or missing] of the node's own column: whether no split above turns it away."""
    column = tree.column_of(node)
    can_reach: Bools | bool = True
    path = tree.path_to(node)
    for parent, child in itertools.pairwise(path):
        goes_left = tree.goes_left(parent) if tree.column_of(parent) == column else None
        if goes_left is not None:
            can_reach = can_reach & (goes_left == (child == tree.nodes["left"][parent]))
    return can_reach


def describe_split(tree: TreeStructure, node: int, most_categories: int = 4) -> str:
    """Return the test that sends a row left. It names only categories that can reach the node."""
    record = tree.nodes[node]
    if record["left"] < 0:
        return printable(f"a leaf, with {_leaf_text(tree, node)}")
    name = tree.schema.title(tree.column_of(node))
    goes_left = tree.goes_left(node)
    if goes_left is not None:
        known = tree.schema.categories[tree.column_of(node)]
        categories = known[(goes_left & reachable_categories(tree, node))[:-1]].tolist()
        listed = [str(category) for category in categories[:most_categories]]
        if len(categories) > most_categories:
            listed.append(f"+{len(categories) - most_categories}")
        return printable(f"{name} ∈ {{{', '.join(listed)}}}")
    if record["threshold"] == np.inf:  # Every value is at most this,
        return f"{name} is present"
    if np.isnan(record["threshold"]):  # and no value is at most this.
        return f"{name} is missing"
    return printable(f"{name} ≤ {threshold_text(tree, node)}")


def threshold_text(tree: TreeStructure, node: int) -> str:
    """Return the node's threshold, rounded by a hair and never past a training value."""
    if tree.nodes["left"][node] < 0:
        return ""
    threshold = float(tree.nodes["threshold"][node])
    if tree.nodes["feature"][node] >= tree.schema.n_columns:  # Users see a set of categories.
        return ""
    if not np.isfinite(threshold):
        return "" if np.isnan(threshold) else str(threshold)
    # Any number from `low` to just below `high` would split the training rows in the same way.
    if tree._neighbours is not None:
        low, high = tree._neighbours[node].tolist()
    elif tree.schema.origin == "xgboost":  # It reads every value as a float32.
        below = np.float32(threshold)
        if float(below) > threshold:
            below = np.nextafter(below, -np.inf)
        low = float(below)
        high = float(np.nextafter(below, np.inf))
    else:
        low = threshold
        high = math.nextafter(threshold, math.inf)
    return tree.schema.threshold_words(int(tree.nodes["feature"][node]), threshold, low, high)


def as_lines(tree: TreeStructure) -> str:
    """Return a line for each node, depth first, with each child indented below its parent."""
    unit = tree._weight_unit
    rounding_error = 1e-11 * abs(tree.nodes["G"]).max()  # A smaller G is shown as 0.
    nodes = tree.shown_nodes
    lines = []
    stack = [(0, "", "")]  # a node, what stands before its line, and the indent of its children
    while stack:
        node, prefix, indent = stack.pop()
        record = nodes[node]
        facts = []
        if tree.nodes["n"][0]:  # A tree from XGBoost has no count of rows.
            facts.append(f"n {record['n']:,}")
        if tree.votes is None:
            facts.append(f"G {record['G'] if abs(record['G']) > rounding_error else 0.0:z.5g}")
        facts.append(f"H {record['H'] * unit:z.5g}")
        if record["left"] < 0:
            lines.append(f"{prefix}#{node} {_leaf_text(tree, node)}  [{', '.join(facts)}]")
            continue

        facts.insert(0, f"gain {record['gain'] * unit:z.5g}")
        if tree.schema.had_gaps(record["feature"]):
            facts.append(f"missing: {'yes' if record['missing_left'] else 'no'}")
        test = " ".join(describe_split(tree, node).split())  # A name may hold line breaks.
        lines.append(f"{prefix}#{node} {test}?  [{', '.join(facts)}]")
        indent = indent[-3 * DEEPEST_INDENT :]
        stack.append((record["left"] + 1, f"{indent}└─ no: ", f"{indent}   "))
        stack.append((record["left"], f"{indent}├─ yes: ", f"{indent}│  "))
    return spelled("\n".join(lines))


def _leaf_text(tree: TreeStructure, node: int) -> str:
    values = ", ".join(f"{value:z.5g}" for value in tree.values[node])
    if tree.votes is not None:
        if tree.vector:
            return f"values ({values})"
        return f"votes ({values})" if tree._has_adaboost_votes else f"class shares ({values})"
    text = f"value {values}"
    if tree.linear is not None:
        for feature, centre, slope in zip(*(array[node].tolist() for array in tree.linear)):
            if feature >= 0:
                text += f" {slope:+.4g}·({tree.schema.title(feature)} {-centre:+.4g})"
    return text
