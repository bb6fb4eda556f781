"""Coordinates for the few vectors that a floor depends on. See docs/proofs/kernels.md."""

import math

import numpy as np

from poisonbound.core.arrays import Counts, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.limits import KERNEL_ROWS
from poisonbound.families.sphere.kernel.kernel_retraining import trusted_rows
from poisonbound.families.sphere.kernel.memory import KernelMemory, measured
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.geometry.kernels import AnyKernel, cholesky, indefinite, usual_error

CONCEDED = 32
"""The radius is widened by what this many times the error in a squared distance is worth."""


def embedded(
    kernel: AnyKernel, retraining: Retraining, memory: KernelMemory, targets: Matrix
) -> tuple[Snapshot, Matrix]:
    """A Euclidean detector with the same inner products, and each target beside it.

    The targets share the last axis, so distances between two of them mean nothing.
    """
    stored = _stored(retraining, memory)
    guarded = retraining.guards.reset_above is not None
    trusted = np.arange(len(memory.inputs))[trusted_rows(memory) if guarded else slice(0)]
    places = np.concatenate([stored, trusted])
    basis, jitter = cholesky(_gram(kernel, memory, places), memory.largest)
    points = _beside(kernel, memory, places, basis, jitter, targets)
    basis = np.pad(basis, ((0, 0), (0, 1)))
    # A mean that has not moved is the anchor itself, which some floors can use.
    mean = basis[0] if memory.learned else np.zeros(basis.shape[1])
    error = CONCEDED * max(jitter, memory.error, usual_error(memory.count, memory.radius**2))
    snapshot = Snapshot(
        retraining=retraining,
        count=memory.count,
        centre=memory.reach * mean,
        radius=math.sqrt(memory.radius**2 + error),
        mean=mean,
        variance=memory.variance + error,
        first_radius=math.sqrt(memory.first_radius**2 + error),
        points=basis[1 : 1 + len(stored)] if len(stored) else None,
        trusted=basis[1 + len(stored) :] if guarded else None,
        tolerated=retraining.guards.tolerated(len(trusted)),
    )
    return snapshot, points


def _stored(retraining: Retraining, memory: KernelMemory) -> Counts:
    """The inputs that are the stored points. A sliding window's come oldest first."""
    if not retraining.stores_points:
        return np.empty(0, np.int64)
    if memory.count > 2 * KERNEL_ROWS:
        raise InputError(
            f"a kernel floor over {memory.count:,} stored records is past the limit of "
            f"{2 * KERNEL_ROWS:,}"
        )
    places = np.arange(len(memory.inputs))[-memory.count :]
    return np.roll(places, -memory.learned) if retraining.policy.evicts else places


def _gram(kernel: AnyKernel, memory: KernelMemory, places: Counts) -> Matrix:
    """The inner products among the mean and the images of these inputs."""
    gram = np.empty((1 + len(places), 1 + len(places)))
    gram[0, 0] = memory.mean_norm
    gram[0, 1:] = gram[1:, 0] = memory.products[places]
    gram[1:, 1:] = _products(kernel, memory, places, memory.inputs[places], memory.leans[places])
    return gram


def _products(
    kernel: AnyKernel, memory: KernelMemory, places: Counts, records: Matrix, leans: Matrix
) -> Matrix:
    """The inner product of each of these inputs' images with each record's."""
    if not len(places):
        return np.empty((0, len(records)))
    gram = kernel.gram(memory.inputs[places], records)
    return gram - memory.leans[places, None] - leans + memory.anchor_norm


def _beside(
    kernel: AnyKernel,
    memory: KernelMemory,
    places: Counts,
    basis: Matrix,
    jitter: float,
    targets: Matrix,
) -> Matrix:
    """Carry the Cholesky factorisation one row further for each target."""
    from scipy.linalg import solve_triangular

    leans, norms, products = measured(kernel, memory, targets)
    known = np.vstack([products, _products(kernel, memory, places, targets, leans)])
    within = solve_triangular(basis, known, lower=True).T
    left = norms - np.einsum("ij,ij->i", within, within)
    if (left < -4 * (jitter + usual_error(len(basis), 1) * np.abs(norms))).any():
        raise indefinite()
    return np.column_stack([within, np.sqrt(np.maximum(left, 0))])
