"""Reading a table from a file of any supported format, which is detected from its contents."""

import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.features.doubtful_numbers import refuse_lists, require_unit
from poisonbound.features.frames import as_text
from poisonbound.features.notation import Notation, notated, notation_of
from poisonbound.features.numerals import column_unit, decimal_mark, holds_numbers, number_column
from poisonbound.features.roles import require_column
from poisonbound.features.units import without_unit
from poisonbound.features.vectors import typed
from poisonbound.files.arrays import ARRAY_SIGN, read_array
from poisonbound.files.cells import Cells, check_size
from poisonbound.files.delimited import read_delimited
from poisonbound.files.file_errors import naming
from poisonbound.files.influx import is_influx, read_influx
from poisonbound.files.json_lines import read_json_lines
from poisonbound.files.prometheus import read_prometheus
from poisonbound.files.reading import Reading
from poisonbound.files.unpacking import as_utf8, unpacked
from poisonbound.files.workbook import WORKBOOK_SIGNS, read_workbook

__all__ = ["Reading", "read_cells", "read_table", "type_cells"]

PARQUET_SIGN = b"PAR1\x15"
_JSON = re.compile(rb'\s*\[?\s*\{\s*"')
_LINE_BYTES = 2**20
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt")


def read_table(
    path: Path | str,
    reading: Reading = Reading(),
    *,
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    columns: Collection[str] | None = None,
) -> pl.DataFrame:
    """A file's table: number columns as Float64, and others as String, Datetime or Duration.

    A number loses its unit, and the table remembers it for a detector that is fitted on it.

    Parameters
    ----------
    text
        Columns to keep as they are written. The file need not have them.
    numbers
        Columns that must hold numbers. The file need not have them.
    columns
        The only columns to type and check; the file must have them. The others stay as they are.
    """
    with naming(path):
        cells = read_cells(Path(path), reading)
        return type_cells(cells, reading.decimal, text=text, numbers=numbers, columns=columns)


def read_cells(path: Path, reading: Reading) -> Cells:
    """A file's table, split into named columns."""
    if is_parquet(path):
        return _checked(_parquet(path))
    is_json = bool({".json", ".jsonl", ".ndjson"} & set(path.suffixes[-2:]))
    return cells_in(unpacked(path), reading, is_json=is_json)


def cells_in(data: bytes, reading: Reading, *, is_json: bool = False) -> Cells:
    """The table in a file's unpacked contents. `is_json` says that the file is named like JSON."""
    return _checked(_split(data, reading, is_json=is_json))


def _checked(cells: Cells) -> Cells:
    if cells.frame.is_empty():
        raise InputError("it has no data rows")
    _refuse_totals(cells.frame.to_series())
    return cells


def _refuse_totals(first: pl.Series) -> None:
    """A spreadsheet's row of totals would pass for one huge record."""
    last = first[-1]
    if isinstance(last, str) and last.strip(" :").lower() in _TOTALS and (first == last).sum() == 1:
        raise InputError(f"its last row begins with {last!r} and looks like a total; remove it")


def is_parquet(path: Path) -> bool:
    """Such a file is read in place, and may be larger than a text file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(PARQUET_SIGN)) == PARQUET_SIGN


def _split(data: bytes, reading: Reading, *, is_json: bool) -> Cells:
    if data.startswith(ARRAY_SIGN):
        return read_array(data)
    if data.startswith(WORKBOOK_SIGNS):
        return read_workbook(data, reading)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _parquet(data)
    if reading.sheet is not None:
        raise InputError("it is not a workbook, so leave out ‹sheet›")
    data = as_utf8(data, reading.encoding)
    if not data or data.isspace():
        raise InputError("it is empty")
    if b"\r" in data[:_LINE_BYTES] and b"\n" not in data[:_LINE_BYTES]:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if is_json or _JSON.match(data):
        return read_prometheus(data) or read_json_lines(data)
    return read_influx(data, reading) if is_influx(data) else read_delimited(data, reading)


def _parquet(source: Path | bytes) -> Cells:
    try:
        table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        check_size(table.select(pl.len()).collect().item(), len(table.collect_schema()))
        return Cells(table.collect())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"it is a damaged Parquet file: {error}") from None


def type_cells(
    cells: Cells,
    decimal: str | None,
    *,
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    columns: Collection[str] | None = None,
) -> pl.DataFrame:
    """Convert the columns that hold numbers. The arguments are those of `read_table`."""
    table = cells.frame.to_dict()
    for name in columns or ():
        require_column(name, list(table))
    wanted = table.keys() if columns is None else {*columns, *numbers, *text} & table.keys()
    spelled = [
        column
        for name, column in table.items()
        if column.dtype == pl.String and name not in text
        if name in numbers or holds_numbers(column)
    ]
    units = {column.name: column_unit(column) for column in spelled}
    free = [without_unit(x, units[x.name]) for x in spelled if x.name not in cells.native]
    mark = decimal or _mark_of(free, wanted, cells.usual_mark)
    notations = {x: notation_of(cells.frame, x) for x in wanted if table[x].dtype == pl.Duration}
    for column in (column for column in spelled if column.name in wanted):
        name, own_mark = column.name, None if column.name in cells.native else mark
        guessed = columns is None and name not in numbers
        require_unit(column, units[name])
        table[name] = number_column(column, own_mark or ".", unit=units[name], guessed=guessed)
        notations[name] = Notation(units[name], own_mark)
    for name in (name for name in table if name in wanted):
        table[name] = _plain(table[name], as_written=name in text, as_number=name in numbers)
    return notated(pl.DataFrame(table), notations)


def _mark_of(columns: list[pl.Series], wanted: Collection[str], usual: str) -> str | None:
    """The decimal mark of the wanted columns, or None if none of their cells has a mark."""
    own = [column for column in columns if column.name in wanted]
    mark = decimal_mark(own, usual, witnesses=columns)
    for column in own if mark == "," else ():
        refuse_lists(column)
    parts = chain((column.head(1) for column in own), own)  # The first row usually settles it.
    return mark if any(cells.str.contains_any([".", ","]).any() for cells in parts) else None


def _plain(column: pl.Series, *, as_written: bool, as_number: bool) -> pl.Series:
    """A column in one of the few types that every format has."""
    if as_number or (column.dtype.is_numeric() and not as_written):
        return typed(column, "number")
    if column.dtype == pl.Date:
        return column.cast(pl.Datetime("us"))
    if column.dtype.is_temporal() or column.dtype.is_nested() or column.dtype == pl.Binary:
        return column
    return as_text(column) if as_written else typed(column, "category")
