"""A sphere in one state. The bounds see a snapshot of it, and the attacks only plain numbers."""

from dataclasses import dataclass, replace

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.threat import Rounds, rounds_for
from poisonbound.core.trace import WHOLE_BATCHES
from poisonbound.families.detectors import Attempt, Verdicts
from poisonbound.families.sphere.attacks.cheapest import cheapest_attack
from poisonbound.families.sphere.attacks.genetic import GeneticSearch
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.real_inputs import RealGoal
from poisonbound.families.sphere.bounds.points import points_floor, target_floors
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.detector import STOCK_ROWS, FittedSphere
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere
from poisonbound.families.sphere.reference import PlainSphere

REFERENCE_WORK, ROUND_WORK = 3e7, 1e4
"""The stored coordinates that the plain detector may read in one replay, and a round's own cost."""
TOO_LONG = "too long to replay"
SEEDED = "The attack was replayed against one seeded run of evictions; another run needs its own."
EXACT_KERNEL = (
    "The floor is about the exact kernel detector. It holds even against an attacker who could "
    "send any point of the feature space; real records usually cost more."
)
HASHED_TEXT = (
    "The floor is about the detector on hashed trigrams. It holds even against an attacker who "
    "could send any vector; real strings usually cost more."
)
UNIT_VECTORS = (
    "The floor is about the mean of records scaled to length 1. It holds even against an attacker "
    "whose records escaped that scaling; real records usually cost more."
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
    return fitted.encoding.has_text or fitted.encoding.cosine or fitted.sphere.has_kernel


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
        return fitted.normal[-STOCK_ROWS:]
    if isinstance(sphere, KernelSphere) and not fitted.encoding.has_text:
        return sphere.memory.inputs[: sphere.memory.anchors]
    return target[None]


@dataclass(frozen=True, eq=False)
class SphereState:
    """A fitted sphere as an `Auditable`. Its floors and attacks are for rounds of `batch`."""

    fitted: FittedSphere
    batch: int = 1

    def judge(self, records: Matrix) -> Verdicts:
        distances = self.fitted.sphere.distances(records)
        return Verdicts(distances, distances <= 1)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        distances = self.fitted.sphere.offer(records, batch=batch)
        return Verdicts(distances, distances <= 1)

    def copy(self) -> "SphereState":
        return self.holding(self.fitted.sphere.copy())

    def holding(self, sphere: AnySphere) -> "SphereState":
        """The same detector in another state."""
        return replace(self, fitted=replace(self.fitted, sphere=sphere))

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        certificate = certificate_for(self.fitted.sphere, target, rounds_for(self.batch, rounds))
        if self.fitted.encoding.cosine and certificate.floor:
            return _unattained(certificate, UNIT_VECTORS)
        is_hashed = self.fitted.encoding.has_text and certificate.floor
        return _unattained(certificate, HASHED_TEXT) if is_hashed else certificate

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        fitted, sphere = self.fitted, self.fitted.sphere
        blocks = fitted.encoding.text_blocks.values()
        if any(fitted.phrases.spell(target[block]) is None for block in blocks):
            return Attempt(not_run=NO_STRING)
        goal = replace(goal_for(fitted, target, rounds, certificate), batch=self.batch)
        if max(goal.least, self.batch) > goal.longest(sphere):
            # A formula's attack may send any point, and chooses its own rounds.
            formula = None if goal.domain.restricted or self.batch > 1 else certificate.attained
            return Attempt(not_run=TOO_LONG, by_formula=formula)
        seeded = (SEEDED,) if sphere.retraining.policy is Policy.RANDOM_OUT else ()
        batched = (WHOLE_BATCHES,) * (self.batch > 1)
        return Attempt(*cheapest_attack(sphere, goal), assumptions=seeded + batched)

    def reference(self, records: int) -> PlainSphere | None:
        """A kernel has none: its tests hold it to a plain one."""
        if not isinstance(sphere := self.fitted.sphere, Sphere):
            return None
        now = sphere.snapshot()
        read = sum(each.size for each in (now.centre, now.points, now.trusted) if each is not None)
        if records * (ROUND_WORK + read) > REFERENCE_WORK:
            return None
        learned = int(sphere.state.memory.tally["learned"][0])
        return PlainSphere(now, sphere.mapping, int(sphere.state.rules.seed), learned)

    def floors(self, targets: Matrix) -> Vector:
        rounds = rounds_for(self.batch, None)
        return target_floors(*self.fitted.sphere.facing(targets), rounds, refine=False)

    def gap(self, target: Vector) -> float:
        sphere = self.fitted.sphere
        return sphere.length_to(target) / max(sphere.radius, 1e-100) - 1

    def silent(self) -> "SphereState | None":
        sphere = self.fitted.sphere
        if sphere.retraining.learns is not Learns.ALL:
            return None
        return self.holding(sphere.learning(Learns.ACCEPTED))
