"""A survey's weights and subgroups, read from their columns."""

import numpy as np
import polars as pl

from poisonbound.blind.commands.columns import in_order, read_text
from poisonbound.blind.commands.table import InputTable
from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_GROUPS
from poisonbound.features.feature import category_key

NO_ANSWER = "(no answer)"
"""The subgroup of the rows that name none."""


def read_weights(table: InputTable, column: str | None) -> Vector | None:
    """Each row's weight, scaled so that the largest is 1."""
    if column is None:
        return None
    weights = table.typed(numbers=[column], columns=[column])[column].to_numpy()
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        weight = weights[bad[0]]
        fault = "a missing weight" if np.isnan(weight) else f"the weight {weight:g}"
        fault += ", which is negative" * bool(weight < 0)
        raise InputError(
            f"{table.path}: row {bad[0] + 1} of column {column!r} has {fault}; each of ‹weights› "
            "must be a finite number, and 0 leaves a row out"
        )
    if not weights.any():
        raise InputError(f"{table.path}: every weight in column {column!r} is 0")
    return np.asarray(weights / weights.max())


def read_subgroups(table: InputTable, column: str) -> dict[str, Counts]:
    """The rows of each value in a column, numbered from 0."""
    cells = read_text(table, column).to_frame("cell").with_row_index("row")
    found = cells.group_by("cell").agg("row")
    if found.height > MAX_GROUPS:
        raise InputError(
            f"{table.path}: column {column!r} has {found.height:,} values, past the limit of "
            f"{MAX_GROUPS:,} for ‹by›"
        )
    spellings: dict[str, list[pl.Series]] = {}
    for cell, rows in zip(found["cell"], found["row"], strict=True):
        spellings.setdefault(category_key(cell or "") or NO_ANSWER, []).append(rows)
    names = sorted(in_order(spellings), key=lambda name: name == NO_ANSWER)
    return {name: pl.concat(spellings[name]).cast(pl.Int64).to_numpy() for name in names}
