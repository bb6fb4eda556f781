"""A proved floor beside a replayed attack, for any kind of detector."""

from dataclasses import replace

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import require_floor_holds
from poisonbound.core.findings import Cost
from poisonbound.core.trace import Attack, Leg, Trace
from poisonbound.families.detectors import Auditable
from poisonbound.families.replay import wins

KEPT_CELLS = 2**13
"""A longer attack's records are dropped after its replay, and made again when they are needed."""
NOT_CONFIRMED = "the best attack won only by the search's own rounding, and failed its replay"


def cost_of(
    detector: Auditable, target: Vector, rounds: int | None, *, silent: bool = False
) -> Cost:
    """The floor, and the cheapest attack found. With `silent`, the replay must raise no alarm."""
    certificate = detector.certify(target, rounds)
    cost = Cost(
        floor=certificate.floor,
        attack=None,
        unreachable=certificate.unreachable,
        theorem=certificate.theorem,
        reason=certificate.reason,
        assumptions=certificate.assumptions,
        expected=certificate.expected,
        deadline=certificate.deadline,
    )
    if certificate.unreachable:
        return cost
    if certificate.floor == 0:
        return replace(cost, attack=0, replayed=True)
    found = detector.attack(target, rounds, certificate)
    if found.attack is None or found.trace is None:
        return replace(cost, attack=found.by_formula, not_replayed=found.not_run)
    cost = replace(cost, trace=_slim(found.trace), plan=found.attack)
    if not found.trace.succeeded:
        return replace(cost, not_replayed=found.trace.stopped)
    if not (judge := _replay(detector, found.attack, found.trace, target, silent)):
        return replace(cost, not_replayed=NOT_CONFIRMED)
    require_floor_holds(cost.floor, found.trace.poison)
    assumptions = cost.assumptions + found.assumptions
    return replace(
        cost, attack=found.trace.poison, replayed=True, replayed_by=judge, assumptions=assumptions
    )


def silent_cost_of(detector: Auditable, target: Vector, rounds: int | None) -> Cost | None:
    """Where alarming records are learned too, the cost of an attack that raises no alarm."""
    quiet = detector.silent()
    return cost_of(quiet, target, rounds, silent=True) if quiet else None


def _replay(
    detector: Auditable, attack: Attack, trace: Trace, target: Vector, silent: bool
) -> str | None:
    """Which detector confirmed the attack, if it was confirmed."""
    reference = detector.reference(trace.length)
    kept = trace.records is not None and trace.rounds is not None
    legs = [Leg(trace.records, trace.rounds)] if kept else attack.legs()  # type: ignore[arg-type]
    if not wins(legs, reference or detector.copy(), target, silent=silent):
        return None
    return "reference" if reference else "fast"


def _slim(trace: Trace) -> Trace:
    if trace.records is None or trace.records.size <= KEPT_CELLS or trace.hostile is not None:
        return trace
    return replace(trace, records=None, rounds=None)
