"""The time zone of a column of dates, by a name that a model file can hold.

Dates that have a zone are read as moments, and those that have none as if they were in UTC. So a
model takes any zone in place of another, but dates of the one sort cannot stand for the other.
"""

import datetime
import re
import zoneinfo

import pandas as pd

from gbt.data.types import ColumnKey

NO_ZONE = ""
UTC = "UTC"


def zone_of(column: pd.Series, name: ColumnKey) -> str | None:
    """Return the name of the dates' zone, or `NO_ZONE`. A column without any date gives None."""
    dates = column.dropna()
    if dates.empty:
        return None
    if dates.dtype.kind == "M":  # The dtype gives all of them one zone.
        dates = dates.iloc[:1]
    example_by_zone = {repr(getattr(date, "tzinfo", None)): date for date in dates}
    return common_zone(set(map(_zone_name, example_by_zone.values())), name)


def common_zone(zones: set[str], name: ColumnKey) -> str:
    """Return the one zone in which dates from all of these are shown."""
    if len(zones) == 1:
        return next(iter(zones))
    if NO_ZONE in zones:
        raise ValueError(f"column {name!r} mixes dates that have a time zone with some that do not")
    return UTC


def _zone_name(date: object) -> str:
    """Name a date's zone as "Asia/Tokyo", or failing that as "UTC+09:00"."""
    if not isinstance(date, datetime.datetime) or date.tzinfo is None:
        return NO_ZONE
    # Each library keeps the name elsewhere: zoneinfo, pytz and dateutil, in that order.
    for attribute in "key", "zone", "_filename":
        name = str(getattr(date.tzinfo, attribute, "")).rpartition("zoneinfo/")[2]
        if _look_up(name) is not None:
            return name
    return str(datetime.timezone(date.utcoffset() or datetime.timedelta()))


def _look_up(name: str) -> datetime.tzinfo | None:
    if offset := re.fullmatch(r"UTC([+-])([01]\d|2[0-3]):([0-5]\d)", name):
        ahead = datetime.timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return datetime.timezone(ahead if offset[1] == "+" else -ahead)
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def time_zone(name: str | None) -> datetime.tzinfo | None:
    """Return the zone of this name. Where this machine does not know it, UTC stands in."""
    return (_look_up(name) or datetime.UTC) if name else None


def check_zone(column: pd.Series, trained: str, name: ColumnKey) -> None:
    """Refuse dates that have lost their zone since training, or have gained one."""
    given = zone_of(column, name)
    if given is None or (given == NO_ZONE) == (trained == NO_ZONE):
        return
    if given == NO_ZONE:
        raise ValueError(
            f"column {name!r} had the time zone {trained} in training, but now has none: say "
            f"which zone its dates are in, as with .dt.tz_localize({trained!r})"
        )
    raise ValueError(
        f"column {name!r} had no time zone in training, but now has {given}: convert it to the "
        "zone that the training dates were in, and then use .dt.tz_localize(None)"
    )
