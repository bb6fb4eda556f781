"""Arrays and single records, which need no table library."""

import math
from collections.abc import Mapping, Sequence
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


def numbered_names(width: int) -> list[str]:
    """The names of columns that have none of their own.

    >>> numbered_names(2)
    ['x1', 'x2']
    """
    return [f"x{place + 1}" for place in range(width)]


def as_matrix(rows: Any, width: int | None = None) -> Matrix:
    """Rows of numbers as a C-contiguous float64 array, copied only if they are not one already."""
    try:
        if isinstance(rows, np.ma.MaskedArray):
            rows = np.ma.filled(rows.astype(np.float64), np.nan)
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "cMm":
            raise TypeError(f"they are of type {rows.dtype}")
        matrix = np.asarray(rows, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the rows must be a table, or a 2-D array of numbers: {error}") from None
    if matrix.ndim != 2 or not matrix.shape[1] or width not in (None, matrix.shape[1]):
        raise InputError(
            f"the rows need the shape (n, {width or 'features'}), and have {matrix.shape}"
        )
    return matrix


def cells_of(record: Any, names: Sequence[str]) -> Mapping[str, Any]:
    """A record's cells by name. A record without names has its values in the order of these."""
    if is_table(record):
        from poisonbound.features.frames import as_frame

        table = as_frame(record)
        if table.height != 1:
            raise InputError(f"one record is needed, and this table has {table.height} rows")
        return table.row(0, named=True)
    if hasattr(record, "keys"):
        return {str(name): cell for name, cell in record.items()}
    values = np.atleast_1d(np.asarray(record, dtype=object))
    if values.shape not in ((len(names),), (1, len(names))):
        given = len(values) if values.ndim == 1 else f"the shape {values.shape}"
        raise InputError(
            f"a record needs one value for each of {listed(names)}: {len(names)} in all, "
            f"and this one has {given}"
        )
    return dict(zip(names, values.ravel(), strict=True))


def coordinates(feature: Feature, cell: Any) -> Vector:
    """One cell as its feature's coordinates."""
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
    return "" if cell is None or (isinstance(cell, float) and math.isnan(cell)) else str(cell)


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
