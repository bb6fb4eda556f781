"""Detecting which columns hold numbers, and which decimal mark they use."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted
from poisonbound.features.units import SPELLED_DURATION, commonest, split_units, without_unit

MISSING = ("", "-", "?", "na", "n/a", "#n/a", "#nv", "nan", "null", "none", "<na>", r"\n")
"""In a number column these stand for a missing value, in either case."""

_SAMPLE = 2000
_SPACES = " \u00a0\u202f'’"
_OTHER = {".": ",", ",": "."}


def _spelling(mark: str) -> str:
    """Digits, grouped in thousands or not, then the mark and an exponent."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]}{_SPACES}][0-9]{{3}})+"
    digits = rf"(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return rf"(?i)^[-+−]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)$"


_SPELLING = {mark: _spelling(mark) for mark in _OTHER}
_MATCH = {mark: re.compile(spelling).match for mark, spelling in _SPELLING.items()}
_PLAIN = {
    mark: {mark: ".", "−": "-"} | dict.fromkeys(_OTHER[mark] + _SPACES, "") for mark in _OTHER
}
_ADDRESS = r"^(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])$"


def is_numeral(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(match(cell.strip()) for match in _MATCH.values())


def read_number(cell: str, decimal: str = ".") -> float:
    """One cell under a known decimal mark; NaN if it is missing.

    >>> read_number("1.234,5", ","), read_number(" 2e3"), read_number("N/A")
    (1234.5, 2000.0, nan)
    """
    cell = cell.strip()
    if _MATCH[decimal](cell):
        return float(cell.translate(str.maketrans(_PLAIN[decimal])))
    if cell.lower() in MISSING:
        return math.nan
    raise InputError(f"{quoted(cell)} is not a number")


def read_numbers(cells: pl.Series, decimal: str = ".") -> pl.Series:
    """A text column under a known decimal mark; null wherever a cell is no number."""
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
    else:
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        values = values.set(cells.str.contains(".", literal=True).fill_null(False), None)
    if values.null_count() == cells.null_count():
        return values
    places = (values.is_null() & cells.is_not_null()).arg_true()
    rest = cells.gather(places).str.strip_chars()
    plain = rest.str.replace_many(list(_PLAIN[decimal]), list(_PLAIN[decimal].values()))
    read = plain.cast(pl.Float64, strict=False).set(~rest.str.contains(_SPELLING[decimal]), None)
    return values.scatter(places, read)


def holds_numbers(cells: pl.Series) -> bool:
    """Whether half or more of the filled cells are numbers, with or without a unit."""
    if _mostly_plain(cells):
        return True
    sample = even_sample(cells)
    if (missing := is_missing(sample)).all():
        return not sample.str.to_lowercase().is_in(["-", "?", "none"]).any()
    sample = sample.filter(~missing)
    measured = are_numbers(sample) | sample.str.contains(SPELLED_DURATION)
    return 2 * int(measured.sum()) >= len(sample)


def are_numbers(cells: pl.Series) -> pl.Series:
    """Which cells are numbers under either decimal mark, with or without a unit.

    Several words count as a unit only if half of the cells share them, unlike ``12 Main Street``.
    """
    numbers, units = split_units(cells)
    is_shared = units == commonest(units)
    has_unit = ~units.str.contains(" ") | (is_shared & (2 * is_shared.sum() >= len(cells)))
    bare = numbers.zip_with(has_unit.fill_null(False), cells)
    spelled = bare.str.contains(_SPELLING["."]) | bare.str.contains(_SPELLING[","])
    return spelled & ~bare.str.contains(_ADDRESS)


def column_unit(cells: pl.Series) -> str:
    """The unit that most of a text column's numbers have. It is empty for plain numbers."""
    return "" if _mostly_plain(cells) else commonest(split_units(even_sample(cells))[1])


def number_column(
    cells: pl.Series,
    decimal: str = ".",
    rows: Counts | None = None,
    *,
    unit: str = "",
    guessed: bool = False,
) -> pl.Series:
    """A text column as numbers. The first cell that is neither a number nor missing is refused.

    A cell may have `unit`, and no other. `rows` numbers the cells in messages. `guessed` says
    that nobody asked for numbers here.
    """
    bare = without_unit(cells, unit)
    values = read_numbers(bare, decimal)
    if (place := _first_dirty(bare, values)) is None:
        return values
    cause = why_no_numbers(cells.slice(place, 1), decimal, unit)[0] + "; correct the cell"
    if guessed:
        cause += ", or name the column in ‹categorical› or ‹ignore›"
        cause += " (or give ‹header_row›, if this is not a data row)" if place == 0 else ""
    raise InputError(f"{cell_at(cells, place, rows)}, {cause}")


def why_no_numbers(cells: pl.Series, decimal: str, unit: str) -> list[str]:
    """Why each of these cells cannot be read in a column with this decimal mark and unit."""
    other_mark = f"but the decimal mark is {decimal!r} (‹decimal› sets it)"
    return [
        (other_mark if own in ("", unit) else other_unit(unit))
        if number and is_numeral(number)
        else "which is not a number"
        for number, own in zip(*split_units(cells), strict=True)
    ]


def other_unit(unit: str) -> str:
    """The message for a value that is not in its column's unit."""
    return f"but the column's unit is {unit!r}" if unit else "but the column has no unit"


def decimal_mark(
    columns: Sequence[pl.Series], usual: str = "", witnesses: Sequence[pl.Series] = ()
) -> str:
    """The one mark under which more cells of these text columns are numbers.

    On a tie, `witnesses` (other columns of the table) decide, and then the mark that is `usual` in
    the file's format. Cells that are still ambiguous are refused.

    >>> decimal_mark([pl.Series(["1.810", "0,5"])])
    ','
    """
    if mark := leading_mark([cells.head(_SAMPLE // 10) for cells in columns]):
        return mark
    marked = [_marked(cells) for cells in columns]
    if not any(map(len, marked)):
        return "."
    if mark := leading_mark(marked) or leading_mark(witnesses):
        return mark
    for cells in columns:
        for place in doubtful_places(cells, usual):
            raise InputError(f"row {place + 1} of {ambiguity(cells.name, cells[place])}")
    return usual or "."


def leading_mark(columns: Sequence[pl.Series]) -> str | None:
    """The mark under which more cells of these text columns are numbers; None on a tie."""
    cells = _marked(pl.concat([pl.Series(dtype=pl.String), *columns]))
    lead = read_numbers(cells, ",").null_count() - read_numbers(cells, ".").null_count()
    return None if lead == 0 else "." if lead > 0 else ","


def doubtful_places(cells: pl.Series, usual: str) -> pl.Series:
    """The places of ambiguous cells, such as ``1,200``, that the `usual` mark does not settle."""
    places = cells.str.contains(f"[{_OTHER.get(usual, '.,')}]").arg_true()
    marked = cells.gather(places)
    return places.filter(read_numbers(marked, ".") != read_numbers(marked, ","))


def ambiguity(name: str, cell: str) -> str:
    """The message for an ambiguous cell."""
    return (
        f"column {name!r} holds {quoted(cell)}, which may be {read_number(cell, '.'):.15g} or "
        f"{read_number(cell, ','):.15g}; give ‹decimal=.› or ‹decimal=,›"
    )


def cell_at(cells: pl.Series, place: int, rows: Counts | None) -> str:
    """The start of a message about one cell. `rows` numbers the cells."""
    row = place + 1 if rows is None else rows[place]
    return f"row {row} of column {cells.name!r} holds {quoted(cells[place])}"


def even_sample(cells: pl.Series) -> pl.Series:
    """Filled cells from all over a column, without their padding."""
    return _spread(cells).str.strip_chars()


def _spread(cells: pl.Series) -> pl.Series:
    filled = cells.drop_nulls() if cells.has_nulls() else cells
    return filled.gather(np.arange(0, len(filled), len(filled) // _SAMPLE + 1, dtype=np.uint32))


def _mostly_plain(cells: pl.Series) -> bool:
    """The quick answer for the usual column of numbers, with either decimal mark."""
    sample = _spread(cells)
    if len(sample) and "," in sample[0]:
        sample = sample.str.replace(",", ".", literal=True)
    values = sample.cast(pl.Float64, strict=False).to_numpy()
    return bool(2 * np.isfinite(values).sum() > len(sample))


def _marked(cells: pl.Series) -> pl.Series:
    return cells.filter(cells.str.contains_any([".", ","]))


def is_missing(cells: pl.Series) -> pl.Series:
    """Which cells stand for a missing number."""
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING)


def _first_dirty(cells: pl.Series, values: pl.Series) -> int | None:
    if values.null_count() == cells.null_count():
        return None
    places = (values.is_null() & cells.is_not_null()).arg_true()
    dirty = places.filter(~is_missing(cells.gather(places)))
    return int(dirty[0]) if len(dirty) else None
