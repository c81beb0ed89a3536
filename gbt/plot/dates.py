"""Label an axis that runs along a column of dates or durations, which a model holds as seconds."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING

from gbt.data.columns import DATETIME
from gbt.data.schema import Schema
from gbt.data.wording import is_time
from gbt.data.zones import time_zone

if TYPE_CHECKING:
    from matplotlib.axis import Axis

MOST_TICKS = 6


def time_ticks(axis: Axis, schema: Schema, feature: int) -> None:
    """Put ticks at round times in the column's own zone.

    An axis of numbers is left as it is, and so is one that spans only a few seconds.
    """
    from matplotlib import dates

    kind = schema.kinds[feature]
    low, high = axis.get_view_interval()
    if not (is_time(kind, low) and is_time(kind, high)) or high - low < MOST_TICKS:
        return
    # Round durations are the round times that follow the start of 1970.
    zone = time_zone(schema.zone(feature)) or datetime.UTC
    start = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
    ends = [(start + datetime.timedelta(seconds=end)).astimezone(zone) for end in (low, high)]
    locator = dates.AutoDateLocator(zone, minticks=2, maxticks=MOST_TICKS)
    days = locator.tick_values(*ends)
    seconds = [(date - start).total_seconds() for date in dates.num2date(days)]
    ticks = [at for at in seconds if low <= at <= high]
    texts = [schema.words(feature, at).removesuffix(" 00:00:00") for at in ticks]
    if kind == DATETIME:
        texts = [text.replace(" ", "\n") for text in texts]
    axis.set_ticks(ticks, texts, size="small")
