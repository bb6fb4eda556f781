"""Running a model over arriving records: answering each, learning it, and keeping it saved."""

from collections.abc import Callable, Collection, Iterator
from os import PathLike
from typing import Any

import numpy as np

from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.core.options import as_path
from poisonbound.features.vectors import to_vectors
from poisonbound.files.batches import Batch, batch_of_rows
from poisonbound.files.reading import Reading
from poisonbound.files.streams import read_batches
from poisonbound.files.writing import refuse_overwrite
from poisonbound.monitor.address import Address
from poisonbound.monitor.answers import Answers, Notice
from poisonbound.monitor.exposing import Tally
from poisonbound.monitor.saver import Saver

WORK = 3e8
"""A batch is kept to so much work, as a signal and a save wait for its end."""


class Watcher:
    """A model at work, which `poisonbound.watch` opens.

    Attributes
    ----------
    detector
        The detector, or the group of them, in its present state.
    address
        Where its metrics are served, or None.
    """

    def __init__(
        self,
        tally: Tally,
        saver: Saver,
        ignore: Collection[str],
        reading: Reading,
        address: Address | None,
    ) -> None:
        members = tally.members
        self.detector, self.address = members.detector, address
        self._tally, self._saver, self._reading, self._rows = tally, saver, reading, 0
        self._columns, self._models = members.columns(ignore), list(members.models.values())

    def offer(self, rows: Any) -> Answers:
        """Answer and learn a 2-D array, a table, or one record as a dict.

        A bad row, or one of an unknown group, raises `InputError`, and then none is learned.
        """
        answers = self._answer(batch_of_rows(rows, self._columns))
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
        most = min(model.affordable(WORK) for model in self._models)
        rows, read, first_error = 0, 0, None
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
        first, places, keys = self._rows + 1, np.flatnonzero(batch.readable), batch.keys
        scores, reasons = np.full(len(batch.readable), np.nan), list[tuple[int, str]]()
        for group, rows in _by_group(keys.groups, places):
            model, own, vectors = self._models[group], places[rows], batch.vectors[rows]
            if keys.groups is not None and not model.encoding.all_numbers:
                vectors = to_vectors(batch.table[rows], model.encoding.features)  # Its categories.
            figures, found = model.offer(
                vectors, None if keys.seconds is None else keys.seconds[own]
            )
            scores[own] = figures
            reasons += [(int(own[place]), text) for place, text in found]
            self._tally.counts[group] += len(own), np.count_nonzero(figures > 1), len(found)
        self._rows += len(scores)
        self._tally.errors += len(batch.errors)
        self._saver.unsaved |= bool(len(places))
        notices = tuple(
            Notice(first + place, text, **{name: x[place] for name, x in keys.written.items()})
            for place, text in sorted(reasons)
        )
        return Answers(first, scores, self._models[0].measure, batch.errors, notices, keys.written)


def _by_group(groups: Counts | None, places: Counts) -> Iterator[tuple[int, Any]]:
    """Each group among the records at these places, and which of them are its own, in order."""
    if groups is None:
        yield 0, np.s_[:]
    elif len(places):
        order = np.argsort(groups[places], kind="stable")
        present, starts = np.unique(groups[places][order], return_index=True)
        yield from zip(present.tolist(), np.split(order, starts[1:]), strict=True)
