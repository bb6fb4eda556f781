"""Timestamps in the common formats, with the format detected automatically."""

import re
import shlex
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import polars as pl

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted
from poisonbound.features.zones import seconds_east

_STAMP = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.*?)"
    r"(?:(?:^|T|,? +|:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r"\s?(?P<half>[AP]M)? ?(?P<zone>Z|[A-Z]{2,5})?"
    r"(?: ?(?P<offset>[-+]\d\d(?::?\d\d)?)(?: [A-Z]{3,5})?)?)?$"
)
DATE_ORDERS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y"),
    *("%y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d"),
)


def holds_stamps(cells: pl.Series) -> bool:
    """Whether most of these few cells are dates or clock times."""
    dated = [
        (date == "" and hour is not None) or any(_day(date, order) for order in DATE_ORDERS)
        for date, hour in _parts(cells)["date", "hour"].iter_rows()
        if date is not None
    ]
    return 2 * sum(dated) > len(cells)


def names_zones(cells: pl.Series) -> bool:
    """Whether any cell has an offset from UTC or a zone name."""
    return bool(_zones(_parts(cells)).is_not_null().any())


def possible_stamps(cells: pl.Series) -> list[Vector]:
    """The seconds under each order of day and month that fits, ignoring zones and bad cells."""
    parts = _parts(cells)
    clock = _clock(parts)
    if (parts["date"] == "").all():
        known = ~np.isnan(clock)
        clock[known] = np.unwrap(clock[known], period=86400)
        return [clock]
    return [days + clock for days in _midnights(parts["date"], DATE_ORDERS).values()]


def _parts(cells: pl.Series) -> pl.DataFrame:
    return cells.str.extract_groups(_STAMP).struct.unnest()


def _zones(parts: pl.DataFrame) -> pl.Series:
    return parts.select(pl.coalesce("offset", "zone")).to_series()


def read_stamps(cells: pl.Series, order: str | None) -> Vector:
    """Seconds for each cell, or NaN. All dates have one `order`, which is found if it is None."""
    parts = _parts(cells)
    zones = _zones(parts).alias(cells.name)
    zoned = zones.filter(parts["hour"].is_not_null())
    if 0 < zoned.null_count() < len(zoned):
        raise InputError(
            f"column {cells.name!r} gives some times with an offset from UTC and some without, "
            "so their order is unknown; write them all one way"
        )
    readings = _midnights(parts["date"], DATE_ORDERS if order is None else (order,))
    (best, days), *others = readings.items()
    for other, other_days in others:
        if (differ := np.abs(days - other_days) > 0).any():
            raise InputError(
                f"in column {cells.name!r}, {quoted(parts['date'][int(differ.argmax())])} may have "
                f"the day or the month first; give ‹time_format={shlex.quote(best)}› or "
                f"‹time_format={shlex.quote(other)}›"
            )
    return days + _clock(parts) - seconds_east(zones)


def each_stamp(cells: pl.Series, order: str) -> Vector:
    """Seconds for each cell, or NaN, whatever the other cells hold."""
    parts = _parts(cells)
    days = _midnights(parts["date"].fill_null(""), (order,))[order]
    return days + _clock(parts) - seconds_east(_zones(parts), strict=False)


def _clock(parts: pl.DataFrame) -> Vector:
    """Seconds from midnight."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour"))
    hour_of_day = hour.otherwise(number("hour") % 12 + 12 * (half == "pm"))
    minutes = 60 * hour_of_day + number("minute")
    seconds = pl.when(number("hour") <= 24).then(60 * minutes + number("second"))
    return parts.select(seconds)[:, 0].to_numpy(writable=True)


def _midnights(dates: pl.Series, orders: tuple[str, ...]) -> dict[str, Vector]:
    """The dates under each order of day, month and year that reads the most of them."""
    distinct = dates.drop_nulls().unique(maintain_order=True).to_list()
    likely = [order for order in orders if any(_day(date, order) for date in distinct[:3])]
    readings = {x: [_day(date, x) for date in distinct] for x in likely or orders[:1]}
    least_unread = min(days.count(None) for days in readings.values())
    return {
        order: dates.replace_strict(
            distinct, [day and day.timestamp() for day in days], return_dtype=pl.Float64
        ).to_numpy()
        for order, days in readings.items()
        if days.count(None) == least_unread
    }


def _day(date: str, order: str) -> datetime | None:
    if not 6 <= len(date) <= 20 or not date[-1].isdigit() or (date.isdigit() and len(date) != 8):
        return None
    spelled = re.sub(r"[-/., ]+", " ", date) if " " in order else date
    with suppress(ValueError):
        return datetime.strptime(spelled, order).replace(tzinfo=UTC)
    return None
