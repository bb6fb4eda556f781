"""JSON that packs a whole series into one object, as monitoring systems export it."""

import json
from collections.abc import Iterator
from typing import Any

from poisonbound.core.errors import InputError

_SERIES_KEYS = ("datapoints", "pointlist", "timestamps", "metricdataresults")
_FIRST_VALUE = json.JSONDecoder().raw_decode


def refuse_unknown_export(data: bytes) -> None:
    """Refuse such a file, which would otherwise be read as a row or two of categories."""
    text = data.lstrip().removeprefix(b"[").lstrip()
    # The first record is enough. Only a document that spans many lines is parsed beyond it.
    for end in (text.find(b"\n") + 1 or None, None):
        start = text[:end].decode()
        try:
            first, length = _FIRST_VALUE(start)
        except (ValueError, RecursionError):
            continue
        alone = not (
            start[length:].strip(" \t\r\n]") or text[end or len(text) :].strip(b" \t\r\n]")
        )
        if isinstance(first, dict) and _packs_series(first, alone=alone):
            raise InputError(
                "it is a JSON export that poisonbound does not know, with its samples packed into "
                "lists as CloudWatch, Datadog and Graphite write them; convert it to CSV or JSON "
                "Lines with one sample a row"
            )
        return


def _packs_series(record: dict[str, Any], *, alone: bool) -> bool:
    """A record may hold a list, such as its tags. A file's only object may not hold a table."""
    lists = list(_lists(record))
    tables = [key for key, items in lists if items and isinstance(items[0], list | dict)]
    if any(key in _SERIES_KEYS for key, _ in lists) or {"values", "result"} & {*tables}:
        return True
    return alone and bool(tables or (record and all(map(_is_column, record.values()))))


def _is_column(field: object) -> bool:
    """Whether a field is a list, or an object keyed by row number or time as pandas writes it."""
    if isinstance(field, dict):
        return len(field) > 1 and all(key[:1].isdigit() for key in field)
    return isinstance(field, list)


def _lists(record: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    objects = [record]
    while objects:
        for key, value in objects.pop().items():
            if isinstance(value, dict):
                objects.append(value)
            elif isinstance(value, list):
                yield key.lower(), value
