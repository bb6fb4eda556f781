"""One audit for each group of a table, ranked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from poisonbound.auditing.exporting import attacks_of, own_columns, write_attacks
from poisonbound.auditing.run import NO_TARGETS, Inputs, run_audit
from poisonbound.auditing.workers import Workers, one_thread
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Cost, Finding
from poisonbound.core.results import Audit, ExportFrom, Gate, Tally, WeakSpot
from poisonbound.core.shown import Shown
from poisonbound.core.trace import refuse_to_keep
from poisonbound.families.protocol import Options
from poisonbound.families.request import Progress, Request, Thresholds
from poisonbound.features.groups import Part
from poisonbound.features.traffic import Traffic

LOST = "its worker died each time that it was tried; it may need more memory"
UNJUDGED = "it has no real target, so nothing is proved for it"


@dataclass(frozen=True, eq=False, repr=False)
class Fleet(Shown):
    """The answer for every group. Its audits hold all figures, but not the attacks' records.

    Attributes
    ----------
    by
        The column that names the groups.
    groups
        The audit of each group that could be audited, weakest first. There is at least one.
    errors
        Why each other group could not.
    """

    by: str
    groups: dict[str, Audit]
    errors: dict[str, str]
    parts: dict[str, Part]
    options: Options
    request: Request
    source: str = "your data"
    read_from: tuple[Path, ...] = ()
    in_full: bool = False
    view = "fleet:FleetView"

    def details(self) -> "Fleet":
        """The same fleet, printing every group in place of the weakest few."""
        return replace(self, in_full=True)

    def export_attack(self, path: str | PathLike[str], *, export_from: str = "weakest") -> None:
        """Write every group's attacks to a CSV file, as `Audit.export_attack` does for one."""
        start = ExportFrom.named(export_from, "‹export_from›")
        with one_thread():
            write_attacks(path, fleet_attack_frames(self, start), self.read_from)

    def audited_again(self, group: str) -> Audit:
        """One group's audit, with the attacks' records that a fleet does not keep."""
        with one_thread():
            return audit_group(self.parts[group].traffic(), self.options, self.request)

    @property
    def weakest(self) -> str:
        """The name of the first group."""
        return next(iter(self.groups))

    @cached_property
    def failures(self) -> dict[str, tuple[str, ...]]:
        """The groups that would fail a gate, each with its reasons."""
        gates = {name: audit.gate for name, audit in self.groups.items()}
        failed = {name: gate.failures for name, gate in gates.items() if gate and not gate.passed}
        return failed | {name: (f"not audited: {cause}",) for name, cause in self.errors.items()}

    @cached_property
    def gate(self) -> Gate | None:
        """The gate over all groups; None if nothing was demanded."""
        if self.groups[self.weakest].gate is None:
            return None
        reasons, thresholds = self.failures.items(), self.request.thresholds
        tallies = [x.gate.left_out for x in self.groups.values() if x.gate and x.gate.left_out]
        return Gate(
            tuple(f"{name}: {reason}" for name, each in reasons for reason in each),
            Tally(sum(x.count for x in tallies), sum(x.of for x in tallies)) if tallies else None,
            by_search=bool(thresholds.min_attack),
        )


def run_fleet(
    parts: list[Part],
    options: Options,
    request: Request,
    workers: Workers,
    progress: Progress = lambda _: None,
) -> Fleet:
    """Audit each part as if it were a table of its own, with the same options and seed."""
    roles = parts[0].roles
    if request.thresholds and roles.label is None and parts[0].targets is None:
        raise InputError(NO_TARGETS)
    outcomes: dict[str, Audit | str] = {}
    progress(f"Auditing {len(parts):,} groups")
    for part, outcome in workers.map(partial(_outcome, options, request), parts):
        outcomes[part.name] = LOST if outcome is None else outcome
        progress(f"Audited {len(outcomes):,} of {len(parts):,} groups")
    by_name = sorted(outcomes.items())
    audits = [(name, each) for name, each in by_name if isinstance(each, Audit)]
    errors = {name: each for name, each in by_name if isinstance(each, str)}
    if not audits:
        raise InputError(f"no group could be audited; in {by_name[0][0]!r}, {by_name[0][1]}")
    if request.thresholds and not errors and not any(each.input.target_rows for _, each in audits):
        raise InputError(NO_TARGETS)
    audits.sort(key=lambda entry: entry[1].findings[0].weakness)
    return Fleet(str(roles.by), dict(audits), errors, {x.name: x for x in parts}, options, request)


def audit_group(traffic: Traffic, options: Options, request: Request) -> Audit:
    """A group without targets fails the gate, where a whole table without them is refused."""
    if request.thresholds and not len(traffic.targets):
        ungated = run_audit(traffic, options, replace(request, thresholds=Thresholds()))
        return replace(ungated, gate=Gate((UNJUDGED,)))
    return run_audit(traffic, options, request)


def fleet_attack_frames(fleet: Fleet, start: ExportFrom) -> Iterator[pl.DataFrame]:
    """Stream each group's attacks, found once more, with the group's name in a last column."""
    if fleet.by in own_columns(start):
        raise InputError(f"an exported attack has its own column {fleet.by!r}; rename yours")
    findings = [finding for audit in fleet.groups.values() for finding in audit.findings]
    records = sum(each.cost.attack or 0 for each in attacks_of(findings, start))
    refuse_to_keep(records * len(fleet.parts[fleet.weakest].kinds.features))
    quick = replace(fleet.request, quick=True)
    for name in fleet.groups:
        traffic = fleet.parts[name].traffic()
        audit = audit_group(traffic, fleet.options, quick)
        for frame in Inputs(traffic, fleet.options, quick).attack_frames(audit, start):
            yield frame.hstack([pl.repeat(name, frame.height, eager=True).alias(fleet.by)])


def _outcome(options: Options, request: Request, part: Part) -> Audit | str:
    try:
        audit = audit_group(part.traffic(), options, request)
    except InputError as refusal:
        return refusal.message
    except Exception as error:  # Whatever stops one group must not stop the others.
        return f"{type(error).__name__}: {error}"
    alternatives = tuple(replace(each, points=_bare(each.points)) for each in audit.alternatives)
    findings = tuple(map(_figures, audit.findings))
    gate = audit.gate and replace(audit.gate, weak_spots=tuple(map(_spot, audit.gate.weak_spots)))
    return replace(audit, findings=findings, alternatives=alternatives, gate=gate, made_from=None)


def _spot(spot: WeakSpot) -> WeakSpot:
    return replace(spot, attack=spot.attack and (spot.attack[0], _bare(spot.attack[1])))


def _figures(finding: Finding) -> Finding:
    """A finding without the detectors and courses that make up most of its size."""
    history, silent, probed = finding.history, finding.points_silent, finding.probed
    return replace(
        finding,
        points=_bare(finding.points),
        points_silent=silent and _bare(silent),
        probed=probed and replace(probed, hardened=_bare(probed.hardened)),
        history=history
        and replace(
            history,
            cost=_bare(history.cost),
            silent=history.silent and _bare(history.silent),
            times=np.empty(0),
            floors=np.empty(0),
        ),
    )


def _bare(cost: Cost) -> Cost:
    trace = cost.trace and replace(cost.trace, path=None, records=None, rounds=None, hostile=None)
    return replace(cost, plan=None, trace=trace)
