"""The values that each column may take, in the data's own units."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import listed
from poisonbound.features.records import is_table

TAIL_ROWS = 10
LEAST_ORDERED = 20
"""A column that rises through this many rows is a row number or a time."""


@dataclass(frozen=True, eq=False)
class Ranges:
    """A column that is in neither `numbers` nor `categories` may take any value.

    Attributes
    ----------
    names
        All the columns. Those of an array are numbered from 0.
    numbers
        Each numeric column's least and greatest value.
    optional
        The columns that may be missing, since they were in some vetted row.
    """

    names: tuple[Hashable, ...]
    numbers: Mapping[Hashable, tuple[float, float]]
    categories: Mapping[Hashable, frozenset[Any]]
    optional: frozenset[Hashable]

    @staticmethod
    def fit(rows: Any, false_alarms: float, ignore: Collection[Hashable] = ()) -> "Ranges":
        """Ranges that together leave about this share of similar rows outside."""
        columns = columns_of(rows)
        if unknown := [str(name) for name in ignore if name not in columns]:
            raise InputError(f"‹ignore› names {listed(unknown)}, which the vetted rows lack")
        numbers, categories, optional = {}, {}, set()
        share = false_alarms / max(len(columns) - len(ignore), 1)
        for name, column in columns.items():
            values = column[~_missing(column)]
            if name in ignore or not len(values) or column.dtype.kind in "mM":
                continue
            if len(values) < len(column):
                optional.add(name)
            if column.dtype.kind in "biuf" or all(isinstance(x, Real) for x in values):
                if len(columns) == 1 or not _is_counting(values.astype(float)):
                    numbers[name] = _range(name, values.astype(float), share / 2)
            elif known := _categories(values, false_alarms):
                categories[name] = known
        return Ranges(tuple(columns), numbers, categories, frozenset(optional))

    def excess(self, rows: Any) -> Vector | float:
        """How far outside each row lies, in widths of the range. Zero or less is inside."""
        if not (self.numbers or self.categories):
            return 0.0
        values, columns = self._read(rows)
        low, high, widths, if_missing = self._arrays
        beyond = np.maximum(values - high, low - values) / widths
        excess: Vector = np.where(np.isnan(beyond), if_missing, beyond).max(axis=1, initial=0)
        for name, known in self.categories.items():
            is_known = np.fromiter(map(known.__contains__, columns[name].tolist()), bool)
            if name in self.optional:
                is_known |= _missing(columns[name])
            excess = np.maximum(excess, ~is_known)
        return excess

    def holds(self, record: Mapping[Hashable, Any]) -> bool:
        """Whether one record, in River's form, lies inside."""
        for name, (low, high) in self.numbers.items():
            value = record.get(name)
            if (value is None or not low <= value <= high) and not self._may_lack(name, value):
                return False
        for name, known in self.categories.items():
            if (value := record.get(name)) not in known and not self._may_lack(name, value):
                return False
        return True

    def _may_lack(self, name: Hashable, value: Any) -> bool:
        return name in self.optional and (value is None or value != value)

    @cached_property
    def _arrays(self) -> tuple[Vector, Vector, Vector, Vector]:
        low, high = np.array([*self.numbers.values()]).reshape(-1, 2).T
        if_missing = np.array([name not in self.optional for name in self.numbers], float)
        return low, high, np.where(high > low, high - low, 1), if_missing

    def _read(self, rows: Any) -> tuple[Matrix, Mapping[Hashable, NDArray[Any]]]:
        """The numeric columns as a matrix, and at least the categorical ones by name."""
        width, is_numbered = len(self.names), self.names == tuple(range(len(self.names)))
        if len(self.numbers) == width:
            is_alike = not is_table(rows) or tuple(rows.columns) == self.names
            if (
                is_alike
                and (cells := np.asarray(rows)).dtype.kind in "biuf"
                and cells.shape[1:] == (width,)
            ):
                return cells, {}
        columns = columns_of(rows)
        if _is_dicts(rows):  # A key that no dict has is a missing value in each.
            columns = dict.fromkeys(self.names, np.full(len(rows), None)) | columns
        elif len(columns) == width and (is_numbered or not is_table(rows)):
            columns = dict(zip(self.names, columns.values(), strict=True))
        elif not is_table(rows):
            raise InputError(
                f"the rows have {len(columns)} columns, and the vetted ones had {width}"
            )
        if lacking := [str(x) for x in (*self.numbers, *self.categories) if x not in columns]:
            raise InputError(f"the rows lack {listed(lacking)}, which the vetted rows had")
        values = np.empty((len(next(iter(columns.values()))), len(self.numbers)), order="F")
        for place, name in enumerate(self.numbers):
            values[:, place] = columns[name]
        return values, columns


def columns_of(rows: Any) -> dict[Hashable, NDArray[Any]]:
    """The columns of a table, a 2-D array or a list of dicts. Text and sparse rows have none."""
    if is_table(rows):
        import narwhals

        table = narwhals.from_native(rows, eager_only=True)
        return {column.name: _as_array(column) for column in table.iter_columns()}
    if _is_dicts(rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: np.fromiter((row.get(name) for row in rows), object) for name in names}
    cells = np.asarray(rows, object) if isinstance(rows, list) else np.asarray(rows)
    return dict(enumerate(cells.T)) if cells.ndim == 2 else {}


def upper_limit(values: Vector, share: float) -> float:
    """A value that about this share of similar values exceed.

    Where there are too few values for a quantile, an exponential tail is fitted to the largest.

    >>> upper_limit(np.arange(1.0, 100), 0.02), round(upper_limit(np.arange(1.0, 100), 0.001), 1)
    (98.0, 111.7)
    """
    ordered, expected = np.sort(values)[::-1], share * (len(values) + 1)
    if expected >= 1:
        return float(ordered[int(expected) - 1])
    tail = ordered[: TAIL_ROWS + 1]
    scale = float((tail - tail[-1]).sum()) / max(len(tail) - 1, 1)
    return float(tail[0]) - scale * math.log(expected)


def _range(name: Hashable, values: Vector, share: float) -> tuple[float, float]:
    """Widened to round numbers, so that the range which is printed is the one in force."""
    if not np.isfinite(values).all():
        raise InputError(f"column {name!r} of the vetted rows holds an infinite value")
    low, high = -upper_limit(-values, share), upper_limit(values, share)
    if low == high and low.is_integer():
        return low + 0.0, high + 0.0
    slack = 1e-6 * abs(low) * (low == high)  # The same constant in single precision must pass.
    digits = 2 - math.floor(math.log10(high - low + 2 * slack))
    low, high, step = low - slack, high + slack, 10.0**-digits
    below, above = round(low, digits), round(high, digits)
    below, above = below - step * (below > low), above + step * (above < high)
    return round(below, digits) + 0.0, round(above, digits) + 0.0


def _categories(values: NDArray[Any], false_alarms: float) -> frozenset[Any]:
    """None if new ones are common, which shows in the share of values that are seen only once."""
    counts = Counter(values.tolist())
    is_open = sum(count == 1 for count in counts.values()) > false_alarms * len(values)
    return frozenset(() if is_open else counts)


def _is_dicts(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and isinstance(rows[0], Mapping)


def _is_counting(values: Vector) -> bool:
    steps = np.diff(values)
    return len(values) >= LEAST_ORDERED and bool((steps > 0).all() or (steps < 0).all())


def _as_array(column: Any) -> NDArray[Any]:
    values: NDArray[Any] = column.to_numpy()
    if values.dtype == object and column.null_count():  # pandas' NA cannot be compared.
        return np.where(column.is_null().to_numpy(), np.array(None), values)
    return values


def _missing(column: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((column != column) | (column.dtype == object and np.equal(column, None)))  # type: ignore[call-overload]
