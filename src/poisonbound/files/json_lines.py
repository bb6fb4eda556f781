"""JSON Lines: one object a line. Nested objects become columns named ``outer.inner``."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from poisonbound.files.cells import BATCH_ROWS, Cells, check_size
from poisonbound.terms.errors import InputError


class _Numeral(str):
    """A JSON number as it is written, so that the one number rule reads it."""


_DECODER = json.JSONDecoder(parse_float=_Numeral, parse_int=_Numeral, parse_constant=_Numeral)


def read_json_lines(data: bytes) -> Cells:
    """Every record's fields as text columns, in the order in which they first appear."""
    check_size(data.count(b"\n"), 1)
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
    return Cells(pl.concat(frames, how="diagonal"), native=native)


def native_fields(names: Iterable[str], columns: Iterable[Iterable[str | None]]) -> set[str]:
    """The names of the columns in which JSON itself wrote a number."""
    return {
        name for name, cells in zip(names, columns, strict=False) if _Numeral in map(type, cells)
    }


def _records(data: bytes) -> Iterator[dict[str, str | None]]:
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            if line.strip():
                yield read_json_record(line.decode())
        except InputError as error:
            raise InputError(f"line {number} is {error}") from None


def read_json_record(line: str) -> dict[str, str | None]:
    """One line's fields as text.

    >>> read_json_record('{"cpu": 1.50, "net": {"up": true}}')
    {'cpu': '1.50', 'net.up': 'true'}
    """
    try:
        record = _DECODER.decode(line)
        if isinstance(record, dict):
            return dict(_fields(record, ""))
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is nested too deeply"
        raise InputError(f"not a whole JSON object, as JSON Lines needs ({cause})") from None
    raise InputError("not a JSON object, as JSON Lines needs")


def _fields(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for name, value in record.items():
        if value is None or type(value) is _Numeral:
            yield prefix + name, value
        elif isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value)
            # JSON can spell half of a surrogate pair, which is no text.
            yield prefix + name, text.encode(errors="replace").decode()
