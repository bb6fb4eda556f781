"""The options of every command that reads a table."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

from poisonbound.cli.arguments import Names, Signed
from poisonbound.cli.output import warn
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import whole
from poisonbound.features.roles import Roles
from poisonbound.files.reading import Reading

if TYPE_CHECKING:
    import polars as pl

    from poisonbound.features.groups import Part
    from poisonbound.features.traffic import Traffic
    from poisonbound.files.cells import Cells

_READING = Group("Reading the file (needed only if it has two readings)")
_COLUMNS = Group("Columns")


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How a file is written.

    Parameters
    ----------
    decimal
        The decimal mark: a point or a comma.
    separator
        The sign between cells, or tab or space.
    header_row
        The row with the column names, from 1; 0 if there is none.
    sheet
        The sheet of a workbook, by name or number.
    encoding
        The text encoding, such as cp1251.
    """

    decimal: str | None = None
    separator: str | None = None
    header_row: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def reading(self) -> Reading:
        """These options, checked."""
        row = None if self.header_row is None else whole(self.header_row, "--header-row", least=0)
        return Reading(self.decimal, self.separator, row, self.sheet, self.encoding)


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What the columns are.

    Parameters
    ----------
    label
        The column that tells normal rows from targets. Without it, every row is normal.
    normal
        The label of normal rows. Not needed if just one of 0, false, normal and benign occurs.
    time
        The column of timestamps, which puts the rows in order.
    time_format
        How times are written, if that is in doubt: a pattern such as '%d/%m/%Y' or
        '%d %b %Y %Hh%M', or the unit that they count (s, ms, us, ns, or a spreadsheet's days).
    ignore
        A column to leave out. Repeatable.
    text
        A column of free text, taken as hashed character n-grams. Repeatable.
    categorical
        A column to take as categories. Repeatable.
    number
        A column to take as numbers. Repeatable.
    integer
        A column in which only whole numbers can be sent. Repeatable.
    valid
        COL:LOW:HIGH, the values that can be sent in a column. An end may be empty. Repeatable.
    """

    label: str | None = None
    normal: Signed = None
    time: str | None = None
    time_format: str | None = None
    ignore: Names = ()
    text: Names = ()
    categorical: Names = ()
    number: Names = ()
    integer: Names = ()
    valid: Names = ()

    def roles(self, by: str | None = None) -> Roles:
        """These options, checked. `by` is the column of groups, if the command has one."""
        return Roles(**vars(self), by=by)


@dataclass(frozen=True, eq=False)
class Source:
    """A file's table, and its columns' roles with those that its format implies.

    Attributes
    ----------
    notes
        The warnings that the file itself carries, as a Prometheus reply may.
    partial
        Whether those warnings say that samples may be missing.
    """

    table: "pl.DataFrame"
    roles: Roles
    notes: tuple[str, ...] = ()
    partial: bool = False

    def traffic(self, targets: Any = None) -> "Traffic":
        """The whole table as traffic, with the file's warnings."""
        from poisonbound.features.traffic import split_traffic

        return split_traffic(
            self.table, self.roles, targets, notes=self.notes, partial=self.partial
        )

    def groups(self, targets: Any = None) -> "list[Part]":
        """One part for each group, each with the file's warnings."""
        from poisonbound.features.groups import split_groups

        return split_groups(self.table, self.roles, targets, notes=self.notes, partial=self.partial)


def read_input(
    path: Path, reading: ReadingOptions, columns: ColumnOptions, by: str | None = None
) -> Source:
    """Read a file of traffic. A Prometheus reply implies ``--by series --time timestamp``."""
    from poisonbound.files.file_errors import naming
    from poisonbound.files.tables import read_cells

    roles, how = columns.roles(by), reading.reading()
    with naming(path):
        cells = read_cells(path, how)
        return source_of(cells, roles, how)


def source_of(cells: "Cells", roles: Roles, how: Reading) -> Source:
    """Type a file's cells. Its warnings go to standard error now, in case the command fails."""
    from poisonbound.files.prometheus import Reply
    from poisonbound.files.tables import type_cells

    for note in cells.notes:
        warn(note)
    if roles.by is None and cells.by not in roles.options():
        roles = replace(roles, by=cells.by)
    if roles.time is None and cells.time not in roles.options():
        roles = replace(roles, time=cells.time)
    if isinstance(cells, Reply) and "value" not in roles.options():
        # Whole samples that only rise are a counter, and must not pass for row numbers.
        roles = replace(roles, valid=(*roles.valid, ("value", None, None)))
    roles.check(cells.frame.columns)
    table = type_cells(cells, how.decimal, text=roles.as_written, numbers=roles.as_numbers)
    source = Source(table, roles, cells.notes, isinstance(cells, Reply) and cells.partial)
    return source if roles.time is not None else _timed_if_gapped(source)


def _timed_if_gapped(source: Source) -> Source:
    """A file with too many empty cells to skip is a time series with gaps, if it has times."""
    import polars as pl

    from poisonbound.features.gaps import MOST_SKIPPED
    from poisonbound.features.kinds import column_kinds
    from poisonbound.features.vetting import unused_clock

    table, roles = source.table, source.roles
    numbers = [x for x, kind in table.schema.items() if kind.is_float() and x not in roles.ignore]
    gapped = pl.any_horizontal(pl.col(numbers).fill_nan(None).is_null()).mean()
    if not numbers or table.select(gapped).item() <= MOST_SKIPPED:
        return source
    clock = unused_clock(table, column_kinds(table, roles), roles)
    if clock is None or clock in roles.ignore:
        return source
    note = f"Column {clock!r} is taken as --time, so that missing values are read as gaps."
    return replace(source, roles=replace(roles, time=clock), notes=(*source.notes, note))


def read_targets(path: Path, reading: ReadingOptions, traffic: Source) -> "pl.DataFrame":
    """Read a file of targets, taking each column as the traffic's column of that name was taken."""
    numbers = [name for name, kind in traffic.table.schema.items() if kind.is_float()]
    text = [name for name in traffic.table.columns if name not in numbers]
    return read_target_table(path, reading, text=text, numbers=numbers)


def read_target_table(
    path: Path, reading: ReadingOptions, *, text: Collection[str], numbers: Collection[str]
) -> "pl.DataFrame":
    """Read a file of targets. A partial reply is refused: an answer must cover every target."""
    from poisonbound.files.file_errors import naming
    from poisonbound.files.prometheus import Reply
    from poisonbound.files.tables import read_cells, type_cells

    how = reading.reading()
    with naming(path):
        cells = read_cells(path, how)
        if isinstance(cells, Reply) and cells.partial:
            raise InputError(f"it may lack targets ({'; '.join(cells.notes)}); run the query again")
        for note in cells.notes:
            warn(note)
        return type_cells(cells, how.decimal, text=text, numbers=numbers)
