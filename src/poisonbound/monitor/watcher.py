"""Running a detector over arriving records: answering each, learning it, and saving the model."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from poisonbound.core.arrays import Flags, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.core.options import as_path
from poisonbound.core.shown import Shown
from poisonbound.families.sphere.detector import Hypersphere
from poisonbound.features.frames import as_frame
from poisonbound.features.records import is_record, is_table
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.reading import Reading
from poisonbound.files.streams import Batch, read_batches
from poisonbound.files.writing import refuse_overwrite
from poisonbound.monitor.model_file import write_model
from poisonbound.monitor.noticing import Noticing

MOST_TIME_SAVING = 0.05
WORK = 3e8
"""A batch is kept to so much work, as a signal and a save wait for its end."""


class Notice(NamedTuple):
    """A warning that the traffic is drifting, and the row that prompted it."""

    row: int
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Answers(Shown):
    """The detector's answers to a batch of records.

    Attributes
    ----------
    first_row
        The number of the first record. A watcher counts all its records from 1.
    distances
        Each record's distance from the centre in radii, before it was learned. NaN if unreadable.
    errors
        Why each unreadable record could not be read, by its place in the batch.
    """

    view = "watching:AnswersView"

    first_row: int
    distances: Vector
    errors: dict[int, str]
    notices: tuple[Notice, ...]

    @property
    def accepted(self) -> Flags:
        """Which records were accepted. The others raise an alarm."""
        return self.distances <= 1


class Watcher:
    """A detector at work, which `poisonbound.watch` opens. `detector` is its present state."""

    def __init__(
        self,
        detector: Hypersphere,
        path: Path | None,
        ignore: Collection[str],
        save_every: float,
        reading: Reading,
    ) -> None:
        self.detector, self._reading, self._rows = detector, reading, 0
        self._columns = ModelColumns(detector.fitted.encoding, ignore)
        self._noticing, self._saver = Noticing(detector), _Saver(detector, path, save_every)

    def offer(self, rows: Any) -> Answers:
        """Answer and learn a 2-D array, a table, or one record as a dict.

        A bad row raises `InputError`, and then none is learned.
        """
        if (ignored := self._columns.ignored) and is_table(rows):
            rows = as_frame(rows).drop(set(ignored) - {*self._columns.encoding.names}, strict=False)
        elif ignored and is_record(rows):
            names = self._columns.encoding.names
            rows = {x: cell for x, cell in rows.items() if x in names or x not in ignored}
        vectors = self._columns.encoding.encode(rows)
        answers = self._answer(Batch(np.ones(len(vectors), bool), vectors, {}))
        self._saver.save_if_due()
        return answers

    def read(
        self, file: str | PathLike[str] | None = None, until: Callable[[], bool] = lambda: False
    ) -> Iterator[Answers]:
        """Answer and learn the records of a file, a pipe or standard input, as they arrive.

        An unreadable record is rejected with its error. `until` is asked between batches and while
        waiting, and ends the reading once it is true.
        """
        path = None if file is None else as_path(file, "the file")
        refuse_overwrite([self._saver.path], [path])
        most, rows, read, first_error = self.detector.fitted.sphere.affordable(WORK), 0, 0, None
        for batch in read_batches(path, self._columns, self._reading, most):
            for note in batch.notes:
                log_warning(note)
            if len(batch.readable):
                rows, read = rows + len(batch.readable), read + len(batch.vectors)
                first_error = first_error or batch.errors.get(0)
                yield self._answer(batch)
            if until():
                break
            self._saver.save_if_due()
        if first_error and not read:
            raise InputError(f"no record could be read. In row 1 of {rows:,}, {first_error}")

    def save(self) -> None:
        """Save the model file now, if there is one and it has changed."""
        self._saver.save()

    def _answer(self, batch: Batch) -> Answers:
        first, places = self._rows + 1, np.flatnonzero(batch.readable)
        distances = np.full(len(batch.readable), np.nan)
        distances[places], found = self._noticing.offer(batch.vectors)
        self._rows += len(distances)
        self._saver.unsaved |= bool(len(places))
        notices = tuple(Notice(first + int(places[place]), text) for place, text in found)
        return Answers(first, distances, batch.errors, notices)


class _Saver:
    """Saves a detector now and then, if it has seen records since the last time."""

    def __init__(self, detector: Hypersphere, path: Path | None, seconds: float) -> None:
        self.detector, self.path, self.seconds = detector, path, seconds
        self.unsaved = self.failing = False
        self.due = time.monotonic() + seconds

    def save(self) -> None:
        if self.unsaved and self.path:
            write_model(self.detector, self.path)
        self.unsaved = self.failing = False

    def save_if_due(self) -> None:
        """A full disk is reported once, and stops no answers."""
        if not self.unsaved or (start := time.monotonic()) < self.due:
            return
        try:
            self.save()
        except InputError as error:
            if not self.failing:
                log_warning(
                    f"{error.message}. The last saved model is intact, "
                    "and saving will be tried again."
                )
            self.failing = True
        self.due = start + max(self.seconds, (time.monotonic() - start) / MOST_TIME_SAVING)
