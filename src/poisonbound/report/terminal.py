"""An audit as lines for a terminal."""

from collections.abc import Iterable, Iterator

from poisonbound.core.results import Audit, Input
from poisonbound.report import phrases
from poisonbound.report.layout import paragraph, table_lines
from poisonbound.report.tables import all_tables, summary_tables
from poisonbound.report.text import Styled
from poisonbound.report.verdict import DEPLOY, Verdict, fixes, verdict_of

MORE = "For every target, the traffic share and all assumptions: ‹details›, ‹report› or ‹json›."


def audit_lines(audit: Audit) -> Iterator[str]:
    """The verdict and the fix, then the detector that was assumed, then the evidence."""
    yield from verdict_lines(verdict_of(audit))
    yield from section("Why the gate failed", audit.gate.marked if audit.gate else ())
    yield from fix_lines(audit, "What to do")
    yield from ("", *evidence_lines(audit))


def fix_lines(audit: Audit, title: str) -> Iterator[str]:
    """Each remedy, and how to deploy it."""
    remedies = [f"{options}: {words}" for words, options in fixes(audit)]
    can_be_built = any(finding.family == "sphere" for finding in audit.findings)
    return section(title, [*remedies, *[DEPLOY] * can_be_built] if remedies else ())


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    """The headline in colour, and each further sentence below it."""
    yield from paragraph(verdict.headline, style="good" if verdict.is_good else "bad")
    for detail in verdict.details:
        yield from paragraph(detail, "  ")


def evidence_lines(audit: Audit, *, with_tables: bool = True) -> Iterator[str]:
    """The detector, the data and the tables."""
    for description in audit.descriptions:
        yield from paragraph(f"{description.heading}: {description}")
    yield from data_lines(audit.input, in_full=audit.in_full)
    tables = all_tables if audit.in_full else summary_tables
    for table in tables(audit) if with_tables else ():
        yield from ("", *table_lines(table))
    if audit.in_full:
        yield from section("Assumptions", phrases.assumptions(audit))
    else:
        yield from ("", Styled(MORE, "quiet"))


def data_lines(read: Input, *, in_full: bool = False) -> Iterator[str]:
    """What was read, and a note on each thing left out."""
    yield from paragraph(f"Data: {phrases.data_read(read, in_full=in_full)}")
    for note in read.notes:
        yield from paragraph(note, "  ")


def section(title: str, items: Iterable[str]) -> Iterator[str]:
    """Sentences under a title, if there are any."""
    for place, item in enumerate(items):
        if not place:
            yield from ("", Styled(title, "heading"))
        yield from paragraph(item if item.endswith(".") else f"{item}.", "  ")
