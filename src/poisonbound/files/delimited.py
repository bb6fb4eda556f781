"""CSV and its relatives. Every cell is split as text, and typed later."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CELL_LENGTH, MAX_LINE_BYTES
from poisonbound.features.numerals import MISSING, are_numbers, is_numeral
from poisonbound.files.cells import BATCH_ROWS, Cells, check_size, without_empty_rows
from poisonbound.files.header import TOP_ROWS, column_names, find_header
from poisonbound.files.reading import Reading
from poisonbound.files.writing import FORMULA

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
_SAMPLE_BYTES = 2**14
_EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', re.IGNORECASE)
GUARD = f"^'({FORMULA})"


class Layout(NamedTuple):
    """A text's separator, how many lines stand above its data, and each field's name."""

    separator: str
    above: int
    names: tuple[str, ...]


def read_delimited(data: bytes, reading: Reading) -> Cells:
    """Split UTF-8 text into named columns."""
    separator, above, names = find_layout(data, reading)
    check_size(data.count(b"\n") - above, len(names))
    if len(names) == 1:
        data = data.rstrip()  # Empty lines are missing values here, except at the end of the file.
    body = _split_quickly(data, separator, above, len(names))
    if body is None:
        body = _split_by_row(data, separator, above, len(names))
    frame = _named(unescaped(body) if b"'" in data else body, names)
    if reading.separator is None:
        _refuse_unsplit(frame)
    return Cells(frame, usual_mark="." if separator == "," else "")


def find_layout(data: bytes, reading: Reading) -> Layout:
    """The layout of UTF-8 text, from its first rows."""
    separator = reading.separator or _separator(data, reading)
    top = []
    for row, line in _rows(data, separator, strict=False):
        check_size(1, len(row))
        top.append((row, line))
        if len(top) == TOP_ROWS + (reading.header_row or 0):
            break
    if hint := _EXCEL_HINT.match(data):
        top[0] = ([], 1)
    header = find_header([row for row, _ in top], reading.header_row)
    above = top[header.rows - 1][1] if header.rows else int(bool(hint))
    return Layout(separator, above, tuple(re.sub(GUARD, r"\1", name) for name in header.names))


def _separator(data: bytes, reading: Reading) -> str:
    import clevercsv

    if hint := _EXCEL_HINT.match(data):
        return hint[1].decode()
    sample = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)][: 4 * _SAMPLE_BYTES]
    lines = sample.replace(b"\0", b"").decode(errors="ignore").splitlines(keepends=True)
    lines = [line for line in lines[max((reading.header_row or 0) - 1, 0) :] if line.strip()]
    # A comma is not the separator if it appears only inside numbers, and not in the header.
    named = reading.header_row != 0 or reading.decimal == ","
    with_commas = pl.Series([line.strip() for line in lines if "," in line], dtype=pl.String)
    inside = named and are_numbers(with_commas).all()
    candidates = list(SEPARATORS.replace(",", "") if inside else SEPARATORS)
    try:
        with warnings.catch_warnings(action="ignore"):
            dialect = clevercsv.Detector().detect("".join(lines[:50]), delimiters=candidates)
    except clevercsv.Error as error:
        raise InputError(f"its separator cannot be detected ({error}); give ‹separator›") from None
    return str(dialect.delimiter if dialect and dialect.delimiter else NO_SEPARATOR)


def row_reader(lines: Iterable[str], separator: str, *, strict: bool = True) -> Any:
    """A `csv.reader` with the quoting rules that files and streams share."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def unescaped(frame: pl.DataFrame) -> pl.DataFrame:
    """Remove the apostrophes that stop a spreadsheet from running a cell as a formula."""
    return frame.select(pl.all().str.replace(GUARD, "${1}"))


def _rows(data: bytes, separator: str, *, strict: bool) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of its last line."""
    spanned: list[str] = []
    lines = _lines(data, spanned)
    reader = row_reader(lines, separator, strict=strict)
    line = 0
    try:
        for row in reader:
            if strict and joins_rows(spanned, separator, len(row)):
                raise InputError(
                    f"a quote on line {line + 1} joins the rows up to line {reader.line_num} into "
                    "one cell; remove the quote, or if that is one cell, save the table as "
                    "Parquet or JSON Lines"
                )
            spanned.clear()
            line = reader.line_num
            yield row, line
    except csv.Error as error:
        raise InputError(
            f"the row on line {line + 1} cannot be split ({error}); look for an unclosed quote, "
            f"or a cell past the limit of {MAX_CELL_LENGTH:,} characters"
        ) from None


def joins_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether the lines of one quoted record begin and end with rows of their own.

    >>> joins_rows(['1,"open', '2,close"'], ",", 2), joins_rows(['1,"two', 'lines"'], ",", 2)
    (True, False)
    """
    if len(lines) < 2:
        return False
    first, last = _loose_cells(lines[0], separator), _loose_cells(lines[-1], separator)
    return len(first) == len(last) == width and all(
        is_numeral(a) == is_numeral(b) or a in MISSING or b in MISSING
        for a, b in zip(first, last, strict=True)
    )


def _loose_cells(line: str, separator: str) -> list[str]:
    """A line's cells, if only quotes that close within the line count."""
    return [cell.strip().lower() for cell in re.sub(r'"[^"]*"', "q", line).split(separator)]


def _lines(data: bytes, spanned: list[str]) -> Iterator[str]:
    """Each line, which is also added to `spanned`."""
    for line in iter(partial(io.BytesIO(data).readline, MAX_LINE_BYTES + 1), b""):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"a line is past the limit of {MAX_LINE_BYTES:,} bytes")
        spanned.append(line.decode())
        yield spanned[-1]


def _split_quickly(data: bytes, separator: str, above: int, width: int) -> pl.DataFrame | None:
    """Polars' split, or None where it may be wrong: it pads short rows, and keeps padding.

    It also lets a stray quote join lines.
    """
    start = sum(map(len, islice(io.BytesIO(data), above)))
    unquoted = re.sub(rb'"[^"]*"?', b"q", data[start : start + _SAMPLE_BYTES])
    if f"{separator} ".encode() in unquoted:
        return None
    try:
        whole = pl.read_csv(
            data, has_header=False, separator=separator, skip_lines=above, schema=_schema(width)
        )
    except pl.exceptions.PolarsError:
        return None
    if b'"' in data and any(cells.str.contains("\n", literal=True).any() for cells in whole):
        return None
    body = without_empty_rows(whole)
    if not body[:, -1].has_nulls():
        return body
    separators = data.count(separator.encode(), start)
    if b'"' in data:
        inside = whole.select(pl.all().str.count_matches(separator, literal=True).sum())
        separators -= sum(inside.row(0))
    return body if separators == whole.height * (width - 1) else None


def _split_by_row(data: bytes, separator: str, above: int, width: int) -> pl.DataFrame:
    def checked() -> Iterator[list[str]]:
        for row, line in _rows(data, separator, strict=True):
            if line <= above or (width > 1 and not "".join(row).strip()):
                continue
            row = row or [""]
            if len(row) != width:
                raise InputError(
                    f"the row on line {line} has {len(row)} cell{'s' * (len(row) > 1)} where the "
                    f"table has {width}; correct or remove it, or give the right ‹separator›"
                )
            yield row

    rows, frames = checked(), [pl.DataFrame(schema=_schema(width))]
    while batch := list(islice(rows, BATCH_ROWS)):
        frames.append(pl.DataFrame(batch, schema=_schema(width), orient="row"))
    return pl.concat(frames).select(pl.all().replace("", None))


def _schema(width: int) -> pl.Schema:
    return pl.Schema({str(place): pl.String for place in range(width)})


def _named(body: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    empty = [not name and (body[:, n].fill_null("") == "").all() for n, name in enumerate(names)]
    return pl.DataFrame({name: body[:, n] for n, name in column_names(names, empty).items()})


def _refuse_unsplit(frame: pl.DataFrame) -> None:
    for sign in SEPARATORS if frame.width == 1 else "":
        if sign in frame.columns[0] and frame[:, 0].str.contains(sign, literal=True).any():
            raise InputError(
                f"it reads as one column, but {sign!r} appears in its header and cells; "
                "give the right ‹separator›"
            )
