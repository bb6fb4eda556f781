"""Paragraphs and tables for a terminal. Importing this loads nothing of the audit."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len

from poisonbound.report.text import printable

WIDTH = 100


@dataclass(frozen=True)
class Table:
    """Cells of text. The first `names` columns hold names, and the rest figures."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()
    names: int = 2


def paragraph(text: str, indent: str = "") -> list[str]:
    """Wrap text, with a hanging indent."""
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )


def table_lines(table: Table) -> Iterator[str]:
    """A table with names to the left and figures to the right, and its notes below."""
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    yield table.title
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if column < table.names else gap + cell
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        yield ("  " + "  ".join(cells)).rstrip()
    for note in table.notes:
        yield from paragraph(note, "  ")
