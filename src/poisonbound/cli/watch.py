"""``poisonbound watch``."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from poisonbound.cli.arguments import Names
from poisonbound.cli.output import warn
from poisonbound.cli.reading import ReadingOptions
from poisonbound.cli.stopping import Stopping
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import positive
from poisonbound.files.writing import refuse_overwrite

if TYPE_CHECKING:
    from poisonbound.families.sphere.detector import Hypersphere
    from poisonbound.files.streams import Batch

MOST_TIME_SAVING = 0.05
WORK = 3e8
"""A batch is kept to so much work, as a signal and a save wait for its end."""


def watch(
    model: Path,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    /,
    *,
    ignore: Names = (),
    save_every: str = "1",
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Answer each record with one JSON line as it arrives, learn it, and keep the model saved.

    Parameters
    ----------
    model
        A file that fit wrote. It is updated.
    file
        A table in any format, or - for standard input.
    ignore
        A column to let pass, though the model has never seen it. Repeatable.
    save_every
        Seconds between saves. A large model is saved less often.
    """
    how, seconds = reading.reading(), positive(save_every, "--save-every", or_zero=True)
    path = None if file == "-" else Path(file)
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise InputError(f"there is no model file {model}; poisonbound fit makes one")
    refuse_overwrite([model], [path])
    with Stopping() as stopping:
        from poisonbound.files.model_columns import ModelColumns
        from poisonbound.files.streams import read_batches
        from poisonbound.monitor.model_file import holding, load

        with holding(model):
            detector = load(model)
            saver = _Saver(detector, model, seconds)
            wanted, sphere = ModelColumns(detector.fitted.encoding, ignore), detector.fitted.sphere
            batches = read_batches(path, wanted, how, sphere.affordable(WORK))
            _answer_and_save(batches, saver, stopping)


class _Saver:
    """Saves a detector now and then, if it has seen records since the last time."""

    def __init__(self, detector: "Hypersphere", path: Path, seconds: float) -> None:
        self.detector, self.path, self.seconds = detector, path, seconds
        self.unsaved = self.failing = False
        self.due = time.monotonic() + seconds

    def save(self) -> None:
        from poisonbound.monitor.model_file import write_model

        if self.unsaved:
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
                warn(
                    f"{error.message}. The last saved model is intact, "
                    "and saving will be tried again."
                )
            self.failing = True
        self.due = start + max(self.seconds, (time.monotonic() - start) / MOST_TIME_SAVING)


def _answer_and_save(batches: Iterable["Batch"], saver: _Saver, stopping: Stopping) -> None:
    """A stream that breaks off keeps what it has taught."""
    try:
        _answer(batches, saver, stopping)
    except OSError as error:
        raise InputError(f"cannot write the answers: {error.strerror or error}") from None
    finally:
        saver.save()


def _answer(batches: Iterable["Batch"], saver: _Saver, stopping: Stopping) -> None:
    from poisonbound.monitor.watcher import Watcher
    from poisonbound.report.watching import record_lines

    watcher, row, read, first_error = Watcher(saver.detector), 1, 0, None
    for batch in batches:
        for note in batch.notes:
            warn(note)
        if len(batch.readable):
            distances, notices = watcher.offer(batch.vectors)
            saver.unsaved |= bool(len(distances))
            stopping.write(record_lines(row, batch.readable, distances, batch.errors))
            for place, notice in notices:
                warn(f"row {row + batch.readable.nonzero()[0][place]}: {notice}")
            row, read = row + len(batch.readable), read + len(distances)
            first_error = first_error or batch.errors.get(0)
        if stopping.asked:
            break
        saver.save_if_due()
    if first_error and not read:
        raise InputError(f"no record could be read. In row 1 of {row - 1:,}, {first_error}")
