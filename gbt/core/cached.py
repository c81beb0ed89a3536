"""A `cached_property` that takes no lock.

The one in Python 3.11 has a single lock for all instances of a class. A process that forks while
another thread holds it waits for ever. So do two Dask workers in one process, when one holds the
lock while it waits for the other's sums.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Type checkers have rules of their own for the standard one.
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property:
        """A property that is worked out on first use, and is then a plain attribute."""

        def __init__(self, func: Callable[[object], object]) -> None:
            self.func = func
            self.__doc__ = func.__doc__

        def __set_name__(self, owner: type, name: str) -> None:
            self.name = name

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            # If two threads work it out at once, both get the value that was stored first.
            return vars(instance).setdefault(self.name, self.func(instance))
