"""Check the numbers by which a user picks a tree, a node, a round or a row."""

from gbt.core.part import check_number


def read_index(name: str, index: int, count: int) -> int:
    """An index into `count` things. As in a list, a negative one counts from the end."""
    check_number(name, index, -count, count - 1, whole=True)
    return int(index) % count
