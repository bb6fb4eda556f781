"""The table that ``estimate`` or ``decoys mix`` reads, with the warnings that its file carries."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.core.options import wrong_type
from poisonbound.features.frames import as_frame
from poisonbound.features.quoting import listed
from poisonbound.features.records import is_table
from poisonbound.files.cells import Cells
from poisonbound.files.file_errors import naming
from poisonbound.files.reading import Reading
from poisonbound.files.source import file_of
from poisonbound.files.tables import read_cells, type_cells

VALUES = "values"
"""The name of a column that is given by itself."""
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True, eq=False)
class InputTable:
    """A file's cells, before any column has a type.

    In the `coded` columns, a cell that holds one of the `codes` for no answer counts as empty.
    """

    path: Path | str
    cells: Cells
    decimal: str | None
    codes: Sequence[str] = ()
    coded: Collection[str] = ()

    @staticmethod
    def read(
        data: Any,
        reading: Reading,
        series: Sequence[str],
        column: str | None = None,
        named: Collection[str] = (),
    ) -> "InputTable":
        """Read a file or take a table. Series are pooled if their column is among those `named`."""
        if (path := file_of(data, reading)) is None:
            cells = _chosen_series(Cells(_frame_of(data, column)), series)
            return InputTable("the data", cells, None)
        with naming(path):
            cells = read_cells(path, reading)
            for note in cells.notes:
                log_warning(note)
            if series or cells.by not in named:
                cells = _chosen_series(cells, series)
        return InputTable(path, cells, reading.decimal)

    def only_column(self) -> str:
        """The column to use if none is named."""
        if len(names := self.cells.frame.columns) > 1:
            raise InputError(f"give ‹column›, one of {listed(names)}")
        return names[0]

    def typed(
        self,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        columns: Collection[str] | None = None,
    ) -> pl.DataFrame:
        """The table, with the arguments of `read_table`."""
        with naming(self.path):
            frame = type_cells(
                self.cells, self.decimal, text=text, numbers=numbers, columns=columns
            )
        # Codes that are numbers are found only now, however their cells were written.
        coded = [name for name in self.coded if columns is None or name in columns]
        return frame.with_columns(_without(self.codes, frame[name]) for name in coded)

    def with_missing(self, codes: Sequence[str], columns: Collection[str]) -> "InputTable":
        """The table in which these codes mean no answer."""
        frame, columns = self.cells.frame, columns if codes else ()
        if words := [code for code in codes if code and not _NUMBER.fullmatch(code)]:
            frame = frame.with_columns(_without(words, frame[name]) for name in columns)
        return replace(self, cells=replace(self.cells, frame=frame), codes=codes, coded=columns)


def _without(codes: Sequence[str], column: pl.Series) -> pl.Expr:
    cells = pl.lit(column)
    if column.dtype.is_numeric():
        numbers = pl.Series(codes).cast(pl.Float64, strict=False).drop_nulls()
        coded = cells.cast(pl.Float64).is_in(numbers.to_list())
    elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
        stems = [x.removesuffix(".0") for x in codes if re.fullmatch(r"-?\d+(\.0)?", x)]
        spellings = [*codes, *stems, *(f"{stem}.0" for stem in stems)]
        coded = cells.cast(pl.String).str.strip_chars().is_in(spellings)
    else:
        return cells
    return pl.when(coded).then(None).otherwise(cells).alias(column.name)


def _frame_of(data: Any, column: str | None) -> pl.DataFrame:
    if is_table(data):
        frame = as_frame(data)
    elif hasattr(data, "to_frame"):
        frame = as_frame(data.to_frame(column or VALUES))
    elif isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1):
        try:
            frame = pl.Series(column or VALUES, data, strict=False).to_frame()
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"the data are no column of numbers or text: {error}") from None
    else:
        raise wrong_type(data, "the data", "a file's path, a data frame or one column of values")
    if frame.is_empty():
        raise InputError("the data have no rows")
    return frame


def _chosen_series(cells: Cells, chosen: Sequence[str]) -> Cells:
    """The series of a Prometheus reply are different populations, and are pooled only if asked."""
    if cells.by is None:
        if chosen:
            raise InputError("it is no Prometheus reply, so leave out ‹series›")
        return cells
    column = cells.frame[cells.by]
    names = column.unique(maintain_order=True).to_list()
    if tuple(chosen) == ("all",) or (not chosen and len(names) == 1):
        return cells
    unknown = [name for name in chosen if name not in names]
    if chosen and not unknown:
        return replace(cells, frame=cells.frame.filter(column.is_in(list(chosen))))
    cause = f"it has no series {unknown[0]!r}" if unknown else f"it holds {len(names):,} series"
    raise InputError(
        f"{cause}; choose one, as with ‹series={shlex.quote(names[0])}›, or pool them with "
        f"‹series=all› (the series are {listed(names)})"
    )
