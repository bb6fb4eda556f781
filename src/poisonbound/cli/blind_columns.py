"""Columns of a table as the arrays that `poisonbound.blind` takes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from poisonbound.cli.blind_options import category_names
from poisonbound.features.feature import Feature, category_key
from poisonbound.features.numerals import holds_numbers
from poisonbound.features.quoting import listed, quoted
from poisonbound.features.roles import Roles
from poisonbound.features.sorting import MOST_SKIPPED
from poisonbound.features.traffic import split_traffic
from poisonbound.files.naming import naming
from poisonbound.files.reading import Reading
from poisonbound.files.tables import read_table
from poisonbound.terms.arrays import Counts, Flags, Matrix, Vector
from poisonbound.terms.errors import InputError
from poisonbound.terms.numbers import exact


@dataclass(frozen=True)
class Rows:
    """How many rows were used and skipped, with a sentence on each thing left out."""

    used: int
    skipped: int = 0
    notes: tuple[str, ...] = ()


def read_values(path: Path, column: str, reading: Reading) -> tuple[Vector, Rows]:
    """A column's finite numbers."""
    values = read_table(path, reading, numbers=[column], columns=[column])[column].to_numpy()
    missing = ~np.isfinite(values)
    rows = skip(missing, path, column)
    return values[~missing] if rows.skipped else values, rows


def skip(missing: Flags, path: Path, column: str) -> Rows:
    """Count the rows with no value. Too many are refused."""
    places = (np.flatnonzero(missing) + 1).tolist()
    if len(places) > MOST_SKIPPED * len(missing):
        raise InputError(
            f"{path}: {len(places):,} of {len(missing):,} rows have a missing or non-finite value "
            f"in {column!r}, and at most {MOST_SKIPPED:.0%} may be skipped; fill or remove them "
            f"(the first is row {places[0]})"
        )
    note = f"Skipped for a missing or non-finite value: rows {listed(places)}."
    return Rows(len(missing) - len(places), len(places), (note,) if places else ())


def read_places(
    path: Path, column: str, categories: str | None, bins: str | None, reading: Reading
) -> tuple[tuple[str, ...], Counts]:
    """The names of the user's categories or bins, and each row's place among them."""
    if categories is not None and bins is None:
        names = category_names(categories)
        return names, read_categories(path, column, names, reading)
    if bins is not None and categories is None:
        edges, names = _bin_edges(bins)
        return names, _read_bins(path, column, edges, reading)
    raise InputError(
        "give either --categories A,B,… with every possible value, or for continuous values "
        "--bins E0,E1,…; they are never taken from the data, since the list itself would leak"
    )


def read_categories(path: Path, column: str, names: Sequence[str], reading: Reading) -> Counts:
    """Each row's place among `names`, or −1 where it is empty. Any other value is refused."""
    cells = read_table(path, reading, text=[column], columns=[column])[column]
    if cells.dtype != pl.String:
        raise InputError(f"{path}: column {column!r} holds {cells.dtype} values, not categories")
    feature = Feature(column, "category", tuple(map(category_key, names)))
    seen = cells.drop_nulls().unique()
    places = {cell: feature.place(cell) if cell.strip() else -1 for cell in seen}
    if strays := [cell for cell, place in places.items() if place == len(names)]:
        row = int(cells.is_in(strays).arg_true()[0])
        continuous = len(strays) > 2 and holds_numbers(seen)
        raise InputError(
            f"{path}: row {row + 1} of column {column!r} holds {quoted(cells[row])}, which is not "
            f"among the categories {listed(names)}"
            + ("; continuous values must be binned with --bins" if continuous else "")
        )
    return cells.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()


def _bin_edges(text: str) -> tuple[Vector, tuple[str, ...]]:
    """The edges in ``E0,E1,…``, and a name for each bin between them."""
    spelled = [edge.strip() for edge in text.split(",")]
    edges = np.array([float(exact(edge, "each edge in --bins")) for edge in spelled])
    if len(edges) < 3 or np.any(np.diff(edges) <= 0):
        raise InputError("--bins needs three or more rising edges, such as 0,18,65,120")
    return edges, tuple(f"{low} to {high}" for low, high in pairwise(spelled))


def _read_bins(path: Path, column: str, edges: Vector, reading: Reading) -> Counts:
    """Each row's bin, or −1 where it is empty. A bin holds its lower edge, and the last both."""
    values = read_table(path, reading, numbers=[column], columns=[column])[column].to_numpy()
    if (outside := np.flatnonzero((values < edges[0]) | (values > edges[-1]))).size:
        raise InputError(
            f"{path}: row {outside[0] + 1} of column {column!r} holds {values[outside[0]]:.15g}, "
            f"which is outside --bins {edges[0]:.15g} to {edges[-1]:.15g}"
        )
    return np.where(np.isnan(values), -1, np.searchsorted(edges[1:-1], values, side="right"))


@dataclass(frozen=True, eq=False)
class Regressors:
    """A design with an intercept, a name for each of its columns, and the responses."""

    design: Matrix
    names: tuple[str, ...]
    responses: Vector
    kinds: dict[str, str]
    rows: Rows


def read_regressors(path: Path, response: str, roles: Roles, reading: Reading) -> Regressors:
    """Every feature column. A category's coefficients are differences from its first value."""
    roles = replace(roles, number=(*roles.number, response))
    table = read_table(path, reading, text=roles.as_written, numbers=roles.as_numbers)
    with naming(path):
        traffic = split_traffic(table, roles)
    columns = {"intercept": np.ones(len(traffic.normal))}
    coordinates = iter(traffic.normal.T)
    notes = [re.sub(r"to --\w+, or (to )", r"\1", note) for note in traffic.notes]
    for feature in traffic.encoding.features:
        own = [(name, next(coordinates)) for name in feature.coordinate_names]
        if feature.kind == "category":
            notes.append(f"Categories of {feature.name!r} are compared with {own[0][0]!r}.")
            own = own[1:-1]
        for name, values in own if feature.name != response else ():
            if columns.setdefault(name, values) is not values:
                raise InputError(f"{path}: two coefficients would be named {name!r}; rename one")
    return Regressors(
        np.column_stack(list(columns.values())),
        tuple(columns),
        traffic.normal_records[response].to_numpy(),
        traffic.kinds | {response: "response"},
        Rows(len(traffic.normal), traffic.skipped_rows, tuple(notes)),
    )
