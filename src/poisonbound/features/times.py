"""Timestamps as seconds since 1970. One without an offset is taken as UTC."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.errors import InputError
from poisonbound.features.frames import as_text
from poisonbound.features.numerals import (
    MISSING,
    cell_at,
    decimal_mark,
    holds_numbers,
    number_column,
)
from poisonbound.features.stamps import (
    DATE_ORDERS,
    holds_stamps,
    names_zones,
    possible_stamps,
    read_stamps,
)
from poisonbound.features.zones import HOURS_EAST, seconds_east

UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "days": 1 / 86400}
"""The ticks in a second, for each unit that --time-format may name."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z?)")
_ZONE_NAME = re.compile(rf"(?<![%A-Za-z])(?:{'|'.join(HOURS_EAST)})\b")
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
    cells = _cells(column)
    if spelling in UNITS or (spelling is None and holds_numbers(cells)):
        return _from_numbers(number_column(cells, decimal_mark([cells], "."), rows), spelling)
    if spelling is None or spelling in DATE_ORDERS:
        seconds = read_stamps(cells, spelling)
    else:
        seconds = _as_spelled(cells, spelling) - seconds_east(_spelled_zones(cells, spelling))
    if (unread := np.isnan(seconds) & cells.is_not_null().to_numpy()).any():
        raise InputError(
            f"{cell_at(cells, int(unread.argmax()), rows)}, which cannot be read as a time; "
            "correct the cell, or give a ‹time_format› such as '%d.%m.%Y %H:%M'"
        )
    return seconds


def each_as_spelled(cells: pl.Series, spelling: str) -> Vector:
    """Seconds for each cell under a pattern. NaN where it does not fit, or its zone is unknown."""
    return _as_spelled(cells, spelling) - seconds_east(
        _spelled_zones(cells, spelling), strict=False
    )


def is_local(column: pl.Series, spelling: str | None) -> bool:
    """Whether the column holds local times, with no UTC offset or time zone."""
    if isinstance(column.dtype, pl.Datetime):
        return column.dtype.time_zone is None
    if spelling is not None and spelling not in DATE_ORDERS:
        zoned = re.search(r"%[:#]*[zZs+]", spelling) or _ZONE_NAME.search(spelling)
        return spelling == "days" or ("%" in spelling and not zoned)
    first = _cells(column.drop_nulls().head(1000)).drop_nulls().head(20)
    if holds_numbers(first):
        return bool(first.str.contains(r"^(?:19|20)\d{10}(?:\d\d)?$").all())
    return not names_zones(first)


def possible_times(column: pl.Series) -> list[Vector]:
    """Each way to read a column, good enough to tell its order. Unreadable cells are NaN."""
    if column.dtype.is_numeric() or column.dtype in (pl.Datetime, pl.Date):
        return [column.to_physical().cast(pl.Float64).to_numpy()]
    with suppress(InputError):
        return [read_times(column)]
    return possible_stamps(_cells(column))


def looks_like_times(column: pl.Series) -> bool:
    """Whether a column that has no role holds dates, clock times or a count of seconds."""
    first = column.drop_nulls().head(20)
    if column.dtype == pl.String:
        return holds_stamps(first.head(3).str.strip_chars())
    if not column.dtype.is_numeric() or len(first) < 3 or first.n_unique() == 1:
        return False
    values = first.cast(pl.Float64).to_numpy()
    ticks = values / _ticks_in_a_second(values)
    recent = bool(((ticks > 9e8) & (ticks < 2.5e9)).all())
    if _TIME_NAME.fullmatch(column.name):
        return recent or _in_order(column)
    return recent and len(first) == 20 and _in_order(column)


def _cells(column: pl.Series) -> pl.Series:
    cells = as_text(column).str.strip_chars()
    return cells.set(cells.str.to_lowercase().is_in([*MISSING, "nat"]).fill_null(False), None)


def _in_order(column: pl.Series) -> bool:
    filled = column.drop_nulls()
    return filled.is_sorted() or filled.is_sorted(descending=True)


def _seconds(stamps: pl.Series) -> Vector:
    since_1970 = stamps.to_numpy().astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since_1970 / np.timedelta64(1, "us") / 1e6)


def _ticks_in_a_second(values: Vector) -> float:
    """Tell s, ms, us and ns apart by size, which works for any date after 1973."""
    size = np.sort(abs(values))[len(values) // 2]
    return next((1000.0**power for power in (3, 2, 1) if size >= 1e8 * 1000.0**power), 1.0)


def _from_numbers(column: pl.Series, unit: str | None) -> Vector:
    values = column.cast(pl.Float64).to_numpy()
    known = values[np.isfinite(values)]
    if unit is not None and unit not in UNITS:
        raise InputError(f"‹time_format› is a pattern with %, or one of {', '.join(UNITS)}")
    if unit is None and len(known):
        for digits, spelling in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
            if 1.97 <= np.median(known) / 10 ** (digits - 1) < 2.1:
                return read_times(column, spelling)
        low, high = np.quantile(known, [0.05, 0.95])
        if 25000 < low <= high < 75000:
            raise InputError(
                f"column {column.name!r} may count seconds, or days as a spreadsheet does; "
                "give ‹time_format=s› or ‹time_format=days›"
            )
    ticks = UNITS[unit] if unit else _ticks_in_a_second(known) if len(known) else 1.0
    seconds = np.where(np.isfinite(values), values / ticks, np.nan)
    # A spreadsheet counts from the end of 1899, and its fractions of a day are inexact.
    return (seconds - 25569 * 86400).round(2) if unit == "days" else seconds


def _as_spelled(cells: pl.Series, spelling: str) -> Vector:
    try:
        return _seconds(cells.str.to_datetime(spelling, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"‹time_format={spelling!r}› cannot be used: {error}") from None


def _spelled_zones(cells: pl.Series, spelling: str) -> pl.Series:
    """The zone that each cell names. polars skips %Z, and ignores a literal zone name."""
    has_offset = re.search(r"%[:#]*z", spelling)
    if has_offset or "%Z" not in spelling:
        named = None if has_offset else _ZONE_NAME.search(spelling)
        return pl.repeat(named and named[0], len(cells), dtype=pl.String, eager=True)
    words_after = len(re.findall(r"\s+", spelling.rpartition("%Z")[2]))
    word = cells.str.extract_all(r"\S+").list.get(-1 - words_after, null_on_oob=True)
    return word.str.extract(r"([A-Za-z/_]*(?:[-+][\d:]+)?)\W*$").alias(cells.name)


def _from_plain_iso(cells: pl.Series) -> Vector | None:
    """Most files use one ISO format throughout, which polars reads several times faster."""
    if iso := _ISO.fullmatch(str(cells.first())):
        seconds = _as_spelled(cells, f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{iso[2]}")
        if np.isnan(seconds).sum() == cells.null_count():
            return seconds
    return None
