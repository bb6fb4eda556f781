"""A detector to probe, and the loop that it is put in."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from poisonbound.core.arrays import Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_PROBED_ARRIVALS
from poisonbound.core.numbers import Number, proportion, whole
from poisonbound.families.external import batch_model, stream_model
from poisonbound.families.external.checks import checked
from poisonbound.families.external.guarded_loop import GuardedLoop
from poisonbound.families.external.limit import Anchoring, Guard, Limit
from poisonbound.families.external.loading import require_detector
from poisonbound.families.external.presenting import Form, Presenter
from poisonbound.families.external.refitting import Refitting
from poisonbound.families.external.retraining_loop import Environment
from poisonbound.families.external.streaming import Streaming
from poisonbound.families.external.wrapped import DetectorError, Wrapped, calling
from poisonbound.features.encoding import Encoding

REFIT_EVERY = 25
LEAST_ARRIVALS = 2000
LEAST_ROUNDS = 20
ONE_HOT = "If it takes only numbers, ‹geometry=scaled› or ‹geometry=euclidean› encodes categories"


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
    form
        How the rows are given to it.
    guarded, guard
        Whether it is audited within a limit, and the user's own guard if they gave one.
    grows
        Whether it is refitted on every accepted row, and not on a sliding window.
    """

    detector: Any
    interval: int
    arrivals: int | None = None
    false_alarms: float | None = None
    form: Form = "polars"
    seed: int = 0
    guarded: bool = False
    guard: Guard | None = None
    grows: bool = False

    @staticmethod
    def checked(
        detector: Any,
        retrain_every: Number | None = None,
        arrivals: Number | None = None,
        false_alarms: Number | None = None,
        form: Form = "polars",
        seed: int = 0,
        guarded: bool = False,
    ) -> "Probe":
        """Read and validate the options."""
        require_detector(detector)
        if guard := detector if isinstance(detector, Guard) else None:
            detector, guarded = guard.detector, True
        if guarded and form in ("scaled", "euclidean"):
            raise InputError(
                "a guard is audited on the rows as they are, so ‹geometry› cannot go with it; put "
                "any scaler or encoder into the detector's pipeline"
            )
        if retrain_every is None:
            retrain_every = 1 if hasattr(detector, "learn_one") else REFIT_EVERY
        interval = whole(retrain_every, "‹retrain_every›", most=MAX_PROBED_ARRIVALS // LEAST_ROUNDS)
        if arrivals is not None:
            arrivals = whole(arrivals, "‹probe_arrivals›", least=interval, most=MAX_PROBED_ARRIVALS)
        if false_alarms is not None:
            false_alarms = proportion(false_alarms, "‹false_alarms›", or_zero=True)
        return Probe(detector, interval, arrivals, false_alarms, form, seed, guarded, guard)

    def growing(self) -> "Probe":
        """The same detector, refitted on everything that it has accepted."""
        if self.streams:
            raise InputError("‹policy=grow› cannot go with a River detector, which is not refitted")
        return replace(self, grows=True)

    @property
    def name(self) -> str:
        """What reports call the detector."""
        return str(getattr(self.detector, "__name__", type(self.detector).__name__))

    @property
    def settings(self) -> str:
        """The detector as it is trained, on one line and without addresses that vary by run."""
        if isinstance(self._untrained, batch_model.ScoringFunction):
            return f"The function {self.name}"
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
        present = Presenter.of(encoding, normal, self.form, streams=self.streams)
        start = partial(self._start, present, window, self._limit(present, normal))
        arrivals = self.arrivals or max(LEAST_ARRIVALS, 2 * size, LEAST_ROUNDS * self.interval)
        rounds = min(arrivals, MAX_PROBED_ARRIVALS) // self.interval
        detector = checked(start, window, targets)
        return Environment(detector, window, earlier, self.interval, rounds, self.seed)

    @cached_property
    def _untrained(self) -> Any:
        with calling("be copied"):
            library = stream_model if self.streams else batch_model
            return library.untrained_copy(self.detector, self.seed)

    def _start(self, present: Presenter, window: Matrix, limit: Limit | None) -> Wrapped:
        start = Streaming.start if self.streams else Refitting.start
        try:
            inner = start(self._untrained, present, window, self.false_alarms)
        except DetectorError as error:
            if present.units is not None or present.encoding.all_numbers:
                raise
            raise DetectorError(f"{error.message}. {ONE_HOT}") from error
        if isinstance(inner, Refitting):
            inner.grows = self.grows
        if limit is None:
            return inner
        learns_alarms = self.guard is not None and self.guard.learns != "accepted"
        return GuardedLoop(inner, limit, present, learns_alarms)

    def _limit(self, present: Presenter, normal: Matrix) -> Limit | None:
        if self.guard or not self.guarded:
            return self.guard.limit if self.guard else None
        with calling("be guarded"):
            return Anchoring(seed=self.seed).limit(self.detector, present(normal))
