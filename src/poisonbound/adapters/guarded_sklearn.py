"""A guarded detector that is refitted on batches, in scikit-learn's conventions."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags, indexable

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.families.external.batch_model import BatchModel, count_of, take, untrained_copy
from poisonbound.families.external.limit import TRIAL_ROWS, Anchoring, Guard, Limit
from poisonbound.features.records import is_table

OUTGROWN = 0.5
"""A batch of which a smaller share is learned is warned about."""


class BatchGuard(Guard):
    """What the guards for scikit-learn and PyOD share.

    Attributes
    ----------
    detector_
        The detector as it was last fitted.
    learned_
        For each row of the last batch, whether it was learned.
    """

    def __init__(self, detector: Any, limit: Limit, learns: str = "accepted") -> None:
        self.detector = detector
        self.limit = limit
        self.learns = learns

    @classmethod
    def anchored(cls, detector: Any, vetted: Any, anchoring: Anchoring, learns: str) -> Self:
        """Set the limit on the vetted rows, and fit on them."""
        vetted = _as_rows(vetted)
        guarded = cls(clone(detector, safe=False), anchoring.limit(detector, vetted), learns)
        guarded._refit(vetted, np.ones(count_of(vetted), bool))
        guarded._live.refuse_other_labels(take(vetted, range(TRIAL_ROWS)))
        return guarded

    def reanchor(self, vetted: Any) -> Self:
        """Set a new limit on rows that you trust, and start again from them."""
        anchored = self.anchored(self.detector, vetted, self.limit.anchoring, self.learns)
        vars(self).update(vars(anchored))
        return self

    def fit(self, X: Any, y: object = None) -> Self:
        """Refit the detector on those rows that it now accepts. The limit stays. `y` is ignored.

        A clone has no fitted detector yet, so it accepts all that lies within the limit.
        """
        rows, is_fitted = _as_rows(X), hasattr(self, "detector_")
        if is_fitted and self.learns == "accepted":
            learned = self._scores(rows) <= self._live.threshold
        else:
            learned = ~self.limit.rejects(rows)
        if not learned.any():
            raise InputError(
                f"the guard accepts none of these {len(learned):,} rows, so it was not refitted; "
                "if the traffic has really changed, call reanchor with rows that you have vetted"
            )
        self._refit(rows, learned)
        if learned.mean() < OUTGROWN:
            log_warning(
                f"The guard learned only {learned.sum():,} of {len(learned):,} rows. If the "
                "traffic has really changed, call reanchor with rows that you have vetted."
            )
        return self

    @property
    def n_features_in_(self) -> int:
        """As in the fitted detector."""
        return int(self.detector_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        """As in the fitted detector."""
        return self.detector_.feature_names_in_

    def _refit(self, rows: Any, learned: Flags) -> None:
        chosen = rows if learned.all() else take(rows, learned)
        live = BatchModel.fit(untrained_copy(self.detector, None), chosen)
        if not np.isfinite(live.threshold):  # No score, even beyond the limit, could exceed it.
            raise InputError(
                f"on these rows the detector's threshold is {live.threshold}, so it would never "
                "alarm and was not refitted; look for repeated rows or a constant column"
            )
        self._live, self.detector_, self.learned_ = live, live.model, learned

    def _scores(self, rows: Any) -> Vector:
        """The detector's own scores, except that beyond the limit they are past its threshold."""
        if not hasattr(self, "detector_"):
            raise NotFittedError("this clone of a guarded detector is not fitted yet; call fit")
        scores, threshold = self._live.scores(rows), self._live.threshold
        excess = self.limit.excess(rows)
        past = np.fmax(np.fmax(scores, threshold) + excess, np.nextafter(threshold, np.inf))
        return np.where(excess > 0, past, scores)


class GuardedEstimator(BatchGuard, OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn detector or pipeline within a fixed limit. `poisonbound.guard` makes it."""

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier."""
        own = np.ravel(getattr(self._live.final, "offset_", 0.0))[0]
        return float(own - self._live.threshold)

    def decision_function(self, X: Any) -> Vector:
        """Negative for an outlier. Within the limit it is the detector's own."""
        scores = self._scores(X)
        return self._live.threshold - scores

    def score_samples(self, X: Any) -> Vector:
        """Low is anomalous."""
        decisions, offset = self.decision_function(X), self.offset_
        # Rounding must not lift an outlier onto the offset.
        below = np.minimum(decisions + offset, np.nextafter(offset, -np.inf))
        return np.where(decisions < 0, below, decisions + offset)

    def predict(self, X: Any) -> Counts:
        """1 for an inlier and -1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.detector, "__sklearn_tags__"):
            tags.input_tags = deepcopy(get_tags(self.detector).input_tags)
        return tags


def _as_rows(rows: Any) -> Any:
    """Rows from which some can be taken."""
    if is_table(rows) or isinstance(rows, list) or hasattr(rows, "iloc"):
        return rows
    rows = indexable(rows)[0] if hasattr(rows, "tocsr") else np.asarray(rows)
    if not rows.ndim:
        raise InputError("the rows must be a table, an array or a list")
    return rows
