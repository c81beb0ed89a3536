"""The graph's way from the user's columns to the table of doubles that `Schema.read` would give."""

from functools import partial, reduce

import numpy as np
from onnx import TensorProto

from gbt.data.crosses import Cross, Pair
from gbt.data.dialects import NEAR_ZERO
from gbt.data.schema import Schema
from gbt.io.onnx_export.graph import DOUBLE, STRING, Graph


def _has_text(schema: Schema, feature: int) -> bool:
    """Whether a column's categories are text. A tensor cannot hold both text and numbers."""
    categories = schema.categories.get(feature, ())
    are_text = {isinstance(category, str) for category in categories}
    if len(are_text) > 1:
        raise ValueError(
            f"ONNX needs the categories of {schema.labels[feature]!r} to be all text or all numbers"
        )
    if "" in categories:
        raise ValueError(
            f'in ONNX "" is missing, but column {schema.labels[feature]!r} has it as a category'
        )
    return are_text == {True}


def _numbers(graph: Graph, schema: Schema, values: str) -> str:
    """Numbers as the model's `Dialect` reads them."""
    if schema.missing == 0 and schema.origin == "lightgbm":
        is_missing = graph("LessOrEqual", graph("Abs", values), NEAR_ZERO)
        values = graph("Where", is_missing, np.nan, values)
    elif not np.isnan(schema.missing):
        # A float32 column holds `missing=0.1` as the nearest float32.
        for missing in dict.fromkeys([schema.missing, float(np.float32(schema.missing))]):
            values = graph("Where", graph("Equal", values, missing), np.nan, values)
    if schema.origin == "xgboost":
        values = graph("Cast", graph("Cast", values, to=TensorProto.FLOAT), to=DOUBLE)
    return values


def _codes(graph: Graph, schema: Schema, feature: int, column: str) -> str:
    """Each category's code. A missing one is NaN, and so is an unseen one, except to XGBoost."""
    categories = list(schema.categories[feature])
    unseen = float(len(categories)) if schema.origin == "xgboost" else np.nan
    codes = np.arange(len(categories), dtype=float)
    if _has_text(schema, feature):
        keys = np.array([*categories, ""], object)
    else:
        keys = np.array([*categories, np.nan], float)
        if len(np.unique(keys)) < len(keys):
            raise ValueError(
                f"a double cannot tell the categories of {schema.labels[feature]!r} apart"
            )
    values = np.append(codes, np.nan)
    return graph(
        "LabelEncoder",
        column,
        keys_tensor=keys,
        values_tensor=values,
        default_tensor=np.array([unseen]),
    )


def read_table(graph: Graph, schema: Schema) -> str:
    """Declare the inputs, and return the tensor [row, feature]."""
    has_text = [_has_text(schema, feature) for feature in range(schema.n_inputs)]
    if schema.names is None and not any(has_text):
        matrix = graph.input("X", DOUBLE, schema.n_inputs)
        if not schema.categories and not schema.crosses:
            return _numbers(graph, schema, matrix)
        given = graph.call(
            "Split", matrix, n_outputs=schema.n_inputs, axis=1, num_outputs=schema.n_inputs
        )
    else:
        names = map(str, schema.input_labels)
        given = [
            graph.input(name, STRING if is_text else DOUBLE, 1)
            for name, is_text in zip(names, has_text)
        ]

    columns = [
        _codes(graph, schema, feature, column)
        if feature in schema.categories
        else _numbers(graph, schema, column)
        for feature, column in enumerate(given)
    ]
    crossed = [_crossed(graph, cross, columns) for cross in schema.crosses]
    looked_up = [_looked_up(graph, schema, feature, columns) for feature in schema.looked_up]
    return graph("Concat", *columns, *crossed, *looked_up, axis=1)


def _looked_up(graph: Graph, schema: Schema, feature: int, columns: list[str]) -> str:
    """A column that follows from each row's category, such as its mean."""
    origin = int(schema.origins[feature])
    codes = np.arange(len(schema.categories[origin]), dtype=float)
    return graph(
        "LabelEncoder",
        columns[origin],
        keys_tensor=codes,
        values_tensor=schema.values_of_codes(feature, codes),
        default_tensor=schema.values_of_codes(feature, np.array([np.nan])),
    )


def _crossed(graph: Graph, cross: Cross, columns: list[str]) -> str:
    """The same operations as in `cross.of`, and in the same order."""
    if isinstance(cross, Pair):
        x = columns[cross.first]
        z = columns[cross.second]
        if cross.is_product:
            return graph("Mul", graph("Sub", x, cross.a), graph("Sub", z, cross.b))
        return graph("Add", x, graph("Mul", cross.b, z))
    terms = []
    floors = cross.floors or [0.0] * len(cross.features)
    for feature, centre, slope, floor in zip(cross.features, cross.centres, cross.slopes, floors):
        x = columns[feature]
        if floor:
            x = graph("Log", graph("Where", graph("Less", x, floor), floor, x))
        term = graph("Mul", slope, graph("Sub", x, centre))
        terms.append(graph("Where", graph("Less", graph("Abs", term), np.inf), term, 0.0))
    return reduce(partial(graph, "Add"), terms)
