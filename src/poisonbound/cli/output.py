"""Standard output carries the answer, and standard error everything else."""

import json
import os
import sys
from collections.abc import Iterable, Mapping

from poisonbound.report.text import printable
from poisonbound.terms.errors import InputError

SCHEMA = 1


def show(lines: Iterable[str]) -> None:
    """Print the answer for people."""
    _answer("\n".join(map(printable, lines)))


def show_json(document: Mapping[str, object]) -> None:
    """Print the answer as one strict JSON document."""
    _answer(json.dumps({"schema": SCHEMA, **document}, indent=2, allow_nan=False))


def _answer(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        abandon_output()
        if not isinstance(error, BrokenPipeError):  # A reader may leave once it has enough.
            raise InputError(f"cannot write the answer: {error.strerror}") from None


def abandon_output() -> None:
    """Give up on standard output. Python flushes it at exit, and would fail or wait again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(message: str) -> None:
    """Print one line on standard error."""
    print(printable(message), file=sys.stderr)
