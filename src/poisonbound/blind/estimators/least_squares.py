"""Least squares on injected responses, whatever the noise. Proofs: docs/proofs/intervals.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from poisonbound.blind.answers import NotEstimableError
from poisonbound.blind.distributions.univariate import Law
from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_COEFFICIENTS, MAX_EXPONENT

_BAND_STEPS = 4097
_MOST_STEPS = 200


class RedundantColumnError(NotEstimableError):
    """A column of the design adds nothing to those before it."""

    def __init__(self, column: str | int) -> None:
        super().__init__(f"column {column!r} is constant or follows from the others; leave it out")
        self.column = column


@dataclass(frozen=True, eq=False)
class Table:
    """Responses, orthogonal columns, and the map from their coefficients back to the user's.

    Each row of `categories` marks the records with one value of a two-valued column. With survey
    weights, each row of `design` was multiplied by its entry of `roots`, the weight's square root.
    """

    design: Matrix
    responses: Vector
    directions: Matrix
    categories: Flags
    roots: Vector | float = 1.0

    @classmethod
    def of(
        cls,
        design: ArrayLike,
        responses: Vector,
        names: Sequence[str] | None = None,
        weights: Vector | None = None,
    ) -> "Table":
        """Check a design and make its columns orthogonal."""
        rows = np.asarray(design, dtype=float)
        if rows.ndim != 2 or len(rows) != len(responses) or not rows.shape[1]:
            raise InputError("the design needs one row of features for each response")
        if rows.shape[1] > MAX_COEFFICIENTS:
            raise InputError(
                f"{rows.shape[1]} coefficients are past the limit of {MAX_COEFFICIENTS}"
            )
        if len(rows) < rows.shape[1] + 2:
            needed = rows.shape[1] + 2
            raise NotEstimableError(f"{rows.shape[1]} coefficients need {needed} rows or more")
        if not np.all(abs(rows) <= 10.0**MAX_EXPONENT):
            raise InputError(f"every feature must be finite, and at most 1e{MAX_EXPONENT} in size")
        roots = 1.0 if weights is None else np.sqrt(weights)
        scaled = rows if weights is None else (rows.T * roots).T
        basis, triangle = np.linalg.qr(scaled)
        idle = np.flatnonzero(abs(np.diag(triangle)) <= 1e-11 * np.linalg.norm(scaled, axis=0))
        if idle.size:
            name = names[idle[0]] if names else int(idle[0])
            raise RedundantColumnError(name)
        size, highest = math.sqrt(len(rows)), rows == rows.max(axis=0)
        two_valued = np.all(highest ^ (rows == rows.min(axis=0)), axis=0)
        directions = np.linalg.inv(triangle) * size
        return cls(basis * size, responses, directions, highest.T[two_valued], roots)

    def fitted(self, line: Vector) -> Vector:
        """Each row's value on the line with these coefficients of the orthogonal columns."""
        return np.asarray(self.design @ line / self.roots)

    def least_squares(self, responses: Vector) -> Vector:
        """The coefficients of the orthogonal columns."""
        return np.asarray(self.roots * responses @ self.design / len(responses))

    def least_deviations(self) -> Vector:
        """The same coefficients with the least absolute error, by reweighted least squares."""
        line = self.least_squares(np.full_like(self.responses, np.median(self.responses)))
        for _ in range(_MOST_STEPS):
            residuals = self.responses - self.fitted(line)
            if not (typical := np.median(abs(residuals))):
                break
            weighted = self.design.T * (typical / np.maximum(abs(residuals), 1e-3 * typical))
            step = np.linalg.lstsq(weighted @ self.design, weighted @ (self.roots * residuals))[0]
            line = line + step
            if np.linalg.norm(step) < 1e-5 * typical:
                break
        return line

    def influences(self) -> Matrix:
        """The weight of each response in each of the user's least-squares coefficients."""
        return np.asarray(self.directions @ self.design.T * (self.roots / len(self.responses)))

    @cached_property
    def squared_influences(self) -> Matrix:
        """Their squares, which weigh each response's variance."""
        return self.influences() ** 2

    @cached_property
    def leverages(self) -> Vector:
        """The weight of each response in its own fitted value."""
        return np.asarray(np.einsum("ij,ij->i", self.design, self.design) / len(self.design))

    def supports(self) -> Vector:
        """How many equally weighted rows each coefficient's variance is as good as."""
        shares = self.squared_influences / self.squared_influences.sum(axis=1, keepdims=True)
        return np.asarray(1 / np.einsum("ij,ij->i", shares, shares))


def debias(responses: Vector, decoys: Law, genuine: float) -> Vector:
    """Values with the same expectation as the genuine responses."""
    return (responses - (1 - genuine) * decoys.moments()[0]) / genuine


def debiased_limits(table: Table, genuine: float, decoys: Law, level: float) -> Matrix:
    """Asymptotic limits on the clean least-squares fit, whatever the noise."""
    if not math.isfinite(variance := decoys.moments()[1]):
        return np.outer([-np.inf, np.inf], np.ones(len(table.directions)))
    debiased = debias(table.responses, decoys, genuine)
    return _student_limits(table, debiased, genuine, (1 - genuine) * variance / genuine**2, level)


def band_limits(
    table: Table, genuine: float, decoys: Law, line: Vector, reach: float, level: float
) -> Matrix:
    """The same limits for noise of any law that stays within `reach` of a first fit, `line`.

    Only the decoys inside that band add to the variance.
    """
    centres = table.fitted(line)
    residuals = table.responses - centres
    inside = np.where(abs(residuals) <= reach, residuals, 0)
    debiased = centres + (inside - (1 - genuine) * _band_pull(decoys, centres, reach)) / genuine
    return _student_limits(table, debiased, genuine, 0.0, level)


def _band_pull(decoys: Law, centres: Vector, reach: float) -> Vector:
    """A decoy's expected distance above each centre, counting 0 for those beyond `reach`."""
    origin, atoms = centres.mean(), decoys.atoms()
    grid = np.linspace(centres.min() - reach, centres.max() + reach, _BAND_STEPS)
    edges = np.unique(np.concatenate([grid, decoys.cuts(), atoms, np.nextafter(atoms, -np.inf)]))
    below, ends = decoys.cdf(edges), centres + np.array([[-reach], [reach]])
    moments = np.append(0, np.cumsum(np.diff(below) * (edges[:-1] + np.diff(edges) / 2 - origin)))
    chance, moment = (np.diff(np.interp(ends, edges, each), axis=0)[0] for each in (below, moments))
    return np.asarray(moment - (centres - origin) * chance)


def _student_limits(
    table: Table, responses: Vector, genuine: float, least_variance: float, level: float
) -> Matrix:
    """Student's intervals with the leave-one-out (HC3) variance, which needs no law of noise."""
    (rows, columns), centre = table.design.shape, table.least_squares(responses)
    leverage, squares = table.leverages, table.squared_influences
    alone = leverage > 1 - 1e-9
    residuals = (responses - table.fitted(centre)) / np.where(alone, 1, 1 - leverage)
    # Rows that the decoys happened to spare would otherwise make the variance look too small.
    errors = np.sqrt(np.maximum(squares @ residuals**2, least_variance * squares.sum(axis=1)))
    errors[squares[:, alone].sum(axis=1) > 1e-9 * squares.sum(axis=1)] = np.inf
    freedom = np.minimum(genuine * table.supports() - 1, genuine * rows - columns)
    quantile = stdtrit(np.maximum(freedom, 1), (1 + level) / 2)
    return np.asarray(table.directions @ centre + np.outer([-1, 1], quantile * errors))


def proved_limits(table: Table, genuine: float, ends: tuple[float, float], level: float) -> Matrix:
    """Limits on the clean least-squares fit, whatever was injected between `ends`."""
    influences, half = table.influences(), (ends[1] - ends[0]) / 2
    centre = influences @ (table.responses - (1 - genuine) * sum(ends) / 2)
    chance = np.sqrt(2 * math.log(2 / (1 - level)) * np.sum(influences**2, axis=1))
    width = half * ((1 - genuine) * abs(influences).sum(axis=1) + chance)
    return np.asarray((centre + np.outer([-1, 1], width)) / genuine)
