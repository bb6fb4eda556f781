"""One fit of a scikit-learn or PyOD detector, or of a scoring function, with scores one way up."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS, radius_for
from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError

SEEDS = 2**32


@dataclass(eq=False)
class BatchModel:
    """High scores are anomalous, and a tie with the threshold is accepted, as in both libraries.

    The model gets copies of the rows, since some steps work in place. A shallow copy of a sparse
    matrix or of a list would share its cells.

    Attributes
    ----------
    false_alarms
        The share of the training scores above the threshold; None if the threshold is its own.
    """

    model: Any
    false_alarms: float | None
    threshold: float = 0.0

    @staticmethod
    def fit(untrained: Any, rows: Any, false_alarms: float | None = None) -> "BatchModel":
        """Fit a copy. A model with no threshold gets the default false alarms."""
        if false_alarms is None and not hasattr(untrained, "decision_function"):
            false_alarms = DEFAULT_FALSE_ALARMS
        fitted = BatchModel(deepcopy(untrained), false_alarms)
        fitted.model.fit(deepcopy(rows))
        if false_alarms is not None:
            fitted.threshold = radius_for(fitted.training_scores(rows), false_alarms)
        elif fitted.is_pyod:
            fitted.threshold = float(fitted.final.threshold_)
        return fitted

    @property
    def final(self) -> Any:
        """The detector at the end of any pipelines."""
        return steps_of(self.model)[-1]

    @cached_property
    def _method(self) -> str | None:
        return next(
            (x for x in ("decision_function", "score_samples") if hasattr(self.model, x)), None
        )

    @cached_property
    def is_pyod(self) -> bool:
        """Whether it follows PyOD's conventions."""
        return hasattr(self.final, "decision_scores_")

    def scores(self, rows: Any) -> Vector:
        """A score for each of these new rows."""
        rows, model = deepcopy(rows), self.model
        if method := self._method:
            score = getattr(model, method)
            scores = np.asarray(score(rows), float).ravel()
            return scores if self.is_pyod else -scores
        for step in steps_of(model)[:-1]:
            rows = step.transform(rows)
        return np.asarray(self.final.kneighbors(rows)[0][:, -1], float)

    def training_scores(self, rows: Any) -> Vector:
        """Scores for the rows that it was fitted on, in which no row is its own neighbour."""
        final = self.final
        if self.is_pyod:
            return np.asarray(final.decision_scores_, float).ravel()
        if hasattr(final, "negative_outlier_factor_"):
            return np.asarray(final.offset_ - final.negative_outlier_factor_, float)
        if isinstance(final, ScoringFunction):
            return final.held_out_scores()
        if hasattr(final, "decision_function") or hasattr(final, "score_samples"):
            return self.scores(rows)
        return np.asarray(final.kneighbors()[0][:, -1], float)

    def depends_on_batch(self, rows: Any) -> bool:
        """Whether these rows score differently alone, as in PyOD's ECOD."""
        alone = [self.scores(take(rows, [place])) for place in range(count_of(rows))]
        return not np.allclose(self.scores(rows), np.concatenate(alone), rtol=1e-9, atol=1e-12)

    def refuse_other_labels(self, rows: Any) -> None:
        """Refuse a model whose own verdicts on these rows are not what its scores say."""
        if self.false_alarms is not None or not hasattr(self.model, "predict"):
            return
        singles = [take(rows, [place]) for place in range(count_of(rows))]
        scores = np.concatenate([self.scores(row) for row in singles])
        labels = np.ravel([self.model.predict(row) for row in singles])
        clear = np.isfinite(scores) & ~np.isclose(scores, self.threshold)
        expected = np.where(scores <= self.threshold, *((0, 1) if self.is_pyod else (1, -1)))
        if not np.array_equal(labels[clear], expected[clear]):
            raise InputError(
                "its predict and decision_function agree with neither scikit-learn's convention "
                "(-1 below 0) nor PyOD's (1 above threshold_)"
            )


@dataclass(eq=False)
class ScoringFunction:
    """``function(training, rows)`` or ``function(rows)``, whose high scores are anomalous."""

    function: Callable[..., Any]
    training: Any = None

    def fit(self, rows: Any) -> None:
        """Keep the rows for the function to learn from."""
        self.training = rows

    def score_samples(self, rows: Any) -> Vector:
        """As in scikit-learn, low is anomalous."""
        return -self._scores(self.training, rows)

    def held_out_scores(self) -> Vector:
        """Each half of the training rows, scored against the other half."""
        is_odd = np.arange(count_of(self.training)) % 2 == 1
        scores = np.empty(len(is_odd))
        for half in (is_odd, ~is_odd):
            scores[half] = self._scores(take(self.training, ~half), take(self.training, half))
        return scores

    def _scores(self, training: Any, rows: Any) -> Vector:
        needed = sum(
            x.default is Parameter.empty for x in signature(self.function).parameters.values()
        )
        scores = self.function(deepcopy(training), rows) if needed > 1 else self.function(rows)
        return np.asarray(scores, float).reshape(count_of(rows))


def steps_of(model: Any) -> list[Any]:
    """The steps of a pipeline and of those within it; or the model alone."""
    if not isinstance(model, Pipeline):
        return [model]
    steps = (step for _, step in model.steps if step is not None and not isinstance(step, str))
    return [inner for step in steps for inner in steps_of(step)]


def count_of(rows: Any) -> int:
    """The number of rows in a table, an array, a sparse matrix or a list."""
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def take(rows: Any, chosen: Any) -> Any:
    """Some of the rows, by their places or by a mask."""
    return _safe_indexing(rows, np.asarray(chosen))


def untrained_copy(detector: Any, seed: int | None) -> Any:
    """The detector's settings, with any missing seed filled in, and able to score new rows."""
    if not hasattr(detector, "fit"):
        return ScoringFunction(detector)
    untrained = clone(detector, safe=False)
    settings = untrained.get_params() if hasattr(untrained, "get_params") else {}
    for path, value in settings.items():
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None and seed is not None:
            untrained.set_params(**{path: seed % SEEDS})
        elif name == "novelty":
            untrained.set_params(**{path: True})
    return untrained
