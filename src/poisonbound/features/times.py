"""Timestamps as seconds since 1970. One without an offset is taken as UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import polars as pl

from poisonbound.features.frames import as_text
from poisonbound.features.numerals import MISSING, decimal_mark, holds_numbers, number_column
from poisonbound.features.quoting import quoted
from poisonbound.terms.arrays import Counts, Vector
from poisonbound.terms.errors import InputError

UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "days": 1 / 86400}
"""The ticks in a second, for each unit that --time-format may name."""

_STAMP = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.*?)"
    r"(?:(?:^|T|,? +|:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r"\s?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT)?"
    r"(?: ?(?P<east>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?(?: UTC)?)?)?$"
)
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y"),
    *("%y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d"),
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z?)")
_TIME_NAME = re.compile(r"(?i)t|_?time|.*_at")


def read_times(
    column: pl.Series, spelling: str | None = None, rows: Counts | None = None
) -> Vector:
    """Seconds for each cell, or NaN where it is missing. `rows` numbers the cells in messages.

    >>> times = read_times(pl.Series(["2026-03-29 01:30+01:00", "2026-03-29 03:10+02:00"]))
    >>> float(times[1] - times[0]) / 60
    40.0
    """
    if column.dtype in (pl.Datetime, pl.Date):
        return _seconds(column)
    if column.dtype.is_numeric() and "%" not in (spelling or ""):
        return _from_numbers(column, spelling)
    if spelling is None and (plain := _from_plain_iso(as_text(column))) is not None:
        return plain
    cells = as_text(column).str.strip_chars()
    cells = cells.set(cells.str.to_lowercase().is_in([*MISSING, "nat"]).fill_null(False), None)
    if spelling in UNITS or (spelling is None and holds_numbers(cells)):
        return _from_numbers(number_column(cells, decimal_mark([cells], "."), rows), spelling)
    seconds = _as_spelled(cells, spelling) if spelling else _from_text(cells)
    if (unread := np.isnan(seconds) & cells.is_not_null().to_numpy()).any():
        place = int(unread.argmax())
        raise InputError(
            f"row {place + 1 if rows is None else rows[place]} of column {column.name!r} holds "
            f"{quoted(cells[place])}, which is no time that can be read; correct the cell, or "
            "give a --time-format such as '%d.%m.%Y %H:%M'"
        )
    return seconds


def looks_like_times(column: pl.Series) -> bool:
    """Whether a column that has no role holds dates, clock times or a count of seconds."""
    first = column.drop_nulls().head(20)
    if column.dtype == pl.String:
        first = first.head(3)
        parts = first.str.strip_chars().str.extract_groups(_STAMP).struct.unnest()
        dated = [
            (date == "" and hour is not None) or any(_day(date, order) for order in _DATES)
            for date, hour in parts["date", "hour"].iter_rows()
            if date is not None
        ]
        return 2 * sum(dated) > len(first)
    if not column.dtype.is_numeric() or len(first) < 3 or first.n_unique() == 1:
        return False
    values = first.cast(pl.Float64).to_numpy()
    ticks = values / _ticks_in_a_second(values)
    recent = bool(((ticks > 9e8) & (ticks < 2.5e9)).all())
    if _TIME_NAME.fullmatch(column.name):
        return recent or _in_order(column)
    return recent and len(first) == 20 and _in_order(column)


def _in_order(column: pl.Series) -> bool:
    filled = column.drop_nulls()
    return filled.is_sorted() or filled.is_sorted(descending=True)


def _seconds(stamps: pl.Series) -> Vector:
    return np.asarray(stamps.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6)


def _ticks_in_a_second(values: Vector) -> float:
    """Since 1973, no two units give counts of the same size."""
    size = np.sort(abs(values))[len(values) // 2]
    return next((1000.0**power for power in (3, 2, 1) if size >= 1e8 * 1000.0**power), 1.0)


def _from_numbers(column: pl.Series, unit: str | None) -> Vector:
    values = column.cast(pl.Float64).to_numpy()
    known = values[np.isfinite(values)]
    if unit is not None and unit not in UNITS:
        raise InputError(f"--time-format is a pattern with %, or one of {', '.join(UNITS)}")
    if unit is None and len(known):
        for digits, spelling in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
            if 1.97 <= np.median(known) / 10 ** (digits - 1) < 2.1:
                return read_times(column, spelling)
        if 25000 < known.min() <= known.max() < 75000 and (known % 1).any():
            raise InputError(
                f"column {column.name!r} may count seconds, or days as a spreadsheet does; "
                "give --time-format s or --time-format days"
            )
    ticks = UNITS[unit] if unit else _ticks_in_a_second(known) if len(known) else 1.0
    seconds = np.where(np.isfinite(values), values / ticks, np.nan)
    # A spreadsheet counts from the end of 1899, and its fractions of a day are inexact.
    return (seconds - 25569 * 86400).round(2) if unit == "days" else seconds


def _as_spelled(cells: pl.Series, spelling: str) -> Vector:
    try:
        return _seconds(cells.str.to_datetime(spelling, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--time-format {spelling!r} cannot be used: {error}") from None


def _from_plain_iso(cells: pl.Series) -> Vector | None:
    """Most files hold one ISO spelling throughout, which polars reads several times faster."""
    if iso := _ISO.fullmatch(str(cells.first())):
        seconds = _as_spelled(cells, f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{iso[2]}")
        if np.isnan(seconds).sum() == cells.null_count():
            return seconds
    return None


def _from_text(cells: pl.Series) -> Vector:
    parts = cells.str.extract_groups(_STAMP).struct.unnest()
    zoned = parts.filter(pl.col("hour").is_not_null()).select(pl.coalesce("zone", "east"))[:, 0]
    if 0 < zoned.null_count() < len(zoned):
        raise InputError(
            f"column {cells.name!r} gives some times with an offset from UTC and some without, "
            "so their order is unknown; write them all one way"
        )
    return _midnights(parts["date"].alias(cells.name)) + _clock(parts)


def _clock(parts: pl.DataFrame) -> Vector:
    """Seconds from midnight UTC."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour"))
    hour_of_day = hour.otherwise(number("hour") % 12 + 12 * (half == "pm"))
    east = pl.when(pl.col("east") == "-").then(-1).otherwise(1)
    minutes = (
        60 * hour_of_day + number("minute") - east * (60 * number("hours") + number("minutes"))
    )
    seconds = pl.when(number("hour") <= 24).then(60 * minutes + number("second"))
    return parts.select(seconds)[:, 0].to_numpy()


def _midnights(dates: pl.Series) -> Vector:
    """Read all dates in one order of day, month and year, and refuse if two orders fit."""
    distinct = dates.drop_nulls().unique(maintain_order=True).to_list()
    orders = [order for order in _DATES if any(_day(date, order) for date in distinct[:3])]
    readings = [[_day(date, order) for date in distinct] for order in orders]
    best = min(readings, key=lambda days: days.count(None), default=[None] * len(distinct))
    for other in readings:
        if None not in other and other != best:
            date = next(d for d, a, b in zip(distinct, best, other, strict=True) if a != b)
            raise InputError(
                f"in column {dates.name!r}, {quoted(date)} may have the day or the month first; "
                "give a --time-format such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"
            )
    seconds = [day and day.timestamp() for day in best]
    return dates.replace_strict(distinct, seconds, return_dtype=pl.Float64).to_numpy()


def _day(date: str, order: str) -> datetime | None:
    if not 6 <= len(date) <= 20 or not date[-1].isdigit() or (date.isdigit() and len(date) != 8):
        return None
    spelled = re.sub(r"[-/., ]+", " ", date) if " " in order else date
    with suppress(ValueError):
        return datetime.strptime(spelled, order).replace(tzinfo=UTC)
    return None
