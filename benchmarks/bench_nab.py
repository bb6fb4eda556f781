"""The metric detector's score on the Numenta Anomaly Benchmark, where its data are present."""

import json
import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Row
from benchmarks.nab import FOLDER, Series, read_corpus, score
from poisonbound import MetricDetector, MetricVerdicts


def rows() -> Iterator[Row]:
    if not FOLDER.is_dir():
        print(f"NAB is not scored: its data are not in {FOLDER}", file=sys.stderr)
        return
    corpus, tuned = read_corpus(), set(json.loads((FOLDER / "split.json").read_text())["tune"])
    found = {name: verdicts_on(series) for name, series in corpus.items()}
    notices = {name: each.notice for name, each in found.items()}
    parts = {
        "all 58 series": (notices, 75),
        "the tuning half": ({x: y for x, y in notices.items() if x in tuned}, None),
        "the held-out half": ({x: y for x, y in notices.items() if x not in tuned}, 73),
        "all series, if every alarm counts": ({x: ~y.accepted for x, y in found.items()}, None),
    }
    for part, (flags, target) in parts.items():
        got = score(corpus, {x: corpus[x].unscored + np.flatnonzero(y) for x, y in flags.items()})
        yield Row(f"NAB's standard score on {part}", got.points, got.counts, target)


def verdicts_on(series: Series) -> MetricVerdicts:
    """The answers to the scored rows, from a detector that was fitted on the others."""
    values, times, trusted = series.values, series.times, series.unscored
    detector = MetricDetector().fit(values[:trusted], times[:trusted])
    return detector.offer(values[trusted:], times[trusted:])
