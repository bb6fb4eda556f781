"""Checks that a table's rows can be trusted as normal traffic, in the order in which they stand."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.features.counters import refuse_counter
from poisonbound.features.frames import as_frame
from poisonbound.features.kinds import Kinds, column_kinds, suspect_name
from poisonbound.features.labels import refuse_unused_labels
from poisonbound.features.list_columns import spread_lists
from poisonbound.features.order import holds_times, require_index_oldest_first, require_oldest_first
from poisonbound.features.roles import Roles
from poisonbound.features.summaries import refuse_summary_rows
from poisonbound.features.vectors import typed


def doubtful_columns(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> list[pl.Series]:
    """The columns that are left out though the user did not ask for that."""
    asked = {*roles.options()} - {*roles.ignored_before}
    return [table[x] for x, kind in kinds.of.items() if kind == "ignored" and x not in asked]


def unused_clock(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> str | None:
    """Without --time, the first column that is left out and seems to hold the rows' times."""
    columns = doubtful_columns(table, kinds, roles) if roles.time is None else ()
    return next((column.name for column in columns if holds_times(column)), None)


def vet_table(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> None:
    """Refuse summary rows, and a label column that is not used."""
    refuse_summary_rows(table, kinds.of)
    for column in doubtful_columns(table, kinds, roles) if roles.label is None else ():
        if suspect_name(column.name) == "label":
            refuse_unused_labels(column)


def vet_series(
    table: pl.DataFrame,
    normal: Counts,
    kinds: Kinds,
    roles: Roles,
    numbers: Counts,
    clock: str | None,
) -> None:
    """Refuse the rows at the places `normal` if they are out of order or hold a counter.

    `clock` is the table's `unused_clock`.
    """
    if roles.time is None:
        doubtful = doubtful_columns(table, kinds, roles)
        if len(normal) < table.height:
            doubtful = [column.gather(normal) for column in doubtful]
        require_oldest_first(doubtful, numbers[normal])
    if roles.time is not None or clock is not None:
        for name, kind in kinds.of.items():
            if kind == "number" and name not in roles.number:
                refuse_counter(name, typed(table[name], kind).to_numpy()[normal])


def vet_as_given(rows: Any, roles: Roles) -> None:
    """Every check, for a detector that learns all the rows of a caller's table in their order."""
    table = spread_lists(as_frame(rows), roles.options())
    kinds, places = column_kinds(table, roles), np.arange(table.height)
    unused = {name: "ignored" for name in (roles.label, roles.time) if name is not None}
    kinds = replace(kinds, of=kinds.of | unused)
    roles = replace(roles, label=None, normal=None, time=None, time_format=None)
    require_index_oldest_first(rows)
    try:
        vet_table(table, kinds, roles)
        vet_series(table, places, kinds, roles, places + 1, unused_clock(table, kinds, roles))
    except InputError as error:
        raise InputError(
            f"{error.message}. In Python, fit learns every row in the order given, so sort and "
            "filter the table yourself in place of ‹time› and ‹label›"
        ) from None
