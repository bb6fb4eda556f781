"""An audit as lines for a terminal."""

import textwrap
from collections.abc import Iterator

from rich.cells import cell_len

from poisonbound.auditing.results import Audit
from poisonbound.report import phrases
from poisonbound.report.figures import rate
from poisonbound.report.probing import detectors
from poisonbound.report.tables import Table, audit_tables
from poisonbound.report.text import printable

WIDTH = 100


def audit_lines(audit: Audit) -> Iterator[str]:
    """The assumed detector, what needs no poison, the costs, the advice and the gate."""
    for heading, words in detectors(audit).items():
        yield from paragraph(f"{heading}. {words}")
    yield from paragraph(f"Data. {phrases.data_read(audit.input)}")
    for note in audit.input.notes:
        yield from paragraph(note, "  ")
    yield ""
    yield from paragraph(f"Already accepted with no poison: {phrases.already_accepted(audit)}")
    for table in audit_tables(audit):
        yield from ("", *table_lines(table))
    yield from _section("Lock-out", list(phrases.lock_outs(audit)))
    yield from _section(
        "Advice",
        [
            f"{' '.join(advice.options)}: {advice.effect} "
            f"False alarms: {rate(advice.false_alarms)}."
            for advice in audit.advice
        ],
    )
    if audit.gate and audit.gate.passed:
        yield from ("", "Gate passed.")
    elif audit.gate:
        yield from _section("Gate failed", [f"{failure}." for failure in audit.gate.failures])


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


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from ("", title)
    for item in items:
        yield from paragraph(item, "  ")
