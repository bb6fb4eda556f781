"""A table split into normal traffic and targets, both as feature vectors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import Rows
from poisonbound.core.limits import MAX_ROWS
from poisonbound.features.encoding import Encoding
from poisonbound.features.frames import as_frame
from poisonbound.features.kinds import Kinds, column_kinds, fit_features
from poisonbound.features.labels import read_labels
from poisonbound.features.list_columns import spread_lists
from poisonbound.features.order import require_index_oldest_first
from poisonbound.features.pace import interval
from poisonbound.features.records import as_matrix, is_table
from poisonbound.features.roles import Roles
from poisonbound.features.sorting import sort_rows
from poisonbound.features.vectors import to_rows, to_vectors, typed
from poisonbound.features.vetting import unused_clock, vet_series, vet_table


@dataclass(frozen=True, eq=False)
class Traffic:
    """What an audit works on. Row numbers count data rows from 1.

    Attributes
    ----------
    normal, normal_records, normal_rows
        The normal rows as vectors, as feature columns and by number; in time order if it is known.
        `normal` may be `LazyRows`: read it by slices, or with the functions of that module.
    times, interval
        The seconds of the normal rows, and the usual seconds from one to the next.
    targets, target_records, target_rows, target_labels
        The records to get accepted. There may be none.
    skipped_rows, skipped_targets
        How many rows could not be used, and how many of those were targets.
    notes
        The source's own warnings, and a sentence on every row and column that was left out.
    targets_given
        Whether the targets were given apart from the table, and not found by its labels.
    partial
        Whether the source said that it may lack samples. No gate passes on such traffic.
    unused_clock
        A column that seems to hold the rows' times, though it was not given as such.
    """

    encoding: Encoding
    normal: Rows
    normal_records: pl.DataFrame
    normal_rows: Counts
    times: Vector | None
    interval: float | None
    targets: Matrix
    target_records: pl.DataFrame
    target_rows: Counts
    target_labels: tuple[str | None, ...]
    kinds: dict[str, str]
    rows: int
    skipped_rows: int
    skipped_targets: int
    notes: tuple[str, ...]
    targets_given: bool = False
    partial: bool = False
    unused_clock: str | None = None


def split_traffic(
    table: Any,
    roles: Roles = Roles(),
    targets: Any = None,
    row_numbers: Counts | None = None,
    kinds: Kinds | None = None,
    *,
    notes: tuple[str, ...] = (),
    partial: bool = False,
    vet: bool = True,
) -> Traffic:
    """Fit an encoding on the normal rows of a table, and encode them and the targets.

    `targets`, if given, replace the labelled ones. Where the table is a part of a larger one,
    `row_numbers` says where its rows stood, and `kinds` what the whole table's columns are.
    `notes` and `partial` are what the table's source said about it. Without `vet`, rows are
    not checked for their order, summaries, unused labels or counters: that suits a survey.

    >>> table = pl.DataFrame({"cpu": [11.0, 95.0, 12.0], "label": ["normal", "Miner", "normal"]})
    >>> traffic = split_traffic(table, Roles(label="label"))
    >>> traffic.normal.tolist(), traffic.targets.tolist(), traffic.target_labels
    ([[11.0], [12.0]], [[95.0]], ('miner',))
    """
    is_part = kinds is not None
    frame, kinds = frame_and_kinds(table, roles, vet=vet) if kinds is None else (table, kinds)
    numbers = np.arange(1, frame.height + 1) if row_numbers is None else np.asarray(row_numbers)
    records = pl.DataFrame({x: typed(frame[x], kinds.of[x], numbers) for x in kinds.features})
    clock = unused_clock(frame, kinds, roles) if vet else None
    rows = sort_rows(frame, records, kinds, roles, numbers, clock)
    if vet:
        vet_series(frame, rows.normal, kinds, roles, numbers, clock)
    normal_records = rows.normal_records()
    left_out = tuple(name for name in frame.columns if name not in kinds.features)
    encoding = Encoding(fit_features(normal_records, kinds, roles), left_out, is_table(table))
    labelled = rows.targets if targets is None else rows.targets[:0]
    found = records[labelled] if len(labelled) else records.clear()
    traffic = Traffic(
        encoding=encoding,
        normal=to_rows(normal_records, encoding.features),
        normal_records=normal_records,
        normal_rows=numbers[rows.normal],
        times=rows.times,
        interval=None if rows.times is None else interval(rows.times),
        targets=to_vectors(found, encoding.features),
        target_records=found,
        target_rows=numbers[labelled],
        target_labels=() if rows.labels is None else tuple(rows.labels.gather(labelled)),
        kinds=kinds.of,
        rows=frame.height,
        skipped_rows=frame.height - len(rows.normal) - len(rows.targets),
        skipped_targets=rows.skipped_targets if targets is None else 0,
        notes=(*notes, *kinds.notes, *rows.notes),
        partial=partial,
        unused_clock=clock,
    )
    if targets is None or (is_part and not len(targets)):
        return traffic
    return _with_targets(traffic, targets, roles)


def frame_and_kinds(table: Any, roles: Roles, *, vet: bool = True) -> tuple[pl.DataFrame, Kinds]:
    """A table or an array as a frame within the limits, and its columns' kinds."""
    if is_table(table):
        frame = spread_lists(as_frame(table), roles.options())
    else:
        matrix = as_matrix(table)
        frame = pl.from_numpy(matrix, Encoding.fit(matrix, roles).names, orient="row")
    if not frame.height:
        raise InputError("the table has no rows")
    if frame.height > MAX_ROWS:
        raise InputError(f"{frame.height:,} rows are past the limit of {MAX_ROWS:,}")
    if not is_table(table):
        return frame, Kinds(dict.fromkeys(frame.columns, "number"), ())
    kinds = column_kinds(frame, roles)
    if vet:
        vet_table(frame, kinds, roles)
    if vet and roles.time is None:
        require_index_oldest_first(table)
    return frame, kinds


def target_records(targets: Any, encoding: Encoding) -> pl.DataFrame:
    """The feature columns of given targets. None of them may be skipped."""
    try:
        records = encoding.records(targets)
    except InputError as error:
        raise InputError(f"in the targets, {error.message}") from None
    if not records.height:
        raise InputError("the targets have no rows")
    return records


def _with_targets(traffic: Traffic, targets: Any, roles: Roles) -> Traffic:
    encoding = traffic.encoding
    targets = as_frame(targets) if is_table(targets) else targets
    records = target_records(targets, encoding)
    labels: list[str | None] = [None] * records.height
    if is_table(targets) and roles.label in targets.columns:
        labels = [label or None for label in read_labels(targets[roles.label])]
    return replace(
        traffic,
        targets=to_vectors(records, encoding.features),
        target_records=records,
        target_rows=np.arange(1, records.height + 1),
        target_labels=tuple(labels),
        targets_given=True,
    )
