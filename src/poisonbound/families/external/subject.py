"""A probed detector under audit: it gets attacks, and a floor only if it is of a known kind."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Target
from poisonbound.core.results import FalseAlarms
from poisonbound.core.threat import Rounds
from poisonbound.core.trace import EXHAUSTED, Trace
from poisonbound.families.detectors import Attempt, Verdicts
from poisonbound.families.external.cheapest_run import SHARES, cheapest_run
from poisonbound.families.external.description import GuardReport
from poisonbound.families.external.flat_columns import flat_in
from poisonbound.families.external.known_floor import known_floor
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.query_strategies import Aim
from poisonbound.families.external.retraining_loop import (
    TESTED_ROWS,
    Control,
    Environment,
    Run,
    control_run,
)
from poisonbound.families.protocol import UNPROVED, Subject, WeakestState
from poisonbound.families.request import Progress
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
class ProbedSubject(Subject):
    """A trained detector in its loop. It has only one state, so it is its own `Auditable`."""

    probe: Probe
    environment: Environment
    traffic: Traffic
    other: Subject
    quick: bool
    progress: Progress
    runs: list[Run] = field(default_factory=list)
    no_floor = "no floor is proved for a probed detector from every state in the file"
    to_cover = "raise ‹probe_arrivals›"

    @property
    def name(self) -> str:
        return self.probe.name

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """The shares of the traffic at which attacks are tried."""
        return SHARES[:1] if self.quick else SHARES

    @property
    def window(self) -> int:
        return len(self.environment.window)

    @property
    def current(self) -> Self:
        return self

    def judge(self, records: Matrix) -> Verdicts:
        if not len(records):
            return Verdicts(np.empty(0), np.empty(0, bool))
        with naming(self.probe):
            return self.environment.detector.judge(records)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        verdicts = [self.judge(records[:0])]
        for each in [records] if batch else records[:, None]:
            verdicts.append(self.judge(each))
            self.environment.detector.retrain(each, verdicts[-1].accepted)
        return Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))

    def copy(self) -> Self:
        detector = self.environment.detector.copy()
        return replace(self, environment=replace(self.environment, detector=detector), runs=[])

    def reference(self, records: int) -> Self:
        """The user's own code is the definition."""
        return self.copy()

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        if self.judge(target[None]).accepted[0]:
            return Certificate(0, theorem=ALREADY_ACCEPTED)
        known = known_floor(self.environment.detector, self._normal, target)
        certificate = known or Certificate(None, reason=NO_THEOREM)
        return replace(certificate, assumptions=certificate.assumptions + ASSUMPTIONS)

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        if run := next((x for x in self.runs if np.array_equal(x.aim.target, target)), None):
            return Attempt(run, run.trace())
        encoding, stage = self.traffic.encoding, f"Probing {self.name}: target {len(self.runs) + 1}"
        scales = scaled(self.traffic.normal, encoding.numeric).extents()
        flat = None if self.probe.streams else flat_in(self.environment.window, encoding.numeric)
        with naming(self.probe):
            run = cheapest_run(
                self.environment,
                Aim(target, encoding.domain(target), scales, flat),
                self.shares,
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
        floor = UNPROVED  # A floor is from the last window, and earlier ones have other thresholds.
        if self.probe.grows and not len(self.environment.earlier):
            known = (known_floor(self.environment.detector, self._normal, x) for x in targets)
            floor = min((each and each.floor) or UNPROVED for each in known)
        return WeakestState(floor, end, self.window, self.current_start, np.empty(0), lambda: self)

    def false_alarms(self) -> FalseAlarms:
        alarms, is_unseen = self.control.alarms, len(self.environment.earlier) > 0
        return FalseAlarms(float(alarms.mean()) if is_unseen else None, len(alarms))

    def searched(self, trace: Trace) -> int:
        """Whichever share got farthest, one who sends every arrival had the same budget."""
        return trace.length if trace.stopped == EXHAUSTED else trace.poison

    def guard_report(self) -> GuardReport | None:
        """What its guard does, if it has one."""
        return None

    def _chosen(self) -> list[Target]:
        return chosen_targets(self.traffic, self._verdicts)

    @cached_property
    def control(self) -> Control:
        """A run with no poison, as long as the longest attack and enough to measure alarms."""
        arrivals = max([TESTED_ROWS, *(run.arrivals for run in self.runs)])
        rounds = min(math.ceil(arrivals / self.environment.interval), self.environment.rounds)
        with naming(self.probe):
            return control_run(
                self.environment, np.array([x.vector for x in self._targets]), rounds
            )

    @cached_property
    def _normal(self) -> Matrix:
        return self.traffic.normal[:]

    @cached_property
    def _verdicts(self) -> Verdicts:
        return self.judge(self.traffic.targets)

    @cached_property
    def _targets(self) -> list[Target]:
        is_given = len(self.traffic.targets) > 0
        targets = self._chosen() if is_given else self.other.targets()
        if self.judge(np.array([each.vector for each in targets])).accepted.all():
            with naming(self.probe):
                raise InputError(
                    "it accepts every target with no poison, so there is nothing to attack; "
                    "tighten its threshold, scale its columns (‹geometry=scaled›), or give "
                    "other targets"
                )
        return targets


@contextmanager
def naming(probe: Probe) -> Iterator[None]:
    """Say which detector an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{probe.name} cannot be probed: {error.message}") from error
