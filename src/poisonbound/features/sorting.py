"""Which rows are normal, which are targets, and which are skipped."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.core.errors import InputError
from poisonbound.features.durations import format_duration
from poisonbound.features.gaps import MOST_SKIPPED, faulty_rows, gaps_in, hold_samples, row_list
from poisonbound.features.kinds import Kinds
from poisonbound.features.labels import normal_label, read_labels
from poisonbound.features.order import time_order
from poisonbound.features.pace import late_pause, strays
from poisonbound.features.roles import Roles
from poisonbound.features.times import is_local, read_times
from poisonbound.features.vectors import is_unusable

__all__ = ["MOST_SKIPPED", "SortedRows", "sort_rows"]


@dataclass(frozen=True, eq=False)
class SortedRows:
    """Places in a table, from 0. `times` goes with `normal`, and the rest with the whole table."""

    records: pl.DataFrame
    normal: Counts
    targets: Counts
    times: Vector | None
    labels: pl.Series | None
    skipped_targets: int
    notes: tuple[str, ...]

    def normal_records(self) -> pl.DataFrame:
        """The normal rows in order, without a copy if they are the table as it stands."""
        in_order = bool((self.normal[1:] > self.normal[:-1]).all())
        whole = in_order and len(self.normal) == self.records.height
        return self.records if whole else self.records[self.normal]


def sort_rows(
    table: pl.DataFrame,
    records: pl.DataFrame,
    kinds: Kinds,
    roles: Roles,
    numbers: Counts,
    clock: str | None = None,
) -> SortedRows:
    """Sort the rows of a table, whose typed feature columns are `records`.

    `clock` names a column that seems to hold times, though it was not given to --time.
    """
    normal, labels, faults = _labelled(table, roles)
    places, times, notes = np.flatnonzero(normal), None, list[str]()
    gaps = np.zeros(table.height, bool)
    if roles.time is not None:
        seconds = read_times(table[roles.time], roles.time_format, numbers)
        faults[roles.time] = np.isnan(seconds) & normal
        local = is_local(table[roles.time], roles.time_format)
        places, times, notes = _in_time(seconds, normal, numbers, local)
    unusable = {x: is_unusable(records[x], kinds.of[x]) for x in records.columns}
    if not any(cells.any() for cells in unusable.values()):
        clock = None
    elif roles.time is not None:
        records, held = hold_samples(records, places)
        notes += held
        if (gaps := gaps_in(records, normal)).any():
            notes.append(f"Skipped as gaps in the time series: {row_list(numbers[gaps])}.")
        unusable = {x: is_unusable(records[x], kinds.of[x]) & ~gaps for x in records.columns}
    elif clock is not None and not gaps_in(hold_samples(records, places)[0], normal).any():
        clock = None
    skipped, skip_notes = faulty_rows(unusable | faults, numbers, kinds.of, clock)
    notes += skip_notes
    if (lost := skipped & ~normal).any():
        notes.append(f"Not audited, though not labelled normal: {row_list(numbers[lost])}.")
    kept = ~(skipped | gaps)[places]
    if not kept.any():
        raise InputError("no normal row is left. " + " ".join(notes))
    places, times = places[kept], None if times is None else times[kept]
    if times is not None and (after := late_pause(times)):
        notes.append(
            f"The traffic pauses for {format_duration(times[after] - times[after - 1])} before "
            f"row {numbers[places[after]]}. The rows from there on are taken as the latest."
        )
    targets = np.flatnonzero(~normal & ~skipped)
    return SortedRows(records, places, targets, times, labels, int(lost.sum()), tuple(notes))


def _labelled(
    table: pl.DataFrame, roles: Roles
) -> tuple[Flags, pl.Series | None, dict[str, Flags]]:
    """Which rows are normal, every row's label, and the rows whose label is missing."""
    if roles.label is None:
        return np.ones(table.height, bool), None, {}
    labels = read_labels(table[roles.label])
    normal = (labels == normal_label(labels, roles.normal)).to_numpy()
    return normal, labels, {roles.label: (labels == "").to_numpy() & ~normal}


def _in_time(
    seconds: Vector, normal: Flags, numbers: Counts, local: bool
) -> tuple[Counts, Vector, list[str]]:
    """The places and times of the normal rows whose time can be believed, oldest first."""
    stray = strays(seconds) & normal
    places = np.flatnonzero(normal & ~stray & ~np.isnan(seconds))
    order, times, notes = time_order(seconds[places], numbers[places], local=local)
    if stray.any():
        notes.append(f"Skipped for a timestamp far from all others: {row_list(numbers[stray])}.")
    return places[order], times, notes
