"""A floor beside an attack. The bounds see a snapshot, and the attacks only plain numbers."""

from dataclasses import replace

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.findings import Cost
from poisonbound.core.threat import Rounds
from poisonbound.families.sphere.attacks.cheapest import cheapest_attack
from poisonbound.families.sphere.attacks.genetic import GeneticSearch
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.real_inputs import RealGoal
from poisonbound.families.sphere.bounds.points import points_floor
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.detector import STOCK_ROWS, FittedSphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere

TOO_LONG = "too long to replay"
SEEDED = "The attack was replayed against the evictions of this seed; others need another attack."
EXACT_KERNEL = (
    "The floor is about the exact kernel detector. It holds even against an attacker who could "
    "send any point of the feature space; real records usually cost more."
)
HASHED_TEXT = (
    "The floor is about the detector on hashed trigrams. It holds even against an attacker who "
    "could send any vector; real strings usually cost more."
)
NO_STRING = "the target is only a hashed vector, with no string to splice"


def certificate_for(
    sphere: AnySphere, target: Vector, rounds: Rounds, *, refine: bool = True
) -> Certificate:
    """What is proved about a feature vector, from the detector as it stands."""
    if sphere.distances(target[None])[0] <= 1:
        return Certificate(0, theorem=ALREADY_ACCEPTED)
    snapshot, points = sphere.facing(target[None])
    certificate = points_floor(snapshot, points[0], rounds, refine=refine)
    return _unattained(certificate, EXACT_KERNEL) if sphere.has_kernel else certificate


def _unattained(certificate: Certificate, assumption: str) -> Certificate:
    assumptions = (*certificate.assumptions, assumption)
    return replace(certificate, attained=None, expected=None, assumptions=assumptions)


def needs_real_records(fitted: FittedSphere) -> bool:
    """Whether most points of the detector's space stand for no record at all."""
    return fitted.encoding.has_text or fitted.sphere.has_kernel


def goal_for(
    fitted: FittedSphere, target: Vector, rounds: int | None, certificate: Certificate
) -> Goal:
    """Tell the attacks where to start looking."""
    least, domain = certificate.floor or 1, fitted.encoding.domain(target)
    if not needs_real_records(fitted):
        return Goal(target, domain, rounds, least, certificate.schedule)
    stock = _stock(fitted, target)[-STOCK_ROWS:]
    genetic_search = GeneticSearch(fitted.encoding, domain, stock, target, fitted.phrases.copy())
    return RealGoal(target, domain, rounds, least, genetic_search=genetic_search)


def _stock(fitted: FittedSphere, target: Vector) -> Matrix:
    """The normal rows. A model file keeps only a kernel's first window, and no strings."""
    sphere = fitted.sphere
    if len(fitted.normal):
        return fitted.normal
    if isinstance(sphere, KernelSphere) and not fitted.encoding.has_text:
        return sphere.memory.inputs[: sphere.memory.anchors]
    return target[None]


def cost_of(fitted: FittedSphere, target: Vector, rounds: int | None) -> Cost:
    """The proved floor, and the cheapest attack found."""
    sphere, encoding = fitted.sphere, fitted.encoding
    certificate = certificate_for(sphere, target, rounds)
    if encoding.has_text and certificate.floor:
        certificate = _unattained(certificate, HASHED_TEXT)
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
    if any(fitted.phrases.spell(target[block]) is None for block in encoding.text_blocks.values()):
        return replace(cost, not_replayed=NO_STRING)
    goal = goal_for(fitted, target, rounds, certificate)
    return _attacked(cost, sphere, goal, certificate.attained)


def _attacked(cost: Cost, sphere: AnySphere, goal: Goal, attained: int | None) -> Cost:
    """Add the cheapest replayed attack or, if that would take too long, the one by formula."""
    if goal.least > goal.longest(sphere):
        formula = None if goal.domain.restricted else attained  # It may send any point.
        return replace(cost, attack=formula, not_replayed=TOO_LONG)
    plan, trace = cheapest_attack(sphere, goal)
    cost = replace(cost, trace=trace, plan=plan, not_replayed=trace.stopped)
    if not trace.succeeded:
        return cost
    seeded = (SEEDED,) if sphere.retraining.policy is Policy.RANDOM_OUT else ()
    return replace(cost, attack=trace.length, replayed=True, assumptions=cost.assumptions + seeded)


def silent_cost_of(fitted: FittedSphere, target: Vector, rounds: int | None) -> Cost | None:
    """Where alarming records are learned too, the cost of an attack that raises no alarm."""
    if fitted.sphere.retraining.learns is not Learns.ALL:
        return None
    return cost_of(replace(fitted, sphere=fitted.sphere.learning(Learns.ACCEPTED)), target, rounds)
