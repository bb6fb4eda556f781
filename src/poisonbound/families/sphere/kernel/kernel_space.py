"""Fit a kernel, and measure the normal rows in its space."""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import Rows
from poisonbound.core.limits import KERNEL_ROWS
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.geometry import linear
from poisonbound.geometry.kernels import AnyKernel, OwnKernel, Rbf, check_kernel
from poisonbound.geometry.pairwise import distances_among

PAIRED_ROWS = 2000
"""The bandwidth and the checks look at every pair of at most this many rows."""
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class KernelSpace:
    """A frozen kernel with its fixed radius, which is None under a re-estimating rule."""

    kernel: AnyKernel
    radius: float | None


def fit_kernel(design: SphereOptions, normal: Rows, numeric: Flags) -> AnyKernel:
    """Check the user's own kernel, or scale the columns and find the bandwidth of ``rbf``."""
    rows = _sample(normal, PAIRED_ROWS)
    if callable(design.geometry):
        check_kernel(kernel := OwnKernel(design.geometry), rows)
        return kernel
    scales = linear.scaled(normal, numeric).weights
    return Rbf(scales, design.bandwidth or _median_distance((rows - rows[0]) * scales))


def held_out_distances(kernel: AnyKernel, normal: Rows) -> Vector:
    """Each of a sample of the rows' distance from the centre of the others."""
    rows = _sample(normal, KERNEL_ROWS)
    leans = weighted_sums(kernel, rows, rows, np.full(len(rows), 1 / len(rows)))
    squared = kernel.diagonal(rows) - 2 * leans + leans.mean()
    return np.asarray(np.sqrt(np.maximum(squared, 0)) * len(rows) / (len(rows) - 1))


def weighted_sums(kernel: AnyKernel, records: Matrix, inputs: Matrix, weights: Matrix) -> Matrix:
    """``gram(records, inputs) @ weights``, without holding the whole Gram matrix."""
    gram = kernel.against(inputs)
    # A matrix product over wide rows is only fast on many of them at once.
    step = max(_CELLS_AT_ONCE // len(inputs), min(inputs.shape[1] // 2, 128), 1)
    blocks = (records[start : start + step] for start in range(0, len(records), step))
    return np.concatenate([gram(block) @ weights for block in blocks])


def _sample(rows: Rows, most: int) -> Matrix:
    if len(rows) <= most:
        return rows[:]
    return rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]


def _median_distance(points: Matrix) -> float:
    """Where most rows are repeats the median is 0, so it is taken over the pairs that differ."""
    distances = distances_among(points)
    if not distances.any():
        raise InputError(
            "the normal rows are all identical, so no bandwidth fits; give ‹bandwidth›"
        )
    return float(np.median(distances) or np.median(distances[distances > 0]))
