"""A floor beside an attack. The bounds see a snapshot, and the attacks only plain numbers."""

from dataclasses import replace

from poisonbound.attacks.goal import Goal
from poisonbound.attacks.search import cheapest_attack
from poisonbound.auditing.results import Cost
from poisonbound.bounds.points import points_floor
from poisonbound.engine.sphere import Sphere
from poisonbound.features.encoding import Encoding
from poisonbound.terms.arrays import Vector
from poisonbound.terms.certificate import Certificate
from poisonbound.terms.choices import Learns, Policy

TOO_LONG = "too long to replay"
SEEDED = "The attack was replayed against the evictions of this seed; others need another attack."


def certificate_for(sphere: Sphere, target: Vector, rounds: int | None) -> Certificate:
    """What is proved about a feature vector, from the detector as it stands."""
    if sphere.distances(target[None])[0] <= 1:
        return Certificate(0, theorem="already accepted")
    return points_floor(sphere.snapshot(), sphere.mapping.apply(target), rounds)


def goal_for(
    encoding: Encoding, target: Vector, rounds: int | None, certificate: Certificate
) -> Goal:
    """Tell the attacks where to start looking."""
    least = certificate.floor or 1
    return Goal(target, encoding.domain(target), rounds, least, certificate.schedule)


def cost_of(sphere: Sphere, encoding: Encoding, target: Vector, rounds: int | None) -> Cost:
    """The proved floor, and the cheapest attack found."""
    certificate = certificate_for(sphere, target, rounds)
    cost = Cost(
        floor=certificate.floor,
        attack=None,
        unreachable=certificate.unreachable,
        theorem=certificate.theorem,
        reason=certificate.reason,
        assumptions=certificate.assumptions,
        expected=certificate.expected,
    )
    if certificate.unreachable:
        return cost
    if certificate.floor == 0:
        return replace(cost, attack=0, replayed=True)
    goal = goal_for(encoding, target, rounds, certificate)
    # A formula supposes that any point can be sent.
    formula = None if goal.domain.restricted or encoding.has_text else certificate.attained
    if goal.least > goal.longest(sphere):
        return replace(cost, attack=formula, not_replayed=TOO_LONG)
    plan, trace = cheapest_attack(sphere, goal)
    cost = replace(cost, trace=trace, plan=plan, not_replayed=trace.stopped)
    if not trace.succeeded:
        return cost
    seeded = (SEEDED,) if sphere.retraining.policy is Policy.RANDOM_OUT else ()
    return replace(cost, attack=trace.length, replayed=True, assumptions=cost.assumptions + seeded)


def silent_cost_of(
    sphere: Sphere, encoding: Encoding, target: Vector, rounds: int | None
) -> Cost | None:
    """Where alarming records are learned too, the cost of an attack that raises no alarm."""
    if sphere.retraining.learns is not Learns.ALL:
        return None
    return cost_of(sphere.learning(Learns.ACCEPTED), encoding, target, rounds)
