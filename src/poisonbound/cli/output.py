"""Standard output carries the answer, and standard error everything else."""

import errno
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Mapping
from io import TextIOWrapper

from rich.console import Console
from rich.style import Style

from poisonbound.core.errors import InputError
from poisonbound.core.option_names import as_flags, with_flags
from poisonbound.core.shown import SCHEMA, Shown
from poisonbound.core.standard_error import standard_error
from poisonbound.report.text import Styled, printable

COLOURS = {"bad": "bold red", "good": "bold green", "heading": "bold", "quiet": "dim"}
_LOGIN_IN_URL = re.compile(r"(https?:/+)[^/\s]+@", re.IGNORECASE)
_COMMAND_START = re.compile(r"^( *):(?=:[A-Za-z].*::)")


def prepare_streams() -> None:
    """Make the process's output streams safe to write to, however it was started."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        if getattr(sys, name) is None:
            # Otherwise the next file to be opened would take the descriptor, and get its text.
            _discard(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w", errors="replace", closefd=False))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stderr = standard_error()


def _discard(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)


def show_result(result: Shown, *, json: bool) -> None:
    """Print a result for people, or as one JSON document."""
    if json:
        show_json(result.to_dict())
    else:
        show(result._view().lines())


def show(lines: Iterable[str]) -> None:
    """Print the answer for people. rich decides whether the stream takes colour."""
    console = Console(file=sys.stdout)
    coloured = console.color_system and not (console.no_color or console.legacy_windows)

    def shown(line: str) -> str:
        text = _inert(line)
        if coloured and isinstance(line, Styled):
            return Style.parse(COLOURS[line.style]).render(text)
        return text

    _answer("\n".join(map(shown, lines)))


def show_json(document: Mapping[str, object]) -> None:
    """Print the answer as one strict JSON document."""
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)  # A floor may have thousands of digits.
    try:
        text = json.dumps({"schema": SCHEMA, **with_flags(document)}, indent=2, allow_nan=False)
        _answer(text.replace("##[", r"##\u005b"))  # See `_inert`.
    finally:
        sys.set_int_max_str_digits(limit)


def show_annotations(commands: Iterable[str]) -> None:
    """Print workflow commands of GitHub Actions, which are escaped already."""
    for each in commands:
        _answer(each)


def _inert(line: str) -> str:
    r"""A line in which users' text steers neither a terminal nor GitHub's runner.

    The runner obeys ``::name::`` at the start of a line, and ``##[name]`` anywhere.

    >>> print(_inert("  ::error::a ##[error]b"))
      \x3a:error::a ##\x5berror]b
    """
    text = printable(as_flags(line))
    return _COMMAND_START.sub(r"\1\\x3a", text).replace("##[", r"##\x5b")


def _answer(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        abandon_output()
        if not reader_left(error):
            raise InputError(f"cannot write the answer: {error.strerror}") from None


def reader_left(error: OSError) -> bool:
    """Whether a write failed because the pipe's reader had enough. Windows calls that EINVAL."""
    return isinstance(error, BrokenPipeError) or (
        sys.platform == "win32" and error.errno == errno.EINVAL
    )


def abandon_output() -> None:
    """Give up on standard output. Python flushes it at exit, and would fail or wait again."""
    _discard(sys.stdout.fileno())


def warn(message: str) -> None:
    """Print one line on standard error. A URL typed in the wrong place loses its password."""
    print(_LOGIN_IN_URL.sub(r"\1***@", _inert(message)), file=standard_error())


class Warnings(logging.Handler):
    """Prints what the library logs, with options spelled as flags."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(getattr(record, "marked", record.getMessage()))
