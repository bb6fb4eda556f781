"""Traffic and targets as a caller gives them: in a file, or already in memory."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.features.frames import as_frame
from poisonbound.features.gaps import MOST_SKIPPED
from poisonbound.features.groups import Part, split_groups
from poisonbound.features.kinds import column_kinds
from poisonbound.features.list_columns import spread_lists
from poisonbound.features.records import is_table
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import Traffic, split_traffic
from poisonbound.features.vetting import unused_clock
from poisonbound.files.arrays import ArrayCells
from poisonbound.files.cells import Cells
from poisonbound.files.file_errors import naming
from poisonbound.files.prometheus import Reply
from poisonbound.files.reading import Reading
from poisonbound.files.tables import read_cells, type_cells


@dataclass(frozen=True, eq=False)
class Source:
    """A table, and its columns' roles with those that its file's format implies.

    Attributes
    ----------
    notes
        The warnings that the file itself carries, as a Prometheus reply may.
    partial
        Whether those warnings say that samples may be missing.
    """

    table: Any
    roles: Roles
    notes: tuple[str, ...] = ()
    partial: bool = False
    is_reply: bool = False

    def traffic(self, targets: Any = None) -> Traffic:
        """The whole table as traffic, with the file's warnings."""
        return split_traffic(
            self.table, self.roles, targets, notes=self.notes, partial=self.partial
        )

    def groups(self, targets: Any = None) -> list[Part]:
        """One part for each group, each with the file's warnings."""
        return split_groups(self.table, self.roles, targets, notes=self.notes, partial=self.partial)


def paths_in(given: Any) -> list[Path]:
    """The files that an argument names, one or several. There are none if it holds rows."""
    several = given if isinstance(given, list | tuple) else [given]
    is_named = all(isinstance(each, str | os.PathLike) for each in several)
    return [Path(each) for each in several] if is_named else []


def file_of(data: Any, reading: Reading) -> Path | None:
    """The file that holds the data, or None if they are in memory."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    if given := [f"‹{name}›" for name, value in vars(reading).items() if value is not None]:
        raise InputError(f"{given[0]} says how to read a file, and these rows are in memory")
    return None


def read_source(data: Any, reading: Reading, roles: Roles) -> Source:
    """A file of traffic, or rows as they are. A Prometheus reply implies `by` and `time`."""
    if (path := file_of(data, reading)) is None:
        return Source(data, roles)
    with naming(path):
        if isinstance(cells := read_cells(path, reading), ArrayCells):
            return Source(cells.frame.to_numpy(), roles)
        return source_of(cells, roles, reading)


def source_of(cells: Cells, roles: Roles, how: Reading) -> Source:
    """Type a file's cells. Its warnings are logged at once, in case the work fails."""
    for note in cells.notes:
        log_warning(note)
    if roles.by is None and cells.by not in roles.options():
        roles = replace(roles, by=cells.by)
    if roles.time is None and cells.time not in roles.options():
        roles = replace(roles, time=cells.time)
    if isinstance(cells, Reply) and "value" not in roles.options():
        # Whole samples that only rise are a counter, and must not pass for row numbers.
        roles = replace(roles, valid=(*roles.valid, ("value", None, None)))
    cells = replace(cells, frame=spread_lists(cells.frame, roles.options()))
    roles.check(cells.frame.columns)
    table = type_cells(cells, how.decimal, text=roles.as_written, numbers=roles.as_numbers)
    is_partial = isinstance(cells, Reply) and cells.partial
    source = Source(table, roles, cells.notes, is_partial, isinstance(cells, Reply))
    return source if roles.time is not None else _timed_if_gapped(source)


def _timed_if_gapped(source: Source) -> Source:
    """A file with too many empty cells to skip is a time series with gaps, if it has times."""
    table, roles = source.table, source.roles
    numbers = [x for x, kind in table.schema.items() if kind.is_float() and x not in roles.ignore]
    gapped = pl.any_horizontal(pl.col(numbers).fill_nan(None).is_null()).mean()
    if not numbers or table.select(gapped).item() <= MOST_SKIPPED:
        return source
    clock = unused_clock(table, column_kinds(table, roles), roles)
    if clock is None or clock in roles.ignore:
        return source
    note = f"Column {clock!r} is taken as ‹time›, so that missing values are read as gaps."
    return replace(source, roles=replace(roles, time=clock), notes=(*source.notes, note))


def read_targets(targets: Any, reading: Reading, traffic: Source) -> Any:
    """Read any files of targets, taking each column as the traffic's column of that name is."""
    if not (paths := paths_in(targets)):
        return targets
    schema = as_frame(traffic.table).schema if is_table(traffic.table) else pl.Schema()
    numbers = [name for name, kind in schema.items() if kind.is_numeric()]
    text = [name for name in schema if name not in numbers]
    tables = [read_target_table(path, reading, text=text, numbers=numbers) for path in paths]
    if all(map(is_table, tables)):
        return pl.concat(tables, how="diagonal_relaxed")
    if any(map(is_table, tables)) or len({each.shape[1] for each in tables}) > 1:
        raise InputError("an .npy file of targets goes only with other .npy files of its width")
    return np.vstack(tables)


def read_target_table(
    path: Path, how: Reading, *, text: Collection[str], numbers: Collection[str]
) -> Any:
    """A table of targets, or an array from an .npy file.

    A partial reply is refused: an answer must cover every target.
    """
    with naming(path):
        if isinstance(cells := read_cells(path, how), ArrayCells):
            return cells.frame.to_numpy()
        if isinstance(cells, Reply) and cells.partial:
            raise InputError(f"it may lack targets ({'; '.join(cells.notes)}); run the query again")
        for note in cells.notes:
            log_warning(note)
        return type_cells(cells, how.decimal, text=text, numbers=numbers)
