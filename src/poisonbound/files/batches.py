"""Records that are ready for a model, whether they came from a stream or from a caller."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.features.frames import as_frame, frame_of_cells
from poisonbound.features.quoting import listed
from poisonbound.features.records import is_record, is_table
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.record_keys import Keys, read_keys


class Batch(NamedTuple):
    """Records in order: which are readable, the vectors of those, and why the others are not.

    Attributes
    ----------
    table
        The readable records' typed features, for a model with groups.
    notes
        The warnings that the file itself carries.
    """

    readable: Flags
    vectors: Matrix
    errors: dict[int, str]
    keys: Keys = Keys({})
    table: pl.DataFrame = pl.DataFrame()
    notes: tuple[str, ...] = ()


def batch_of_rows(rows: Any, wanted: ModelColumns) -> Batch:
    """A caller's array, table or single record. If any row is bad, all are refused."""
    encoding, errors = wanted.encoding, dict[int, str]()
    spare = set(wanted.ignored) - {*encoding.names, *wanted.keys}
    if is_table(rows):
        rows = as_frame(rows).drop(spare, strict=False) if spare or wanted.keys else rows
        keyed = rows[:, list(wanted.key_places(rows.columns).values())] if wanted.keys else None
    elif is_record(rows):
        rows = {name: cell for name, cell in rows.items() if name not in spare}
        names = list(wanted.key_places(list(rows)))
        keyed = frame_of_cells([[rows[name] for name in names]], names) if names else None
    elif wanted.required != encoding.names:
        raise InputError(f"the rows must be a table with the columns {listed(wanted.required)}")
    else:
        keyed = None
    keys = Keys({}) if keyed is None else read_keys(keyed, wanted, errors)
    if errors:
        raise InputError(f"in row {min(errors) + 1:,}, {errors[min(errors)]}")
    vectors = encoding.encode(rows)
    table = encoding.records(rows) if wanted.by and not encoding.all_numbers else pl.DataFrame()
    return Batch(np.ones(len(vectors), bool), vectors, {}, keys, table)
