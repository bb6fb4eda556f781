"""What a detector must do before an attack on it means anything."""

from collections.abc import Callable

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.families.external.wrapped import Wrapped

CHECKED_ROWS = 200
REPEATED_ROWS = 16


def checked(start: Callable[[], Wrapped], window: Matrix, targets: Matrix) -> Wrapped:
    """Start a detector, and refuse it unless it repeats itself and tells normal rows from bad."""
    detector = start()
    rows = np.vstack([window[-REPEATED_ROWS:], targets[:REPEATED_ROWS]])
    scores = detector.judge(rows).scores
    if np.isnan(scores).any():
        raise InputError("it gives scores that are NaN")
    if not _same(scores, detector.judge(rows).scores):
        raise InputError("its scores do not repeat: scoring is random, or changes the model")
    if not _same(scores, start().judge(rows).scores):
        raise InputError("two trainings on the same rows give different scores; give it a seed")
    rejected = 1 - detector.judge(window[-CHECKED_ROWS:]).accepted.mean()
    if rejected > 0.5:
        raise InputError(
            f"it rejects {rejected:.0%} of the normal rows that it was trained on; "
            "loosen its threshold, or scale its columns (‹geometry=scaled›)"
        )
    return detector


def _same(first: Vector, second: Vector) -> bool:
    return bool(np.allclose(first, second, rtol=1e-9, atol=1e-12))
