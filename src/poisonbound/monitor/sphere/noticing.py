"""Running a detector over arriving records, and noticing episodes of creep."""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.detector import Hypersphere
from poisonbound.families.sphere.hardening import drift_of
from poisonbound.monitor.sphere.drift_notice import Episode, drift_notice_of

SPENT, RESTORED = 0.98, 0.5
"""An episode starts when the first share of the budget is used, and ends below the second."""
LEAST_STRIDE = 128
"""The budget is read after every batch, and inside one every half window, or this many records."""


class Noticing:
    """Offers records to a detector. Notices come with the place of the record that prompts them."""

    def __init__(self, detector: Hypersphere) -> None:
        self.fitted = detector.fitted
        self.budget = detector.design.retraining.guards.drift_budget
        self.spent = False

    def offer(self, records: Matrix) -> tuple[Vector, list[tuple[int, str]]]:
        """Test and learn records. Returns their distances in radii, and any notices."""
        sphere, distances, notices = self.fitted.sphere, np.empty(len(records)), []
        stride = max(sphere.count // 2, LEAST_STRIDE)
        for start in range(0, len(records), stride):
            stop = min(start + stride, len(records))
            distances[start:stop] = sphere.offer(records[start:stop])
            if self._budget_ran_out():
                notices.append((stop - 1, self._spent()))
        accepted = np.flatnonzero(distances <= 1)
        for creep in drift_notice_of(self.fitted).see(records[accepted]):
            notices.append((int(accepted[creep.place]), self._creeping(creep)))
        return distances, sorted(notices)

    def _budget_ran_out(self) -> bool:
        if not self.budget:  # With a budget of 0 the detector was never meant to move.
            return False
        was_spent, used = self.spent, drift_of(self.fitted.sphere) / self.budget
        self.spent = used >= (RESTORED if was_spent else SPENT)
        return self.spent and not was_spent

    def _spent(self) -> str:
        return (
            f"the drift budget of {self.budget:g} radii is used up, so the detector follows the "
            "traffic no further. If the change is real, reanchor it on vetted rows."
        )

    def _creeping(self, creep: Episode) -> str:
        drift_notice = drift_notice_of(self.fitted)
        place = int(np.argmax(np.abs(creep.mean - drift_notice.anchor) * drift_notice.weights))
        return (
            f"the accepted values are creeping, most in "
            f"{self.fitted.encoding.coordinate_names[place]}: they average "
            f"{creep.mean[place]:.6g}, against {drift_notice.anchor[place]:.6g} at the anchor."
        )
