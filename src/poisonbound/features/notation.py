"""How a table's numbers were written, which a model remembers for the records that it gets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from poisonbound.features.numerals import column_unit
from poisonbound.features.units import SECONDS


class Notation(NamedTuple):
    """A number column's unit, and its file's decimal mark if the file showed one."""

    unit: str = ""
    decimal: str | None = None


class NotatedTable(pl.DataFrame):
    """A file's table, which still knows the notation of the columns that became numbers."""

    notations: Mapping[str, Notation] = {}

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return notated(part, self.notations) if isinstance(part, pl.DataFrame) else part


def notated(table: pl.DataFrame, notations: Mapping[str, Notation]) -> pl.DataFrame:
    """The same table, knowing these notations."""
    known = NotatedTable(table)
    known.notations = notations
    return known


def notation_of(table: pl.DataFrame, name: str) -> Notation:
    """The notation of a number column, whether it holds numbers, durations or text."""
    if isinstance(table, NotatedTable) and name in table.notations:
        return table.notations[name]
    column = table[name]
    if column.dtype == pl.Duration:
        return Notation(SECONDS)
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return Notation(column_unit(column.cast(pl.String)) if is_text else "")
