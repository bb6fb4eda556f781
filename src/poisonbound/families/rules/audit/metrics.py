"""The series that an audit runs on, read from tables or from saved replies of Prometheus."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_GROUPS
from poisonbound.families.rules.audit.layout import Layout
from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.promql.labels import NAME
from poisonbound.families.rules.signals.syntax import label, string
from poisonbound.families.rules.timeline import Samples
from poisonbound.features.frames import as_frame, as_text
from poisonbound.features.order import holds_times, time_order
from poisonbound.features.quoting import listed, quoted
from poisonbound.features.roles import require_column
from poisonbound.features.times import is_local, read_times
from poisonbound.files.cells import Cells
from poisonbound.files.file_errors import naming
from poisonbound.files.prometheus import Reply
from poisonbound.files.reading import Reading
from poisonbound.files.tables import read_cells, type_cells

_STRING = r""""(?:[^"\\]|\\.)*"|'[^'\\]*\'"""
_PAIR = re.compile(rf"""\s*({_STRING}|[^\s=,"'{{}}!~]+)\s*=\s*({_STRING})\s*(?:,|$)""")
_SERIES = re.compile(r"([^{}()]*)\{(.*)\}", re.DOTALL)
_LAST_SECOND = 253_402_300_799


@dataclass(frozen=True, eq=False)
class Metrics:
    """Series by their labels, wherever they come from.

    Attributes
    ----------
    loose
        The series that only a column's heading describes, so that the rules may name them.
    partial
        Whether the source warned that samples may be missing.
    complete
        Whether a selector that matches none of them is known to match nothing in Prometheus.
    doubts
        The ways in which the source does not run the rules as the audit does.
    """

    series: Mapping[Labels, Samples]
    loose: frozenset[Labels] = frozenset()
    notes: tuple[str, ...] = ()
    partial: bool = False
    complete: bool = False
    doubts: tuple[str, ...] = ()


def read_metrics(data: Any, layout: Layout, reading: Reading) -> Metrics:
    """The series in a file or data frame, or in a list of them."""
    sources = data if isinstance(data, list | tuple) else [] if data is None else [data]
    parts = [
        each if isinstance(each, Metrics) else _read(each, layout, reading) for each in sources
    ]
    series: dict[Labels, Samples] = {}
    for labels, samples in (pair for part in parts for pair in part.series.items()):
        if not all(map(_same, series.setdefault(labels, samples), samples)):
            raise InputError(f"‹data› holds the series {series_text(labels)} twice; keep one")
    return Metrics(
        series,
        frozenset(labels for part in parts for labels in part.loose),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        any(part.partial for part in parts),
        bool(parts) and all(part.complete for part in parts),
        tuple(doubt for part in parts for doubt in part.doubts),
    )


def labels_of(text: str) -> Labels:
    """A series as Prometheus prints it. Any other text is all name.

    >>> labels_of('cpu{job="a"}')
    (('__name__', 'cpu'), ('job', 'a'))
    """
    found = _SERIES.fullmatch(text := text.strip())
    if not found or _PAIR.sub("", found[2]).strip():
        return as_labels({NAME: text})
    try:
        pairs = {_unquoted(name): _unquoted(value) for name, value in _PAIR.findall(found[2])}
    except ValueError:
        raise InputError(f"the series {quoted(text)} has an unknown escape") from None
    return as_labels({NAME: found[1].strip(), **pairs})


def as_labels(pairs: Mapping[str, str]) -> Labels:
    """To Prometheus, an empty label is no label."""
    return tuple(sorted(pair for pair in pairs.items() if pair[1]))


def series_text(labels: Labels, name: str | None = None) -> str:
    """The reverse of `labels_of`, perhaps under another name."""
    pairs = ",".join(f"{label(key)}={string(value)}" for key, value in labels if key != NAME)
    name = dict(labels).get(NAME, "") if name is None else name
    return name + (f"{{{pairs}}}" if pairs or not name else "")


def _same(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other, equal_nan=True)


def _unquoted(text: str) -> str:
    return str(json.loads(text, strict=False)) if text[0] == '"' else text.strip("'")


def _read(source: Any, layout: Layout, reading: Reading) -> Metrics:
    if isinstance(source, str | PathLike):
        with naming(path := Path(source)):
            return _metrics(read_cells(path, reading), layout, reading.decimal)
    if getattr(getattr(getattr(source, "index", None), "dtype", None), "kind", None) == "M":
        source = source.reset_index()
    return _metrics(Cells(as_frame(source)), layout, reading.decimal)


def _metrics(cells: Cells, layout: Layout, decimal: str | None) -> Metrics:
    for name, option in [(layout.time, "‹time›"), *((name, "‹by›") for name in layout.by)]:
        if name is not None:
            require_column(name, cells.frame.columns, option)
    is_reply = isinstance(cells, Reply)
    as_written = [*layout.by, *filter(None, [cells.by, layout.time])]
    table = type_cells(cells, decimal, text=as_written)
    clock = _clock(table, layout.time or cells.time)
    rest = table.drop(clock.name)
    numbers = [name for name, kind in rest.schema.items() if kind.is_float()]
    if not numbers or (layout.series is not None and len(numbers) > 1):
        need = "‹series› needs exactly one" if numbers else "it needs a"
        raise InputError(
            f"{need} column of numbers beside the times; it has {listed(rest.columns)}"
        )
    times, local = read_times(clock, layout.time_format), is_local(clock, layout.time_format)
    series, notes = dict[Labels, Samples](), list(cells.notes)
    for own, rows in _groups(rest.drop(numbers), is_reply):
        places, seconds, said = _ordered(times, rows, local)
        notes += said
        for name in numbers:
            heading, stated = labels_of("" if is_reply else name), labels_of(layout.series or "")
            labels = as_labels({**dict(heading), **own, **dict(stated)})
            samples = _samples(seconds, table[name].gather(places), labels, is_reply)
            if len(samples.times) and series.setdefault(labels, samples) is not samples:
                raise InputError(f"it holds the series {series_text(labels)} twice")
    if not series:
        raise InputError("it holds no samples: each row lacks a time or a value")
    loose = (x for x in series if layout.series is None and not (is_reply and NAME in dict(x)))
    return Metrics(series, frozenset(loose), tuple(notes), getattr(cells, "partial", False))


def _clock(table: pl.DataFrame, name: str | None) -> pl.Series:
    found = [table[name]] if name else [x for x in table.iter_columns() if holds_times(x)]
    # A metric may be named like a time, as response_time is.
    found.sort(key=lambda column: column.dtype.is_float() and not column.is_sorted())
    if not found:
        raise InputError("rules need the time of each sample; name its column with ‹time›")
    return found[0]


def _groups(text: pl.DataFrame, is_reply: bool) -> Iterator[tuple[dict[str, str], Any]]:
    """The rows of each series, with the labels that the columns of text give it."""
    if not text.width:
        yield {}, slice(None)
        return
    keys = [as_text(x).fill_null("").alias(str(at)) for at, x in enumerate(text.iter_columns())]
    rows = pl.DataFrame(keys).with_row_index("row")
    groups = rows.group_by(rows.columns[1:], maintain_order=True).agg("row")
    if groups.height > MAX_GROUPS:
        raise InputError(f"its {groups.height:,} series are past the limit of {MAX_GROUPS:,}")
    for values, places in zip(groups.drop("row").iter_rows(), groups["row"], strict=True):
        labels = labels_of(values[0]) if is_reply else zip(text.columns, values, strict=True)
        yield dict(labels), places.to_numpy()


def _ordered(times: Vector, rows: Any, local: bool) -> tuple[Any, Vector, list[str]]:
    places = np.arange(len(times))[rows] if isinstance(rows, slice) else rows.astype(np.int64)
    places = places[~np.isnan(times[places])]
    if (wrong := places[(times[places] < 0) | (times[places] > _LAST_SECOND)]).size:
        raise InputError(f"the time in row {wrong[0] + 1} is not between 1970 and the year 9999")
    order, seconds, notes = time_order(times[places], places + 1, local=local)
    return places[order], seconds, notes


def _samples(seconds: Vector, column: pl.Series, labels: Labels, is_reply: bool) -> Samples:
    """An empty cell is a gap. NaN is one too, unless Prometheus itself stored it."""
    kept = (column if is_reply else column.fill_nan(None)).is_not_null().to_numpy()
    found = Samples(np.rint(seconds * 1000).astype(np.int64)[kept], column.to_numpy()[kept])
    again = np.diff(found.times, prepend=-1) == 0
    if not _same(found.values[again], np.roll(found.values, 1)[again]):
        raise InputError(
            f"{series_text(labels)} has two values at one time; if a column of numbers tells "
            "its series apart, name it with ‹by›"
        )
    return Samples(found.times[~again], found.values[~again])
