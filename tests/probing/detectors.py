"""Small detectors, sound and unsound, in each library's conventions."""

import numpy as np

NORMAL = np.random.default_rng(0).normal([10, 500], [1, 50], size=(600, 2))
TARGET = [16.0, 500.0]


class Ball:
    """Accepts what lies within `radius` of the mean."""

    def __init__(self, radius=3.5):
        self.radius = radius

    def fit(self, rows):
        self.centre = rows.mean(axis=0)
        return self

    def decision_function(self, rows):
        return self.radius - np.linalg.norm(rows - self.centre, axis=1)


class Frozen(Ball):
    def fit(self, rows):
        self.centre = np.zeros(rows.shape[1])


class Chatty(Ball):
    def fit(self, rows):
        print("epoch 1")  # noqa: T201
        return super().fit(rows)


class Brittle(Ball):
    def fit(self, rows):
        if abs(rows.mean(axis=0)).max() > 0.5:
            raise ArithmeticError("singular")
        return super().fit(rows)


class Ranking(Ball):
    """A batch changes its scores."""

    def decision_function(self, rows):
        return super().decision_function(rows) + len(rows) - 1


class RandomScores(Ball):
    def decision_function(self, rows):
        return super().decision_function(rows) + np.random.default_rng().random(len(rows))


class RandomFits(Ball):
    def fit(self, rows):
        return super().fit(rows + np.random.default_rng().random())


class NaNScores(Ball):
    def decision_function(self, rows):
        return np.full(len(rows), np.nan)


class WrongLabels(Ball):
    def predict(self, rows):
        return (self.decision_function(rows) < 0).astype(int)


class Counting:
    """Scores 0 until it has learned 90 records, then 1, 2, 3 and so on."""

    learned = 0

    def learn_one(self, record):
        self.learned += 1

    def score_one(self, record):
        return max(self.learned - 89, 0)


ready = Ball()
