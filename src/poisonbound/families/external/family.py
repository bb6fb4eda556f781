"""Someone else's detector as a family. Only a guard gives it floors."""

import math
from dataclasses import dataclass, replace

from poisonbound.core.arrays import Matrix
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding, Probed
from poisonbound.families.costs import cost_of
from poisonbound.families.external.description import ProbedDetector
from poisonbound.families.external.guarded_subject import THEOREM, GuardedSubject
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.stream_model import takes_y
from poisonbound.families.external.subject import ProbedSubject, naming
from poisonbound.families.protocol import Family, Options, Subject
from poisonbound.families.request import Progress, Request
from poisonbound.features.traffic import Traffic


@dataclass(frozen=True, eq=False)
class Probing:
    """A detector to probe. The one of `beside` sets its window, and is shown for comparison.

    Unless the user gave the window, it grows to hold a whole round, as a nightly refit does.
    """

    probe: Probe
    beside: Options
    window_given: bool

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> "External":
        """Train both detectors, and check that this one can be probed."""
        if traffic.encoding.has_text:
            raise InputError("‹detector› cannot probe hashed text; ‹ignore› the text columns")
        progress(f"Fitting and checking {self.probe.name}")
        beside = self.beside.fit(traffic, Request(quick=True), progress)
        other = beside.subjects[0]
        least = 0 if self.window_given else min(self.probe.interval, len(traffic.normal) // 2)
        with naming(self.probe):
            environment = self.probe.environment(
                traffic.encoding, traffic.normal[:], max(other.window, least), traffic.targets
            )
        kind = GuardedSubject if self.probe.guarded else ProbedSubject
        subject = kind(self.probe, environment, traffic, other, request.quick, progress)
        return External([subject], beside)


@dataclass(frozen=True, eq=False)
class External(Family):
    """One probed detector."""

    subjects: list[ProbedSubject]
    beside: Family
    name = "external"

    def describe(self) -> ProbedDetector:
        subject = self.subjects[0]
        probe, environment = subject.probe, subject.environment
        has_y = probe.streams and takes_y(probe.detector)
        return ProbedDetector(
            name=probe.name,
            settings=probe.settings,
            streams=probe.streams,
            scaled=probe.form == "scaled",
            window=len(environment.window),
            retrain_every=environment.interval,
            false_alarms=environment.detector.false_alarms,
            sees_alarms=environment.detector.sees_alarms,
            shares=tuple(map(float, subject.shares)),
            most_arrivals=environment.rounds * environment.interval,
            own_rows=probe.form not in ("scaled", "euclidean"),
            y=subject.traffic.encoding.names[-1] if has_y else None,
            guard=subject.guard_report(),
            grows=probe.grows,
        )

    def safe_share(self, subject: Subject, targets: Matrix, floor: float) -> Claim:
        if math.isinf(floor):
            return Claim(1.0, Side.AT_LEAST, Basis.PROVED, THEOREM)
        return super().safe_share(subject, targets, floor)

    def detailed(self, findings: list[Finding], progress: Progress) -> list[Finding]:
        progress("Running the control, with no poison")
        pairs = zip(findings, self.subjects[0].control.accepted_after, strict=True)
        return [replace(each, probed=self._probed(each, after)) for each, after in pairs]

    def _probed(self, finding: Finding, accepted_after: int | None) -> Probed:
        subject = self.subjects[0]
        run = next((each for each in subject.runs if each is finding.points.plan), None)
        won = run if finding.points.replayed else None
        return Probed(
            share=float(won.share) if won else None,
            arrivals=won.arrivals if won else None,
            false_alarms=won.false_alarms() if won else None,
            control_arrivals=len(subject.control.alarms),
            control_accepted_after=accepted_after,
            hardened=cost_of(subject.other.current, finding.target.vector, None),
            course=tuple(run.course) if run else (),
        )
