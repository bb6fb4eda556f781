"""Rows with missing values: gaps in a time series, and errors in any other table."""

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Flags
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import listed
from poisonbound.features.roles import option

MOST_SKIPPED = 0.05
MOST_INCOMPLETE = 0.5
"""The share of a time series' rows with samples that may lack the sample of another column."""


def hold_samples(records: pl.DataFrame, order: Counts) -> tuple[pl.DataFrame, list[str]]:
    """Let a column that is sampled less often than the rows keep its value until the next is due.

    `order` gives the places of the normal rows, oldest first. No other row is changed.

    >>> staggered = pl.DataFrame({"a": [1.0, None, 3.0, None], "b": [None, 2.0, None, 4.0]})
    >>> hold_samples(staggered, np.arange(4))[0].rows()
    [(1.0, None), (1.0, 2.0), (3.0, 2.0), (3.0, 4.0)]
    """
    missing = {name: cells[order] for name, cells in missing_numbers(records).items()}
    sampled = ~np.logical_and.reduce(list(missing.values()))
    held = []
    for name, cells in missing.items():
        strides = np.diff(np.flatnonzero(~cells[sampled]))
        if len(strides) and (stride := int(np.median(strides))) > 1:
            values = records[name].gather(order[sampled]).fill_nan(None)
            filled = values.fill_null(strategy="forward", limit=stride - 1)
            held.append(records[name].clone().scatter(order[sampled], filled))
    if not held:
        return records, []
    return records.with_columns(held), [
        f"Not every row has a sample of {listed(column.name for column in held)}, so each sample "
        "is kept until the next one is due."
    ]


def missing_numbers(records: pl.DataFrame) -> dict[str, Flags]:
    """For each number column, which cells are empty or NaN. An infinite value is no gap."""
    numbers = (column for column in records.iter_columns() if column.dtype.is_float())
    return {column.name: np.isnan(column.to_numpy()) for column in numbers}


def gaps_in(records: pl.DataFrame, normal: Flags) -> Flags:
    """Which normal rows of a time series are gaps. A column that is mostly absent makes none."""
    missing = list(missing_numbers(records).values())
    if not missing:
        return np.zeros(len(normal), bool)
    empty = np.logical_and.reduce(missing) & normal
    incomplete = np.logical_or.reduce(missing) & normal & ~empty
    if incomplete.sum() > MOST_INCOMPLETE * (normal & ~empty).sum():
        return np.asarray(empty)
    return np.asarray(empty | incomplete)


def faulty_rows(
    faults: dict[str, Flags], numbers: Counts, kinds: dict[str, str], clock: str | None
) -> tuple[Flags, list[str]]:
    """The rows with a fault in any column, and a note on them. Too many are refused.

    `clock` names a column of times that would make the faults gaps, if it were given to --time.
    """
    skipped = np.zeros(len(numbers), bool)
    counts = {name: int(count) for name, rows in faults.items() if (count := rows.sum())}
    for name in counts:
        skipped |= faults[name]
    if not counts:
        return skipped, []
    worst = sorted(counts, key=lambda name: -counts[name])
    if skipped.sum() > MOST_SKIPPED * len(numbers):
        features = [name for name in faults if kinds[name] not in ("label", "time")]
        raise InputError(
            f"{skipped.sum():,} of {len(numbers):,} rows have a missing or non-finite value in "
            f"{listed(worst)}, and at most {MOST_SKIPPED:.0%} may be skipped; fill the cells "
            f"(the first is in row {numbers[skipped][0]}), or "
            + _remedy(worst[0], kinds[worst[0]], len(features), clock)
        )
    cause = f"a missing or non-finite value in {listed(worst)}"
    return skipped, [f"Skipped for {cause}: {row_list(numbers[skipped])}."]


def _remedy(name: str, kind: str, features: int, clock: str | None) -> str:
    if kind == "label":
        return "give ‹normal_label=''› if an empty label means normal"
    if kind == "time":
        return f"give {option('ignore', name)} in place of ‹time› to keep the rows' order"
    if clock is not None:
        return f"give {option('time', clock)} to read them as gaps in a time series"
    if features > 1:
        return f"leave the column out with {option('ignore', name)}"
    return "remove those rows"


def row_list(numbers: Counts) -> str:
    """Row numbers for a note."""
    return f"row{'s' if len(numbers) > 1 else ''} {listed(numbers.tolist())}"
