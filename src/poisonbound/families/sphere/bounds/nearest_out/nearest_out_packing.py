"""Records that nearest-out holds together lie far apart. See docs/proofs/nearest-out.md.

Lengths are in radii. Every choice of the multipliers below gives a valid ceiling.
"""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Matrix, Vector

STEP_WEIGHTS = np.array([0.0, 0.45, 0.7, 1.0, 1.5])
"""How much the steps' lengths count beside the records' offsets. The first must be 0."""
TANGENTS = np.array([0.5, 0.62, 0.77, 1.0])
"""Guesses at how far a block's records lie ahead of its centre."""
PRICES = 48
"""So many prices for a place in the window are tried."""
NARROWINGS = 4


@dataclass(frozen=True, eq=False)
class Course:
    """What is proved of every attack on one window, up to some record.

    Attributes
    ----------
    stretch
        The largest singular value of the first stored points, less their mean.
    shifts
        Before each record, a ceiling on the centre's distance from its start.
    squares, variances
        Likewise on the stored points' mean squared distance from that start, and from the centre.
    """

    window: int
    stretch: float
    shifts: Vector
    squares: Vector
    variances: Vector


def max_shift(course: Course, block: int, known: float) -> float:
    """Lower the `known` ceiling on the shift after the course's last record, if possible."""
    guess = _shift_if_past(course, block, known)
    # The guess is proved only together with its check, so a NaN in either leaves `known`.
    return float(np.fmin(known, np.maximum(guess, _shift_if_past(course, block, guess))))


def block_worths(longest: Vector, block: int, window: int) -> Matrix:
    """Bound the held records' offsets from a block's middle centre, plus its weighted steps.

    No step of a block exceeds its `longest`. The shape is (step weights, blocks, records held).
    """
    held, longest = np.arange(block + 1), longest[:, None]
    drifts = np.sort(np.abs(np.arange(block) - block // 2))[::-1] * longest / window
    squares = np.cumsum(np.hstack([np.zeros_like(longest), (1 + drifts) ** 2]), axis=1)
    weight, tangent = STEP_WEIGHTS[:, None, None], TANGENTS[:, None, None, None]
    total = tangent * np.maximum(held, 1)
    # The first records have few others to keep away from, so their steps are the longest allowed.
    free = np.minimum((weight * total / longest).astype(int) + 1, held)
    harmonic = np.concatenate([[0, 0], np.cumsum(1 / held[1:-1])])
    steps = (
        weight * longest * (block - held + free)
        - longest**2 * free * (free - 1) / (4 * total)
        + weight**2 * total / 2 * (harmonic[held] - harmonic[free])
    )
    return np.asarray((steps + squares / (2 * tangent) + held * tangent / 2).min(axis=0))


def _longest_steps(course: Course, reached: float) -> Vector:
    """An attack that ends past `reached` was far out before, which leaves less for the variance."""
    steps: Vector = np.sqrt(1 + course.variances)
    for _ in range(NARROWINGS):
        least = np.maximum(reached - np.cumsum(steps[::-1])[::-1] / course.window, 0)
        steps = np.minimum(steps, np.sqrt(1 + np.maximum(course.squares - least**2, 0)))
    return steps


def _shift_if_past(course: Course, block: int, reached: float) -> float:
    """A ceiling on the last shift of the attacks for which it is at least `reached`."""
    window, idle = course.window, np.zeros(-len(course.shifts) % block)
    shifts = np.concatenate([idle, course.shifts]).reshape(-1, block)
    steps = np.concatenate([idle, _longest_steps(course, reached)]).reshape(-1, block)
    prices = np.linspace(reached - 2, reached + 0.5, PRICES)[:, None]
    worths = block_worths(steps.max(axis=1), block, window)
    gains = (shifts[:, block // 2] - prices)[..., None] * np.arange(block + 1)
    best = (worths[:, None] + gains).max(axis=3)
    held = np.arange(window + 1)
    first_points = course.stretch * np.sqrt(held * (window - held) / window)
    rest = (first_points + prices * held).max(axis=1, keepdims=True)
    # Steps count from some block on. The blocks before it have the first weight, which is 0.
    earlier = np.cumsum(best[0], axis=1) - best[0]
    later = np.cumsum(best[..., ::-1], axis=2)[..., ::-1]
    weight = STEP_WEIGHTS[:, None, None]
    return float((((rest + earlier + later) / window + weight * shifts[:, 0]) / (1 + weight)).min())
