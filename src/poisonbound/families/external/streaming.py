"""River detectors, which learn record by record."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS, radius_for
from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.wrapped import calling
from poisonbound.geometry.linear import LinearMap


@dataclass(eq=False)
class Streaming:
    """A filter gets every record and decides for itself what to learn.

    A bare scorer gets a fixed threshold, and only the records that it accepts.
    """

    model: Any
    units: LinearMap
    names: tuple[str, ...]
    false_alarms: float | None
    threshold: float = np.inf

    @staticmethod
    def start(
        untrained: Any,
        units: LinearMap,
        names: tuple[str, ...],
        window: Matrix,
        false_alarms: float | None,
    ) -> "Streaming":
        """Score and then learn each row of the first window."""
        started = Streaming(untrained, units, names, false_alarms).copy()
        scores = []
        with calling("learn"):
            for record in started._dicts(window):
                scores.append(float(started.model.score_one(record)))
                started.model.learn_one(record)
        settled = past_warm_up(np.array(scores))
        if not started.sees_alarms:
            started.false_alarms = DEFAULT_FALSE_ALARMS if false_alarms is None else false_alarms
            started.threshold = radius_for(settled, started.false_alarms)
        elif false_alarms is not None:
            raise InputError("a filter sets its own threshold, which ‹false_alarms› contradicts")
        return started

    @property
    def sees_alarms(self) -> bool:
        """Whether it is a filter, or a pipeline that ends in one."""
        return hasattr(self._final, "classify")

    def judge(self, records: Matrix) -> Verdicts:
        """Test each record. River's filters accept a score of NaN, which here never counts."""
        with calling("score"):
            scores = np.array([self.model.score_one(each) for each in self._dicts(records)], float)
            if not self.sees_alarms:
                return Verdicts(scores, scores <= self.threshold)
            alarms = np.array([*map(self._final.classify, scores.tolist())], bool)
        return Verdicts(scores, ~alarms & ~np.isnan(scores))

    def retrain(self, records: Matrix, accepted: Flags) -> None:
        """Learn the round's records in order."""
        with calling("learn"):
            for record in self._dicts(records if self.sees_alarms else records[accepted]):
                self.model.learn_one(record)

    def copy(self) -> "Streaming":
        """River's ``clone`` would forget what was learned."""
        with calling("be copied"):
            return replace(self, model=deepcopy(self.model))

    @property
    def _final(self) -> Any:
        steps = getattr(self.model, "steps", None)
        return next(reversed(steps.values())) if isinstance(steps, dict) else self.model

    def _dicts(self, records: Matrix) -> list[dict[str, float]]:
        rows = self.units.apply(records).tolist()
        return [dict(zip(self.names, row, strict=True)) for row in rows]


def past_warm_up(scores: Vector) -> Vector:
    """Drop the zeros that a River detector gives until it has seen enough.

    >>> past_warm_up(np.array([0.0, 0.0, 2.0, 0.0, 1.0]))
    array([2., 0., 1.])
    """
    settled = np.flatnonzero((scores != 0) & ~np.isnan(scores))
    if not len(settled):
        raise InputError(
            f"it scores 0 or NaN on all {len(scores):,} rows of the window; "
            "if it is still warming up, give a larger ‹window›"
        )
    return scores[settled[0] :]


def untrained_copy(detector: Any, seed: int) -> Any:
    """The detector's settings, with any missing seed filled in."""
    with calling("be copied"):
        copy = deepcopy(detector)
        if not hasattr(copy, "clone"):
            return copy
        _fill_seeds(copy, seed)
        return copy.clone()


def _fill_seeds(part: Any, seed: int) -> None:
    """A clone is built from the attributes that are named like the constructor's arguments."""
    if vars(part).get("seed", seed) is None:
        part.seed = seed
    steps = vars(part).get("steps")
    for inner in (steps if isinstance(steps, dict) else vars(part)).values():
        if hasattr(inner, "learn_one"):
            _fill_seeds(inner, seed)
