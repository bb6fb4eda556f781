"""CSV or JSON Lines, split as it arrives. A malformed record does not affect the others."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_LINE_LENGTH
from poisonbound.features.numerals import is_numeral
from poisonbound.features.quoting import listed, quoted
from poisonbound.files.cells import Cells
from poisonbound.files.delimited import SEPARATORS, Layout, find_layout
from poisonbound.files.header import TOP_ROWS
from poisonbound.files.json_lines import native_fields, read_json_record
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.reading import Reading
from poisonbound.files.streamed_rows import NOTHING, TOO_LONG, Split, split_rows

_ROWS_OF_NUMBERS = 3
"""If a pipe pauses after so many lines with digits and no header, no header is coming."""


def split_stream(
    batches: Iterator[list[str]], wanted: ModelColumns, reading: Reading
) -> Iterator[Split]:
    """One split for each batch of lines. The header is the first row that names every feature."""
    top: list[str] = []
    for lines in batches:
        for place, line in enumerate(lines):
            top.append(line)
            if line.lstrip().startswith("{") and reading.separator is None:
                rest = chain([top + lines[place + 1 :]], batches)
                yield from (_split_json(batch, wanted, reading) for batch in rest)
                return
            if layout := _layout(top, wanted, reading):
                rest = chain([top[layout.above :] + lines[place + 1 :]], batches)
                places = dict(zip(wanted.encoding.names, wanted.places(layout.names), strict=True))
                places |= wanted.key_places(layout.names)
                yield from split_rows(rest, layout.separator, layout.names, places)
                return
            if len(top) >= TOP_ROWS + (reading.header_row or 0):
                raise _no_header(top, wanted)
        numbered = sum(bool(re.search(r"\d", line)) for line in top)
        if not lines and reading.header_row is None and numbered >= _ROWS_OF_NUMBERS:
            raise _no_header(top, wanted)
        yield NOTHING
    raise _no_header(top, wanted) if "".join(top).strip() else InputError("it is empty")


def _layout(top: list[str], wanted: ModelColumns, reading: Reading) -> Layout | None:
    """The layout of these lines, or None until they include a header that fits the model.

    It uses as few lines as possible, so that a later record cannot change how others are read.
    """
    names, text = wanted.encoding.names, "\n".join([*top, ""]).encode()
    if len(top) < (reading.header_row or 0) or not top[-1].strip():
        return None
    if reading.header_row is not None:
        given = find_layout(text, reading)
        is_bare = reading.header_row == 0 and len(given.names) == len(wanted.required)
        return given._replace(names=wanted.required) if is_bare else given
    if not wanted.encoding.named:
        layout = _tried(text, reading)
        return layout if layout and _may_name(layout.names, len(names)) else None
    for separator in [reading.separator] if reading.separator else [None, *SEPARATORS]:
        layout = _tried(text, replace(reading, separator=separator, header_row=len(top)))
        if layout and {*names} <= {*layout.names}:
            return layout
    return None


def _tried(text: bytes, reading: Reading) -> Layout | None:
    try:
        return find_layout(text, reading)
    except InputError:
        return None


def _may_name(header: tuple[str, ...], features: int) -> bool:
    return len(header) >= features and not any(map(is_numeral, header))


def _no_header(top: list[str], wanted: ModelColumns) -> InputError:
    return InputError(
        f"no row names the model's columns {listed(wanted.required)} (it begins "
        f"{quoted(next(filter(str.strip, top), ''))}); add a header, give its ‹encoding› or "
        "‹separator›, or give ‹header_row=0› if the rows hold just those columns, in that order"
    )


def _split_json(lines: list[str], wanted: ModelColumns, reading: Reading) -> Split:
    names, rows, errors = (*wanted.encoding.names, *wanted.keys), [], {}
    fields: dict[tuple[str, ...], list[str]] = {}
    for place, line in enumerate(filter(str.strip, lines)):
        try:
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(TOO_LONG)
            record = read_json_record(line)
            if (keys := tuple(record)) not in fields:
                fields[keys] = [*(keys[place] for place in wanted.places(keys)), *wanted.keys]
            rows.append([record.get(field) for field in fields[keys]])
        except InputError as error:
            rows.append([None] * len(names))
            errors[place] = error.message
    for column, feature in enumerate(wanted.encoding.features):
        # JSON's own numbers have a point. Respelling them keeps one mark for the whole column.
        if feature.kind == "number" and reading.decimal == ",":
            for row in rows:
                if (cell := row[column]) and native_fields([feature.name], [[cell]]):
                    row[column] = cell.replace(".", ",")
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return Split(Cells(frame, usual_mark=""), errors)
