"""The table that ``estimate`` or ``decoys mix`` reads, with the warnings that its file carries."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from poisonbound.cli.blind_options import TableOptions
from poisonbound.cli.output import warn
from poisonbound.core.errors import InputError
from poisonbound.features.quoting import listed
from poisonbound.files.cells import Cells
from poisonbound.files.file_errors import naming
from poisonbound.files.tables import read_cells, type_cells


@dataclass(frozen=True, eq=False)
class InputTable:
    """A file's cells, before any column has a type."""

    path: Path
    cells: Cells
    decimal: str | None

    @staticmethod
    def read(path: Path, options: TableOptions, named: Collection[str] = ()) -> "InputTable":
        """Read a file. Its series are pooled if their column is among those that the user named."""
        reading = options.reading()
        with naming(path):
            cells = read_cells(path, reading)
            for note in cells.notes:
                warn(note)
            if options.series or cells.by not in named:
                cells = _chosen_series(cells, options.series)
        return InputTable(path, cells, reading.decimal)

    def typed(
        self,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        columns: Collection[str] | None = None,
    ) -> pl.DataFrame:
        """The table, with the arguments of `read_table`."""
        with naming(self.path):
            return type_cells(self.cells, self.decimal, text=text, numbers=numbers, columns=columns)


def _chosen_series(cells: Cells, chosen: Sequence[str]) -> Cells:
    """The series of a Prometheus reply are different populations, and are pooled only if asked."""
    if cells.by is None:
        if chosen:
            raise InputError("it is no Prometheus reply, so leave out --series")
        return cells
    column = cells.frame[cells.by]
    names = column.unique(maintain_order=True).to_list()
    if tuple(chosen) == ("all",) or (not chosen and len(names) == 1):
        return cells
    unknown = [name for name in chosen if name not in names]
    if chosen and not unknown:
        return replace(cells, frame=cells.frame.filter(column.is_in(list(chosen))))
    cause = f"it has no series {unknown[0]!r}" if unknown else f"it holds {len(names):,} series"
    raise InputError(
        f"{cause}; choose one, as with --series {shlex.quote(names[0])}, or pool them with "
        f"--series all (the series are {listed(names)})"
    )
