"""JSON Lines, or one JSON array of records. Nested objects become columns named ``outer.inner``."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.files.cells import BATCH_ROWS, Cells, check_size
from poisonbound.files.json_exports import refuse_unknown_export

Record = dict[str, str | None]


class _Numeral(str):
    """A JSON number as it is written, so that it is parsed like a number in any other file."""


_DECODER = json.JSONDecoder(parse_float=_Numeral, parse_int=_Numeral, parse_constant=_Numeral)


def read_json_lines(data: bytes) -> Cells:
    """Every record's fields as text columns, in the order in which they first appear."""
    check_size(data.count(b"\n"), 1)
    refuse_unknown_export(data)
    records, frames, rows = _records(data), [], 0
    names: dict[str, None] = {}
    native: set[str] = set()
    while batch := list(islice(records, BATCH_ROWS)):
        names |= {name: None for record in batch for name in record}
        rows += len(batch)
        check_size(rows, len(names))
        columns = {name: [record.get(name) for record in batch] for name in names}
        native |= native_fields(names, columns.values())
        frames.append(pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String)))
    return Cells(pl.concat(frames, how="diagonal") if frames else pl.DataFrame(), native=native)


def native_fields(names: Iterable[str], columns: Iterable[Iterable[str | None]]) -> set[str]:
    """The names of the columns in which JSON itself wrote a decimal point."""
    return {
        name for name, cells in zip(names, columns, strict=False) if any(map(_has_point, cells))
    }


def _has_point(cell: str | None) -> bool:
    return type(cell) is _Numeral and "." in cell


def _records(data: bytes) -> Iterator[Record]:
    if re.match(rb"\s*\[", data):
        try:
            yield from map(_flat, _DECODER.decode(data.decode()))
        except (ValueError, TypeError, RecursionError) as error:
            raise _refusal("an item of its array", error) from None
        return
    for number, line in enumerate(io.BytesIO(data), 1):
        if line.strip():
            yield read_json_record(line.decode(), f"line {number}")


def read_json_record(line: str, called: str = "the line") -> Record:
    """One line's fields as text.

    >>> read_json_record('{"cpu": 1.50, "net": {"up": true}}')
    {'cpu': '1.50', 'net.up': 'true'}
    """
    try:
        return _flat(_DECODER.decode(line))
    except (ValueError, TypeError, RecursionError) as error:
        raise _refusal(called, error) from None


def _refusal(called: str, error: Exception) -> InputError:
    if isinstance(error, TypeError):
        return InputError(f"{called} is not a JSON object")
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return InputError(f"{called} is not a whole JSON object: {getattr(error, 'msg', cause)}")


def _flat(record: object) -> Record:
    if not isinstance(record, dict):
        raise TypeError(record)
    return dict(_fields(record, ""))


def _fields(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        name = prefix + _whole(key).strip()
        if value is None or type(value) is _Numeral:
            yield name, value
        elif isinstance(value, dict):
            yield from _fields(value, name + ".")
        else:
            yield name, _whole(value) if isinstance(value, str) else json.dumps(value)


def _whole(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no text."""
    return text if text.isascii() else text.encode(errors="replace").decode()
