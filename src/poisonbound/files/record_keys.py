"""The time and the group of each arriving record. A bad one affects only its own record."""

from typing import NamedTuple

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Vector
from poisonbound.features.frames import as_text, group_names
from poisonbound.features.quoting import quoted
from poisonbound.features.single_times import read_each_time
from poisonbound.files.model_columns import ModelColumns


class Keys(NamedTuple):
    """For each record, whichever of these the model has.

    Attributes
    ----------
    written
        The columns ``time`` and ``group``, as text.
    groups
        Places among the model's groups.
    """

    written: dict[str, pl.Series]
    seconds: Vector | None = None
    groups: Counts | None = None


def read_keys(frame: pl.DataFrame, wanted: ModelColumns, errors: dict[int, str]) -> Keys:
    """Why a record's time or group cannot be used is added to `errors`."""
    written, seconds, groups = {}, None, None
    if wanted.time in frame.columns:
        written["time"] = as_text(frame[wanted.time])
    if wanted.by is not None:
        names = written["group"] = group_names(frame[wanted.by])
        places = names.cast(wanted.group_type, strict=False).to_physical()
        for place in places.is_null().arg_true():
            errors.setdefault(place, _stranger(wanted.by, names[place]))
        groups = places.fill_null(0).to_numpy().astype(np.int64)
    if wanted.time is not None and wanted.needs_time:
        seconds = read_each_time(frame[wanted.time], wanted.time_format)
        for place in np.flatnonzero(np.isnan(seconds)).tolist():
            errors.setdefault(place, _untimed(wanted, written["time"][place]))
    return Keys(written, seconds, groups)


def _stranger(by: str, name: str) -> str:
    if not name:
        return f"column {by!r} is missing"
    return (
        f"the model has no detector for {quoted(name)} in column {by!r}; add one by running "
        "poisonbound reanchor on its vetted rows"
    )


def _untimed(wanted: ModelColumns, cell: str | None) -> str:
    if not (cell or "").strip():
        return f"column {wanted.time!r} is missing"
    form = repr(wanted.time_format) if wanted.time_format else "a count since 1970"
    return f"column {wanted.time!r} holds {quoted(cell)}, which is not a time in ISO 8601 or {form}"
