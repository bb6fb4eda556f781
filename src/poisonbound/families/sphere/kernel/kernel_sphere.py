"""A running kernel detector."""

import math
from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.limits import KERNEL_ROWS
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.engine.linear_sphere import refuse_row
from poisonbound.families.sphere.kernel.embedding import embedded
from poisonbound.families.sphere.kernel.kernel_policies import Update, blended, next_slots, slid
from poisonbound.families.sphere.kernel.kernel_retraining import estimated_radius, retrained
from poisonbound.families.sphere.kernel.kernel_space import KernelSpace
from poisonbound.families.sphere.kernel.memory import KernelMemory, first_memory, image_of, measured
from poisonbound.families.sphere.kernel.precomputed import Precomputed
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.geometry.kernels import AnyKernel

_RUN = 256
"""How many records have their kernel values computed together."""


@dataclass(eq=False)
class KernelSphere:
    """A detector in a kernel's feature space. Its methods are those of `AnySphere`."""

    retraining: Retraining
    kernel: AnyKernel
    seed: int
    memory: KernelMemory
    has_kernel = True

    @staticmethod
    def start(
        retraining: Retraining, space: KernelSpace, window: Matrix, seed: int
    ) -> "KernelSphere":
        """Fit on the rows of `window`. A radius that is lost in the rounding counts as 0."""
        memory = first_memory(space.kernel, window, retraining.policy.evicts)
        radius = estimated_radius(retraining, memory._replace(first_radius=space.radius or 0.0))
        radius = radius if radius**2 > 100 * memory.error else 0.0
        memory = memory._replace(radius=radius, first_radius=radius)
        return KernelSphere(retraining, space.kernel, seed, memory)

    @property
    def centroid(self) -> None:
        """The centre is the image of no record."""

    @property
    def radius(self) -> float:
        """The deployed radius, in the feature space's units."""
        return self.memory.radius

    @property
    def count(self) -> int:
        """The window; under ``grow``, the records held so far."""
        return self.memory.count

    @property
    def window(self) -> Matrix:
        """The records that an evicting policy holds."""
        return self.memory.inputs[self.memory.anchors :]

    def length_to(self, record: Vector) -> float:
        """One record's distance from the centre, in the feature space's units."""
        _, norms, products = measured(self.kernel, self.memory, record[None])
        return math.sqrt(self.memory.squares_from_centre(norms, products)[0])

    def squares_between(self, left: Matrix, right: Matrix) -> Matrix:
        """The squared distance from each left record to each right one."""
        diagonal = self.kernel.diagonal
        return diagonal(left)[:, None] + diagonal(right) - 2 * self.kernel.gram(left, right)

    def distances(self, records: Matrix) -> Vector:
        """Each record's distance from the centre, in radii."""
        _refuse_unless_finite(records)
        if not len(records):
            return np.empty(0)
        return _in_radii(self.memory, *measured(self.kernel, self.memory, records)[1:])

    def offer(self, records: Matrix, *, batch: bool = False) -> Vector:
        """Test and learn records, as one round or as one each. Returns their distances in radii.

        If any record is refused, nothing is learned.
        """
        _refuse_unless_finite(records)
        memory, distances = self.memory, np.empty(len(records))
        size = max(len(records), 1) if batch else _RUN
        learn = self._round if batch or len(records) == 1 else self._rounds
        for start in range(0, len(records), size):
            rows = slice(start, start + size)
            memory, distances[rows] = learn(memory, records[rows])
        self.memory = memory
        return distances

    def _rounds(self, memory: KernelMemory, records: Matrix) -> tuple[KernelMemory, Vector]:
        """One round for each record. Meanwhile row numbers stand in for records and inputs."""
        slots = next_slots(self.retraining.policy, self.seed, memory, len(records))
        kernel = Precomputed(
            self.kernel, memory.inputs, records, [memory.anchors + x for x in slots]
        )
        numbered, memory = replace(self, kernel=kernel), memory._replace(inputs=kernel.inputs)
        distances = np.empty(len(records))
        for row, record in enumerate(kernel.records):
            memory, distances[row : row + 1] = numbered._round(memory, record[None])
        return memory._replace(inputs=kernel.rows_of(memory.inputs)), distances

    def _round(self, memory: KernelMemory, records: Matrix) -> tuple[KernelMemory, Vector]:
        retraining, kernel = self.retraining, self.kernel
        if only := image_of(kernel, memory, records[0]) if len(records) == 1 else None:
            norms, products = np.array([[only.norm], [only.product]])
        else:
            _, norms, products = measured(kernel, memory, records)
        distances = _in_radii(memory, norms, products)
        learnable = (distances <= 1) | (retraining.learns is not Learns.ACCEPTED)
        rows = learnable.nonzero()[0][: retraining.guards.rate_limit]
        if not len(rows):
            return memory, distances
        clips = retraining.learns is Learns.CLIPPED
        shares = 1 / np.maximum(distances[rows], 1) if clips else np.ones(len(rows))
        update = Update(records[rows], norms[rows], products[rows], shares, only)
        if retraining.policy.evicts:
            after = slid(kernel, retraining.policy, self.seed, memory, update)
        else:
            after = blended(kernel, retraining, memory, update)
        return retrained(retraining, memory, after), distances

    def reserve(self, records: int) -> None:
        """The memory grows as it learns."""

    def affordable(self, work: float) -> int:
        """How many records it can be offered within about this much work, and 5,000 at most."""
        return min(int(work / (self.memory.inputs.size / 4)) + 1, KERNEL_ROWS)

    def copy(self) -> "KernelSphere":
        """A detector in the same state that learns on its own."""
        return replace(self)

    def learning(self, learns: Learns) -> "KernelSphere":
        """A copy that treats alarming records in another way."""
        return replace(self, retraining=replace(self.retraining, learns=learns))

    def snapshot(self) -> Snapshot:
        """The state as the bounds read it."""
        return self.facing(self.memory.inputs[:1])[0]

    def facing(self, targets: Matrix) -> tuple[Snapshot, Matrix]:
        """A snapshot, and the targets in its coordinates."""
        return embedded(self.kernel, self.retraining, self.memory, targets)


def _in_radii(memory: KernelMemory, norms: Vector, products: Vector) -> Vector:
    lengths = np.sqrt(memory.squares_from_centre(norms, products))
    return lengths / memory.radius if memory.radius else np.where(lengths > 0, np.inf, 0.0)


def _refuse_unless_finite(records: Matrix) -> None:
    if not (finite := np.isfinite(records)).all():
        refuse_row(int(np.argmin(finite.all(axis=1))))
