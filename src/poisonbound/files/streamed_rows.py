"""The rows under a known header, split as they arrive."""

import csv
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import polars as pl

from poisonbound.files.cells import Cells
from poisonbound.files.delimited import GUARD
from poisonbound.terms.limits import MAX_LINE_LENGTH, MAX_RECORD_LINES

TOO_LONG = f"the line is past the limit of {MAX_LINE_LENGTH:,} characters"
_JOINT = "\r"
"""It parts cells once their quotes are off. No line holds it, as it would have ended the line."""


class Split(NamedTuple):
    """The feature cells of some records, and by place why any could not be split."""

    cells: Cells
    errors: dict[int, str]


def split_rows(
    batches: Iterator[list[str]], sign: str, width: int, places: Mapping[str, int]
) -> Iterator[Split]:
    """Split rows of `width` cells, and keep the cells at these places. Empty rows are no records.

    An open quote waits for the next batch, but not through an empty one, which is a pause.
    """
    held: list[str] = []
    for arrived in chain(batches, [[]]):
        lines = held + arrived
        text = _JOINT + _JOINT.join(lines)
        if sign == " " or any(mark in text for mark in ('"', sign + " ", _JOINT + " ")):
            records, held = _unquoted(lines, sign, width, more_coming=bool(arrived))
            split = _split(records, _JOINT, width, places)
        else:
            split = _split(lines, sign, width, places)
        frame = split.cells.frame
        if "'" in text:
            frame = frame.select(pl.all().str.replace(GUARD, "${1}"))
        yield Split(Cells(frame, usual_mark="." if sign == "," else ""), split.errors)


def _split(
    records: list[str] | list[str | None], sign: str, width: int, places: Mapping[str, int]
) -> Split:
    """None stands for a record whose quotes do not pair."""
    texts = pl.Series(records, dtype=pl.String)
    texts = texts.filter((texts.str.strip_chars_start(sign + " \t") != "").fill_null(True))
    rows = texts.str.split(sign)
    widths = rows.list.len()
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
        reader = csv.reader(source, delimiter=sign, skipinitialspace=True, strict=True)
        try:
            row: list[str] | None = next(reader)
        except csv.Error:
            if more_coming and start + reader.line_num == len(lines) < start + MAX_RECORD_LINES:
                break
            row = None
        whole = row is not None and (reader.line_num == 1 or len(row) == width)
        records.append(_JOINT.join(row or ()) if whole else None)
        start += reader.line_num if whole else 1
    return records, lines[start:]
