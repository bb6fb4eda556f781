"""The share of the traffic: its proved floor beside a simulated attack."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from poisonbound.core.arrays import Matrix, Vector, blocks_of
from poisonbound.core.certificate import Certificate
from poisonbound.core.claim import Claim
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding, Share
from poisonbound.core.lazy_rows import mapped
from poisonbound.core.threat import Threat, without_deadline
from poisonbound.families.request import Progress
from poisonbound.families.sphere.attacks.share_search import Trial
from poisonbound.families.sphere.audit.state import certificate_for, goal_for, needs_real_records
from poisonbound.families.sphere.audit.subject import CUT_SHORT, NO_KERNEL_HISTORY, AuditedSphere
from poisonbound.families.sphere.bounds.share.share_floor import (
    NormalTraffic,
    ShareFloors,
    missing_theorem,
    no_share,
    settled_share,
)
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.detector import FittedSphere
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere, linear

NOT_SIMULATED = "not simulated without a horizon"
IMPOSSIBLE = "proved impossible"
NO_REAL_RECORDS = "not simulated for text, cosines or a kernel"
NO_KERNEL_PROOF = "no share is worked out in a kernel's space"


def trial_for(
    fitted: FittedSphere, target: Vector, threat: Threat, certificate: Certificate, seed: int
) -> Trial:
    """Set the simulation up."""
    if needs_real_records(fitted):
        raise InputError(f"mixed traffic is {NO_REAL_RECORDS}; leave out the threat's share")
    sphere = linear(fitted.sphere, "a share")
    goal = goal_for(fitted, target, threat.rounds, certificate)
    return Trial(sphere, goal, fitted.normal, threat.horizon_for(sphere.count), seed)


@dataclass(frozen=True, eq=False)
class Shares:
    """Shares under one threat, for detectors with the same geometry and normal rows as `first`."""

    first: FittedSphere
    threat: Threat
    batch: int = 1
    _floors: dict[AnySphere, ShareFloors] = field(default_factory=dict)

    def proved(
        self,
        sphere: AnySphere,
        targets: Matrix,
        certificate: Certificate,
        subject: AuditedSphere | None = None,
    ) -> Claim:
        """The share that is safe for all the targets, of which `certificate` holds the least floor.

        That floor must hold for any number of rounds. If the sphere is that of a `subject`, the
        share is safe from each of its states.
        """
        horizon, risk = self.threat.horizon_for(sphere.count), self.threat.risk
        if settled := settled_share(certificate, horizon, self.threat.rounds):
            return settled
        if reason := missing_theorem(sphere.retraining):
            return no_share(reason)
        if sphere.has_kernel:
            return no_share(NO_KERNEL_PROOF)
        if subject and subject.is_cut_short:
            return no_share(CUT_SHORT)
        sphere = linear(sphere, "a share")
        if sphere not in self._floors:
            anchor = linear(self.first.sphere, "a share").mapping.apply(sphere.mapping.origin)
            snapshot, earlier = sphere.snapshot(), _centres(subject, sphere) if subject else ()
            if subject and subject.held is not None:  # A smaller window moves in larger steps.
                fewest = int(subject.held[subject.held > 0].min())
                snapshot = replace(snapshot, count=min(snapshot.count, fewest))
            self._floors[sphere] = ShareFloors(
                snapshot, self._traffic, anchor, horizon, risk, earlier, self.batch
            )
        return self._floors[sphere].claim(sphere.mapping.apply(targets))

    def least(self, subject: AuditedSphere, targets: Matrix, floor: float) -> Claim:
        """The share that is safe for all these targets, whose least floor is `floor`."""
        if subject.lacks_windows:
            return no_share(NO_KERNEL_HISTORY)
        is_count = floor == 0 or 1 <= floor < np.inf
        certificate = Certificate(int(floor) if is_count else None, floor == np.inf)
        return self.proved(subject.sphere, targets, certificate, subject)

    def added_to(
        self, findings: list[Finding], subjects: list[AuditedSphere], progress: Progress
    ) -> list[Finding]:
        """Give each finding its share. With no horizon, only average-out's weakest is simulated."""
        by_policy: dict[str, AuditedSphere] = {subject.policy: subject for subject in subjects}
        simulated = findings if self.threat.horizon else _weakest_average_out(findings)
        shared = []
        for done, finding in enumerate(findings):
            progress(f"Mixing traffic: finding {done + 1} of {len(findings)}")
            share = self._share(by_policy[finding.policy], finding, finding in simulated)
            shared.append(replace(finding, share=share))
        return shared

    def _share(self, subject: AuditedSphere, finding: Finding, simulated: bool) -> Share:
        sphere, target, points = subject.sphere, finding.target.vector, finding.points
        certificate = Certificate(points.floor, points.unreachable, assumptions=points.assumptions)
        floor = self.proved(sphere, target[None], self._weakest(subject, finding), subject)
        horizon, risk = self.threat.horizon_for(sphere.count), self.threat.risk
        share = Share(floor.value, None, horizon, risk, floor.assumptions, floor.reason)
        if floor.value == 1:
            return replace(share, no_attack=IMPOSSIBLE)
        if needs_real_records(subject.fitted) and points.floor != 0:
            return replace(share, no_attack=NO_REAL_RECORDS)
        if not simulated:
            return replace(share, no_attack=NOT_SIMULATED)
        if points.floor == 0:
            return replace(share, attack=0.0)
        trial = trial_for(subject.fitted, target, self.threat, certificate, subject.design.seed)
        attack = replace(trial, goal=replace(trial.goal, batch=self.batch)).least_share()
        assumptions = floor.assumptions + attack.assumptions
        return replace(share, attack=attack.value, no_attack=attack.reason, assumptions=assumptions)

    def _weakest(self, subject: AuditedSphere, finding: Finding) -> Certificate:
        """As in the gate, a share holds from the weakest state and for any number of rounds."""
        cost, rounds = finding.cost, self.threat.rounds
        if finding.history is None and rounds is not None:
            return certificate_for(subject.sphere, finding.target.vector, without_deadline(rounds))
        return Certificate(cost.floor, cost.unreachable, assumptions=cost.assumptions)

    @cached_property
    def _traffic(self) -> NormalTraffic:
        mapping = linear(self.first.sphere, "a share").mapping
        return NormalTraffic(mapped(mapping.apply, self.first.normal))


def _centres(subject: AuditedSphere, last: Sphere) -> Iterator[Matrix]:
    """The centre of each of the subject's states, in the coordinates of its last window."""
    for spheres in chain(subject.spheres(fresh=True), subject.spheres(fresh=False)):
        anchor = last.mapping.apply(spheres.mapping.origin)
        yield from (block + anchor for block in blocks_of(spheres.centres))


def _weakest_average_out(findings: list[Finding]) -> list[Finding]:
    """Its weakest detected target, and those that need no poison."""
    own = [finding for finding in findings if finding.policy is Policy.AVERAGE_OUT]
    detected = [finding for finding in own if finding.points.floor != 0]
    weakest = sorted(detected, key=lambda finding: finding.weakness)[:1]
    return weakest + [finding for finding in own if finding.points.floor == 0]
