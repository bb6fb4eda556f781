"""Intervals for least squares on rows weighted by their chance of being genuine.

Method: docs/proofs/whole-rows.md.
"""

import numpy as np
from scipy.special import stdtrit

from poisonbound.blind.estimators.least_squares import Table
from poisonbound.blind.estimators.row_mixture import Blend, Records
from poisonbound.core.arrays import Matrix, Vector

_ROWS_AT_ONCE = 10_000
_RIDGE = 0.1


def weighted_limits(
    table: Table, records: Records, blend: Blend, beliefs: Matrix, level: float
) -> Matrix:
    """Student's limits with a leave-one-out variance, plus that from having fitted the weights."""
    (rows, columns), line = table.design.shape, table.least_squares(table.responses)
    weights, influences = np.asarray(table.roots) ** 2, table.influences()
    leverage = np.sum(table.design**2, axis=1) / rows
    alone = leverage > 1 - 1e-9
    pulls = influences * (table.responses - table.fitted(line)) / np.where(alone, 1, 1 - leverage)
    variances = pulls**2 @ (1 / weights) + np.maximum(
        _from_fitting(pulls, records, blend, beliefs), 0
    )
    parts = influences**2 / weights
    parts /= parts.sum(axis=1, keepdims=True)
    # A coefficient that rests on one row, or on rows that are probably fake, is not limited.
    support = 1 / (parts**2 @ (1 / weights))
    variances[(parts[:, alone].sum(axis=1) > 1e-9) | (support < 1)] = np.inf
    freedom = np.maximum(np.minimum(support - 1, weights.sum() - columns), 1)
    widths = stdtrit(freedom, (1 + level) / 2) * np.sqrt(variances)
    return np.asarray(table.directions @ line + np.outer([-1, 1], widths))


def _from_fitting(pulls: Matrix, records: Records, blend: Blend, beliefs: Matrix) -> Vector:
    """What the error of the mixture's parameters adds to each coefficient's variance."""
    groups, sums = len(blend.lines), []
    for start in range(0, len(records.responses), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        real, fake = _scores(records.only(some), blend, beliefs[:, some])
        weights = beliefs[:groups, some].sum(axis=0)[:, None] + 1e-300
        scores = np.hstack([real, fake])
        log_weight_slopes = np.hstack([real * (1 - weights) / weights, -fake])
        own = pulls[:, some]
        sums.append(np.vstack([scores.T @ scores, own @ scores, own @ log_weight_slopes]))
        sums = [np.sum(sums, axis=0)]
    information, shared, slopes = np.split(sums[0], [-2 * len(pulls), -len(pulls)])
    lifted = information + np.diag(_RIDGE + 1e-10 * information.diagonal())
    carried = np.linalg.solve(lifted, slopes.T).T
    return np.asarray(np.sum(carried * (2 * shared + carried @ information), axis=1))


def _scores(records: Records, blend: Blend, beliefs: Matrix) -> tuple[Matrix, Matrix]:
    """Each record's log-likelihood's derivatives, by the genuine parts' parameters and the fakes'.

    They are each part's size, place and spread, and each line's coefficients and noise.
    """
    regressors = records.regressors
    clouds = [
        np.column_stack([records.given, scores, np.sum(scores**2, axis=1)])
        for cloud in (*blend.clouds, blend.fakes)
        for scores in [cloud.scores(records.given, records.points)]
    ]
    real = [
        np.hstack([cloud, noise * regressors, noise**2])
        for cloud, line in zip(clouds, blend.lines, strict=False)
        for noise in [line.scores(regressors, records.responses[:, None])]
    ]
    parts = [x * y[:, None] for x, y in zip([*real, *clouds, records.given], beliefs, strict=True)]
    return np.hstack(parts[: len(real)]), np.hstack(parts[len(real) :])
