"""The metric detector beside two others on the Cloud Monitoring Dataset, by NAB's standard score.

Set ``CLOUD_MONITORING`` to a checkout of the data. Each rival gets the same episodes as ours, and
the threshold that turns out best on the half that is scored.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from river.anomaly import HalfSpaceTrees

from benchmarks.bench_metric import gaussian_scores
from benchmarks.bench_nab import verdicts_on
from benchmarks.cloud_monitoring import Corpus, read_halves
from benchmarks.measuring import Row
from benchmarks.nab import Score, Series, score
from poisonbound.families.metric.settings import QUIET, QUIET_SECONDS

THRESHOLDS = 1 - np.geomspace(1e-4, 0.2, 60)
"""The quantiles of a rival's scores that are tried."""


def rows() -> Iterator[Row]:
    if "CLOUD_MONITORING" not in os.environ:
        print("CLOUD_MONITORING is not set, so that dataset is not scored", file=sys.stderr)
        return
    halves = read_halves(Path(os.environ["CLOUD_MONITORING"]))
    for half, corpus in zip(("tuning", "held-out"), halves, strict=True):
        yield from _compare(f"the {half} half of Cloud Monitoring", corpus)


def _compare(part: str, corpus: Corpus) -> Iterator[Row]:
    notices = {x: y.unscored + np.flatnonzero(verdicts_on(y).notice) for x, y in corpus.items()}
    found = {
        "The metric detector": score(corpus, notices),
        "A windowed Gaussian": _at_best(corpus, lambda series: gaussian_scores(series.values)),
        "HalfSpaceTrees": _at_best(corpus, _tree_scores),
    }
    for detector, got in found.items():
        yield Row(f"{detector} on {part}", got.points, got.counts)


def _at_best(corpus: Corpus, scores_of: Callable[[Series], np.ndarray]) -> Score:
    scores = {name: scores_of(series)[series.unscored :] for name, series in corpus.items()}
    pooled = np.concatenate(list(scores.values()))
    return max(
        score(corpus, {x: _notices(corpus[x], y > threshold) for x, y in scores.items()})
        for threshold in np.quantile(pooled[np.isfinite(pooled)], THRESHOLDS)
    )


def _notices(series: Series, alarms: np.ndarray) -> np.ndarray:
    step = np.median(np.diff(series.times)) / np.timedelta64(1, "s")
    rows = series.unscored + np.flatnonzero(alarms)
    return rows[np.diff(rows, prepend=-np.inf) - 1 >= min(QUIET, QUIET_SECONDS / step)]


def _tree_scores(series: Series) -> np.ndarray:
    """The trees span the first rows' range thrice over, and have their first window by then."""
    first = series.values[: series.unscored]
    reach = np.ptp(first) or 1
    limits = {"x": (first.min() - reach, first.max() + reach)}
    trees, scores = HalfSpaceTrees(limits=limits, window_size=min(len(first), 250), seed=0), []
    for value in series.values.tolist():
        scores.append(trees.score_one({"x": value}))
        trees.learn_one({"x": value})
    return np.array(scores)
