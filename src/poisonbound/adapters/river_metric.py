"""The metric detector as a River anomaly detector. Users import it from ``adapters.river``."""

from collections.abc import Hashable, Mapping
from typing import Any

from river import base

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_WINDOW
from poisonbound.core.numbers import whole
from poisonbound.families.metric import detector as metric
from poisonbound.families.metric.samples import read_sample


class MetricDetector(base.AnomalyDetector):
    """An anomaly detector for one timed metric, which cannot be walked far in silence.

    A score above 1 is an alarm. The first `warm_up` records given to `learn_one` are trusted, and
    until they are in, every score is 0. A record's other features are ignored. One that lacks the
    value or the time, or holds NaN, raises `ValueError` and is not learned.

    Parameters
    ----------
    value, time
        The keys of the metric, and of its time: a datetime, or seconds since 1970.
    warm_up
        The number of trusted records. Let them span a week if the metric has a weekly cycle.

    Attributes
    ----------
    detector
        The `poisonbound.MetricDetector`, for `poisonbound.certify` and `poisonbound.save`. None
        during the warm-up.
    notice
        The reason, if the record that was learned last raised a notice; otherwise None.

    Examples
    --------
    >>> detector = MetricDetector("cpu", warm_up=100)
    >>> for minute in range(100):
    ...     detector.learn_one({"time": 60 * minute, "cpu": 20 + minute % 5})
    >>> detector.score_one({"time": 6000, "cpu": 30}) > 1
    True
    >>> detector.learn_one({"time": 6000, "cpu": 30})
    >>> detector.notice
    'cpu is 30, above the upper fence at 25. That fence moves to 28.'
    """

    def __init__(self, value: str = "value", time: str = "time", warm_up: int = 2016) -> None:
        self.value = value
        self.time = time
        self.warm_up = warm_up
        self.detector: metric.MetricDetector | None = None
        self.notice: str | None = None
        self._wanted = whole(warm_up, "warm_up", least=2, most=MAX_WINDOW)
        self._trusted: list[tuple[float, float]] = []

    def learn_one(self, x: Mapping[Hashable, Any]) -> None:
        """Learn a record, and set `notice`."""
        if self.detector is not None:
            verdicts = self.detector.offer(*self._sample(x))
            self.notice = verdicts.reason(0, self.value) if verdicts.notice[0] else None
            return
        self._trusted.append(self._sample(x))
        if len(self._trusted) == self._wanted:
            self.detector = metric.MetricDetector().fit(*zip(*self._trusted, strict=True))
            self._trusted.clear()

    def score_one(self, x: Mapping[Hashable, Any]) -> float:
        """How unusual a record is, or 0 during the warm-up. Nothing is learned."""
        if self.detector is None:
            return 0.0
        return float(self.detector.judge(*self._sample(x)).scores[0])

    def _sample(self, x: Mapping[Hashable, Any]) -> tuple[float, float]:
        try:
            return read_sample(x[self.value], x[self.time])
        except KeyError as missing:
            raise InputError(
                f"the record has no {missing}; name its keys in `value` and `time`"
            ) from None

    def _unit_test_skips(self) -> set[str]:
        """These checks drop features at random, and no record can do without its value."""
        return {
            "check_emerging_features",
            "check_disappearing_features",
            "check_radically_disappearing_features",
        }
