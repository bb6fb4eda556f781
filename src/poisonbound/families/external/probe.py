"""A detector to probe, and the loop that it is put in."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from poisonbound.core.arrays import Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_PROBED_ARRIVALS
from poisonbound.core.numbers import Number, proportion, whole
from poisonbound.families.external import streaming
from poisonbound.families.external.checks import checked
from poisonbound.families.external.loading import refuse_non_detector
from poisonbound.families.external.retraining_loop import Environment
from poisonbound.families.external.wrapped import Wrapped
from poisonbound.features.encoding import Encoding
from poisonbound.geometry.linear import LinearMap, mean_of, scaled

REFIT_EVERY = 25
LEAST_ARRIVALS = 2000
LEAST_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Probe:
    """Someone else's detector. Only its settings are read, and it is never changed.

    Attributes
    ----------
    interval
        The arrivals from one retraining to the next.
    arrivals
        The step budget of each run. None sizes it from the window and the interval.
    false_alarms
        None keeps the detector's own threshold.
    scales
        Whether the number columns are scaled before the detector sees them.
    """

    detector: Any
    interval: int
    arrivals: int | None = None
    false_alarms: float | None = None
    scales: bool = True
    seed: int = 0

    @staticmethod
    def checked(
        detector: Any,
        retrain_every: Number | None = None,
        arrivals: Number | None = None,
        false_alarms: Number | None = None,
        scales: bool = True,
        seed: int = 0,
    ) -> "Probe":
        """Read and validate the options."""
        if isinstance(detector, type):
            raise InputError(f"give a detector, such as {detector.__name__}(), and not its class")
        refuse_non_detector(detector, type(detector).__name__)
        if retrain_every is None:
            retrain_every = 1 if hasattr(detector, "learn_one") else REFIT_EVERY
        interval = whole(retrain_every, "‹retrain_every›", most=MAX_PROBED_ARRIVALS // LEAST_ROUNDS)
        if arrivals is not None:
            arrivals = whole(arrivals, "‹probe_arrivals›", least=interval, most=MAX_PROBED_ARRIVALS)
        if false_alarms is not None:
            false_alarms = proportion(false_alarms, "‹false_alarms›", or_zero=True)
        return Probe(detector, interval, arrivals, false_alarms, scales, seed)

    @property
    def name(self) -> str:
        """What reports call the detector."""
        return type(self.detector).__name__

    @property
    def settings(self) -> str:
        """The detector as it is trained, on one line and without addresses that vary by run."""
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(self._untrained).split()))
        return self.name if text.startswith("<") else text

    @property
    def streams(self) -> bool:
        """Whether it learns record by record, as in River."""
        return hasattr(self.detector, "learn_one")

    def environment(
        self, encoding: Encoding, normal: Matrix, size: int, targets: Matrix
    ) -> Environment:
        """Train a copy on the last `size` normal rows, and check that it can be probed."""
        window, earlier = normal[len(normal) - size :], normal[: len(normal) - size][::-1]
        start = partial(self._start, encoding, self._units(encoding, normal), window)
        arrivals = self.arrivals or max(LEAST_ARRIVALS, 2 * size, LEAST_ROUNDS * self.interval)
        rounds = min(arrivals, MAX_PROBED_ARRIVALS) // self.interval
        detector = checked(start, window, targets)
        return Environment(detector, window, earlier, self.interval, rounds, self.seed)

    @cached_property
    def _untrained(self) -> Any:
        if self.streams:
            return streaming.untrained_copy(self.detector, self.seed)
        from poisonbound.families.external import refitting

        return refitting.untrained_copy(self.detector, self.seed)

    def _start(self, encoding: Encoding, units: LinearMap, window: Matrix) -> Wrapped:
        if self.streams:
            names = encoding.coordinate_names
            return streaming.Streaming.start(
                self._untrained, units, names, window, self.false_alarms
            )
        from poisonbound.families.external.refitting import Refitting

        return Refitting.start(self._untrained, units, window, self.false_alarms)

    def _units(self, encoding: Encoding, normal: Matrix) -> LinearMap:
        """Standard scores; or for River, whose trees assume it, the range from 0 to 1."""
        numeric = encoding.numeric & self.scales
        if not self.streams:
            return scaled(normal, numeric)._replace(origin=np.where(numeric, mean_of(normal), 0))
        spans = np.ptp(normal, axis=0)
        mapping = LinearMap.diagonal(1 / np.where(numeric & (spans > 0), spans, 1))
        return mapping._replace(origin=np.where(numeric, normal.min(axis=0), 0))
