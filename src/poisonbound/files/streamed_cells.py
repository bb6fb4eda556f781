"""A stream's cells as a model's features. A bad cell affects only its own record."""

import numpy as np
import polars as pl

from poisonbound.core.limits import MAX_CELL_LENGTH, MAX_MAGNITUDE
from poisonbound.features.feature import Feature
from poisonbound.features.frames import as_text
from poisonbound.features.numerals import (
    MISSING,
    ambiguity,
    doubtful_places,
    read_numbers,
    why_no_numbers,
)
from poisonbound.features.quoting import quoted
from poisonbound.features.units import without_unit
from poisonbound.features.vectors import is_unusable, stored_numbers
from poisonbound.files.cells import Cells


def read_feature(
    cells: Cells, feature: Feature, given: str | None, fitted: str | None, errors: dict[int, str]
) -> pl.Series:
    """One feature's column, typed. Why a record cannot be read is added to `errors`.

    The decimal mark is the `given` one, or else the `fitted` one, or else a point.
    """
    column = cells.frame[feature.name]
    if feature.kind != "number":
        return _words(column, feature.kind, errors)
    is_native = feature.name in cells.native
    mark = "." if is_native else given or fitted or "."
    if (values := stored_numbers(column)) is None:
        bare = without_unit(column := as_text(column), feature.unit)
        values = read_numbers(bare, mark)
        for place in () if given or is_native else _doubtful(bare, fitted, cells.usual_mark):
            errors.setdefault(place, ambiguity(column.name, bare[place]))
    if bad := np.flatnonzero(~(np.abs(values.to_numpy()) <= MAX_MAGNITUDE)).tolist():
        texts = as_text(column.gather(bad))
        causes = why_no_numbers(texts, mark, feature.unit)
        for place, cell, cause in zip(bad, texts, causes, strict=True):
            errors.setdefault(place, f"column {column.name!r} {_fault(cell, values[place], cause)}")
    return values


def _doubtful(cells: pl.Series, fitted: str | None, usual: str) -> list[int]:
    """Where ``1.200`` or ``1,200`` stands, if the model knows no mark or the format has another."""
    if fitted is None:
        return doubtful_places(cells, "" if usual == "," else ".").to_list()
    return doubtful_places(cells, ",").to_list() if (fitted, usual) == (",", ".") else []


def _fault(cell: str | None, value: float | None, cause: str) -> str:
    if cell is None or cell.strip().lower() in MISSING:
        return "is missing"
    if value is None:
        return f"holds {quoted(cell)}, {cause}"
    return f"holds {quoted(cell)}, which is past the limit of ±{MAX_MAGNITUDE:g}"


def _words(column: pl.Series, kind: str, errors: dict[int, str]) -> pl.Series:
    text = as_text(column).fill_null("")
    faults = {
        "is missing": pl.Series(is_unusable(text, kind)),
        f"is past the limit of {MAX_CELL_LENGTH:,} characters": (
            text.str.len_chars() > MAX_CELL_LENGTH
        ),
        "holds bytes that are not valid text; give ‹encoding›": text.str.contains(
            "\ufffd", literal=True
        ),
    }
    for fault, cells in faults.items():
        for place in cells.arg_true():
            errors.setdefault(place, f"column {column.name!r} {fault}")
    return text
