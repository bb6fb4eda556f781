"""The metric detector's answers, and the reason for each alarm in the data's units."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poisonbound.core.arrays import Flags, Vector
from poisonbound.families.metric.settings import SMOOTHING, Cause


@dataclass(frozen=True, eq=False, repr=False)
class MetricVerdicts:
    """The answers to some records, each as it was before that record was learned."""

    _values: Vector
    _answers: NDArray[Any]

    @property
    def scores(self) -> Vector:
        """How unusual each record is. A score above 1 is an alarm."""
        return self._answers["score"]

    @property
    def accepted(self) -> Flags:
        """Which records raise no alarm."""
        return self.scores <= 1

    @property
    def notice(self) -> Flags:
        """Which alarms deserve a person's attention: an episode's first, and any at a fence."""
        return self._answers["notice"]

    @property
    def moved_fence(self) -> Flags:
        """Which notices are fence notices, the ones that the guarantee counts."""
        return np.asarray(self._answers["cause"] == Cause.FENCE)

    def reason(self, place: int, name: str = "the value") -> str | None:
        """Why the record at this place raised an alarm, or None if it raised none."""
        score, *figures, cause, _ = self._answers[place].tolist()
        if score <= 1:
            return None
        return _reason(Cause(cause), name, float(self._values[place]), *figures)

    def __len__(self) -> int:
        return len(self._answers)

    def __repr__(self) -> str:
        alarms, notices = int((~self.accepted).sum()), int(self.notice.sum())
        return f"MetricVerdicts(records={len(self)}, alarms={alarms}, notices={notices})"


def _reason(cause: Cause, name: str, value: float, seen: float, low: float, high: float) -> str:
    digits = _digits(seen, low, high)
    now, mean, one, other = (f"{each:.{digits}g}" for each in (value, seen, low, high))
    past = "above the upper" if seen > low else "below the lower"
    match cause:
        case Cause.LIMIT:
            return (
                f"{name} is {now}, {past} limit of {one}, beyond which every record alarms. If the "
                "change is real, reanchor the detector on vetted rows."
            )
        case Cause.FENCE:
            return f"{name} is {now}, {past} fence at {one}. That fence moves to {other}."
        case Cause.NEW_VALUE if low < seen < high:
            return f"{name} is {now}, and no recent value lay between {one} and {other}."
        case Cause.NEW_VALUE:
            return f"{name} is {now}, outside its recent range of {one} to {other}."
        case Cause.RESIDUAL:
            return f"{name} is {now}, where {one} to {other} is usual at this time of day."
        case Cause.BAND:
            return (
                f"{name} averages {mean} over the last {SMOOTHING} records, against {one} to "
                f"{other} at this time on recent days."
            )


def _digits(seen: float, *ends: float) -> int:
    """Enough to tell the value from each end, and to write up to a billion without an exponent."""
    size = max(map(abs, ends))
    apart = min(abs(seen - end) for end in ends)
    if not size or not apart:
        return 6
    whole = math.floor(math.log10(size)) + 1
    return min(max(4, whole - math.floor(math.log10(apart)) + 1, whole * (whole <= 9)), 17)
