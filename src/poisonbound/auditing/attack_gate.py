"""The gate on attacks found. A search that did not get as far as the threshold fails it too."""

from collections.abc import Iterator, Sequence

import numpy as np

from poisonbound.auditing.history import cost_from
from poisonbound.core.arrays import Matrix
from poisonbound.core.findings import Cost, Finding
from poisonbound.families.protocol import UNPROVED, Subject, WeakestState
from poisonbound.families.request import Request


def attack_fault(
    subject: Subject,
    weakest: WeakestState,
    targets: Matrix,
    findings: Sequence[Finding],
    request: Request,
) -> str | None:
    """Why these targets fail ``min_attack``, if they do. A short attack is the first reason."""
    least = request.thresholds.min_attack
    if not least or weakest.floor >= least:
        return None
    own = [each for each in findings if (targets == each.target.vector).all(axis=1).any()]
    found = [(length, each.target.row) for each in own for length in _lengths(each)]
    if fault := _too_short(found, least):
        return fault
    nearest, row = _nearest(subject, weakest, targets)
    if nearest.attack is not None and (fault := _too_short([(nearest.attack, row)], least)):
        return fault
    costs = [(nearest, row)]
    for each in own:
        is_hurried = request.threat.rounds is not None and not each.history
        cost = cost_from(weakest, each.target.vector) if is_hurried else each.cost
        costs.append((cost, each.target.row))
    found = [(cost.attack, row) for cost, row in costs if cost.attack is not None]
    return _too_short(found, least) or next(_unsearched(subject, costs, least), None)


def _lengths(finding: Finding) -> list[int]:
    """A target that the run with no poison lets in has an attack of length 0."""
    is_unaided = finding.probed and finding.probed.control_accepted_after is not None
    lengths = (finding.cost.attack, finding.points.attack, 0 if is_unaided else None)
    return [length for length in lengths if length is not None]


def _nearest(subject: Subject, weakest: WeakestState, targets: Matrix) -> tuple[Cost, int | None]:
    """The findings hold only typical targets, so the one nearest to being accepted is attacked."""
    detector, traffic = weakest.detector(), subject.traffic
    floors = np.nan_to_num(detector.floors(targets), nan=UNPROVED)
    nearest = targets[np.lexsort((detector.judge(targets).scores, floors))[0]]
    row = traffic.target_rows[(traffic.targets == nearest).all(axis=1).argmax()]
    return cost_from(weakest, nearest), int(row)


def _too_short(found: Sequence[tuple[int, int | None]], least: int) -> str | None:
    length, row = min(found, key=lambda each: each[0], default=(least, None))
    fault = f"an attack of length {length:,} gets the target in row {row} accepted"
    return f"{fault}, below ‹min_attack={least:,}›" if length < least else None


def _unsearched(
    subject: Subject, costs: Sequence[tuple[Cost, int | None]], least: int
) -> Iterator[str]:
    """The targets for which neither a floor nor a search covers `least` records, worst first."""
    covered = [
        (max(cost.floor or 0, subject.searched(cost.trace) if cost.trace else 0), cost, row)
        for cost, row in costs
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
