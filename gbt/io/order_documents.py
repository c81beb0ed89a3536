"""Write the orders of rare categories as part of a model file, and read them back."""

import numpy as np

from gbt.data.category_orders import CategoryOrders
from gbt.data.schema import Schema
from gbt.io.documents import MeanSplitsDocument, OrdersDocument, OrdersOfFormat3, TreeDocument
from gbt.io.validation import require
from gbt.io.values import decode_float, encode, floats, index_or_count, integers
from gbt.kernels.types import Floats, Ints, Records


def orders_document(schema: Schema) -> dict[str, OrdersDocument]:
    """Each is written under the number of its first column, with a mean for every category."""
    document: dict[str, OrdersDocument] = {}
    for orders, features in zip(schema.orders, schema.features_of_orders):
        codes = np.arange(len(schema.categories[orders.feature]))
        document[str(features[0])] = {
            "feature": orders.feature,
            "names": list(orders.names),
            "means": orders.look_up(codes, slice(len(orders.names))),
            "default": encode(orders.default),
            "common": orders.common,
        }
    return document


def with_read_orders(schema: Schema, document: dict[str, OrdersDocument]) -> Schema:
    by_first_column = sorted(document.items(), key=lambda item: int(item[0]))
    schema = schema.with_orders(_read_orders(each, schema) for _, each in by_first_column)
    require(
        [features[0] for features in schema.features_of_orders] == sorted(map(int, document)),
        "the orders' columns do not follow one another",
    )
    return schema


def _count_categories(schema: Schema, feature: int) -> int:
    require(feature in schema.categories, "an order names a column that has no categories")
    return len(schema.categories[feature])


def _read_orders(document: OrdersDocument, schema: Schema) -> CategoryOrders:
    feature = index_or_count(document["feature"])
    n_categories = _count_categories(schema, feature)
    names = tuple(document["names"])
    require(all(isinstance(name, str) for name in names), "an order has no name")
    means = floats(document["means"]) if names else np.empty((0, n_categories))
    require(means.shape == (len(names), n_categories), "an order needs a mean for each category")
    default = decode_float(document["default"])
    require(default == 0 or np.isnan(default), "the mean of an unseen category is not 0 or NaN")
    is_unseen = np.isnan(means) & np.isnan(default)
    require((np.isfinite(means) | is_unseen).all(), "a category's mean is not finite")
    common = None if document["common"] is None else integers(document["common"])
    require(
        common is None or (np.diff(common, prepend=-1, append=n_categories) > 0).all(),
        "the common categories are out of range, or do not ascend",
    )
    require(names or (common is not None and len(common)), "some orders have no column")
    return CategoryOrders(feature, names, means, default, common)


def _all_below(indices: Ints, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


class Format3Orders:
    """Format 3 stored a split on means as a set of categories, with its threshold beside it.

    Each of its orders becomes a column, and each such split a plain threshold on that column.
    """

    def __init__(self, schema: Schema, document: dict[str, OrdersOfFormat3]) -> None:
        found: list[CategoryOrders] = []
        self.columns: dict[str, Ints] = {}  # by key: [order] its column
        for key, of_key in document.items():
            features = integers(of_key["features"]).tolist()
            require(
                len(features) == len(of_key["means"]),
                "each order of rare categories needs one column",
            )
            self.columns[key] = schema.n_columns + len(found) + np.arange(len(features))
            for feature, means in zip(features, map(floats, of_key["means"])):
                # There may be fewer means than categories, because a warm start can add some.
                require(
                    len(means) <= _count_categories(schema, feature) and means.ndim == 1,
                    "an order has more means than its column has categories",
                )
                require(np.isfinite(means).all(), "a category's mean is not finite")
                found.append(CategoryOrders(feature, ("mean residual",), means[None], np.nan))
        self.schema = schema.with_orders(found)

    def migrate(
        self, tree: TreeDocument, nodes: Records, sets: list[Ints]
    ) -> tuple[Records, list[Ints]]:
        """A tree's nodes and sets, as they are stored today."""
        if tree.get("by_means") is None:
            return nodes, sets
        on_means, columns, thresholds = self._read(tree["by_means"], nodes)
        require(
            _all_below(nodes["categories"][on_means], len(sets)),
            "a split on means has no category set",
        )
        require(
            np.array_equal(nodes["feature"][on_means], self.schema.origins[columns]),
            "a split on means uses the order of another column",
        )
        nodes = nodes.copy()
        nodes["feature"][on_means] = columns
        nodes["threshold"][on_means] = thresholds
        nodes["categories"][on_means] = -1
        has_set = nodes["categories"] >= 0
        kept = nodes["categories"][has_set]
        require(_all_below(kept, len(sets)), "a category set is out of range")
        nodes["categories"][has_set] = np.arange(len(kept))
        return nodes, [sets[number] for number in kept]

    def _read(self, document: MeanSplitsDocument, nodes: Records) -> tuple[Ints, Ints, Floats]:
        key = document["orders"]
        require(key in self.columns, "a split on means names orders that the file lacks")
        on_means = integers(document["nodes"])
        orders = integers(document["columns"])
        thresholds = floats(document["thresholds"])
        require(
            on_means.shape == orders.shape == thresholds.shape,
            "each split on means needs one node, one order and one threshold",
        )
        require(
            _all_below(on_means, len(nodes)) and len(np.unique(on_means)) == len(on_means),
            "the node of a split on means is out of range, or is listed twice",
        )
        require(_all_below(orders, len(self.columns[key])), "a split's order is out of range")
        require(not np.isnan(thresholds).any(), "a threshold on means is not a number")
        return on_means, self.columns[key][orders], thresholds
