"""scikit-learn and PyOD detectors, refitted on a sliding window of accepted rows, or on all."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.batch_model import BatchModel
from poisonbound.families.external.presenting import Presenter
from poisonbound.families.external.wrapped import calling

TRIAL_ROWS = 16


@dataclass(eq=False)
class Refitting:
    """Each retraining fits a fresh copy of `untrained`.

    Attributes
    ----------
    singly
        Whether rows are scored one at a time, since a batch changes their scores.
    grows
        Whether the window keeps every accepted row.
    """

    untrained: Any
    present: Presenter
    window: Matrix
    fitted: BatchModel
    singly: bool
    grows: bool = False
    sees_alarms = False

    @staticmethod
    def start(
        untrained: Any, present: Presenter, window: Matrix, false_alarms: float | None
    ) -> "Refitting":
        """Fit on the first window, and try the model on ordinary rows and on far ones."""
        with calling("fit"):
            fitted = BatchModel.fit(untrained, present(window), false_alarms)
        rows = window[-TRIAL_ROWS:]
        trial = np.vstack([rows, rows + 3 * np.ptp(window, axis=0) * present.encoding.numeric])
        with calling("score"):
            singly = fitted.depends_on_batch(present(trial))
        with calling("predict"):
            fitted.refuse_other_labels(present(trial[:: TRIAL_ROWS // 4]))
        return Refitting(untrained, present, window, fitted, singly)

    @property
    def false_alarms(self) -> float | None:
        """The share of the training scores above the threshold; None if it is the model's own."""
        return self.fitted.false_alarms

    def judge(self, records: Matrix) -> Verdicts:
        """Test each record as if it came alone."""
        distinct, places = np.unique(records, axis=0, return_inverse=True)
        batches = distinct[:, None] if self.singly else [distinct]
        with calling("score"):
            scores = np.concatenate([self.fitted.scores(self.present(x)) for x in batches])[places]
        return Verdicts(scores, scores <= self.fitted.threshold)

    def retrain(self, records: Matrix, accepted: Flags) -> None:
        """Let the accepted records push out the oldest, unless it grows, and refit."""
        if accepted.any():
            first = 0 if self.grows else int(accepted.sum())
            self.window = np.vstack([self.window, records[accepted]])[first:]
            with calling("fit"):
                rows = self.present(self.window)
                self.fitted = BatchModel.fit(self.untrained, rows, self.false_alarms)

    def copy(self) -> "Refitting":
        """A fitted model is never changed, so copies share it."""
        return replace(self)
