"""Feature vectors in the form in which a probed detector is given them."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from poisonbound.core.arrays import Matrix
from poisonbound.features.encoding import Encoding
from poisonbound.geometry.linear import LinearMap, mean_of, scaled

Form: TypeAlias = Literal["pandas", "polars", "scaled", "euclidean"]
"""The user's own rows in a table of that library, or numbers only in that geometry."""


def own_form(rows: object) -> Form:
    """Polars for those who gave a polars table or lack pandas, which most pipelines expect."""
    return "polars" if isinstance(rows, pl.DataFrame) or not find_spec("pandas") else "pandas"


@dataclass(frozen=True, eq=False)
class Presenter:
    """Makes a table, an array if the columns have no names, or for River a list of dicts.

    With `units`, the detector gets numbers only: categories are one-hot, and tables are arrays.
    """

    encoding: Encoding
    form: Form
    streams: bool
    units: LinearMap | None = None

    @staticmethod
    def of(encoding: Encoding, normal: Matrix, form: Form, *, streams: bool) -> "Presenter":
        """Scaled columns are standard scores or, as River's trees assume, lie from 0 to 1."""
        if form not in ("scaled", "euclidean"):
            return Presenter(encoding, form, streams)
        numeric = encoding.numeric & (form == "scaled")
        if streams:
            spans, origin = np.ptp(normal, axis=0), normal.min(axis=0)
            units = LinearMap.diagonal(1 / np.where(numeric & (spans > 0), spans, 1))
        else:
            units, origin = scaled(normal, numeric), mean_of(normal)
        units = units._replace(origin=np.where(numeric, origin, 0))
        return Presenter(encoding, form, streams, units)

    def __call__(self, records: Matrix) -> Any:
        encoding = self.encoding
        if self.units is None and not encoding.all_numbers:
            return self.table(encoding.decode(records))
        numbers = records if self.units is None else self.units.apply(records)
        if self.streams:
            names = encoding.coordinate_names
            return [dict(zip(names, row, strict=True)) for row in numbers.tolist()]
        if self.units is not None or not encoding.named:
            return numbers
        return self.table(pl.from_numpy(numbers, encoding.names, orient="row"))

    def table(self, records: pl.DataFrame) -> Any:
        """The same for records in their own columns."""
        if self.streams:
            return records.to_dicts()
        if not self.encoding.named:
            return records.to_numpy()
        if self.form == "polars":
            return records
        import pandas as pd

        # Polars' own conversion needs pyarrow.
        return pd.DataFrame({column.name: column.to_numpy() for column in records})
