"""A model's records from a file or an endless pipe, as feature vectors, in constant memory."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from poisonbound.core.directions import NO_DIRECTION, unit_rows
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_LINE_LENGTH
from poisonbound.features.roles import option
from poisonbound.features.vectors import require_units, to_vectors
from poisonbound.files.arrays import ARRAY_SIGN, ArrayCells
from poisonbound.files.arrivals import arriving_bytes, lines_in
from poisonbound.files.batches import Batch
from poisonbound.files.cells import Cells
from poisonbound.files.file_errors import naming
from poisonbound.files.influx import is_influx
from poisonbound.files.json_lines import read_json_record
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.reading import Reading
from poisonbound.files.record_keys import read_keys
from poisonbound.files.streamed_cells import read_feature
from poisonbound.files.streamed_rows import NOTHING, Split
from poisonbound.files.streamed_text import split_stream
from poisonbound.files.tables import PARQUET_SIGN, cells_in, is_parquet, read_cells
from poisonbound.files.unpacking import check_unpacked, detected_encoding
from poisonbound.files.workbook import WORKBOOK_SIGNS

_BATCH_CELLS = 2**20
_BATCH_ROWS = 2**16
_OPEN_JSON = re.compile(r"\[\s*(\{|$)|\{(.*[{\[,])?\s*$")
"""The first line of a JSON array of records, or of an object that goes on in the next line."""


def read_batches(
    path: Path | None, wanted: ModelColumns, reading: Reading, most_rows: int
) -> Iterator[Batch]:
    """The records as they arrive, with an empty batch in every pause. No path is standard input."""
    features, given = wanted.encoding.features, reading.decimal
    fitted = next((each.decimal for each in features if each.decimal), None)
    step = max(min(_BATCH_CELLS // wanted.encoding.width, _BATCH_ROWS, most_rows), 1)
    with naming(path or "standard input"):
        for cells, faults in _splits(path, wanted, replace(reading, decimal=given or fitted)):
            if cells.frame.is_empty():
                yield Batch(np.ones(0, bool), np.empty((0, wanted.encoding.width)), {})
            for start in range(0, cells.frame.height, step):
                errors = {at - start: why for at, why in faults.items() if 0 <= at - start < step}
                part = replace(cells, frame=cells.frame.slice(start, step))
                keys = read_keys(part.frame, wanted, errors)
                columns = {x.name: read_feature(part, x, given, fitted, errors) for x in features}
                if wanted.encoding.cosine:
                    zeros = pl.DataFrame(columns).select(pl.all_horizontal(pl.all() == 0))
                    places = zeros.to_series().arg_true()
                    errors = dict.fromkeys(places, f"the record {NO_DIRECTION}") | errors
                readable = np.ones(part.frame.height, bool)
                readable[list(errors)] = False
                table = pl.DataFrame(columns).filter(readable) if errors else pl.DataFrame(columns)
                notes = () if start else cells.notes
                vectors = to_vectors(table, features)
                vectors = unit_rows(vectors) if wanted.encoding.cosine else vectors
                yield Batch(readable, vectors, errors, keys, table, notes)


def require_one_series(table: pl.DataFrame, by: str | None) -> None:
    """Refuse to mix the series of a reply from Prometheus or InfluxDB."""
    if by is not None and (series := table[by].n_unique()) > 1:
        raise InputError(
            f"a model is for one series, and the file has {series:,}; query just one, or fit a "
            f"model with {option('by', by)}"
        )


def _splits(path: Path | None, wanted: ModelColumns, reading: Reading) -> Iterator[Split]:
    """CSV and JSON Lines as they arrive, and any other format once it is whole."""
    if path is not None and is_parquet(path):
        yield _features_of(read_cells(path, reading), wanted)
        return
    chunks, data = arriving_bytes(path), bytearray()
    whole: bool | None = None
    for chunk in chunks:
        data += chunk
        check_unpacked(len(data))
        if chunk and not whole and (whole := _is_document(bytes(data), wanted, reading)) is False:
            break
        yield NOTHING
    else:
        whole = whole or _is_document(bytes(data) + b"\n", wanted, reading) is not False
    if whole:
        yield _features_of(cells_in(bytes(data), reading), wanted)
    else:
        yield from split_stream(_lines(bytes(data), chunks, reading), wanted, reading)


def _lines(start: bytes, more: Iterable[bytes], reading: Reading) -> Iterator[list[str]]:
    encoding = reading.encoding or detected_encoding(start) or "utf-8"
    return lines_in(chain([start], more), encoding)


def _is_document(start: bytes, wanted: ModelColumns, reading: Reading) -> bool | None:
    """Whether a stream that starts so must be read whole. None if more has to arrive first."""
    if start.startswith((*WORKBOOK_SIGNS, PARQUET_SIGN, ARRAY_SIGN)) or reading.sheet is not None:
        return True
    *ended, rest = chain(*_lines(start, (), reading))
    lines = [line.strip() for line in ended if line.strip()]
    if not lines:
        return None if len(rest) <= MAX_LINE_LENGTH else rest.lstrip().startswith(("{", "["))
    if is_influx(lines[0].encode()) or _OPEN_JSON.match(lines[0]):
        return True
    if not lines[0].startswith("{") or len(lines) > 1:
        return False
    # One line of JSON is a record if it has the model's columns. Otherwise it may be a whole reply.
    with suppress(InputError):
        wanted.places(list(read_json_record(lines[0])))
        return False
    return None


def _features_of(cells: Cells, wanted: ModelColumns) -> Split:
    require_one_series(cells.frame, None if cells.by == wanted.by else cells.by)
    names = wanted.encoding.names
    keys = [cells.frame[name] for name in wanted.key_places(cells.frame.columns)]
    table = cells.frame.drop(x for x in (cells.by, cells.time) if x and x not in names)
    frame = wanted.of(table, by_place=isinstance(cells, ArrayCells))
    native = {new for old, new in zip(frame.columns, names, strict=True) if old in cells.native}
    frame.columns = list(names)
    require_units(frame, wanted.encoding.features)
    return Split(replace(cells, frame=frame.hstack(keys), native=native), {})
