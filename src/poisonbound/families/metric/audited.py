"""A metric detector as every family shows one: records are values that arrive at its usual pace."""

from collections.abc import Callable
from typing import Self

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_SECONDS
from poisonbound.core.threat import Rounds
from poisonbound.families.detectors import Attempt, Verdicts
from poisonbound.families.metric.attacks import repeat_until_accepted
from poisonbound.families.metric.detector import MetricDetector
from poisonbound.families.metric.reference import PlainMetric
from poisonbound.families.metric.saving import pack_metric

THEOREM = "fences"
PACE = "the next record arrives one usual step after the last"
SEARCH = "certify(detector, targets=...) searches for one."


class Paced:
    """A detector of values with times, given values alone. It learns after each, batch or not."""

    def __init__(
        self, scores: Callable[[Vector, Vector, bool], Vector], last_time: float, step: float
    ) -> None:
        self._scores, self._time, self._step = scores, last_time, step

    def judge(self, records: Matrix) -> Verdicts:
        return self._verdicts(records, np.ones(len(records)), learns=False)

    def offer(self, records: Matrix, *, batch: bool = False) -> Verdicts:
        verdicts = self._verdicts(records, np.arange(1.0, len(records) + 1), learns=True)
        self._time += len(records) * self._step
        return verdicts

    def _verdicts(self, records: Matrix, steps: Vector, *, learns: bool) -> Verdicts:
        times = np.minimum(self._time + self._step * steps, MAX_SECONDS)
        scores = self._scores(records[:, 0], times, learns)
        return Verdicts(scores, scores <= 1)


class MetricState(Paced):
    """A `MetricDetector` with its floors and attacks."""

    def __init__(self, detector: MetricDetector) -> None:
        def scores(values: Vector, times: Vector, learns: bool) -> Vector:
            return (detector.offer if learns else detector.judge)(values, times).scores

        self.detector, state = detector, detector.state[0]
        super().__init__(scores, float(state["last_time"]), float(state["step"]))

    def copy(self) -> Self:
        return type(self)(self.detector.copy())

    def certify(self, target: Vector, rounds: Rounds) -> Certificate:
        """Each notice takes a record, so the floor in notices is one in records too."""
        if rounds is not None:
            raise InputError("a metric detector learns after each record, so leave out ‹rounds›")
        if (notices := self.detector.notices_needed(target[0])) is None:
            return Certificate(None, True, THEOREM, "it lies beyond the detector's limits")
        if self.judge(target[None]).accepted[0]:
            return Certificate(0, theorem=ALREADY_ACCEPTED, assumptions=(PACE,))
        assumptions = (PACE,) * (not notices)
        return Certificate(max(notices, 1), theorem=THEOREM, assumptions=assumptions, search=SEARCH)

    def attack(self, target: Vector, rounds: int | None, certificate: Certificate) -> Attempt:
        return repeat_until_accepted(self.copy(), target)

    def reference(self, records: int) -> Paced:
        plain = PlainMetric(pack_metric(self.detector.state))

        def scores(values: Vector, times: Vector, learns: bool) -> Vector:
            said = map(plain.offer if learns else plain.judge, values.tolist(), times.tolist())
            return np.array([each.score for each in said], np.float64)

        return Paced(scores, self._time, self._step)

    def floors(self, targets: Matrix) -> Vector:
        found = (self.certify(target, None).floor for target in targets)
        return np.array([np.inf if floor is None else floor for floor in found], np.float64)

    def gap(self, target: Vector) -> None:
        """It has no radius."""

    def silent(self) -> None:
        """It has no twin that ignores alarming records."""
