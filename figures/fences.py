"""The metric detector on a seasonal metric: an honest change of level, and then a slow walk."""

import numpy as np
from matplotlib.figure import Figure

from figures.style import GUARD, HOSTILE, INK, NORMAL, SAFE
from poisonbound import MetricDetector

A_DAY, TRUSTED, CHANGE, WALK, END = 288, 7, 10.3, 18, 70


def metric() -> tuple[np.ndarray, np.ndarray]:
    """Requests a second, and the days on which they were measured."""
    days = np.arange(END * A_DAY) / A_DAY
    honest = 100 - 20 * np.cos(2 * np.pi * days) + 25 * (days >= CHANGE)
    noise = np.random.default_rng(0).uniform(-3, 3, len(days))
    return honest + noise + 2 * np.maximum(days - WALK, 0), days


def draw(figure: Figure) -> None:
    (values, days), start = metric(), TRUSTED * A_DAY
    detector = MetricDetector().fit(values[:start], 86400 * days[:start])
    fences, verdicts = [], []
    for value, day in zip(values[start:], days[start:], strict=True):
        fences.append(detector.fences)
        verdicts.append(detector.offer(value, 86400 * day))
    figure.set_size_inches(10, 4)
    axes = figure.subplots()
    axes.set(xlabel="day", ylabel="requests a second", xlim=(0, END), ylim=(0, 395))
    axes.axvspan(0, TRUSTED, color=NORMAL, alpha=0.12, linewidth=0)
    axes.plot(days, values, color=NORMAL, linewidth=0.7, label="the metric")
    axes.plot(days[start:], fences, color=GUARD, linewidth=1.4, label=["the fences", None])
    for is_fence, label, fill in (
        (True, "a fence's notice", HOSTILE),
        (False, "a test's notice", "none"),
    ):
        at = start + np.flatnonzero(
            [x.notice[0] and x.moved_fence[0] == is_fence for x in verdicts]
        )
        axes.scatter(days[at], values[at], s=42, fc=fill, ec=HOSTILE, zorder=3, label=label)
    axes.legend(loc="upper left", bbox_to_anchor=(0.11, 1), ncols=4)
    for day, height, colour, words in [
        (0.5, 185, INK, "Trusted\nrows set\nthe fences"),
        (8, 210, SAFE, "An honest change of level:\none notice, and then\nit is the new normal"),
        (
            31,
            280,
            HOSTILE,
            "A slow walk begins on day 18. The tests get used\n"
            "to it, but it cannot pass a fence without a notice",
        ),
    ]:
        axes.text(day, height, words, color=colour, va="center", size=10.5)
