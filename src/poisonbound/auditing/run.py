"""One audit, from traffic to findings, for any kind of detector."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from poisonbound.auditing.alternatives import alternatives_of, variants_of
from poisonbound.auditing.exporting import Exported, attack_frames, attacks_of, write_attacks
from poisonbound.auditing.gate import attack_on, judge
from poisonbound.auditing.history import history_of, seconds_of
from poisonbound.core.chart_data import ChartData
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding, Target
from poisonbound.core.option_names import as_flags
from poisonbound.core.results import Audit, ExportFrom, Input
from poisonbound.families.costs import cost_of, silent_cost_of
from poisonbound.families.protocol import Family, Options, Subject
from poisonbound.families.request import Progress, Request
from poisonbound.families.targets import tally_accepted
from poisonbound.features.traffic import Traffic

NO_TARGETS = "a gate needs real targets: give ‹label›, ‹targets› or ‹target›"


@dataclass(frozen=True, eq=False)
class Inputs:
    """What an audit was made from. Its charts and exports are worked out from these on demand."""

    traffic: Traffic
    options: Options
    request: Request

    def chart_data(self, finding: Finding) -> ChartData | None:
        """The numbers behind the report's charts of one finding."""
        return self.options.fit(self.traffic, self.request, lambda _: None).chart_data(finding)

    def attack_frames(self, audit: Audit, start: ExportFrom) -> Iterator[pl.DataFrame]:
        """The replayed attacks as records that could be sent: the findings', then the gate's."""
        spots = audit.gate.weak_spots if audit.gate and start is ExportFrom.WEAKEST else ()
        fit = cache(lambda: self.options.fit(self.traffic, self.request, lambda _: None))
        attacks = list(attacks_of(audit.findings, start))
        for spot in spots:
            target, cost = spot.attack or attack_on(spot, fit(), self.request.threat.rounds)
            known = [(x.policy, x.target.row, x.cost.start) for x in attacks]
            if (spot.name, target.row, cost.start) not in known or spot.attack:
                attacks.append(Exported(spot.name, None, target, cost))
        return attack_frames(attacks, self.traffic.encoding, start)

    def export_attack(self, audit: Audit, path: object, start: ExportFrom) -> None:
        """Write those records."""
        write_attacks(path, self.attack_frames(audit, start), audit.read_from)


def run_audit(
    traffic: Traffic, options: Options, request: Request, progress: Progress = lambda _: None
) -> Audit:
    """Audit the detectors that `options` describe, telling `progress` of each stage."""
    if request.thresholds and not len(traffic.targets):
        raise InputError(NO_TARGETS)
    family, rounds = options.fit(traffic, request, progress), request.threat.rounds
    work = [(subject, target) for subject in family.subjects for target in subject.targets()]
    findings = _findings(family, work, rounds, progress)
    shown, compared = [family], []
    if beside := family.beside:
        shown.append(beside)
        work = [(subject, target) for subject in beside.subjects for _, target in work]
        compared = [replace(x, compared=True) for x in _findings(beside, work, rounds, progress)]
    progress("Measuring false alarms")
    alarms = {each.name: each.false_alarms() for kind in shown for each in kind.subjects}
    measured = [alarms[subject.name] for subject in family.subjects]
    progress("Trying other ways of retraining")
    variants = variants_of(family.subjects)
    alternatives = alternatives_of(variants, findings, rounds)
    accepted = np.any([subject.accepted(running=True) for subject in family.subjects], axis=0)
    progress("Trying guards")
    return Audit(
        input=input_of(traffic, family.notes()),
        descriptions=tuple(each.describe() for each in shown),
        false_alarms=alarms,
        already_accepted=tally_accepted(traffic, accepted),
        findings=tuple(sorted(findings + compared, key=lambda x: (x.compared, x.weakness))),
        advice=() if request.quick else family.remedies(measured),
        gate=judge(request, family, variants, measured, findings),
        alternatives=alternatives,
        made_from=Inputs(traffic, options, request),
    )


def _findings(
    family: Family, work: list[tuple[Subject, Target]], rounds: int | None, progress: Progress
) -> list[Finding]:
    findings = []
    for done, (subject, target) in enumerate(work):
        progress(f"Attacking {subject.name}: finding {done + 1} of {len(work)}")
        findings.append(_finding(family, subject, target, rounds))
    return family.detailed(findings, progress)


def _finding(family: Family, subject: Subject, target: Target, rounds: int | None) -> Finding:
    detector, traffic = subject.current, subject.traffic
    points = replace(cost_of(detector, target.vector, rounds), start=subject.current_start)
    silent = silent_cost_of(detector, target.vector, rounds)
    return Finding(
        policy=subject.name,
        target=target,
        gap=detector.gap(target.vector),
        points=points,
        points_silent=silent and replace(silent, start=points.start),
        seconds=None if traffic.times is None else seconds_of(points, traffic.interval),
        history=history_of(subject, target.vector, points, rounds),
        family=family.name,
        policy_meaning=subject.meaning,
    )


def input_of(traffic: Traffic, notes: tuple[str, ...] = ()) -> Input:
    """What was read."""
    return Input(
        rows=traffic.rows,
        normal_rows=len(traffic.normal),
        target_rows=len(traffic.targets),
        skipped_rows=traffic.skipped_rows,
        columns=traffic.kinds,
        interval=traffic.interval,
        notes=tuple(map(as_flags, traffic.notes + notes)),
    )
