"""The hardened detector's AUC beside IsolationForest and HalfSpaceTrees, on labelled public data.

Each is fitted on half of the normal rows, and scores the other half and the anomalies. In the
random split nothing learns after that. In time order the half is the first, and the two streaming
detectors score and then learn each later row, anomalies too. All three get the same coordinates.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from river.anomaly import HalfSpaceTrees
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MinMaxScaler

from benchmarks.measuring import Row
from poisonbound import hardened
from poisonbound.features.labels import normal_label, read_labels
from poisonbound.features.roles import Roles
from poisonbound.files.tables import read_table

DATA = Path(__file__).parents[2] / "shared" / "data"
FILES = {
    "shuttle.csv.gz": Roles("anomaly"),
    "nsl_kdd_train20.csv.gz": Roles("label"),
    "bgl_messages.csv": Roles("label", text=["message"]),
    "occupancy.csv.gz": Roles("Occupancy"),
    "nab_cpu_utilization_asg_misconfiguration.csv": Roles("anomaly"),
    "nab_ec2_request_latency_system_failure.csv": Roles("anomaly"),
    "nab_rds_cpu_utilization_e47b3b.csv": Roles("anomaly"),
}
SPLITS = {"random half": False, "time order": True}


def rows() -> Iterator[Row]:
    if not DATA.is_dir():
        return
    for split, in_order in SPLITS.items():
        found = {name: _aucs(name, in_order) for name in FILES}
        for name, aucs in found.items():
            yield _row(f"AUC less the better rival's, {split}: {name.split('.')[0]}", aucs)
        means = np.mean(list(found.values()), axis=0)
        yield _row(f"The same for the means, {split}", means, None if in_order else -0.04)


def _row(work: str, aucs: np.ndarray, at_least: float | None = None) -> Row:
    detail = "{:.3f} against IsolationForest {:.3f} and HalfSpaceTrees {:.3f}".format(*aucs)
    return Row(work, round(aucs[0] - max(aucs[1:]), 3), detail, at_least)


def _aucs(name: str, in_order: bool) -> np.ndarray:
    roles = FILES[name]
    table = read_table(DATA / name, text=roles.as_written)
    labels = read_labels(table[roles.label])
    anomalous = (labels != normal_label(labels, None)).to_numpy()
    normal = np.flatnonzero(~anomalous)
    fitted = (normal if in_order else np.random.default_rng(0).permutation(normal))[
        : len(normal) // 2
    ]
    # In time order, anomalies from before the split come first, so that every file has some.
    scored = np.setdiff1d(np.arange(len(table)), fitted)
    detector = hardened(table[fitted], roles=roles).fitted
    train, test = detector.normal, detector.encoding.encode(table[scored])
    scores = (
        detector.sphere.offer(test) if in_order else detector.sphere.distances(test),
        -IsolationForest(random_state=0).fit(train).score_samples(test),
        _half_space_scores(train, test, learns=in_order),
    )
    return np.array([roc_auc_score(anomalous[scored], each) for each in scores])


def _half_space_scores(train: np.ndarray, test: np.ndarray, *, learns: bool) -> list[float]:
    model, scaler, scores = HalfSpaceTrees(seed=0), MinMaxScaler().fit(train), []
    for row in scaler.transform(train):
        model.learn_one(dict(enumerate(row.tolist())))
    for row in scaler.transform(test):
        record = dict(enumerate(row.tolist()))
        scores.append(model.score_one(record))
        if learns:
            model.learn_one(record)
    return scores
