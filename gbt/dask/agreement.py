"""Read each worker's rows so that all the workers give the same codes to the same things.

One worker may never see a category or a class that another has, or may see a column only where
it is empty. So each describes its own partitions, and all merge the descriptions in the same way.
"""

from dataclasses import replace

import numpy as np

from gbt.core.comm import Comm
from gbt.dask.partitions import Part, Partition, as_given, concatenate
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.reading import Learnt, Reader
from gbt.data.schema import Schema, as_input
from gbt.data.targets import classes_of, has_several_labels, is_table
from gbt.data.zones import common_zone
from gbt.model.ensemble import Ensemble


def read_data_sets(
    data_sets: dict[str, list[Partition]], reader: Reader, earlier: Ensemble | None, comm: Comm
) -> dict[str, Data]:
    """This worker's share of each data set. `comm` reaches the workers that hold other rows."""
    train = concatenate(data_sets["train"])
    if earlier is None:
        schema = _agree_on_schema(data_sets["train"], reader, comm)
        known = Learnt(schema, None, None)
        if reader.task == "classes":
            is_multilabel = any(comm.gather(has_several_labels(train["y"])))
            names = _agree_on_classes(train["y"], comm)
            known = Learnt(schema, None, names) if is_multilabel else Learnt(schema, names, None)
    else:  # The earlier rounds' categories and classes keep their codes.
        known = reader.extended(earlier, [train["X"]], comm)

    shares = {}
    for name, partitions in data_sets.items():
        if name == "train":
            rows = train
        elif partitions:
            rows = concatenate(partitions)
        else:  # With no rows of an evaluation set, it must still take part in each of its sums.
            rows = {role: part[:0] for role, part in train.items() if role != "sample_weight"}
        given = as_given(rows)
        table = known.schema.read(given.X, reader.owner, name == "train")
        shares[name] = reader.read_share(given, table, known, comm)
    return shares


def _agree_on_schema(partitions: list[Partition], reader: Reader, comm: Comm) -> Schema:
    local_schemas = [reader.schema(as_input(partition["X"])) for partition in partitions]
    schemas = [schema for of_worker in comm.gather(local_schemas) for schema in of_worker]
    first = schemas[0]
    kinds = []
    categories = dict(first.categories)
    zones = {}
    for feature, name in enumerate(first.labels):
        # A partition in which the column is all missing says nothing about its kind.
        seen_kinds = {schema.kinds[feature] for schema in schemas} - {columns.EMPTY}
        if len(seen_kinds) > 1:
            listed = " and ".join(sorted(seen_kinds))
            raise ValueError(f"column {name!r} holds {listed} in different partitions")
        kind = seen_kinds.pop() if seen_kinds else columns.EMPTY
        kinds.append(kind)
        seen_zones = {zone for schema in schemas if (zone := schema.zone(feature)) is not None}
        if seen_zones:
            zones[feature] = common_zone(seen_zones, name)

        if feature in first.ordered:  # Two different orders cannot be merged.
            levels = first.categories[feature]
            if not all(levels.equals(schema.categories.get(feature)) for schema in schemas):
                raise ValueError(f"column {name!r} has other levels in different partitions")
        elif kind == columns.CATEGORY:
            seen = [value for schema in schemas for value in schema.categories.get(feature, ())]
            categories[feature] = columns.category_index(seen, name)
    return replace(first, kinds=kinds, categories=categories, zones=zones)


def _agree_on_classes(y: Part, comm: Comm) -> np.ndarray:
    local_classes = classes_of(y, len(y))
    if is_table(y):  # Probabilities have a column for each class on every worker.
        return local_classes
    return np.unique(np.concatenate(comm.gather(local_classes)))
