"""Which targets get a finding, and which need no poison at all."""

from collections import defaultdict
from typing import Any

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.findings import Target
from poisonbound.core.results import AlreadyAccepted, Tally
from poisonbound.families.detectors import Verdicts
from poisonbound.features.encoding import Encoding
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.clouds import thinned

MOST_SHOWN = 100
COMPARED_ROWS = 500


def chosen_targets(traffic: Traffic, verdicts: Verdicts) -> list[Target]:
    """Each given target, or each label's median record among those that the detector rejects."""
    scores, detected = verdicts.scores, ~verdicts.accepted
    if not traffic.targets_given:
        groups = list(_rows_by_label(traffic).values())
    elif len(traffic.targets) > MOST_SHOWN:
        groups = [np.arange(len(traffic.targets))]
    else:
        groups = list(np.arange(len(traffic.targets))[:, None])
    chosen = (_median_detected(scores, detected, group) for group in groups)
    return [target_at(traffic, index, str(place)) for place, index in enumerate(chosen)]


def made_up_targets(traffic: Traffic, vectors: Matrix) -> list[Target]:
    """Targets that are no records, for an audit that was given none."""
    encoding = traffic.encoding
    numbers = [each.name for each in encoding.features if each.kind == "number"]
    records = (dict(zip(numbers, x[encoding.numeric].tolist(), strict=True)) for x in vectors)
    return [
        Target(None, None, None, vector, _most_unusual_first(traffic, vector, record), str(place))
        for place, (vector, record) in enumerate(zip(vectors, records, strict=True))
    ]


def target_at(traffic: Traffic, index: int, group: str = "") -> Target:
    """One of the traffic's target records."""
    record, vector = traffic.target_records.row(index, named=True), traffic.targets[index]
    label, row = traffic.target_labels[index], int(traffic.target_rows[index])
    return Target(label, row, record, vector, _most_unusual_first(traffic, vector, record), group)


def _most_unusual_first(
    traffic: Traffic, vector: Vector, record: dict[str, Any]
) -> tuple[tuple[str, Any], ...]:
    """By standard score. A column that never varies stands out as soon as the target differs."""
    rows, encoding = thinned(traffic.normal, COMPARED_ROWS), traffic.encoding
    with np.errstate(all="ignore"):
        scores = np.nan_to_num(np.abs(vector - rows.mean(axis=0)) / rows.std(axis=0))
    return by_score(encoding, scores, record)


def by_score(
    encoding: Encoding, scores: Vector, record: dict[str, Any]
) -> tuple[tuple[str, Any], ...]:
    """A record's values, from the column that has the highest of these coordinates' scores."""
    starts = np.cumsum([0, *(feature.width for feature in encoding.features[:-1])])
    order = np.argsort(-np.maximum.reduceat(scores, starts), kind="stable")
    names = (encoding.names[place] for place in order)
    return tuple((name, record[name]) for name in names if name in record)


def tally_accepted(traffic: Traffic, accepted: Flags) -> AlreadyAccepted:
    """Count the accepted targets, in all and by label."""
    by_label = {
        label: Tally(int(accepted[rows].sum()), len(rows))
        for label, rows in _rows_by_label(traffic).items()
        if label is not None
    }
    return AlreadyAccepted(int(accepted.sum()), len(accepted), by_label)


def _rows_by_label(traffic: Traffic) -> dict[str | None, Counts]:
    rows = defaultdict(list)
    for index, label in enumerate(traffic.target_labels):
        rows[label].append(index)
    return {label: np.array(rows[label]) for label in sorted(rows, key=str)}


def _median_detected(scores: Vector, detected: Flags, rows: Counts) -> int:
    pool = rows[detected[rows]] if detected[rows].any() else rows
    return int(pool[np.argsort(scores[pool], kind="stable")[(len(pool) - 1) // 2]])
