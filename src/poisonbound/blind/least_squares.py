"""Least squares on injected responses, whatever the noise. Proofs: docs/proofs/intervals.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from poisonbound.blind.laws import Law
from poisonbound.terms.arrays import Matrix, Vector
from poisonbound.terms.errors import InputError
from poisonbound.terms.limits import MAX_COEFFICIENTS, MAX_EXPONENT


@dataclass(frozen=True, eq=False)
class Table:
    """Responses, orthogonal columns, and the map from their coefficients back to the user's."""

    design: Matrix
    responses: Vector
    directions: Matrix

    @classmethod
    def of(
        cls, design: ArrayLike, responses: Vector, names: Sequence[str] | None = None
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
            raise InputError(f"{rows.shape[1]} coefficients need {rows.shape[1] + 2} rows or more")
        if not np.all(abs(rows) <= 10.0**MAX_EXPONENT):
            raise InputError(f"every feature must be finite, and at most 1e{MAX_EXPONENT} in size")
        basis, triangle = np.linalg.qr(rows)
        idle = np.flatnonzero(abs(np.diag(triangle)) <= 1e-11 * np.linalg.norm(rows, axis=0))
        if idle.size:
            name = names[idle[0]] if names else int(idle[0])
            raise InputError(
                f"column {name!r} is constant or follows from the others; leave it out"
            )
        size = math.sqrt(len(rows))
        return cls(basis * size, responses, np.linalg.inv(triangle) * size)

    def least_squares(self, responses: Vector) -> Vector:
        """The coefficients of the orthogonal columns."""
        return np.asarray(responses @ self.design / len(responses))

    def influences(self) -> Matrix:
        """The weight of each response in each of the user's least-squares coefficients."""
        return np.asarray(self.directions @ self.design.T / len(self.responses))


def debias(responses: Vector, decoys: Law, genuine: float) -> Vector:
    """Values with the same expectation as the genuine responses."""
    return (responses - (1 - genuine) * decoys.moments()[0]) / genuine


def debiased_limits(table: Table, genuine: float, decoys: Law, level: float) -> Matrix:
    """Student's intervals with the leave-one-out (HC3) variance, which needs no law of noise."""
    rows, columns = table.design.shape
    if not math.isfinite(decoys.moments()[1]):
        return np.outer([-np.inf, np.inf], np.ones(columns))
    debiased = debias(table.responses, decoys, genuine)
    centre = table.least_squares(debiased)
    leverage = np.sum(table.design**2, axis=1) / rows
    alone = leverage > 1 - 1e-9
    residuals = (debiased - table.design @ centre) / np.where(alone, 1, 1 - leverage)
    influences = table.influences()
    # Rows that the decoys happened to spare would otherwise make the variance look too small.
    least = (1 - genuine) * decoys.moments()[1] / genuine**2 * np.sum(influences**2, axis=1)
    errors = np.sqrt(np.maximum(influences**2 @ residuals**2, least))
    errors[np.sum(influences[:, alone] ** 2, axis=1) > 1e-9 * np.sum(influences**2, axis=1)] = (
        np.inf
    )
    quantile = stdtrit(max(genuine * rows - columns, 1), (1 + level) / 2)
    return np.asarray(table.directions @ centre + np.outer([-1, 1], quantile * errors))


def proved_limits(table: Table, genuine: float, ends: tuple[float, float], level: float) -> Matrix:
    """Limits on the clean least-squares fit, whatever was injected between `ends`."""
    influences, half = table.influences(), (ends[1] - ends[0]) / 2
    centre = influences @ (table.responses - (1 - genuine) * sum(ends) / 2)
    chance = np.sqrt(2 * math.log(2 / (1 - level)) * np.sum(influences**2, axis=1))
    width = half * ((1 - genuine) * abs(influences).sum(axis=1) + chance)
    return np.asarray((centre + np.outer([-1, 1], width)) / genuine)
