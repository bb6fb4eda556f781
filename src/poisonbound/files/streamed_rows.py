"""The rows under a known header, split as they arrive."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from poisonbound.core.limits import MAX_LINE_LENGTH, MAX_RECORD_LINES
from poisonbound.files.cells import Cells
from poisonbound.files.delimited import joins_rows, row_reader, unescaped

TOO_LONG = f"the line is past the limit of {MAX_LINE_LENGTH:,} characters"
_JOINT = "\r"
"""Separates cells after their quotes are removed. It ends a line, so no line can contain it."""


class Split(NamedTuple):
    """The feature cells of some records, and by place why any could not be split."""

    cells: Cells
    errors: dict[int, str]


NOTHING = Split(Cells(pl.DataFrame()), {})
"""The result for a pause in the stream."""


def split_rows(
    batches: Iterator[list[str]], sign: str, names: Sequence[str], places: Mapping[str, int]
) -> Iterator[Split]:
    """Split rows under these column names, and keep the cells at these places.

    Empty rows are skipped. In a one-column table, an empty row that is followed by a record counts
    as a missing value. An open quote may continue in the next batch, but not across a pause.
    """
    width = len(names)
    held: list[str] = []
    for arrived in chain(batches, [[]]):
        lines, held = held + arrived, []
        filled = len(lines)
        while width == 1 and filled and not lines[filled - 1].strip():
            filled -= 1
        lines, empty = lines[:filled], lines[filled:]
        text = _JOINT + _JOINT.join(lines)
        if sign == " " or any(mark in text for mark in ('"', sign + " ", _JOINT + " ")):
            records, held = _unquoted(lines, sign, width, more_coming=bool(arrived))
            split = _split(records, _JOINT, names, places)
        else:
            split = _split(lines, sign, names, places)
        held += empty
        frame = unescaped(split.cells.frame) if "'" in text else split.cells.frame
        yield Split(Cells(frame, usual_mark={",": ".", ";": ","}.get(sign, "")), split.errors)


def _split(
    records: list[str] | list[str | None],
    sign: str,
    names: Sequence[str],
    places: Mapping[str, int],
) -> Split:
    """None stands for a record whose quotes do not pair."""
    width, named = len(names), len(names) - (not names[-1])
    texts = pl.Series(records, dtype=pl.String)
    if width > 1:
        texts = texts.filter((texts.str.strip_chars_start(sign + " \t") != "").fill_null(True))
    rows = texts.str.split(sign)
    widths = rows.list.len()
    if (widths != width).any():  # Some programs end each row, or only the header, with a separator.
        is_padded = (widths == width + 1) & texts.str.ends_with(sign)
        widths = widths.set((is_padded | widths.is_between(named, width)).fill_null(False), width)
    errors = {
        place: f"the row has {widths[place]} cells where the table has {width}"
        for place in (widths != width).arg_true()
    }
    errors |= dict.fromkeys(texts.is_null().arg_true(), "the row has a stray or unclosed quote")
    errors |= dict.fromkeys((texts.str.len_chars() > MAX_LINE_LENGTH).arg_true(), TOO_LONG)
    cells = {name: rows.list.get(place, null_on_oob=True) for name, place in places.items()}
    return Split(Cells(pl.DataFrame(cells)), errors)


def _unquoted(
    lines: list[str], sign: str, width: int, *, more_coming: bool
) -> tuple[list[str | None], list[str]]:
    """Each record with `_JOINT` between its cells, and the lines of one that is not whole yet."""
    records: list[str | None] = []
    start = 0
    while start < len(lines):
        stop = min(start + MAX_RECORD_LINES, len(lines))
        source = (lines[place] + "\n" for place in range(start, stop))
        reader = row_reader(source, sign)
        try:
            row: list[str] | None = next(reader)
        except csv.Error:
            if more_coming and start + reader.line_num == len(lines) < start + MAX_RECORD_LINES:
                break
            row = None
        whole = row is not None and (reader.line_num == 1 or len(row) == width)
        whole = whole and not joins_rows(lines[start : start + reader.line_num], sign, width)
        records.append(_JOINT.join(row or ()) if whole else None)
        start += reader.line_num if whole else 1
    return records, lines[start:]
