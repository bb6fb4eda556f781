"""The update rules, on weights over stored records."""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.engine.policies import TURNOVERS, random_slot
from poisonbound.families.sphere.kernel.memory import (
    Image,
    KernelMemory,
    added,
    image_of,
    measured,
    scaled,
    swapped,
)
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.geometry.kernels import AnyKernel

FORGOTTEN = 2.0**-60
"""Average-out drops a record of less weight than this, which is far below the rest's rounding."""


class Update(NamedTuple):
    """The records that one round learns.

    Attributes
    ----------
    norms, products
        Of their images, against the mean that tested them.
    shares
        Each is learned this share of the way from the centre: 1, unless it is clipped.
    only
        The image of a round's only record, which testing has already worked out.
    """

    records: Matrix
    norms: Vector
    products: Vector
    shares: Vector
    only: Image | None


def slid(
    kernel: AnyKernel, policy: Policy, seed: int, memory: KernelMemory, update: Update
) -> KernelMemory:
    """Let each record take a slot in the window."""
    for record in update.records:
        image = update.only or image_of(kernel, memory, record)
        place = memory.anchors + _evicted(policy, seed, memory, image)
        memory = swapped(kernel, memory, place, image)._replace(learned=memory.learned + 1)
        if memory.learned % (TURNOVERS * memory.count) == 0:  # Shed the rounding that built up.
            memory = memory._replace(products=measured(kernel, memory, memory.inputs)[2])
    variance = float(memory.norms[memory.anchors :].mean()) - memory.mean_norm
    return memory._replace(variance=max(variance, 0.0))


def _evicted(policy: Policy, seed: int, memory: KernelMemory, image: Image) -> int:
    if policy is Policy.NEAREST_OUT:
        return int(np.argmin((memory.norms - 2 * image.row)[memory.anchors :]))
    return next_slots(policy, seed, memory, 1)[0]


def next_slots(policy: Policy, seed: int, memory: KernelMemory, records: int) -> list[int]:
    """The slots that the next records will take. Empty if the policy does not fix them ahead."""
    turns = range(memory.learned, memory.learned + records)
    if policy is Policy.RANDOM_OUT:
        with np.errstate(over="ignore"):  # The generator works modulo 2⁶⁴.
            return [random_slot(seed, turn, memory.count) for turn in turns]
    return [turn % memory.count for turn in turns] if policy is Policy.OLDEST_OUT else []


def blended(
    kernel: AnyKernel, retraining: Retraining, memory: KernelMemory, update: Update
) -> KernelMemory:
    """Under ``grow`` and ``average-out``: shrink the old mean, and add the records to it."""
    size, shares, before = len(update.records), update.shares, memory
    count = memory.count + size * (retraining.policy is Policy.GROW)
    rate, kept = 1 / max(count, size), 1 - (retraining.guards.leak or 0)
    rates = rate * kept ** np.arange(size - 1, -1, -1)
    # A learned point less the old mean is shares * image - backs * mean.
    backs = 1 - (1 - shares) * memory.reach
    factor = kept**size - float(rates @ backs)
    memory = scaled(memory, factor)
    for record, weight in zip(update.records, rates * shares, strict=True):
        image = update.only or image_of(kernel, memory, record)
        memory = added(memory, image, weight, merge=not retraining.radius_rule.needs_points)
    old = before.mean_norm
    spread = shares**2 * update.norms - 2 * shares * backs * update.products + backs**2 * old
    moved = memory.mean_norm - 2 * (factor * old + (rates * shares) @ update.products) + old
    variance = float((1 - rate * size) * before.variance + rate * spread.sum() - moved)
    memory = memory._replace(count=count, learned=before.learned + size, variance=max(variance, 0))
    return memory if retraining.policy is Policy.GROW else _forgetting(memory)


def _forgetting(memory: KernelMemory) -> KernelMemory:
    """Wait until the oldest record is well past notice, so that many go at once."""
    oldest = memory.weights[memory.anchors : memory.anchors + 1]
    if not len(oldest) or abs(oldest[0]) > FORGOTTEN / 4:
        return memory
    kept = np.abs(memory.weights) > FORGOTTEN
    kept[: memory.anchors] = True
    return memory._replace(
        inputs=memory.inputs[kept],
        weights=memory.weights[kept],
        leans=memory.leans[kept],
        norms=memory.norms[kept],
        products=memory.products[kept],
    )
