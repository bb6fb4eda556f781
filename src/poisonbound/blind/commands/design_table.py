"""The table of features that ``limits regression`` is given."""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from poisonbound.blind.commands.table import InputTable
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.features.roles import require_column
from poisonbound.files.file_errors import naming
from poisonbound.files.reading import Reading


def read_design(
    data: Any, reading: Reading, ignore: Sequence[str]
) -> tuple[Matrix, tuple[str, ...]]:
    """The columns exactly as they are, and their names. Dropping a row would raise the floor."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pl.from_numpy(data, orient="row")
    table = InputTable.read(data, reading, ())
    with naming(table.path):
        for name in ignore:
            require_column(name, table.cells.frame.columns, "‹ignore›")
    if not (names := [name for name in table.cells.frame.columns if name not in ignore]):
        raise InputError("‹ignore› leaves no column of ‹design›")
    return np.column_stack([_numbers(table, name) for name in names]), tuple(names)


def _numbers(table: InputTable, name: str) -> Vector:
    leaving = f"leave the column out with ‹ignore={shlex.quote(name)}›"
    column = table.typed(columns=[name])[name]
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise InputError(
            f"{table.path}: column {name!r} does not hold only numbers; write categories as "
            f"columns of 0 and 1, or {leaving}"
        )
    values = column.cast(pl.Float64).to_numpy()
    if (gaps := np.flatnonzero(~np.isfinite(values))).size:
        raise InputError(
            f"{table.path}: row {gaps[0] + 1} of column {name!r} is missing or not finite; fill "
            f"it, remove the row, or {leaving}"
        )
    return values
