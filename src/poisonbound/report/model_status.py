"""A hardened detector in words and as JSON, for ``fit``, ``reanchor`` and ``certify``."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from poisonbound.core.findings import Finding
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.description import GEOMETRIES, LEARNS
from poisonbound.monitor.status import Fit, Reach, Status
from poisonbound.report import phrases
from poisonbound.report.document import finding_document
from poisonbound.report.formatting import plural, rate
from poisonbound.report.layout import TextTable, paragraph, table_lines
from poisonbound.report.terminal import data_lines

COLUMNS_SHOWN = 12


def fit_lines(fit: Fit, model: str) -> Iterator[str]:
    """What was read and saved, the guarantee, and the false alarms to expect."""
    yield from paragraph(f"Saved {model}. {_detector(fit.status)}")
    yield from (*data_lines(fit.input), "")
    yield from _guarantee(fit.status, ", sized from the drift in this file" * fit.budget_was_sized)
    yield from paragraph(f"False alarms. {_false_alarms(fit)}")


def certificate_lines(status: Status, findings: tuple[Finding, ...]) -> Iterator[str]:
    """The detector now, its guarantee, and the cost of each target."""
    yield from paragraph(f"Detector. {_detector(status)}")
    yield from paragraph(f"Drift. It stands {status.drift:.3g} radii from its anchor.")
    yield from _guarantee(status, "")
    if findings and status.targets:
        yield from ("", *table_lines(_costs(findings, status.targets)))


def fit_document(fit: Fit) -> dict[str, Any]:
    """The document that ``fit --json`` prints."""
    alarms = {fit.status.retraining.policy: fit.false_alarms.rate}
    return {"input": asdict(fit.input), **_document(fit.status), "false_alarms": alarms}


def certificate_document(status: Status, findings: tuple[Finding, ...]) -> dict[str, Any]:
    """The document that ``certify --json`` prints."""
    return {**_document(status), "findings": [finding_document(each) for each in findings]}


def _document(status: Status) -> dict[str, Any]:
    retraining = status.retraining
    return {
        "detector": {
            "policy": retraining.policy,
            "window": status.window,
            "geometry": status.geometry,
            "radius": status.radius,
            "radius_rule": retraining.radius_rule,
            "learns": retraining.learns,
            "guards": asdict(retraining.guards),
        },
        "drift": status.drift,
        "always_alarms": {
            each.column: {"below": float(each.below), "above": float(each.above)}
            for each in status.limits
        },
        "targets": status.targets and asdict(status.targets),
    }


def _detector(status: Status) -> str:
    retraining = status.retraining
    rule = retraining.radius_rule
    estimated = "" if rule is RadiusRule.FIXED else f" (re-estimated by the {rule} rule)"
    return (
        f"It accepts a record within {status.radius:.3g}{estimated} of the centroid, "
        f"{GEOMETRIES[status.geometry]}. It retrains by {retraining.policy} "
        f"({retraining.policy.description}) with a window of {status.window:,}, and "
        f"{LEARNS[retraining.learns]}."
    )


def _guarantee(status: Status, sized: str) -> Iterator[str]:
    budget, limits = status.retraining.guards.drift_budget, status.limits
    if budget is None:
        yield from paragraph("Guarantee. None in the data's units: it has no drift budget.")
    elif budget >= status.room:
        yield from paragraph(
            f"Guarantee. None: under this kernel no record lies beyond {1 + status.room:.3g} "
            f"radii from the anchor, so a drift budget of {budget:g} puts nothing out of reach."
        )
    else:
        what = limits[0] if len(limits) == 1 else f"always alarms beyond {1 + budget:g} radii"
        more = " from its anchor" * (len(limits) != 1) + (":" if len(limits) > 1 else ".")
        yield from paragraph(
            f"Guarantee. The drift budget is {budget:g} radii{sized}. Whatever it is sent, and "
            f"for however long, it {what}{more}"
        )
    for each in limits[:COLUMNS_SHOWN] if len(limits) > 1 else ():
        yield from paragraph(str(each), "  ")
    if len(limits) > COLUMNS_SHOWN:
        yield f"  and {plural(len(limits) - COLUMNS_SHOWN, 'more column')}, which --json lists"
    if reach := status.targets:
        yield from paragraph(
            f"Targets. Of {reach.of:,}: {reach.unreachable:,} out of reach, {reach.accepted:,} "
            f"accepted already, and {reach.of - reach.unreachable - reach.accepted:,} that "
            "poison may get accepted."
        )


def _false_alarms(fit: Fit) -> str:
    alarms = fit.false_alarms
    if alarms.rate is None:
        return "Not measured: there are too few rows."
    lost = (
        f" From row {alarms.run_row} it rejects {alarms.longest_run:,} of them in a row: the "
        "traffic moves faster or farther than it can follow."
    )
    return (
        f"Expect about {rate(alarms.rate)} on traffic like this file's: the rate when it starts on "
        f"the earliest normal rows and runs over the other {alarms.tested:,} in order."
        + (lost if alarms.locked_out else "")
    )


def _costs(findings: tuple[Finding, ...], reach: Reach) -> TextTable:
    rows = [
        {
            "target": phrases.target_name(each.target),
            "gap": f"{each.gap:.3g}",
            "floor": phrases.floor(each.points),
            "attack": phrases.attack(each.points),
        }
        for each in findings
    ]
    which = "the target" if len(rows) == reach.of else f"each of the {len(rows)} nearest targets"
    title = f"Records needed from now to get {which} accepted"
    return TextTable.of(title, rows, phrases.caveats(findings), names=1)
