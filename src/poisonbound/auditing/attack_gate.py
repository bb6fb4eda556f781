"""The gate on attacks found. A search that did not get as far as the threshold fails it too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from poisonbound.auditing.history import cost_from
from poisonbound.core.arrays import Matrix
from poisonbound.core.findings import Cost, Finding, Target
from poisonbound.core.results import WeakSpot
from poisonbound.families.costs import NOT_CONFIRMED
from poisonbound.families.protocol import UNPROVED, Subject, WeakestState
from poisonbound.families.request import Request
from poisonbound.families.targets import target_at


class Fault(NamedTuple):
    """A reason for which a gate fails, and where, if no finding shows that."""

    text: str
    spot: WeakSpot | None = None


def attack_fault(
    subject: Subject,
    weakest: WeakestState,
    targets: Matrix,
    findings: Sequence[Finding],
    request: Request,
) -> Fault | None:
    """Why these targets fail ``min_attack``, if they do. A short attack is the first reason."""
    least = request.thresholds.min_attack
    if not least or weakest.floor >= least:
        return None
    own = [each for each in findings if (targets == each.target.vector).all(axis=1).any()]
    found = [(each.target, cost) for each in own for cost in _costs(each)]
    if fault := _too_short(subject, found, own, least):
        return fault
    costs = [nearest_attack(subject, weakest, targets)]
    if fault := _too_short(subject, costs, own, least):
        return fault
    for each in own:
        is_hurried = request.threat.rounds is not None and not each.history
        cost = cost_from(weakest, each.target.vector) if is_hurried else each.cost
        costs.append((each.target, cost))
    costs += [(x, cost) for x, cost in found if cost.not_replayed == NOT_CONFIRMED]
    unsearched = map(Fault, _unsearched(subject, costs, least))
    return _too_short(subject, costs, own, least) or next(unsearched, None)


def _costs(finding: Finding) -> list[Cost]:
    """A target that the run with no poison lets in has an attack of length 0."""
    is_unaided = finding.probed and finding.probed.control_accepted_after is not None
    return [finding.cost, finding.points, *[Cost(None, 0)] * bool(is_unaided)]


def nearest_attack(subject: Subject, weakest: WeakestState, targets: Matrix) -> tuple[Target, Cost]:
    """The findings hold only typical targets, so the one nearest to being accepted is attacked."""
    detector, traffic = weakest.detector(), subject.traffic
    floors = np.nan_to_num(detector.floors(targets), nan=UNPROVED)
    nearest = targets[np.lexsort((detector.judge(targets).scores, floors))[0]]
    target = target_at(traffic, int((traffic.targets == nearest).all(axis=1).argmax()))
    return target, cost_from(weakest, nearest)


def _too_short(
    subject: Subject, found: Sequence[tuple[Target, Cost]], own: Sequence[Finding], least: int
) -> Fault | None:
    if not (short := [x for x in found if x[1].attack is not None and x[1].attack < least]):
        return None
    target, cost = min(short, key=lambda each: each[1].attack or 0)
    is_new = cost.plan is not None and all(cost is not each.cost for each in own)
    return Fault(
        f"an attack of length {cost.attack:,} gets the target in row {target.row} accepted, "
        f"below ‹min_attack={least:,}›",
        WeakSpot(subject.name, {}, (target, cost)) if is_new else None,
    )


def _unsearched(
    subject: Subject, costs: Sequence[tuple[Target, Cost]], least: int
) -> Iterator[str]:
    """The targets for which neither a floor nor a search covers `least` records, worst first."""
    covered = [
        (max(cost.floor or 0, subject.searched(cost.trace) if cost.trace else 0), cost, target.row)
        for target, cost in costs
        if not cost.unreachable
    ]
    for count, cost, row in sorted(covered, key=lambda each: each[0]):
        if count < least:
            lower = f"lower ‹min_attack› to {count:,}, or " * (count > 0)
            yield (
                f"the search and the floor for the target in row {row} cover only {count:,} "
                f"records ({cost.not_replayed or 'no attack was searched for'}), so an attack "
                f"below ‹min_attack={least:,}› could have been missed; {lower}{subject.to_cover}"
            )
