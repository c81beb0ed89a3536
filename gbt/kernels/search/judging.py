"""Judge the splits that a tree has made, on the sums of other rows than it was grown on."""

from gbt.kernels.records import Growth, H, Search, SearchedNode
from gbt.kernels.runtime.arrays import signed
from gbt.kernels.runtime.jit import kernel
from gbt.kernels.search.feature import scan_context
from gbt.kernels.search.nodes import node_weight
from gbt.kernels.search.scan import judge
from gbt.kernels.types import Floats


@kernel
def judge_splits(growth: Growth, search: Search, gains: Floats) -> None:
    """Give each node the gain, net of γ, that the scan would give its split. A leaf's is 0."""
    rules = search.rules[0]
    first = signed(0)  # It works in the scratch of the first task, as the first of a batch.
    for node in range(len(gains)):
        gains[node] = 0.0
        left = growth.nodes[node].left
        if left and 0 < growth.sums[left, H] < growth.sums[node, H]:
            weight = node_weight(growth.sums[node], rules, growth.nodes[node])
            current = SearchedNode(first, node, first, weight)
            context = scan_context(growth, search, current, growth.splits[node].feature, 0.0)
            gain, _ = judge(context, growth.sums[left])
            gains[node] = gain - rules.gamma
