"""A probed detector inside a guard's limit."""

from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.limit import Limit
from poisonbound.families.external.presenting import Presenter
from poisonbound.families.external.wrapped import Wrapped, calling


@dataclass(eq=False)
class GuardedLoop:
    """Records beyond the limit are rejected, and never reach the detector's training."""

    inner: Wrapped
    limit: Limit
    present: Presenter
    learns_alarms: bool

    @property
    def false_alarms(self) -> float | None:
        """That of the detector's own threshold."""
        return self.inner.false_alarms

    @property
    def sees_alarms(self) -> bool:
        """Whether rejected records within the limit reach it too."""
        return self.inner.sees_alarms or self.learns_alarms

    def judge(self, records: Matrix) -> Verdicts:
        """The detector's scores, with the verdicts of both."""
        scores, accepted = self.inner.judge(records)
        return Verdicts(scores, accepted & self._within(records))

    def retrain(self, records: Matrix, accepted: Flags) -> None:
        """Pass on the records within the limit."""
        within = accepted if accepted.all() else self._within(records)
        self.inner.retrain(records[within], accepted[within] | self.learns_alarms)

    def copy(self) -> "GuardedLoop":
        """Copies share the limit."""
        return replace(self, inner=self.inner.copy())

    def _within(self, records: Matrix) -> Flags:
        with calling("score"):
            return np.asarray(~self.limit.rejects(self.present(records)))
