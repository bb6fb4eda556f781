"""Checks that a table's rows can be trusted as normal traffic, in the order in which they stand."""

import polars as pl

from poisonbound.features.counters import refuse_counter
from poisonbound.features.kinds import Kinds, suspect_name
from poisonbound.features.labels import refuse_unused_labels
from poisonbound.features.order import holds_times, require_oldest_first
from poisonbound.features.roles import Roles
from poisonbound.features.sorting import SortedRows
from poisonbound.features.summaries import refuse_summary_rows
from poisonbound.terms.arrays import Counts


def doubtful_columns(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> list[pl.Series]:
    """The columns that are left out though the user did not ask for that."""
    asked = {*roles.options()} - {*roles.ignored_before}
    return [table[x] for x, kind in kinds.of.items() if kind == "ignored" and x not in asked]


def unused_clock(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> str | None:
    """Without --time, the first column that is left out and seems to hold the rows' times."""
    columns = doubtful_columns(table, kinds, roles) if roles.time is None else ()
    return next((column.name for column in columns if holds_times(column)), None)


def vet_table(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> None:
    """Refuse summary rows, and labels that nothing heeds."""
    refuse_summary_rows(table, kinds.of)
    for column in doubtful_columns(table, kinds, roles) if roles.label is None else ():
        if suspect_name(column.name) == "label":
            refuse_unused_labels(column)


def vet_series(
    table: pl.DataFrame, rows: SortedRows, kinds: Kinds, roles: Roles, numbers: Counts
) -> None:
    """Refuse one series' normal rows if they are out of order, or hold a counter."""
    if roles.time is None:
        doubtful = [column.gather(rows.normal) for column in doubtful_columns(table, kinds, roles)]
        require_oldest_first(doubtful, numbers[rows.normal])
    if roles.time is not None or unused_clock(table, kinds, roles) is not None:
        for name, kind in kinds.of.items():
            if kind == "number" and name not in roles.number:
                refuse_counter(rows.records[name].gather(rows.normal))
