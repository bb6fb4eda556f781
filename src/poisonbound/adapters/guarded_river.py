"""A guarded detector in River's conventions."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Self

import narwhals
from river import base

from poisonbound.core.errors import InputError
from poisonbound.families.external.limit import Anchoring, Guard, Limit
from poisonbound.families.external.stream_model import (
    Record,
    StreamRules,
    is_filter,
    started,
    takes_y,
    untrained_copy,
)
from poisonbound.features.records import is_table

BEYOND = 1e100
"""The score beyond the limit. An infinite one would turn River's running statistics into NaN."""
Y = "(y)"


class StreamGuard(Guard):
    """What River's guards share. A clone forgets what the detector learned, and keeps the limit."""

    def __init__(
        self, detector: Any, limit: Limit, rules: StreamRules, learns: str = "accepted"
    ) -> None:
        self.detector = detector
        self.limit = limit
        self.rules = rules
        self.learns = learns

    def reanchor(self, vetted: Any) -> Self:
        """Set a new limit on records that you trust, and start again from them."""
        anchored = guarded_stream(self.detector, vetted, self.limit.anchoring, self.learns)
        vars(self).update(vars(anchored))
        return self

    def score_one(self, x: Any, y: Any = None, **params: Any) -> float:
        """The detector's own score within the limit, and 1e100 beyond it. Nothing is learned."""
        record = x if self.rules.y is None else {**(x or {}), self.rules.y: y}
        if self.limit.excess_of(record) > 0:
            return BEYOND
        return self.rules.score(self.detector, record, **params)

    def classify(self, score: float) -> bool:
        """Whether a score is an alarm. A bare scorer alarms on 1% of the vetted records."""
        return score >= BEYOND or self.rules.rejects(self.detector, score)

    def learn_one(self, x: Any, y: Any = None, **params: Any) -> None:
        """Learn the record if it is accepted.

        A filter decides that for itself, since its threshold needs the scores of its alarms.
        """
        rules, detector = self.rules, self.detector
        record = x if rules.y is None else {**(x or {}), rules.y: y}
        if self.limit.excess_of(record) > 0:
            return
        is_choosy = self.learns == "accepted" and rules.threshold is not None
        if is_choosy or rules.scoring_learns:
            score = rules.arrive(detector, record)
            if is_choosy and rules.rejects(detector, score):
                return
        rules.learn(detector, record, **params)


class GuardedScorer(StreamGuard, base.AnomalyDetector):
    """A River anomaly detector within a fixed limit. `poisonbound.guard` makes it."""


class GuardedValueScorer(StreamGuard, base.SupervisedAnomalyDetector):
    """GaussianScorer or a relative within a fixed limit. `poisonbound.guard` makes it."""


class GuardedFilter(StreamGuard, base.AnomalyFilter):
    """A River anomaly filter within a fixed limit. `poisonbound.guard` makes it."""

    @property
    def _wrapped_model(self) -> Any:
        return self.detector


def guarded_stream(detector: Any, vetted: Any, anchoring: Anchoring, learns: str) -> StreamGuard:
    """Set the limit on the vetted records, and learn them."""
    records = _records(vetted, has_y=takes_y(detector))
    limit = anchoring.limit(detector, records)
    model, rules = started(untrained_copy(detector, None), records)
    scorer = GuardedScorer if rules.y is None else GuardedValueScorer
    return (GuardedFilter if is_filter(model) else scorer)(model, limit, rules, learns)


def _records(vetted: Any, *, has_y: bool) -> list[Record]:
    if is_table(vetted):
        vetted = narwhals.from_native(vetted, eager_only=True).iter_rows(named=True)
    if not isinstance(vetted, Iterable):
        raise InputError("the vetted records must be a table or a list of dicts")
    return [_record(each, has_y=has_y) for each in vetted]


def _record(given: Any, *, has_y: bool) -> Record:
    """A River dataset gives pairs, whose label only a detector that scores ``y`` is to see."""
    if has_y and isinstance(given, Real):
        return {Y: given}
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], Mapping | None):
        return {**(given[0] or {}), Y: given[1]} if has_y else dict(given[0] or {})
    if isinstance(given, Mapping):
        return dict(given)
    raise InputError(
        f"a River detector's vetted records must be dicts, not of type {type(given).__name__}"
    )
