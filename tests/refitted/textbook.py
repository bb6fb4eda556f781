"""A detector with refitted scales that shares no code with the package, and has no ridge."""

import math
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Textbook:
    """Weighted rows. Under `any`, the caller chooses which row each record replaces."""

    rows: np.ndarray
    weights: np.ndarray
    policy: str
    covariance: bool
    rule: str
    setting: float
    window: int

    @staticmethod
    def on(rows, policy, covariance, rule, setting):
        weights = np.full(len(rows), 1 / len(rows))
        return Textbook(rows, weights, policy, covariance, rule, setting, len(rows))

    @property
    def mean(self):
        return self.weights @ self.rows

    @property
    def root(self):
        """The matrix that turns standard scores into offsets."""
        offsets = self.rows - self.mean
        matrix = offsets.T * self.weights @ offsets
        variances, axes = np.linalg.eigh(matrix if self.covariance else np.diag(np.diag(matrix)))
        return axes * np.sqrt(np.maximum(variances, 1e-18)) @ axes.T

    def scores(self, records):
        return np.linalg.norm(np.linalg.solve(self.root, (records - self.mean).T), axis=0)

    @property
    def radius(self):
        if self.rule == "quantile":
            inside = math.ceil(round((1 - self.setting) * len(self.rows), 9))
            return np.sort(self.scores(self.rows))[inside - 1]
        return self.setting * (math.sqrt(self.rows.shape[1]) if self.rule == "sd" else 1)

    def at(self, pushes):
        """The records at these standard scores, in radii."""
        return self.mean + self.radius * pushes @ self.root

    def after(self, records, places=()):
        rows = np.vstack([self.rows, records])
        if self.policy == "average-out":
            mass = max(self.window, len(records))
            weights = np.append(self.weights * (1 - len(records) / mass), [1 / mass] * len(records))
            return replace(self, rows=rows, weights=weights)
        if self.policy == "oldest-out":
            rows = rows[-self.window :]
        elif self.policy != "grow":
            rows = self.rows.copy()
            for place, record in zip(places, records, strict=True):
                rows[place] = record
        return replace(self, rows=rows, weights=np.full(len(rows), 1 / len(rows)))
