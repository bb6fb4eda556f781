"""scikit-learn and PyOD detectors, refitted on a sliding window of accepted rows."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS, radius_for
from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.wrapped import calling
from poisonbound.geometry.linear import LinearMap

SEEDS = 2**32
TRIAL_ROWS = 16


@dataclass(eq=False)
class Refitting:
    """Each retraining fits a fresh copy of `untrained`. A tie is accepted, as in both libraries.

    Attributes
    ----------
    singly
        Whether rows are scored one at a time, since a batch changes their scores.
    """

    untrained: Any
    units: LinearMap
    window: Matrix
    false_alarms: float | None
    singly: bool = False
    model: Any = None
    threshold: float = 0.0
    sees_alarms = False

    @staticmethod
    def start(
        untrained: Any, units: LinearMap, window: Matrix, false_alarms: float | None
    ) -> "Refitting":
        """Fit on the first window. A model with no threshold gets the default false alarms."""
        if false_alarms is None and not hasattr(untrained, "decision_function"):
            false_alarms = DEFAULT_FALSE_ALARMS
        started = Refitting(untrained, units, window, false_alarms)
        started._fit()
        started.singly = started._depends_on_batch()
        started._refuse_other_labels()
        return started

    def judge(self, records: Matrix) -> Verdicts:
        """Test each record as if it came alone."""
        distinct, places = np.unique(records, axis=0, return_inverse=True)
        batches = distinct[:, None] if self.singly else [distinct]
        scores = np.concatenate([self._scores(batch) for batch in batches])[places]
        return Verdicts(scores, scores <= self.threshold)

    def retrain(self, records: Matrix, accepted: Flags) -> None:
        """Let the accepted records push out the oldest, and refit."""
        if accepted.any():
            self.window = np.vstack([self.window, records[accepted]])[-len(self.window) :]
            self._fit()

    def copy(self) -> "Refitting":
        """A fitted model is never changed, so copies share it."""
        return replace(self)

    @property
    def _final(self) -> Any:
        return self.model[-1] if isinstance(self.model, Pipeline) else self.model

    @property
    def _is_pyod(self) -> bool:
        return hasattr(self._final, "decision_scores_")

    def _fit(self) -> None:
        with calling("fit"):
            self.model = deepcopy(self.untrained)
            self.model.fit(self.units.apply(self.window))
            self.threshold = float(self._final.threshold_) if self._is_pyod else 0.0
        if self.false_alarms is not None:
            # PyOD keeps scores in which a row is not its own neighbour.
            scores = self._final.decision_scores_ if self._is_pyod else self._scores(self.window)
            self.threshold = radius_for(scores, self.false_alarms)

    def _scores(self, records: Matrix) -> Vector:
        with calling("score"):
            score = getattr(self.model, "decision_function", None) or self.model.score_samples
            scores = np.asarray(score(self.units.apply(records)), float).reshape(len(records))
        return scores if self._is_pyod else -scores

    def _trial_rows(self) -> Matrix:
        """Ordinary rows, and as many far from them."""
        rows = self.window[-TRIAL_ROWS:]
        return np.vstack([rows, rows + 3 * np.ptp(self.window, axis=0)])

    def _depends_on_batch(self) -> bool:
        rows = self._trial_rows()
        alone = np.concatenate([self._scores(row) for row in rows[:, None]])
        return not np.allclose(self._scores(rows), alone, rtol=1e-9, atol=1e-12)

    def _refuse_other_labels(self) -> None:
        if self.false_alarms is not None or not hasattr(self.model, "predict"):
            return
        rows = self._trial_rows()[:: TRIAL_ROWS // 4]
        with calling("predict"):
            labels = np.ravel([self.model.predict(row) for row in self.units.apply(rows)[:, None]])
        scores, accepted = self.judge(rows)
        clear = np.isfinite(scores) & ~np.isclose(scores, self.threshold)
        expected = np.where(accepted, *((0, 1) if self._is_pyod else (1, -1)))
        if not np.array_equal(labels[clear], expected[clear]):
            raise InputError(
                "its predict and decision_function agree with neither scikit-learn's convention "
                "(-1 below 0) nor PyOD's (1 above threshold_)"
            )


def untrained_copy(detector: Any, seed: int) -> Any:
    """The detector's settings, with any missing seed filled in, and able to score new rows."""
    with calling("be copied"):
        copy = clone(detector, safe=False)
        settings = copy.get_params() if hasattr(copy, "get_params") else {}
        for path, value in settings.items():
            name = path.rpartition("__")[2]
            if name == "random_state" and value is None:
                copy.set_params(**{path: seed % SEEDS})
            elif name == "novelty":
                copy.set_params(**{path: True})
    return copy
