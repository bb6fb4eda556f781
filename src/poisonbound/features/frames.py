"""Whatever table a caller holds, as a polars frame."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Matrix
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import listed
from poisonbound.features.records import require_rows, require_shape, text_of
from poisonbound.features.units import SECONDS, duration_text, in_seconds


def as_frame(table: Any) -> pl.DataFrame:
    """A pandas, polars or Arrow table, with its column names as text."""
    if isinstance(table, pl.DataFrame):
        return table
    import narwhals

    try:
        frame = narwhals.from_native(table, eager_only=True)
    except (TypeError, narwhals.exceptions.DuplicateError) as error:
        raise InputError(f"the rows cannot be read as a table: {error}") from None
    names = [str(name) for name in frame.columns]
    require_distinct(names)
    return pl.DataFrame(dict(zip(names, map(_series, frame.iter_columns()), strict=True)))


def _series(column: Any) -> pl.Series:
    """One narwhals column. Its own conversion would need pyarrow, which pandas users may lack."""
    import narwhals

    if column.dtype.is_integer() and not column.null_count():
        return pl.Series(column.to_numpy())
    if column.dtype.is_numeric():
        return pl.Series(column.cast(narwhals.Float64).to_numpy())
    if column.dtype == narwhals.Datetime:
        if column.dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return pl.Series(column.to_numpy().astype("datetime64[us]"))
    if column.dtype == narwhals.Duration:
        durations = column.to_numpy()
        finest = "ns" if column.dtype.time_unit == "ns" else "us"
        return pl.Series(durations.astype(f"timedelta64[{finest}]"))
    pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
    cells = [None if missing else cell for cell, missing in pairs]
    if (lists := _number_lists(cells)) is not None:
        return lists
    text = [None if cell is None else cell_text(cell) for cell in cells]
    categorical = column.dtype in (narwhals.Categorical, narwhals.Enum)
    return pl.Series(text, dtype=pl.Categorical if categorical else pl.String)


def _number_lists(cells: list[Any]) -> pl.Series | None:
    """The cells as a column of lists, if each is missing or a flat list of numbers."""
    if not any(isinstance(cell, list | np.ndarray) for cell in cells):
        return None
    try:
        lists = [None if cell is None else np.asarray(cell, np.float64) for cell in cells]
    except (TypeError, ValueError, OverflowError):
        return None
    if any(each is not None and each.ndim != 1 for each in lists):
        return None
    return pl.Series([x if x is None else pl.Series(x) for x in lists], dtype=pl.List(pl.Float64))


def frame_of_numbers(rows: Matrix, names: Sequence[str]) -> pl.DataFrame:
    """Rows of numbers, given in the order of these names."""
    return pl.from_numpy(rows, list(names), orient="row")


def frame_of_cells(rows: Any, names: Sequence[str]) -> pl.DataFrame:
    """Rows of numbers and text, given in the order of these names."""
    require_rows(rows)
    cells = np.asarray(rows, dtype=object)
    require_shape(cells.shape, len(names))
    columns = {
        name: [cell_text(cell) if text_of(cell) else None for cell in column]
        for name, column in zip(names, cells.T, strict=True)
    }
    return pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))


def cell_text(cell: object) -> str:
    """A cell as text. Whole numbers lose their ``.0``, and a duration is in seconds."""
    if isinstance(cell, timedelta | np.timedelta64):
        return duration_text(cell)
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def as_text(column: pl.Series) -> pl.Series:
    """A column of any plain type as text, as a CSV file would hold it."""
    if column.dtype == pl.Duration:
        return as_text(in_seconds(column)) + f" {SECONDS}"
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"column {column.name!r} holds {column.dtype} values, which are neither numbers "
            "nor text; leave it out with ‹ignore›"
        ) from None


def group_names(column: pl.Series) -> pl.Series:
    """Each row's group, as text without padding; empty where it has none."""
    text = as_text(column).fill_null("")
    written = text.unique()
    names = written.str.strip_chars().str.normalize("NFC")
    return text if names.equals(written) else text.replace(written, names)


def require_distinct(names: Sequence[str]) -> None:
    """Refuse a name that stands for two columns."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {listed(repeated)}; rename all but one")
