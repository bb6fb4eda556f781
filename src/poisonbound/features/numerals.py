"""The number rule: which columns hold numbers, and under which decimal mark."""

import math
import re
from collections.abc import Sequence

import polars as pl

from poisonbound.features.quoting import quoted
from poisonbound.terms.arrays import Counts
from poisonbound.terms.errors import InputError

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
_WITH_UNIT = r"^[-+]?(?:[$€£] ?-?[0-9][0-9.,]*|[0-9][0-9.,]*\s?(?:[%$€£]|[mµn]?s|[kKMG]i?B))$"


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
    """Whether half or more of the filled cells are numbers, judged on an even sample."""
    filled = cells.drop_nulls()
    sample = filled.gather_every(len(filled) // _SAMPLE + 1).str.strip_chars()
    if (missing := _is_missing(sample)).all():
        return not sample.str.to_lowercase().is_in(["-", "?", "none"]).any()
    sample = sample.filter(~missing)
    spelled = sample.str.contains(_SPELLING["."]) | sample.str.contains(_SPELLING[","])
    spelled &= ~sample.str.contains(_ADDRESS)
    return 2 * int((spelled | sample.str.contains(_WITH_UNIT)).sum()) >= len(sample)


def number_column(
    cells: pl.Series, decimal: str = ".", rows: Counts | None = None, *, guessed: bool = False
) -> pl.Series:
    """A text column as numbers. The first cell that is neither a number nor missing is refused.

    `rows` numbers the cells in messages. `guessed` says that nobody asked for numbers here.
    """
    values = read_numbers(cells, decimal)
    if (place := _first_dirty(cells, values)) is None:
        return values
    cause = "which is not a number; correct the cell"
    if is_numeral(cells[place]):
        cause = f"but the decimal mark is taken to be {decimal!r}; correct the cell or --decimal"
    elif guessed:
        cause += ", or name the column in --categorical or --ignore"
        cause += " (or give --header-row, if this is no data row)" if place == 0 else ""
    row = place + 1 if rows is None else rows[place]
    raise InputError(f"row {row} of column {cells.name!r} holds {quoted(cells[place])}, {cause}")


def decimal_mark(
    columns: Sequence[pl.Series], usual: str = "", witnesses: Sequence[pl.Series] = ()
) -> str:
    """The one mark under which more cells of these text columns are numbers.

    On a tie, `witnesses` (other columns of the table) decide, and then the mark that is `usual` in
    the file's format. Cells that still have two readings are refused.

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
            raise InputError(f"row {place + 1} of {two_readings(cells.name, cells[place])}")
    return usual or "."


def leading_mark(columns: Sequence[pl.Series]) -> str | None:
    """The mark under which more cells of these text columns are numbers; None on a tie."""
    lead = sum(
        read_numbers(cells, ",").null_count() - read_numbers(cells, ".").null_count()
        for cells in map(_marked, columns)
    )
    return None if lead == 0 else "." if lead > 0 else ","


def doubtful_places(cells: pl.Series, usual: str) -> pl.Series:
    """Where a cell has two readings that the `usual` mark does not settle."""
    places = cells.str.contains(f"[{_OTHER.get(usual, '.,')}]").arg_true()
    marked = cells.gather(places)
    return places.filter(read_numbers(marked, ".") != read_numbers(marked, ","))


def two_readings(name: str, cell: str) -> str:
    """What to say of a doubtful cell."""
    return (
        f"column {name!r} holds {quoted(cell)}, which may be {read_number(cell, '.'):.15g} or "
        f"{read_number(cell, ','):.15g}; give --decimal . or --decimal ,"
    )


def _marked(cells: pl.Series) -> pl.Series:
    return cells.filter(cells.str.contains_any([".", ","]))


def _is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING)


def _first_dirty(cells: pl.Series, values: pl.Series) -> int | None:
    if values.null_count() == cells.null_count():
        return None
    places = (values.is_null() & cells.is_not_null()).arg_true()
    dirty = places.filter(~_is_missing(cells.gather(places)))
    return int(dirty[0]) if len(dirty) else None
