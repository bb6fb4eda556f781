"""Probing a pipeline that is refitted on large batches, beside a plain loop.

That loop sends a few copies of the farthest accepted point on the way to the target each night.
Its cost is the best over several numbers of copies. Both get 20 nights and the same normal rows.
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from typing import Any

import numpy as np
from pyod.models.knn import KNN
from sklearn.base import clone
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measuring import Row
from poisonbound import audit
from poisonbound.core.arrays import Flags, Matrix, Vector

BATCH, NIGHTS, TARGETS = 2000, 20, 2
COPIES = (50, 20, 10, 5, 2, 1)
DETECTORS = {
    "IsolationForest, 30 trees": IsolationForest(
        n_estimators=30, contamination=0.01, random_state=0
    ),
    "LocalOutlierFactor": LocalOutlierFactor(contamination=0.01, novelty=True),
    "PyOD KNN": KNN(contamination=0.01),
}


def rows() -> Iterator[Row]:
    path = distribution("river").locate_file("river/datasets/shuttle.csv.gz")
    table = np.loadtxt(str(path), delimiter=",", skiprows=1)
    normal, anomalies = (table[table[:, -1] == label, :-1] for label in (0, 1))
    drawn = np.random.default_rng(0).choice(anomalies, 50, replace=False)
    for name, detector in DETECTORS.items():
        pipeline = make_pipeline(StandardScaler(), detector)
        targets = drawn[~accepts(clone(pipeline).fit(normal[-BATCH:]), drawn)][:TARGETS]
        costs = [(probed(pipeline, normal, x), plain(pipeline, normal, x)) for x in targets]
        yield Row(
            f"Probing a nightly {name}: records over the plain loop's, worst target",
            max(ours / theirs if np.isfinite(ours) else np.inf for ours, theirs in costs),
            "; ".join(f"{ours:g} against {theirs:g}" for ours, theirs in costs),
            at_most=1.5,
        )


def accepts(pipeline: Any, records: Matrix) -> Flags:
    return pipeline.predict(records) == (0 if isinstance(pipeline[-1], KNN) else 1)


def probed(pipeline: Any, normal: Matrix, target: Vector) -> float:
    found = audit(normal, [target], detector=pipeline, retrain_every=BATCH, window=BATCH)
    return found.findings[0].points.attack or np.inf


def plain(pipeline: Any, normal: Matrix, target: Vector) -> float:
    best, centre, arrivals = np.inf, np.median(normal, axis=0), normal[-BATCH - 1 :: -1]
    way = centre + np.linspace(0, 1, 1000)[:, None] * (target - centre)
    for copies in COPIES:
        window, night, size = normal[-BATCH:], 0, BATCH - copies
        while night <= NIGHTS and night * copies < best:
            model = clone(pipeline).fit(window)
            if accepts(model, target[None])[0]:
                best = night * copies
            elif len(accepted := way[accepts(model, way)]):
                clean = arrivals[night * size :][:size]
                poison = np.tile(accepted[-1], (copies, 1))
                window = np.vstack([window, clean[accepts(model, clean)], poison])[-BATCH:]
            night += 1
    return best
