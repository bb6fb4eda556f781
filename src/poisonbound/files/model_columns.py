"""Which of a file's columns a saved model reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.features.encoding import Encoding
from poisonbound.features.frames import require_distinct
from poisonbound.features.kinds import suspect_name
from poisonbound.features.list_columns import spread_lists
from poisonbound.features.quoting import listed
from poisonbound.features.records import require_shape

EXPORT_COLUMNS: dict[str, type[pl.DataType]] = {
    "policy": pl.String,
    **dict.fromkeys(["finding", "round", "target_row", "fit_from_row", "fit_to_row"], pl.Int64),
    **dict.fromkeys(["run_to_row", "run_batch", "run_seed"], pl.Int64),
}
"""An exported attack begins with these, and a model ignores them."""


@dataclass(frozen=True)
class ModelColumns:
    """The columns that a model reads, and those that the user says to ignore.

    Attributes
    ----------
    time, time_format, needs_time
        The column of times. Unless the model needs them, records may lack it.
    by, groups
        The column that picks a record's detector, and the values that have one.
    """

    encoding: Encoding
    ignored: Collection[str] = ()
    time: str | None = None
    time_format: str | None = None
    needs_time: bool = False
    by: str | None = None
    groups: tuple[str, ...] = ()

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The columns that are read, but are no features."""
        return tuple(name for name in (self.time, self.by) if name is not None)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The columns that every record has, in the order of a file with no header."""
        return (*(x for x in self.keys if x == self.by or self.needs_time), *self.encoding.names)

    @cached_property
    def group_type(self) -> pl.Enum:
        """Casting to this gives each group's place."""
        return pl.Enum(self.groups)

    def key_places(self, columns: Sequence[str]) -> dict[str, int]:
        """Where each of the `keys` stands, if it is there. A required one must be."""
        if missing := [x for x in self.keys if x in self.required and x not in columns]:
            raise InputError(f"the model's column {listed(missing)} is missing")
        require_distinct([name for name in columns if name in self.keys and name in self.required])
        return {name: columns.index(name) for name in self.keys if name in columns}

    def of(self, table: pl.DataFrame, *, by_place: bool = False) -> pl.DataFrame:
        """A table's feature columns, in order. With `by_place`, its names count for nothing."""
        if by_place:
            require_shape(table.shape, len(self.encoding.names))
            return table.rename(dict(zip(table.columns, self.encoding.names, strict=True)))
        table = spread_lists(table, [name for name in table.columns if self._passes(name)])
        return table[:, self.places(table.columns)]

    def places(self, columns: Sequence[str]) -> list[int]:
        """Where each feature stands. Missing features and unknown columns are refused."""
        names, columns = self.encoding.names, list(columns)
        kept = [name for name in columns if name in names or not self._passes(name)]
        require_distinct(kept)
        if not self.encoding.named and len(kept) == len(names) and set(kept).isdisjoint(names):
            return [columns.index(name) for name in kept]
        if missing := [name for name in names if name not in kept]:
            raise InputError(f"the model's column {listed(missing)} is missing")
        if unknown := [name for name in kept if name not in names]:
            raise InputError(
                f"the model has no column {listed(unknown)}; name it in ‹ignore›, or fit again"
            )
        return [columns.index(name) for name in names]

    def _passes(self, name: str) -> bool:
        spare = name in self.encoding.left_out or name in self.ignored or name in EXPORT_COLUMNS
        return spare or suspect_name(name) is not None
