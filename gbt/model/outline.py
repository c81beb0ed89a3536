"""A tree as indented text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gbt.model.tree import Tree

DEEPEST_INDENT = 40  # so that the text of a chain grows no faster than its nodes


def _leaf(tree: "Tree", node: int) -> str:
    values = ", ".join(f"{value:z.5g}" for value in tree.values[node])
    if tree.votes is not None:
        kind = "values" if tree.vector else "votes" if tree.votes.min() < 0 else "class shares"
        return f"{kind} ({values})"
    terms = zip(*(part[node].tolist() for part in tree.linear)) if tree.linear else ()
    slopes = (f" {b:+.4g}·({tree.schema.title(f)} {-c:+.4g})" for f, c, b in terms if f >= 0)
    return f"value {values}{''.join(slopes)}"


def as_lines(tree: "Tree") -> str:
    lines, stack, unit = [], [(0, "", "")], tree._weight_unit
    has_g, noise = tree.votes is None, 1e-11 * abs(tree.nodes["G"]).max()
    while stack:
        node, branch, indent = stack.pop()
        record = tree.nodes[node]
        facts = [f"n {record['n']:,}"] * bool(tree.nodes["n"][0])
        g = record["G"] * (abs(record["G"]) > noise)
        facts += [f"G {g:z.5g}"] * has_g + [f"H {record['H'] * unit:z.5g}"]
        if record["left"] < 0:
            lines.append(f"{branch}#{node} {_leaf(tree, node)}  [{', '.join(facts)}]")
            continue
        if tree.schema.had_gaps(record["feature"]):
            facts.append(f"missing: {'yes' if record['missing_left'] else 'no'}")
        test, gain = " ".join(tree.describe(node).split()), record["gain"] * unit
        lines.append(f"{branch}#{node} {test}?  [gain {gain:z.5g}, {', '.join(facts)}]")
        indent = indent[-3 * DEEPEST_INDENT :]
        stack.append((record["left"] + 1, f"{indent}└─ no: ", f"{indent}   "))
        stack.append((record["left"], f"{indent}├─ yes: ", f"{indent}│  "))
    return "\n".join(lines)
