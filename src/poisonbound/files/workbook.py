"""One sheet of an Excel workbook."""

import io
import re
import zipfile
import zlib
from typing import TYPE_CHECKING

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.features.frames import as_text
from poisonbound.features.quoting import listed
from poisonbound.files.cells import Cells, check_size, without_empty_rows
from poisonbound.files.header import TOP_ROWS, column_names, find_header
from poisonbound.files.reading import Reading
from poisonbound.files.unpacking import check_unpacked, chunks

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_ZIP = b"PK\x03\x04"
WORKBOOK_SIGNS = (_ZIP, b"\xd0\xcf\x11\xe0")
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"')
_ROW = re.compile(rb'row r="(\d{1,18})"')


def read_workbook(data: bytes, reading: Reading) -> Cells:
    """The only visible sheet with cells, or the one asked for."""
    import fastexcel

    try:
        if data.startswith(_ZIP):
            _check_extent(data)
        book = fastexcel.read_excel(data)
        grid, native = _grid(book, _sheet(book, reading.sheet))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"it is a damaged or locked workbook: {error}") from None
    top = grid.head(TOP_ROWS + (reading.header_row or 0)).fill_null("").rows()
    header = find_header(top, reading.header_row)
    body = grid[header.rows :]
    names = column_names(header.names, [column.is_null().all() for column in body.iter_columns()])
    frame = without_empty_rows(pl.DataFrame({name: body[:, n] for n, name in names.items()}))
    return Cells(frame, "", {name for place, name in names.items() if place in native})


def _check_extent(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one far-off cell can ask for any amount of memory."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(
            "it is a zip archive but not an .xlsx workbook; unpack it, or save it as .xlsx"
        )
    for member in archive.infolist():
        rows, columns = 1, 26
        # Reading a member to its end also checks that it is no larger than it claims.
        for chunk in chunks(archive.open(member)):
            rows = max(rows, *map(int, _ROW.findall(chunk)), 1)
            columns = max(columns, *map(_column_number, set(_FAR_COLUMN.findall(chunk))), 1)
        check_size(rows, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet(book: "ExcelReader", asked: str | int | None) -> str:
    names = book.sheet_names
    if asked is not None:
        choices = {str(place + 1): name for place, name in enumerate(names)} | {n: n for n in names}
        if str(asked) not in choices:
            raise InputError(f"it has no ‹sheet={asked!r}›; its sheets are {listed(names)}")
        return choices[str(asked)]
    if len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, n_rows=1) for name in names)
        names = [sheet.name for sheet in sheets if sheet.width and sheet.visible == "visible"]
    if len(names) > 1:
        raise InputError(f"it has the sheets {listed(names)}; choose one with ‹sheet›")
    if not names:
        raise InputError("it is empty")
    return names[0]


def _grid(book: "ExcelReader", sheet: str) -> tuple[pl.DataFrame, set[int]]:
    """Every cell as text, from the sheet's first row; and the columns with a decimal point.

    fastexcel rounds the numbers that it turns into text, so they are read once more as numbers.
    Read as truth values, only cells that are stored as text stay empty.
    """
    text, numbers, truths = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float", "boolean")
    )
    columns, native = [], set()
    for place, (cells, values, truth) in enumerate(zip(text, numbers, truths, strict=True)):
        stored = truth.is_not_null() & cells.cast(pl.Float64, strict=False).is_not_null()
        columns.append(as_text(values).zip_with(stored, cells).replace("", None))
        if (stored & (values % 1 != 0)).any():
            native.add(place)
    return pl.DataFrame(columns), native
