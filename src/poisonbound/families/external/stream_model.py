"""How to score, judge and teach a River detector, whatever its kind."""

import math
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS, radius_for
from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError

Record: TypeAlias = dict[Hashable, Any]
TRIAL_ROWS = 16


@dataclass(frozen=True)
class StreamRules:
    """What is fixed about a River detector, which itself keeps learning.

    Attributes
    ----------
    y
        For GaussianScorer and its relatives, the column that is passed as ``y``.
    scoring_learns
        Whether scoring changes it, as in PredictiveAnomalyDetection. Then a copy is scored.
    threshold
        A bare scorer's largest accepted score. None for a filter, which has its own.
    """

    y: Hashable | None = None
    scoring_learns: bool = False
    threshold: float | None = None

    def score(self, model: Any, record: Record, **params: Any) -> float:
        """Nothing is learned."""
        return self.arrive(deepcopy(model) if self.scoring_learns else model, record, **params)

    def arrive(self, model: Any, record: Record, **params: Any) -> float:
        """Score on the model itself, as its owner's loop does."""
        if self.y is None:
            return float(model.score_one(record, **params))
        # A pipeline takes y only by keyword.
        return float(model.score_one(self._x(record), y=record[self.y], **params))

    def rejects(self, model: Any, score: float) -> bool:
        """River's filters accept a score of NaN, which here never counts."""
        if self.threshold is not None:
            return not score <= self.threshold
        return bool(final_step(model).classify(score)) or math.isnan(score)

    def learn(self, model: Any, record: Record, **params: Any) -> None:
        """A filter scores the record again, and needs y by position for that."""
        if self.y is None:
            model.learn_one(record, **params)
        else:
            model.learn_one(self._x(record), record[self.y], **params)

    def _x(self, record: Record) -> Record:
        return {name: value for name, value in record.items() if name != self.y}


def trained(untrained: Any, records: Sequence[Record]) -> tuple[Any, StreamRules, Vector]:
    """A copy that has scored and then learned each record, its rules, and those scores."""
    rules = StreamRules(y=list(records[0])[-1] if takes_y(untrained) else None)
    model, scores = _taught(untrained, rules, records)
    # Not on a copy: in CPython, being copied slows down a model's attribute look-ups for good.
    first, again = ([rules.arrive(model, x) for x in records[-TRIAL_ROWS:]] for _ in range(2))
    if np.array_equal(first, again, equal_nan=True):
        return model, rules, scores
    return _taught(untrained, rules, records)[0], replace(rules, scoring_learns=True), scores


def _taught(untrained: Any, rules: StreamRules, records: Sequence[Record]) -> tuple[Any, Vector]:
    model, scores = deepcopy(untrained), []
    for record in records:
        scores.append(rules.arrive(model, record))
        rules.learn(model, record)
    return model, np.array(scores)


def started(
    untrained: Any, records: Sequence[Record], false_alarms: float | None = None
) -> tuple[Any, StreamRules]:
    """`trained`, and a bare scorer gets a fixed threshold from its scores."""
    model, rules, scores = trained(untrained, records)
    settled = past_warm_up(scores)
    if not is_filter(model):
        false_alarms = DEFAULT_FALSE_ALARMS if false_alarms is None else false_alarms
        return model, replace(rules, threshold=radius_for(settled, false_alarms))
    if false_alarms is not None:
        raise InputError("a filter sets its own threshold, which ‹false_alarms› contradicts")
    return model, rules


def final_step(model: Any) -> Any:
    """The end of a pipeline, or the model itself."""
    steps = getattr(model, "steps", None)
    return final_step(next(reversed(steps.values()))) if isinstance(steps, dict) else model


def is_filter(model: Any) -> bool:
    """Whether it is a filter, or a pipeline that ends in one."""
    return hasattr(final_step(model), "classify")


def takes_y(model: Any) -> bool:
    """Whether it scores a value ``y``, as GaussianScorer does."""
    final = final_step(model)
    inner = getattr(final, "anomaly_detector", None)
    return bool(getattr(final, "_supervised", False)) if inner is None else takes_y(inner)


def past_warm_up(scores: Vector) -> Vector:
    """Drop the zeros that a River detector gives until it has seen enough.

    >>> past_warm_up(np.array([0.0, 0.0, 2.0, 0.0, 1.0]))
    array([2., 0., 1.])
    """
    settled = np.flatnonzero((scores != 0) & ~np.isnan(scores))
    if not len(settled):
        raise InputError(
            f"it scores 0 or NaN on all {len(scores):,} rows that it starts from; if it is still "
            "warming up, give a larger ‹window› or more vetted rows"
        )
    return scores[settled[0] :]


def untrained_copy(detector: Any, seed: int | None) -> Any:
    """The detector's settings, with any missing seed filled in."""
    copy = deepcopy(detector)
    if not hasattr(copy, "clone"):
        return copy
    _fill_seeds(copy, seed)
    return copy.clone()


def _fill_seeds(part: Any, seed: int | None) -> None:
    """A clone is built from the attributes that are named like the constructor's arguments."""
    if vars(part).get("seed", 0) is None:
        part.seed = seed
    steps = vars(part).get("steps")
    for inner in (steps if isinstance(steps, dict) else vars(part)).values():
        if hasattr(inner, "learn_one"):
            _fill_seeds(inner, seed)
