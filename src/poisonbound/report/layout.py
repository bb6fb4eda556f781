"""Paragraphs and tables for a terminal. Importing this loads nothing of the audit."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from poisonbound.core.option_names import as_flags
from poisonbound.report.text import Style, Styled, printable

WIDTH = 100
_OPTION = re.compile("‹[^‹›]*›")


@dataclass(frozen=True)
class TextTable:
    """Cells of text. The first `names` columns hold names, and the rest figures."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()
    names: int = 2

    @staticmethod
    def of(
        title: str, rows: Sequence[Mapping[str, str]], notes: Iterable[str], names: int = 2
    ) -> "TextTable":
        """A table with a column for each heading that some row has.

        >>> TextTable.of("Costs", [{"floor": "3"}, {"floor": "4", "attack": "5"}], ()).rows
        (('3', ''), ('4', '5'))
        """
        header = tuple(dict.fromkeys(heading for row in rows for heading in row))
        cells = tuple(tuple(row.get(heading, "") for heading in header) for row in rows)
        return TextTable(title, header, cells, tuple(notes), names)


def paragraph(text: str, indent: str = "", style: Style | None = None) -> list[str]:
    """Wrap text, with a hanging indent. A marked option is never split."""
    lines = textwrap.wrap(
        _OPTION.sub(lambda option: option[0].replace(" ", "\0"), printable(text)),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )
    lines = [line.replace("\0", " ") for line in lines]
    return [Styled(line, style) for line in lines] if style else lines


def table_lines(table: TextTable) -> Iterator[str]:
    """A table with names to the left and figures to the right, and its notes below."""
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    yield Styled(table.title, "heading")
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if column < table.names else gap + cell
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        yield ("  " + "  ".join(cells)).rstrip()
    for note in table.notes:
        yield from paragraph(note, "  ")


def _width(cell: str) -> int:
    return cell_len(as_flags(cell))


def assumed(assumptions: Sequence[str]) -> Iterator[str]:
    """What an answer rests on."""
    yield "Assumed:"
    for assumption in assumptions:
        yield from paragraph(f"- {assumption}", "  ")
