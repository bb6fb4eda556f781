"""The likelihood of whole rows, of which some are fake. Method: docs/proofs/whole-rows.md.

Genuine rows are a blend of groups. Each group is a Gaussian cloud of features, with a line and
Gaussian noise for the response. A fake row has a decoy for its response, and features that are
copied from a group, drawn from a cloud of their own, or uniform across the columns' ranges.

A table of `beliefs` has one row for each of these parts, in that order, and a column for each
record.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from poisonbound.blind.distributions.univariate import log_normal
from poisonbound.blind.estimators.gaussian_fit import resolution
from poisonbound.blind.estimators.high_breakdown import measured
from poisonbound.core.arrays import Counts, Flags, Matrix, Vector

_SETTLED = 0.1
_MISTYPED = 1e-3
"""The chance that one feature of a genuine row holds a wild value."""


@dataclass(frozen=True, eq=False)
class Records:
    """The rows, with an intercept and the categories in `given` and other features in `points`.

    Rows with the same categories share a number in `patterns`. `steps` and `widths` hold the
    resolution and the range of each column of `points`, and then of the responses.
    """

    given: Matrix
    points: Matrix
    responses: Vector
    log_decoys: Vector
    patterns: Counts
    pattern_count: int
    steps: Vector
    widths: Vector

    @staticmethod
    def of(design: Matrix, responses: Vector, log_decoys: Vector) -> "Records":
        """Sort a design's columns into the two kinds."""
        numeric = measured(design)
        flags = (design != design[0])[:, ~numeric & (np.ptp(design, axis=0) > 0)]
        patterns = np.zeros(len(design), dtype=np.int64)
        for flag in flags.T:
            patterns = np.unique(2 * patterns + flag, return_inverse=True)[1]
        points = design[:, numeric] - np.median(design[:, numeric], axis=0)
        points /= np.median(abs(points), axis=0) + 1e-6 * np.std(points, axis=0)
        ordered = np.sort([*points.T, responses], axis=1)
        steps = np.array([resolution(each) or 1.0 for each in ordered])
        given = np.column_stack([np.ones(len(design)), flags])
        widths = ordered[:, -1] - ordered[:, 0] + steps
        count = int(patterns.max()) + 1
        return Records(given, points, responses, log_decoys, patterns, count, steps, widths)

    def only(self, chosen: Flags | slice) -> "Records":
        """Some of the rows."""
        names = ("given", "points", "responses", "log_decoys", "patterns")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    @property
    def regressors(self) -> Matrix:
        """All that a group's line may use."""
        return np.hstack([self.given, self.points])


class Cloud(NamedTuple):
    """Gaussian values whose mean is linear in some columns. `whitening` makes them standard."""

    slopes: Matrix
    whitening: Matrix

    @staticmethod
    def fitted(columns: Matrix, values: Matrix, weights: Vector, steps: Vector) -> "Cloud":
        """Weighted least squares. The spread stays above the resolution, so ties make no spike."""
        weighted = columns.T * weights
        slopes = np.linalg.solve(_lifted(weighted @ columns, 1e-100), weighted @ values)
        offsets = values - columns @ slopes
        scatter = _lifted(offsets.T * weights @ offsets / weights.sum(), steps**2 / 6)
        return Cloud(np.asarray(slopes), np.linalg.inv(np.linalg.cholesky(scatter)).T)

    def scores(self, columns: Matrix, values: Matrix) -> Matrix:
        """The values in standard units."""
        return np.asarray((values - columns @ self.slopes) @ self.whitening)

    def log_density(self, columns: Matrix, values: Matrix) -> Vector:
        """The logarithm of each row's density."""
        scores, heights = self.scores(columns, values), self.whitening.diagonal()
        peak = np.log(heights / math.sqrt(2 * math.pi)).sum()
        return np.asarray(peak - np.einsum("ij,ij->i", scores, scores) / 2)


def _lifted(square: Matrix, least: Vector | float) -> Matrix:
    return np.asarray(square + np.diag(1e-10 * square.diagonal() + least))


class Blend(NamedTuple):
    """Each group's features and line, the fakes' own cloud, and each part's chance by pattern."""

    clouds: list[Cloud]
    lines: list[Cloud]
    fakes: Cloud
    log_chances: Matrix


def maximise(records: Records, beliefs: Matrix, genuine: float) -> Blend:
    """One step of EM. Each part also gets a few rows' worth of its whole side, to keep it broad."""
    groups, regressors = len(beliefs) // 2 - 1, records.regressors
    sides = [beliefs[:groups].sum(axis=0) + 1e-100, beliefs[groups:].sum(axis=0) + 1e-100]
    real, fake = ((regressors.shape[1] + 2) * side / side.sum() for side in sides)
    counts = np.array([np.bincount(records.patterns, x, records.pattern_count) for x in beliefs])
    counts += 2 * beliefs.mean(axis=1, keepdims=True) + 1e-6
    counts[:groups] *= genuine / counts[:groups].sum()
    counts[groups:] *= (1 - genuine) / counts[groups:].sum()

    def cloud(weights: Vector) -> Cloud:
        return Cloud.fitted(records.given, records.points, weights, records.steps[:-1])

    return Blend(
        [cloud(beliefs[at] + beliefs[groups + at] + real) for at in range(groups)],
        [
            Cloud.fitted(regressors, records.responses[:, None], own + real, records.steps[-1:])
            for own in beliefs[:groups]
        ],
        cloud(beliefs[-2] + fake),
        np.log(counts),
    )


def log_parts(records: Records, blend: Blend) -> Matrix:
    """The logarithm of each part's chance times its density, at each record."""
    regressors, responses = records.regressors, records.responses[:, None]
    clouds = np.array([each.log_density(records.given, records.points) for each in blend.clouds])
    lines = np.array([each.log_density(regressors, responses) for each in blend.lines])
    own = blend.fakes.log_density(records.given, records.points)
    box = np.full_like(own, -np.log(records.widths[:-1]).sum())
    parts = np.vstack([clouds + lines, np.vstack([clouds, own, box]) + records.log_decoys])
    return np.asarray(parts + blend.log_chances[:, records.patterns])


def expect(records: Records, blend: Blend) -> tuple[float, Matrix]:
    """The log-likelihood, and the beliefs."""
    parts = log_parts(records, blend)
    top = parts.max(axis=0)
    beliefs = np.exp(np.maximum(parts - top, -300))
    totals = beliefs.sum(axis=0)
    return float(np.sum(top + np.log(totals))), beliefs / totals


def climb(records: Records, beliefs: Matrix, genuine: float, steps: int) -> tuple[float, Blend]:
    """Run EM until the likelihood settles."""
    before = -math.inf
    for _ in range(steps):
        blend = maximise(records, beliefs, genuine)
        height, beliefs = expect(records, blend)
        if abs(height - before) < _SETTLED:
            break
        before = height
    return height, blend


def mistyped(records: Records, blend: Blend) -> Flags:
    """The rows that are ten times likelier to be genuine with one wild feature than to be fake.

    Such a row can weigh heavily in the genuine rows' least squares, so it must not be lost.
    """
    parts, features = log_parts(records, blend), records.points.shape[1]
    wild = np.full(len(records.responses), -np.inf)
    for part, cloud, line in zip(parts, blend.clouds, blend.lines, strict=False):
        pulls = line.slopes[records.given.shape[1] :, 0] * line.whitening[0, 0]
        noise = line.scores(records.regressors, records.responses[:, None])
        gradients = cloud.scores(records.given, records.points) @ cloud.whitening.T - noise * pulls
        precisions = np.sum(cloud.whitening**2, axis=1) + pulls**2
        given_the_rest = log_normal(gradients / precisions, precisions**-0.5)
        swapped = np.log(_MISTYPED / max(features, 1) / records.widths[:-1]) - given_the_rest
        # For a very remote row the two terms nearly cancel, and rounding must not rescue it.
        wild = np.logaddexp(wild, part - 1e-12 * abs(part) + swapped.max(axis=1, initial=-np.inf))
    fake, usual = (logsumexp(x, axis=0) for x in np.split(parts, [len(blend.lines)])[::-1])
    return np.asarray((wild > fake + math.log(10)) & (wild > usual))
