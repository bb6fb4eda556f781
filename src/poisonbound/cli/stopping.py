"""Stopping on a signal: most commands clean up at once, and ``watch`` ends its batch first."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Self

from poisonbound.cli.output import abandon_output, reader_left

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
GRACE = 3.0
"""After a signal, a reader that takes no output is waited for this many seconds."""


class Terminated(KeyboardInterrupt):
    """A signal to stop. It unwinds as Ctrl-C does, which removes partial files."""

    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def _handling_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                    undo.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Turn a signal into `Terminated`, and end the worker processes that are left after it."""
    raised: list[float] = []
    undo = ExitStack()

    def interrupt(number: int, _: FrameType | None) -> None:
        if raised and time.monotonic() < raised[-1] + GRACE / 2:
            return  # Supervisors often signal twice, which must not cut the cleaning up short.
        raised.append(time.monotonic())
        # Python drops an exception that is raised inside a callback from compiled code.
        reminder = threading.Timer(GRACE, os.kill, (os.getpid(), number))
        undo.callback(reminder.cancel)
        reminder.start()
        raise Terminated(number)

    with _handling_signals(interrupt), undo:
        yield
        if raised:
            from multiprocessing import active_children

            for worker in active_children():
                worker.terminate()


class Stopping:
    """While it is entered, a signal or a closed standard output only sets `asked`.

    So a saved model has learned just the records that were answered.
    """

    def __init__(self) -> None:
        self.asked = False
        self._writing = False
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        self._undo.enter_context(_handling_signals(self._ask))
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
            if not reader_left(error):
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
