"""What the user says about the columns of a table."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number, exact
from poisonbound.core.options import OptionGroup, as_given, option as declare
from poisonbound.features.quoting import listed


class Valid(NamedTuple):
    """The values that can really be sent in one column. An open end is infinite."""

    column: str
    low: float
    high: float


@dataclass(frozen=True)
class Roles(OptionGroup):
    """The role of each column that the user names. The fields follow the command's options.

    >>> Roles(ignore="host", valid=["bytes:0:"]).valid
    (Valid(column='bytes', low=0.0, high=inf),)
    """

    title = "Columns"

    label: str | None = declare(
        "COL", "The column that tells normal rows from targets. Without it, every row is normal."
    )
    normal: object = declare(
        "VALUE",
        "The label of normal rows. Not needed if just one of 0, false, normal and benign occurs.",
        as_given,
        keyword="normal_label",
    )
    time: str | None = declare("COL", "The column of timestamps, which puts the rows in order.")
    by: str | None = declare(
        "COL", "A column such as the host. Each of its values gets its own detector."
    )
    ignore: Sequence[str] = declare("COL", "A column to leave out.", repeatable=True)
    text: Sequence[str] = declare(
        "COL", "A column of free text, taken as hashed character n-grams.", repeatable=True
    )
    categorical: Sequence[str] = declare("COL", "A column to take as categories.", repeatable=True)
    number: Sequence[str] = declare(
        "COL",
        "A column to take as numbers, even if it looks like an ID or a counter.",
        repeatable=True,
    )
    integer: Sequence[str] = declare(
        "COL", "A column in which only whole numbers can be sent.", repeatable=True
    )
    valid: Sequence[str | tuple[str, Number | None, Number | None]] = declare(
        "COL:LOW:HIGH",
        "The values that can be sent in a column, such as bytes:0:1500. An end may be empty.",
        as_given,
        repeatable=True,
    )
    time_format: str | None = declare(
        "FORMAT",
        "How times are written, if that is ambiguous: a pattern such as '%d/%m/%Y', or the unit "
        "that they count (s, ms, us, ns, or a spreadsheet's days).",
    )
    ignored_before: Sequence[str] = ()
    """Those of `ignore` that only a saved model left out. They are still checked like any other."""

    def __post_init__(self) -> None:
        for option in ("ignore", "text", "categorical", "number", "integer", "valid"):
            given = getattr(self, option)
            object.__setattr__(self, option, (given,) if isinstance(given, str) else tuple(given))
        object.__setattr__(self, "valid", tuple(map(_valid, self.valid)))
        if self.normal is not None and self.label is None:
            raise InputError("‹normal_label› needs ‹label›, to say which column holds that value")
        if self.time_format is not None and self.time is None:
            raise InputError("‹time_format› needs ‹time›, to say which column holds the times")
        self.options()

    def options(self) -> dict[str, str]:
        """The option that names each column. A column with two roles is refused."""
        single = {"label": self.label, "time": self.time, "by": self.by}
        named = [(name, option) for option, name in single.items() if name is not None]
        for option in ("ignore", "text", "categorical", "number", "integer"):
            named += [(name, option) for name in getattr(self, option)]
        named += [(limits[0], "valid") for limits in self.valid]
        options: dict[str, str] = {}
        for name, option in named:
            first = options.setdefault(name, option)
            if first != option and not {first, option} <= {"number", "integer", "valid"}:
                raise InputError(f"column {name!r} is given to both ‹{first}› and ‹{option}›")
        return options

    def check(self, columns: Sequence[str]) -> None:
        """Refuse a role for a column that is not among these."""
        for name, option in self.options().items():
            require_column(name, columns, f"‹{option}›")

    def limits(self, name: str) -> tuple[float, float]:
        """The lowest and highest value that can be sent in a column."""
        ranges = [limits for limits in map(_valid, self.valid) if limits.column == name]
        low = max((limits.low for limits in ranges), default=-math.inf)
        high = min((limits.high for limits in ranges), default=math.inf)
        if name in self.integer:
            low = math.ceil(low) if math.isfinite(low) else low
            high = math.floor(high) if math.isfinite(high) else high
        if low > high:
            raise InputError(f"‹valid› leaves no value that can be sent in column {name!r}")
        return float(low), float(high)

    @property
    def as_written(self) -> tuple[str, ...]:
        """The columns whose cells a reader must leave as they are."""
        return tuple(name for name in self.options() if name not in self.as_numbers)

    @property
    def as_numbers(self) -> tuple[str, ...]:
        """The columns that must hold numbers."""
        return (*self.number, *self.integer, *(limits[0] for limits in self.valid))


def _valid(given: str | tuple[str, Number | None, Number | None]) -> Valid:
    parts = given.rsplit(":", 2) if isinstance(given, str) else given
    if not isinstance(parts, Sequence) or len(parts) != 3:
        raise InputError(f"‹valid› is written COL:LOW:HIGH, where an end may be empty: {given!r}")
    column, low, high = parts
    limits = Valid(column, _end(low, -math.inf), _end(high, math.inf))
    if limits.low > limits.high:
        raise InputError(f"‹valid› for column {column!r} has its low end above its high end")
    return limits


def _end(value: Number | None, unbounded: float) -> float:
    return (
        unbounded if value is None or value in ("", unbounded) else float(exact(value, "‹valid›"))
    )


def option(name: str, column: str) -> str:
    """An option that names a column, as a message advises it and a shell takes it.

    >>> option("time", "Last seen")
    "‹time='Last seen'›"
    """
    return f"‹{name}={shlex.quote(column)}›"


def require_column(name: str, columns: Sequence[str], asker: str = "") -> None:
    """Refuse a name that is no column, and suggest the one that was probably meant."""
    if name in columns:
        return
    by_lower_case = {column.lower(): column for column in columns}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f"did you mean {by_lower_case[close[0]]!r}? " if close else ""
    raise InputError(
        f"there is no column {name!r}{' for ' + asker if asker else ''}; "
        f"{hint}{'The' if hint else 'the'} columns are {listed(columns)}"
    )
