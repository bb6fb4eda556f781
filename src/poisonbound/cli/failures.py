"""The message and exit status for each way in which a command can fail."""

import errno
import signal
import traceback
from collections.abc import Iterator

from cyclopts import CycloptsError

from poisonbound.cli.output import warn
from poisonbound.cli.stopping import Terminated
from poisonbound.core.errors import InputError

BAD_INPUT = 2
FAILED = 3
SIGNALLED = 128
READER_LEFT = SIGNALLED + 13
"""As after SIGPIPE, which Windows lacks."""


def report_failure(error: BaseException) -> int:
    """Say what went wrong, and return a status that is never a gate's 0 or 1."""
    for cause in _causes(error):
        if isinstance(cause, KeyboardInterrupt):
            return SIGNALLED + (cause.number if isinstance(cause, Terminated) else signal.SIGINT)
        if isinstance(cause, MemoryError) or _has_code(cause, errno.ENOMEM):
            warn("error: out of memory; use fewer rows, columns or jobs, or a smaller window")
            return FAILED
    if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):
        return READER_LEFT  # So rich ends a page of help that is piped into head.
    if isinstance(error, CycloptsError | InputError):
        warn(f"error: {getattr(error, 'message', error)}")
        return BAD_INPUT
    if _has_code(error, errno.ENOSPC, errno.EDQUOT):
        warn(f"error: out of disk space; free some and run the command again ({error})")
        return FAILED
    for line in "".join(traceback.format_exception(error)).splitlines():
        warn(line)
    warn("error: internal failure, so there is no result; please report it with the lines above")
    return FAILED


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it. A reader that runs out of memory may blame the file."""
    while error is not None:
        yield error
        error = error.__context__


def _has_code(error: BaseException, *codes: int) -> bool:
    return isinstance(error, OSError) and error.errno in codes
