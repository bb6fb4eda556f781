"""Columns of a table as the arrays that `poisonbound.blind` takes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from poisonbound.blind.commands.options import Categories
from poisonbound.blind.commands.table import InputTable
from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CATEGORIES
from poisonbound.core.numbers import exact
from poisonbound.features.feature import Feature, category_key
from poisonbound.features.kinds import column_kinds
from poisonbound.features.numerals import holds_numbers
from poisonbound.features.quoting import listed, quoted
from poisonbound.features.roles import Roles
from poisonbound.features.sorting import MOST_SKIPPED
from poisonbound.features.traffic import Traffic, split_traffic
from poisonbound.features.vectors import is_unusable
from poisonbound.files.file_errors import naming

_MOST_FRACTIONS = 30
"""A column with more numbers than this that are not whole is a measurement, not categories."""


def read_values(table: InputTable, column: str) -> tuple[Vector, Flags, tuple[str, ...]]:
    """A column's numbers, which of them are finite, and the notes on reading it."""
    values = table.typed(numbers=[column], columns=[column])[column].to_numpy()
    answered = np.isfinite(values)
    return values, answered, skip(~answered, table, column)


def skip(missing: Flags, table: InputTable, column: str) -> tuple[str, ...]:
    """The file's notes, and one on the rows with no value. Too many are refused unless expected."""
    count = np.count_nonzero(missing)
    if not count:
        return table.cells.notes
    if table.codes:
        note = f"Left out for having no answer: {count:,} of the file's {len(missing):,} rows."
        return (*table.cells.notes, note)
    places = (np.flatnonzero(missing) + 1).tolist()
    if count > MOST_SKIPPED * len(missing):
        raise InputError(
            f"{table.path}: {count:,} of {len(missing):,} rows have a missing or non-finite "
            f"value in {column!r}, and at most {MOST_SKIPPED:.0%} may be skipped (the first is row "
            f"{places[0]}); fill or remove them, or if they are skipped questions give ‹missing=''›"
        )
    return (
        *table.cells.notes,
        f"Skipped for a missing or non-finite value: rows {listed(places)}.",
    )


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


def read_text(table: InputTable, column: str) -> pl.Series:
    """A column as it is written."""
    cells = table.typed(text=[column], columns=[column])[column]
    if cells.dtype != pl.String:
        raise InputError(
            f"{table.path}: column {column!r} holds {cells.dtype} values, not categories"
        )
    return cells


def in_order(names: Iterable[str]) -> list[str]:
    """Numbers by their size, and then other names by their spelling.

    >>> in_order(["b", "10", "9", "a"])
    ['9', '10', 'a', 'b']
    """
    cells = pl.Series("name", list(names), pl.String).to_frame()
    size = pl.col("name").cast(pl.Float64, strict=False)
    return cells.sort(size, "name", nulls_last=True)["name"].to_list()


def read_seen_categories(table: InputTable, column: str) -> tuple[tuple[str, ...], Counts]:
    """The categories that occur in a column, and each row's place among them."""
    cells = read_text(table, column)
    seen = cells.drop_nulls().unique()
    fractions = (seen.cast(pl.Float64, strict=False) % 1 > 0).sum()
    if len(seen) > MAX_CATEGORIES or fractions > _MOST_FRACTIONS:
        raise InputError(
            f"{table.path}: column {column!r} has {len(seen):,} different values; for continuous "
            "values give ‹bins› E0,E1,…, and for so many categories list them in ‹categories›"
        )
    keys = {re.sub(r"^(-?\d+)\.0$", r"\1", category_key(cell)) for cell in seen}
    if len(names := tuple(in_order(keys - {""}))) < 2:
        held = f"only {names[0]!r}" if names else "no answer"
        raise InputError(
            f"{table.path}: column {column!r} holds {held}; list all answers in ‹categories›"
        )
    return names, _places_among(names, cells, seen, table)


def read_categories(table: InputTable, column: str, names: Sequence[str]) -> Counts:
    """Each row's place among `names`, or −1 where it is empty. Any other value is refused."""
    cells = read_text(table, column)
    return _places_among(names, cells, cells.drop_nulls().unique(), table)


def _places_among(
    names: Sequence[str], cells: pl.Series, seen: pl.Series, table: InputTable
) -> Counts:
    column = cells.name
    feature = Feature(column, "category", tuple(map(category_key, names)))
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

    `sources` gives the table's column behind each name, and `answered` the rows that were used.
    """

    design: Matrix
    names: tuple[str, ...]
    sources: dict[str, str]
    responses: Vector
    kinds: dict[str, str]
    answered: Flags
    notes: tuple[str, ...]


def _reworded(advice: str) -> str:
    """Columns are typed as in an audit, whose advice names options that a regression lacks."""
    return re.sub(r"to ‹\w+›, or (to )", r"\1", advice).replace("‹text", "‹categorical")


@contextmanager
def _without_audit_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_reworded(error.message)) from None


def _complete_rows(
    table: InputTable, response: str, roles: Roles
) -> tuple[Traffic, Flags, Sequence[str]]:
    """The rows in which the response and every feature have a value, and the notes on them."""
    frame = table.typed(text=roles.as_written, numbers=roles.as_numbers)
    # An audit would advise leaving the response out.
    notes = skip(~np.isfinite(frame[response].to_numpy()), table, response)
    with naming(table.path):
        kinds, numbers = column_kinds(frame, roles), np.arange(1, frame.height + 1)
    if table.codes:
        missing = np.any([is_unusable(frame[x], kinds.of[x]) for x in kinds.features], axis=0)
        notes, numbers, frame = (
            skip(missing, table, response),
            numbers[~missing],
            frame.filter(~missing),
        )
        if frame.is_empty():
            raise InputError("no row has an answer in every column; leave some out with ‹ignore›")
    with naming(table.path):
        traffic = split_traffic(frame, roles, None, numbers, kinds, vet=False)
    answered = np.zeros(table.cells.frame.height, bool)
    answered[traffic.normal_rows - 1] = True
    return traffic, answered, notes if table.codes else table.cells.notes


def read_regressors(
    table: InputTable, response: str, roles: Roles, apart: Collection[str] = ()
) -> Regressors:
    """Every feature column, but for those set `apart`, such as the weights.

    A category's coefficients are differences from its first value.
    """
    ignored = (*roles.ignore, *(name for name in apart if name not in roles.ignore))
    roles = replace(roles, number=(*roles.number, response), ignore=ignored)
    with _without_audit_options():
        traffic, answered, read = _complete_rows(table, response, roles)
    columns = {"intercept": np.ones(len(traffic.normal))}
    coordinates = iter(traffic.normal[:].T)
    notes = [*read, *map(_reworded, traffic.notes)]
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
        answered,
        tuple(notes),
    )
