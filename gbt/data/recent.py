"""A small cache, in which a `Dataset` keeps what fits have made of its table."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

MOST_KEPT = 4
Value = TypeVar("Value")


class RecentCache(dict[Hashable, object]):
    """Keeps the values that were last asked for. A dict's order serves as their order of use."""

    def fetch(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value under `key`, or else call `make` and keep its result."""
        value = self.pop(key, None)
        if value is None:
            value = make()
        self[key] = value
        for old_key in list(self)[:-MOST_KEPT]:
            self.pop(old_key, None)  # Another thread may have removed it already.
        return cast(Value, value)
