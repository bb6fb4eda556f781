"""Stopping between two batches, so that the saved model has learned just what was answered."""

import os
import signal
import sys
import threading
from contextlib import ExitStack
from types import FrameType
from typing import Self

from poisonbound.cli.output import abandon_output

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
GRACE = 3.0
"""After a signal, a reader that takes no output is waited for this many seconds."""


class Stopping:
    """While it is entered, a signal or a closed standard output only sets `asked`."""

    def __init__(self) -> None:
        self.asked = False
        self._writing = False
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                    self._undo.callback(signal.signal, number, signal.signal(number, self._ask))
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def write(self, data: bytes) -> None:
        """Write and flush. A failure other than the reader's going away is raised."""
        try:
            try:
                self._writing = True
                while data:  # Unbuffered output takes only a part if a signal arrives.
                    data = data[sys.stdout.buffer.write(data) :]
                sys.stdout.buffer.flush()
            finally:
                self._writing = False
        except OSError as error:
            self.asked = True
            abandon_output()
            if not isinstance(error, BrokenPipeError):
                raise

    def _ask(self, number: int, _: FrameType | None) -> None:
        if self.asked and self._writing:
            raise BrokenPipeError
        if not self.asked and os.name == "posix":
            reminder = threading.Timer(GRACE, os.kill, (os.getpid(), number))
            self._undo.callback(reminder.join)
            self._undo.callback(reminder.cancel)
            reminder.start()
        self.asked = True
