"""The detector for one metric."""

from typing import Any, Self

import numpy as np

from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError, NotFittedError
from poisonbound.families.metric.engine.state import ANSWER, GRID, Records, empty_state
from poisonbound.families.metric.engine.stream import stream
from poisonbound.families.metric.rungs import Interval, notices_needed, trusted_range
from poisonbound.families.metric.samples import read_sample, read_samples
from poisonbound.families.metric.settings import QUIET, USUAL_STEP
from poisonbound.families.metric.verdicts import MetricVerdicts
from poisonbound.features.encoding import Encoding
from poisonbound.features.feature import Feature
from poisonbound.features.pace import interval
from poisonbound.features.roles import Roles

LEAST_STEP = 1e-6


class MetricDetector:
    """A detector for one timed metric, which keeps learning and cannot be walked far in silence.

    Three tests learn what is usual, and any of them may raise an alarm. Around them stand two
    `fences`. A record beyond a fence always raises a notice, and moves that fence out by one rung.
    A record beyond the `limits` always alarms, and is not learned. There is nothing to tune.

    Attributes
    ----------
    encoding, roles
        The columns that `poisonbound.watch` reads for it: ``value`` and ``time``, unless
        `poisonbound.fit` took others from a table.

    Examples
    --------
    >>> times = 300 * np.arange(2000)
    >>> detector = MetricDetector().fit(50 + 10 * np.sin(times * np.pi / 43200), times)
    >>> detector.fences, detector.limits
    (Interval(low=35.0, high=65.0), Interval(low=1.25, high=290.0))
    >>> verdicts = detector.offer([46.6, 70.0], [600_000, 600_300])
    >>> verdicts.accepted.tolist(), verdicts.notice.tolist()
    ([True, False], [False, True])
    >>> verdicts.reason(1)
    'the value is 70, above the upper fence at 65. That fence moves to 80.'
    """

    def __init__(self) -> None:
        self.encoding, self.roles = Encoding((Feature("value"),), ("time",)), Roles(time="time")
        self._state: Records | None = None

    @staticmethod
    def running(state: Records, encoding: Encoding, roles: Roles) -> "MetricDetector":
        """Wrap a state that the layers above have loaded."""
        detector = MetricDetector()
        detector._state, detector.encoding, detector.roles = state, encoding, roles
        return detector

    @property
    def state(self) -> Records:
        """The running detector, for the layers above."""
        if self._state is None:
            raise NotFittedError("this MetricDetector is not fitted yet; call fit(values, times)")
        return self._state

    def fit(self, values: Any, times: Any) -> Self:
        """Set the fences from records that you trust, and let the tests learn them in order.

        `times` are ``datetime64`` or datetimes, or seconds since 1970. They may repeat, skip or
        step back.
        """
        values, times = read_samples(values, times)
        if len(values) < 2:
            raise InputError(f"a metric detector needs at least 2 trusted rows, not {len(values)}")
        trusted = trusted_range(values)
        state = empty_state(trusted, max(interval(times) or USUAL_STEP, LEAST_STEP))
        kept = (trusted.low <= values) & (values <= trusted.high)
        run(state, values[kept], times[kept], learns=True, trusted=True)
        state["since_alarm"] = QUIET
        self._state = state
        return self

    def offer(self, values: Any, times: Any) -> MetricVerdicts:
        """Judge each record, then learn it. A bad one raises `InputError`, and none is learned."""
        return run(self.state, *read_samples(values, times), learns=True)

    def judge(self, values: Any, times: Any) -> MetricVerdicts:
        """Judge each record as if it were the next to arrive. Nothing is learned."""
        return run(self.state, *read_samples(values, times), learns=False)

    def copy(self) -> "MetricDetector":
        """A detector in the same state that learns on its own."""
        return self.running(self.state.copy(), self.encoding, self.roles)

    @property
    def rungs(self) -> tuple[Interval, ...]:
        """The places where the fences may stand, from the first ones out to the limits."""
        return tuple(Interval(*each) for each in self.state["rungs"][0].T.tolist())

    @property
    def fences(self) -> Interval:
        """No value outside these is accepted before another notice."""
        lower, upper = self.state["levels"][0].astype(int)
        rungs = self.state["rungs"][0]
        return Interval(float(rungs[0, lower]), float(rungs[1, upper]))

    @property
    def limits(self) -> Interval:
        """Every value outside these raises an alarm, whatever was sent before."""
        return self.rungs[-1]

    def notices_needed(self, value: float) -> int | None:
        """The fence notices that must come, from now, before a value is accepted. None is never."""
        checked = read_sample(value, 0)[0]
        return notices_needed(self.state["rungs"][0], self.state["levels"][0], checked)


def run(
    state: Records, values: Vector, times: Vector, *, learns: bool, trusted: bool = False
) -> MetricVerdicts:
    """Answer records that have been checked already."""
    values, answers = values.copy(), np.zeros(len(values), ANSWER)
    stream(state, values, times, learns, trusted, answers, np.empty((GRID, 2)))
    return MetricVerdicts(values, answers)
