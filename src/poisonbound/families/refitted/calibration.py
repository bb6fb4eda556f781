"""The fixed radius that gives the chosen rate of false alarms."""

import numpy as np

from poisonbound.core.alarm_rate import radius_for
from poisonbound.core.errors import InputError
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.geometry.clouds import thinned

FOLDS = 5
MOST_CELLS = 2**22


def calibrated_radius(design: Design, normal: Rows) -> float:
    """Measure the rows in scales fitted on them all. A very large file is sampled evenly."""
    rows = thinned(normal, max(MOST_CELLS // normal.shape[1], 2000))
    unit = Design("grow", design.covariance, design.numeric, radius=1.0)
    if len(rows) < 2:
        raise InputError("1 sample is too few to set a radius; give more normal rows or ‹radius›")
    if design.covariance and len(rows) >= 2 * FOLDS:
        # A covariance flatters the rows that it was fitted to.
        folds = [np.arange(len(rows)) % FOLDS == fold for fold in range(FOLDS)]
        scores = np.concatenate(
            [Refitted.start(unit, rows[~x]).judge(rows[x]).scores for x in folds]
        )
    else:
        scores = Refitted.start(unit, rows).judge(rows).scores * len(rows) / (len(rows) - 1)
    if radius := radius_for(scores, design.false_alarms):
        return radius
    raise InputError("too many normal rows are alike to set a radius; give a fixed ‹radius›")
