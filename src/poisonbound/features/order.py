"""The order in which rows arrived: from their timestamps, or else as the table has them."""

import re
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.core.errors import InputError
from poisonbound.features.kinds import suspect_name
from poisonbound.features.quoting import quoted
from poisonbound.features.roles import option
from poisonbound.features.times import looks_like_times, possible_times

HOUR = 3600
MOST_LAG = 0.01
"""Without --time, a row may be this share of the table's time span behind an earlier row."""


def time_order(times: Vector, rows: Counts, *, local: bool) -> tuple[Counts, Vector, list[str]]:
    """The places of these times from oldest to latest, the times in that order, and notes.

    `local` says that they were read off a wall clock, which repeats an hour when summer time ends.
    `rows` numbers them in messages.
    """
    steps = np.diff(times)
    if (steps > 0).all():
        return np.arange(len(times)), times, []
    newest_first = (steps < 0).sum() > (steps > 0).sum()
    places = np.arange(len(times))[:: -1 if newest_first else 1]
    times, notes = times[places], list[str]()
    if local:
        times, notes = _without_repeated_hours(times, rows[places])
    order = np.argsort(times, kind="stable")
    return places[order], times[order], notes


def _without_repeated_hours(times: Vector, rows: Counts) -> tuple[Vector, list[str]]:
    """Keep the two passes through a repeated hour apart, which only the table's order can do."""
    changes, shifted = _clock_changes(times), times.copy()
    for place in changes:
        shifted[:place] -= HOUR
    # A step back to the very first time may as well be the start of a second series.
    if len(changes) and times[changes[0]] > times[0] and (np.diff(shifted) >= 0).all():
        return shifted, [
            f"The clock goes back at row {row}, as when summer time ends. The rows keep their "
            "order, and the times before it are taken as one hour earlier."
            for row in rows[changes]
        ]
    if len(doubtful := changes if len(changes) else _doubled_hour(times)):
        raise InputError(
            f"the clock seems to repeat an hour at row {rows[doubtful[0]]}, as when summer time "
            "ends, and the order of the rows does not tell the two hours apart; write each time "
            "with its offset from UTC, such as +02:00, or with Z if it is in UTC"
        )
    return times, []


def _clock_changes(times: Vector) -> Counts:
    """The places where the clock steps back by most of an hour at night, and runs on from there."""
    steps = np.diff(times)
    if not (steps > 0).any() or (steps < 0).sum() > (steps > 0).sum() / 2:
        return np.empty(0, np.int64)
    least = max(HOUR - 20 * np.median(steps[steps > 0]), 60)
    places = np.flatnonzero((steps >= -HOUR) & (steps <= -min(least, HOUR / 2))) + 1
    following = times[np.minimum(places + 1, len(times) - 1)]
    before, landing = times[places - 1], times[places]
    # After one late row the times jump forward again, out of step with the rows around it.
    one_late_row = (following > before) & (following - landing != landing + HOUR - before)
    return np.asarray(places[_at_night(landing) & ~one_late_row])


def _doubled_hour(times: Vector) -> Counts:
    """The places in a night's hour that has every timestamp twice, as no hour beside it has."""
    if not len(times):
        return np.empty(0, np.int64)
    distinct, places, counts = np.unique(times, return_index=True, return_counts=True)
    doubled = counts == 2 * np.median(counts)
    edges = np.flatnonzero(np.diff(doubled, prepend=False, append=False))
    first, last = edges[::2], edges[1::2] - 1
    span = distinct[last] - distinct[first]
    # Where timestamps often repeat, a run of them is chance.
    rare = doubled.sum() <= 2 * (last - first + 1) * (1 + np.ptp(distinct) // (365 * 24 * HOUR))
    an_hour = (span >= HOUR / 2) & (span < HOUR)
    return np.asarray(places[first[an_hour & _at_night(distinct[first]) & rare]])


def _at_night(times: Vector) -> Flags:
    """Clocks are put back to an hour from 22:00 to 03:59."""
    return (times + 2 * HOUR) % (24 * HOUR) < 6 * HOUR


def holds_times(column: pl.Series) -> bool:
    """Whether a column that has no role seems to say when each row arrived."""
    dated = column.dtype in (pl.Datetime, pl.Date, pl.Time)
    return dated or suspect_name(column.name) == "time" or looks_like_times(column)


def require_oldest_first(left_out: list[pl.Series], rows: Counts) -> None:
    """Refuse rows that columns left out as doubtful show not to be in the order of arrival."""
    clocks = [column for column in left_out if holds_times(column)]
    if any(map(_sorted_as_text, clocks)):
        return
    readings = [(column.name, times) for column in clocks for times in possible_times(column)]
    behind = [(name, _first_behind(times)) for name, times in readings if _varies(times)]
    if not behind:
        behind = [(column.name, 1) for column in left_out if _counts_down(column)]
    if behind and all(place for _, place in behind):
        name, place = behind[0]
        raise InputError(
            f"the rows are not in time order: column {quoted(name)} steps back at row "
            f"{rows[place]}, and the last rows would be taken for the latest traffic; give "
            f"{option('time', name)} to sort them, or {option('ignore', name)} to keep their order"
        )


def _sorted_as_text(column: pl.Series) -> bool:
    """Most files are in order and write the year first, and then no time needs to be parsed."""
    if column.dtype != pl.String or not re.match(r"\d{4}-\d\d-", str(column.first())):
        return False
    return column[0] != column[-1] and column.is_sorted()


def _varies(times: Vector) -> bool:
    known = times[np.isfinite(times)]
    return len(known) > 1 and bool(np.ptp(known))


def _first_behind(times: Vector) -> int:
    """The first place that is well behind an earlier one, or 0. Logs are seldom in exact order."""
    low, high = np.quantile(times[np.isfinite(times)], [MOST_LAG, 1 - MOST_LAG], method="nearest")
    return int((np.fmax.accumulate(times) - times > MOST_LAG * (high - low)).argmax())


def _counts_down(column: pl.Series) -> bool:
    """Row numbers that only fall are the mark of an export with the newest row first."""
    if not column.dtype.is_numeric() or len(column) < 20:
        return False
    return bool((np.diff(column.cast(pl.Float64).to_numpy()) < 0).all())


def require_index_oldest_first(table: Any) -> None:
    """Refuse a pandas frame whose index of times often steps back. An index is no column."""
    index: Any = getattr(table, "index", None)
    if getattr(getattr(index, "dtype", None), "kind", None) != "M":
        return
    if 3 * (index[1:] < index[:-1]).sum() > (index[1:] > index[:-1]).sum():
        raise InputError(
            "the frame's index of times is not in time order, and the last rows would be "
            "taken for the latest traffic; call sort_index() on it first"
        )
