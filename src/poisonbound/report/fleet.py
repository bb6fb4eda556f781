"""A fleet's ranking and gate: as lines for a terminal, as JSON, and as a page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from poisonbound.auditing.fleet import Fleet
from poisonbound.core.results import Audit
from poisonbound.core.shown import SCHEMA
from poisonbound.report import phrases
from poisonbound.report.document import audit_document, gate_document
from poisonbound.report.formatting import plural, rate
from poisonbound.report.layout import TextTable, paragraph, table_lines
from poisonbound.report.terminal import evidence_lines, fix_lines, section, verdict_lines
from poisonbound.report.text import Styled
from poisonbound.report.verdict import Verdict, verdict_of
from poisonbound.report.view import View

RANKS_SHOWN = 10
CAUSES_SHOWN = 5
NAMES_SHOWN = 3


class FleetView(View[Fleet]):
    """The table has a row for each finding of each group."""

    def lines(self) -> Iterator[str]:
        """The verdict and what failed, the weakest few groups, and the weakest of all."""
        fleet = self.result
        weakest = replace(fleet.groups[fleet.weakest], gate=None, in_full=fleet.in_full)
        yield from verdict_lines(_verdict(fleet, with_faults=False))
        for detail in verdict_of(weakest).details:
            yield from paragraph(detail, "  ")
        for title, lines in _faults(fleet, CAUSES_SHOWN, NAMES_SHOWN).items():
            yield from section(title, lines)
        yield from fix_lines(weakest, f"What to do for {fleet.weakest}")
        shown = len(fleet.groups) if fleet.in_full else RANKS_SHOWN
        yield from ("", *table_lines(_ranking(fleet, 0, shown)))
        if (more := len(fleet.groups) - shown) > 0:
            yield f"  {plural(more, 'more group')} not shown."
        yield from ("", Styled(f"The weakest group: {fleet.weakest}", "heading"))
        yield from evidence_lines(weakest, with_tables=fleet.in_full)

    def document(self) -> dict[str, Any]:
        """Each group's document is whole, with its own schema number."""
        fleet = self.result
        audits = {name: {"schema": SCHEMA} | audit_document(x) for name, x in fleet.groups.items()}
        errors = {name: {"error": cause} for name, cause in fleet.errors.items()}
        gate = {"gate": gate_document(fleet.gate)} if fleet.gate else {}
        return {"groups": audits | errors, **gate}

    def frame(self) -> pl.DataFrame:
        groups = self.result.groups.items()
        return pl.concat(
            x.to_frame().select(pl.lit(name).alias("group"), pl.all()) for name, x in groups
        )

    def page(self) -> str:
        from poisonbound.report.page import audit_parts, templates

        fleet = self.result
        everyone = len(fleet.groups) + len(fleet.errors)
        return (
            templates()
            .get_template("fleet.html")
            .render(
                source=fleet.source,
                fleet_verdict=_verdict(fleet, with_faults=True),
                ranking=_ranking(fleet, 0, RANKS_SHOWN),
                rest=_ranking(fleet, RANKS_SHOWN, everyone),
                faults={title: x for title, x in _faults(fleet, None, everyone).items() if x},
                weakest=fleet.weakest,
                **audit_parts(fleet.audited_again(fleet.weakest)),
            )
        )


def _groups(fleet: Fleet) -> str:
    groups = plural(len(fleet.groups) + len(fleet.errors), "group")
    return f"One detector for each {fleet.by}: {groups}"


def _verdict(fleet: Fleet, *, with_faults: bool) -> Verdict:
    headline = verdict_of(replace(fleet.groups[fleet.weakest], gate=None)).headline
    titles = (title for title, lines in _faults(fleet, 1, 1).items() if with_faults or not lines)
    details = (f"{_groups(fleet)}.", *(f"{title}." for title in titles))
    return Verdict.under(fleet.gate, f"The weakest group is {fleet.weakest}. {headline}", details)


def _ranking(fleet: Fleet, start: int, stop: int) -> TextTable:
    rows = [{"": name} | _rank(audit) for name, audit in islice(fleet.groups.items(), start, stop)]
    header = (fleet.by, *list(rows[0])[1:]) if rows else ()
    title = "Poisoned records needed, weakest group first"
    note = "Each line is a group's weakest finding. Accepted counts targets that need no poison."
    return TextTable(title, header, tuple(tuple(row.values()) for row in rows), (note,), names=3)


def _rank(audit: Audit) -> dict[str, str]:
    finding, accepted = audit.findings[0], audit.already_accepted
    alarms, seconds = audit.false_alarms.get(finding.policy), finding.cost_seconds
    return {
        "detector": finding.policy,
        "target": phrases.target_name(finding.target, 1),
        "floor": phrases.timed(phrases.floor(finding.cost), seconds.floor),
        "attack": phrases.timed(phrases.attack(finding.cost), seconds.attack),
        "accepted": f"{accepted.count:,} of {accepted.of:,}" if accepted.of else "-",
        "false alarms": rate(alarms.rate if alarms else None),
    }


def _faults(fleet: Fleet, causes: int | None, names: int) -> dict[str, list[str]]:
    """Under a title each, the groups that were not audited and those that fail the gate."""
    everyone = plural(len(fleet.groups) + len(fleet.errors), "group")
    faults = {}
    if fleet.errors:
        errors = {name: (cause,) for name, cause in fleet.errors.items()}
        faults[f"Not audited: {len(errors):,} of {everyone}"] = _by_cause(errors, causes, names)
    if fleet.gate is None:
        return faults
    if fleet.gate.passed:
        return {f"Gate passed in {'all ' * (len(fleet.groups) > 1)}{everyone}": []}
    failures = fleet.failures | dict.fromkeys(fleet.errors, ("not audited",))
    title = f"Gate failed in {len(failures):,} of {everyone}"
    return faults | {title: _by_cause(failures, causes, names)}


def _by_cause(faults: Mapping[str, tuple[str, ...]], causes: int | None, names: int) -> list[str]:
    groups = defaultdict(list)
    for name, reasons in faults.items():
        for reason in reasons:
            groups[reason.rstrip(".")].append(name)
    lines = [
        f"{phrases.folded(each, names)}: {reason}."
        for reason, each in islice(groups.items(), causes)
    ]
    left = len(groups) - len(lines)
    return lines + ([f"{plural(left, 'more reason')} in ‹report› and ‹json›."] if left else [])
