"""A fleet's ranking and gate: as lines for a terminal, as JSON, and as a page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from poisonbound.auditing.fleet import Fleet
from poisonbound.core.results import Audit
from poisonbound.report import phrases
from poisonbound.report.document import audit_document, gate_document
from poisonbound.report.formatting import plural, rate
from poisonbound.report.layout import TextTable, paragraph, table_lines
from poisonbound.report.terminal import audit_lines
from poisonbound.report.verdict import Verdict, verdict_of

RANKS_SHOWN = 20
CAUSES_SHOWN = 5
NAMES_SHOWN = 3


def fleet_document(fleet: Fleet, schema: int) -> dict[str, Any]:
    """The document that ``audit --by --json`` prints. Each group's is whole, with its `schema`."""
    audits = {name: {"schema": schema} | audit_document(x) for name, x in fleet.groups.items()}
    errors = {name: {"error": cause} for name, cause in fleet.errors.items()}
    document: dict[str, Any] = {"groups": audits | errors}
    if fleet.gate is not None:
        document["gate"] = gate_document(fleet.gate)
    return document


def fleet_lines(fleet: Fleet) -> Iterator[str]:
    """The weakest few groups, the weakest of all in full, and what failed."""
    weakest = fleet.groups[fleet.weakest]
    assumed = "" if weakest.probed else f" {weakest.detector}"
    yield from paragraph(f"{_groups(fleet)}, the weakest being {fleet.weakest}.{assumed}")
    yield from ("", *table_lines(_ranking(fleet, 0, RANKS_SHOWN)))
    if (more := len(fleet.groups) - RANKS_SHOWN) > 0:
        yield f"  {plural(more, 'more group')} in --json and --report."
    yield from ("", f"The weakest group in full: {fleet.weakest}", "")
    yield from audit_lines(replace(weakest, gate=None))
    for title, lines in _faults(fleet, CAUSES_SHOWN, NAMES_SHOWN).items():
        yield from ("", title)
        for line in lines:
            yield from paragraph(line, "  ")


def fleet_page(fleet: Fleet, weakest: Audit, source: str) -> str:
    """The verdict and the ranking, then the `weakest` group's audit with its `pictures`."""
    from poisonbound.report.page import audit_parts, templates

    everyone = len(fleet.groups) + len(fleet.errors)
    return (
        templates()
        .get_template("fleet.html")
        .render(
            source=source,
            fleet_verdict=_verdict(fleet),
            ranking=_ranking(fleet, 0, RANKS_SHOWN),
            rest=_ranking(fleet, RANKS_SHOWN, everyone),
            faults={title: x for title, x in _faults(fleet, None, everyone).items() if x},
            weakest=fleet.weakest,
            **audit_parts(weakest),
        )
    )


def _groups(fleet: Fleet) -> str:
    groups = plural(len(fleet.groups) + len(fleet.errors), "group")
    return f"One detector for each {fleet.by}: {groups}"


def _verdict(fleet: Fleet) -> Verdict:
    headline = verdict_of(replace(fleet.groups[fleet.weakest], gate=None)).headline
    details = (f"{_groups(fleet)}.", *(f"{title}." for title in _faults(fleet, 0, 0)))
    return Verdict.under(fleet.gate, f"The weakest group is {fleet.weakest}. {headline}", details)


def _ranking(fleet: Fleet, start: int, stop: int) -> TextTable:
    rows = [{"": name} | _rank(audit) for name, audit in islice(fleet.groups.items(), start, stop)]
    header = (fleet.by, *list(rows[0])[1:]) if rows else ()
    timed = fleet.groups[fleet.weakest].findings[0].history is not None
    title = f"Records needed{' from the weakest window' if timed else ''}, weakest group first"
    note = "Each line is a group's weakest finding. Accepted counts targets that need no poison."
    return TextTable(title, header, tuple(tuple(row.values()) for row in rows), (note,), names=3)


def _rank(audit: Audit) -> dict[str, str]:
    finding, accepted = audit.findings[0], audit.already_accepted
    history, alarms = finding.history, audit.false_alarms.get(finding.policy)
    return {
        "policy": finding.policy,
        "target": phrases.target_name(finding.target),
        "floor": phrases.history_floor(history) if history else phrases.floor(finding.points),
        "attack": phrases.history_attack(history) if history else phrases.attack(finding.points),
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
        f"{', '.join(each[:names])}{_more(len(each) - names)}: {reason}."
        for reason, each in islice(groups.items(), causes)
    ]
    left = len(groups) - len(lines)
    return lines + ([f"{plural(left, 'more reason')} in --json and --report."] if left else [])


def _more(names: int) -> str:
    return f" and {names:,} more" if names > 0 else ""
