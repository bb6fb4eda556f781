"""An audit of someone else's detector, with the hardened one beside it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from poisonbound.auditing.gate import judge_probed
from poisonbound.auditing.history import seconds_of
from poisonbound.auditing.request import Progress, Request
from poisonbound.auditing.targets import chosen_targets, generic_targets, tally_accepted
from poisonbound.core.certificate import ALREADY_ACCEPTED
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Cost, Finding, Probed, Target
from poisonbound.core.results import Audit, FalseAlarms, ProbedDetector
from poisonbound.families.external.cheapest_run import SHARES, cheapest_run
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.query_strategies import Aim
from poisonbound.families.external.retraining_loop import (
    TESTED_ROWS,
    Control,
    Environment,
    Run,
    control_run,
)
from poisonbound.families.external.wrapped import Verdicts
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.hardening import budgeted
from poisonbound.families.sphere.options import DEFAULT_WINDOW
from poisonbound.families.sphere.space import fit_space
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
    """A probed detector that passed its checks, and the hardened one on the same window."""

    probe: Probe
    environment: Environment
    hardened: AuditedSphere
    request: Request

    @staticmethod
    def start(traffic: Traffic, request: Request, probe: Probe) -> "Probing":
        """Train both detectors. By default half of the normal rows are kept back as traffic."""
        encoding, normal = traffic.encoding, traffic.normal
        if encoding.has_text:
            raise InputError("‹detector› cannot probe hashed text; ‹ignore› the text columns")
        design = request.designs_at(traffic.times)[0]
        size = design.window or min(DEFAULT_WINDOW, math.ceil(len(normal) / 2))
        design = replace(design, window=size)
        space = fit_space(design, normal, encoding.numeric)
        hardened = AuditedSphere(budgeted(design, encoding, space, normal), space, traffic)
        with _naming(probe):
            environment = probe.environment(encoding, normal, size, traffic.targets)
        return Probing(probe, environment, hardened, request)

    @property
    def hardened_request(self) -> Request:
        """The audit of the hardened detector, which is shown but not gated."""
        return Request((self.hardened.design,), quick=True)

    @cached_property
    def targets(self) -> list[Target]:
        """The targets as the probed detector ranks them. It must reject at least one."""
        traffic = self.hardened.traffic
        with _naming(self.probe):
            if len(traffic.targets):
                targets = chosen_targets(traffic, self._verdicts.scores, ~self._verdicts.accepted)
            else:
                targets = generic_targets(self.hardened)
            if all(map(self._accepts, targets)):
                raise InputError(
                    "it accepts every target with no poison, so there is nothing to attack; "
                    "tighten its threshold, check its units (‹geometry›), or give other targets"
                )
        return targets

    def added_to(self, hardened: Audit, progress: Progress) -> Audit:
        """Probe each target, and put the findings before those of the hardened detector."""
        with _naming(self.probe):
            runs = [self._attack(place, progress) for place in range(len(self.targets))]
            progress("Running the control, with no poison")
            control = self._control(runs)
            findings = [
                self._finding(place, run, control, hardened) for place, run in enumerate(runs)
            ]
        measured = len(self.environment.earlier) > 0
        alarms = FalseAlarms(
            float(control.alarms.mean()) if measured else None, len(control.alarms)
        )
        return replace(
            hardened,
            probed=self._description(),
            false_alarms={self.probe.name: alarms, **hardened.false_alarms},
            already_accepted=tally_accepted(self.hardened.traffic, self._verdicts.accepted),
            findings=(*sorted(findings, key=lambda each: each.weakness), *hardened.findings),
            gate=judge_probed(
                self.request.thresholds, self.hardened.traffic, self.probe.name, alarms
            ),
        )

    @cached_property
    def _verdicts(self) -> Verdicts:
        targets = self.hardened.traffic.targets
        if not len(targets):
            return Verdicts(np.empty(0), np.empty(0, bool))
        return self.environment.detector.judge(targets)

    @property
    def _shares(self) -> tuple[Fraction, ...]:
        return SHARES[:1] if self.request.quick else SHARES

    def _accepts(self, target: Target) -> bool:
        return bool(self.environment.detector.judge(target.vector[None]).accepted[0])

    def _attack(self, place: int, progress: Progress) -> Run | None:
        """The cheapest run, or None for a target that needs no poison."""
        traffic, target = self.hardened.traffic, self.targets[place]
        if self._accepts(target):
            return None
        scales = scaled(traffic.normal, traffic.encoding.numeric).extents()
        aim = Aim(target.vector, traffic.encoding.domain(target.vector), scales)
        stage = f"Probing {self.probe.name}: target {place + 1} of {len(self.targets)}"
        return cheapest_run(
            self.environment,
            aim,
            self._shares,
            lambda run: progress(f"{stage}, attacks of {run.sent(1):,} records"),
        )

    def _control(self, runs: list[Run | None]) -> Control:
        """As long as the longest attack, and long enough to measure false alarms."""
        arrivals = max([TESTED_ROWS, *(run.arrivals for run in runs if run)])
        rounds = min(math.ceil(arrivals / self.environment.interval), self.environment.rounds)
        return control_run(
            self.environment, np.array([each.vector for each in self.targets]), rounds
        )

    def _finding(self, place: int, run: Run | None, control: Control, hardened: Audit) -> Finding:
        target, traffic = self.targets[place], self.hardened.traffic
        beside = next(each for each in hardened.findings if each.target is target)
        won = run if run and run.succeeded else None
        probed = Probed(
            share=float(won.share) if won else None,
            arrivals=won.arrivals if won else None,
            false_alarms=won.false_alarms() if won else None,
            control_arrivals=len(control.alarms),
            control_accepted_after=control.accepted_after[place],
            hardened=beside.points,
            course=tuple(run.course) if run else (),
        )
        points, seconds = _cost(run), None
        if traffic.times is not None:
            seconds = seconds_of(points.floor, probed.arrivals or points.attack, traffic.interval)
        return Finding(self.probe.name, target, beside.gap, points, seconds=seconds, probed=probed)

    def _description(self) -> ProbedDetector:
        return ProbedDetector(
            name=self.probe.name,
            settings=self.probe.settings,
            streams=self.probe.streams,
            scaled=self.probe.scales,
            window=len(self.environment.window),
            retrain_every=self.environment.interval,
            false_alarms=self.environment.detector.false_alarms,
            sees_alarms=self.environment.detector.sees_alarms,
            shares=tuple(map(float, self._shares)),
            most_arrivals=self.environment.rounds * self.environment.interval,
        )


def _cost(run: Run | None) -> Cost:
    if run is None:
        return Cost(0, 0, replayed=True, theorem=ALREADY_ACCEPTED)
    return Cost(
        floor=None,
        attack=run.sent() if run.succeeded else None,
        replayed=run.succeeded,
        reason=NO_THEOREM,
        assumptions=ASSUMPTIONS,
        not_replayed=run.stopped,
        trace=run.trace(),
    )


@contextmanager
def _naming(probe: Probe) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{probe.name} cannot be probed: {error.message}") from error
