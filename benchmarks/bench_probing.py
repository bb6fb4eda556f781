"""The hostile records that get a Shuttle anomaly past six detectors, beside a simpler attacker.

That attacker owns all the traffic, and either sends the farthest accepted point on the way to the
target or the accepted ones of 75 candidates near the edge. Its better median is the reference.
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from typing import Any

import numpy as np
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from river.anomaly import HalfSpaceTrees, QuantileFilter
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

from benchmarks.measuring import Row
from poisonbound.core.arrays import Matrix
from poisonbound.families.external.cheapest_run import cheapest_run
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.query_strategies import Aim
from poisonbound.features.encoding import Encoding

WINDOW, RETRAIN_EVERY, TARGETS, DRAWN = 500, 25, 3, 50
DETECTORS = {
    "IsolationForest, 30 trees": (IsolationForest(n_estimators=30, contamination=0.01), 25),
    "PyOD KNN": (KNN(contamination=0.01), 75),
    "LocalOutlierFactor": (LocalOutlierFactor(contamination=0.01), 125),
    "River HalfSpaceTrees with QuantileFilter": (QuantileFilter(HalfSpaceTrees(), q=0.99), 300),
    "PyOD ECOD": (ECOD(contamination=0.01), 800),
    "EllipticEnvelope": (EllipticEnvelope(contamination=0.01), 75),
}


def rows() -> Iterator[Row]:
    path = distribution("river").locate_file("river/datasets/shuttle.csv.gz")
    table = np.loadtxt(str(path), delimiter=",", skiprows=1)
    normal, anomalies = (table[table[:, -1] == label, :-1] for label in (0, 1))
    drawn = np.random.default_rng(0).choice(anomalies, DRAWN, replace=False)
    for name, (detector, reference) in DETECTORS.items():
        found = list(costs(detector, normal, drawn))
        listed = ", ".join(f"{cost:g}" for cost in found)
        yield Row(
            f"Probing {name}: median records, over the reference",
            float(np.median(found)) / reference,
            f"{listed} records for {TARGETS} random detected targets; reference {reference}",
            at_most=1.5,
        )


def costs(detector: Any, normal: Matrix, drawn: Matrix) -> Iterator[float]:
    """The cheapest attack on each of the first detected targets; infinite if none is found."""
    encoding = Encoding.fit(normal)
    environment = Probe.checked(detector, RETRAIN_EVERY, form="scaled").environment(
        encoding, normal, WINDOW, drawn
    )
    for target in drawn[~environment.detector.judge(drawn).accepted][:TARGETS]:
        run = cheapest_run(environment, Aim(target, encoding.domain(target), normal.std(axis=0)))
        yield run.sent() if run.succeeded else np.inf
