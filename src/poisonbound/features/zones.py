"""The offset from UTC that a timestamp's zone stands for."""

import math
from contextlib import suppress
from datetime import datetime

import polars as pl

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted

_NAMES = {-8: "PST", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT", -4: "EDT"}
_NAMES |= {0: "Z UT UTC GMT WET", 1: "BST WEST CET MEZ", 2: "CEST MESZ EET", 3: "EEST MSK"}
_NAMES |= {8: "HKT SGT", 9: "JST KST", 10: "AEST", 11: "AEDT", 12: "NZST", 13: "NZDT"}
HOURS_EAST = {name: hours for hours, names in _NAMES.items() for name in names.split()}


def seconds_east(zones: pl.Series, *, strict: bool = True) -> Vector:
    """The offset of each zone name or written offset, and 0 where there is none.

    An unknown zone is refused or, unless `strict`, gives NaN.

    >>> seconds_east(pl.Series(["CEST", "GMT-05:30", None])).tolist()
    [7200.0, -19800.0, 0.0]
    """
    offsets = {zone: _offset(zone) for zone in zones.drop_nulls().unique().sort()}
    if strict and (unknown := [zone for zone, offset in offsets.items() if math.isnan(offset)]):
        raise InputError(
            f"column {zones.name!r} names the time zone {quoted(unknown[0])}, whose offset from "
            "UTC is not known; replace it by its offset, such as +05:30"
        )
    return zones.replace_strict(offsets, default=0.0, return_dtype=pl.Float64).to_numpy()


def _offset(zone: str) -> float:
    if zone.upper() in HOURS_EAST:
        return 3600.0 * HOURS_EAST[zone.upper()]
    written = zone.upper().removeprefix("UTC").removeprefix("GMT")
    with suppress(ValueError):
        if (offset := datetime.fromisoformat(f"2000-01-01T00:00{written}").utcoffset()) is not None:
            return offset.total_seconds()
    return math.nan
