"""Timestamps that are each read alone, so that no record changes how another is read."""

import numpy as np
import polars as pl

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_SECONDS
from poisonbound.features.frames import as_text
from poisonbound.features.stamps import DATE_ORDERS, each_stamp
from poisonbound.features.times import UNITS, each_as_spelled, read_times

_SAMPLED = 200
_PATTERNS = ("%Y%m%d%H%M", "%Y%m%d%H%M%S", *DATE_ORDERS)
_PLAIN_ISO = ("%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")


def read_each_time(column: pl.Series, spelling: str | None) -> Vector:
    """Seconds for each cell, or NaN. With no `spelling`, a cell is ISO 8601 or counts from 1970.

    >>> read_each_time(pl.Series(["1970-01-01 02:00+01:00", "soon", "1700000000000"]), None)
    array([3.6e+03,     nan, 1.7e+09])
    """
    is_typed = column.dtype in (pl.Datetime, pl.Date)
    seconds = read_times(column) if is_typed else _from_text(as_text(column), spelling)
    return np.where(np.abs(seconds) <= MAX_SECONDS, seconds, np.nan)


def settled_spelling(column: pl.Series, seconds: Vector) -> str | None:
    """A spelling under which `read_each_time` gives the seconds that the whole column shows."""
    if column.is_empty():
        return None
    places = np.linspace(0, len(column) - 1, _SAMPLED).astype(np.int64)
    sample, seconds = column.gather(places), seconds[places]
    for spelling in (None, *_PATTERNS, *UNITS):
        if np.allclose(read_each_time(sample, spelling), seconds, 0, 1e-3, equal_nan=True):
            return spelling
    raise InputError(
        f"the times in column {column.name!r} cannot be read one at a time, as watch must read "
        "them; give their ‹time_format›"
    )


def _from_text(cells: pl.Series, spelling: str | None) -> Vector:
    cells, seconds = cells.str.strip_chars(), np.full(len(cells), np.nan)
    for each in (spelling, *_PLAIN_ISO, DATE_ORDERS[0]):
        if len(unread := np.flatnonzero(np.isnan(seconds))):
            seconds[unread] = _read(cells.gather(unread), each)
    return seconds


def _read(cells: pl.Series, spelling: str | None) -> Vector:
    if spelling is None:
        return _counted(cells)
    if spelling in UNITS:
        return read_times(cells.cast(pl.Float64, strict=False), spelling)
    if spelling in DATE_ORDERS:
        return each_stamp(cells, spelling)
    return each_as_spelled(cells, spelling)


def _counted(cells: pl.Series) -> Vector:
    """Seconds, or ms, us or ns if the number is too large for seconds."""
    ticks = cells.cast(pl.Float64, strict=False).to_numpy()
    return np.asarray(ticks / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], np.abs(ticks), "right"))
