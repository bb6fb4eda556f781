"""Numbers that are written with a unit, such as ``20.1 °C``, ``45%`` or ``$12.50``."""

from datetime import timedelta

import numpy as np
import polars as pl

SECONDS = "s"
"""The unit of a duration column."""

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL"
_NUMBER = r"[-+−]?[.,]?[0-9](?:[0-9.,\s'’]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_UNIT = r"/?[\p{L}\p{Sc}°%‰℃℉′″](?:[\p{L}\p{Sc}\s°%·²³⁻¹^_.()]|/[0-9]*){0,30}[23]?"
_MEASUREMENT = (
    rf"^\s*(?P<sign>[-+−]?)(?P<before>{_CURRENCY})?\s*"
    rf"(?P<number>{_NUMBER})\s*(?P<after>{_UNIT})?\s*$"
)
_NO_UNITS = ["st", "nd", "rd", "th", "xx"]
"""These make ranks and classes of status codes, as in ``2nd`` and ``4xx``."""

SPELLED_DURATION = (
    r"^(?:(?:[0-9.]+ ?(?:[wdhms]|[mµun]s|days?|hours?|mins?|secs?),? ?){2,}"
    r"|P(?:[0-9]+D)?T(?:[0-9.]+[HMS])+|-?[0-9]+ days?,? \+?[0-9:.]+)$"
)
"""A measurement that is no single number, such as ``1m30s``, ``PT5M`` or ``0 days 00:01:30``."""


def split_units(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's number, still as text, and its unit. Both are null if it is no measurement.

    >>> [part.to_list() for part in split_units(pl.Series(["20,1 °C", "-$5", "7", "tcp"]))]
    [['20,1', '-5', '7', None], ['°C', '$', '', None]]
    """
    parts = cells.str.extract_groups(_MEASUREMENT).struct.unnest()
    unit = pl.concat_str("before", "after", ignore_nulls=True).str.normalize("NFKC")
    found = pl.col("number").is_not_null() & ~unit.str.to_lowercase().is_in(_NO_UNITS)
    numbers, units = parts.select(
        number=pl.when(found).then(pl.col("sign") + pl.col("number")),
        unit=pl.when(found).then(unit.str.strip_chars()),
    )
    return numbers.alias(cells.name), units


def commonest(units: pl.Series) -> str:
    """The unit that most cells have, and on a tie the first. It is empty for plain numbers."""
    units = units.drop_nulls()
    return "" if units.is_empty() else units.filter(units.is_in(units.mode().to_list()))[0]


def without_unit(cells: pl.Series, unit: str) -> pl.Series:
    """Take this unit off the cells that have it, and leave the other cells as they are."""
    if not unit:
        return cells
    numbers, units = split_units(cells)
    return numbers.zip_with((units == unit).fill_null(False), cells)


def in_seconds(durations: pl.Series) -> pl.Series:
    """A duration column as numbers, whatever resolution it is stored in."""
    return durations.dt.total_seconds(fractional=True)


def duration_text(duration: timedelta | np.timedelta64) -> str:
    """One duration as a measurement; empty if it is missing."""
    seconds = float(duration / np.timedelta64(1, "s"))
    return "" if np.isnan(seconds) else f"{seconds!r} {SECONDS}"
