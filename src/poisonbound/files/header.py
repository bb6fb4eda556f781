"""Finding the row that names the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from poisonbound.core.errors import InputError
from poisonbound.features.frames import require_distinct
from poisonbound.features.numerals import MISSING, is_numeral
from poisonbound.features.quoting import listed
from poisonbound.features.records import numbered_names

TOP_ROWS = 200
"""How many rows, besides any that --header-row passes over, are searched."""

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """The rows above the data, and a name (perhaps empty) for each field of a data row."""

    rows: int
    names: tuple[str, ...]


def find_header(top: Sequence[Row], asked: int | None) -> Header:
    """The header is the first row that names every well-filled column, but perhaps the first.

    >>> find_header([["Report"], [], ["", "cpu"], ["0", "1.5"], ["1", "2.5"]], None)
    Header(rows=3, names=('', 'cpu'))
    """
    top = [[cell.strip() for cell in row] for row in top]
    filled = [row for row in top[asked or 0 :] if any(row)]
    if asked and not filled:  # A pipe may have sent only its header so far.
        filled = [row for row in top[asked - 1 :] if any(row)]
    if not filled:
        raise InputError(
            f"it has no rows at or below ‹header_row={asked}›" if asked else "it is empty"
        )
    body = filled[len(filled) // 2 :]
    lengths = Counter(map(len, body))
    width = max(lengths, key=lambda length: (lengths[length], length))
    filling = Counter(n for row in body if len(row) == width for n, cell in enumerate(row) if cell)
    used = set(filling)
    if asked == 0:
        return Header(0, tuple(x if n in used else "" for n, x in enumerate(numbered_names(width))))
    place = _header_place(top, filling, body) if asked is None else asked - 1
    names = list(top[place])
    if max(used) < len(names) and not any(names[width:]):
        names = (names + [""] * width)[:width]
    return Header(place + 1, tuple(names))


def _header_place(top: Sequence[Row], filling: Counter[int], body: Sequence[Row]) -> int:
    dense = {column for column, cells in filling.items() if 2 * cells > max(filling.values())}
    needed = dense - {min(filling)} or set(filling) - {min(filling)} or set(filling)
    full = [n for n, row in enumerate(top) if all(c < len(row) and row[c] for c in needed)]
    if not full:
        raise InputError("no row names every column; say which is the header with ‹header_row›")
    numbered = {n for row in body for n, cell in enumerate(row) if is_numeral(cell)}
    # A note above the table can be as wide as the table; an empty row then sets it apart.
    apart = [n for n in full[1:10] if numbered and not any(top[n - 1]) and _is_names(top[n])]
    place = apart[0] if apart and apart[0] < _first_data(top, full) else full[0]
    above_numbers = [cell for n, cell in enumerate(top[place]) if n in numbered]
    if above_numbers and not any(cell and _is_names([cell]) for cell in above_numbers):
        raise InputError(
            f"row {place + 1} ({listed(top[place])}) holds numbers where column names should be; "
            "say which row is the header with ‹header_row›, or give 0 if there is none"
        )
    return place


def _is_names(row: Row) -> bool:
    return not any(is_numeral(cell) or cell.lower() in MISSING for cell in row if cell)


def _first_data(top: Sequence[Row], full: Sequence[int]) -> int:
    """Where two rows running first hold numbers."""
    numbered = {n for n in full if not _is_names(top[n])}
    return min((n for n in numbered if n + 1 in numbered), default=max(numbered, default=0))


def column_names(names: Sequence[str], empty: Sequence[bool]) -> dict[int, str]:
    """The name of each column to keep, by place. One with neither name nor cells is dropped."""
    kept = {n: name or f"unnamed {n + 1}" for n, name in enumerate(names) if name or not empty[n]}
    require_distinct(list(kept.values()))
    return kept
