"""An audit as lines for a terminal."""

from collections.abc import Iterator

from poisonbound.core.results import Audit, Input
from poisonbound.report import phrases
from poisonbound.report.formatting import rate
from poisonbound.report.layout import paragraph, table_lines
from poisonbound.report.probing import detectors
from poisonbound.report.tables import audit_tables


def audit_lines(audit: Audit) -> Iterator[str]:
    """The assumed detector, what needs no poison, the costs, the advice and the gate."""
    for heading, words in detectors(audit).items():
        yield from paragraph(f"{heading}. {words}")
    yield from data_lines(audit.input)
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


def data_lines(read: Input) -> Iterator[str]:
    """What was read, a note on each thing left out, and an empty line."""
    yield from paragraph(f"Data. {phrases.data_read(read)}")
    for note in read.notes:
        yield from paragraph(note, "  ")
    yield ""


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from ("", title)
    for item in items:
        yield from paragraph(item, "  ")
