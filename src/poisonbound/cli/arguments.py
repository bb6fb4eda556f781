"""The kinds of argument that several commands take."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from poisonbound.core.errors import InputError
from poisonbound.families.sphere.choices import Policy

Signed = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
"""Text that may begin with a minus. Numbers arrive as text, so that they are read exactly."""

Names = Annotated[
    tuple[str, ...], Parameter(consume_multiple=False, show_default=False, metavar="COL")
]

_REPEATED = Parameter(consume_multiple=False, show_default=False)
Records = Annotated[tuple[str, ...], _REPEATED, Parameter(allow_leading_hyphen=True)]
Files = Annotated[tuple[Path, ...], _REPEATED]

POLICIES = " or ".join(", ".join(Policy).rsplit(", ", 1))
"""The policies as help lists them."""


def split_values(text: str, option: str) -> list[str]:
    """The values in ``A,B,…``. One that holds a comma is quoted, as in a CSV file.

    >>> split_values('-1, "a,b"', "--target")
    ['-1', 'a,b']
    """
    try:
        return next(csv.reader([text], skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{option} cannot be split: {error}") from None


def given_targets(target: Sequence[str], targets: Sequence[Path]) -> list[list[str]] | None:
    """The record of each ``--target``, as a table."""
    if target and targets:
        raise InputError("give --target or --targets, not both")
    return [split_values(record, "--target") for record in target] or None
