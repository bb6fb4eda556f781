"""The normal rows, summarised by their distance from an origin.

The summary's size does not depend on the number of rows, and it bounds the first two moments of
any shell-weighted projection, in every direction at once. See docs/proofs/share.md.
"""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.lazy_rows import Rows, mapped, part_of, summed
from poisonbound.geometry.clouds import distances_from, lengths, thinned

FAR = 16.0
"""Rows this many radii out, or more, belong to no shell."""
_SHELLS_PER_RADIUS = 128
_LEADING_AXES = 64
_ORIGIN_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class Shells:
    """Rows grouped by their distance from `origin`. All but `origin` is in radii.

    Attributes
    ----------
    inner, outer
        The least and the greatest distance in each shell.
    weight
        Each shell's share of all the rows.
    first, second
        Each shell's sum of offsets, and of their outer products, over the number of all rows. Of
        wide rows, `second` covers the leading axes only.
    remainder
        The greatest second moment along any direction that `second` leaves out.
    """

    origin: Vector
    inner: Vector
    outer: Vector
    weight: Vector
    first: Matrix
    second: Matrix
    remainder: float

    @property
    def far_weight(self) -> float:
        """The share of rows that lie in no shell."""
        return max(0.0, 1 - float(self.weight.sum()))

    def largest_first_moment(self, factors: Matrix) -> Vector:
        """Bound the mean of factor × offset over all directions, for each row of factors."""
        return np.asarray(np.linalg.norm(factors @ self.first, axis=1))

    def largest_second_moment(self, factors: Matrix) -> Vector:
        """Bound the mean of factor × offset² likewise. No factor may be negative."""
        leading = np.linalg.eigvalsh(np.tensordot(factors, self.second, 1))[:, -1]
        return np.asarray(leading + factors.max(axis=1) * self.remainder)


def summarise(rows: Rows, radius: float) -> Shells:
    """Group rows, shape (count, width), into shells about the point where a centre settles."""
    origin = _resting_point(thinned(rows, _ORIGIN_SAMPLE).copy(), radius)
    distances = distances_from(origin, rows) / radius
    labels = _shell_of(distances)
    order = np.argsort(labels, kind="stable")[: np.count_nonzero(distances < FAR)]
    counts = np.bincount(labels[order])
    members = np.split(order, np.cumsum(counts[counts > 0])[:-1])

    def offsets(places: np.typing.NDArray[np.intp]) -> Rows:
        return mapped(lambda piece: piece - origin, part_of(rows, places))

    is_wide = rows.shape[1] > 2 * _LEADING_AXES
    axes, remainder = _leading_axes(offsets(order)) if is_wide else (None, 0.0)
    parts = [_shell(offsets(own), distances.take(own), axes) for own in members]
    inner, outer, first, second = (np.array(part) for part in zip(*parts, strict=True))
    per_row = 1 / len(rows)
    return Shells(
        origin,
        inner,
        outer,
        counts[counts > 0] / len(rows),
        first * (per_row / radius),
        second * (per_row / radius**2),
        remainder * (per_row / radius**2),
    )


def _resting_point(rows: Matrix, radius: float) -> Vector:
    """Roughly, the mean of the rows near itself. Any origin gives a valid bound."""
    origin = np.median(rows, axis=0)
    for _ in range(4):  # Clipping first keeps the search from settling in one of several clusters.
        weights = radius / np.maximum(lengths(rows - origin), radius)
        origin = weights @ rows / weights.sum()
    for _ in range(3):
        distances = lengths(rows - origin)
        inside = distances <= 1.3 * radius  # A displaced centre still learns these.
        origin = rows[inside].mean(axis=0) if inside.any() else rows[distances.argmin()]
    return np.asarray(origin)


def _shell_of(distances: Vector) -> np.typing.NDArray[np.uint8]:
    """Thin shells up to 1.5 radii, thick ones beyond, and the highest label for far rows."""
    thin = np.minimum(distances, 1.5) * _SHELLS_PER_RADIUS
    thick = (np.clip(distances, 1.5, FAR) - 1.5) * 4
    return np.asarray((thin + thick).astype(np.uint8) + (distances >= FAR))


def _leading_axes(near: Rows) -> tuple[Matrix, float]:
    """The axes to keep of wide rows, and the greatest sum of squares along any other direction."""
    if len(near) < near.shape[1]:
        _, values, axes = np.linalg.svd(near[:], full_matrices=False)
        return axes[:_LEADING_AXES].T, float(values[_LEADING_AXES:].max(initial=0) ** 2)
    squares, axes = np.linalg.eigh(summed(lambda piece: piece.T @ piece, near))
    return axes[:, -_LEADING_AXES:], max(0.0, float(squares[-_LEADING_AXES - 1]))


def _shell(
    offsets: Rows, distances: Vector, axes: Matrix | None
) -> tuple[float, float, Vector, Matrix]:
    def second(piece: Matrix) -> Matrix:
        leading = piece if axes is None else piece @ axes
        return leading.T @ leading

    first = summed(lambda piece: np.ones(len(piece)) @ piece, offsets)
    return distances.min(), distances.max(), first, summed(second, offsets)
