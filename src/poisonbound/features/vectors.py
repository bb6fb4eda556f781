"""Whole tables to feature vectors, and back."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts, Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import LazyRows, Rows
from poisonbound.core.limits import MAX_CELL_LENGTH, MAX_CELLS, MAX_MAGNITUDE
from poisonbound.features.doubtful_numbers import require_unit
from poisonbound.features.feature import Feature
from poisonbound.features.frames import as_text
from poisonbound.features.hashing import hash_text
from poisonbound.features.known_strings import KnownStrings
from poisonbound.features.notation import notation_of
from poisonbound.features.numerals import column_unit, number_column, other_unit
from poisonbound.features.units import in_seconds

DENSE_CELLS = 2**23
"""A table of up to this many coordinates is always encoded as one matrix."""
_TEXT_BATCH = 4096


def typed(
    column: pl.Series, kind: str, rows: Counts | None = None, unit: str | None = None
) -> pl.Series:
    """A feature column as Float64 or String. `rows` numbers its cells in messages.

    Numbers may have the fitted `unit`, or none. Before a fit, they must all have the same one.
    """
    if kind != "number":
        text = as_text(column)
        longest = text.str.len_chars()
        _refuse_any((longest > MAX_CELL_LENGTH), rows, f"{MAX_CELL_LENGTH:,} characters")
        return text.fill_null("") if kind == "text" else text
    values = _numbers(column, rows, unit)
    if any(
        isinstance(end, float) and abs(end) > MAX_MAGNITUDE for end in (values.min(), values.max())
    ):
        huge = values.is_finite() & (values.abs() > MAX_MAGNITUDE)
        _refuse_any(huge, rows, f"±{MAX_MAGNITUDE:g}")
    return values


def _numbers(column: pl.Series, rows: Counts | None, unit: str | None) -> pl.Series:
    if (values := stored_numbers(column)) is not None:
        return values
    cells = as_text(column)
    if unit is None:
        require_unit(cells, unit := column_unit(cells), rows)
    return number_column(cells, rows=rows, unit=unit)


def stored_numbers(column: pl.Series) -> pl.Series | None:
    """A column as Float64, or None if it holds text. Durations are in seconds."""
    if column.dtype == pl.Duration:
        return in_seconds(column)
    if column.dtype.is_temporal():
        return column.to_physical().cast(pl.Float64)
    is_stored = column.dtype.is_numeric() or column.dtype == pl.Boolean
    return column.cast(pl.Float64) if is_stored else None


def require_units(table: pl.DataFrame, features: Sequence[Feature]) -> None:
    """Refuse a column of durations, or one read from a file, that is not in its feature's unit."""
    for feature in features:
        if feature.kind == "number" and table[feature.name].dtype != pl.String:
            unit = notation_of(table, feature.name).unit
            if unit not in ("", feature.unit):
                raise InputError(
                    f"the values of {feature.name!r} are in {unit!r}, {other_unit(feature.unit)}; "
                    "convert them"
                )


def _refuse_any(past: pl.Series, rows: Counts | None, limit: str) -> None:
    if past.any():
        place = int(past.arg_true()[0])
        row = place + 1 if rows is None else rows[place]
        raise InputError(f"row {row} of column {past.name!r} is past the limit of {limit}")


def is_unusable(column: pl.Series, kind: str) -> Flags:
    """Which cells of a typed column are missing or not finite."""
    if kind == "number":
        return np.asarray(~np.isfinite(column.to_numpy()))
    if kind == "text":
        return np.zeros(len(column), bool)
    return (column.str.strip_chars() == "").fill_null(True).to_numpy()


def complete(table: pl.DataFrame, features: Sequence[Feature]) -> pl.DataFrame:
    """The feature columns, typed. A missing or non-finite cell is refused."""
    require_units(table, features)
    columns = [typed(table[each.name], each.kind, unit=each.unit) for each in features]
    for column, feature in zip(columns, features, strict=True):
        if (unusable := is_unusable(column, feature.kind)).any():
            raise InputError(
                f"row {unusable.argmax() + 1} of column {feature.name!r} is missing or not finite"
            )
    return pl.DataFrame({column.name: column for column in columns})


def to_vectors(table: pl.DataFrame, features: Sequence[Feature]) -> Matrix:
    """Encode a table whose feature columns are typed and complete."""
    width = _checked_width(table, features)
    if not table.height:
        return np.empty((0, width))
    if features and all(feature.kind == "number" for feature in features):
        names = [feature.name for feature in features]
        return (table if table.columns == names else table[names]).to_numpy(
            order="c", writable=True
        )
    vectors, start = np.zeros((table.height, width)), 0
    for feature in features:
        _fill(vectors[:, start : start + feature.width], table[feature.name], feature)
        start += feature.width
    return vectors


def to_rows(table: pl.DataFrame, features: Sequence[Feature]) -> Rows:
    """`to_vectors`, except that a large table of mostly one-hot coordinates stays packed."""
    width = _checked_width(table, features)
    categories = [feature for feature in features if feature.kind == "category"]
    others = [feature for feature in features if feature.kind != "category"]
    if table.height * width <= DENSE_CELLS or sum(each.width for each in others) > width / 2:
        return to_vectors(table, features)
    widths = [feature.width for feature in features]
    starts = dict(zip(features, np.cumsum([0, *widths]), strict=False))
    ones = [starts[each] + _category_places(table[each.name], each) for each in categories]
    copied = np.repeat([feature.kind != "category" for feature in features], widths)
    packed = np.column_stack([to_vectors(table, others), *ones])
    return LazyRows(packed, partial(_expanded, np.flatnonzero(copied), width), width)


def _expanded(copied: Counts, width: int, packed: Matrix) -> Matrix:
    """A packed row holds the coordinates that are `copied`, and then the place of each 1."""
    vectors = np.zeros((len(packed), width))
    vectors[:, copied] = packed[:, : len(copied)]
    vectors[np.arange(len(packed))[:, None], packed[:, len(copied) :].astype(np.intp)] = 1
    return vectors


def _checked_width(table: pl.DataFrame, features: Sequence[Feature]) -> int:
    width = sum(feature.width for feature in features)
    if table.height * width > MAX_CELLS:
        widest = max(features, key=lambda feature: feature.width)
        raise InputError(
            f"{table.height:,} rows of {width:,} coordinates are past the limit of "
            f"{MAX_CELLS:,} cells; use fewer rows, or ‹ignore={widest.name}›"
        )
    return width


def _category_places(column: pl.Series, feature: Feature) -> Counts:
    places = {value: feature.place(value) for value in column.unique()}
    return column.replace_strict(places).to_numpy()


def _fill(block: Matrix, column: pl.Series, feature: Feature) -> None:
    if feature.kind == "number":
        block[:, 0] = column.to_numpy()
    elif feature.kind == "category":
        block[np.arange(len(column)), _category_places(column, feature)] = 1
    elif feature.kind == "text":
        for start in range(0, len(column), _TEXT_BATCH):
            batch = column[start : start + _TEXT_BATCH]
            distinct = batch.unique().sort()
            places_in_batch = distinct.search_sorted(batch).to_numpy()
            block[start : start + _TEXT_BATCH] = hash_text(distinct.to_list())[places_in_batch]


def to_records(
    vectors: Matrix,
    features: Sequence[Feature],
    unseen: Mapping[str, str],
    phrases: KnownStrings | None = None,
) -> pl.DataFrame:
    """Decode vectors. `unseen` names, by column, the category that was never seen."""
    columns, start = {}, 0
    for feature in features:
        block = vectors[:, start : start + feature.width]
        if feature.kind == "text":
            columns[feature.name] = _spelled(block, feature, phrases or KnownStrings())
        else:
            columns[feature.name] = _decoded(block, feature, unseen.get(feature.name))
        start += feature.width
    return pl.DataFrame(columns)


def _spelled(block: Matrix, feature: Feature, phrases: KnownStrings) -> pl.Series:
    strings = [phrases.spell(row) for row in block]
    if None in strings:
        raise InputError(f"column {feature.name!r} is hashed text, which cannot be decoded")
    return pl.Series(strings, dtype=pl.String)


def _decoded(block: Matrix, feature: Feature, unseen: str | None) -> pl.Series:
    if feature.kind == "number":
        values = block[:, 0]
        whole = feature.integer and ((values == np.rint(values)) & (abs(values) < 2**63)).all()
        return pl.Series(values.astype(np.int64 if whole else np.float64))
    if unseen is None or feature.place(unseen) < len(feature.categories):
        unseen = "(unseen)"
        while unseen in feature.categories:
            unseen += "'"
    return pl.Series([*feature.categories, unseen.strip()]).gather(block.argmax(axis=1))
