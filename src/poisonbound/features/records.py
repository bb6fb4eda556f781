"""Arrays and single records, which need no table library."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CELL_LENGTH, MAX_MAGNITUDE
from poisonbound.features.feature import Feature
from poisonbound.features.hashing import hash_text
from poisonbound.features.quoting import listed, quoted


def is_table(rows: object) -> bool:
    """Whether these rows have named columns, as pandas, polars and Arrow tables do."""
    return hasattr(type(rows), "columns")


def is_record(rows: object) -> bool:
    """Whether this is one record with named values, as a dict or a pandas Series is."""
    named = hasattr(type(rows), "keys") and hasattr(type(rows), "items")
    return named and not is_table(rows) and not hasattr(rows, "toarray")


def require_rows(rows: Any) -> None:
    """Refuse a value of a type that holds no rows, and say how to convert it."""
    if isinstance(rows, str | bytes | os.PathLike):
        remedy = "if it names a file, read that first, as with polars.read_csv"
    elif hasattr(rows, "toarray"):
        remedy = "convert it with .toarray()"
    elif isinstance(rows, Iterator):
        remedy = "collect it with list()"
    elif hasattr(rows, "to_frame"):
        remedy = "if it is one column, convert it with .to_frame()"
    elif is_record(rows) or (isinstance(rows, list | tuple) and rows and is_record(rows[0])):
        remedy = "make a pandas or polars DataFrame of the records"
    elif isinstance(rows, Sequence) or hasattr(rows, "__array__"):
        return
    else:
        remedy = "give one row for each record"
    given = "None" if rows is None else f"a value of type {type(rows).__name__}"
    raise InputError(f"the rows must be a DataFrame or a 2-D array, not {given}; {remedy}")


def require_shape(shape: tuple[int, ...], width: int | None) -> None:
    """Refuse an array that is not 2-D, or has another number of columns than `width`."""
    if len(shape) != 2 or not shape[1] or width not in (None, shape[1]):
        hint = "; write one record as [[a, b]], and one column as [[a], [b]]" * (len(shape) == 1)
        raise InputError(
            f"the rows need the shape (n, {width or 'features'}), and have {shape}{hint}"
        )


def numbered_names(width: int) -> list[str]:
    """The names of columns that have none of their own.

    >>> numbered_names(2)
    ['x1', 'x2']
    """
    return [f"x{place + 1}" for place in range(width)]


def element_name(column: str, place: int) -> str:
    """The name of one place in a column of lists.

    >>> element_name("embedding", 0)
    'embedding[0]'
    """
    return f"{column}[{place}]"


def as_matrix(rows: Any, width: int | None = None) -> Matrix:
    """Rows of numbers as a C-contiguous float64 array, copied only if they are not one already."""
    if not isinstance(rows, np.ndarray):
        require_rows(rows)
    try:
        if isinstance(rows, np.ma.MaskedArray):
            rows = np.ma.filled(rows.astype(np.float64), np.nan)
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "cMm":
            raise TypeError(f"they are of type {rows.dtype}")
        matrix = np.asarray(rows, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the rows must be a table, or a 2-D array of numbers: {error}") from None
    require_shape(matrix.shape, width)
    return matrix


def cells_of(record: Any, names: Sequence[str]) -> Mapping[str, Any]:
    """A record's cells by name. A record without names has its values in the order of these."""
    if is_table(record):
        from poisonbound.features.frames import as_frame

        table = as_frame(record)
        if table.height != 1:
            raise InputError(f"one record is needed, and this table has {table.height} rows")
        return table.row(0, named=True)
    if is_record(record):
        cells = {str(name): cell for name, cell in record.items()}
        if len(cells) < len(record):
            raise InputError("the record has two values under one name; rename one of them")
        return cells
    if record is None or isinstance(record, Iterator | set) or hasattr(record, "toarray"):
        given = "None" if record is None else f"a value of type {type(record).__name__}"
        raise InputError(f"a record must be a list, a dict or a one-row DataFrame, not {given}")
    values = np.atleast_1d(np.asarray(record, dtype=object))
    if values.shape not in ((len(names),), (1, len(names))):
        given = str(len(values)) if values.ndim == 1 else f"the shape {values.shape}"
        raise InputError(
            f"a record needs one value for each of {listed(names)}: {len(names)} in all, "
            f"and this one has {given}"
        )
    return dict(zip(names, values.ravel(), strict=True))


def coordinates(feature: Feature, cell: Any) -> Vector:
    """One cell as its feature's coordinates."""
    if isinstance(cell, list | tuple | dict) or getattr(cell, "ndim", None):
        raise InputError(
            f"a record has one value for {feature.name!r}, not a {type(cell).__name__}; "
            "give several records as a DataFrame"
        )
    if feature.kind == "number":
        return np.array([_number(feature, cell)])
    text = text_of(cell)
    if len(text) > MAX_CELL_LENGTH:
        raise InputError(f"{feature.name!r} is past the limit of {MAX_CELL_LENGTH:,} characters")
    if feature.kind == "text":
        return hash_text([text]).ravel()
    if not text.strip():
        raise InputError(f"the value of {feature.name!r} is missing")
    one_hot = np.zeros(feature.width)
    one_hot[feature.place(text)] = 1
    return one_hot


def text_of(cell: Any) -> str:
    """A cell as text, which is empty if the cell is missing."""
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    return "" if is_nan or type(cell).__name__ in ("NoneType", "NAType", "NaTType") else str(cell)


def _number(feature: Feature, cell: Any) -> float:
    name = feature.name
    try:
        value = _measured(feature, cell) if isinstance(cell, np.timedelta64) else float(cell)
    except (TypeError, ValueError, OverflowError):
        value = _measured(feature, cell)
    if not math.isfinite(value):
        raise InputError(f"the value of {name!r} must be a finite number, not {quoted(cell)}")
    if abs(value) > MAX_MAGNITUDE:
        raise InputError(f"the value of {name!r} is past the limit of ±{MAX_MAGNITUDE:g}")
    return value


def _measured(feature: Feature, cell: Any) -> float:
    """A duration, or text with a unit, as a number in the feature's unit. Otherwise NaN."""
    if not isinstance(cell, str | timedelta | np.timedelta64):
        return math.nan
    import polars as pl

    from poisonbound.features.frames import cell_text
    from poisonbound.features.numerals import other_unit, read_numbers
    from poisonbound.features.units import split_units

    number, unit = split_units(pl.Series([text := cell_text(cell)]))
    if not unit.item():
        return math.nan
    if unit.item() != feature.unit:
        raise InputError(
            f"the value of {feature.name!r} is {quoted(text)}, {other_unit(feature.unit)}"
        )
    return float(read_numbers(number).fill_null(math.nan).item())
