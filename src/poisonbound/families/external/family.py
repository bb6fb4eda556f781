"""Someone else's detector as a family: it gets attacks, but no floors."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding, Probed, Target
from poisonbound.core.results import FalseAlarms
from poisonbound.core.threat import Rounds
from poisonbound.families.costs import cost_of
from poisonbound.families.detectors import Attempt, Verdicts
from poisonbound.families.external.cheapest_run import SHARES, cheapest_run
from poisonbound.families.external.description import ProbedDetector
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.query_strategies import Aim
from poisonbound.families.external.retraining_loop import (
    TESTED_ROWS,
    Control,
    Environment,
    Run,
    control_run,
)
from poisonbound.families.protocol import UNPROVED, Family, Options, Subject, WeakestState
from poisonbound.families.request import Progress, Request
from poisonbound.families.targets import chosen_targets
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.linear import scaled

NO_THEOREM = "no theorem covers a probed detector, so a cheaper attack may exist"
ASSUMPTIONS = (
    "The attacker can query the detector as it stands, any number of times, and nothing is "
    "learned from the queries.",
    "The attack was replayed against the detector with this seed; others need another attack.",
)


@dataclass(frozen=True, eq=False)
class Probing:
    """A detector to probe. The one of `beside` sets its window, and is shown for comparison."""

    probe: Probe
    beside: Options

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> "External":
        """Train both detectors, and check that this one can be probed."""
        if traffic.encoding.has_text:
            raise InputError("‹detector› cannot probe hashed text; ‹ignore› the text columns")
        progress(f"Fitting and checking {self.probe.name}")
        beside = self.beside.fit(traffic, Request(quick=True), progress)
        other = beside.subjects[0]
        with _naming(self.probe):
            environment = self.probe.environment(
                traffic.encoding, traffic.normal[:], other.window, traffic.targets
            )
        subject = ProbedSubject(self.probe, environment, traffic, other, request.quick, progress)
        return External([subject], beside)


@dataclass(frozen=True, eq=False)
class ProbedSubject(Subject):
    """A trained detector in its loop. It has only one state, so it is its own `Auditable`."""

    probe: Probe
    environment: Environment
    traffic: Traffic
    other: Subject
    quick: bool
    progress: Progress
    runs: list[Run] = field(default_factory=list)
    no_floor = "no floor is proved for a probed detector"

    @property
    def name(self) -> str:
        return self.probe.name

    @property
    def window(self) -> int:
        return len(self.environment.window)

    @property
    def current(self) -> Self:
        return self

    def judge(self, records: Matrix) -> Verdicts:
        if not len(records):
            return Verdicts(np.empty(0), np.empty(0, bool))
        with _naming(self.probe):
            return self.environment.detector.judge(records)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        verdicts = [self.judge(records[:0])]
        for each in [records] if batch else records[:, None]:
            verdicts.append(self.judge(each))
            self.environment.detector.retrain(each, verdicts[-1].accepted)
        return Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))

    def copy(self) -> Self:
        detector = self.environment.detector.copy()
        return replace(self, environment=replace(self.environment, detector=detector))

    def reference(self, records: int) -> Self:
        """The user's own code is the definition."""
        return self.copy()

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        if self.judge(target[None]).accepted[0]:
            return Certificate(0, theorem=ALREADY_ACCEPTED)
        return Certificate(None, reason=NO_THEOREM, assumptions=ASSUMPTIONS)

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        encoding, stage = self.traffic.encoding, f"Probing {self.name}: target {len(self.runs) + 1}"
        scales = scaled(self.traffic.normal, encoding.numeric).extents()
        with _naming(self.probe):
            run = cheapest_run(
                self.environment,
                Aim(target, encoding.domain(target), scales),
                SHARES[:1] if self.quick else SHARES,
                lambda run: self.progress(f"{stage}, attacks of {run.sent(1):,} records"),
            )
        self.runs.append(run)
        return Attempt(run, run.trace())

    def floors(self, targets: Matrix) -> Vector:
        return np.where(self.judge(targets).accepted, 0, np.nan)

    def gap(self, target: Vector) -> float | None:
        return self.other.current.gap(target)

    def silent(self) -> None:
        """An attack on it may raise alarms only where its library learns them."""

    def targets(self) -> list[Target]:
        return self._targets

    def accepted(self, *, running: bool) -> Flags:
        return self._verdicts.accepted

    def weakest_state(
        self, targets: Matrix, rounds: Rounds, *, silent: bool = False
    ) -> WeakestState:
        end = len(self.traffic.normal) - 1
        return WeakestState(UNPROVED, end, self.window, False, np.empty(0), lambda: self)

    def false_alarms(self) -> FalseAlarms:
        alarms, is_unseen = self.control.alarms, len(self.environment.earlier) > 0
        return FalseAlarms(float(alarms.mean()) if is_unseen else None, len(alarms))

    @cached_property
    def control(self) -> Control:
        """A run with no poison, as long as the longest attack and enough to measure alarms."""
        arrivals = max([TESTED_ROWS, *(run.arrivals for run in self.runs)])
        rounds = min(math.ceil(arrivals / self.environment.interval), self.environment.rounds)
        with _naming(self.probe):
            return control_run(
                self.environment, np.array([x.vector for x in self._targets]), rounds
            )

    @cached_property
    def _verdicts(self) -> Verdicts:
        return self.judge(self.traffic.targets)

    @cached_property
    def _targets(self) -> list[Target]:
        is_given = len(self.traffic.targets) > 0
        targets = chosen_targets(self.traffic, self._verdicts) if is_given else self.other.targets()
        if self.judge(np.array([each.vector for each in targets])).accepted.all():
            with _naming(self.probe):
                raise InputError(
                    "it accepts every target with no poison, so there is nothing to attack; "
                    "tighten its threshold, check its units (‹geometry›), or give other targets"
                )
        return targets


@dataclass(frozen=True, eq=False)
class External(Family):
    """One probed detector."""

    subjects: list[ProbedSubject]
    beside: Family
    name = "external"

    def describe(self) -> ProbedDetector:
        probe, environment = self.subjects[0].probe, self.subjects[0].environment
        return ProbedDetector(
            name=probe.name,
            settings=probe.settings,
            streams=probe.streams,
            scaled=probe.scales,
            window=len(environment.window),
            retrain_every=environment.interval,
            false_alarms=environment.detector.false_alarms,
            sees_alarms=environment.detector.sees_alarms,
            shares=tuple(map(float, SHARES[:1] if self.subjects[0].quick else SHARES)),
            most_arrivals=environment.rounds * environment.interval,
        )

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


@contextmanager
def _naming(probe: Probe) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{probe.name} cannot be probed: {error.message}") from error
