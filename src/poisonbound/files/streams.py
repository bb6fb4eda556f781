"""A model's records from a file or an endless pipe, as feature vectors, in flat memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from poisonbound.features.feature import Feature
from poisonbound.features.frames import as_text
from poisonbound.features.numerals import (
    MISSING,
    doubtful_places,
    leading_mark,
    read_numbers,
    two_readings,
)
from poisonbound.features.quoting import quoted
from poisonbound.features.vectors import is_unusable, to_vectors
from poisonbound.files.arrivals import arriving_lines
from poisonbound.files.cells import Cells
from poisonbound.files.naming import naming
from poisonbound.files.prometheus import may_be_reply
from poisonbound.files.reading import Reading
from poisonbound.files.streamed_rows import Split
from poisonbound.files.streamed_text import split_stream
from poisonbound.files.tables import PARQUET_SIGN, read_cells
from poisonbound.files.wanted import Wanted
from poisonbound.files.workbook import WORKBOOK_SIGNS
from poisonbound.terms.arrays import Flags, Matrix
from poisonbound.terms.errors import InputError
from poisonbound.terms.limits import MAX_CELL_LENGTH, MAX_MAGNITUDE

_BATCH_CELLS = 2**20
_BATCH_ROWS = 2**16


class Batch(NamedTuple):
    """Records in order: which are readable, the vectors of those, and why the others are not."""

    readable: Flags
    vectors: Matrix
    errors: dict[int, str]


def read_batches(
    path: Path | None, wanted: Wanted, reading: Reading, most_rows: int
) -> Iterator[Batch]:
    """The records as they arrive, with an empty batch in every pause. No path is standard input."""
    reader = _Reader(wanted.encoding.features, reading.decimal)
    step = max(min(_BATCH_CELLS // wanted.encoding.width, _BATCH_ROWS, most_rows), 1)
    with naming(path or "standard input"):
        for split in _splits(path, wanted, reading):
            for start in range(0, max(split.cells.frame.height, 1), step):
                yield reader.batch(split, start, step)


def require_one_series(table: pl.DataFrame, by: str | None) -> None:
    """Refuse to blend the series of a Prometheus reply."""
    if by is not None and (series := table[by].n_unique()) > 1:
        raise InputError(f"a model is for one series, and the file has {series:,}; query just one")


def _splits(path: Path | None, wanted: Wanted, reading: Reading) -> Iterator[Split]:
    if path is not None and _is_read_whole(path):
        cells = read_cells(path, reading)
        require_one_series(cells.frame, cells.by)
        table = cells.frame.drop(cells.by or [])
        frame = table[:, wanted.places(table.columns)]
        frame.columns = list(wanted.encoding.names)
        return iter([Split(Cells(frame, cells.usual_mark, cells.native), {})])
    if reading.sheet is not None:
        raise InputError("it is no workbook, so leave out --sheet")
    return split_stream(arriving_lines(path, reading.encoding), wanted, reading)


def _is_read_whole(path: Path) -> bool:
    """Whether this is a workbook, a Parquet file or a reply of Prometheus."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    reply = may_be_reply(start) and b'"status"' in start
    return start.startswith((*WORKBOOK_SIGNS, PARQUET_SIGN)) or reply


class _Reader:
    """Applies the number rule. The first cells that favour one decimal mark settle it for good."""

    def __init__(self, features: tuple[Feature, ...], mark: str | None) -> None:
        self.features, self.mark = features, mark

    def batch(self, split: Split, start: int, rows: int) -> Batch:
        cells, frame = split.cells, split.cells.frame.slice(start, rows)
        errors = {at - start: why for at, why in split.errors.items() if 0 <= at - start < rows}
        self.mark = self.mark or leading_mark(self._spelled(frame, cells, errors))
        columns = [
            self._numbers(frame[each.name], cells, errors)
            if each.kind == "number"
            else _words(frame[each.name], each.kind, errors)
            for each in self.features
        ]
        readable = np.ones(frame.height, bool)
        readable[list(errors)] = False
        table = pl.DataFrame({column.name: column for column in columns})
        table = table.filter(readable) if errors else table
        return Batch(readable, to_vectors(table, self.features), errors)

    def _spelled(
        self, frame: pl.DataFrame, cells: Cells, errors: dict[int, str]
    ) -> list[pl.Series]:
        names = [each.name for each in self.features if each.kind == "number"]
        whole = frame.filter(~pl.int_range(pl.len()).is_in(list(errors))) if errors else frame
        return [whole[x] for x in names if whole[x].dtype == pl.String and x not in cells.native]

    def _numbers(self, column: pl.Series, cells: Cells, errors: dict[int, str]) -> pl.Series:
        mark = "." if column.name in cells.native else self.mark
        if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
            values = column.to_physical().cast(pl.Float64)
        else:
            column = as_text(column)
            values = read_numbers(column, mark or ".")
            for place in () if mark else doubtful_places(column, cells.usual_mark):
                errors.setdefault(place, two_readings(column.name, column[place]))
        for place in np.flatnonzero(~(np.abs(values.to_numpy()) <= MAX_MAGNITUDE)).tolist():
            fault = _fault(column[place], values[place], mark or ".")
            errors.setdefault(place, f"column {column.name!r} {fault}")
        return values


def _fault(cell: object, value: float | None, mark: str) -> str:
    if cell is None or str(cell).strip().lower() in MISSING:
        return "is missing"
    if value is None:
        return f"holds {quoted(cell)}, which is not a number with {mark!r} as its decimal mark"
    return f"holds {quoted(cell)}, which is past the limit of ±{MAX_MAGNITUDE:g}"


def _words(column: pl.Series, kind: str, errors: dict[int, str]) -> pl.Series:
    text = as_text(column).fill_null("")
    faults = {
        "is missing": pl.Series(is_unusable(text, kind)),
        f"is past the limit of {MAX_CELL_LENGTH:,} characters": (
            text.str.len_chars() > MAX_CELL_LENGTH
        ),
        "holds bytes that are no text; give --encoding": text.str.contains("\ufffd", literal=True),
    }
    for fault, cells in faults.items():
        for place in cells.arg_true():
            errors.setdefault(place, f"column {column.name!r} {fault}")
    return text
