"""The options that say which series a table holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from poisonbound.core.options import OptionGroup, option


@dataclass(frozen=True)
class Layout(OptionGroup):
    """What the user says about the data."""

    title = "The history"

    series: str | None = option(
        "SERIES", """The name and labels of a table's series, such as 'cpu{job="a"}'."""
    )
    absent: Sequence[str] = option(
        "NAME", "A metric that the rules read, and that has no series.", repeatable=True
    )
    time: str | None = option("COL", "The column of times, if it is not found.")
    time_format: str | None = option(
        "FORMAT", "How times are written, if that is ambiguous, such as '%d/%m/%Y %H:%M' or ms."
    )
    by: Sequence[str] = option(
        "COL", "A column of numbers that is a label. Columns of text always are.", repeatable=True
    )
