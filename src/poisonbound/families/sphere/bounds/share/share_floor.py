"""The proved share: how much of the traffic an attacker may own and still almost surely fail.

The theorem and its proof are in docs/proofs/share.md.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.lazy_rows import Rows
from poisonbound.core.threat import schedule_in_words
from poisonbound.families.sphere.bounds.share.barrier import Barriers, Walk, barriers
from poisonbound.families.sphere.bounds.share.ordering import (
    visible_autocorrelation,
    visible_wander,
)
from poisonbound.families.sphere.bounds.share.pull import Pull, least_pull
from poisonbound.families.sphere.bounds.share.shells import Shells, summarise
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.geometry.clouds import lengths
from poisonbound.geometry.linear import EPSILON

ASSUMPTIONS = (
    "each arrival is hostile with the same chance, independently; the attacker cannot time a burst",
    "the other arrivals are independent draws from the normal rows, unseen by the attacker",
)
UNCOVERED_BATCH = (
    "under batches the theorem needs average-out, a batch no larger than the window, "
    "and no leak or rate limit"
)
MOST_WANDER = 0.2
"""Rows whose order moves the centre farther than this, in radii, get no share at all."""
_UPDATE_ERROR = 16 * EPSILON
"""At least the rounding error of one update, relative to the vectors that it handles."""


@dataclass(eq=False)
class NormalTraffic:
    """The normal rows in order, in the geometry's space. Detectors share what it works out."""

    rows: Rows
    _shells: dict[float, Shells] = field(default_factory=dict)
    _pulls: dict[tuple[float, bool], Pull] = field(default_factory=dict)

    @cached_property
    def autocorrelation(self) -> float | None:
        """See `visible_autocorrelation`."""
        return visible_autocorrelation(self.rows)

    def shells(self, radius: float) -> Shells:
        """The rows' summary, for a detector of this radius."""
        if radius not in self._shells:
            self._shells[radius] = summarise(self.rows, radius)
        return self._shells[radius]

    def pull(self, radius: float, *, clipped: bool) -> Pull:
        """How hard the rows pull the centre of such a detector back to the shells' origin."""
        if (radius, clipped) not in self._pulls:
            self._pulls[radius, clipped] = least_pull(self.shells(radius), clipped=clipped)
        return self._pulls[radius, clipped]


@dataclass(frozen=True, eq=False)
class ShareFloors:
    """One detector's proved shares. The first target takes all the work, and the rest little.

    Attributes
    ----------
    anchor
        The snapshot's origin, in the coordinates of the traffic's rows.
    earlier
        Blocks of other centres, in the snapshot's coordinates, from which an attack might start.
        The share holds from each of them too.
    batch
        The arrivals from one retraining to the next.
    """

    snapshot: Snapshot
    traffic: NormalTraffic
    anchor: Vector
    horizon: int
    risk: float
    earlier: Iterable[Matrix] = ()
    batch: int = 1

    def claim(self, targets: Matrix) -> Claim:
        """The share at which none of the targets, in the snapshot's coordinates, gets accepted."""
        reason = missing_theorem(self.snapshot.retraining) or self._unfit_batch()
        reason = reason or self._unfit_traffic()
        if reason is not None:
            return no_share(reason)
        origin, anchor, proved = self._barriers
        radius, budget = self.snapshot.radius, self.snapshot.retraining.guards.drift_budget
        reach = float(np.linalg.norm(targets - origin, axis=1).min()) / radius - 1
        if budget is not None:  # Short of the budget's edge, that guard does nothing.
            reach = min(reach, budget - anchor)
        share = proved.share_within(reach - self._wander)
        if share is None:
            return no_share("normal traffic is not proved to hold the centre short of the target")
        schedule = f"the detector retrains {schedule_in_words(self.batch, None)}"
        return Claim(share, Side.AT_LEAST, Basis.PROVED, "barrier", (*ASSUMPTIONS, schedule))

    def _unfit_batch(self) -> str | None:
        retraining, guards = self.snapshot.retraining, self.snapshot.retraining.guards
        is_covered = self.batch == 1 or (
            retraining.policy is Policy.AVERAGE_OUT
            and self.batch <= self.snapshot.count
            and (guards.leak, guards.rate_limit) == (None, None)
        )
        return None if is_covered else UNCOVERED_BATCH

    def _unfit_traffic(self) -> str | None:
        if not self.snapshot.radius > 0:
            return "the radius is 0"
        if (correlation := self.traffic.autocorrelation) is not None:
            sign = f"{correlation:.2f}"
        elif self._wander > MOST_WANDER:
            sign = "one stretch of them is unlike the rest"
        else:
            return None
        return (
            f"the normal rows are autocorrelated ({sign}), and the proof needs independent arrivals"
        )

    @cached_property
    def _wander(self) -> float:
        traffic, radius = self.traffic, self.snapshot.radius
        return visible_wander(traffic.rows, traffic.shells(radius), radius, self.snapshot.count)

    @cached_property
    def _barriers(self) -> tuple[Vector, float, Barriers]:
        """The shells' origin, the anchor's distance from it in radii, and the barriers."""
        snapshot, retraining = self.snapshot, self.snapshot.retraining
        resting = self.traffic.shells(snapshot.radius).origin
        pull = self.traffic.pull(snapshot.radius, clipped=retraining.learns is Learns.CLIPPED)
        origin = resting - self.anchor
        start, anchor, extent = (
            float(np.linalg.norm(vector)) / snapshot.radius
            for vector in (snapshot.mean - origin, origin, resting)
        )
        for centres in self.earlier:
            farthest = float(lengths(centres - origin).max()) / snapshot.radius
            start, anchor = max(start, farthest), max(anchor, farthest)
        divisor = snapshot.count + (self.horizon if retraining.policy is Policy.GROW else 0)
        rounding = _UPDATE_ERROR * (divisor * (anchor + float(pull.edges[-1])) + extent)
        leak = retraining.guards.leak or 0.0
        walk = Walk(
            snapshot.count, start, self.horizon, self.risk, leak, anchor, rounding, self.batch
        )
        return origin, anchor, barriers(pull, walk)


def missing_theorem(retraining: Retraining) -> str | None:
    """Why the theorem does not cover this way of retraining; None if it does."""
    if retraining.learns is Learns.ALL:
        return "the detector learns alarming records as they are, so one hostile arrival can win"
    if retraining.policy.evicts:
        return "no theorem for a stored window, as the record that it drops is not a fresh draw"
    if retraining.radius_rule is not RadiusRule.FIXED:
        return "no theorem for a re-estimated radius"
    if retraining.guards.reset_above is not None:
        return "no theorem for the reset guard, which may undo the pull of normal records"
    if retraining.guards.leak == 1:
        return "no theorem for a leak of 1"
    return None


def settled_share(certificate: Certificate, horizon: int, rounds: int | None) -> Claim | None:
    """The share where the floor on points or the threat decides it, whatever the traffic.

    The certificate must hold for any number of rounds, since a deadline makes no share safe.
    """
    if certificate.unreachable or (certificate.floor or 0) > horizon:
        method = "unreachable" if certificate.unreachable else "the floor exceeds the horizon"
        return Claim(1.0, Side.AT_LEAST, Basis.PROVED, method, certificate.assumptions)
    if certificate.floor == 0:
        return no_share(
            "the target needs no poison, as the detector accepts it at some point in the file"
        )
    if rounds is not None:
        return no_share("no theorem for batches of any size: the proof needs a fixed schedule")
    return None


def no_share(reason: str) -> Claim:
    """The claim that nothing is proved, and why."""
    return Claim(None, Side.AT_LEAST, Basis.PROVED, reason=reason)
