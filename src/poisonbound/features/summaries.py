"""Rows that a spreadsheet adds to a table, such as totals and averages, which are not records."""

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted

_TOTAL = "totals?|totale|summe|gesamt|gesamtergebnis|ergebnis|somme|suma"
_SUMMARY = (
    rf"(?i)^\W*(?:(?:grand|overall) )?(?:{_TOTAL}|sum|average|avg|mean|median|mittelwert"
    r"|durchschnitt|moyenne|promedio|std|stdev|std\.? dev\.?)(?: général| general)?\W*$"
)
_GROUP_TOTAL = rf"(?i)\S (?:{_TOTAL})\W*$"
_SUBTOTAL = r"(?i)^\W*(?:sub-? ?totals?|zwischensumme|sous-total)\W*$"
_EDGE_ROWS = 10
_LEAST_SUMMED = 10


def refuse_summary_rows(table: pl.DataFrame, kinds: dict[str, str]) -> None:
    """Refuse a table with such a row: one total would be learned as a huge normal record."""
    for name, kind in kinds.items():
        if kind in ("category", "ignored") and not table[name].dtype.is_numeric():
            _refuse_named(table[name], throughout=kind == "category" or name == table.columns[0])
    numbers = [table[name] for name, kind in kinds.items() if kind == "number"]
    if numbers and all(map(_ends_in_its_sum, numbers)):
        raise InputError(
            f"row {table.height} holds the sum of the rows above it, like a total; remove it"
        )


def _refuse_named(column: pl.Series, *, throughout: bool) -> None:
    """A word that the column holds again and again is a category, unless it says subtotal.

    Subtotals are sought `throughout` the column, or else only near its ends.
    """
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return
    column = column.cast(pl.String)
    edges = pl.concat([column.head(_EDGE_ROWS), column.tail(_EDGE_ROWS)])
    words = column if throughout else edges
    once = {*edges.filter(edges.str.contains(_SUMMARY))}
    once |= {*words.filter(words.str.contains(_GROUP_TOTAL))}
    if not once and not words.str.contains(_SUBTOTAL).any():
        return
    named = (column.is_in(list(once)) & column.is_unique()) | column.str.contains(_SUBTOTAL)
    if len(places := named.arg_true()):
        rows = ", ".join(f"row {place + 1} ({quoted(column[place])})" for place in places[:5])
        raise InputError(
            f"column {column.name!r} marks a summary of other rows in {rows}; remove every such "
            "row, or change that cell if the row is a real record"
        )


def _ends_in_its_sum(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or len(column) <= _LEAST_SUMMED:
        return False
    values = column.cast(pl.Float64).to_numpy()
    summed = values[:-1][values[:-1] > 0]
    return len(summed) >= _LEAST_SUMMED and bool(np.isclose(values[-1], summed.sum(), 1e-4, 0))
