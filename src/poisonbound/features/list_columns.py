"""Columns in which each cell is a list of numbers, as embeddings are stored."""

from collections.abc import Collection

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CELLS, MAX_COLUMNS
from poisonbound.features.frames import require_distinct
from poisonbound.features.records import element_name

_REMEDY = "or leave the column out with ‹ignore›"


def spread_lists(table: pl.DataFrame, kept: Collection[str] = ()) -> pl.DataFrame:
    """Turn each list column but those that are `kept` into one number column for each place.

    >>> spread_lists(pl.DataFrame({"v": [[1.0, 2.0], None]})).to_dict(as_series=False)
    {'v[0]': [1.0, None], 'v[1]': [2.0, None]}
    """
    lists = [x for x, kind in table.schema.items() if isinstance(kind, pl.List | pl.Array)]
    widths = {name: _width(table[name]) for name in lists if name not in kept}
    if not widths:
        return table
    columns = table.width + sum(widths.values()) - len(widths)
    sizes = ("columns", columns, MAX_COLUMNS), ("cells", columns * table.height, MAX_CELLS)
    for what, size, limit in sizes:
        if size > limit:
            raise InputError(
                f"with a column for each number in its lists, the table's {size:,} {what} are "
                f"past the limit of {limit:,}"
            )
    parts = (_spread(x, widths[x.name]) if x.name in widths else [x] for x in table.iter_columns())
    spread = [column for part in parts for column in part]
    require_distinct([column.name for column in spread])
    return pl.DataFrame(spread)


def _width(column: pl.Series) -> int:
    """The one length that all its lists have."""
    name, inner = column.name, column.dtype.inner  # type: ignore[attr-defined]
    sizes = column.list.len() if column.dtype == pl.List else column.arr.len()
    if not sizes.max():
        raise InputError(f"column {name!r} holds only empty lists; fill them, {_REMEDY}")
    if not (inner.is_numeric() or inner == pl.Boolean):
        raise InputError(
            f"column {name!r} holds lists of {inner}; give one flat list of numbers in each row, "
            + _REMEDY
        )
    usual = int(sizes.drop_nulls().mode().sort()[-1])
    if len(odd := (sizes != usual).arg_true()):
        raise InputError(
            f"row {odd[0] + 1} of column {name!r} is a list of length {sizes[odd[0]]:,}, and the "
            f"usual length is {usual:,}; give every row the same length, {_REMEDY}"
        )
    return usual


def _spread(column: pl.Series, width: int) -> list[pl.Series]:
    names = [element_name(column.name, place) for place in range(width)]
    numbers = column.cast(pl.Array(pl.Float64, width)).to_numpy()
    return pl.from_numpy(numbers, names, orient="row").fill_nan(None).get_columns()
