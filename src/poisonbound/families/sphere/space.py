"""Fit a geometry and a fixed radius to the normal rows, once."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from poisonbound.core.alarm_rate import radius_for
from poisonbound.core.arrays import Flags, Vector, blocks_of
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import LazyRows, Rows
from poisonbound.core.limits import MAX_MAGNITUDE
from poisonbound.families.sphere.choices import Geometry, RadiusRule
from poisonbound.families.sphere.kernel.kernel_space import (
    KernelSpace,
    fit_kernel,
    held_out_distances,
)
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.geometry import linear
from poisonbound.geometry.linear import LinearMap, mean_of

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Space:
    """A frozen geometry with its fixed radius, which is None under a re-estimating rule."""

    mapping: LinearMap
    radius: float | None


AnySpace: TypeAlias = Space | KernelSpace


def fit_space(design: SphereOptions, normal: Rows, numeric: Flags) -> AnySpace:
    """Fit what `design` leaves to the data. `numeric` marks the coordinates that are scaled."""
    _refuse_unusable(normal)
    if design.refits_scales(numeric):
        raise InputError(
            "this detector always freezes its scales, which is the safer choice; only an audit "
            "takes ‹scales=refitted›"
        )
    sets_radius = design.radius is None and design.retraining.radius_rule is RadiusRule.FIXED
    if sets_radius and len(normal) < 2:
        raise InputError("1 sample is too few to set a radius; give more normal rows or ‹radius›")
    if design.has_kernel:
        kernel, rate = fit_kernel(design, normal, numeric), design.retraining.false_alarms
        if not sets_radius:
            return KernelSpace(kernel, design.radius)
        return KernelSpace(kernel, radius_for(held_out_distances(kernel, normal), rate))
    mapping = _fit_map(design, normal, numeric)
    if not sets_radius:
        return Space(mapping, design.radius)
    if design.geometry is Geometry.MAHALANOBIS and len(normal) >= 2 * FOLDS:
        distances = _cross_fitted_distances(normal, numeric)
    else:
        # Leaving a row out moves the centre straight away from it.
        distances = _distances(mapping, normal, normal) * len(normal) / (len(normal) - 1)
    return Space(mapping, radius_for(distances, design.retraining.false_alarms))


def _refuse_unusable(normal: Rows) -> None:
    if normal.size == 0:
        raise InputError("there are no normal rows to fit on")
    if isinstance(normal, LazyRows):  # They come from a table, whose cells were checked.
        return
    if not max(normal.max(), -normal.min()) <= MAX_MAGNITUDE:
        row = int(np.argmin((np.abs(normal) <= MAX_MAGNITUDE).all(axis=1)))
        raise InputError(
            f"normal row {row + 1} holds NaN, an infinity or a number past {MAX_MAGNITUDE:g}"
        )


def _fit_map(design: SphereOptions, normal: Rows, numeric: Flags) -> LinearMap:
    if isinstance(design.geometry, np.ndarray):
        return linear.from_covariance(design.geometry, normal.shape[1])
    if design.geometry is Geometry.MAHALANOBIS and len(normal) > 1:
        return linear.mahalanobis(normal[:], numeric)
    if design.geometry is Geometry.EUCLIDEAN or design.is_cosine:
        return LinearMap.diagonal(np.ones(normal.shape[1]))
    if design.geometry in (Geometry.SCALED, Geometry.MAHALANOBIS):
        return linear.scaled(normal, numeric)
    raise AssertionError(f"{design.geometry_name} has no frozen map, so no floor holds for it")


def _distances(mapping: LinearMap, fitted: Rows, rows: Rows) -> Vector:
    blocks = map(mapping._replace(origin=mean_of(fitted)).apply, blocks_of(rows))
    squares = np.concatenate([np.einsum("ij,ij->i", points, points) for points in blocks])
    return np.asarray(np.sqrt(squares))


def _cross_fitted_distances(normal: Rows, numeric: Flags) -> Vector:
    """A covariance flatters the rows it was fitted to, so measure each fold by the others'."""
    folds = np.arange(len(normal)) % FOLDS
    distances = np.empty(len(normal))
    for fold in range(FOLDS):
        held_out = folds == fold
        others = normal[~held_out]
        mapping = linear.mahalanobis(others, numeric)
        distances[held_out] = _distances(mapping, others, normal[held_out])
    return distances
