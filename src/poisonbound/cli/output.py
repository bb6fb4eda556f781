"""Standard output carries the answer, and standard error everything else."""

import json
import sys
from collections.abc import Iterable, Mapping

from poisonbound.report.text import printable

SCHEMA = 1


def show(lines: Iterable[str]) -> None:
    """Print the answer for people."""
    print("\n".join(map(printable, lines)))


def show_json(document: Mapping[str, object]) -> None:
    """Print the answer as one strict JSON document."""
    print(json.dumps({"schema": SCHEMA, **document}, indent=2, allow_nan=False))


def warn(message: str) -> None:
    """Print one line on standard error."""
    print(printable(message), file=sys.stderr)
