"""CSV or JSON Lines, split as it arrives. A record that cannot be split spoils no other."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from poisonbound.features.numerals import is_numeral
from poisonbound.features.quoting import listed, quoted
from poisonbound.features.records import numbered_names
from poisonbound.files.cells import Cells
from poisonbound.files.delimited import GUARD, NO_SEPARATOR, SEPARATORS
from poisonbound.files.header import TOP_ROWS
from poisonbound.files.json_lines import native_fields, read_json_record
from poisonbound.files.reading import Reading
from poisonbound.files.streamed_rows import TOO_LONG, Split, split_rows
from poisonbound.files.wanted import Wanted
from poisonbound.terms.errors import InputError
from poisonbound.terms.limits import MAX_LINE_LENGTH

_ROWS_OF_NUMBERS = 3
"""So many rows that hold numbers are data, and no title above a header."""


def split_stream(batches: Iterator[list[str]], wanted: Wanted, reading: Reading) -> Iterator[Split]:
    """One split for each batch of lines. The header is the first row that names every feature."""
    top: list[str] = []
    for lines in batches:
        for place, line in enumerate(lines):
            if line.lstrip().startswith("{") and reading.separator is None:
                rest = chain([top + lines[place:]], batches)
                yield from (_split_json(batch, wanted) for batch in rest)
                return
            if header := _header(line, top, wanted, reading):
                rest = chain([lines[place + (reading.header_row != 0) :]], batches)
                sign, columns = header
                places = dict(zip(wanted.encoding.names, wanted.places(columns), strict=True))
                yield from split_rows(rest, sign, len(columns), places)
                return
            top.append(line)
            if reading.header_row is None and _is_past_the_header(top):
                raise _no_header(top, wanted)
        yield _split_json([], wanted)
    if any(map(str.strip, top)):
        raise _no_header(top, wanted)


def _header(
    line: str, top: list[str], wanted: Wanted, reading: Reading
) -> tuple[str, list[str]] | None:
    """The separator and the columns' names, if this line settles them."""
    if len(top) + 1 < (reading.header_row or 0) or not line.strip():
        return None
    hints = [above[4] for above in top[:1] if re.match(r"(?i)sep=.", above)]
    signs = reading.separator or [*hints, *reversed(SEPARATORS)]
    signs = NO_SEPARATOR if reading.decimal == "," and is_numeral(line) else signs
    splits = [(sign, _cells(line, sign)) for sign in signs]
    names = wanted.encoding.names
    sign, cells = max(splits, key=lambda split: (len({*split[1]} & {*names}), len(split[1])))
    sign = sign if len(cells) > 1 else NO_SEPARATOR
    if reading.header_row == 0:
        return sign, list(names) if len(cells) == len(names) else numbered_names(len(cells))
    plain = len(cells) >= len(names) and not any(map(is_numeral, cells))
    named = {*cells} >= {*names} or (plain and not wanted.encoding.named)
    return (sign, cells) if named or reading.header_row else None


def _cells(line: str, sign: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=sign, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [re.sub(GUARD, r"\1", cell.strip()) for cell in row]


def _is_past_the_header(top: list[str]) -> bool:
    rows = [re.split(f"[{SEPARATORS}]", line) for line in top]
    return (
        len(top) >= TOP_ROWS or sum(any(map(is_numeral, row)) for row in rows) >= _ROWS_OF_NUMBERS
    )


def _no_header(top: list[str], wanted: Wanted) -> InputError:
    return InputError(
        f"no row names the model's columns {listed(wanted.encoding.names)} (it begins "
        f"{quoted(next(filter(str.strip, top), ''))}); add a header, give its --encoding, or "
        "give --header-row 0 if the rows hold just those columns, in that order"
    )


def _split_json(lines: list[str], wanted: Wanted) -> Split:
    names, rows, errors = wanted.encoding.names, [], {}
    places: dict[tuple[str, ...], list[int]] = {}
    for place, line in enumerate(filter(str.strip, lines)):
        try:
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(TOO_LONG)
            record = read_json_record(line)
            if (keys := tuple(record)) not in places:
                places[keys] = wanted.places(keys)
            rows.append([record[keys[column]] for column in places[keys]])
        except InputError as error:
            rows.append([None] * len(names))
            errors[place] = str(error)
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return Split(Cells(frame, native=native_fields(names, zip(*rows, strict=True))), errors)
