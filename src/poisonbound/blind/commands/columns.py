"""Columns of a table as the arrays that `poisonbound.blind` takes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from poisonbound.blind.answers import Rows
from poisonbound.blind.commands.options import Categories
from poisonbound.blind.commands.table import InputTable
from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import exact
from poisonbound.features.feature import Feature, category_key
from poisonbound.features.numerals import holds_numbers
from poisonbound.features.quoting import listed, quoted
from poisonbound.features.roles import Roles
from poisonbound.features.sorting import MOST_SKIPPED
from poisonbound.features.traffic import split_traffic
from poisonbound.files.file_errors import naming


def read_values(table: InputTable, column: str) -> tuple[Vector, Rows]:
    """A column's finite numbers."""
    values = table.typed(numbers=[column], columns=[column])[column].to_numpy()
    missing = ~np.isfinite(values)
    rows = skip(missing, table, column)
    return values[~missing] if rows.skipped else values, rows


def skip(missing: Flags, table: InputTable, column: str) -> Rows:
    """Count the rows with no value. Too many are refused."""
    places = (np.flatnonzero(missing) + 1).tolist()
    if len(places) > MOST_SKIPPED * len(missing):
        raise InputError(
            f"{table.path}: {len(places):,} of {len(missing):,} rows have a missing or non-finite "
            f"value in {column!r}, and at most {MOST_SKIPPED:.0%} may be skipped; fill or remove "
            f"them (the first is row {places[0]})"
        )
    note = f"Skipped for a missing or non-finite value: rows {listed(places)}."
    notes = (*table.cells.notes, *([note] if places else []))
    return Rows(len(missing) - len(places), len(places), notes)


def read_places(
    table: InputTable, column: str, given: Categories
) -> tuple[tuple[str, ...], Counts]:
    """The names of the user's categories or bins, and each row's place among them."""
    if given.categories is not None and given.bins is None:
        return tuple(given.categories), read_categories(table, column, given.categories)
    if given.bins is not None and given.categories is None:
        edges, names = _bin_edges(given.bins)
        return names, _read_bins(table, column, edges)
    raise InputError(
        "give either ‹categories› A,B,… with every possible value, or for continuous values "
        "‹bins› E0,E1,…; they are never taken from the data, since the list itself would leak"
    )


def read_categories(table: InputTable, column: str, names: Sequence[str]) -> Counts:
    """Each row's place among `names`, or −1 where it is empty. Any other value is refused."""
    cells = table.typed(text=[column], columns=[column])[column]
    if cells.dtype != pl.String:
        raise InputError(
            f"{table.path}: column {column!r} holds {cells.dtype} values, not categories"
        )
    feature = Feature(column, "category", tuple(map(category_key, names)))
    seen = cells.drop_nulls().unique()
    places = {cell: feature.place(cell) if cell.strip() else -1 for cell in seen}
    if strays := [cell for cell, place in places.items() if place == len(names)]:
        row = int(cells.is_in(strays).arg_true()[0])
        continuous = len(strays) > 2 and holds_numbers(seen)
        raise InputError(
            f"{table.path}: row {row + 1} of column {column!r} holds {quoted(cells[row])}, which "
            f"is not among the categories {listed(names)}"
            + ("; for continuous values, give ‹bins› in place of ‹categories›" * continuous)
        )
    return cells.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()


def _bin_edges(given: Sequence[str]) -> tuple[Vector, tuple[str, ...]]:
    """The edges as numbers, and a name for each bin between them."""
    spelled = [edge.strip() for edge in given]
    edges = np.array([float(exact(edge, "each edge in ‹bins›")) for edge in spelled])
    if len(edges) < 3 or np.any(np.diff(edges) <= 0):
        raise InputError("‹bins› needs three or more rising edges, such as 0,18,65,120")
    return edges, tuple(f"{low} to {high}" for low, high in pairwise(spelled))


def _read_bins(table: InputTable, column: str, edges: Vector) -> Counts:
    """Each row's bin, or −1 where it is empty. A bin holds its lower edge, and the last both."""
    values = table.typed(numbers=[column], columns=[column])[column].to_numpy()
    if (outside := np.flatnonzero((values < edges[0]) | (values > edges[-1]))).size:
        raise InputError(
            f"{table.path}: row {outside[0] + 1} of column {column!r} holds "
            f"{values[outside[0]]:.15g}, which is outside ‹bins› {edges[0]:.15g} to "
            f"{edges[-1]:.15g}"
        )
    return np.where(np.isnan(values), -1, np.searchsorted(edges[1:-1], values, side="right"))


@dataclass(frozen=True, eq=False)
class Regressors:
    """A design with an intercept, a name for each of its columns, and the responses.

    `sources` gives the table's column behind each name.
    """

    design: Matrix
    names: tuple[str, ...]
    sources: dict[str, str]
    responses: Vector
    kinds: dict[str, str]
    rows: Rows


def _reworded(advice: str) -> str:
    """Columns are typed as in an audit, whose advice names options that a regression lacks."""
    return re.sub(r"to ‹\w+›, or (to )", r"\1", advice).replace("‹text", "‹categorical")


@contextmanager
def _without_audit_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_reworded(error.message)) from None


def read_regressors(table: InputTable, response: str, roles: Roles) -> Regressors:
    """Every feature column. A category's coefficients are differences from its first value."""
    roles = replace(roles, number=(*roles.number, response))
    with _without_audit_options():
        frame = table.typed(text=roles.as_written, numbers=roles.as_numbers)
        if response in frame.columns:  # An audit would advise leaving the response out.
            skip(~np.isfinite(frame[response].to_numpy()), table, response)
        with naming(table.path):
            traffic = split_traffic(frame, roles, vet=False)
    columns = {"intercept": np.ones(len(traffic.normal))}
    coordinates = iter(traffic.normal[:].T)
    notes = [*table.cells.notes, *map(_reworded, traffic.notes)]
    for feature in traffic.encoding.features:
        own = [(name, next(coordinates)) for name in feature.coordinate_names]
        if feature.kind == "category":
            notes.append(f"Categories of {feature.name!r} are compared with {own[0][0]!r}.")
            own = own[1:-1]
        for name, values in own if feature.name != response else ():
            if columns.setdefault(name, values) is not values:
                raise InputError(
                    f"{table.path}: two coefficients would be named {name!r}; rename one"
                )
    return Regressors(
        np.column_stack(list(columns.values())),
        tuple(columns),
        {name: each.name for each in traffic.encoding.features for name in each.coordinate_names},
        traffic.normal_records[response].to_numpy(),
        traffic.kinds | {response: "response"},
        Rows(len(traffic.normal), traffic.skipped_rows, tuple(notes)),
    )
