"""Which rows are normal, which are targets, and which are skipped."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from poisonbound.features.kinds import Kinds
from poisonbound.features.labels import normal_label, read_labels
from poisonbound.features.pace import strays
from poisonbound.features.quoting import listed
from poisonbound.features.roles import Roles
from poisonbound.features.times import read_times
from poisonbound.features.vectors import is_unusable
from poisonbound.terms.arrays import Counts, Flags, Vector
from poisonbound.terms.errors import InputError

MOST_SKIPPED = 0.05


@dataclass(frozen=True, eq=False)
class SortedRows:
    """Places in a table, from 0. `times` goes with `normal`, and `labels` with the whole table."""

    normal: Counts
    targets: Counts
    times: Vector | None
    labels: pl.Series | None
    skipped_targets: int
    notes: tuple[str, ...]

    def all_normal(self, rows: int) -> bool:
        """Whether the normal rows are the table as it stands."""
        return len(self.normal) == rows and bool((self.normal[1:] > self.normal[:-1]).all())


def sort_rows(
    table: pl.DataFrame, records: pl.DataFrame, kinds: Kinds, roles: Roles, numbers: Counts
) -> SortedRows:
    """Sort the rows of a table, whose typed feature columns are `records`."""
    faults = {name: is_unusable(records[name], kinds.of[name]) for name in records.columns}
    normal, labels, times = np.ones(table.height, bool), None, None
    if roles.label is not None:
        labels = read_labels(table[roles.label])
        normal = (labels == normal_label(labels, roles.normal)).to_numpy()
        faults[roles.label] = (labels == "").to_numpy() & ~normal
    if roles.time is not None:
        times = read_times(table[roles.time], roles.time_format, numbers)
        faults[roles.time] = np.isnan(times) & normal
    skipped, notes = _skip(faults, numbers, kinds)
    if (lost := skipped & ~normal).any():
        notes.append(f"Not audited, though not labelled normal: {_rows(numbers[lost])}.")
    if times is not None and (stray := strays(times) & normal & ~skipped).any():
        notes.append(f"Skipped for a timestamp far from all others: {_rows(numbers[stray])}.")
        skipped |= stray
    places = np.flatnonzero(normal & ~skipped)
    if not len(places):
        raise InputError("no normal row is left. " + " ".join(notes))
    if times is not None:
        places = places[np.argsort(times[places], kind="stable")]
        times = times[places]
    targets = np.flatnonzero(~normal & ~skipped)
    return SortedRows(places, targets, times, labels, int(lost.sum()), tuple(notes))


def _skip(faults: dict[str, Flags], numbers: Counts, kinds: Kinds) -> tuple[Flags, list[str]]:
    """The rows with a fault in any column, and a note on them. Too many are refused."""
    skipped = np.zeros(len(numbers), bool)
    counts = {name: int(count) for name, rows in faults.items() if (count := rows.sum())}
    for name in counts:
        skipped |= faults[name]
    if not counts:
        return skipped, []
    worst = sorted(counts, key=lambda name: -counts[name])
    if skipped.sum() > MOST_SKIPPED * len(numbers):
        remedy = {
            "label": "give --normal '' if an empty label means normal",
            "time": "leave out --time",
        }.get(kinds.of[worst[0]], f"leave the column out with --ignore {worst[0]}")
        raise InputError(
            f"{skipped.sum():,} of {len(numbers):,} rows have a missing or non-finite value in "
            f"{listed(worst)}, and at most {MOST_SKIPPED:.0%} may be skipped; fill the cells "
            f"(the first is in row {numbers[skipped][0]}), or {remedy}"
        )
    cause = f"a missing or non-finite value in {listed(worst)}"
    return skipped, [f"Skipped for {cause}: {_rows(numbers[skipped])}."]


def _rows(numbers: Counts) -> str:
    return f"row{'s' if len(numbers) > 1 else ''} {listed(numbers.tolist())}"
