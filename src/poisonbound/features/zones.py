"""The offset from UTC that a timestamp's zone stands for."""

from contextlib import suppress
from datetime import datetime

import polars as pl

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted

HOURS_EAST = {
    "Z": 0,
    "UT": 0,
    "UTC": 0,
    "GMT": 0,
    "BST": 1,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "HKT": 8,
    "SGT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}


def seconds_east(zones: pl.Series) -> Vector:
    """The offset of each zone name or written offset, and 0 where there is none.

    >>> seconds_east(pl.Series(["CEST", "GMT-05:30", None])).tolist()
    [7200.0, -19800.0, 0.0]
    """
    offsets = {zone: _offset(zone, zones.name) for zone in zones.drop_nulls().unique().sort()}
    return zones.replace_strict(offsets, default=0.0, return_dtype=pl.Float64).to_numpy()


def _offset(zone: str, column: str) -> float:
    if zone.upper() in HOURS_EAST:
        return 3600.0 * HOURS_EAST[zone.upper()]
    written = zone.upper().removeprefix("UTC").removeprefix("GMT")
    with suppress(ValueError):
        if (offset := datetime.fromisoformat(f"2000-01-01T00:00{written}").utcoffset()) is not None:
            return offset.total_seconds()
    raise InputError(
        f"column {column!r} names the time zone {quoted(zone)}, whose offset from UTC is not "
        "known; replace it by its offset, such as +05:30"
    )
