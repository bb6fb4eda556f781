"""A table cut into groups. Column types and formats are detected once, on the whole table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_GROUPS
from poisonbound.features.encoding import Encoding
from poisonbound.features.feature import Feature
from poisonbound.features.frames import as_frame, group_names
from poisonbound.features.kinds import Kinds
from poisonbound.features.labels import normal_label, read_labels
from poisonbound.features.quoting import listed
from poisonbound.features.records import is_table
from poisonbound.features.roles import Roles
from poisonbound.features.times import is_local, read_times
from poisonbound.features.traffic import Traffic, frame_and_kinds, split_traffic, target_records
from poisonbound.features.vectors import typed
from poisonbound.features.vetting import doubtful_columns


@dataclass(frozen=True, eq=False)
class Part:
    """One group's rows and given targets, with their row numbers in the whole tables."""

    name: str
    table: pl.DataFrame
    rows: Counts
    roles: Roles
    kinds: Kinds
    targets: pl.DataFrame | None = None
    target_rows: Counts | None = None
    notes: tuple[str, ...] = ()
    partial: bool = False

    def traffic(self) -> Traffic:
        """The group's own normal traffic and targets."""
        if not self.name:
            raise InputError(
                f"column {self.roles.by!r} is empty, so these rows belong to no group: "
                + listed(self.rows.tolist())
            )
        traffic = split_traffic(
            self.table,
            self.roles,
            self.targets,
            self.rows,
            self.kinds,
            notes=self.notes,
            partial=self.partial,
        )
        if self.target_rows is None:
            return traffic
        return replace(traffic, target_rows=self.target_rows)


def split_groups(
    table: Any,
    roles: Roles,
    targets: Any = None,
    *,
    notes: tuple[str, ...] = (),
    partial: bool = False,
) -> list[Part]:
    """One part for each value of the column `roles.by`, in the order of their names.

    Targets that have this column go to the groups that it names, and other targets to every group.
    So do `notes` and `partial`, which are what the table's source said about it.

    >>> table = pl.DataFrame({"host": ["b", "a", "b"], "cpu": [11.0, 95.0, 12.0]})
    >>> [(part.name, part.rows.tolist()) for part in split_groups(table, Roles(by="host"))]
    [('a', [2]), ('b', [1, 3])]
    """
    if (by := roles.by) is None or not is_table(table):
        raise InputError("‹by› needs a table with named columns, and the name of one of them")
    frame, kinds = frame_and_kinds(table, roles)
    places = _places(frame[by])
    frame, roles = _settled(frame, kinds, roles)
    parts = [
        Part(name, frame[rows], rows + 1, roles, kinds, notes=notes, partial=partial)
        for name, rows in places.items()
    ]
    return parts if targets is None else _with_targets(parts, targets, by)


def _places(column: pl.Series) -> dict[str, Counts]:
    names = group_names(column)
    if (groups := names.n_unique()) > MAX_GROUPS:
        raise InputError(
            f"column {column.name!r} has {groups:,} groups, past the limit of {MAX_GROUPS:,}"
        )
    grouped = names.to_frame("name").with_row_index().group_by("name").agg("index").sort("name")
    return {name: rows.to_numpy().astype(np.int64) for name, rows in zip(*grouped, strict=True)}


def _settled(frame: pl.DataFrame, kinds: Kinds, roles: Roles) -> tuple[pl.DataFrame, Roles]:
    """One group alone may not show which label is normal, or whether days come before months."""
    columns = {name: typed(frame[name], kinds.of[name]) for name in kinds.features}
    if roles.label is not None:
        roles = replace(roles, normal=normal_label(read_labels(frame[roles.label]), roles.normal))
    if roles.time is not None:
        columns[roles.time] = _settled_times(frame[roles.time], roles.time_format)
        roles = replace(roles, time_format="s")
    unread = pl.repeat(None, frame.height, eager=True)
    # Without --time, each group's order is checked against the doubtful columns.
    checked = [] if roles.time else [each.name for each in doubtful_columns(frame, kinds, roles)]
    columns |= {x: unread for x, kind in kinds.of.items() if kind == "ignored" and x not in checked}
    return pl.DataFrame(frame.to_dict() | columns).rechunk(), roles


def _settled_times(column: pl.Series, spelling: str | None) -> pl.Series:
    """Seconds, or for a wall clock datetimes, in which each group can find a repeated hour."""
    seconds = pl.Series(read_times(column, spelling))
    if not is_local(column, spelling):
        return seconds
    return (seconds * 1e6).round().fill_nan(None).cast(pl.Int64).cast(pl.Datetime("us"))


def _with_targets(parts: list[Part], targets: Any, by: str) -> list[Part]:
    kinds = parts[0].kinds
    units = {name: notation.unit for name, notation in kinds.notations.items()}
    features = tuple(Feature(x, kinds.of[x], unit=units.get(x, "")) for x in kinds.features)  # type: ignore[arg-type]
    encoding = Encoding(features, tuple(kinds.of.keys() - set(kinds.features)))
    table = as_frame(targets) if is_table(targets) else None
    records = target_records(targets if table is None else table, encoding)
    table = records if table is None else table
    if by not in table.columns:
        return [replace(part, targets=table) for part in parts]
    places = _places(table[by])
    if strangers := sorted(places.keys() - {part.name for part in parts}):
        raise InputError(
            f"in the targets, column {by!r} names a group with no traffic: {listed(strangers)}"
        )
    nobody = np.empty(0, np.int64)
    return [
        replace(part, targets=table[rows], target_rows=rows + 1)
        for part in parts
        for rows in [places.get(part.name, nobody)]
    ]
