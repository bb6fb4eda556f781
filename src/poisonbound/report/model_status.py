"""A hardened detector in words and as JSON, for ``fit``, ``reanchor`` and ``certify``."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import polars as pl

from poisonbound.core.findings import Finding
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.description import GEOMETRIES, LEARNS
from poisonbound.monitor.sphere.status import Fit, Reach, Status
from poisonbound.report import phrases
from poisonbound.report.document import finding_document
from poisonbound.report.formatting import plural, rate
from poisonbound.report.layout import TextTable, paragraph, table_lines
from poisonbound.report.model_groups import MemberView
from poisonbound.report.terminal import data_lines

COLUMNS_SHOWN = 12
COLUMNS_IN_A_ROW = 2


class FitView(MemberView[Fit]):
    """The guarantee and the false alarms to expect, then what was fitted."""

    def lines(self) -> Iterator[str]:
        fit = self.result
        if fit.saved_as:
            yield f"Saved {fit.saved_as}."
        yield from _guarantee(
            fit.status, ", sized from the drift in the data" * fit.budget_was_sized
        )
        yield from paragraph(f"False alarms: {_false_alarms(fit)}")
        yield from ("", *paragraph(f"Detector: {_detector(fit.status)}"))
        yield from data_lines(fit.input)

    def document(self) -> dict[str, Any]:
        fit = self.result
        alarms = {fit.status.retraining.policy: fit.false_alarms.rate}
        return {"input": asdict(fit.input), **_document(fit.status), "false_alarms": alarms}

    def frame(self) -> pl.DataFrame:
        return StatusView(self.result.status).frame()

    def row(self) -> dict[str, str]:
        alarms = {"false alarms": rate(self.result.false_alarms.rate)}
        return StatusView(self.result.status).row() | alarms

    def legend(self) -> Iterator[str]:
        return StatusView(self.result.status).legend()


class StatusView(MemberView[Status]):
    """The guarantee and the cost of each target, then the detector as it stands."""

    def lines(self) -> Iterator[str]:
        status = self.result
        yield from _guarantee(status, "")
        if status.findings and status.targets:
            yield from ("", *table_lines(_costs(status.findings, status.targets)))
        yield from ("", *paragraph(f"Detector: {_detector(status)}"))
        yield f"Drift: It has moved {round(status.drift, 9):.3g} radii from where it was fitted."

    def document(self) -> dict[str, Any]:
        findings = [finding_document(each) for each in self.result.findings]
        return {**_document(self.result), "findings": findings}

    def frame(self) -> pl.DataFrame:
        """A row for each finding, or without targets for each column's limits."""
        status = self.result
        if status.findings:
            return pl.json_normalize(status.to_dict()["findings"], strict=False)
        rows = [(each.column, float(each.below), float(each.above)) for each in status.limits]
        schema = {"column": pl.String, "alarms_below": pl.Float64, "alarms_above": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def row(self) -> dict[str, str]:
        status, budget = self.result, self.result.retraining.guards.drift_budget
        is_guarded = budget is not None and budget < status.room
        row = {
            "drift": f"{round(status.drift, 9):.3g}",
            "budget": f"{budget:g}" if is_guarded else "none",
        }
        for each in status.limits[:COLUMNS_IN_A_ROW]:
            row[f"limits of {each.column}"] = f"{each.below} to {each.above}"
        if reach := status.targets:
            row["targets out of reach"] = f"{reach.unreachable:,} of {reach.of:,}"
        return row

    def legend(self) -> Iterator[str]:
        yield from paragraph(
            "Guarantee: Whatever a detector is sent, and for however long, it drifts no more radii "
            "than its budget, and always alarms outside its limits. ‹json› lists every column's.",
            style="good",
        )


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
        f"It accepts a record within {status.radius:.3g}{estimated} of its centre, "
        f"{GEOMETRIES[status.geometry]}. It retrains by {retraining.policy} "
        f"({retraining.policy.description}) with a window of {status.window:,}, and "
        f"{LEARNS[retraining.learns]}."
    )


def _guarantee(status: Status, sized: str) -> Iterator[str]:
    budget, limits = status.retraining.guards.drift_budget, status.limits
    if budget is None:
        yield from paragraph("Guarantee: None in the data's units: it has no drift budget.")
    elif budget >= status.room:
        yield from paragraph(
            f"Guarantee: None: in this geometry no record lies beyond {1 + status.room:.3g} "
            f"radii from the anchor, so a drift budget of {budget:g} puts nothing out of reach."
        )
    else:
        what = limits[0] if len(limits) == 1 else f"always alarms beyond {1 + budget:g} radii"
        more = " from where it was fitted" * (len(limits) != 1) + (":" if len(limits) > 1 else ".")
        yield from paragraph(
            f"Guarantee: Whatever the detector is sent, and for however long, it {what}{more}",
            style="good",
        )
    for each in limits[:COLUMNS_SHOWN] if len(limits) > 1 else ():
        yield from paragraph(str(each), "  ")
    if len(limits) > COLUMNS_SHOWN:
        yield f"  and {plural(len(limits) - COLUMNS_SHOWN, 'more column')}, which ‹json› lists"
    if budget is not None and budget < status.room:
        yield from paragraph(f"This follows from its drift budget of {budget:g} radii{sized}.")
    if reach := status.targets:
        yield from paragraph(
            f"Targets: Of {reach.of:,}: {reach.unreachable:,} out of reach, {reach.accepted:,} "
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
        f"Expect about {rate(alarms.rate)} on traffic like this: the rate when it starts on "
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
