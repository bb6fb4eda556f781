"""A fast path for one row of plain numbers and strings, as a service offers them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_MAGNITUDE
from poisonbound.features.feature import Feature
from poisonbound.features.records import coordinates

_NUMBERS = {float, int, np.float64, np.float32, np.int64, np.int32}
_WORDS = {str, int}


def names_and_cells(row: Any) -> tuple[tuple[Any, ...], Sequence[Any]] | None:
    """The contents of a dict, a pandas Series or a one-row DataFrame. None for anything else."""
    match type(row).__module__.partition(".")[0], type(row).__name__:
        case "builtins", "dict":
            return tuple(row), list(row.values())
        case "pandas", "Series":
            return tuple(row.index.to_numpy()), row.tolist()
        case "pandas", "DataFrame" if len(row) == 1:
            return tuple(row.columns.to_numpy()), row.to_numpy(dtype=object)[0].tolist()
        case "polars", "DataFrame" if len(row) == 1:
            return tuple(row.columns), row.row(0)
    return None


@dataclass(frozen=True, eq=False)
class RowLayout:
    """Where each feature stands in rows that have the same column names.

    Attributes
    ----------
    numeric, numbers
        The coordinates of the number features, and the places of their cells.
    words
        Each category or text feature, with its coordinates and the place of its cell.
    """

    width: int
    numeric: np.typing.NDArray[np.intp]
    numbers: list[int]
    words: list[tuple[Feature, slice, int]]

    @staticmethod
    def of(features: Sequence[Feature], columns: Sequence[str]) -> "RowLayout":
        """The layout of rows with these columns, which include every feature."""
        places = {name: place for place, name in enumerate(columns)}
        start, numeric, numbers, words = 0, [], [], []
        for feature in features:
            if feature.kind == "number":
                numeric.append(start)
                numbers.append(places[feature.name])
            else:
                words.append((feature, slice(start, start + feature.width), places[feature.name]))
            start += feature.width
        return RowLayout(start, np.array(numeric, np.intp), numbers, words)

    def encode(self, cells: Sequence[Any]) -> Vector | None:
        """The row's vector, or None if a cell needs the general path to convert or refuse it."""
        numbers, vector = [cells[place] for place in self.numbers], np.zeros(self.width)
        if not _NUMBERS.issuperset(map(type, numbers)):
            return None
        try:
            vector[self.numeric] = numbers
            for feature, block, place in self.words:
                if type(cells[place]) not in _WORDS:
                    return None
                vector[block] = coordinates(feature, cells[place])
        except (InputError, OverflowError):
            return None
        return vector if np.abs(vector).max() <= MAX_MAGNITUDE else None
