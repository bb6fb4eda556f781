"""Saving a model now and then, while its records keep being answered."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.files.model_arrays import Parts
from poisonbound.monitor.groups import Members
from poisonbound.monitor.model_file import snapshot, write_snapshot

MOST_TIME_SAVING = 0.05


class Saver:
    """The stream waits only while the state is copied. Another thread writes that copy."""

    def __init__(self, members: Members, path: Path | None, seconds: float) -> None:
        self.members, self.path, self.seconds = members, path, seconds
        self.unsaved = self._failing = False
        self._due = time.monotonic() + seconds
        self._thread = ThreadPoolExecutor(1, "poisonbound-save")
        self._writing: Future[None] | None = None

    def save(self) -> None:
        """Save now, if anything was learned since the last save, and wait for it."""
        if self._writing:
            self.unsaved |= self._writing.exception() is not None
            self._writing = None
        if self.unsaved and self.path:
            write_snapshot(self.members.by, snapshot(self.members), self.path)
        self.unsaved = self._failing = False

    def save_if_due(self) -> None:
        """Start a save if it is time for one, and the last one has ended."""
        if self._writing and self._writing.done():
            self._collect(self._writing)
        if self.path and self.unsaved and not self._writing and time.monotonic() >= self._due:
            start, self.unsaved = time.monotonic(), False
            self._writing = self._thread.submit(
                self._write, snapshot(self.members), self.path, start
            )

    def close(self) -> None:
        """Save for the last time."""
        with self._thread:
            self.save()

    def _write(self, parts: dict[str, Parts], path: Path, start: float) -> None:
        try:
            write_snapshot(self.members.by, parts, path)
        finally:
            parts.clear()
            self._due = start + max(self.seconds, (time.monotonic() - start) / MOST_TIME_SAVING)

    def _collect(self, writing: Future[None]) -> None:
        """A full disk is reported once, and stops no answers."""
        try:
            writing.result()
            self._failing = False
        except InputError as error:
            if not self._failing:
                log_warning(
                    f"{error.message}. The last saved model is intact, "
                    "and saving will be tried again."
                )
            self.unsaved = self._failing = True
        self._writing = None
