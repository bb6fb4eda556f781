"""InfluxDB's annotated CSV: tables set apart by empty lines, each with a header of its own."""

import re
from dataclasses import replace

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.files.cells import Cells, check_size
from poisonbound.files.delimited import read_delimited
from poisonbound.files.reading import Reading

_START = re.compile(rb"#(?:group,(?:true|false)|datatype,string|default,)|,result,table,")
_GAP = re.compile(rb"\n\s*\n(?=#|,result,table,|,error,)")
_ANNOTATIONS = re.compile(rb"(?:#.*\n)*")
_BOOKKEEPING = ("result", "table", "_start", "_stop")


def is_influx(data: bytes) -> bool:
    """Whether text begins as the result of a Flux query does, with or without annotations."""
    return bool(_START.match(data))


def read_influx(data: bytes, reading: Reading) -> Cells:
    """One row for each time and series. Several fields become a column each."""
    tables = [_table(text, reading) for text in _GAP.split(data)]
    frame = pl.concat([table for table, _ in tables], how="diagonal")
    frame = frame.drop(_BOOKKEEPING, strict=False)
    constant = [x for x in ("_measurement", "_field") if x in frame and frame[x].n_unique() == 1]
    frame = frame.drop(constant)
    keys = {name for _, names in tables for name in names} - {"_field", "_time"}
    tags = [name for name in frame.columns if name in keys]
    if {"_field", "_value", "_time"} <= {*frame.columns}:
        frame = _fields_as_columns(frame)
    varying = [name for name in tags if frame[name].n_unique() > 1] or tags[:1]
    if len(varying) > 1:
        labels = [pl.lit(f"{name}=") + pl.col(name) for name in varying]
        series = pl.concat_str(labels, separator=",", ignore_nulls=True)
        frame, varying = frame.with_columns(series=series).drop({*varying} - {"series"}), ["series"]
    time = "_time" if "_time" in frame else None
    return Cells(frame, native={*frame.columns}, by=next(iter(varying), None), time=time)


def _table(text: bytes, reading: Reading) -> tuple[pl.DataFrame, list[str]]:
    """One table, and the columns that tell its series apart."""
    rows = _ANNOTATIONS.sub(b"", text, count=1)
    frame = read_delimited(rows, replace(reading, separator=",", header_row=1)).frame
    if frame.columns == ["error", "reference"]:
        raise InputError(f"InfluxDB reported an error ({frame['error'].first()!r}); query it again")
    if group := re.search(rb"(?m)^#group,(.*)", text[: len(text) - len(rows)]):
        flags = zip(frame.columns, group[1].strip().split(b","), strict=False)
        return frame, [name for name, flag in flags if flag == b"true"]
    return frame, [name for name in frame.columns if name != "_value" and "_value" in frame]


def _fields_as_columns(frame: pl.DataFrame) -> pl.DataFrame:
    check_size(frame.height, frame["_field"].n_unique())
    try:
        return frame.pivot("_field", values="_value")
    except pl.exceptions.PolarsError:
        raise InputError(
            "its fields cannot be set side by side, as a series has two values at one time or a "
            "field is named like a tag; query one field"
        ) from None
