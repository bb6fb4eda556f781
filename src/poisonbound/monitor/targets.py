"""The targets that a saved model is asked about."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from poisonbound.features.encoding import Encoding
from poisonbound.features.frames import as_frame
from poisonbound.features.records import is_table
from poisonbound.files.file_errors import naming
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.reading import Reading
from poisonbound.files.source import paths_in, read_target_table


def target_records(
    encoding: Encoding, targets: Any, ignore: Sequence[str], reading: Reading
) -> pl.DataFrame:
    """The model's columns of the targets, whether they are rows or files."""

    def records(table: pl.DataFrame) -> pl.DataFrame:
        return encoding.records(ModelColumns(encoding, ignore).of(table))

    if targets is None:
        return pl.DataFrame(schema=dict.fromkeys(encoding.names, pl.String))
    if not (paths := paths_in(targets)):
        return records(as_frame(targets)) if is_table(targets) else encoding.records(targets)
    tables, text, numbers = [], (*encoding.roles.as_written, *ignore), encoding.roles.as_numbers
    for path in paths:
        table = read_target_table(path, reading, text=text, numbers=numbers)
        with naming(path):
            tables.append(records(table) if is_table(table) else encoding.records(table))
    return pl.concat(tables)
