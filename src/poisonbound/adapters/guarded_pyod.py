"""A guarded detector in PyOD's conventions."""

from typing import Any

import numpy as np
from pyod.models.base import BaseDetector

from poisonbound.adapters.guarded_sklearn import BatchGuard
from poisonbound.core.arrays import Flags, Vector
from poisonbound.families.external.batch_model import steps_of, take


class GuardedPyOD(BatchGuard, BaseDetector):  # type: ignore[misc]
    """A PyOD detector, or a pipeline that ends in one, within a fixed limit.

    `poisonbound.guard` makes it. ``decision_scores_`` and ``labels_`` cover every row of the last
    batch, learned or not.
    """

    _classes = 2

    @property
    def contamination(self) -> float:
        """The detector's own. A thresholding object counts as the share that it flagged."""
        given = steps_of(self.detector)[-1].contamination
        return given if isinstance(given, float) else float(self._live.final.labels_.mean())

    def decision_function(self, X: Any) -> Vector:
        """Above ``threshold_`` for an outlier. Within the limit it is the detector's own."""
        return self._scores(X)

    def _refit(self, rows: Any, learned: Flags) -> None:
        super()._refit(rows, learned)
        final, scores = self._live.final, np.empty(len(learned))
        scores[learned] = final.decision_scores_
        if not learned.all():
            scores[~learned] = self._scores(take(rows, ~learned))
        self.decision_scores_, self.threshold_ = scores, self._live.threshold
        self.labels_ = (scores > self.threshold_).astype(int)
        self._mu, self._sigma = final.decision_scores_.mean(), final.decision_scores_.std()
