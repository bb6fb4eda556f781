"""The frozen map between a user's records and feature vectors.

Arrays of numbers pass through without loading polars or narwhals.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.directions import unit_rows
from poisonbound.core.domain import Domain
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import Rows
from poisonbound.features.feature import Feature
from poisonbound.features.known_strings import KnownStrings
from poisonbound.features.one_row import RowLayout, names_and_cells
from poisonbound.features.quoting import listed
from poisonbound.features.records import (
    as_matrix,
    cells_of,
    coordinates,
    element_name,
    is_record,
    is_table,
    numbered_names,
    text_of,
)
from poisonbound.features.roles import Roles

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Encoding:
    """The feature columns of a table, and how each becomes coordinates.

    Attributes
    ----------
    left_out
        Columns that are not features. A table may hold them or not.
    named
        False if it was fitted on an array. Its columns are then x1, x2, …, and a table with other
        names is taken in its own order.
    cosine
        Whether each vector is scaled to length 1. The detector's geometry decides it.

    >>> import polars as pl
    >>> encoding = Encoding.fit(pl.DataFrame({"bytes": [5.0, 7.0], "protocol": ["udp", "tcp"]}))
    >>> encoding.coordinate_names
    ('bytes', 'protocol=tcp', 'protocol=udp', 'protocol=(unseen)')
    >>> encoding.encode_record({"protocol": "icmp", "bytes": 6})
    array([6., 0., 0., 1.])
    """

    features: tuple[Feature, ...]
    left_out: tuple[str, ...] = ()
    named: bool = True
    cosine: bool = False

    @staticmethod
    def fit(rows: Any, roles: Roles = Roles()) -> "Encoding":
        """Learn the columns' kinds and categories from a table, a 2-D array or a nested list."""
        if not is_table(rows):
            return _fit_array(as_matrix(rows).shape[1], roles)
        from poisonbound.features.frames import as_frame
        from poisonbound.features.kinds import column_kinds, fit_features
        from poisonbound.features.list_columns import spread_lists
        from poisonbound.features.vectors import typed

        table = spread_lists(as_frame(rows), roles.options())
        kinds = column_kinds(table, roles)
        left_out = tuple(name for name in table.columns if name not in kinds.features)
        features = fit_features(table, kinds, roles)
        for feature in features:
            if feature.unit:
                typed(table[feature.name], "number")  # This refuses a cell in any other unit.
        return Encoding(features, left_out)

    def by_direction(self) -> "Encoding":
        """The encoding for the cosine geometry, which takes two or more free number columns."""
        if others := [each.name for each in self.features if each.kind != "number"]:
            raise InputError(
                f"‹geometry=cosine› takes only numbers; leave out {listed(others)} with ‹ignore›"
            )
        if self.width < 2:
            raise InputError("‹geometry=cosine› needs at least two number columns")
        if self.domain(np.zeros(self.width)).restricted:
            raise InputError(
                "‹integer› and ‹valid› cannot go with ‹geometry=cosine›, which ignores a record's "
                "length"
            )
        return replace(self, cosine=True)

    @cached_property
    def width(self) -> int:
        """How many coordinates a vector has."""
        return sum(feature.width for feature in self.features)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The feature columns."""
        return tuple(feature.name for feature in self.features)

    @property
    def coordinate_names(self) -> tuple[str, ...]:
        """A name for each coordinate."""
        return tuple(name for feature in self.features for name in feature.coordinate_names)

    @property
    def numeric(self) -> Flags:
        """For each coordinate, whether it is a number column."""
        return self._spread([feature.kind == "number" for feature in self.features])

    @property
    def has_text(self) -> bool:
        """Whether some column is hashed, so that decoding needs a `KnownStrings`."""
        return any(feature.kind == "text" for feature in self.features)

    @cached_property
    def text_blocks(self) -> dict[str, slice]:
        """The coordinates of each text column."""
        return {each.name: self.block(each.name) for each in self.features if each.kind == "text"}

    @cached_property
    def all_numbers(self) -> bool:
        """Whether a record and its vector are the same thing."""
        return all(feature.kind == "number" for feature in self.features)

    @cached_property
    def _plain_numbers(self) -> bool:
        return self.all_numbers and not any(feature.unit for feature in self.features)

    @property
    def roles(self) -> Roles:
        """The roles under which a table with these features is fitted to the same kinds."""
        numbers = [each for each in self.features if each.kind == "number"]
        return Roles(
            text=[each.name for each in self.features if each.kind == "text"],
            categorical=[each.name for each in self.features if each.kind == "category"],
            integer=[each.name for each in numbers if each.integer],
            valid=[(each.name, each.low, each.high) for each in numbers],
        )

    def encode(self, rows: Any) -> Matrix:
        """C-contiguous vectors of shape (n, width). A table's columns are matched by name.

        A dict or a pandas Series is one row. An array of `width` columns is taken as already
        encoded, and only its shape is checked.
        """
        return unit_rows(self._vectors(rows)) if self.cosine else self._vectors(rows)

    def _vectors(self, rows: Any) -> Matrix:
        if is_record(rows):
            return self._vector(rows)[None]
        if not is_table(rows) and (self._plain_numbers or _is_encoded(rows, self.width)):
            return as_matrix(rows, self.width)
        if (vector := self._plain_row(rows)) is not None:
            return vector[None]
        from poisonbound.features.vectors import to_vectors

        return to_vectors(self.records(rows), self.features)

    def encode_lazily(self, rows: Any) -> Rows:
        """`encode`, except that a large table with many categories gives `LazyRows`."""
        if self.all_numbers or not is_table(rows) or names_and_cells(rows):
            return self.encode(rows)
        from poisonbound.features.vectors import to_rows

        return to_rows(self.records(rows), self.features)

    def records(self, rows: Any) -> "pl.DataFrame":
        """The feature columns of these rows, checked, typed and in this encoding's order."""
        from poisonbound.features.frames import as_frame, frame_of_cells, frame_of_numbers
        from poisonbound.features.list_columns import spread_lists
        from poisonbound.features.vectors import complete

        if is_record(rows):
            rows = [[*map(self._cells(rows).get, self.names)]]
        if is_table(rows):
            table = spread_lists(as_frame(rows), self.left_out)
        elif self.all_numbers and _is_encoded(rows, self.width):
            table = frame_of_numbers(as_matrix(rows, self.width), self.names)
        else:
            table = frame_of_cells(rows, self.names)
        renamed = self.match(table.columns)
        return complete(table.rename(renamed) if renamed else table, self.features)

    def encode_record(self, record: Any) -> Vector:
        """One record: its values in order (as text too), a mapping, or a table of one row."""
        return unit_rows(self._vector(record)[None])[0] if self.cosine else self._vector(record)

    def _vector(self, record: Any) -> Vector:
        if not self.all_numbers and _is_encoded(record, self.width):
            return self._checked(record)
        if (vector := self._plain_row(record)) is not None:
            return vector
        cells = self._cells(record)
        if is_table(record):
            return self._vectors(record).ravel()
        return np.concatenate([coordinates(each, cells[each.name]) for each in self.features])

    def _plain_row(self, row: Any) -> Vector | None:
        """One row's vector by the fast path, which matches the same column names only once."""
        if self._lists or (contents := names_and_cells(row)) is None:
            return None
        names, cells = contents
        if (layout := self._last_layout.get(names)) is None:
            columns = [str(name) for name in names]
            if len(set(columns)) < len(columns):
                return None
            renamed = self.match(columns)
            layout = RowLayout.of(self.features, [renamed.get(name, name) for name in columns])
            self._last_layout.clear()
            self._last_layout[names] = layout
        return layout.encode(cells)

    @cached_property
    def _lists(self) -> list[str]:
        """The list columns that some features come from."""
        first = element_name("", 0)
        return [name.removesuffix(first) for name in self.names if name.endswith(first)]

    @cached_property
    def _last_layout(self) -> dict[tuple[Any, ...], RowLayout]:
        return {}

    def _checked(self, values: Any) -> Vector:
        vector: Vector = as_matrix([values], self.width)[0]
        if not np.isfinite(vector).all():
            raise InputError("the record holds a value that is not finite")
        return vector

    def strings_of(self, record: Any) -> dict[str, list[str]]:
        """One record's text columns. A record that is already encoded has lost them."""
        if not self.has_text or _is_encoded(record, self.width):
            return {}
        cells = self._cells(record)
        return {name: [text_of(cells[name])] for name in self.text_blocks}

    def decode(
        self, vectors: Matrix, like: Any = None, phrases: KnownStrings | None = None
    ) -> "pl.DataFrame":
        """Records in the table's own names and units. `like` names any category never seen."""
        from poisonbound.features.frames import cell_text
        from poisonbound.features.vectors import to_records

        cells = {} if like is None or _is_encoded(like, self.width) else self._cells(like)
        unseen = {name: cell_text(cell) for name, cell in cells.items()}
        return to_records(as_matrix(vectors, self.width), self.features, unseen, phrases)

    def domain(self, target: Vector) -> Domain:
        """Which vectors can be sent. A category never seen can, if the target has one."""
        one_hot = self._spread([feature.kind == "category" for feature in self.features])
        low = np.where(one_hot, 0.0, self._spread([feature.low for feature in self.features]))
        high = np.where(one_hot, 1.0, self._spread([feature.high for feature in self.features]))
        integer = one_hot | self._spread([feature.integer for feature in self.features])
        blocks = [self.block(each.name) for each in self.features if each.kind == "category"]
        groups = np.array([(block.start, block.stop) for block in blocks], np.int64).reshape(-1, 2)
        unseen = groups[:, 1] - 1
        high[unseen] = target[unseen] > 0
        return Domain(low, high, integer, groups)

    def block(self, name: str) -> slice:
        """The coordinates of one feature column."""
        place = self.names.index(name)
        start = sum(feature.width for feature in self.features[:place])
        return slice(start, start + self.features[place].width)

    def match(self, columns: Collection[str]) -> dict[str, str]:
        """Refuse unknown and missing features. Returns any renaming that these columns need."""
        given, known = set(columns), {*self.names, *self.left_out}
        if not self.named and len(given) == len(self.names) and given != known:
            return dict(zip(columns, self.names, strict=True))
        faults = {
            "unknown": [name for name in columns if name not in known],
            "missing": [name for name in self.names if name not in given],
        }
        if said := [f"{fault} column {listed(names)}" for fault, names in faults.items() if names]:
            raise InputError(f"{'; '.join(said)}: the features are {listed(self.names)}")
        return {}

    def to_json(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold."""
        features = [feature.to_json() for feature in self.features]
        return {"features": features, "left_out": list(self.left_out), "named": self.named}

    @staticmethod
    def from_json(document: Mapping[str, Any]) -> "Encoding":
        """The inverse of `to_json`."""
        features = tuple(map(Feature.from_json, document["features"]))
        return Encoding(features, tuple(document["left_out"]), bool(document["named"]))

    def _cells(self, record: Any) -> Mapping[str, Any]:
        cells = cells_of(record, self.names)
        for name in (x for x in self._lists if isinstance(cells.get(x), list | tuple | np.ndarray)):
            places = {element_name(name, place): x for place, x in enumerate(cells[name])}
            cells = {key: cell for key, cell in cells.items() if key != name} | places
        renamed = self.match(cells)
        return {renamed[name]: cell for name, cell in cells.items()} if renamed else cells

    def _spread(self, values: list[Any]) -> NDArray[Any]:
        return np.repeat(values, [feature.width for feature in self.features])


def _fit_array(width: int, roles: Roles) -> Encoding:
    if roles.as_written:
        raise InputError("an array holds only numbers; give a table for columns of other kinds")
    names = numbered_names(width)
    roles.check(names)
    features = (Feature(x, "number", (), x in roles.integer, *roles.limits(x)) for x in names)
    return Encoding(tuple(features), named=False)


def _is_encoded(values: Any, width: int) -> bool:
    """Whether this is a vector, or an array of them, rather than a raw record."""
    return (
        isinstance(values, np.ndarray)
        and values.dtype.kind == "f"
        and values.shape[-1:] == (width,)
    )
