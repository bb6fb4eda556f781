"""The hardened detector as a scikit-learn outlier detector."""

import pickle
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.families.sphere.hardening import hardened


class HypersphereDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """An outlier detector that keeps learning, within a proved limit on how far it can be moved.

    `fit` takes vetted rows. Whatever `partial_fit` is given after that, no row more than
    ``1 + drift_budget_`` radii from the anchor is ever an inlier.

    Parameters
    ----------
    window
        The moving average's length. Default: the rows given to `fit`, up to 1,000.
    geometry
        ``scaled``, ``euclidean``, ``mahalanobis``, ``rbf`` or ``cosine``. It is frozen at `fit`.
    false_alarms
        The share of the rows given to `fit` to leave outside, each judged by the others.
    drift_budget
        How far the centre may move, in radii. Default: sized from the drift in those rows.

    Attributes
    ----------
    detector_
        The `poisonbound.Hypersphere`, for `poisonbound.certify` and `poisonbound.save`.
    drift_budget_
        The budget in force.
    offset_
        -1, the score of a row on the edge.

    Examples
    --------
    >>> detector = HypersphereDetector().fit(np.random.default_rng(0).normal(size=(1000, 2)))
    >>> detector.predict([[0.5, 0.0], [9.0, 0.0]]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        *,
        window: int | None = None,
        geometry: str = "scaled",
        false_alarms: float = 0.01,
        drift_budget: float | None = None,
    ) -> None:
        self.window = window
        self.geometry = geometry
        self.false_alarms = false_alarms
        self.drift_budget = drift_budget

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Anchor the detector on vetted rows of shape (n, features). `y` is ignored."""
        detector = hardened(
            validate_data(self.__sklearn_clone__(), X, dtype=np.float64),
            window=self.window,
            geometry=self.geometry,
            false_alarms=self.false_alarms,
            drift_budget=self.drift_budget,
        )
        # Only now, so that a refusal changes nothing.
        validate_data(self, X, skip_check_array=True)
        self.detector_ = detector
        self.drift_budget_ = detector.design.retraining.guards.drift_budget
        self.offset_ = -1.0
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn rows that nobody vetted, in order. Before any `fit`, this call is the `fit`."""
        if not hasattr(self, "detector_"):
            return self.fit(X)
        self.detector_.offer(self._rows(X))
        return self

    def score_samples(self, X: ArrayLike) -> Vector:
        """Minus each row's distance from the centre, in radii. Low is anomalous."""
        rows = self._rows(X)
        return -self.detector_.distance(rows)

    def decision_function(self, X: ArrayLike) -> Vector:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Counts:
        """1 for an inlier and -1 for an outlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        rows: Matrix = validate_data(self, X, reset=False, dtype=np.float64, force_writeable=True)
        return rows

    def __getstate__(self) -> dict[str, Any]:
        # joblib maps arrays read-only, and the detector writes to its own. Bytes stay private.
        return {"pickled": pickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickle.loads(state["pickled"]))
