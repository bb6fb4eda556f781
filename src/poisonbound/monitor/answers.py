"""What a watcher says about a batch of records."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from poisonbound.core.arrays import Flags, Vector
from poisonbound.core.shown import Shown


class Notice(NamedTuple):
    """Something that deserves a person's attention, and the record that prompted it."""

    row: int
    text: str
    time: str | None = None
    group: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Answers(Shown):
    """The detector's answers to a batch of records.

    Attributes
    ----------
    first_row
        The number of the first record. A watcher counts all its records from 1.
    scores, measure
        Each record's figure before it was learned, NaN if it is unreadable, and that figure's name:
        a hypersphere's ``distance`` in radii, or a metric detector's ``score``.
    errors
        Why each unreadable record could not be read, by its place in the batch.
    keys
        The records' ``time`` and ``group`` as they were written, where the model has them.
    """

    view = "watching:AnswersView"

    first_row: int
    scores: Vector
    measure: str
    errors: dict[int, str]
    notices: tuple[Notice, ...]
    keys: dict[str, pl.Series]

    @property
    def accepted(self) -> Flags:
        """Which records were accepted. The others raise an alarm."""
        return self.scores <= 1
