"""A file's table, split into named columns but not yet typed."""

from dataclasses import dataclass, field

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS

BATCH_ROWS = 20_000
"""How many rows are held as Python objects at a time."""


@dataclass(frozen=True, eq=False)
class Cells:
    """What each format's reader returns.

    Attributes
    ----------
    usual_mark
        The decimal mark that the format implies, if any.
    native
        Text columns in which the format itself wrote numbers, and so with a decimal point.
    by, time
        The columns that the format itself gives to groups and to timestamps.
    notes
        Warnings that the file itself carries.
    """

    frame: pl.DataFrame
    usual_mark: str = "."
    native: set[str] = field(default_factory=set)
    by: str | None = None
    time: str | None = None
    notes: tuple[str, ...] = ()


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past a limit, before it is built."""
    sizes = (("rows", rows, MAX_ROWS), ("columns", columns, MAX_COLUMNS))
    for what, size, limit in (*sizes, ("cells", rows * columns, MAX_CELLS)):
        if size > limit:
            raise InputError(f"its {size:,} {what} are past the limit of {limit:,}")


def without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows in which every text cell is blank.

    In a table of one column such a row is a record with a missing value, and it stays.
    """
    if frame.width == 1:
        return frame
    places = pl.int_range(frame.height, eager=True)
    for place, column in enumerate(frame.iter_columns()):
        cells = column.gather(places) if place else column
        places = places.filter((cells.str.strip_chars() == "").fill_null(True))
        if places.is_empty():
            return frame
    return frame.filter(pl.repeat(True, frame.height, eager=True).scatter(places, False))
