"""A caller's values and times, checked and as arrays of floats."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_MAGNITUDE, MAX_SECONDS


def read_samples(values: Any, times: Any) -> tuple[Vector, Vector]:
    """One value and one time in seconds for each record. A single record needs no list.

    >>> read_samples(41, np.datetime64("1970-01-02"))
    (array([41.]), array([86400.]))
    """
    if _is_plain(values, times):
        return np.array([values], np.float64), np.array([times], np.float64)
    numbers = _column(values, _numbers, "the values must be numbers")
    seconds = _column(times, _seconds, "the times must be datetimes, or seconds since 1970")
    if len(numbers) != len(seconds):
        raise InputError(f"there are {len(numbers):,} values and {len(seconds):,} times")
    _require_within(numbers, MAX_MAGNITUDE, "value", f"a number within ±{MAX_MAGNITUDE:g}")
    _require_within(seconds, MAX_SECONDS, "time", "a date; give numbers in seconds since 1970")
    return numbers, seconds


def read_sample(value: Any, time: Any) -> tuple[float, float]:
    """The same for exactly one record."""
    if _is_plain(value, time):
        return float(value), float(time)
    values, times = read_samples(value, time)
    if len(values) != 1:
        raise InputError(f"one value is needed, not {len(values):,}")
    return values.item(), times.item()


def _is_plain(value: Any, time: Any) -> bool:
    """A quick path for one good record of two numbers, as a service offers them."""
    is_pair = type(value) in (float, int) and type(time) in (float, int)
    return is_pair and abs(value) <= MAX_MAGNITUDE and abs(time) <= MAX_SECONDS


def _column(given: Any, convert: Any, rule: str) -> Vector:
    try:
        if np.ma.is_masked(given):
            raise ValueError("some are masked")
        column = np.array(convert(np.asarray(given)), np.float64, copy=None, ndmin=1, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{rule}: {error}") from None
    if column.shape[1:] not in ((), (1,)):
        raise InputError(f"{rule}, in one column, and they have the shape {column.shape}")
    # Compiled code is built again for an array that is read-only.
    return column.ravel() if column.flags.writeable else column.flatten()


def _numbers(given: Any) -> Any:
    if given.dtype.kind in "cMm":
        raise TypeError(f"they are of type {given.dtype}")
    return given


def _seconds(given: Any) -> Any:
    if given.dtype.kind == "M":
        return (given.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    if given.dtype.kind == "O":
        return np.reshape([_second(each) for each in given.flat], given.shape)
    return _numbers(given)


def _second(time: Any) -> float:
    """A time without a zone is taken as UTC, as in a file."""
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return float(time)


def _require_within(column: Vector, most: float, what: str, wanted: str) -> None:
    if len(column) and not -most <= column.min() <= column.max() <= most:
        place = int(np.argmin(np.abs(column) <= most))
        raise InputError(
            f"the {what} of record {place + 1:,} is {column[place]:g}, which is not {wanted}"
        )
